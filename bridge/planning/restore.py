"""Plans a restore.

| The archived entity        | The plan                                                                          |
|----------------------------|-----------------------------------------------------------------------------------|
| is missing                 | makes it again, with all its attributes, marks and links                          |
| has a successor            | adds the stewards' part, wherever the successor has nothing from a steward        |
| was restored before        | only draws its links to the entities that come back now                           |
| is missing, but a sync has | makes it again only for the sake of curation, as Denodo no longer has the element |
|   made its parent again    |                                                                                   |
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bridge.model.asset import OBSOLETE_SINCE, RESTORED_AT, Asset, Link
from bridge.model.curation import Curation, Edits, Mark, MarkKind, MarkValue, Relation
from bridge.model.entity import Entity, RelationshipType
from bridge.model.errors import Rejected, SyncWarning
from bridge.model.names import AssetId, Target
from bridge.planning.change import Differ, is_single, linked
from bridge.planning.column_mapping import MAPPING, Edge, read_mapping, write_mapping
from bridge.planning.existing import Vocabulary
from bridge.planning.ownership import CLAIMS, curation_of, drawn_edges, is_bridges_input
from bridge.planning.plan import Plan, plan_changes
from bridge.planning.survivors import Survivors, parent_guid
from metamodel import LINEAGE_ENDS, Kind


@dataclass(frozen=True)
class Surroundings:
    """What the catalog has now, of all that the archived entities mention."""

    survivors: Survivors
    vocabulary: Vocabulary
    relationship_types: Mapping[str, RelationshipType]
    undefined: Container[Mark]
    """The classifications and managed attributes whose definitions are gone."""
    lost_collections: set[str]


@dataclass(frozen=True, kw_only=True)
class RestorePlan(Plan):
    ids: Mapping[str, AssetId]
    """The asset that each archived guid is restored as, or merged into."""
    incomplete: frozenset[str]
    """The archived guids of which a later restore could bring more back."""
    warnings: tuple[SyncWarning, ...]


@dataclass
class _Draft:
    """An asset, while the archived entities add to it."""

    id: AssetId
    entity: Entity | None
    attributes: dict[str, Any] = field(default_factory=dict)
    collection: str | None = None
    links: dict[str, Link] = field(default_factory=dict)
    marks: dict[Mark, MarkValue] = field(default_factory=dict)
    edges: set[Edge] = field(default_factory=set)

    @property
    def target(self) -> Target:
        return self.entity.guid if self.entity else self.id

    @property
    def is_restored(self) -> bool:
        """False for an asset that a sync keeps up. The bridge's own links on such an asset follow Denodo."""
        return self.entity is None or RESTORED_AT in self.entity.attributes

    def add_link(self, end: str, target: Target) -> None:
        if not (is_single(self.id.kind, end) and linked(self.entity, end)):
            earlier = self.links[end].targets if end in self.links else ()
            self.links[end] = Link((*earlier, target), complete=False)

    def edits(self, entity: Entity | None) -> Edits:
        """Newer curation wins over the archive's."""
        edits = Curation(self.marks).without(curation_of(entity) if entity else ())
        if entity and not self.edges <= (stored := read_mapping(entity.attributes.get(MAPPING))):
            return {**edits, Mark(MarkKind.FIELD, MAPPING): write_mapping(stored | self.edges)}
        return edits

    def asset(self) -> Asset:
        return Asset(self.id, self.attributes, self.links, curator=self.edits, collection=self.collection)


def plan_restore(
    chosen: Sequence[Entity], restored_before: Sequence[Entity], surroundings: Surroundings, prefix: str, now: str
) -> RestorePlan:
    return _Planner(surroundings, prefix, now).plan(chosen, restored_before)


