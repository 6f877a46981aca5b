"""The plan: everything that a sync would write, as a value that can be shown or refused."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from bridge.mapping.desired import Desired
from bridge.model.asset import LINEAGE_CACHE, OBSOLETE_SINCE, Asset
from bridge.model.errors import SyncWarning
from bridge.model.estate import Estate, fold
from bridge.model.names import SERVER, AssetId
from bridge.model.policy import DeletionPolicy
from bridge.model.request import SyncRequest
from bridge.planning.absence import Absence
from bridge.planning.binding import rebound
from bridge.planning.change import Change, Differ
from bridge.planning.differences import differences
from bridge.planning.existing import Entity, Existing
from bridge.planning.orphans import OrphanDecisions
from bridge.planning.pairing import Pairs, make_differ, pair, pair_processes
from bridge.planning.processes import misses
from bridge.planning.renames import PENDING, Renames
from bridge.planning.suggestions import suggest_renames
from bridge.planning.unread import unread_databases
from bridge.planning.warnings import asset_warnings, capability_warnings, database_warnings, retention_warnings
from metamodel import Kind

_encode = json.JSONEncoder(check_circular=False, default=str).encode


@dataclass(frozen=True)
class Plan:
    changes: tuple[Change, ...]
    opening: tuple[Change, ...]
    closing: tuple[Change, ...]
    """These two note the renames before the changes, and clear the note after them."""
    unchanged: tuple[AssetId, ...]
    moves: tuple[Entity, ...]
    """Children first, so that a database is still in its old collection until all else has moved."""
    collection: str | None
    obsolete: tuple[Entity, ...]
    """Proven gone from Denodo."""
    due: tuple[Entity, ...]
    """Those of them that are neither kept nor in their grace period. Deleting them needs forceDeletion."""
    stale: tuple[Entity, ...]
    """Processes and associations that link nothing any more."""
    retained: tuple[Entity, ...]
    """Not synced, and not obsolete either: hidden, excluded, restored or kept by an adoption."""
    unread: Mapping[str, str]
    """The databases that could not be read, each with the reason."""
    emptied: tuple[str, ...]
    """The databases that the deletions would remove, or leave without a view."""
    suggestions: tuple[tuple[str, str], ...]
    warnings: tuple[SyncWarning, ...]
    policy: DeletionPolicy
    differ: Differ

    @cached_property
    def visible_changes(self) -> tuple[Change, ...]:
        return tuple(change for change in self.changes if change.is_visible)

    @cached_property
    def deletions(self) -> tuple[Entity, ...]:
        return _children_first(self.due + self.stale)

    @cached_property
    def id(self) -> str:
        """The same for a dry run and the forced sync that follows it, as long as both would write the same."""
        digest = hashlib.sha256(ascii(self.differ.prefix).encode())
        for change in sorted(self.visible_changes, key=lambda change: change.asset.id):
            digest.update(_encode((change.asset.id, change.collection, _content(change, self.differ))).encode())
        moves = [(entity.guid, self.collection) for entity in self.moves]
        digest.update(ascii((moves, [entity.guid for entity in self.deletions])).encode())
        return digest.hexdigest()[:16]


def make_plan(
    desired: Desired, existing: Existing, request: SyncRequest, policy: DeletionPolicy, now: datetime
) -> Plan:
    absence = Absence(desired.estate, request, desired.filters)
    renames = Renames(desired.prefix, [asset.id for asset in desired.assets], existing.entities, absence)
    renames.add(request.renames)
    # Nothing is created in a database that only "dropDatabases" names.
    only_dropped = {database.name for database in desired.estate.databases if not request.asks_for(database.name)}
    pairs = [
        (asset, entity)
        for asset, entity in pair(desired.assets, existing.entities, renames)
        if entity or asset.id.database not in only_dropped
    ]
    differ = make_differ(desired, existing, pairs, renames)
    orphans = OrphanDecisions(differ, absence, renames, request, policy, now)
    orphans.settle((entity for entity in _unpaired(existing, pairs) if entity.id.kind is not Kind.PROCESS), {})

    # Processes come after that, because they must not keep a mapping from a view that is about to go.
    processes = pair_processes(desired, existing, differ, renames, orphans.due.keys())
    pairs += ((one.asset, one.entity) for one in processes if one.needed)
    emptied = {one.entity.guid: one.asset for one in processes if one.entity and not one.needed}
    orphans.settle((entity for entity in _unpaired(existing, pairs) if entity.id.kind is Kind.PROCESS), emptied)

    leaving = {entity.guid for entity in (*orphans.due.values(), *orphans.stale)}
    movable = (entity for entity in existing.entities if entity.id != SERVER and entity.guid not in leaving)
    moves = {one.guid: one for one in movable if request.move_assets and one.collection != existing.collection}

    changes, unchanged, warnings = [], [], [*desired.warnings, *existing.warnings]
    for asset, entity in pairs:
        if entity and asset.id == SERVER:
            asset = rebound(asset, entity, desired.estate.address)
        if change := differ.change(asset, entity):
            changes.append(change)
        if entity and entity.guid not in moves and not (change and change.is_visible):
            unchanged.append(asset.id)
        if asset.links or (asset.marks and asset.marks.given):
            warnings += asset_warnings(asset, entity, differ, absence)
    warnings += (warning for flow in desired.flows for warning in misses(flow, existing, desired.prefix))
    warnings += database_warnings(desired, existing, request)
    warnings += capability_warnings(desired, existing.vocabulary.capabilities, request)
    warnings += retention_warnings(orphans.retained, absence, desired.prefix)

    obsolete, notes = tuple(orphans.obsolete.values()), list(_notes(pairs, renames, differ))
    return Plan(
        changes=(*changes, *orphans.changes),
        opening=tuple(opening for opening, _ in notes if opening),
        closing=tuple(closing for _, closing in notes if closing),
        unchanged=tuple(unchanged),
        moves=_children_first(moves.values()),
        collection=existing.collection,
        obsolete=obsolete,
        due=tuple(orphans.due.values()),
        stale=tuple(orphans.stale),
        retained=tuple(orphans.retained),
        unread=unread_databases(desired.estate, request, orphans.retained, absence),
        emptied=_emptied_databases(orphans.due.values(), desired.estate),
        suggestions=tuple(suggest_renames(obsolete, [asset for asset, entity in pairs if not entity], desired.prefix)),
        warnings=tuple(warnings),
        policy=policy,
        differ=differ,
    )


def _content(change: Change, differ: Differ) -> object:
    if change.entity:
        return [one[:1] if one.field == OBSOLETE_SINCE else one[:3] for one in differences(change, differ)]
    # Most changes create a column, and this is several times quicker for them.
    attributes = {**change.attributes, LINEAGE_CACHE: None} if change.asset.id.kind is Kind.VIEW else change.attributes
    others = {name: sorted(map(differ.name_of, targets)) for name, targets in change.links.items() if name != "view"}
    return attributes, others, [step[:3] for step in change.inline]


def _emptied_databases(due: Iterable[Entity], estate: Estate) -> tuple[str, ...]:
    """A server that is starting up, or has lost its metadata, answers just as one whose views were all dropped."""
    with_views = {fold(database.name) for database in estate.databases if database.views}
    with_datasources = {fold(database.name) for database in estate.databases if database.datasources}
    emptied = {
        fold(entity.id.database): entity.id.database
        for entity in due
        if fold(entity.id.database) not in with_views
        and (entity.id.kind is not Kind.DATASOURCE or fold(entity.id.database) not in with_datasources)
    }
    return tuple(sorted(emptied.values()))


def _unpaired(existing: Existing, pairs: Pairs) -> list[Entity]:
    paired = {entity.guid for _, entity in pairs if entity}
    return [entity for entity in existing.entities if entity.guid not in paired]


def _notes(pairs: Pairs, renames: Renames, differ: Differ) -> Iterator[tuple[Change | None, Change | None]]:
    notes = renames.notes()
    for asset, entity in pairs:
        if entity and asset.id.kind is Kind.DATABASE:
            note = notes.get(fold(asset.id.database))
            if note or PENDING in entity.attributes:
                noted = replace(entity, attributes={**entity.attributes, PENDING: note or "[]"})
                opening = differ.change(Asset(asset.id, {PENDING: note}), entity) if note else None
                yield opening, differ.change(Asset(asset.id, {PENDING: None}), noted)


def _children_first(entities: Iterable[Entity]) -> tuple[Entity, ...]:
    return tuple(sorted(entities, key=lambda entity: (-entity.id.kind.rank, entity.id)))
