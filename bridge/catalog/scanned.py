"""Finds the assets that `scan` wrote, by following relationships down from a source's instance."""

from collections.abc import Callable, Iterable

from bridge.catalog.entities import Detail, Entities, ours
from bridge.model.entity import Entity
from bridge.model.names import AssetId
from metamodel import Kind


def read_scanned(entities: Entities, mentioned: Iterable[AssetId], in_scope: Callable[[AssetId], bool]) -> list[Entity]:
    """`mentioned` must have the instances. Its schemas and tables are looked up too, in case a link is lost."""
    found: dict[str, Entity] = {}
    named = [asset_id for asset_id in dict.fromkeys(mentioned) if in_scope(asset_id)]

    def keep(read: Iterable[Entity]) -> None:
        found.update(
            {entity.guid: entity for entity in ours(read) if entity.id.kind.is_scanned and in_scope(entity.id)}
        )

    for kind in (Kind.INSTANCE, Kind.SCHEMA, Kind.TABLE):
        seen = {entity.id.folded for entity in found.values() if entity.id.kind is kind}
        keep(entities.by_name((each for each in named if each.kind is kind and each.folded not in seen), Detail.LEAN))
        ends = [child.parent_link.other_end for child in kind.children if child.parent_link]
        parents = (entity for entity in found.values() if entity.id.kind is kind)
        children = [
            guid for parent in parents for end in ends for guid in parent.links.get(end, ()) if guid not in found
        ]
        keep(entities.by_guid(children, Detail.LEAN_ALONE if kind is Kind.INSTANCE else Detail.LEAN))
    return list(found.values())
