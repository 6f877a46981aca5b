"""Curation that is offered to an asset which may have its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bridge.model.curation import (
    PLAIN_DESCRIPTION,
    Classification,
    Contact,
    Curation,
    Edits,
    Mark,
    MarkValue,
    Relation,
    describe,
)
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.planning.merging import Merge, merge
from bridge.planning.ownership import Past, curation_by_evidence


@dataclass(frozen=True, slots=True)
class Offer:
    """Serves as an asset's `Curator`: given the entity, it returns the marks to write."""

    marks: Mapping[Mark, MarkValue]
    overwrites: bool

    def __call__(self, entity: Entity | None) -> Edits:
        if entity is None:
            return self.marks
        edits, conflicts = self._merge(entity)
        return edits | conflicts if self.overwrites else edits

    def conflicts(self, entity: Entity) -> Iterator[SyncWarning]:
        for mark, offered in self._merge(entity).conflicts.items():
            values = f'"{entity.value_of(mark)}"', f'"{offered}"'
            if self.overwrites:
                code, message = "curation_overwritten", f"Its {mark.title} was {values[0]}, and becomes {values[1]}."
            else:
                code, message = (
                    "curation_conflict",
                    f"Its {mark.title} stays {values[0]}. --overwrite makes it {values[1]}.",
                )
            yield SyncWarning(code, entity.qualified_name, message)
        for mark, offered in self.marks.items():
            held, details = entity.marks.get(mark), _details(offered)
            if held is not None and details and details != _details(held):
                message = (
                    f"It already has this with other attributes, which stay: {describe(mark, offered)}, with {details}"
                )
                yield SyncWarning("curation_conflict", entity.qualified_name, message)

    def _merge(self, entity: Entity) -> Merge:
        offered = Curation(self.marks).where(lambda _, value: not _is_linked(entity, value))
        if offered.get(PLAIN_DESCRIPTION) == entity.value_of(PLAIN_DESCRIPTION):
            offered = offered.without([PLAIN_DESCRIPTION])  # Otherwise Denodo's text would be repeated as a steward's.
        return merge(offered, curation_by_evidence(entity, {}, Past()), entity)


def _is_linked(entity: Entity, value: MarkValue) -> bool:
    """An entity that was read in bulk has only the guids of the metamodel's links, and no marks for them."""
    return isinstance(value, Relation) and value.target in entity.links.get(value.end, ())


def _details(value: MarkValue) -> object:
    """A classification's or a link's attributes, or a contact's note. The writer cannot change these."""
    if isinstance(value, Relation):
        return {name: each for name, each in value.attributes.items() if each}
    if isinstance(value, Classification):
        return {name: each for name, each in (value.settings.get("attributes") or {}).items() if each}
    return value.info if isinstance(value, Contact) else None
