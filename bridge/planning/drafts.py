"""A draft is the asset that a restore wants, while the archived entities are still adding to it."""

from dataclasses import dataclass, field
from typing import Any

from bridge.model.asset import RESTORED_AT, Asset, Link
from bridge.model.curation import Curation, Edits, Mark, MarkKind, MarkValue
from bridge.model.entity import Entity
from bridge.model.names import AssetId, Target
from bridge.planning.change import is_single, linked
from bridge.planning.column_mapping import MAPPING, Edge, read_mapping, write_mapping
from bridge.planning.ownership import curation_of
from metamodel import LINEAGE_ENDS


@dataclass
class Draft:
    id: AssetId
    entity: Entity | None
    """None for an asset to create."""
    attributes: dict[str, Any] = field(default_factory=dict)
    collection: str | None = None
    links: dict[str, Link] = field(default_factory=dict)
    """The bridge's own."""
    marks: dict[Mark, MarkValue] = field(default_factory=dict)
    edges: set[Edge] = field(default_factory=set)
    """Stewards' edges, to add to a process's column mapping."""

    @property
    def target(self) -> Target:
        return self.entity.guid if self.entity else self.id

    @property
    def is_synced(self) -> bool:
        """Whether a sync made it. The bridge's own links on such an asset follow Denodo, and not the archive."""
        return self.entity is not None and RESTORED_AT not in self.entity.attributes

    def add_bridges_link(self, end: str, other: "Draft") -> None:
        """Adds it on the side from which a sync writes it, so that the next sync knows it for its own."""
        if end in LINEAGE_ENDS:
            other._add_target(LINEAGE_ENDS[end], self.target)
        elif (declared := self.id.kind.ends.get(end)) and not declared.is_written_here:
            other._add_target(declared.relationship.end, self.target)
        else:
            self._add_target(end, other.target)

    def asset(self) -> Asset:
        return Asset(self.id, self.attributes, self.links, curator=self._edits, collection=self.collection)

    def _add_target(self, end: str, target: Target) -> None:
        if not (is_single(self.id.kind, end) and linked(self.entity, end)):
            earlier = self.links[end].targets if end in self.links else ()
            self.links[end] = Link((*earlier, target), complete=False)

    def _edits(self, entity: Entity | None) -> Edits:
        """Newer curation wins over the archive's."""
        edits = Curation(self.marks).without(curation_of(entity) if entity else ())
        if entity and not self.edges <= (stored := read_mapping(entity.attributes.get(MAPPING))):
            return {**edits, Mark(MarkKind.FIELD, MAPPING): write_mapping(stored | self.edges)}
        return edits
