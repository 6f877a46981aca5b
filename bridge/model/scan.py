"""What a scan found in a database under Denodo. Names are as the database stores them."""

from dataclasses import dataclass
from typing import NamedTuple

from bridge.model.estate import Gap
from bridge.model.location import Location


class ScannedColumn(NamedTuple):
    name: str
    type: str | None
    length: int
    is_nullable: bool
    default: str | None
    comment: str | None


class Index(NamedTuple):
    name: str
    is_unique: bool
    columns: tuple[str, ...]
    """In order. An entry may be an expression."""


class ForeignKey(NamedTuple):
    name: str
    schema: str
    table: str
    columns: tuple[tuple[str, str], ...]
    """In order, pairs of the key's own column and the one that it refers to."""


class Keys(NamedTuple):
    primary: tuple[str, ...] = ()
    indexes: tuple[Index, ...] = ()
    foreign: tuple[ForeignKey, ...] = ()


class ScannedTable(NamedTuple):
    name: str
    type: str
    """The driver's word, such as TABLE or VIEW."""
    comment: str | None
    columns: tuple[ScannedColumn, ...]
    """None at all means that they could not be read."""
    keys: Keys | None
    """None if they could not be read."""


class ScannedSchema(NamedTuple):
    name: str
    tables: tuple[ScannedTable, ...]
    excluded: frozenset[str]
    """The tables that the database lists, but that are not to be scanned."""
    is_complete: bool
    """Whether the account provably sees all that is in it."""


@dataclass(frozen=True)
class Scan:
    source: str
    location: Location
    product: str
    schemas: tuple[ScannedSchema, ...]
    excluded: frozenset[str]
    """The schemas that the database lists, but that are not to be scanned."""
    sees_all_schemas: bool
    gaps: tuple[Gap, ...] = ()
