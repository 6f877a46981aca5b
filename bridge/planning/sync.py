"""Plans a sync, from the assets that Denodo calls for and the entities that the catalog holds."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import chain

from bridge.mapping.desired import Desired
from bridge.model.asset import FORMER_COLLECTIONS, OBSOLETE_SINCE, PENDING_RENAMES, WRITTEN_NAME, Asset
from bridge.model.curation import Curation
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import Estate, fold
from bridge.model.names import SERVER, AssetId
from bridge.model.policy import DeletionPolicy
from bridge.model.reasons import Reason
from bridge.model.request import SyncRequest
from bridge.planning.absence import Absence
from bridge.planning.at_risk import AtRisk, LastCheck
from bridge.planning.binding import rebound
from bridge.planning.change import UNSEEN, Change, Differ
from bridge.planning.collections import (
    databases_to_move,
    former_collection_notes,
    held_databases,
    held_warnings,
    homes_of,
    move_warnings,
    moves_to,
    placements,
    placements_of_renamed,
    stray_warnings,
    strays,
    without_databases,
)
from bridge.planning.coverage import find_coverage
from bridge.planning.differences import differences
from bridge.planning.existing import Existing
from bridge.planning.former_names import renamed_earlier, with_former_name
from bridge.planning.late_renames import LateRenames, find_twins
from bridge.planning.orphans import OrphanDecisions
from bridge.planning.pairing import Pairs, make_differ, pair, pair_processes
from bridge.planning.plan import Plan, children_first
from bridge.planning.processes import Process, missing_outside_assets
from bridge.planning.propagation.lineage import ColumnLineage
from bridge.planning.propagation.marks import with_propagated_marks
from bridge.planning.renames import Renames
from bridge.planning.suggestions import suggest_renames
from bridge.planning.unread import unread_databases
from bridge.planning.warnings import (
    capability_warnings,
    database_warnings,
    field_warnings,
    link_warnings,
    mark_warnings,
    overdue_warnings,
    retention_warnings,
)
from metamodel import Kind

_encode = json.JSONEncoder(check_circular=False, default=str).encode


@dataclass(frozen=True, kw_only=True)
class SyncPlan(Plan):
    unchanged: tuple[AssetId, ...]
    settled: Mapping[Kind, int] = field(default_factory=dict)
    """How many more assets are unchanged, as the index shows."""
    collection: str | None
    """The collection that the request names."""
    obsolete: tuple[Entity, ...]
    """The entities that are proven gone from Denodo."""
    due: tuple[Entity, ...]
    """The obsolete entities that are neither kept nor in their grace period. Deleting them needs forceDeletion."""
    stale: tuple[Entity, ...]
    """The processes and associations that link nothing any more, and have no curation."""
    retained: tuple[Entity, ...]
    """The entities that are neither synced nor obsolete: hidden, excluded, restored or kept by an adoption."""
    replaced: tuple[Entity, ...] = ()
    """The twins whose places late renames take."""
    curation_at_risk: Callable[[Entity], Curation]
    """What would go to the archive with an obsolete entity."""
    held: tuple[str, ...] = ()
    """The new databases that are not published until they have a collection."""
    unread: Mapping[str, str] = field(default_factory=dict)
    """The databases that could not be read, each with the reason."""
    emptied: tuple[str, ...]
    """The databases that the deletions would remove, or leave without a view."""
    suggestions: tuple[tuple[str, str], ...] = ()
    renamed_databases: Mapping[str, str] = field(default_factory=dict)
    """The new name of each, by the folded old one."""
    unlinked: Mapping[Reason, list[str]] = field(default_factory=dict)
    """The views and columns that lack lineage, by the reason."""
    edges: Mapping[AssetId, Set[tuple[str, str]]] = field(default_factory=dict)
    """If marks are propagated: by view, the datasets between which its processes have column lineage."""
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


def plan_sync(
    desired: Desired, existing: Existing, request: SyncRequest, policy: DeletionPolicy, now: datetime
) -> SyncPlan:
    desired = desired.numbered_as(existing.entities)
    stored, absence = existing.entities, Absence(desired.estate, request, desired.rules.filters)
    renames = Renames(desired.prefix, [asset.id for asset in desired.assets], stored, absence, desired.estate.renames)
    renames.add(request)
    held = held_databases(desired, existing, request, renames)
    held_pairs: Pairs = [(asset, None) for asset in desired.assets if asset.id.database in held] if held else []
    desired = without_databases(desired, held)
    twins = find_twins(stored, renames)
    existing = _for_pairing(existing, twins)
    late = LateRenames(twins, existing, renames, desired)

    # Nothing is created in a database that only "dropDatabases" names.
    only_dropped = {database.name for database in desired.estate.databases if not request.asks_for(database.name)}
    pairs = late.with_new_heirs(late.with_caches(pair(desired.assets, existing.entities, renames)))
    pairs = [
        (with_former_name(asset, entity) if renames.has_any else asset, entity)
        for asset, entity in pairs
        if entity or asset.id.database not in only_dropped
    ]
    unpaired = [entity for entity in _unpaired(existing, pairs) if entity.id.kind is not Kind.PROCESS]
    suggestions = _suggestions(unpaired, pairs + held_pairs, existing, absence, renames, desired)
    homes = homes_of(existing.entities, renames)
    placed = placements_of_renamed(unpaired, suggestions, homes, existing.root_collection, desired.prefix)
    moving_databases = databases_to_move(existing, request, renames)
    placed |= placements(pairs, existing, moving_databases)
    differ = _differ(desired, existing, pairs, renames, placed | late.placements(homes))

    at_risk = AtRisk(existing.entities, existing.neighbours, differ)
    orphans = OrphanDecisions(differ, absence, renames, request, policy, now, at_risk, suggestions)
    orphans.decide(unpaired, {})

    # Processes come after that, because they must not keep a mapping from a view that is about to go.
    going = {*orphans.due, *(entity.guid for entity in orphans.stale)}
    processes = pair_processes(desired, existing, differ, renames, going)
    if desired.rules.propagation.is_on:
        pairs = with_propagated_marks(pairs, ColumnLineage(desired, existing, pairs, processes, differ), desired.prefix)
    pairs += ((process.asset, process.entity) for process in processes if process.needed)
    unneeded = {process.entity.guid: process.asset for process in processes if process.entity and not process.needed}
    orphans.decide((entity for entity in _unpaired(existing, pairs) if entity.id.kind is Kind.PROCESS), unneeded)

    leaving, replaced = (*orphans.due.values(), *orphans.stale), late.deletions(desired.prefix)
    leaving_guids = {entity.guid for entity in leaving}
    staying = [entity for entity in existing.entities if entity.id != SERVER and entity.guid not in leaving_guids]
    destinations, warnings = _destinations(staying, moving_databases, renames, request, late.heirs_to_move(homes))
    moving = {entity.guid for entity, _ in destinations}

    changes, unchanged = [], []
    for asset, entity in pairs:
        if entity and asset.id == SERVER:
            asset = rebound(asset, entity, desired.estate.address, is_asked=request.rebind)
        if change := differ.change(asset, entity):
            changes.append(change)
        if entity and entity.guid not in moving and not (change and change.is_visible):
            unchanged.append(asset.id)
        if entity and asset.marks:
            warnings += field_warnings(asset, entity, change, differ)
        if asset.marks and asset.marks.given:
            warnings += mark_warnings(asset, entity, differ)
        if asset.links:
            warnings += link_warnings(asset, entity, differ, absence)
    warnings += (
        warning for flow in desired.all_flows for warning in missing_outside_assets(flow, existing, desired.prefix)
    )
    coverage = find_coverage(desired.all_flows, existing.outside, differ)
    warnings += coverage.warnings
    warnings += database_warnings(desired, existing, request)
    marks = chain((asset.marks for asset in desired.assets), desired.process_marks.values())
    warnings += capability_warnings(
        marks, existing.vocabulary.capabilities, request, rules_give_collections=bool(desired.rules.collections)
    )
    warnings += retention_warnings(orphans.retained, absence, desired.prefix)
    warnings += (*overdue_warnings(orphans.overdue, suggestions), *held_warnings(held, desired.prefix))
    warnings += late.conflicts(desired.prefix)
    if renames.tied_databases:
        warnings += move_warnings([each for each in pairs if each[1] and each[1].guid not in moving], homes, differ)

    obsolete = tuple(orphans.obsolete.values())
    former = former_collection_notes(leaving, [*filter(None, [existing.server]), *staying])
    notes = list(_notes(existing.entities, pairs, former, renames, differ))
    # With a grace period, nobody has asked for curated work to go.
    unasked = orphans.due.values() if policy.grace_days and request.deletes_unattended else ()
    return SyncPlan(
        differ=differ,
        opening=tuple(note for note, _ in notes if note),
        set_aside=tuple(late.set_aside(differ)),
        changes=(*changes, *orphans.changes),
        closing=(*late.merges(differ), *(note for _, note in notes if note)),
        moves=moves_to(destinations),
        deletion_waves=children_first((*leaving, *replaced)),
        reason_to_spare=LastCheck((*orphans.stale, *unasked, *twins.values())),
        is_curated=lambda entity: entity.guid not in twins and bool(at_risk.curation(entity)),
        unchanged=tuple(unchanged),
        settled=existing.settled,
        edges=_dataset_edges(processes, differ) if desired.rules.propagation.is_on else {},
        collection=existing.collection,
        obsolete=obsolete,
        due=tuple(orphans.due.values()),
        stale=tuple(orphans.stale),
        retained=tuple(orphans.retained),
        replaced=tuple(replaced),
        curation_at_risk=at_risk.curation,
        held=tuple(held),
        unread=unread_databases(desired.estate, request, orphans.retained, absence),
        emptied=_emptied_databases(orphans.due.values(), desired.estate),
        suggestions=tuple(
            sorted(
                (old.qualified_name, suggestions[old.id])
                for old in (*obsolete, *orphans.retained)
                if old.id in suggestions
            )
        ),
        renamed_databases=renames.databases,
        tied_databases=tuple(sorted(renames.tied_databases)),
        unlinked=coverage.unlinked,
        warnings=(*desired.warnings, *existing.warnings, *warnings),
        policy=policy,
    )


def _suggestions(
    unpaired: Sequence[Entity], pairs: Pairs, existing: Existing, absence: Absence, renames: Renames, desired: Desired
) -> dict[AssetId, str]:
    """Most accounts cannot prove that a database is gone, so one that a server no longer lists may be renamed too."""
    missing = [
        entity
        for entity in unpaired
        if absence.is_proven(entity.id) or (absence.lists_databases and absence.is_unlisted(entity.id))
    ]
    stated = {entity.id: new_id for entity in unpaired if (new_id := renames.stated_name(entity))}
    suggestions = suggest_renames(missing, pairs, existing.pasts, stated, desired.prefix, desired.leaves_out)
    return {
        old_id: name
        for old_id, name in suggestions.items()
        if old_id in stated or old_id.kind is Kind.DATABASE or absence.is_proven(old_id)
    }


def _differ(
    desired: Desired, existing: Existing, pairs: Pairs, renames: Renames, placed: Mapping[AssetId, str | None]
) -> Differ:
    known = (*existing.entities, *existing.neighbours)
    earlier = renamed_earlier(known, desired.prefix)
    return replace(
        make_differ(desired, existing, pairs),
        placements=placed,
        renamed=lambda name: renames.apply_to_name(earlier.get(name, name)),
        follows_source=True,
        pasts=existing.pasts,
        processes={entity.id: entity for entity in known if entity.id.kind is Kind.PROCESS and not entity.id.detail},
    )


def _dataset_edges(processes: Iterable[Process], differ: Differ) -> dict[AssetId, set[tuple[str, str]]]:
    edges: dict[AssetId, set[tuple[str, str]]] = defaultdict(set)
    for process in (process for process in processes if not process.asset.id.makes_column):
        view = process.asset.id._replace(kind=Kind.VIEW, detail="")
        edges[view] |= {(edge.source, edge.sink) for edge in process.edges(differ)}
    return edges


def _for_pairing(existing: Existing, twins: Mapping[str, Entity]) -> Existing:
    """Twins are known, but are not paired. Of two entities with one id, the one whose name was not edited is paired."""
    entities = [entity for entity in existing.entities if entity.guid not in twins]
    entities.sort(key=lambda entity: entity.attributes.get(WRITTEN_NAME) in (None, entity.qualified_name))
    return replace(existing, entities=tuple(entities), neighbours=(*existing.neighbours, *twins.values()))


def _destinations(
    entities: Sequence[Entity],
    moving_databases: Mapping[str, str],
    renames: Renames,
    request: SyncRequest,
    heirs: list[tuple[Entity, str]],
) -> tuple[list[tuple[Entity, str]], list[SyncWarning]]:
    """The entities to move, each with its new collection, and a warning for each view whose strays stay."""
    if moving_databases:

        def destination(entity: Entity) -> str | None:
            return moving_databases.get(fold(renames.current_id(entity).database))

        moves = [(entity, new) for entity in entities if (new := destination(entity)) and new != entity.collection]
        return moves + [(heir, collection) for heir, collection in heirs if not destination(heir)], []
    found = strays(entities)
    if not request.move_strays:
        return heirs, list(stray_warnings(found.values()))
    return heirs + [(stray, home) for home, pairs in found.items() for stray, _ in pairs], []


def _content(change: Change, differ: Differ) -> object:
    """What a plan's id depends on. A time stamp and a lineage cache differ between two equal plans."""
    if change.entity:
        return [
            difference[:1] if difference.field == OBSOLETE_SINCE else difference[:3]
            for difference in differences(change, differ)
        ]
    # Most changes create a column, and this is several times quicker for them.
    attributes = {name: value for name, value in change.attributes.items() if name not in UNSEEN}
    links = {end: sorted(map(differ.name_of, targets)) for end, targets in change.links.items() if end != "view"}
    return attributes, links, [step[:3] for step in change.inline]


