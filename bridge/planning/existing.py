"""What the catalog holds, as values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bridge.mapping.linking import Candidate
from bridge.model.asset import Mark
from bridge.model.capabilities import Capabilities
from bridge.model.errors import SyncWarning
from bridge.model.names import SERVER, AssetId


@dataclass(frozen=True, slots=True)
class Entity:
    """One of the bridge's assets as the catalog stores it."""

    id: AssetId
    guid: str
    version: str | None
    """`lastModifiedTS`, which a write sends back so that it fails if someone else wrote first."""
    collection: str | None
    attributes: Mapping[str, Any]
    links: Mapping[str, tuple[str, ...]]
    """Guids by relationship attribute."""
    contacts: Mapping[str, Any] | None
    marks: Mapping[Mark, str]
    """With each one's value. A term's is the guid of its assignment."""

    @property
    def qualified_name(self) -> str:
        return str(self.attributes["qualifiedName"])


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
    """What the catalog has for the rules' terms and managed attributes."""

    terms: Mapping[str, str | None]
    """Guids by name. None for one that could not be looked up."""
    lengths: Mapping[str, int]
    capabilities: Capabilities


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
