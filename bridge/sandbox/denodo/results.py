"""The columns and rows of a query's result."""

from collections.abc import Sequence
from datetime import datetime
from enum import Enum
from typing import NamedTuple

Value = str | int | bool | datetime | None
Row = tuple[Value, ...]


class ResultType(Enum):
    TEXT = "text"
    INTEGER = "int"
    BOOLEAN = "boolean"
    TIMESTAMP = "timestamp"
    ARRAY = "array"


class ResultField(NamedTuple):
    name: str
    type: ResultType = ResultType.TEXT
    since: int = 7  # the first version known to have it
    label_in_7: str | None = None
    keeps_null: bool = False  # even under Quirks.values_as_text
    is_detail: bool = False  # see Quirks.associations_have_details


class Result(NamedTuple):
    fields: Sequence[ResultField]  # empty for a command that returns no table
    rows: Sequence[Row]
    drop_after: int | None = None  # the socket closes once this many rows are sent


def texts(*names: str, since: int = 7) -> list[ResultField]:
    return [ResultField(name, ResultType.TEXT, since) for name in names]


def integers(*names: str, since: int = 7) -> list[ResultField]:
    return [ResultField(name, ResultType.INTEGER, since) for name in names]


def booleans(*names: str, since: int = 7) -> list[ResultField]:
    return [ResultField(name, ResultType.BOOLEAN, since) for name in names]


def timestamps(*names: str) -> list[ResultField]:
    return [ResultField(name, ResultType.TIMESTAMP) for name in names]


def blank_nulls(fields: Sequence[ResultField], rows: Sequence[Row]) -> list[Row]:
    """Puts '' for each null text."""
    blanks = ["" if field.type is ResultType.TEXT and not field.keeps_null else None for field in fields]
    return [tuple(blank if value is None else value for value, blank in zip(row, blanks, strict=True)) for row in rows]
