"""What the catalog holds, as values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bridge.assets.names import AssetId
from bridge.errors import SyncWarning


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

    @property
    def qualified_name(self) -> str:
        return str(self.attributes["qualifiedName"])


@dataclass(frozen=True)
class Existing:
    entities: tuple[Entity, ...]
    """The server, and everything in the requested databases."""
    neighbours: tuple[Entity, ...]
    """The bridge's assets in other databases that these link to, or should. They are never written."""
    collection: str | None
    """The id of the collection that the request names."""
    warnings: tuple[SyncWarning, ...] = ()
