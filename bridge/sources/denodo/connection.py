"""What the two routes to Denodo have in common."""

import sys
from collections.abc import Collection, Sequence
from typing import Protocol

Row = dict[str, str | None]
"""Cells by lower-case label. Drivers and versions disagree on types, so all are text; '' is None."""


class DriverError(Exception):
    """The driver's own words, which may hold secrets."""


class TimedOut(DriverError):
    pass


class Connection(Protocol):
    def fetch(self, statement: str, parameters: Sequence[str], labels: Collection[str] | None) -> list[Row]:
        """The whole result, with those of `labels` that it has, or with all. Each ? is a parameter."""

    def version(self) -> str | None:
        """Denodo's, where the route tells it."""

    def close(self) -> None: ...


def as_cell(text: str | None) -> str | None:
    """Most cells repeat, so equal ones share their memory."""
    return sys.intern(text) if text else None


def is_true(cell: str | None) -> bool:
    return (cell or "").lower() in ("true", "t", "1", "yes")


def as_number(cell: str | None) -> int | None:
    try:
        return int(float(cell or ""))
    except (ValueError, OverflowError):
        return None
