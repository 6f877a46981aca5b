"""What an operation has really written so far. It outlives a failure, so that the report stays true."""

from dataclasses import dataclass, field

from bridge.model.curation import Mark
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.names import SERVER, AssetId


@dataclass(frozen=True)
class Impact:
    """What lies downstream of an obsolete asset, nearest first."""

    asset: str
    downstream: list[str]
    truncated: bool


@dataclass(frozen=True)
class OutsideAsset:
    """Another tool's asset, such as a Power BI dataset."""

    asset: str
    name: str
    type: str


@dataclass(frozen=True)
class Estimate:
    """The cost of a plan's writes. Microsoft does not say which of these Purview bills as an operation."""

    requests: int
    entities: int
    links: int


@dataclass
class Outcome:
    created: dict[AssetId, str] = field(default_factory=dict)
    """The guid of each new asset."""
    updated: set[AssetId] = field(default_factory=set)
    """The ids are folded, so that an asset that is both renamed and moved counts once."""
    moved: set[str] = field(default_factory=set)
    """Guids. These assets are in `updated` too."""
    deleted: list[Entity] = field(default_factory=list)
    spared: list[tuple[Entity, str]] = field(default_factory=list)
    """The entities that were to be deleted but had changed by then, each with the reason."""
    failed: list[str] = field(default_factory=list)
    """The qualified names of the assets that the catalog rejected."""
    refused: dict[AssetId, dict[Mark, str]] = field(default_factory=dict)
    """Stewards' marks that the catalog would not take, with its reasons. The rest of the asset is written."""
    added: list[str] = field(default_factory=list)
    """The names of the definitions, glossaries and terms that were made or extended."""
    warnings: list[SyncWarning] = field(default_factory=list)
    impact: list[Impact] = field(default_factory=list)
    outside_assets: list[OutsideAsset] = field(default_factory=list)
    """Those that `impact` lists."""
    requests: int = 0
    throttled: int = 0
    types_written: bool = False
    caches_written: bool = False
    in_doubt: bool = False
    """Whether a write got no clear answer, so that it may have been applied."""

    @property
    def total(self) -> int:
        """The assets written, as the reply counts them: without the server asset."""
        server = (SERVER in self.created) + (SERVER in self.updated)
        return len(self.created) + len(self.updated) - server + len(self.deleted)
