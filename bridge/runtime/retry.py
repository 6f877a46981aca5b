"""How long to wait before another attempt."""

import random
import time
from email.utils import parsedate_to_datetime

MAX_WAIT = 600.0
"""Seconds of waiting for one request, all attempts together."""


def is_passing(status: int | None) -> bool:
    """Whether a failed call may work next time. One that failed with 2xx got a cut reply or a proxy's page."""
    return status is None or status < 300 or status in (408, 429) or status >= 500


def delay(attempt: int, retry_after: str | None) -> float:
    """What the server asked for, else a doubling delay, spread so that two bridges do not retry in step."""
    if retry_after:
        try:
            if retry_after.strip().replace(".", "", 1).isdecimal():
                return float(retry_after)
            return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
        except (ValueError, OverflowError):
            pass
    return min(30.0, 0.25 * 2.0**attempt) * random.uniform(0.5, 1.0)
