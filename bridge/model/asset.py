"""An asset: what the bridge wants the catalog to hold."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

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
WRITTEN_NAME = "writtenName"
"""A copy of the qualified name, by which the bridge still knows its asset after someone has edited that."""
WRITTEN_VALUES = "writtenValues"
"""Lists the values, links and column edges that the bridge wrote."""
SUGGESTED_NAME = "suggestedName"
"""The name that an obsolete asset's element seems to have now."""
SOURCE_DIGEST = "sourceDigest"
"""Says which tables or files Denodo named when a base view's process was linked to them."""
FILLED_BY = "filledBy"
"""It is `query` on the process of a remote table, which is linked to the views that fill it."""
PROPAGATED_FROM = "propagatedFrom"
"""Gives the origin of each of a column's propagated marks."""
PENDING_RENAMES, FORMER_NAMES, FORMER_COLLECTIONS = "pendingRenames", "formerNames", "formerCollections"


class Link(NamedTuple):
    targets: tuple[Target, ...]
    complete: bool
    """Whether the link to any of the bridge's assets that is not listed should go."""
    complete_outside: bool = False
    """The same for other tools' assets that the bridge once linked."""
    composition: str | None = None
    """For an asset of another tool's type: the relationship by which the one target contains it."""


Setting = Literal["rules", "environment"]


class Given(NamedTuple):
    value: str
    cause: str
    """The tag or the rule that gives the mark."""
    setting: Setting | None = None
    """The setting without which the bridge would not give it."""
    origin: str | None = None
    """If the mark is propagated, the qualified name of the column from which it comes."""


class Marks(NamedTuple):
    """The marks that the bridge itself wants on an asset."""

    given: Mapping[Mark, Given]
    undecided: frozenset[MarkKind] = frozenset()
    """Tags that could not be read may give more marks of these kinds, so none of these kinds is withdrawn."""
    unset: frozenset[Setting] = frozenset()
    """The settings that are not given. The marks that they once gave are not withdrawn."""
    keeps_propagated: bool = False
    """Whether some lineage that leads to the asset is unread, so that no propagated mark is withdrawn."""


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
