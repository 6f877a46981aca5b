"""Takes jobs' events from files, for a job that cannot reach the service."""

import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from bridge.config.settings import Settings
from bridge.model.errors import BridgeError, Rejected, SyncWarning
from bridge.model.jobs import JobRun
from bridge.model.text import counted
from bridge.operations.catalog_run import CatalogRun, perform
from bridge.operations.jobs.merging import merged
from bridge.operations.jobs.writing import write_steps
from bridge.outputs.plan_report import PlanReport
from bridge.sources.jobs.documents import read_file
from bridge.sources.jobs.openlineage import read_event
from bridge.sources.jobs.spline import read_execution, read_plan
from bridge.state.jobs import JobStore, step_key


def write_jobs(run: CatalogRun, settings: Settings, files: Sequence[Path]) -> PlanReport:
    """It also compares the catalog with every job that the store knows, and so links what has appeared since."""
    store = JobStore(settings.state_dir, settings.prefix)
    reader = _Reader(store)
    events = [event for file in files for event in reader.events(file)]
    if files and not (events or reader.plans or reader.problems):
        raise Rejected("invalid_request", f"There is no event in {', '.join(map(str, files))}.")
    if reader.problems and not events:
        first = reader.problems[0]
        raise Rejected("invalid_event", f"No event could be read. {first.message}")

    def work(report: PlanReport) -> None:
        report.warnings += reader.problems
        now, (queued, last_queued) = time.time(), store.queued()
        runs, news = merged(store, [*queued, *events], now)
        if not run.dry_run:
            for plan in reader.plans.values():
                store.add_plan(plan, now)
            store.merge(last_queued, runs, news, now)
        steps = {step_key(each): each for each in (*store.all_steps(), *news)}
        if steps:
            write_steps(run, settings, store, list(steps.values()), report)
        if reader.problems and not report.error:
            skipped = counted(len(reader.problems), "event")
            raise BridgeError("invalid_event", f"{skipped} could not be read. Correct what the warnings name.")

    with run.workspace() as workspace, nullcontext() if run.dry_run else store.lock():
        return perform(run, workspace, "jobs", {"files": [file.name for file in files]}, (), work)


class _Reader:
    def __init__(self, store: JobStore) -> None:
        self._store = store
        self.plans: dict[str, JobRun] = {}
        self.problems: list[SyncWarning] = []

    def events(self, file: Path) -> Iterator[JobRun]:
        for line, value in read_file(file):
            for document in value if isinstance(value, list) else [value]:
                try:
                    yield from filter(None, [self._event(document)])
                except Rejected as error:
                    self.problems.append(SyncWarning(error.code, None, f"{file.name}, line {line}: {error.message}"))

    def _event(self, document: Any) -> JobRun | None:
        if isinstance(document, Rejected):
            raise document
        if isinstance(document, dict) and "operations" in document:
            plan = read_plan(document)
            self.plans[plan.id] = plan
            return None
        if isinstance(document, dict) and "planId" in document:
            return read_execution(document, lambda plan_id: self.plans.get(plan_id) or self._store.plan(plan_id))
        return read_event(document)
