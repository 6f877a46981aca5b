"""Decides which collection an asset belongs in. A collection is the boundary of who may see its assets.

| A new asset                                     | goes to                                                            |
|-------------------------------------------------|--------------------------------------------------------------------|
| is a database, and the request has a collection | that collection                                                    |
| was deleted from a collection of its own        | that collection. If it is gone, a database is held back            |
| seems to be a renamed asset that has its own    | that asset's collection                                            |
| is another part of a database                   | its parent's collection                                            |
| is another database, which the request names    | the root collection                                                |
| is another database, which `*` covers           | the root, if a synced database is there. Otherwise it is held back |
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from bridge.mapping.desired import Desired
from bridge.model.asset import FORMER_COLLECTIONS, MAX_VALUE_BYTES
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import fold
from bridge.model.names import SERVER, AssetId
from bridge.model.request import SyncRequest
from bridge.model.text import counted, some_of
from bridge.planning.existing import Existing
from bridge.planning.pairing import Pairs
from bridge.planning.plan import Move, children_first
from bridge.planning.renames import parse_renamable
from bridge.planning.survivors import parent_guid
from metamodel import Kind

HELD_BACK = "database_held"


def held_databases(desired: Desired, existing: Existing, request: SyncRequest) -> dict[str, str]:
    """The new databases that must wait for a collection, each with the reason."""
    synced = homes_of(existing.entities)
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


def homes_of(entities: Iterable[Entity]) -> dict[str, str | None]:
    """Each database's collection, by its folded name."""
    return {fold(database.id.database): database.collection for database in _databases(entities)}


def placements_of_renamed(
    gone: Iterable[Entity], suggestions: Mapping[AssetId, str], homes: Mapping[str, str | None], prefix: str
) -> dict[AssetId, str]:
    """An element may only have been renamed, so its new asset must not be more visible than its old one."""
    placed = {}
    for old in (old for old in gone if old.collection != homes.get(fold(old.id.database))) if suggestions else ():
        new_id = parse_renamable(prefix, suggestions.get(old.id, ""))
        if not new_id and old.id.kind is Kind.COLUMN and old.id.parent and old.id.parent in suggestions:
            new_view = parse_renamable(prefix, suggestions[old.id.parent])
            new_id = new_view and old.id._replace(name=new_view.name)
        if new_id and old.collection:
            placed[new_id.folded] = old.collection
    return placed


def strays(entities: Sequence[Entity]) -> dict[str, list[tuple[Entity, Entity]]]:
    """By their view's collection, each with its view: the columns and processes that are in their database's instead.

    One that is in any third collection was put there by a steward.
    """
    homes = homes_of(entities)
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


def former_collections(parent: Entity) -> dict[AssetId, str]:
    """By folded id, the collections of the entity's children that the bridge has deleted."""
    try:
        rows = json.loads(parent.attributes.get(FORMER_COLLECTIONS, "[]"))
        return {
            AssetId(Kind(kind), str(database), str(name), str(detail)): str(id_)
            for kind, database, name, detail, id_ in rows
        }
    except (ValueError, TypeError, RecursionError):
        return {}


def former_collection_notes(leaving: Sequence[Entity], staying: Sequence[Entity]) -> dict[str, str | None]:
    """By a parent's guid, its new note. So any machine can put an asset that comes back where it was."""
    parents, homes = {entity.id: entity for entity in staying} if leaving else {}, homes_of(staying)
    notes: dict[str, dict[AssetId, str]] = {}
    for entity in leaving:
        if not (parent := entity.id.parent and parents.get(entity.id.parent)):
            continue
        inherited = () if parent.id == SERVER else (parent.collection, homes.get(fold(entity.id.database)))
        if (is_apart := entity.collection not in (None, *inherited)) or FORMER_COLLECTIONS in parent.attributes:
            if parent.guid not in notes:
                notes[parent.guid] = former_collections(parent)
            notes[parent.guid].pop(entity.id.folded, None)
            notes[parent.guid] |= {entity.id.folded: str(entity.collection)} if is_apart else {}
    return {guid: _write_note(note) for guid, note in notes.items()}


def _write_note(collections: Mapping[AssetId, str]) -> str | None:
    """It keeps the latest that fit."""
    rows = [
        json.dumps([*asset_id, id_], separators=(",", ":")) for asset_id, id_ in reversed(list(collections.items()))
    ]
    sizes = accumulate(len(row) + 1 for row in rows)
    kept = [row for row, size in zip(rows, sizes, strict=True) if size < MAX_VALUE_BYTES]
    return f"[{','.join(reversed(kept))}]" if kept else None


def _databases(entities: Iterable[Entity]) -> Iterator[Entity]:
    return (entity for entity in entities if entity.id.kind is Kind.DATABASE)
