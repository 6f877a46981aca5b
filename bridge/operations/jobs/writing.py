"""Reads the catalog, plans the processes of some jobs, and hands the plans to the writer."""

import time
from collections.abc import Sequence
from dataclasses import replace

from bridge.catalog.collections import find_collection
from bridge.catalog.definitions import has_type
from bridge.catalog.entities import Detail
from bridge.catalog.http import CatalogError
from bridge.catalog.jobs import read_datasets, read_processes
from bridge.catalog.types import plan_types
from bridge.config.settings import Settings
from bridge.mapping.job_datasets import DatasetNames
from bridge.mapping.jobs import process_id
from bridge.model.errors import BridgeError, SyncWarning
from bridge.model.job_backlog import TrackedStep
from bridge.model.jobs import UNCONFIRMED
from bridge.model.names import SERVER
from bridge.operations.catalog_run import CatalogRun, apply_or_show
from bridge.operations.failures import explain
from bridge.operations.workspace import Workspace
from bridge.outputs.plan_report import PlanReport
from bridge.planning.binding import refuse_newer_format
from bridge.planning.existing import Vocabulary
from bridge.planning.jobs import Datasets, plan_jobs
from bridge.planning.placeholders import containers_of, plan_placeholders
from bridge.planning.plan import Plan
from bridge.state.jobs import JobStore
from metamodel import Kind

_MAX_ISOLATED = 20
"""If so many processes fail each on its own, the cause is not in the processes."""


def write_steps(
    run: CatalogRun, settings: Settings, store: JobStore, steps: Sequence[TrackedStep], report: PlanReport
) -> bool:
    """Returns whether any lineage was to change. The caller holds the store's lock, unless it is a dry run.

    One process may fail a whole attempt, as when the app may not use its collection. Halving finds it.
    """
    batches, isolated, changes_lineage = [steps], 0, False
    while batches:
        batch = batches.pop()
        with run.workspace() as workspace:
            attempt = _Attempt(settings, workspace, store, report)
            try:
                attempt.write(batch)
            except Exception as error:
                is_forbidden = isinstance(error, CatalogError) and error.http_status == 403
                may_be_one = attempt.has_started and (is_forbidden or not isinstance(error, BridgeError))
                if not may_be_one or isolated >= _MAX_ISOLATED or run.stop.is_set():
                    raise
                if len(batch) > 1:
                    batches += (batch[len(batch) // 2 :], batch[: len(batch) // 2])
                else:
                    isolated += 1
                    attempt.set_aside(batch[0], explain(error, run.stop))
        changes_lineage |= attempt.changes_lineage
    report.warnings = list(dict.fromkeys(report.warnings))
    return changes_lineage


class _Attempt:
    def __init__(self, settings: Settings, workspace: Workspace, store: JobStore, report: PlanReport) -> None:
        self._settings, self._workspace, self._store, self._report = settings, workspace, store, report
        entities = workspace.entities
        view_type = entities.metamodel.type_name(Kind.VIEW)
        self._names = DatasetNames(settings.linking, settings.denodo.address, view_type, settings.jobs.mounts)
        self.changes_lineage = False
        self.has_started = False
        """Whether it has got past what all processes need, such as the types."""

    def set_aside(self, tracked: TrackedStep, error: BridgeError) -> None:
        name = process_id(tracked.step.job, tracked.step.output).qualified(self._settings.prefix)
        self._report.failed.append(name)
        self._report.warnings.append(SyncWarning("asset_rejected", name, error.message))
        self._report.error = error
        if not self._report.dry_run:
            self._store.update([tracked.after_writing(tracked.unlinked, error.message, time.time())])

    def write(self, steps: Sequence[TrackedStep]) -> None:
        """A process that the catalog refuses is reported, and holds no other back."""
        settings, entities, report = self._settings, self._workspace.entities, self._report
        rules = replace(settings.rules, tags={})  # Tags come only from Denodo.
        types = plan_types(entities.http, entities.metamodel, rules)
        collection = self._collection(types.missing)
        apply_or_show(self._workspace, Plan(differ=self._workspace.differ), report, types)
        self.has_started = True
        ids = [process_id(each.step.job, each.step.output) for each in steps]
        stored = {} if entities.metamodel.type_name(Kind.JOB) in types.missing else read_processes(entities, ids)
        lookups = {dataset: self._names.lookup(dataset) for each in steps for dataset in each.step.datasets}
        datasets = read_datasets(entities, lookups, stored.values())
        if settings.jobs.makes_placeholders and self._make_placeholders(steps, datasets, collection):
            datasets = read_datasets(entities, lookups, stored.values())
        plan = plan_jobs(
            (each.step for each in steps),
            stored,
            datasets,
            rules,
            Vocabulary(entities.http.capabilities, lengths=types.lengths),
            prefix=settings.prefix,
            collection=collection,
        )
        self.changes_lineage |= plan.changes_lineage
        report.warnings += plan.warnings
        self._apply(plan)
        if not report.dry_run:
            refusals = {each.asset: each.message for each in report.warnings if each.code == "asset_rejected"}
            # An overflow's name is that of its main process, with a number after it.
            refusals |= {str(name).rpartition("-")[0]: reason for name, reason in refusals.items()}
            self._store.update(
                each.after_writing(plan.unlinked[id_], refusals.get(id_.qualified(settings.prefix)), time.time())
                for id_, each in zip(ids, steps, strict=True)
            )

    def _collection(self, missing_types: Sequence[str]) -> str | None:
        """The app may write where the server's asset is. It may only be allowed to read a scanned table."""
        entities = self._workspace.entities
        has_servers = entities.metamodel.type_name(Kind.SERVER) not in missing_types
        server = next(entities.by_name([SERVER], Detail.BARE), None) if has_servers else None
        if server and (refusal := refuse_newer_format(server)):
            raise refusal
        collection, warnings = find_collection(entities.http, self._settings.jobs.collection)
        self._report.warnings += warnings
        return collection or (server.collection if server else None)

    def _make_placeholders(self, steps: Sequence[TrackedStep], datasets: Datasets, collection: str | None) -> bool:
        """Each is made once, for a run that has just succeeded. So an asset that someone has deleted stays so."""
        http, made_before, wanted = self._workspace.entities.http, self._store.placeholders(), {}
        succeeded = (each.step for each in steps if each.is_waiting and each.step.inputs.time != UNCONFIRMED)
        named = (dataset for step in succeeded for dataset in step.datasets)
        for dataset in filter(datasets.is_absent, dict.fromkeys(named)):
            name = next((each for each in self._names.placeholders(dataset) if has_type(http, each.type_name)), None)
            if name and name.qualified_name not in made_before:
                wanted[name] = dataset
        containers = self._workspace.entities.by_name(containers_of(self._settings.prefix, wanted), Detail.BARE)
        self._apply(plan_placeholders(self._workspace.differ, wanted, containers, collection))
        if self._report.dry_run or not wanted:
            return False
        self.changes_lineage = True
        self._store.add_placeholders({name.qualified_name for name in wanted} - set(self._report.failed))
        return True

    def _apply(self, plan: Plan) -> None:
        try:
            apply_or_show(self._workspace, plan, self._report)
        except BridgeError as error:
            if error.code != "assets_rejected":
                raise
            self._report.error = error
