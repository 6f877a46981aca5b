"""Cron expressions, with five fields or in Spring's form, which has the seconds first."""

import re
from datetime import UTC, datetime, timedelta

from cronsim import CronSim, CronSimError

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}


class Cron:
    def __init__(self, expression: str) -> None:
        """Raises ValueError, with the cause."""
        fields = ["*" if field == "?" else field for field in _MACROS.get(expression.lower(), expression).split()]
        if len(fields) not in (5, 6):
            raise ValueError("it needs five or six fields")
        seconds = fields.pop(0) if len(fields) == 6 else "0"
        # As the end of a range, Sunday is day 7.
        fields[-1] = re.sub(r"(?i)(?<!SUN)(?<!0)-(SUN|0)\b", "-7", fields[-1])
        # CronSim handles daylight saving time only for five fields, so the seconds are added here.
        self._minutes = " ".join(fields)
        try:
            self._seconds = sorted(CronSim(f"{seconds} * * * * *", datetime.now(UTC)).seconds)
            never_fires = self.next_after(datetime.now(UTC)) is None
        except CronSimError as error:
            raise ValueError(str(error)) from None
        if never_fires:
            raise ValueError("it never fires")

    def next_after(self, now: datetime) -> datetime | None:
        """Skips past times, which CronSim can return in the hour that repeats when daylight saving time ends."""
        a_minute_ago = (now.astimezone(UTC) - timedelta(minutes=1)).astimezone(now.tzinfo)
        minutes = CronSim(self._minutes, a_minute_ago)
        moments = (minute.replace(second=second) for minute in minutes for second in self._seconds)
        return next((moment for moment in moments if moment.timestamp() > now.timestamp()), None)
