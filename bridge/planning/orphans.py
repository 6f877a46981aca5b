"""What becomes of each entity for which there is no asset."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from bridge.model.asset import KEPT_BY, OBSOLETE_SINCE, RESTORED_AT, Asset, Value
from bridge.model.names import AssetId
from bridge.model.policy import DeletionPolicy
from bridge.model.request import SyncRequest
from bridge.planning.absence import Absence
from bridge.planning.change import Change, Differ
from bridge.planning.existing import Entity
from bridge.planning.marks import stewards_marks
from bridge.planning.processes import NOTHING
from bridge.planning.renames import Renames
from metamodel import Kind

_LINKS = {Kind.PROCESS: ("inputs", "outputs"), Kind.ASSOCIATION: ("views",)}
"""The kinds that only link others. They are tidied away without force."""


@dataclass
class OrphanDecisions:
    differ: Differ
    absence: Absence
    renames: Renames
    request: SyncRequest
    policy: DeletionPolicy
    now: datetime
    obsolete: dict[str, Entity] = field(default_factory=dict)
    """By guid, as is `due`."""
    due: dict[str, Entity] = field(default_factory=dict)
    stale: list[Entity] = field(default_factory=list)
    retained: list[Entity] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    _guids: dict[AssetId | None, str] = field(default_factory=dict)

    def settle(self, absent: Iterable[Entity], emptied: Mapping[str, Asset]) -> None:
        """`emptied` says, by guid, what is left of the processes that their views no longer need."""
        guids = self._guids
        for entity in sorted(absent, key=lambda entity: (entity.id.kind.rank, entity.id)):
            home = self.renames.home(entity)
            guids[home] = entity.guid
            holders = "views" if home.kind is Kind.ASSOCIATION else "outputs" if home.makes_column else ""
            owners = {guids.get(home.parent), *entity.links.get(holders, ())}
            restored = RESTORED_AT in entity.attributes and not self.request.prune
            proven = (self.absence.is_proven(home) or self.absence.is_withdrawn(entity)) and not restored
            if KEPT_BY in entity.attributes:
                self.retained.append(entity)
            elif not owners.isdisjoint(self.obsolete):
                self._obsolete(entity, due=not owners.isdisjoint(self.due))
            elif proven and home.kind not in _LINKS:
                self._obsolete(entity, due=self._is_due(entity))
            elif (proven or entity.guid in emptied) and not restored:
                self._tidy(entity, emptied.get(entity.guid), proven)
            else:
                self.retained.append(entity)
                # Denodo has it, or someone wants it, so any grace period starts anew.
                self._amend(entity, {OBSOLETE_SINCE: None} if restored or self.absence.is_excluded(home) else {})

    def _is_due(self, entity: Entity) -> bool:
        if self.request.on_obsolete == "keep":
            return False
        missing_for = self.now - (_since(entity) or self.now)
        return not self.policy.grace_days or missing_for >= timedelta(days=self.policy.grace_days)

    def _stamp(self, entity: Entity) -> dict[str, Value]:
        stamp = entity.attributes[OBSOLETE_SINCE] if _since(entity) else self.now.isoformat(timespec="seconds")
        return {OBSOLETE_SINCE: stamp}

    def _obsolete(self, entity: Entity, *, due: bool) -> None:
        self.obsolete[entity.guid] = entity
        if due:
            self.due[entity.guid] = entity
        else:
            self._amend(entity, self._stamp(entity))

    def _tidy(self, entity: Entity, asset: Asset | None, proven: bool) -> None:
        """One that a steward has drawn lineage through loses only the bridge's ends."""
        kind = entity.id.kind
        asset = asset or Asset(self.renames.name_for(entity), {}, dict.fromkeys(_LINKS[kind], NOTHING))
        ends = {end for name, link in asset.links.items() for end in self.differ.after(name, link, entity)}
        if kind is Kind.PROCESS and asset.id.parent:
            ends -= {self.differ.resolve(asset.id.parent)}
        if proven and not ends:
            curated = stewards_marks(entity) or entity.attributes.keys() & {"userDescription", "owner"}
            if self.policy.allowed and (self._is_due(entity) or not curated):
                self.stale.append(entity)
                return
            asset = asset._replace(attributes={**asset.attributes, **self._stamp(entity)})
        self.retained.append(entity)
        # An association with one end hidden may be hidden as a whole.
        if kind is Kind.PROCESS or not ends:
            self.changes += filter(None, [self.differ.change(asset, entity)])
        else:
            self._amend(entity, {})

    def _amend(self, entity: Entity, attributes: dict[str, Value]) -> None:
        """One that stays also follows its view's name, and loses any secret."""
        name = self.renames.name_for(entity)
        differs = any(entity.attributes.get(key) != value for key, value in attributes.items())
        if name != entity.id or differs or self.differ.cleaned(entity):
            self.changes += filter(None, [self.differ.change(Asset(name, attributes), entity)])


def _since(entity: Entity) -> datetime | None:
    try:
        moment = datetime.fromisoformat(entity.attributes.get(OBSOLETE_SINCE, ""))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
