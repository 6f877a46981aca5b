"""What every connection to a database has in common, whichever driver makes it."""

import sys
from collections.abc import Collection, Sequence
from typing import Protocol

from bridge.model.estate import UNKNOWN, Unknown

Row = dict[str, str | None]
"""A row's cells, keyed by lower-case label. All are text, because drivers disagree on types. An empty cell is None."""


class DriverError(Exception):
    """An error in the driver's own words, which may hold secrets."""


class TimedOut(DriverError):
    pass


class Connection(Protocol):
    def fetch(self, statement: str, parameters: Sequence[str], labels: Collection[str] | None) -> list[Row]:
        """Returns all rows, with only the columns in `labels` unless that is None. Each ? stands for a parameter."""

    def version(self) -> str | None:
        """Returns Denodo's version, or None if this route does not give it."""

    def close(self) -> None: ...


def as_cell(text: str | None) -> str | None:
    """Interns the text to save memory, because most cells repeat."""
    return sys.intern(text) if text else None


def is_true(cell: str | None) -> bool:
    return (cell or "").lower() in ("true", "t", "1", "yes")


def as_flag(cell: str | None) -> bool | Unknown:
    return is_true(cell) if cell else UNKNOWN


def as_number(cell: str | None) -> int | None:
    try:
        return int(float(cell or ""))
    except (ValueError, OverflowError):
        return None
