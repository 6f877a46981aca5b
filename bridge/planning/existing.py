"""What the catalog holds, as values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bridge.mapping.linking import Candidate
from bridge.model.capabilities import Capabilities
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.names import SERVER, AssetId
from bridge.planning.ownership import Past


@dataclass(frozen=True)
class Outside:
    """Other tools' assets that the bridge's assets link to, or should link to."""

    guids: Mapping[Candidate, str]
    names: Mapping[str, str]
    """Qualified names by guid."""
    unchecked: frozenset[Candidate]
    """The names that the catalog did not let the bridge look up."""
    columns: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """Columns' guids, by their table's guid and their folded name. They are read only if columns get processes."""
    too_long: frozenset[Candidate] = frozenset()
    """The unchecked names that do not fit in a look-up's URL."""

    def first_of(self, candidates: Iterable[Candidate]) -> str | None:
        """Returns the guid of the first candidate that the catalog has."""
        return next(filter(None, map(self.guids.get, candidates)), None)


@dataclass(frozen=True)
class Vocabulary:
    """What the catalog can do, and what it has for the rules' terms and managed attributes."""

    capabilities: Capabilities
    terms: Mapping[str, str | None] = field(default_factory=dict)
    """Each term's guid, by its name. The value is None if the term could not be looked up."""
    lengths: Mapping[str, int] = field(default_factory=dict)
    """The greatest length of each managed attribute."""


@dataclass(frozen=True)
class Existing:
    entities: tuple[Entity, ...]
    """The server, and everything in the requested databases."""
    neighbours: tuple[Entity, ...]
    """The bridge's assets in other databases that `entities` link to, or should link to. They are never written."""
    outside: Outside
    vocabulary: Vocabulary
    other_servers: Mapping[str, Mapping[str, Any]]
    """The attributes of other prefixes' server assets, by prefix. They are read only if this prefix is new."""
    collection: str | None
    """The id of the collection that the request names."""
    warnings: tuple[SyncWarning, ...] = ()
    placements: Mapping[AssetId, str] = field(default_factory=dict)
    """By folded id, the collections in which missing assets belong, such as those of a database that was deleted."""
    root_collection: str | None = None
    """This and `lost_collections` are read only if an asset may need them."""
    lost_collections: frozenset[str] = frozenset()
    pasts: Mapping[str, Past] = field(default_factory=dict)
    """By qualified name, what the history shows of the entities of format 1."""

    @property
    def server(self) -> Entity | None:
        return next((entity for entity in self.entities if entity.id == SERVER), None)
