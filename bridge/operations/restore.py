"""Brings back what a run deleted."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.catalog.archiving import from_archive
from bridge.catalog.surroundings import read_surroundings
from bridge.catalog.writer.upserts import UnknownCollection
from bridge.config.catalog import CatalogSettings
from bridge.model.adoption import element_of
from bridge.model.entity import Entity
from bridge.model.errors import Rejected
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.operations.failures import explain
from bridge.operations.recording.entry import Entry, timestamp
from bridge.operations.recovery import close_cut_off_runs
from bridge.operations.run import RunControl
from bridge.operations.workspace import Workspace, open_workspace
from bridge.outputs.restore_report import RestoreReport
from bridge.planning.aside import is_aside
from bridge.planning.restore import plan_restore, related
from bridge.state.history import History
from bridge.state.journal import Journal

log = logging.getLogger(__name__)


@dataclass
class RestoreRun(RunControl):
    catalog: CatalogSettings
    prefix: str
    state_dir: Path
    deleting_run: str
    names: Sequence[str] = ()
    """Limits it to these assets, with their children and their parents."""
    dry_run: bool = False


def restore(run: RestoreRun) -> RestoreReport:
    """Raises if the request is wrong or its databases are busy. Any later failure is in the report."""
    with run.in_log(), open_workspace(run.catalog, run.prefix, run.state_dir, run, owns_every_kind=True) as workspace:
        close_cut_off_runs(run.catalog, run.prefix, run.state_dir)
        chosen, report = _choose(run, workspace), RestoreReport(run.id, run.dry_run)
        with workspace.lock({_element_id(entity).database for entity in chosen}, unless=run.dry_run):
            request = {"run": run.deleting_run, "assets": list(run.names), "dryRun": run.dry_run}
            entry = Entry(History(run.state_dir, run.prefix), run, "restore", request)
            entry.step("restoring")
            workspace.progress = entry.advance
            try:
                bring_back(workspace, chosen, report)
            except Exception as error:
                report.error = explain(error, run.stop)
        record, reply = entry.record, report.to_json()
        record.status, record.code, record.message = report.status, reply.get("code"), reply.get("message")
        record.counts = {
            "created": len(report.recreated),
            "updated": len(report.merged),
            "warnings": len(report.warnings),
        }
        entry.end(json.dumps(reply), {})
        log.info("Restore of run %s: %s (run %s)", run.deleting_run, report.status, run.id)
    return report


def bring_back(workspace: Workspace, chosen: Sequence[Entity], report: RestoreReport) -> None:
    """Reads, plans and applies. It starts from what the catalog holds, so running it again finishes it."""
    entities, lost_collections = workspace.entities, set[str]()
    deleted, receipts = workspace.archive.deleted_guids(), workspace.archive.receipts()
    restored_before = [from_archive(entities, history) for history in workspace.archive.restored()]
    restored_before = related(restored_before, chosen, deleted)
    pasts = workspace.pasts(chosen, report.warnings)
    while True:
        surroundings = replace(read_surroundings(entities, chosen, restored_before, deleted, receipts), pasts=pasts)
        surroundings.lost_collections.update(lost_collections)
        plan, outcome = plan_restore(chosen, restored_before, surroundings, entities.prefix, timestamp()), Outcome()
        try:
            if not report.dry_run:
                workspace.apply(plan, outcome)
                workspace.archive.mark_restored(plan.receipts([*chosen, *restored_before], outcome))
            return
        except UnknownCollection as error:
            # An app that may not list the collections learns only by writing that one is gone.
            if error.collection in lost_collections:
                raise
            lost_collections.add(error.collection)
        finally:
            report.add(plan, outcome)


def _choose(run: RestoreRun, workspace: Workspace) -> list[Entity]:
    # The twin in a late rename lives on in the asset that took its place.
    archived = [entity for entity in workspace.deleted_by(run.deleting_run) if not is_aside(entity.id)]
    if not archived:
        message = f'{workspace.archive.file} has no deletions of a run "{run.deleting_run}" under {run.prefix}.'
        raise Rejected("unknown_run", f"{message} Without a run, this command lists them.")
    is_retirement = run.deleting_run in Journal(run.state_dir, run.prefix).retirements()
    if not (is_retirement or all(entity.id.is_ours for entity in archived)):
        raise Rejected("unknown_run", f"Run {run.deleting_run} was under another type prefix. Nothing was written.")

    by_name, named = {fold(entity.qualified_name): entity for entity in archived}, set()
    for name in run.names:
        if not (entity := by_name.get(fold(name)) or by_name.get(fold(f"{run.prefix}/{name}"))):
            raise Rejected("unknown_asset", f"Run {run.deleting_run} did not delete {name}. Nothing was written.")
        named.add(_element_id(entity))
    ancestors = {ancestor for asset_id in named for ancestor in _with_ancestors(asset_id)}
    return [
        entity
        for entity in archived
        if not named or _element_id(entity) in ancestors or _with_ancestors(_element_id(entity)) & named
    ]


def _element_id(entity: Entity) -> AssetId:
    """An old asset's own name says nothing of its parent, so the element that it stands for takes its place."""
    return (entity.id if entity.id.is_ours else element_of(entity)).folded


def _with_ancestors(asset_id: AssetId | None) -> set[AssetId]:
    """The asset and its ancestors."""
    return {asset_id, *_with_ancestors(asset_id.parent)} if asset_id else set()
