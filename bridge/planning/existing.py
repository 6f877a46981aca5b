"""What the catalog holds, as values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bridge.mapping.linking import Candidate
from bridge.model.capabilities import Capabilities
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.names import SERVER


@dataclass(frozen=True)
class Outside:
    """Other tools' assets that the bridge's link to, or could."""

    guids: Mapping[Candidate, str]
    names: Mapping[str, str]
    """Qualified names by guid."""
    unchecked: frozenset[Candidate]
    """Names that the app may not look up."""
    columns: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """Guids by the table's guid and the folded name. Read only where column lineage links to them."""

    def first_of(self, candidates: Iterable[Candidate]) -> str | None:
        return next(filter(None, map(self.guids.get, candidates)), None)


@dataclass(frozen=True)
class Vocabulary:
    """What the catalog can do, and what it has for the rules' terms and managed attributes."""

    capabilities: Capabilities
    terms: Mapping[str, str | None] = field(default_factory=dict)
    """Guids by name. None for a term that could not be looked up."""
    lengths: Mapping[str, int] = field(default_factory=dict)
    """The greatest length of each managed attribute."""


@dataclass(frozen=True)
class Existing:
    entities: tuple[Entity, ...]
    """The server, and everything in the requested databases."""
    neighbours: tuple[Entity, ...]
    """The bridge's assets in other databases that these link to, or should. They are never written."""
    outside: Outside
    vocabulary: Vocabulary
    other_servers: Mapping[str, Mapping[str, Any]]
    """The attributes of other prefixes' server assets, by prefix. Looked for only when this prefix is new."""
    collection: str | None
    """The id of the collection that the request names."""
    warnings: tuple[SyncWarning, ...] = ()

    @property
    def server(self) -> Entity | None:
        return next((entity for entity in self.entities if entity.id == SERVER), None)
