"""Plans a scan, from the assets that a database calls for and the entities that the catalog holds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from bridge.mapping.scanned import ADDRESS, ScannedAssets
from bridge.model.asset import FORMER_COLLECTIONS, RESTORED_AT, Asset
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import Rights
from bridge.model.names import AssetId, Target
from bridge.model.policy import DeletionPolicy
from bridge.model.request import SyncRequest
from bridge.model.text import counted
from bridge.planning.at_risk import AtRisk, LastCheck
from bridge.planning.change import Differ
from bridge.planning.collections import former_collection_notes, former_collections, moves_to
from bridge.planning.existing import Existing
from bridge.planning.orphans import OrphanDecisions
from bridge.planning.ownership import stewards_fields
from bridge.planning.pairing import Pairs, pair
from bridge.planning.plan import children_first
from bridge.planning.renames import Renames
from bridge.planning.scan_absence import ScanAbsence
from bridge.planning.sync import SyncPlan
from bridge.planning.warnings import capability_warnings, field_warnings, mark_warnings, overdue_warnings
from metamodel import Kind


@dataclass(frozen=True, kw_only=True)
class ScanPlan(SyncPlan):
    address: str
    recorded_address: str | None
    """The address from which the catalog has this source."""
    unproven: tuple[AssetId, ...]
    """The assets that are due for deletion, but may only be hidden. Each stands for all that is in it."""


def plan_scan(
    wanted: ScannedAssets,
    existing: Existing,
    request: SyncRequest,
    policy: DeletionPolicy,
    now: datetime,
    *,
    prefix: str,
    sees_all_schemas: bool,
    has_user_description: bool,
) -> ScanPlan:
    absence = ScanAbsence(wanted, request, sees_all_schemas=sees_all_schemas)
    no_renames = Renames(prefix, (), (), absence)
    pairs = pair(wanted.assets, existing.entities, no_renames)
    if not has_user_description:
        pairs = [(_without_description_over_a_stewards(asset, entity), entity) for asset, entity in pairs]
    differ = _differ(pairs, existing, request, prefix)
    at_risk, paired = (
        AtRisk(existing.entities, existing.neighbours, differ),
        {entity.guid for _, entity in pairs if entity},
    )
    orphans = OrphanDecisions(differ, absence, no_renames, request, policy, now, at_risk, {})
    orphans.decide((entity for entity in existing.entities if entity.guid not in paired), {})

    leaving = (*orphans.due.values(), *orphans.stale)
    leaving_guids = {entity.guid for entity in leaving}
    staying = [entity for entity in existing.entities if entity.guid not in leaving_guids]
    movable = (entity for entity in staying if request.everything or entity.id.kind is not Kind.INSTANCE)
    moving = {each.guid: each for each in movable if request.move_assets and each.collection != existing.collection}
    changes, unchanged, warnings = [], [], [*wanted.warnings, *existing.warnings]
    for asset, entity in pairs:
        if change := differ.change(asset, entity):
            changes.append(change)
        if entity and entity.guid not in moving and not (change and change.is_visible):
            unchanged.append(asset.id)
        warnings += field_warnings(asset, entity, change, differ) if entity else ()
        warnings += mark_warnings(asset, entity, differ)
    warnings += capability_warnings((asset.marks for asset in wanted.assets), existing.vocabulary.capabilities, request)
    warnings += (*overdue_warnings(orphans.overdue, ()), *_retention_warnings(orphans.retained, absence, prefix))

    former = former_collection_notes(leaving, staying)
    notes = (
        differ.change(Asset(each.id, {FORMER_COLLECTIONS: former[each.guid]}), each)
        for each in staying
        if each.guid in former
    )
    due = {entity.id for entity in orphans.due.values()}
    unasked = orphans.due.values() if policy.grace_days and request.deletes_unattended else ()
    instance, stored_instance = pairs[0]
    return ScanPlan(
        differ=differ,
        opening=tuple(filter(None, notes)),
        changes=(*changes, *orphans.changes),
        moves=moves_to((entity, existing.collection or "") for entity in moving.values()),
        deletion_waves=children_first(leaving),
        reason_to_spare=LastCheck((*orphans.stale, *unasked)),
        is_curated=lambda entity: bool(at_risk.curation(entity)),
        unchanged=tuple(unchanged),
        collection=existing.collection,
        obsolete=tuple(orphans.obsolete.values()),
        due=tuple(orphans.due.values()),
        stale=tuple(orphans.stale),
        retained=tuple(orphans.retained),
        curation_at_risk=at_risk.curation,
        emptied=_emptied_schemas(due, wanted),
        warnings=tuple(warnings),
        policy=policy,
        address=str(instance.attributes[ADDRESS]),
        recorded_address=stored_instance.attributes.get(ADDRESS) if stored_instance else None,
        unproven=tuple(sorted(id_ for id_ in due if id_.parent not in due and not absence.is_provably_dropped(id_))),
    )


def _without_description_over_a_stewards(asset: Asset, entity: Entity | None) -> Asset:
    """An old account's types have no `userDescription`, to which the steward's text would otherwise move."""
    if not (entity and "description" in stewards_fields(entity)):
        return asset
    return asset._replace(attributes={name: value for name, value in asset.attributes.items() if name != "description"})


def _differ(pairs: Pairs, existing: Existing, request: SyncRequest, prefix: str) -> Differ:
    known = (*existing.entities, *existing.neighbours)
    targets: dict[AssetId, Target] = {entity.id: entity.guid for entity in known}
    targets |= {asset.id: entity.guid if entity else asset.id for asset, entity in pairs}
    return Differ(
        prefix=prefix,
        vocabulary=existing.vocabulary,
        targets=targets,
        # The differ removes a link only if its target cannot be hidden. A key that was read hides none of its columns.
        rights=Rights(server_admin=True),
        ids={entity.guid: entity.id for entity in known},
        names={entity.guid: entity.qualified_name for entity in known},
        placements=_placements(pairs, existing, request),
        follows_source=True,
        origin=f"the source {request.source}",
    )


def _placements(pairs: Pairs, existing: Existing, request: SyncRequest) -> dict[AssetId, str | None]:
    """A new asset goes where it was deleted from, or else joins its parent. The request places new schemas."""
    placed: dict[AssetId, str | None] = dict(existing.placements)
    for entity in (entity for entity in existing.entities if FORMER_COLLECTIONS in entity.attributes):
        placed |= former_collections(entity)
    for asset, stored in pairs:
        if existing.collection and asset.id.kind in (Kind.INSTANCE, Kind.SCHEMA):
            placed[asset.id.folded] = existing.collection
        elif stored and asset.id.kind.children and not request.move_assets:
            placed[asset.id.folded] = stored.collection
    return placed


def _emptied_schemas(due: Iterable[AssetId], wanted: ScannedAssets) -> tuple[str, ...]:
    """A database that is being restored answers just as one whose tables were all dropped."""
    with_tables = {table.database for table in wanted.tables}
    return tuple(sorted({str(id_.schema) for id_ in due if id_.folded.database not in with_tables}))


def _retention_warnings(retained: Sequence[Entity], absence: ScanAbsence, prefix: str) -> Iterator[SyncWarning]:
    unrestored = (entity.id for entity in retained if RESTORED_AT not in entity.attributes)
    for (database, is_excluded), number in Counter(
        (id_.database, absence.is_excluded(id_)) for id_ in unrestored
    ).items():
        name, assets = AssetId(Kind.SCHEMA, database).qualified(prefix), counted(number, "asset")
        if is_excluded:
            yield SyncWarning(
                "excluded",
                name,
                f'The scan leaves out {assets} that the catalog has. To remove them, send "prune": true.',
            )
        else:
            yield SyncWarning(
                "assets_kept", name, f"The scan keeps {assets} that the database did not show, but may be hiding."
            )
