"""Plans a sync, from the assets that Denodo calls for and the entities that the catalog holds."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial

from bridge.mapping.desired import Desired
from bridge.model.asset import LINEAGE_CACHE, OBSOLETE_SINCE, Asset
from bridge.model.curation import Curation, Relation
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import Estate, fold
from bridge.model.names import SERVER, AssetId
from bridge.model.policy import DeletionPolicy
from bridge.model.request import SyncRequest
from bridge.planning.absence import Absence
from bridge.planning.binding import rebound
from bridge.planning.change import Change, Differ
from bridge.planning.differences import differences
from bridge.planning.existing import Existing
from bridge.planning.orphans import OrphanDecisions
from bridge.planning.ownership import curation_of, is_drawn_by_hand
from bridge.planning.pairing import Pairs, make_differ, pair, pair_processes
from bridge.planning.plan import Move, Plan, children_first
from bridge.planning.processes import missing_outside_assets
from bridge.planning.renames import PENDING, Renames
from bridge.planning.suggestions import suggest_renames
from bridge.planning.unread import unread_databases
from bridge.planning.warnings import asset_warnings, capability_warnings, database_warnings, retention_warnings
from metamodel import LINEAGE_ENDS, PROCESS_ENDS, Kind

_encode = json.JSONEncoder(check_circular=False, default=str).encode


@dataclass(frozen=True, kw_only=True)
class SyncPlan(Plan):
    unchanged: tuple[AssetId, ...]
    collection: str | None
    """The collection that the request names."""
    obsolete: tuple[Entity, ...]
    """The entities that are proven gone from Denodo."""
    due: tuple[Entity, ...]
    """The obsolete entities that are neither kept nor in their grace period. Deleting them needs forceDeletion."""
    stale: tuple[Entity, ...]
    """The processes and associations that link nothing any more."""
    retained: tuple[Entity, ...]
    """The entities that are neither synced nor obsolete: hidden, excluded, restored or kept by an adoption."""
    drawn_lineage: Mapping[str, list[Relation]]
    """By a view's guid, the links that stewards have drawn between it and the bridge's processes."""
    unread: Mapping[str, str]
    """The databases that could not be read, each with the reason."""
    emptied: tuple[str, ...]
    """The databases that the deletions would remove, or leave without a view."""
    suggestions: tuple[tuple[str, str], ...]
    warnings: tuple[SyncWarning, ...]
    policy: DeletionPolicy

    @cached_property
    def id(self) -> str:
        """The same for a dry run and the forced sync that follows it, as long as both would write the same."""
        digest = hashlib.sha256(ascii(self.differ.prefix).encode())
        for change in sorted(self.visible_changes, key=lambda change: change.asset.id):
            digest.update(_encode((change.asset.id, change.collection, _content(change, self.differ))).encode())
        moves = [(entity.guid, collection) for entity, collection in self.moved]
        digest.update(ascii((moves, [entity.guid for entity in self.deletions])).encode())
        return digest.hexdigest()[:16]

    def curation_at_risk(self, entity: Entity) -> Curation:
        """What would go to the archive with an obsolete entity."""
        return curation_of(entity) | {link.mark: link for link in self.drawn_lineage.get(entity.guid, ())}


def plan_sync(
    desired: Desired, existing: Existing, request: SyncRequest, policy: DeletionPolicy, now: datetime
) -> SyncPlan:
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
    orphans.decide((entity for entity in _unpaired(existing, pairs) if entity.id.kind is not Kind.PROCESS), {})

    # Processes come after that, because they must not keep a mapping from a view that is about to go.
    processes = pair_processes(desired, existing, differ, renames, orphans.due.keys())
    pairs += ((process.asset, process.entity) for process in processes if process.needed)
    unneeded = {process.entity.guid: process.asset for process in processes if process.entity and not process.needed}
    orphans.decide((entity for entity in _unpaired(existing, pairs) if entity.id.kind is Kind.PROCESS), unneeded)

    leaving = {entity.guid: entity for entity in (*orphans.due.values(), *orphans.stale)}
    movable = (entity for entity in existing.entities if entity.id != SERVER and entity.guid not in leaving)
    moving = {
        entity.guid: entity for entity in movable if request.move_assets and entity.collection != existing.collection
    }

    changes, unchanged, warnings = [], [], [*desired.warnings, *existing.warnings]
    for asset, entity in pairs:
        if entity and asset.id == SERVER:
            asset = rebound(asset, entity, desired.estate.address)
        if change := differ.change(asset, entity):
            changes.append(change)
        if entity and entity.guid not in moving and not (change and change.is_visible):
            unchanged.append(asset.id)
        if asset.links or (asset.marks and asset.marks.given):
            warnings += asset_warnings(asset, entity, differ, absence)
    warnings += (
        warning for flow in desired.flows for warning in missing_outside_assets(flow, existing, desired.prefix)
    )
    warnings += database_warnings(desired, existing, request)
    warnings += capability_warnings(desired, existing.vocabulary.capabilities, request)
    warnings += retention_warnings(orphans.retained, absence, desired.prefix)

    obsolete, notes = tuple(orphans.obsolete.values()), list(_rename_notes(pairs, renames, differ))
    new_assets = [asset for asset, entity in pairs if not entity]
    return SyncPlan(
        differ=differ,
        opening=tuple(opening for opening, _ in notes if opening),
        changes=(*changes, *orphans.changes),
        closing=tuple(closing for _, closing in notes if closing),
        # A database stays in its old collection until all else has moved.
        moves=(Move(existing.collection or "", children_first(moving.values())),) if moving else (),
        deletion_waves=children_first(leaving.values()),
        reason_to_spare=partial(_edited_since, {entity.guid: entity for entity in orphans.stale}),
        unchanged=tuple(unchanged),
        collection=existing.collection,
        obsolete=obsolete,
        due=tuple(orphans.due.values()),
        stale=tuple(orphans.stale),
        retained=tuple(orphans.retained),
        drawn_lineage=_drawn_lineage(existing.entities) if obsolete else {},
        unread=unread_databases(desired.estate, request, orphans.retained, absence),
        emptied=_emptied_databases(orphans.due.values(), desired.estate),
        suggestions=tuple(suggest_renames(obsolete, new_assets, desired.prefix)),
        warnings=tuple(warnings),
        policy=policy,
    )


def _content(change: Change, differ: Differ) -> object:
    """What a plan's id depends on. A time stamp and a lineage cache differ between two equal plans."""
    if change.entity:
        return [
            difference[:1] if difference.field == OBSOLETE_SINCE else difference[:3]
            for difference in differences(change, differ)
        ]
    # Most changes create a column, and this is several times quicker for them.
    attributes = {**change.attributes, LINEAGE_CACHE: None} if change.asset.id.kind is Kind.VIEW else change.attributes
    links = {end: sorted(map(differ.name_of, targets)) for end, targets in change.links.items() if end != "view"}
    return attributes, links, [step[:3] for step in change.inline]


