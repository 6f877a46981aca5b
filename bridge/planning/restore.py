"""Plans a restore.

| The archived entity        | The plan                                                                          |
|----------------------------|-----------------------------------------------------------------------------------|
| is missing                 | makes it again, with all its attributes, marks and links                          |
| has a successor            | adds the stewards' part, wherever the successor has nothing from a steward        |
| was restored before        | adds only what that restore still owes, and links to what comes back now          |
| is missing, but a sync has | makes it again only for the sake of curation, as Denodo no longer has the element |
|   made its parent again    |                                                                                   |
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bridge.model.asset import OBSOLETE_SINCE, RESTORED_AT, WRITTEN_NAME, Link
from bridge.model.curation import Curation, Mark, MarkKind, MarkValue, Relation
from bridge.model.entity import Deleted, Entity, Receipt, RelationshipType
from bridge.model.errors import Rejected, SyncWarning
from bridge.model.names import CONSUMERS, AssetId
from bridge.model.outcome import Outcome
from bridge.planning.change import Differ
from bridge.planning.drafts import Draft
from bridge.planning.existing import Vocabulary
from bridge.planning.ownership import CLAIMS, Past, curation_by_evidence, is_bridges_lineage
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
    receipts: Mapping[str, Receipt] = field(default_factory=dict)
    """What earlier restores did, by the archived guid."""
    pasts: Mapping[str, Past] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class RestorePlan(Plan):
    ids: Mapping[str, AssetId]
    """The asset that each archived guid is restored as, or merged into."""
    owed: Mapping[str, set[Mark]]
    """By the archived guid, the marks that cannot be restored yet."""
    warnings: tuple[SyncWarning, ...]

    def receipts(self, archived: Sequence[Entity], outcome: Outcome) -> dict[str, Receipt]:
        differ, receipts = self.differ.knowing(outcome.created), {}
        for old in archived:
            if asset_id := self.ids.get(old.guid):
                refused = outcome.refused.get(asset_id, {})
                # A refused link has its target's new guid, so it is recognised by its title, which has only its type.
                titles = {mark.title for mark in refused}
                owed = {*self.owed[old.guid], *refused, *(mark for mark in old.marks if mark.title in titles)}
                receipts[old.guid] = Receipt(str(differ.resolve(asset_id)), frozenset(owed))
        return receipts


def related(restored: Sequence[Entity], chosen: Sequence[Entity], deleted: Mapping[str, Deleted]) -> list[Entity]:
    """Those of the entities restored before that have a chosen entity's name, or that link to one."""
    names = {entity.qualified_name for entity in chosen}
    guids = {guid for guid, (name, _) in deleted.items() if name in names}
    return [old for old in restored if old.guid in guids or any(link.target in guids for link in old.relations)]


def plan_restore(
    chosen: Sequence[Entity], restored_before: Sequence[Entity], surroundings: Surroundings, prefix: str, now: str
) -> RestorePlan:
    return _Planner(surroundings, prefix, now).plan(chosen, restored_before)


