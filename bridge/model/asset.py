"""An asset as the bridge wants it to be."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from bridge.model.names import AssetId
from metamodel import Kind

Value = str | int | bool | None

Target = str | AssetId
"""What a link points at: a guid, or one of the bridge's assets."""

MAX_VALUE_BYTES = 32_000
"""Purview refuses a value over 32 KB."""

OBSOLETE_SINCE, RESTORED_AT = "obsoleteSince", "restoredAt"
KEPT_BY = "keptBy"
"""On an old asset that has no twin, and happens to have one of the bridge's names. No sync deletes it."""
LINEAGE_CACHE, EXPORTED = "lineageCache", "exportDigests"

PARENT_LINK = {
    Kind.DATABASE: "server",
    Kind.DATASOURCE: "db",
    Kind.VIEW: "db",
    Kind.COLUMN: "view",
    Kind.ASSOCIATION: "db",
}
"""The attribute in which a child names its parent."""


class Link(NamedTuple):
    targets: tuple[Target, ...]
    complete: bool
    """Whether one of the bridge's assets that is not listed is known to be no target any more."""
    complete_outside: bool = False
    """The same for other tools' assets that the bridge once linked."""


class MarkKind(StrEnum):
    LABEL = "label"
    CLASSIFICATION = "classification"
    TERM = "term"
    CONTACT = "contact"
    ATTRIBUTE = "attribute"


class Mark(NamedTuple):
    kind: MarkKind
    key: str
    """A folded label, a classification's name, `Role:id`, `Group.Name`, or a term's name and later its guid."""


class Given(NamedTuple):
    value: str
    cause: str
    """The tag or rule."""


class Marks(NamedTuple):
    given: Mapping[Mark, Given]
    undecided: frozenset[MarkKind] = frozenset()
    """Kinds of which more may be given, by tags that could not be read. None of them is withdrawn."""


class Asset(NamedTuple):
    id: AssetId
    attributes: Mapping[str, Value]
    """Only what is known. An attribute that is left out keeps its value in the catalog."""
    links: Mapping[str, Link] = {}
    """Apart from the one to its parent."""
    marks: Marks | None = None
    """None for an asset that only amends an entity which Denodo does not show."""
    inferred: frozenset[str] | None = None
    """The attributes that an export only implies. None where a server could not differ from it."""
    unconfirmed: tuple[str, ...] = ()
    """Those for which a server has no value, though an export may have had one."""
