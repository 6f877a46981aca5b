"""An asset: what the bridge wants the catalog to hold."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from bridge.model.curation import Edits, Mark, MarkKind
from bridge.model.entity import Entity
from bridge.model.names import AssetId, Target

Value = str | int | bool | None

MAX_VALUE_BYTES = 32_000
"""Purview refuses a value over 32 KB."""

OBSOLETE_SINCE, RESTORED_AT = "obsoleteSince", "restoredAt"
KEPT_BY = "keptBy"
"""Marks an old asset that has no twin, and happens to have one of the bridge's names. No sync deletes it."""
LINEAGE_CACHE, EXPORTED = "lineageCache", "exportDigests"


class Link(NamedTuple):
    targets: tuple[Target, ...]
    complete: bool
    """Whether the link to any of the bridge's assets that is not listed should go."""
    complete_outside: bool = False
    """The same for other tools' assets that the bridge once linked."""
    composition: str | None = None
    """For an asset of another tool's type: the relationship by which the one target contains it."""


class Given(NamedTuple):
    value: str
    cause: str
    """The tag or the rule that gives the mark."""


class Marks(NamedTuple):
    """The marks that the bridge itself wants on an asset."""

    given: Mapping[Mark, Given]
    undecided: frozenset[MarkKind] = frozenset()
    """Tags that could not be read may give more marks of these kinds, so none of these kinds is withdrawn."""


Curator = Callable[[Entity | None], Edits]
"""Says which edits to make on the stewards' behalf, given the entity as it is now.

It is a function so that the writer can ask again when a steward has written in between.
"""


class Asset(NamedTuple):
    id: AssetId
    attributes: Mapping[str, Value]
    """Only what is known. An attribute that is left out keeps its value in the catalog."""
    links: Mapping[str, Link] = {}
    """The link to its parent follows from its id."""
    marks: Marks | None = None
    """None leaves the bridge's marks as they are, for an asset that does not come from Denodo."""
    inferred: frozenset[str] | None = None
    """The attributes that an export only implies. None if a server could not differ from the export."""
    unconfirmed: tuple[str, ...] = ()
    """The attributes for which a server has no value, though an export may have had one."""
    curator: Curator | None = None
    """What it sets is the stewards' from then on, so no sync withdraws it."""
    collection: str | None = None
    """Where to create it, if not with its database."""
