"""Brings back what a run deleted."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.catalog.entities import Entities, open_catalog
from bridge.catalog.snapshots import from_archive
from bridge.catalog.surroundings import read_surroundings
from bridge.catalog.writer.upserts import UnknownCollection
from bridge.catalog.writer.writer import Writer
from bridge.config.catalog import CatalogSettings
from bridge.model.adoption import element_of
from bridge.model.curation import Mark, MarkKind
from bridge.model.entity import Entity, Receipt
from bridge.model.errors import Rejected
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.operations.failures import explain
from bridge.operations.recording.entry import Entry, timestamp
from bridge.operations.recovery import close_cut_off_runs
from bridge.operations.run import RunControl
from bridge.outputs.restore_report import RestoreReport
from bridge.planning.restore import RestorePlan, plan_restore
from bridge.planning.survivors import Survivors
from bridge.runtime.log import RUN_ID
from bridge.state.archive import Archive, RunArchive
from bridge.state.history import History
from bridge.state.journal import Journal
from bridge.state.locks import hold_databases
from bridge.state.records import RunRecord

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
    context = RUN_ID.set(run.id)
    try:
        close_cut_off_runs(run.catalog, run.prefix, run.state_dir)
        archive = Archive(run.state_dir, run.prefix)
        with open_catalog(run.catalog, run.prefix, run.stop) as entities:
            chosen = _choose(run, entities, archive)
            databases = {_element_id(entity).database for entity in chosen}
            with nullcontext() if run.dry_run else hold_databases(run.state_dir, run.prefix, databases):
                return _restore_on_record(run, entities, archive, chosen)
    finally:
        RUN_ID.reset(context)


def _restore_on_record(run: RestoreRun, entities: Entities, archive: Archive, chosen: list[Entity]) -> RestoreReport:
    request = {"run": run.deleting_run, "assets": list(run.names)} | ({"dryRun": True} if run.dry_run else {})
    record = RunRecord(
        id=run.id, kind="restore", status="running", caller=run.caller, request=request, started=timestamp()
    )
    entry, report = Entry(History(run.state_dir, run.prefix), record), RestoreReport(run.id, run.dry_run)
    entry.step("restoring")
    run.recorded.set()

    def advance(done: int, planned: int) -> None:
        entry.advance(done, planned)
        if run.progress:
            run.progress(done, planned)

    try:
        writer = Writer(entities, run.catalog.batch_size, RunArchive(archive, run.id), advance)
        bring_back(entities, writer, archive, chosen, report)
    except Exception as error:
        report.error = explain(error, run.stop)
    reply = report.to_json()
    record.status, record.code, record.message = report.status, reply.get("code"), reply.get("message")
    record.counts = {"created": len(report.recreated), "updated": len(report.merged), "warnings": len(report.warnings)}
    entry.end(json.dumps(reply), {})
    log.info("Restore of run %s: %s (run %s)", run.deleting_run, report.status, run.id)
    return report


def bring_back(
    entities: Entities, writer: Writer, archive: Archive, chosen: Sequence[Entity], report: RestoreReport
) -> None:
    """Reads, plans and applies. It starts from what the catalog holds, so running it again finishes it."""
    deleted, names = archive.deleted_guids(), {entity.qualified_name for entity in chosen}
    wanted = {guid for guid, (name, _) in deleted.items() if name in names}
    restored_before = [
        entity
        for entity in (from_archive(entities, history) for history in archive.restored())
        if entity.guid in wanted or any(link.target in wanted for link in entity.relations)
    ]
    # If the bridge has deleted the restored entity again, the later snapshot has the newer curation.
    receipts = {
        guid: receipt._replace(guid=None) if receipt.guid in deleted else receipt
        for guid, receipt in archive.receipts().items()
    }
    lost_collections: set[str] = set()
    while True:
        surroundings = read_surroundings(entities, chosen, restored_before, deleted)
        lost_collections |= surroundings.lost_collections
        surroundings = replace(surroundings, lost_collections=lost_collections, receipts=receipts)
        plan, outcome = plan_restore(chosen, restored_before, surroundings, entities.prefix, timestamp()), Outcome()
        try:
            if not report.dry_run:
                writer.apply(plan, outcome)
            break
        except UnknownCollection as error:
            # An app that may not list the collections learns only by writing that one is gone.
            if error.collection in lost_collections:
                raise
            lost_collections.add(error.collection)
        finally:
            report.add(plan, outcome)
    if not report.dry_run:
        archive.mark_restored(dict(_receipts([*chosen, *restored_before], plan, outcome, surroundings.survivors)))


def _receipts(
    archived: Sequence[Entity], plan: RestorePlan, outcome: Outcome, survivors: Survivors
) -> Iterator[tuple[str, Receipt]]:
    for old in archived:
        if asset_id := plan.ids.get(old.guid):
            successor = survivors.named(asset_id)
            refused = outcome.refused.get(asset_id, {})
            # A refused link has its target's new guid, so it is recognised by its type.
            titles = {mark.title for mark in refused if mark.kind is MarkKind.LINK}
            owed: set[Mark] = {*plan.owed[old.guid], *refused, *(mark for mark in old.marks if mark.title in titles)}
            yield old.guid, Receipt(successor.guid if successor else outcome.created.get(asset_id), frozenset(owed))


def _choose(run: RestoreRun, entities: Entities, archive: Archive) -> list[Entity]:
    archived = [from_archive(entities, history) for history in archive.deletions(run.deleting_run)]
    if not archived:
        message = f'{archive.file} has no deletions of a run "{run.deleting_run}" under {run.prefix}.'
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
