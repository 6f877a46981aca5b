"""One sync, in six steps. Every front calls `sync`."""

import gc
import logging
import secrets
import shlex
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, partial

from bridge.assets.desired import desired_assets
from bridge.catalog.entities import Entities
from bridge.catalog.estimate import estimate
from bridge.catalog.existing import Survey, read_catalog, survey_catalog
from bridge.catalog.http import Http
from bridge.catalog.impact import find_impact
from bridge.catalog.types import TypePlan
from bridge.catalog.writer import Progress, Writer
from bridge.config.settings import Settings
from bridge.denodo.reader import read_estate
from bridge.errors import BridgeError, Halted, SyncWarning
from bridge.estate import Estate, ViewRef, fold
from bridge.outcome import Outcome
from bridge.plan.guards import check
from bridge.plan.plan import Plan, make_plan
from bridge.report import Reply, report_outcome, report_plan
from bridge.request import SyncRequest
from bridge.runs.archive import Archive
from bridge.runs.locks import hold_databases
from bridge.runs.prefixes import remember_prefix, remembered_prefixes
from metamodel import Metamodel

log = logging.getLogger(__name__)


@dataclass
class Run:
    """One sync, and how far it got."""

    settings: Settings
    request: SyncRequest
    stop: threading.Event = field(default_factory=threading.Event)
    progress: Progress | None = None
    started: datetime = field(default_factory=partial(datetime.now, UTC))
    types: TypePlan | None = None
    plan: Plan | None = None
    outcome: Outcome = field(default_factory=Outcome)

    @cached_property
    def id(self) -> str:
        return f"{self.started:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def sync(run: Run) -> Reply:
    """Never raises: whatever happens is in the reply."""
    settings, request = run.settings, run.request
    gc.set_threshold(200_000, 20, 100)  # A sync makes millions of values and few cycles.
    try:
        lock = nullcontext() if request.dry_run else hold_databases(settings.state_dir, settings.prefix, request)
        with lock, Http(settings.catalog, run.stop) as http:
            reply = _six_steps(run, Entities(http, Metamodel(settings.catalog.type_prefix), settings.prefix))
    except BridgeError as error:
        reply = report_outcome(run.plan, run.outcome, error)
        if request.dry_run and isinstance(error, Halted):
            reply.status = "planned"
    except Exception as error:
        log.exception("The sync met a fault in the bridge")
        message = f"The bridge met a fault of its own ({type(error).__name__}). Please report it, with the log."
        reply = report_outcome(run.plan, run.outcome, BridgeError("internal_error", message))
    reply.run_id = run.id
    _log(reply)
    return reply


def _six_steps(run: Run, entities: Entities) -> Reply:
    settings, request, outcome = run.settings, run.request, run.outcome
    archive = Archive(settings.state_dir, settings.prefix)

    estate, survey = _read_both(run, entities)
    desired = desired_assets(estate, settings.prefix, settings.catalog_url, settings.linking, settings.rules)

    run.types = survey.types
    existing = read_catalog(entities, survey, desired, request, remembered_prefixes(settings.state_dir))

    run.plan = plan = make_plan(desired, existing, request, request.policy(settings.deletion), run.started)
    outcome.impact = find_impact(entities, plan)
    outcome.warnings += _archived_curation(plan, archive)

    refusal = check(plan, estate, existing, request)
    if request.dry_run:
        return report_plan(plan, outcome, refusal, estimate(plan, settings.catalog.batch_size))

    if not refusal:
        remember_prefix(settings.state_dir, settings.prefix)
        # The reply needs the plan's checksum, which can be worked out while the writes wait.
        threading.Thread(target=lambda: plan.id, daemon=True).start()
        writer = Writer(entities, outcome, settings.catalog.batch_size, run.progress)
        writer.apply(run.types, plan, partial(archive.store, run.id))
        _export(run, estate)

    return report_outcome(plan, outcome, refusal)


def _read_both(run: Run, entities: Entities) -> tuple[Estate, Survey]:
    """At once, until Denodo's single views are due: the catalog says which of them need no query."""
    settings, request = run.settings, run.request
    with ThreadPoolExecutor(1) as beside:
        survey = beside.submit(survey_catalog, entities, request, settings.rules)

        def caches() -> Mapping[ViewRef, str]:
            return survey.result().lineage_caches()

        try:
            filters = settings.rules.filters
            estate = read_estate(settings.denodo, request.asks_for, filters, run.stop, caches, full=request.full)
        except BaseException as error:
            entities.http.abandon(error)
            raise
    return estate, survey.result()


def _archived_curation(plan: Plan, archive: Archive) -> Iterator[SyncWarning]:
    new = [change.asset.id for change in plan.changes if change.entity is None]
    try:
        runs = archive.curated() if new else {}
    except BridgeError as error:
        yield SyncWarning(error.code, None, error.message)
        return
    for name in (one.qualified(plan.differ.prefix) for one in (new if runs else ())):
        if run_id := runs.get(fold(name)):
            advice = (
                f"After this sync, put it back with: denodo-purview-bridge restore {run_id} --asset {shlex.quote(name)}"
            )
            yield SyncWarning(
                "curation_archived", name, f"It was deleted before, and its curation is in the archive. {advice}"
            )


def _export(run: Run, estate: Estate) -> None:
    settings = run.settings
    if settings.openlineage.file or settings.openlineage.url:
        # Imported here because it is slow to load, and most syncs do without it.
        from bridge.openlineage.delivery import deliver
        from bridge.openlineage.events import events_of

        try:
            deliver(events_of(estate, settings.prefix, settings.linking), settings.openlineage, run.stop)
        except BridgeError as error:
            run.outcome.warnings.append(SyncWarning("openlineage_failed", None, error.message))


def _log(reply: Reply) -> None:
    for warning in reply.warnings:
        log.warning("%s%s", f"{warning.asset}: " if warning.asset else "", warning.message)
    for name in reply.deleted_assets:
        log.info("Deleted %s", name)
    level = logging.ERROR if reply.status in ("failed", "partial") else logging.WARNING if reply.code else logging.INFO
    log.log(level, "Sync %s: %s (run %s)", reply.status, reply.message or reply.summary, reply.run_id)
