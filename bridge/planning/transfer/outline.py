"""What a set of records holds and refers to. It says what to read from the catalog before any record is planned."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bridge.model.curation import Mark, MarkKind
from bridge.model.errors import Rejected
from bridge.model.names import AssetId
from bridge.model.snapshot import (
    Header,
    OutsideAsset,
    Record,
    SavedAsset,
    SavedCollection,
    SavedDefinition,
    SavedGlossary,
    SavedMarks,
    SavedTerm,
    id_of,
)


@dataclass
class Outline:
    prefix: str = ""
    """The prefix from which the records were saved."""
    collections: dict[str, SavedCollection] = field(default_factory=dict)
    definitions: dict[str, SavedDefinition] = field(default_factory=dict)
    glossaries: dict[str, SavedGlossary] = field(default_factory=dict)
    terms: dict[str, SavedTerm] = field(default_factory=dict)
    assets: dict[AssetId, str | None] = field(default_factory=dict)
    """Each asset, with its collection."""
    linked: set[AssetId] = field(default_factory=set)
    """The bridge's assets that the curation leads to."""
    outside: set[OutsideAsset] = field(default_factory=set)
    marks: set[Mark] = field(default_factory=set)
    """The classifications, managed attributes and terms that are in use. Terms go by name."""
    link_types: set[str] = field(default_factory=set)

    def add(self, record: Record) -> None:
        match record:
            case Header():
                self.prefix = record.prefix
            case SavedCollection():
                self.collections[record.id] = record
            case SavedDefinition():
                self.definitions[record.name] = record
            case SavedGlossary():
                self.glossaries[record.name] = record
            case SavedTerm():
                self.terms[record.name] = record
            case SavedAsset():
                self._add_asset(record)

    def _add_asset(self, record: SavedAsset) -> None:
        if (asset_id := record.id) in self.assets:
            raise Rejected("invalid_snapshot", f'The snapshot has "{record.name[:200]}" twice. Keep one of the lines.')
        self.assets[asset_id] = record.collection
        self._add_marks(record.synced)
        self._add_marks(record.curation)
        ends = [link.target for link in record.curation.links]
        ends += (end for edge in record.curation.edges for end in (edge.source, edge.sink))
        self.linked.update(filter(None, (id_of(end) for end in ends if isinstance(end, str))))

    def _add_marks(self, marks: SavedMarks) -> None:
        self.marks.update(Mark(MarkKind.CLASSIFICATION, each.name) for each in marks.classifications)
        self.marks.update(Mark(MarkKind.ATTRIBUTE, name) for name in marks.managed_attributes)
        self.marks.update(Mark(MarkKind.TERM, assignment.term) for assignment in marks.terms)
        self.link_types.update(link.type for link in marks.links if link.type)
        self.outside.update(link.target for link in marks.links if isinstance(link.target, OutsideAsset))


def outline_of(records: Iterable[Record]) -> Outline:
    outline = Outline()
    for record in records:
        outline.add(record)
    return outline
