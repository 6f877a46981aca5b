"""What becomes of each entity for which there is no asset."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from bridge.assets.asset import OBSOLETE_SINCE, RESTORED_AT, Asset
from bridge.assets.names import AssetId
from bridge.plan.absence import Absence
from bridge.plan.change import Change, Differ
from bridge.plan.existing import Entity
from bridge.plan.processes import NOTHING
from bridge.policy import DeletionPolicy
from bridge.request import SyncRequest
from metamodel import Kind

_LINKS = {Kind.PROCESS: ("inputs", "outputs"), Kind.ASSOCIATION: ("views",)}
"""The kinds that only link others. They are tidied away without force."""


@dataclass
class Fates:
    differ: Differ
    absence: Absence
    request: SyncRequest
    policy: DeletionPolicy
    now: datetime
    obsolete: dict[str, Entity] = field(default_factory=dict)
    """By guid, as is `due`."""
    due: dict[str, Entity] = field(default_factory=dict)
    stale: list[Entity] = field(default_factory=list)
    retained: list[Entity] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)

    def settle(
        self, absent: Iterable[Entity], emptied: Mapping[str, Asset], renamed: Callable[[AssetId], AssetId]
    ) -> None:
        """`emptied` says, by guid, what is left of the processes that their views no longer need."""
        guids: dict[AssetId | None, str] = {}
        for entity in sorted(absent, key=lambda entity: (entity.id.kind.rank, entity.id)):
            kind = entity.id.kind
            guids[entity.id] = entity.guid
            owners = {guids.get(entity.id.parent), *(entity.links.get("views", ()) if kind is Kind.ASSOCIATION else ())}
            restored = RESTORED_AT in entity.attributes and not self.request.prune
            proven = self.absence.is_proven(renamed(entity.id)) and not restored
            if not owners.isdisjoint(self.obsolete):
                self._obsolete(entity, due=not owners.isdisjoint(self.due))
            elif proven and kind not in _LINKS:
                self._obsolete(entity, due=self._is_due(entity))
            elif (proven or entity.guid in emptied) and not restored:
                self._tidy(entity, emptied.get(entity.guid), proven)
            else:
                self.retained.append(entity)

    def _is_due(self, entity: Entity) -> bool:
        if self.request.on_obsolete == "keep":
            return False
        return (
            self.now - (_since(entity) or self.now) >= timedelta(days=self.policy.grace_days)
            or not self.policy.grace_days
        )

    def _obsolete(self, entity: Entity, *, due: bool) -> None:
        self.obsolete[entity.guid] = entity
        if due:
            self.due[entity.guid] = entity
        elif _since(entity) is None:
            self._amend(Asset(entity.id, {OBSOLETE_SINCE: self.now.isoformat(timespec="seconds")}), entity)

    def _tidy(self, entity: Entity, asset: Asset | None, proven: bool) -> None:
        """One that a steward has drawn lineage through loses only the bridge's ends."""
        asset = asset or Asset(entity.id, {}, dict.fromkeys(_LINKS[entity.id.kind], NOTHING))
        ends = {end for name, link in asset.links.items() for end in self.differ.after(name, link, entity)}
        if entity.id.kind is Kind.PROCESS and asset.id.parent:
            ends -= {self.differ.resolve(asset.id.parent)}
        if proven and not ends and self.policy.allowed:
            self.stale.append(entity)
        else:
            self.retained.append(entity)
            # An association with one end hidden may be hidden as a whole.
            if entity.id.kind is Kind.PROCESS or not ends:
                self._amend(asset, entity)

    def _amend(self, asset: Asset, entity: Entity) -> None:
        self.changes += filter(None, [self.differ.change(asset, entity)])


def _since(entity: Entity) -> datetime | None:
    try:
        moment = datetime.fromisoformat(entity.attributes.get(OBSOLETE_SINCE, ""))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
