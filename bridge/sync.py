"""One sync, in six steps. Every front calls `sync`."""

import logging
import threading
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache

from bridge.assets.desired import Desired, desired_assets
from bridge.assets.names import AssetId
from bridge.catalog.collections import find_collection
from bridge.catalog.entities import Entities
from bridge.catalog.http import Http
from bridge.catalog.impact import find_impact
from bridge.catalog.outside import find_outside
from bridge.catalog.reader import read_entities
from bridge.catalog.types import TypePlan, plan_types
from bridge.catalog.writer import Progress, Writer
from bridge.config.settings import Settings
from bridge.denodo.reader import read_estate
from bridge.errors import BridgeError, Halted, SyncWarning
from bridge.estate import Estate, fold
from bridge.outcome import Outcome
from bridge.plan.existing import Existing
from bridge.plan.guards import check
from bridge.plan.plan import Plan, make_plan
from bridge.report import Reply, report_outcome, report_plan
from bridge.request import SyncRequest
from bridge.runs.locks import hold_databases
from metamodel import Kind, Metamodel

log = logging.getLogger(__name__)


@dataclass
class Run:
    """One sync, and how far it got."""

    settings: Settings
    request: SyncRequest
    stop: threading.Event = field(default_factory=threading.Event)
    progress: Progress | None = None
    types: TypePlan | None = None
    plan: Plan | None = None
    outcome: Outcome = field(default_factory=Outcome)


def sync(run: Run) -> Reply:
    """Never raises: whatever happens is in the reply."""
    settings, request = run.settings, run.request
    try:
        lock = nullcontext() if request.dry_run else hold_databases(settings.state_dir, settings.prefix, request)
        with lock, Http(settings.purview, run.stop) as http:
            reply = _six_steps(run, Entities(http, Metamodel(settings.purview.type_prefix), settings.prefix))
    except BridgeError as error:
        reply = report_outcome(run.plan, run.outcome, error)
        if request.dry_run and isinstance(error, Halted):
            reply.status = "planned"
    except Exception as error:
        log.exception("The sync met a fault in the bridge")
        message = f"The bridge met a fault of its own ({type(error).__name__}). Please report it, with the log."
        reply = report_outcome(run.plan, run.outcome, BridgeError("internal_error", message))
    _log(reply)
    return reply


def _log(reply: Reply) -> None:
    for warning in reply.warnings:
        log.warning("%s%s", f"{warning.asset}: " if warning.asset else "", warning.message)
    for name in reply.deleted_assets:
        log.info("Deleted %s", name)
    level = logging.ERROR if reply.status in ("failed", "partial") else logging.WARNING if reply.code else logging.INFO
    log.log(level, "Sync %s: %s", reply.status, reply.message or reply.summary)


def _six_steps(run: Run, entities: Entities) -> Reply:
    settings, request = run.settings, run.request
    estate = read_estate(settings.denodo, request.asks_for, run.stop)
    desired = desired_assets(estate, settings.prefix, settings.catalog_url, settings.linking)

    run.types, existing = _read_catalog(entities, desired, request)

    run.plan = make_plan(desired, existing, request)
    run.outcome.impact = find_impact(entities, run.plan)

    refusal = check(run.plan, estate, existing, request)
    if request.dry_run:
        return report_plan(run.plan, run.outcome.impact, refusal)

    if not refusal:
        Writer(entities, run.outcome, settings.purview.batch_size, run.progress).apply(run.types, run.plan)
        _export(run, estate)

    return report_outcome(run.plan, run.outcome, refusal)


def _read_catalog(entities: Entities, desired: Desired, request: SyncRequest) -> tuple[TypePlan, Existing]:
    types = plan_types(entities.http, entities.metamodel)
    collection, warnings = find_collection(entities.http, request.collection_id)
    visible = set(map(fold, desired.estate.visible))

    @cache
    def in_scope(database: str) -> bool:
        return request.asks_for(database) or (request.drops(database) and fold(database) not in visible)

    mentioned = desired.mentioned() | {AssetId(Kind.DATABASE, name) for name in request.named}
    found = read_entities(entities, types, in_scope, mentioned)
    wishes = (wish for flow in desired.flows for wish in (*flow.sources, *flow.consumers))
    outside = find_outside(entities, wishes, found.outside)
    return types, Existing(found.entities, found.neighbours, outside, collection, warnings)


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
