"""A draft is the asset that a restore wants, while the archived entities are still adding to it."""

from dataclasses import dataclass, field
from typing import Any

from bridge.model.asset import RESTORED_AT, WRITTEN_VALUES, Asset, Link
from bridge.model.curation import Edits, Mark, MarkValue
from bridge.model.entity import Entity
from bridge.model.names import AssetId, Target
from bridge.planning.change import is_single, linked_to
from bridge.planning.claims import write_claims
from bridge.planning.merging import merge
from bridge.planning.ownership import curation_of, has_linked, link_claim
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
            other._link_to(LINEAGE_ENDS[end], self)
        elif (declared := self.id.kind.ends.get(end)) and not declared.is_written_here:
            other._link_to(declared.relationship.end, self)
        else:
            self._link_to(end, other)

    def asset(self) -> Asset:
        return Asset(self.id, self.attributes, self.links, curator=self._edits, collection=self.collection)

    def _link_to(self, end: str, other: "Draft") -> None:
        if is_single(self.id.kind, end) and linked_to(self.entity, end):
            return
        earlier = self.links[end].targets if end in self.links else ()
        self.links[end] = Link((*earlier, other.target), complete=False)
        is_claimed_by_name = any(link.end == end for link in self.id.kind.declared.links)
        if self.entity and is_claimed_by_name and not has_linked(self.entity, end, other.id):
            claims = {**self.entity.attributes, **self.attributes}[WRITTEN_VALUES]
            self.attributes[WRITTEN_VALUES] = write_claims([link_claim(end, other.id)], claims)

    def _edits(self, entity: Entity | None) -> Edits:
        """Newer curation wins over the archive's."""
        return merge(self.marks, curation_of(entity) if entity else {}, entity).edits
