"""Finds the old assets: those that Denodo's own bridge made."""

import logging
from collections.abc import Callable, Iterable, Mapping

from bridge.catalog.entities import Detail, Entities
from bridge.catalog.other_bridge import old_types, written_by_this_product
from bridge.catalog.search import search_type
from bridge.model.adoption import OLD_TYPES, Adopted, OldAsset, element_of
from bridge.model.entity import Entity
from bridge.model.names import AssetId
from metamodel import Kind

log = logging.getLogger(__name__)


def find_old_assets(
    entities: Entities, journal: Iterable[Adopted], is_synced: Callable[[str], bool], forbidden: set[str]
) -> list[OldAsset]:
    """Parents first, and with those that were taken over. The guids that the app may not read go into `forbidden`.

    `is_synced` says whether the bridge has assets of its own in a database.
    """
    log.info("Looking for the assets of Denodo's own bridge")
    stored = (entities.decoder.document(entry.original) for entry in journal if entry.original)
    originals = {original.guid: original for original in stored}
    hits = (guid for type_name in old_types(entities.http) for guid in search_type(entities.http, type_name))
    found = _with_their_neighbours(entities, {*originals, *hits}, forbidden)
    of_other_servers = written_by_this_product(entities, found.values())

    def is_old(entity: Entity) -> bool:
        # Under the same prefix, an old name can happen to have this bridge's format.
        if entity.id.is_ours:
            return entity.guid in originals or not is_synced(entity.id.database)
        return entity.guid not in of_other_servers

    # A takeover changes an entity, so it is judged by what it was.
    as_first_seen = {guid: originals.get(guid, entity) for guid, entity in found.items() if is_old(entity)}
    # Without the journal, the view that an old process makes may count as the bridge's.
    views = {guid: entity for guid, entity in found.items() if entity.id.is_ours} | as_first_seen
    old_assets = (
        OldAsset(_element(old, views), old.qualified_name, found[guid]) for guid, old in as_first_seen.items()
    )
    return sorted(old_assets, key=lambda old: (old.element.kind.rank, old.element, old.name))


def _with_their_neighbours(entities: Entities, guids: set[str], forbidden: set[str]) -> dict[str, Entity]:
    """Search may leave out columns and processes, so links are followed too."""
    found: dict[str, Entity] = {}
    asked: set[str] = set()
    while guids := guids - asked:
        asked |= guids
        read = entities.by_guid(sorted(guids), Detail.FULL, forbidden=forbidden)
        new = {entity.guid: entity for entity in read if entity.type_name in OLD_TYPES}
        found |= new
        guids = {
            str(link.target) for entity in new.values() for link in entity.relations if link.target_type in OLD_TYPES
        }
    return found


def _element(old: Entity, others: Mapping[str, Entity]) -> AssetId:
    if OLD_TYPES[old.type_name] is not Kind.PROCESS:
        return element_of(old)
    outputs = filter(None, map(others.get, old.links.get("outputs", ())))
    views = {element_of(output) for output in outputs if OLD_TYPES[output.type_name] is Kind.VIEW}
    return views.pop().process if len(views) == 1 else AssetId(Kind.PROCESS)
