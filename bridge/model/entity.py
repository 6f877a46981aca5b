"""An entity: what the catalog holds, as opposed to an asset, which is what the bridge wants it to hold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from bridge.model.curation import Mark, MarkKind, MarkValue, Relation
from bridge.model.names import AssetId

Document = dict[str, Any]
"""An entity in its catalog's own words, for the archive and the journal. Only `bridge.catalog` looks inside."""


@dataclass(frozen=True, slots=True)
class Entity:
    id: AssetId
    """A ForeignId, if the entity is not one of the bridge's assets."""
    guid: str
    type_name: str
    version: str | None
    """A write sends this back, so that it fails if someone else wrote first."""
    collection: str | None
    attributes: Mapping[str, Any]
    """Those that have a value."""
    links: Mapping[str, tuple[str, ...]]
    """The guids at each end that a sync may write: the metamodel's relationships, and lineage."""
    marks: Mapping[Mark, MarkValue]
    """Whoever put them there. Fields are not repeated here."""

    @property
    def qualified_name(self) -> str:
        return str(self.attributes["qualifiedName"])

    @property
    def relations(self) -> Iterator[Relation]:
        return (value for value in self.marks.values() if isinstance(value, Relation))

    def value_of(self, mark: Mark) -> MarkValue | None:
        return self.attributes.get(mark.key) if mark.kind is MarkKind.FIELD else self.marks.get(mark)


class ArchiveCopy(NamedTuple):
    """An entity on its way to the archive."""

    entity: Entity
    document: Document
    is_curated: bool


class Deleted(NamedTuple):
    """What the archive knows of a guid."""

    name: str
    is_confirmed: bool
    """Whether the catalog confirmed its deletion."""


class Receipt(NamedTuple):
    """What a restore did with an archived entity."""

    guid: str | None = None
    """The entity that took its place. None if that is not known."""
    owed: frozenset[Mark] = frozenset()
    """The marks that could not be restored."""


class Collection(NamedTuple):
    id: str
    friendly_name: str
    is_root: bool


class RelationshipType(NamedTuple):
    name: str
    ends: tuple[str, str]
    """The attribute at end 1, and the one at end 2."""
    end_types: tuple[str, str]
    container_end: str | None
    """The attribute in which the container lists its contents, if either entity contains the other."""
    is_composition: bool
    """Whether the contents cannot exist without their container."""

    def other_end(self, end: str) -> str:
        return self.ends[1] if end == self.ends[0] else self.ends[0]
