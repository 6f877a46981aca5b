"""Decides which collection an asset belongs in. A collection is the boundary of who may see its assets.

| A new asset                                   | goes to                                                        |
|-----------------------------------------------|----------------------------------------------------------------|
| is a column or a process                      | its view's collection                                          |
| is another part of a database                 | its database's collection                                      |
| is a database, and the request names a        | that collection                                                |
|   collection                                  |                                                                |
| is a database that the catalog has had before | the collection that it was in. If that is gone, it is held back |
| is another database, which the request names  | the root collection                                            |
| is another database, which `*` covers         | the root, if a synced database is there. Otherwise it is held back |
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bridge.mapping.desired import Desired
from bridge.model.asset import FORMER_COLLECTIONS, MAX_VALUE_BYTES, Asset
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import fold
from bridge.model.names import SERVER, AssetId
from bridge.model.request import SyncRequest
from bridge.model.text import counted, some_of
from bridge.planning.change import Change, Differ
from bridge.planning.existing import Existing
from bridge.planning.pairing import Pairs
from bridge.planning.plan import Move, children_first
from bridge.planning.survivors import parent_guid
from metamodel import Kind

HELD_BACK = "database_held"


def held_databases(desired: Desired, existing: Existing, request: SyncRequest) -> dict[str, str]:
    """The new databases that must wait for a collection, each with the reason."""
    synced = {fold(entity.id.database): entity.collection for entity in _databases(existing.entities)}
    is_root_unused = bool(synced) and {fold(id_ or "") for id_ in synced.values()}.isdisjoint(
        ("", fold(existing.root_collection or ""))
    )
    named, held = set(map(fold, request.named)), {}
    for name in (database.name for database in desired.estate.databases if request.asks_for(database.name)):
        if existing.collection or fold(name) in synced:
            continue
        former = existing.placements.get(AssetId(Kind.DATABASE, name).folded)
        if former in existing.lost_collections:
            held[name] = f'the collection that it was in, "{former}", is gone'
        elif former is None and is_root_unused and fold(name) not in named:
            held[name] = "it is new, and no synced database is in the root collection"
    return held


def without_databases(desired: Desired, names: Iterable[str]) -> Desired:
    if not (left_out := set(names)):
        return desired
    assets = tuple(asset for asset in desired.assets if asset.id.database not in left_out)
    return replace(desired, assets=assets, flows=tuple(f for f in desired.flows if f.id.database not in left_out))


def held_warnings(held: Mapping[str, str], prefix: str) -> Iterator[SyncWarning]:
    for name, reason in held.items():
        advice = 'Sync it once by name, with its "collectionId", or exclude it in the rules file'
        message = f"It is not published, because {reason}. {advice}."
        yield SyncWarning(HELD_BACK, AssetId(Kind.DATABASE, name).qualified(prefix), message)


def placements(pairs: Pairs, existing: Existing, request: SyncRequest) -> dict[AssetId, str | None]:
    """By folded id, the collections of the databases, the views, and any new asset that has a place of its own."""
    placed: dict[AssetId, str | None] = {SERVER: existing.collection}
    placed |= {asset_id: id_ for asset_id, id_ in existing.placements.items() if id_ not in existing.lost_collections}
    for asset, entity in pairs:
        if asset.id.kind is Kind.DATABASE and existing.collection:
            placed[asset.id.folded] = existing.collection
        elif entity and asset.id.kind in (Kind.DATABASE, Kind.VIEW) and not request.move_assets:
            placed[asset.id.folded] = entity.collection
    return placed


def strays(entities: Sequence[Entity]) -> dict[str, list[tuple[Entity, Entity]]]:
    """By their view's collection, each with its view: the columns and processes that are in their database's instead.

    One that is in any third collection was put there by a steward.
    """
    homes = {fold(database.id.database): database.collection for database in _databases(entities)}
    views = (entity for entity in entities if entity.id.kind is Kind.VIEW)
    apart = {view.guid: view for view in views if view.collection != homes.get(fold(view.id.database), view.collection)}
    found = defaultdict(list)
    for entity in entities if apart else ():
        view = apart.get(parent_guid(entity) or "")
        if view and view.collection and entity.collection == homes[fold(view.id.database)]:
            found[view.collection].append((entity, view))
    return found


def stray_warnings(found: Iterable[Sequence[tuple[Entity, Entity]]]) -> Iterator[SyncWarning]:
    by_view = defaultdict(list)
    for stray, view in (pair for pairs in found for pair in pairs):
        by_view[view.qualified_name].append(stray.qualified_name)
    for name, stray_names in sorted(by_view.items()):
        problem = f"{counted(len(stray_names), 'part')} of it stayed in its database's collection"
        message = f'{problem}: {some_of(sorted(stray_names))}. To move them to the view, send "moveStrays": true.'
        yield SyncWarning("stray_assets", name, message)


def moves_to(destinations: Iterable[tuple[Entity, str]]) -> tuple[Move, ...]:
    """Children go first, so a database stays in its old collection until all else has moved."""
    by_collection = defaultdict(list)
    for entity, collection in destinations:
        by_collection[collection].append(entity)
    return tuple(Move(collection, children_first(moving)) for collection, moving in sorted(by_collection.items()))


def former_collections(server: Entity | None) -> dict[str, str]:
    """By folded name, the collections of the databases that the bridge has deleted."""
    try:
        return (
            {str(name): str(id_) for name, id_ in json.loads(server.attributes[FORMER_COLLECTIONS]).items()}
            if server
            else {}
        )
    except (KeyError, ValueError, TypeError, AttributeError, RecursionError):
        return {}


def note_former_collections(server: Entity | None, leaving: Iterable[Entity], differ: Differ) -> Change | None:
    """The server asset remembers them, so that any machine can put a database back where it was."""
    new = {fold(database.id.database): database.collection for database in _databases(leaving) if database.collection}
    if not (server and new):
        return None
    noted = {name: id_ for name, id_ in former_collections(server).items() if name not in new} | new
    while len(text := json.dumps(noted, separators=(",", ":"))) > MAX_VALUE_BYTES:
        del noted[next(iter(noted))]  # The oldest goes. The archive still knows it.
    return differ.change(Asset(SERVER, {FORMER_COLLECTIONS: text}), server)


def _databases(entities: Iterable[Entity]) -> Iterator[Entity]:
    return (entity for entity in entities if entity.id.kind is Kind.DATABASE)
