"""What the operations that need no Denodo share: the connection, the locks, the history and the report."""

import json
import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bridge.catalog.types import TypePlan
from bridge.config.catalog import CatalogSettings
from bridge.config.settings import Settings
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.model.redaction import hide_credentials
from bridge.operations.failures import explain
from bridge.operations.recording.entry import Entry
from bridge.operations.recovery import close_cut_off_runs
from bridge.operations.run import RunControl
from bridge.operations.workspace import Workspace, open_workspace
from bridge.outputs.plan_report import PlanReport
from bridge.planning.plan import Plan
from bridge.state.history import History
from bridge.state.jobs import JobStore
from bridge.state.records import RunKind

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class CatalogRun(RunControl):
    catalog: CatalogSettings
    prefix: str
    state_dir: Path
    sources: Collection[str] = ()
    """The names of the scanned sources in the settings. Any other is found only once the catalog's search has it."""
    dry_run: bool = True

    @classmethod
    def of(cls, settings: Settings, **options: Any) -> "CatalogRun":
        catalog, prefix, state_dir = settings.catalog, settings.prefix, settings.state_dir
        return cls(catalog=catalog, prefix=prefix, state_dir=state_dir, sources=list(settings.sources), **options)

    def outside_denodo(self) -> list[AssetId]:
        """The scanned sources and the jobs that are known here. No link from the server's asset leads to them."""
        return [*map(AssetId.scanned, self.sources), *JobStore(self.state_dir, self.prefix).process_ids()]

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        with (
            self.in_log(),
            open_workspace(self.catalog, self.prefix, self.state_dir, self, owns_every_kind=True) as workspace,
        ):
            yield workspace


def perform(
    run: CatalogRun,
    workspace: Workspace,
    kind: RunKind,
    request: dict[str, Any],
    databases: Collection[str] | None,
    work: Callable[[PlanReport], None],
) -> PlanReport:
    """Runs `work` under the locks of `databases`, or of all if that is None. Only a busy lock is raised."""
    close_cut_off_runs(run.catalog, run.prefix, run.state_dir)
    report = PlanReport(run.id, run.dry_run)
    with workspace.lock(databases, unless=run.dry_run or databases == ()):
        scope = {"databases": ["*"] if databases is None else sorted(databases), "dryRun": run.dry_run}
        entry = Entry(History(run.state_dir, run.prefix), run, kind, request | scope)
        entry.step("working")
        workspace.progress = entry.advance
        try:
            work(report)
        except Exception as error:
            report.error = explain(error, run.stop)
    _end(entry, report)
    return report


def record_afterwards(run: CatalogRun, kind: RunKind, report: PlanReport) -> None:
    """For a run that belongs in the history only if it has changed something."""
    _end(Entry(History(run.state_dir, run.prefix), run, kind, {"databases": [], "dryRun": False}), report)


def _end(entry: Entry, report: PlanReport) -> None:
    # The warnings quote stewards' texts.
    report.warnings = [
        replace(each, message=hide_credentials(each.message)) for each in (*report.warnings, *entry.warnings)
    ]
    record = entry.record
    record.status, record.message = report.status, report.message
    record.code = report.error.code if report.error else None
    lists = {"created": report.created, "updated": report.updated, "deleted": report.deleted}
    record.counts = {key: len(names) for key, names in lists.items()} | {"warnings": len(report.warnings)}
    entry.end(json.dumps(report.to_json()), {})
    log.info("%s %s: %s (run %s)", record.kind.capitalize(), report.status, report.message or report.summary, record.id)


def apply_or_show(workspace: Workspace, plan: Plan, report: PlanReport, types: TypePlan | None = None) -> None:
    outcome = Outcome()
    try:
        if not report.dry_run:
            workspace.apply(plan, outcome, types)
        report.definitions += types.names if types else ()
    finally:
        report.add(plan, outcome)