def _emptied_databases(due: Iterable[Entity], estate: Estate) -> tuple[str, ...]:
    """A server that is starting up, or has lost its metadata, answers just as one whose views were all dropped."""
    with_views = {fold(database.name) for database in estate.databases if database.views or database.skipped}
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


def _notes(
    entities: Iterable[Entity], pairs: Pairs, former: Mapping[str, str | None], renames: Renames, differ: Differ
) -> Iterator[tuple[Change | None, Change | None]]:
    """For each entity that holds a note: the change that opens the plan, and the one that closes it."""
    pending = renames.notes()
    asset_ids = {entity.guid: asset.id for asset, entity in pairs if entity and asset.id.kind is Kind.DATABASE}
    for entity in entities:
        note = pending.get(fold(renames.apply(entity.id).database)) if entity.id.kind is Kind.DATABASE else None
        opening = {FORMER_COLLECTIONS: former[entity.guid]} if entity.guid in former else {}
        opening |= {PENDING_RENAMES: note} if note else {}
        closing = None
        if note or PENDING_RENAMES in entity.attributes:
            noted = replace(entity, attributes={**entity.attributes, PENDING_RENAMES: note or "[]"})
            closing = differ.change(Asset(asset_ids.get(entity.guid, entity.id), {PENDING_RENAMES: None}), noted)
        if opening or closing:
            yield differ.change(Asset(entity.id, opening), entity) if opening else None, closing