class _Planner:
    def __init__(self, surroundings: Surroundings, prefix: str, now: str) -> None:
        self._surroundings, self._survivors = surroundings, surroundings.survivors
        self._prefix, self._now = prefix, now
        self._drafts: dict[AssetId, Draft] = {}
        """By folded id."""
        self._owed: dict[str, set[Mark]] = defaultdict(set)
        self._warnings: dict[SyncWarning, None] = {}

    def plan(self, chosen: Sequence[Entity], restored_before: Sequence[Entity]) -> RestorePlan:
        chosen_guids = {old.guid for old in chosen}
        finished = {old.guid: old for old in restored_before if self._is_still_restored(old)}
        # An entity that still has its own guid was never deleted.
        lost = {old.guid: old for old in chosen if old.guid not in finished and old.guid not in self._survivors.by_guid}
        self._recreate_missing(lost, chosen_guids)
        drafts = {guid: draft for guid in lost if (draft := self._draft_of(guid))}
        for guid, draft in drafts.items():
            self._add_marks(lost[guid], draft, None, lost)

        coming_back = {draft.id for draft in drafts.values()}
        for guid, old in finished.items():
            owed = self._surroundings.receipts.get(guid, Receipt()).owed
            marks = {link.mark for link in old.relations if self._survivors.current_id(str(link.target)) in coming_back}
            marks |= owed if guid in chosen_guids else set()
            if marks and (successor := self._draft_of(guid)):
                drafts[guid], self._owed[guid] = successor, set(owed - marks)
                self._add_marks(old, successor, marks, lost)

        differ = Differ(
            self._prefix, self._surroundings.vocabulary, {draft.id: draft.target for draft in self._drafts.values()}
        )
        return RestorePlan(
            differ=differ,
            changes=plan_changes(differ, ((draft.asset(), draft.entity) for draft in self._drafts.values())).changes,
            ids={guid: draft.id for guid, draft in drafts.items()},
            owed={guid: self._owed[guid] for guid in drafts},
            warnings=tuple(self._warnings),
        )

    def _is_still_restored(self, old: Entity) -> bool:
        """Not if someone has deleted the restored entity by hand, even if a sync has made another."""
        successor, receipt = self._survivors.successor(old.guid), self._surroundings.receipts.get(old.guid, Receipt())
        return successor is not None and receipt.guid in (None, successor.guid)

    def _draft_of(self, guid: str) -> Draft | None:
        """The draft that stands for a guid of the archive."""
        return self._draft_named(self._survivors.current_id(guid))

    def _draft_named(self, asset_id: AssetId | None) -> Draft | None:
        if entity := self._survivors.named(asset_id):
            return self._drafts.setdefault(entity.id.folded, Draft(entity.id, entity, collection=entity.collection))
        return self._drafts.get(asset_id.folded) if asset_id else None

    def _recreate_missing(self, lost: Mapping[str, Entity], chosen: Container[str | None]) -> None:
        holds_curation: set[str | None] = set()
        for old in sorted(lost.values(), key=lambda old: -old.id.kind.rank):
            if old.guid in holds_curation or self._curation(old, None):
                holds_curation |= {old.guid, parent_guid(old)}
        dropped_from_denodo, without_parent = set[str | None](), []
        for old in sorted(lost.values(), key=lambda old: old.id.kind.rank):
            if self._draft_of(old.guid):
                continue
            guid = parent_guid(old)
            parent = self._draft_of(guid) if guid and guid in chosen else None
            if ((parent and parent.is_synced) or guid in dropped_from_denodo) and old.guid not in holds_curation:
                dropped_from_denodo.add(old.guid)
            elif not self._recreate(old):
                without_parent.append(old)
        advice = "If the bridge deleted the parent, restore that first, or along with it"
        if lost and len(without_parent) == len(lost):
            name = without_parent[0].qualified_name
            raise Rejected("parent_missing", f"The parent of {name} is not in the catalog. {advice}.")
        for old in without_parent:
            self._warn("link_not_restored", old, f"It is not restored, because its parent is gone. {advice}.")

    def _recreate(self, old: Entity) -> bool:
        """False if it cannot exist without a parent that is gone."""
        draft = Draft(self._survivors.current_id(old.guid) or old.id, None, dict(old.attributes))
        parent = self._draft_named(self._survivors.parent_id(old))
        if old.id.is_ours:
            # A sync finds a process only through its view or column, so it would never tidy one that has neither.
            link = old.id.kind.parent_link
            if parent is None and (old.id.kind is Kind.PROCESS or (link and link.category == "COMPOSITION")):
                return False
            for note in (OBSOLETE_SINCE, *CLAIMS.values()):  # The claims follow from the links, with their new guids.
                draft.attributes.pop(note, None)
            name = draft.id.qualified(self._prefix)
            draft.attributes |= {RESTORED_AT: self._now, "qualifiedName": name, WRITTEN_NAME: name}
            if parent and old.id.kind is Kind.PROCESS:  # The parent may have a guid that this archive does not know.
                draft.add_bridges_link("inputs" if old.id.detail == CONSUMERS else "outputs", parent)
        for relation in filter(self._leads_to_container, () if old.id.is_ours else old.relations):
            if (parent := self._draft_of(str(relation.target))) is None:
                return False
            draft.links[relation.end] = Link((parent.target,), complete=False, composition=relation.type_name)
        draft.collection = self._collection(old, parent)
        self._drafts[draft.id.folded] = draft
        return True

    def _leads_to_container(self, relation: Relation) -> bool:
        definition = self._surroundings.relationship_types.get(relation.type_name)
        return definition is not None and definition.is_composition and definition.container_end != relation.end

    def _collection(self, old: Entity, parent: Draft | None) -> str | None:
        if old.collection not in self._surroundings.lost_collections:
            return old.collection
        collection = parent.collection if parent else None
        place = f'the collection "{collection}"' if collection else "the root collection"
        problem = f'The collection "{old.collection}" is gone, so its assets go to {place}'
        self._warn("collection_missing", None, f"{problem}. Check who may see them there.")
        return collection

    def _add_marks(self, old: Entity, draft: Draft, only: Container[Mark] | None, lost: Container[str]) -> None:
        """A new entity gets all of its marks. A successor gets the stewards', and another tool's gets only links."""
        stewards = self._curation(old, draft.entity) if old.id.is_ours else {link.mark: link for link in old.relations}
        marks: Mapping[Mark, MarkValue] = old.marks if draft.entity is None else {**old.marks, **stewards}
        users = set(map(self._survivors.current_id, old.links.get("used_by", ())))
        for mark, value in marks.items():
            if only is not None and mark not in only:
                continue
            if isinstance(value, Relation):
                # Only the process records who drew a link to it, so an archived process speaks for both ends.
                if not (old.id.is_ours and value.is_declared and value.end in LINEAGE_ENDS and value.target in lost):
                    self._add_link(old, draft, value, mark in stewards, users)
            elif draft.entity is None or mark in stewards or only is not None:
                self._add_value(old, draft, mark, value)

    def _curation(self, old: Entity, successor: Entity | None) -> Curation:
        past = self._surroundings.pasts.get(old.qualified_name, Past())
        return curation_by_evidence(old, successor.attributes if successor else {}, past)

    def _add_value(self, old: Entity, draft: Draft, mark: Mark, value: MarkValue) -> None:
        if mark not in self._surroundings.undefined:
            draft.marks[mark] = value
            return
        code = "classification_not_restored" if mark.kind is MarkKind.CLASSIFICATION else "attribute_not_restored"
        title = f'{mark.title}, which was "{value}"' if mark.has_value else mark.title
        self._warn(code, old, f"The catalog no longer defines its {title}. Define it and restore again to get it back.")
        self._owed[old.guid].add(mark)

    def _add_link(
        self, old: Entity, draft: Draft, link: Relation, is_stewards: bool, users: set[AssetId | None]
    ) -> None:
        other = self._draft_of(str(link.target))
        if other and link.end in LINEAGE_ENDS and not is_stewards:
            is_stewards = not is_bridges_lineage(draft.id, link.end, other.id, users)
        if (draft.is_synced and not is_stewards) or (link.end in draft.links and draft.links[link.end].composition):
            return
        if other is None:
            message = f"Its link to {link} is not restored, because that is gone too, or the app may not read it."
            self._warn("link_not_restored", old, message)
            self._owed[old.guid].add(link.mark)
        elif link.mark.kind is MarkKind.LINK and not is_stewards:
            draft.add_bridges_link(link.end, other)
        elif is_stewards or draft.entity is None:
            restored = replace(link, target=other.target)
            draft.marks[restored.mark] = restored

    def _warn(self, code: str, old: Entity | None, message: str) -> None:
        self._warnings[SyncWarning(code, old.qualified_name if old else None, message)] = None
