"""Decides what becomes of each orphan: an entity for which Denodo calls for no asset.

| The orphan                                        | becomes                                                |
|---------------------------------------------------|--------------------------------------------------------|
| has `keptBy`                                      | retained                                               |
| belongs to an obsolete entity                     | obsolete, and due if that entity is                    |
| is proven gone                                    | obsolete, and due after any grace period               |
| needs no force, and has nothing left to link      | stale: it is deleted without `forceDeletion`           |
|   and it has curation                             | obsolete. A base view's waits for a scan, and is retained |
| is hidden, excluded or restored                   | retained                                               |

A grace period never runs out on curated work by itself. Such an entity is *overdue*, and waits for a person.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from bridge.model.asset import KEPT_BY, OBSOLETE_SINCE, RESTORED_AT, SUGGESTED_NAME, Asset, Value
from bridge.model.curation import Relation
from bridge.model.entity import Entity
from bridge.model.names import AssetId
from bridge.model.policy import DeletionPolicy
from bridge.model.request import SyncRequest
from bridge.planning.absence import AbsenceRules
from bridge.planning.at_risk import AtRisk, owners_of
from bridge.planning.change import Change, Differ
from bridge.planning.processes import NO_TARGETS
from bridge.planning.renames import Renames
from bridge.planning.survivors import parent_guid
from metamodel import Kind

_NEED_NO_FORCE: dict[Kind, tuple[str, ...]] = {
    Kind.PROCESS: ("inputs", "outputs"),
    Kind.ASSOCIATION: ("views",),
    Kind.POLICY: ("mayRestrictViews", "mayRestrictColumns"),
    Kind.WEBSERVICE: (),
    Kind.PROCEDURE: (),
    Kind.INDEX: (),
    Kind.FOREIGN_KEY: (),
}
"""The kinds that go without `forceDeletion` unless they are curated, each with the ends that the bridge links."""


@dataclass
class OrphanDecisions:
    differ: Differ
    absence: AbsenceRules
    renames: Renames
    request: SyncRequest
    policy: DeletionPolicy
    now: datetime
    at_risk: AtRisk
    suggestions: Mapping[AssetId, str]
    obsolete: dict[str, Entity] = field(default_factory=dict)
    """By guid, as is `due`."""
    due: dict[str, Entity] = field(default_factory=dict)
    overdue: list[Entity] = field(default_factory=list)
    stale: list[Entity] = field(default_factory=list)
    retained: list[Entity] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    _guids: dict[AssetId | None, str] = field(default_factory=dict)

    def decide(self, orphans: Iterable[Entity], unneeded: Mapping[str, Asset]) -> None:
        """`unneeded` says, by guid, what is left of the processes that their views no longer need."""
        for entity in sorted(orphans, key=lambda entity: (entity.id.kind.rank, entity.id)):
            asset_id = self.renames.current_id(entity)
            self._guids[asset_id] = entity.guid
            owners = {self._guids.get(asset_id.parent), *owners_of(entity)}
            if asset_id.kind is Kind.ASSOCIATION and self.absence.may_hide(asset_id):
                owners = {self._guids.get(asset_id.parent)}  # It may join the successor of a view that has gone.
            is_restored = RESTORED_AT in entity.attributes and not self.request.prune
            is_gone = (self.absence.is_proven(asset_id) or self.absence.is_withdrawn(entity)) and not is_restored
            if KEPT_BY in entity.attributes:
                self.retained.append(entity)
            elif not self.obsolete.keys().isdisjoint(owners):
                self._make_obsolete(entity, is_due=not self.due.keys().isdisjoint(owners))
            elif is_gone and asset_id.kind not in _NEED_NO_FORCE:
                self._make_obsolete(entity, is_due=self._is_due(entity))
            elif (is_gone or entity.guid in unneeded) and not is_restored:
                self._tidy(entity, unneeded.get(entity.guid), is_gone)
            else:
                self.retained.append(entity)
                # Denodo has it, or someone wants it, so any grace period starts anew.
                is_wanted = is_restored or self.absence.is_excluded(asset_id)
                self._amend(entity, {OBSOLETE_SINCE: None} if is_wanted else self._suggestion(entity))

    def _is_due(self, entity: Entity) -> bool:
        if self.request.on_obsolete == "keep":
            return False
        if not self.policy.grace_days:
            return True
        if self.now - (_obsolete_since(entity) or self.now) < timedelta(days=self.policy.grace_days):
            return False
        if not self.at_risk.holds_curation(entity):
            return True
        self.overdue.append(entity)
        return not self.request.deletes_unattended

    def _stamp(self, entity: Entity) -> dict[str, Value]:
        since = entity.attributes[OBSOLETE_SINCE] if _obsolete_since(entity) else self.now.isoformat(timespec="seconds")
        return {OBSOLETE_SINCE: since, **self._suggestion(entity)}

    def _suggestion(self, entity: Entity) -> dict[str, Value]:
        return {SUGGESTED_NAME: self.suggestions[entity.id]} if entity.id in self.suggestions else {}

    def _make_obsolete(self, entity: Entity, *, is_due: bool, left: Asset | None = None) -> None:
        """`left` is what is left of a process or association, for as long as it stays."""
        self.obsolete[entity.guid] = entity
        if is_due:
            self.due[entity.guid] = entity
        elif left:
            self._change(left._replace(attributes={**left.attributes, **self._stamp(entity)}), entity)
        else:
            self._amend(entity, self._stamp(entity))

    def _tidy(self, entity: Entity, asset: Asset | None, is_gone: bool) -> None:
        """A process that stays loses only the bridge's ends."""
        kind = entity.id.kind
        asset = asset or Asset(self.renames.name_for(entity), {}, dict.fromkeys(_NEED_NO_FORCE[kind], NO_TARGETS))
        targets = {target for end, link in asset.links.items() for target in self.differ.after(end, link, entity)}
        if kind is Kind.PROCESS and asset.id.parent:
            targets -= {self.differ.resolve(asset.id.parent)}
        if kind is not Kind.PROCESS:  # A link that a steward drew is curation, and no sign of a hidden end.
            targets -= {link.target for link in self.at_risk.curation(entity).values() if isinstance(link, Relation)}
        if is_gone and not targets:
            if not self.at_risk.curation(entity):
                if self.policy.allowed:
                    self.stale.append(entity)
                    return
                asset = asset._replace(attributes={**asset.attributes, **self._stamp(entity)})
            elif not self.absence.awaits_source(asset.id):
                self._make_obsolete(entity, is_due=self._is_due(entity), left=asset)
                return
        self.retained.append(entity)
        # An association with one end hidden may be hidden as a whole.
        if kind is Kind.PROCESS or not targets:
            self._change(asset, entity)
        else:
            self._amend(entity, {})

    def _amend(self, entity: Entity, attributes: dict[str, Value]) -> None:
        """An orphan that stays also follows its parent's name, and loses any secret."""
        asset_id = self.renames.name_for(entity)
        differs = any(entity.attributes.get(name) != value for name, value in attributes.items())
        if asset_id != entity.id or differs or self._is_in_twin(entity) or self.differ.cleaned(entity):
            self._change(Asset(asset_id, attributes), entity)

    def _is_in_twin(self, entity: Entity) -> bool:
        """Whether its database's asset is a twin. It must pass to the heir, or no sync would find it again."""
        if not (self.renames.has_any and entity.id.kind.parent is Kind.DATABASE):
            return False
        return self.differ.resolve(AssetId(Kind.DATABASE, entity.id.database)) not in (None, parent_guid(entity))

    def _change(self, asset: Asset, entity: Entity) -> None:
        if change := self.differ.change(asset, entity):
            self.changes.append(change)


def _obsolete_since(entity: Entity) -> datetime | None:
    try:
        moment = datetime.fromisoformat(entity.attributes.get(OBSOLETE_SINCE, ""))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
