"""Deletes all that the bridge wrote under its prefix, or in some databases."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from bridge.catalog.prefix_reader import ALL_SEARCHED, read_assets
from bridge.mapping.jobs import process_id
from bridge.model.errors import BridgeError, SyncWarning
from bridge.model.estate import fold
from bridge.model.names import SERVER, AssetId
from bridge.model.policy import DeletionPolicy
from bridge.model.text import counted
from bridge.operations.catalog_run import CatalogRun, apply_or_show, perform
from bridge.outputs.plan_report import PlanReport
from bridge.planning.purge import plan_purge
from bridge.state.history import History
from bridge.state.jobs import JobStore
from metamodel import Kind


def purge(run: CatalogRun, databases: Sequence[str], policy: DeletionPolicy, *, is_forced: bool = False) -> PlanReport:
    """`@NAME` stands for a scanned source, and `@jobs` for the jobs. Without `databases`, it takes the whole prefix."""
    named = set(map(fold, databases))

    def in_scope(database: str) -> bool:
        return not named or fold(database) in named or (database[:1] == "@" and database.partition(".")[0] in named)

    def work(report: PlanReport) -> None:
        mentioned = [
            AssetId.scanned(fold(name[1:])) if name[:1] == "@" else AssetId(Kind.DATABASE, name) for name in databases
        ]
        found = read_assets(workspace.entities, in_scope, [*mentioned, *run.outside_denodo()], ALL_SEARCHED)
        server = [entity for entity in found.entities if named and entity.id == SERVER]
        entities = [entity for entity in found.entities if not (named and entity.id == SERVER)]
        present = {fold(entity.id.database) for entity in entities}
        message = "The catalog has nothing there. If that is a surprise, check the name."
        present |= {name.partition(".")[0] for name in present if name[:1] == "@"}
        places = [database for database in mentioned if fold(database.database) not in present]
        for place in places if named or entities else [SERVER]:
            report.warnings.append(SyncWarning("nothing_to_purge", place.qualified(run.prefix), message))

        differ = replace(workspace.differ, pasts=workspace.pasts(entities, report.warnings))
        plan = plan_purge(entities, [*found.neighbours, *server], differ, policy, is_forced=is_forced)
        report.warnings += plan.warnings
        if run.dry_run or not plan.refusal:
            apply_or_show(workspace, plan, report)
        if plan.refusal:
            raise plan.refusal
        if left := len(plan.deletions) - len(report.deleted):
            raise BridgeError("assets_kept", f"{counted(left, 'asset')} changed during the purge, and stayed.")
        if not run.dry_run:
            steps = (
                each for each in jobs.all_steps() if in_scope(process_id(each.step.job, each.step.output).database)
            )
            jobs.forget(steps, report.deleted)
            history = History(run.state_dir, run.prefix)
            for name in databases or [state.name for state in history.databases()]:
                history.forget_database(name)

    jobs = JobStore(run.state_dir, run.prefix)
    with run.workspace() as workspace, nullcontext() if run.dry_run else jobs.lock():
        return perform(run, workspace, "purge", {"forceDeletion": is_forced}, databases or None, work)
