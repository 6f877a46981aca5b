"""Says what has become of deleted entities: which entity has taken the place of each, or where it would go."""

from collections.abc import Iterable, Mapping

from bridge.model.entity import Entity
from bridge.model.names import CONSUMERS, AssetId
from bridge.planning.ownership import has_claimed
from metamodel import Kind


class Survivors:
    def __init__(self, archived: Iterable[Entity], deleted_ids: Mapping[str, AssetId]) -> None:
        """`deleted_ids` has the id that each guid in the archive had."""
        self._archived = {entity.guid: entity for entity in archived}
        self._deleted_ids = deleted_ids
        self.by_guid: dict[str, Entity] = {}
        self._by_name: dict[AssetId, Entity] = {}

    def add(self, entities: Iterable[Entity]) -> None:
        """Takes entities that the catalog holds now."""
        for entity in entities:
            self.by_guid[entity.guid] = self._by_name[entity.id.folded] = entity

    def named(self, asset_id: AssetId | None) -> Entity | None:
        return self._by_name.get(asset_id.folded) if asset_id else None

    def successor(self, guid: str) -> Entity | None:
        """The entity itself if it was never deleted. Otherwise what has its name: it was restored, or came back."""
        return self.by_guid.get(guid) or self.named(self.current_id(guid))

    def current_id(self, guid: str) -> AssetId | None:
        """An archived asset follows its parent, if that has been renamed since."""
        if guid in self.by_guid:
            return self.by_guid[guid].id
        if (old := self._archived.get(guid)) is None:
            return self._deleted_ids.get(guid)
        parent = self.parent_id(old)
        if parent is None or not parent.is_ours or parent.kind in (Kind.SERVER, Kind.INSTANCE):
            return old.id
        if parent.kind is Kind.COLUMN:
            return parent.process
        return old.id._replace(database=parent.database, name=parent.name or old.id.name)

    def parent_id(self, old: Entity) -> AssetId | None:
        guid = parent_guid(old)
        parent_id = (guid and self.current_id(guid)) or old.id.parent
        parent = self.named(parent_id)
        return parent.id if parent else parent_id


def parent_guid(entity: Entity) -> str | None:
    """Of one of the bridge's assets."""
    if not entity.id.is_ours or entity.id.kind is Kind.JOB:
        return None
    if parent_link := entity.id.kind.parent_link:
        return next(iter(entity.links.get(parent_link.end, ())), None)
    end = "inputs" if entity.id.detail == CONSUMERS else "outputs"
    return next((guid for guid in entity.links.get(end, ()) if has_claimed(entity, end, guid)), None)
