"""Writes DataHub's metadata change proposals. Import it late: `acryl-datahub` is an extra."""

import os

# The library reports its use unless it is told otherwise, and it reads this as it is imported.
os.environ["DATAHUB_TELEMETRY_ENABLED"] = "false"
