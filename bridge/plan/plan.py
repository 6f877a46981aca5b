"""The plan: everything that a sync would write, as a value that can be shown or refused."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bridge.assets.asset import Asset, Target
from bridge.assets.desired import Desired
from bridge.assets.names import SERVER, AssetId
from bridge.errors import SyncWarning
from bridge.estate import fold
from bridge.plan.absence import Absence
from bridge.plan.binding import rebound
from bridge.plan.change import Change, Differ
from bridge.plan.existing import Entity, Existing
from bridge.plan.processes import NOTHING, Process, misses, processes_of
from bridge.request import SyncRequest
from metamodel import Kind


@dataclass(frozen=True)
class Plan:
    changes: tuple[Change, ...]
    unchanged: tuple[AssetId, ...]
    moves: tuple[Entity, ...]
    """Children first, so that a database is still in its old collection until all else has moved."""
    collection: str | None
    obsolete: tuple[Entity, ...]
    """Proven gone from Denodo. Deleting them needs forceDeletion."""
    stale: tuple[Entity, ...]
    """Processes that link nothing any more."""
    retained: tuple[Entity, ...]
    """Not shown by Denodo, but not proven gone."""
    warnings: tuple[SyncWarning, ...]
    differ: Differ

    @property
    def deletions(self) -> tuple[Entity, ...]:
        return _children_first(self.obsolete + self.stale)


def make_plan(desired: Desired, existing: Existing, request: SyncRequest) -> Plan:
    pairs, absent = _pair(desired.assets, existing.entities)
    differ = _differ(desired, existing, pairs)
    processes = _processes(desired, existing, differ)
    pairs += ((one.asset, one.entity) for one in processes if one.needed)
    emptied = {one.entity.guid: one.asset for one in processes if one.entity and not one.needed}
    needed = {one.entity.guid for one in processes if one.entity and one.needed}
    absent = [entity for entity in absent if entity.guid not in needed]
    obsolete, stale, retained, tidying = _settle(absent, emptied, Absence(desired.estate, request), differ)
    moves: tuple[Entity, ...] = ()
    if request.move_assets:
        staying = [*(entity for _, entity in pairs if entity and entity.id != SERVER), *retained]
        moves = _children_first(entity for entity in staying if entity.collection != existing.collection)

    changes, unchanged, warnings = [], [], [*desired.warnings, *existing.warnings]
    moving = {entity.guid for entity in moves}
    for asset, entity in pairs:
        if entity and asset.id == SERVER:
            asset = rebound(asset, entity, desired.estate.address)
        if change := differ.change(asset, entity):
            changes.append(change)
        elif entity and entity.guid not in moving:
            unchanged.append(asset.id)
        warnings += differ.warnings(asset, entity)
    warnings += (warning for flow in desired.flows for warning in misses(flow, existing, desired.prefix))
    warnings += _database_warnings(retained, desired, existing, request)
    return Plan(
        changes=(*changes, *tidying),
        unchanged=tuple(unchanged),
        moves=moves,
        collection=existing.collection,
        obsolete=tuple(obsolete),
        stale=tuple(stale),
        retained=tuple(retained),
        warnings=tuple(warnings),
        differ=differ,
    )


_Pairs = list[tuple[Asset, Entity | None]]


def _pair(assets: Sequence[Asset], entities: Sequence[Entity]) -> tuple[_Pairs, list[Entity]]:
    """Each asset with its entity, and the entities left over. An exact name wins over one in another case."""
    exact = {entity.id: entity for entity in entities}
    wanted = {asset.id for asset in assets}
    renamed = {entity.id.folded: entity for entity in entities if entity.id not in wanted}
    pairs = [(asset, exact.get(asset.id) or renamed.pop(asset.id.folded, None)) for asset in assets]
    paired = {entity.guid for _, entity in pairs if entity}
    return pairs, [entity for entity in entities if entity.guid not in paired]


def _differ(desired: Desired, existing: Existing, pairs: _Pairs) -> Differ:
    known = (*existing.entities, *existing.neighbours)
    linkable: list[tuple[AssetId, Target]] = [(one.id, one.guid) for one in known if one.id.kind is not Kind.COLUMN]
    own = len(linkable)
    linkable += ((a.id, entity.guid if entity else a.id) for a, entity in pairs if a.id.kind is not Kind.COLUMN)
    homes = {fold(asset.id.database): existing.collection for asset, _ in pairs}
    if existing.collection is None:
        databases = (entity for asset, entity in pairs if entity and asset.id.kind is Kind.DATABASE)
        homes |= {fold(entity.id.database): entity.collection for entity in databases}
    return Differ(
        prefix=desired.prefix,
        rights=desired.estate.rights,
        targets={asset_id.folded: target for asset_id, target in linkable} | dict(linkable),
        ids={entity.guid: entity.id for entity in known},
        names={entity.guid: entity.qualified_name for entity in known if entity.id.kind is not Kind.COLUMN}
        | {target: one.qualified(desired.prefix) for one, target in linkable[own:] if isinstance(target, str)}
        | dict(existing.outside.names),
        homes=homes,
    )


def _processes(desired: Desired, existing: Existing, differ: Differ) -> list[Process]:
    stored: dict[AssetId | None, dict[str, Entity]] = defaultdict(dict)
    for entity in existing.entities:
        if entity.id.kind is Kind.PROCESS:
            stored[entity.id.folded.parent][entity.id.detail] = entity
    return [one for flow in desired.flows for one in processes_of(flow, stored[flow.id.folded], differ, existing)]


def _settle(
    absent: Sequence[Entity], emptied: Mapping[str, Asset], absence: Absence, differ: Differ
) -> tuple[list[Entity], list[Entity], list[Entity], list[Change]]:
    """Sorts entities that have no asset into obsolete, stale and retained, with the changes that this needs."""
    obsolete: dict[AssetId, Entity] = {}
    stale, retained = [], []
    tidying: list[Change] = []
    for entity in sorted(absent, key=lambda entity: (entity.id.kind.rank, entity.id)):
        proven = absence.is_proven(entity.id)
        if entity.id.parent in obsolete or (proven and entity.id.kind is not Kind.PROCESS):
            obsolete[entity.id] = entity
        elif entity.id.kind is Kind.PROCESS and (proven or entity.guid in emptied):
            # A process that a steward has drawn lineage through loses only the bridge's ends.
            asset = emptied.get(entity.guid) or Asset(entity.id, {}, {"inputs": NOTHING, "outputs": NOTHING})
            ends = {end for name, link in asset.links.items() for end in differ.after(name, link, entity)}
            if proven and ends <= {differ.resolve(entity.id._replace(kind=Kind.VIEW, detail=""))}:
                stale.append(entity)
            else:
                retained.append(entity)
                tidying += filter(None, [differ.change(asset, entity)])
        else:
            retained.append(entity)
    return list(obsolete.values()), stale, retained, tidying


def _children_first(entities: Iterable[Entity]) -> tuple[Entity, ...]:
    return tuple(sorted(entities, key=lambda entity: (-entity.id.kind.rank, entity.id)))


def _database_warnings(
    retained: Sequence[Entity], desired: Desired, existing: Existing, request: SyncRequest
) -> Iterator[SyncWarning]:
    stored = [entity.id.database for entity in existing.entities if entity.id.kind is Kind.DATABASE]
    if stored and not existing.server:
        message = "The server asset was deleted, and is made again. A database is linked to it when it is next synced."
        yield SyncWarning("server_restored", desired.prefix, f"{message} One that Denodo has dropped must be named.")
    for name in request.drop_databases:
        if fold(name) not in map(fold, (*stored, *desired.estate.visible)):
            message = f'"dropDatabases" names "{name}", which the catalog does not have.'
            yield SyncWarning("database_not_dropped", None, message)
    for name in filter(request.drops, desired.estate.visible):
        message = f'"dropDatabases" names "{name}", but Denodo still has it. It stays in the catalog.'
        yield SyncWarning("database_not_dropped", AssetId(Kind.DATABASE, name).qualified(desired.prefix), message)
    for entity in retained:
        if entity.id.kind is Kind.DATABASE:
            yield SyncWarning(
                "database_hidden",
                entity.qualified_name,
                f'Denodo does not list "{entity.id.database}": it was dropped, or the account lost CONNECT. '
                'It stays in the catalog. If it was dropped, name it in "dropDatabases".',
            )
