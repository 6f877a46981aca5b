"""Writes docs/snapshot.schema.json from the records in bridge/model/snapshot.py."""

import json
from pathlib import Path

from bridge.state.snapshot_file import json_schema

if __name__ == "__main__":
    file = Path(__file__).resolve().parent.parent / "docs/snapshot.schema.json"
    file.write_text(json.dumps(json_schema(), indent=1) + "\n", encoding="utf-8")
