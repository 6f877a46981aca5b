"""The limits on deletion that the settings and the request give."""

import re
from typing import NamedTuple


class Limit(NamedTuple):
    """The most assets that one sync may delete, as a count or as a percentage."""

    amount: float
    percent: bool

    @classmethod
    def parse(cls, text: str) -> "Limit":
        match = re.fullmatch(r"([0-9]{1,9})|([0-9]{1,3}(?:\.[0-9]{1,6})?) ?%", text.strip())
        if not match or float(match[2] or 0) > 100:
            raise ValueError('must be a count such as 50, or a percentage such as "10%"')
        return cls(float(match[1] or match[2]), percent=bool(match[2]))

    def allows(self, deletions: int, total: int) -> bool:
        return deletions * 100 <= self.amount * total if self.percent else deletions <= self.amount

    def __str__(self) -> str:
        return f"{self.amount:f}".rstrip("0").rstrip(".") + "%" if self.percent else f"{self.amount:,.0f}"


class DeletionPolicy(NamedTuple):
    allowed: bool = True
    grace_days: int = 0
    limit: Limit | None = None
    needs_second_person: bool = False