def _edited_since(stale: Mapping[str, Entity], current: Entity) -> str | None:
    """Nobody asked for a stale entity's deletion, so it stays if someone has just worked on it."""
    if (planned := stale.get(current.guid)) is None:
        return None
    new_ends = (set(current.links.get(end, ())) - set(planned.links.get(end, ())) for end in PROCESS_ENDS)
    if curation_of(current) != curation_of(planned) or any(new_ends):
        return "Someone curated it or drew lineage through it during the sync, so it is not tidied away."
    return None


def _drawn_lineage(entities: Iterable[Entity]) -> dict[str, list[Relation]]:
    links = defaultdict(list)
    for process in (entity for entity in entities if entity.id.kind is Kind.PROCESS):
        for dataset_end, end in LINEAGE_ENDS.items():
            for guid in process.links.get(end, ()):
                if is_drawn_by_hand(process, end, guid):
                    link = Relation(PROCESS_ENDS[end], dataset_end, process.guid, target_name=process.qualified_name)
                    links[guid].append(link)
    return dict(links)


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


def _rename_notes(pairs: Pairs, renames: Renames, differ: Differ) -> Iterator[tuple[Change | None, Change | None]]:
    """For each database with renames: the change that notes them, and the change that clears the note."""
    notes = renames.notes()
    for asset, entity in pairs:
        if entity and asset.id.kind is Kind.DATABASE:
            note = notes.get(fold(asset.id.database))
            if note or PENDING in entity.attributes:
                noted = replace(entity, attributes={**entity.attributes, PENDING: note or "[]"})
                opening = differ.change(Asset(asset.id, {PENDING: note}), entity) if note else None
                yield opening, differ.change(Asset(asset.id, {PENDING: None}), noted)
