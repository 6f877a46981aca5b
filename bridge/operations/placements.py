"""Finds the collections in which deleted assets were, for when they come back."""

from collections.abc import Mapping
from dataclasses import replace

from bridge.catalog.collections import list_collections, lost_collections
from bridge.mapping.desired import Desired
from bridge.model.asset import FORMER_COLLECTIONS
from bridge.model.errors import Rejected
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.operations.workspace import Workspace
from bridge.planning.collections import former_collections
from bridge.planning.existing import Existing
from metamodel import Kind


def with_placements(
    existing: Existing, desired: Desired, workspace: Workspace, endpoint: str, given: Mapping[AssetId, str]
) -> Existing:
    """The caller may have `given` collections for any new assets."""
    http = workspace.entities.http
    if not http.capabilities.has_collections:
        return existing
    synced = {fold(entity.id.database) for entity in existing.entities if entity.id.kind is Kind.DATABASE}
    missing = [database.name for database in desired.estate.databases if fold(database.name) not in synced]
    missing = [name for name in missing if not existing.collection_for(name)]

    placements: dict[AssetId, str | None] = {}
    for name in missing:
        database = AssetId(Kind.DATABASE, name)
        collections = {entity.id.folded: entity.collection for entity in workspace.last_deleted_with(database)}
        home = collections.get(database.folded)
        # An asset that was in its database's collection follows its parent.
        placements |= {asset_id: id_ for asset_id, id_ in collections.items() if id_ != home} | {database.folded: home}
    for entity in existing.entities:
        if FORMER_COLLECTIONS in entity.attributes:
            placements |= former_collections(entity)
        # If someone has deleted only the database's own asset, its views show where it was.
        if entity.id.kind is Kind.VIEW and fold(entity.id.database) not in synced:
            database = AssetId(Kind.DATABASE, entity.id.database).folded
            placements[database] = placements.get(database) or entity.collection
    placed = {asset_id: collection for asset_id, collection in placements.items() if collection}
    if placed:
        new = {asset.id.folded for asset in desired.assets} - {entity.id.folded for entity in existing.entities}
        placed = {asset_id: collection for asset_id, collection in placed.items() if asset_id in new}
    placed |= given

    in_use = {entity.collection for entity in existing.entities}
    if (
        in_use.issuperset(placed.values())
        and not (missing and (synced or existing.collections_from_rules))
        and not _may_cross_collections(existing, desired)
    ):
        return replace(existing, placements=placed)
    listed, server = list_collections(http), existing.server
    root = next((collection.id for collection in listed or () if collection.is_root), None)
    return replace(
        existing,
        placements=placed,
        root_collection=root or http.adapter.guess_root(endpoint, server.collection if server else None),
        lost_collections=frozenset(lost_collections(listed, placed.values())),
    )


def _may_cross_collections(existing: Existing, desired: Desired) -> bool:
    """Whether a view may have moved between databases that are in different collections."""
    if len({entity.collection for entity in existing.entities if entity.id.kind is Kind.DATABASE}) < 2:
        return False
    views = {asset.id.folded for asset in desired.assets if asset.id.kind is Kind.VIEW}
    return any(entity.id.kind is Kind.VIEW and entity.id.folded not in views for entity in existing.entities)


def former_collection_gone(collection: str) -> Rejected:
    """An app that may not list the collections learns this only by writing."""
    problem = f'An asset that has come back was in the collection "{collection}", which is gone'
    advice = f'Sync a database with a "collectionId". For a part of one, clear {FORMER_COLLECTIONS} on its parent'
    return Rejected("unknown_collection", f"{problem}. {advice}.")
