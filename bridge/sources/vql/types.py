"""Denodo's types: what SQL calls them, what functions return, and what registers and arrays hold."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bridge.model.estate import fold


def _by_name(**names_by_type: str) -> dict[str, str]:
    """Turns `int="smallint tinyint"` into {"smallint": "int", "tinyint": "int"}."""
    return {name: type_name for type_name, names in names_by_type.items() for name in names.split()}


_SQL_TYPES = _by_name(
    text="char character varchar nchar nvarchar longvarchar clob text",
    int="int integer smallint tinyint",
    long="bigint long",
    float="real",
    double="double",
    decimal="decimal numeric dec",
    boolean="bool boolean bit",
    blob="blob binary varbinary",
    localdate="date localdate",
    time="time",
    timestamp="timestamp",
    timestamptz="timestamptz",
    xml="xml",
)

RESULT_TYPES = _by_name(
    text="concat formatdate group_concat initcap lower ltrim propercase regexp removeaccents repeat replace rtrim "
    "substr substring trim upper",
    int="ascii getday getdayofweek getdayofyear gethour getminute getmonth getquarter getsecond getweek getyear "
    "instr len",
    long="count dense_rank getdaysbetween getmonthsbetween rank row_number rownum",
    localdate="current_date to_localdate",
    time="to_time",
    timestamp="localtimestamp to_timestamp",
    timestamptz="current_timestamp now to_timestamptz",
)
"""The result type of each function that has the same one for any arguments."""


def sql_type(words: Sequence[str]) -> str | None:
    if not words:
        return None
    zoned = words[0].upper() == "TIMESTAMP" and "WITH" in map(str.upper, words)
    return "timestamptz" if zoned else _SQL_TYPES.get(words[0].lower())


class Compound(NamedTuple):
    """What CREATE TYPE defines: a register, or an array of the type `element`."""

    members: Mapping[str, str | None]
    element: str | None


class Type(NamedTuple):
    name: str | None = None
    database: str = ""
    """The database in which a compound type of this name would be defined."""
    members: Mapping[str, "Type"] | None = None
    """The members, if this is a register or an array that a query builds."""


def members_of(value_type: Type, compounds: Mapping[tuple[str, str], Compound]) -> Mapping[str, Type] | None:
    """Returns the members of a register, or of an array's elements. Returns None if they are not known."""
    if value_type.members is not None:
        return value_type.members
    compound = compounds.get((fold(value_type.database), fold(value_type.name or "")))
    if compound and compound.element:
        compound = compounds.get((fold(value_type.database), fold(compound.element)))
    if compound is None or compound.element:
        return None
    return {name: Type(type_name, value_type.database) for name, type_name in compound.members.items()}
