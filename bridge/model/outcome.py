"""What a sync has really written so far. It outlives a failure, so that the report stays true."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bridge.model.errors import SyncWarning
from bridge.model.names import SERVER, AssetId
from bridge.planning.existing import Entity


class Snapshot(NamedTuple):
    raw: dict[str, Any]
    """The entity as the catalog gave it."""
    curated: bool


class Archived(NamedTuple):
    raw: dict[str, Any]
    """Just before its deletion."""
    history: list[dict[str, Any]]
    """Every snapshot of it, which together hold all its links."""


@dataclass(frozen=True)
class Impact:
    """What lies downstream of an obsolete asset, nearest first."""

    asset: str
    downstream: list[str]
    truncated: bool


@dataclass(frozen=True)
class Estimate:
    """Of a plan's writes. Microsoft does not say which of these Purview bills as an operation."""

    requests: int
    entities: int
    links: int


@dataclass
class Outcome:
    created: dict[AssetId, str] = field(default_factory=dict)
    """With their guids."""
    updated: set[AssetId] = field(default_factory=set)
    """Folded, so that an asset that is renamed and moved counts once."""
    moved: set[str] = field(default_factory=set)
    """Their guids. They are in `updated` too."""
    deleted: list[Entity] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    warnings: list[SyncWarning] = field(default_factory=list)
    impact: list[Impact] = field(default_factory=list)
    requests: int = 0
    throttled: int = 0
    types_written: bool = False
    caches_written: bool = False
    in_doubt: bool = False
    """A write got no clear answer, so it may have been applied."""

    @property
    def total(self) -> int:
        """As the reply counts: without the server asset."""
        server = (SERVER in self.created) + (SERVER in self.updated)
        return len(self.created) + len(self.updated) - server + len(self.deleted)
