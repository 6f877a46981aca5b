"""Decides which collection an asset belongs in. A collection is the boundary of who may see its assets.

| A new asset                                     | goes to                                                            |
|-------------------------------------------------|--------------------------------------------------------------------|
| is a database that the rules or request place   | the collection that the rules give it, or else the request's       |
| was deleted from a collection of its own        | that collection. If it is gone, a database is held back            |
| seems to be a renamed asset that has its own    | that asset's collection                                            |
| is another part of a database                   | its parent's collection                                            |
| is another database, which the request names    | the root collection                                                |
| is another database, which `*` covers           | the root, if a synced database is there. Otherwise it is held back |
"""

import json
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from bridge.mapping.desired import Desired
from bridge.model.asset import FORMER_COLLECTIONS, MAX_VALUE_BYTES
from bridge.model.entity import Entity
from bridge.model.errors import Rejected, SyncWarning
from bridge.model.estate import fold
from bridge.model.names import SERVER, AssetId
from bridge.model.request import SyncRequest
from bridge.model.text import counted, some_of
from bridge.planning.change import Differ
from bridge.planning.existing import Existing
from bridge.planning.pairing import Pairs
from bridge.planning.plan import Move, children_first
from bridge.planning.renames import Renames, parse_renamable
from bridge.planning.survivors import parent_guid
from metamodel import Kind

HELD_BACK = "database_held"


def held_databases(desired: Desired, existing: Existing, request: SyncRequest, renames: Renames) -> dict[str, str]:
    """The new databases that must wait for a collection, each with the reason. Raises if a view is to move into one."""
    synced, destinations = homes_of(existing.entities, renames), {new for _, new in renames.tied_databases}
    in_use = [*synced.values(), *existing.collections_from_rules.values()]
    is_root_unused = bool(in_use) and {fold(id_ or "") for id_ in in_use}.isdisjoint(
        ("", fold(existing.root_collection or ""))
    )
    named, held = set(map(fold, request.named)), {}
    for name in (database.name for database in desired.estate.databases if request.asks_for(database.name)):
        if existing.collection_for(name) or fold(name) in synced:
            continue
        former = existing.placements.get(AssetId(Kind.DATABASE, name).folded)
        if former in existing.lost_collections:
            held[name] = f'the collection that it was in, "{former}", is gone'
        elif former is None and is_root_unused and fold(name) not in named:
            held[name] = "it is new, and no synced database is in the root collection"
        if name in held and fold(name) in destinations:
            advice = 'Name it in "databases", and give its "collectionId" if it does not belong in the root collection'
            raise Rejected("invalid_rename", f'Nothing can move into "{name}", because {held[name]}. {advice}.')
    return held


def without_databases(desired: Desired, names: Iterable[str]) -> Desired:
    if not (left_out := set(names)):
        return desired
    assets = tuple(asset for asset in desired.assets if asset.id.database not in left_out)
    flows = tuple(flow for flow in desired.all_flows if flow.id.database not in left_out)
    return replace(desired, assets=assets, all_flows=flows)


def held_warnings(held: Mapping[str, str], prefix: str) -> Iterator[SyncWarning]:
    for name, reason in held.items():
        advice = 'Give it a collection with "collectionForNew" or in the rules, or exclude it'
        message = f"It is not published, because {reason}. {advice}."
        yield SyncWarning(HELD_BACK, AssetId(Kind.DATABASE, name).qualified(prefix), message)


def databases_to_move(existing: Existing, request: SyncRequest, renames: Renames) -> dict[str, str]:
    """By folded name, the collection into which `moveAssets` takes all of a database's assets.

    If "*" covers a database that is where the rules want it, stewards' placements in it stay.
    """
    if not request.move_assets:
        return {}
    homes, named = homes_of(existing.entities, renames), set(map(fold, request.named))
    names = {fold(renames.current_id(entity).database) for entity in existing.entities if entity.id != SERVER}
    return {
        name: collection
        for name in names
        if (collection := existing.collection_for(name))
        and (name not in existing.collections_from_rules or name in named or homes.get(name) != collection)
    }


def placements(pairs: Pairs, existing: Existing, moving: Container[str]) -> dict[AssetId, str | None]:
    """By folded id, the collections of the databases, the views, and any new asset that has a place of its own."""
    placed: dict[AssetId, str | None] = {SERVER: existing.collection}
    placed |= {asset_id: id_ for asset_id, id_ in existing.placements.items() if id_ not in existing.lost_collections}
    for asset, entity in pairs:
        if asset.id.kind not in (Kind.DATABASE, Kind.VIEW):
            continue
        if asset.id.kind is Kind.DATABASE and (given := existing.collection_for(asset.id.database)):
            placed[asset.id.folded] = given
        elif entity and fold(asset.id.database) not in moving:
            placed[asset.id.folded] = entity.collection
    return placed


def homes_of(entities: Iterable[Entity], renames: Renames | None = None) -> dict[str, str | None]:
    """Each database's collection, by its folded name. A database that is being renamed is listed under both names."""
    homes = {fold(database.id.database): database.collection for database in _databases(entities)}
    new_names = renames.databases if renames else {}
    return homes | {fold(new): homes[old] for old, new in new_names.items() if old in homes}


def placements_of_renamed(
    missing: Iterable[Entity],
    suggestions: Mapping[AssetId, str],
    homes: Mapping[str, str | None],
    root: str | None,
    prefix: str,
) -> dict[AssetId, str | None]:
    """An element may only have been renamed, so its new asset must not be more visible than its old one."""
    likely = {old_id: new_id for old_id, name in suggestions.items() if (new_id := parse_renamable(prefix, name))}

    def successor(old_id: AssetId) -> AssetId | None:
        if old_id in likely or old_id.parent is None:
            return likely.get(old_id)
        parent = successor(old_id.parent)
        return parent and old_id._replace(database=parent.database, name=parent.name or old_id.name)

    placed: dict[AssetId, str | None] = {}
    for old in missing if likely else ():
        if old.collection and (new_id := successor(old.id)):
            has_own_collection = old.collection != homes.get(fold(old.id.database))
            changes_database = fold(new_id.database) != fold(old.id.database)
            if has_own_collection or (changes_database and old.collection != root):
                placed[new_id.folded] = old.collection
    return placed


def move_warnings(pairs: Pairs, homes: Mapping[str, str | None], differ: Differ) -> Iterator[SyncWarning]:
    """Only a request moves an asset to another collection, so a view that changes its database stays where it is."""
    for asset, entity in pairs:
        if entity and asset.id.kind is Kind.VIEW and entity.collection == homes.get(fold(entity.id.database)):
            home = differ.collection_for(AssetId(Kind.DATABASE, asset.id.database))
            if home and entity.collection != home and fold(asset.id.database) != fold(entity.id.database):
                problem = f'It stays in the collection "{entity.collection}", but its new database is in "{home}"'
                advice = 'To move it there, sync that database with its "collectionId" and "moveAssets": true'
                yield SyncWarning("collection_kept", asset.id.qualified(differ.prefix), f"{problem}. {advice}.")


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
