"""Adds to what the catalog holds now what is known of its past."""

from collections.abc import Mapping
from dataclasses import replace

from bridge.catalog.collections import list_collections, lost_collections
from bridge.model.errors import BridgeError, SyncWarning
from bridge.model.estate import Estate, fold
from bridge.model.names import AssetId
from bridge.operations.workspace import Workspace
from bridge.planning.collections import former_collections
from bridge.planning.existing import Existing
from bridge.planning.ownership import has_claims
from bridge.state.history import History
from metamodel import Kind


def with_past_values(existing: Existing, history: History) -> Existing:
    """The history shows which values in an entity of format 1 the bridge wrote. Without it, more of them are kept."""
    if not (names := [entity.qualified_name for entity in existing.entities if not has_claims(entity)]):
        return existing
    try:
        return replace(existing, past_values=history.written_values(names))
    except BridgeError as error:
        return replace(existing, warnings=(*existing.warnings, SyncWarning(error.code, None, error.message)))


def with_placements(
    existing: Existing, estate: Estate, workspace: Workspace, endpoint: str, given: Mapping[AssetId, str]
) -> Existing:
    """Finds where each missing database was before. The caller may have `given` collections for any new assets."""
    http = workspace.entities.http
    synced = {fold(entity.id.database) for entity in existing.entities if entity.id.kind is Kind.DATABASE}
    missing = [database.name for database in estate.databases if fold(database.name) not in synced]
    if existing.collection or not (missing and http.capabilities.has_collections):
        return replace(existing, placements=given)

    placements: dict[AssetId, str | None] = {}
    for name in missing:
        database = AssetId(Kind.DATABASE, name)
        collections = {entity.id.folded: entity.collection for entity in workspace.last_deleted_with(database)}
        home = collections.get(database.folded)
        # An asset that was in its database's collection follows its parent.
        placements |= {asset_id: id_ for asset_id, id_ in collections.items() if id_ != home} | {database.folded: home}
    placements |= {AssetId(Kind.DATABASE, name): id_ for name, id_ in former_collections(existing.server).items()}
    # If someone has deleted only the database's own asset, its views show where it was.
    for entity in existing.entities:
        if entity.id.kind is Kind.VIEW and fold(entity.id.database) not in synced:
            database = AssetId(Kind.DATABASE, entity.id.database).folded
            placements[database] = placements.get(database) or entity.collection
    placed = {asset_id: collection for asset_id, collection in placements.items() if collection} | dict(given)
    if not (placed or synced):
        return existing

    listed, server = list_collections(http), existing.server
    root = next((collection.id for collection in listed or () if collection.is_root), None)
    return replace(
        existing,
        placements=placed,
        root_collection=root or http.adapter.guess_root(endpoint, server.collection if server else None),
        lost_collections=frozenset(lost_collections(listed, placed.values())),
    )
