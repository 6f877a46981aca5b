"""Matches each asset with its entity."""

from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import chain

from bridge.mapping.desired import Desired
from bridge.model.asset import Asset
from bridge.model.entity import Entity
from bridge.model.names import AssetId, Target
from bridge.planning.change import Differ
from bridge.planning.column_processes import column_processes
from bridge.planning.existing import Existing
from bridge.planning.processes import Process, processes_of
from bridge.planning.renames import Renames, pair_by_name
from metamodel import Kind

Pairs = list[tuple[Asset, Entity | None]]


def pair(assets: Sequence[Asset], entities: Sequence[Entity], renames: Renames) -> Pairs:
    return list(zip(assets, pair_by_name([asset.id for asset in assets], entities, renames), strict=True))


def pair_processes(
    desired: Desired, existing: Existing, differ: Differ, renames: Renames, to_delete: Container[Target]
) -> list[Process]:
    """Makes the processes, and pairs each with its entity. `to_delete` holds the guids that the plan will delete."""
    of_views = view_processes(desired, existing, differ, renames, to_delete)
    if existing.vocabulary.capabilities.shows_column_mapping:
        return of_views
    stored = [entity for entity in existing.entities if entity.id.makes_column]
    return [*of_views, *column_processes(desired.flows, of_views, stored, renames, differ, existing.outside, to_delete)]


def view_processes(
    desired: Desired, existing: Existing, differ: Differ, renames: Renames, to_delete: Container[Target]
) -> list[Process]:
    """As `pair_processes`, without the process that some catalogs need for each column."""
    stored: dict[AssetId | None, dict[str, Entity]] = defaultdict(dict)
    views = {flow.id for flow in desired.flows}
    views_by_folded = {view.folded: view for view in views}
    processes = [
        entity for entity in existing.entities if entity.id.kind is Kind.PROCESS and not entity.id.makes_column
    ]
    # If two processes differ only in case, the one that spells the view's name exactly sorts last, and is used.
    processes.sort(key=lambda entity: entity.id._replace(kind=Kind.VIEW, detail="") in views)
    for entity in processes:
        view = renames.current_id(entity)._replace(kind=Kind.VIEW, detail="")
        stored[view if view in views else views_by_folded.get(view.folded)][entity.id.detail] = entity
    return [
        process
        for flow in desired.flows
        for process in processes_of(flow, desired.process_marks[flow.id], stored[flow.id], differ, existing, to_delete)
    ]


def make_differ(desired: Desired, existing: Existing, pairs: Pairs) -> Differ:
    # Most entities are columns. Only policies and Atlas's processes link to them, so the differ can often skip them.
    ids = chain((asset.id for asset in desired.assets), (entity.id for entity in existing.entities))
    has_policies = any(asset_id.kind is Kind.POLICY for asset_id in ids)
    skipped_kind = Kind.COLUMN if existing.vocabulary.capabilities.shows_column_mapping and not has_policies else None
    known = [entity for entity in (*existing.entities, *existing.neighbours) if entity.id.kind is not skipped_kind]
    pairs = [(asset, entity) for asset, entity in pairs if asset.id.kind is not skipped_kind]
    targets: dict[AssetId, Target] = {entity.id: entity.guid for entity in known}
    targets |= {asset.id: entity.guid if entity else asset.id for asset, entity in pairs}
    # A steward may have edited a qualified name, but the column mappings still have the one that the bridge wrote.
    names = {entity.guid: entity.id.qualified(desired.prefix) for entity in known}
    names |= {entity.guid: asset.id.qualified(desired.prefix) for asset, entity in pairs if entity}
    return Differ(
        prefix=desired.prefix,
        rights=desired.estate.rights,
        targets={asset_id.folded: target for asset_id, target in targets.items()} | targets,
        ids={entity.guid: entity.id for entity in known},
        names=names | dict(existing.outside.names),
        vocabulary=existing.vocabulary,
        infers_values=desired.estate.source.infers_values,
        shows_literals=desired.estate.shows_literals,
    )
