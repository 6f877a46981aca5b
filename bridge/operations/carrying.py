"""Copies curation from one view, database or prefix to another."""

from dataclasses import replace

from bridge.catalog.destination import read_destination
from bridge.catalog.entities import Detail, Entities
from bridge.catalog.outside import find_outside
from bridge.catalog.prefix_reader import read_assets
from bridge.mapping.linking import Candidate, ExternalLookup
from bridge.model.errors import Rejected
from bridge.model.names import AssetId, parse
from bridge.model.snapshot import Synced
from bridge.operations.catalog_run import CatalogRun, apply_or_show, perform
from bridge.operations.saving import read_records
from bridge.outputs.plan_report import PlanReport
from bridge.planning.transfer.carrying import Place, plan_carry, twin_id
from bridge.planning.transfer.outline import outline_of
from metamodel import Kind

_PARTS_AFTER_PREFIX = {Kind.VIEW: 3, Kind.TABLE: 3, Kind.DATABASE: 1, Kind.SERVER: 0}


def carry(run: CatalogRun, from_name: str, to_name: str, *, overwrites: bool = False) -> PlanReport:
    with run.workspace() as workspace:
        source, target = (_find_place(workspace.entities, name) for name in (from_name, to_name))
    if source.root.kind is not target.root.kind or str(source) == str(target):
        advice = "Name two different views, two databases or two prefixes"
        raise Rejected("invalid_request", f"Curation cannot be carried from {source} to {target}. {advice}.")

    def work(report: PlanReport) -> None:
        with replace(run, prefix=source.prefix).workspace() as origin:
            found = read_assets(origin.entities, source.has_database, _leads(source, run))
            chosen = [entity for entity in found.entities if source.holds(entity.id)]
            records = [
                record for record in read_records(origin, found, chosen, report.warnings)[1] if record.is_curated
            ]
        outline = outline_of(record.model_copy(update={"synced": Synced()}) for record in records)
        linked = (twin_id(asset_id, source, target) for asset_id in outline.linked)
        elsewhere = [asset_id for asset_id in linked if not target.has_database(asset_id.database)]
        found = read_assets(workspace.entities, target.has_database, _leads(target, run))
        found = found._replace(neighbours=(*found.neighbours, *workspace.entities.by_name(elsewhere, Detail.BARE)))
        destination = read_destination(workspace.entities, found, outline)
        plan = plan_carry(records, source, target, destination, overwrites=overwrites)
        report.warnings += plan.warnings
        apply_or_show(workspace, plan, report)

    # The locks are those of the prefix that is written to. The history is that of the settings.
    with replace(run, prefix=target.prefix).workspace() as workspace:
        request = {"from": str(source), "to": str(target), "overwrite": overwrites}
        return perform(run, workspace, "carry", request, [target.root.database] if target.root.database else None, work)


def _leads(place: Place, run: CatalogRun) -> list[AssetId]:
    """What to look up by name, in order to find all that is in the place."""
    return [place.root, place.root.parent] if place.root.parent else run.outside_denodo()


def _find_place(entities: Entities, name: str) -> Place:
    """A name may lack the prefix of the settings. Only the catalog knows where another prefix ends."""
    names = name.rstrip("/"), f"{entities.prefix}/{name}"
    kinds = {
        Candidate(entities.metamodel.type_name(kind), each): kind for each in names for kind in _PARTS_AFTER_PREFIX
    }
    outside = find_outside(entities, [ExternalLookup(tuple(kinds))], {})
    for candidate, kind in kinds.items():
        if guid := outside.guids.get(candidate):
            prefix = outside.names[guid].rsplit("/", _PARTS_AFTER_PREFIX[kind])[0]
            if root := parse(prefix, kind, outside.names[guid]):
                return Place(prefix, root)
    advice = (
        "Write it as a sync's reply does, percent-encoded: DATABASE/views/VIEW, DATABASE, or a whole qualified name"
    )
    raise Rejected("unknown_asset", f'The catalog has no view, database or prefix "{name[:200]}". {advice}.')