class _Planner:
    def __init__(self, surroundings: Surroundings, prefix: str, now: str) -> None:
        self._surroundings, self._survivors = surroundings, surroundings.survivors
        self._prefix, self._now = prefix, now
        self._drafts: dict[AssetId, _Draft] = {}
        """By folded id."""
        self._incomplete: set[str] = set()
        self._warnings: dict[SyncWarning, None] = {}

    def plan(self, chosen: Sequence[Entity], restored_before: Sequence[Entity]) -> RestorePlan:
        survivors, done = self._survivors, {old.guid for old in restored_before if self._survivors.successor(old.guid)}
        # An entity that still has its own guid was never deleted.
        due = {old.guid: old for old in chosen if old.guid not in done and old.guid not in survivors.by_guid}
        pointless = self._pointless(due, {old.guid for old in chosen})
        for old in sorted(due.values(), key=lambda old: old.id.kind.rank):
            if successor := self._draft_of(old.guid):
                successor.marks |= self._marks(old, curation_of(old)) if old.id.is_ours else {}
            elif old.guid not in pointless:
                self._recreate(old)

        drafts = {guid: draft for guid in due if (draft := self._draft_of(guid))}
        for guid, draft in drafts.items():
            self._relink(due[guid], draft, list(due[guid].relations), due)
        coming_back = {draft.id for draft in drafts.values()}
        for old in restored_before:
            relations = [link for link in old.relations if survivors.current_id(str(link.target)) in coming_back]
            if relations and old.guid in done and (successor := self._draft_of(old.guid)):
                self._relink(old, successor, relations, due)

        targets = {draft.id: draft.target for draft in self._drafts.values()}
        differ = Differ(self._prefix, self._surroundings.vocabulary, targets)
        return RestorePlan(
            differ=differ,
            changes=plan_changes(differ, ((draft.asset(), draft.entity) for draft in self._drafts.values())).changes,
            ids={guid: draft.id for guid, draft in drafts.items()},
            incomplete=frozenset(self._incomplete),
            warnings=tuple(self._warnings),
        )

    def _draft_of(self, guid: str) -> _Draft | None:
        """The draft that stands for a guid of the archive."""
        return self._draft_named(self._survivors.current_id(guid))

    def _draft_named(self, asset_id: AssetId | None) -> _Draft | None:
        if entity := self._survivors.named(asset_id):
            return self._drafts.setdefault(entity.id.folded, _Draft(entity.id, entity, collection=entity.collection))
        return self._drafts.get(asset_id.folded) if asset_id else None

    def _pointless(self, due: Mapping[str, Entity], deleted: Container[str | None]) -> set[str]:
        """The entities that a parent lacks which Denodo has again, unless there is curation on or under them."""
        curated: set[str | None] = set()
        for old in sorted(due.values(), key=lambda old: (not old.id.makes_column, -old.id.kind.rank)):
            if old.guid in curated or curation_of(old):
                curated |= {old.guid, parent_guid(old)}
        pointless: set[str] = set()
        for old in sorted(due.values(), key=lambda old: old.id.kind.rank):
            guid = parent_guid(old)
            parent = self._survivors.successor(guid) if guid and guid in deleted else None
            came_back = parent is not None and RESTORED_AT not in parent.attributes
            if (came_back or guid in pointless) and old.guid not in curated and not self._survivors.successor(old.guid):
                pointless.add(old.guid)
        return pointless

    def _recreate(self, old: Entity) -> None:
        draft = _Draft(self._survivors.current_id(old.guid) or old.id, None, dict(old.attributes))
        parent = self._draft_named(self._survivors.parent_id(old))
        if old.id.is_ours:
            if parent is None and old.id.kind is Kind.COLUMN:
                advice = "Restore the run that deleted the view first, then this one again"
                raise Rejected("parent_missing", f"The view of {old.qualified_name} is not in the catalog. {advice}.")
            draft.attributes |= dict.fromkeys((OBSOLETE_SINCE, *CLAIMS.values()))
            draft.attributes |= {RESTORED_AT: self._now, "qualifiedName": draft.id.qualified(self._prefix)}
        for relation in filter(self._leads_to_container, () if old.id.is_ours else old.relations):
            if (parent := self._draft_of(str(relation.target))) is None:
                message = "It is not restored, because its parent is gone. Restore that first, or along with it."
                self._warn("link_not_restored", old.qualified_name, message)
                self._incomplete.add(old.guid)
                return
            draft.links[relation.end] = Link((parent.target,), complete=False, composition=relation.type_name)
        draft.collection = self._collection(old, parent)
        draft.marks = self._marks(old, old.marks)
        self._drafts[draft.id.folded] = draft

    def _leads_to_container(self, relation: Relation) -> bool:
        definition = self._surroundings.relationship_types.get(relation.type_name)
        return definition is not None and definition.is_composition and definition.container_end != relation.end

    def _collection(self, old: Entity, parent: _Draft | None) -> str | None:
        if old.collection not in self._surroundings.lost_collections:
            return old.collection
        collection = parent.collection if parent else None
        place = f'the collection "{collection}"' if collection else "the root collection"
        message = (
            f'The collection "{old.collection}" is gone, so its assets go to {place}. Check who may see them there.'
        )
        self._warn("collection_missing", None, message)
        return collection

    def _marks(self, old: Entity, marks: Mapping[Mark, MarkValue]) -> dict[Mark, MarkValue]:
        """Those that the catalog can still take, apart from links and terms."""
        kept: dict[Mark, MarkValue] = {}
        for mark, value in marks.items():
            if mark in self._surroundings.undefined:
                code = (
                    "classification_not_restored" if mark.kind is MarkKind.CLASSIFICATION else "attribute_not_restored"
                )
                what = f'{mark.key}, which was "{value}"' if mark.has_value else mark.key
                advice = "Define it and restore again to get it back"
                self._warn(code, old.qualified_name, f"The catalog no longer defines its {mark.noun} {what}. {advice}.")
                self._incomplete.add(old.guid)
            elif not isinstance(value, Relation):
                kept[mark] = value
        return kept

    def _relink(self, old: Entity, draft: _Draft, relations: Sequence[Relation], due: Container[str]) -> None:
        stewards = curation_of(old) if old.id.is_ours else old.marks
        users = set(map(self._survivors.current_id, old.links.get("used_by", ())))
        for relation in relations:
            if relation.end in draft.links and draft.links[relation.end].composition:
                continue
            if old.id.is_ours and relation.is_declared and relation.end in LINEAGE_ENDS and relation.target in due:
                continue  # The archived process knows better whose link it is.
            other = self._draft_of(str(relation.target))
            is_bridges = relation.mark not in stewards
            if is_bridges and other and relation.end == "inputToProcesses":
                is_bridges = is_bridges_input(old.id, other.id, users)
            if is_bridges and not draft.is_restored:
                continue
            if other is None:
                message = f"Its link to {relation} is not restored, because that is gone from the catalog too."
                self._warn("link_not_restored", old.qualified_name, message)
            elif is_bridges and relation.mark.kind is MarkKind.LINK:
                _add_bridges_link(draft, relation.end, other)
            elif not is_bridges or draft.entity is None:
                restored = replace(relation, target=other.target)
                draft.marks[restored.mark] = restored
                other.edges |= read_mapping(relation.drawn_mapping)
                if relation.end == "inputs" and old.id.is_ours:
                    draft.edges |= drawn_edges(old, str(relation.target), other.id.qualified(self._prefix)) or set()

    def _warn(self, code: str, asset: str | None, message: str) -> None:
        self._warnings[SyncWarning(code, asset, message)] = None


def _add_bridges_link(draft: _Draft, end: str, other: _Draft) -> None:
    """On the side from which a sync writes it, so that the next sync knows it for its own."""
    if end in LINEAGE_ENDS:
        other.add_link(LINEAGE_ENDS[end], draft.target)
    elif (declared := draft.id.kind.ends.get(end)) and not declared.is_written_here:
        other.add_link(declared.relationship.end, draft.target)
    else:
        draft.add_link(end, other.target)
