"""One sync, or one scan: read, plan, check and apply. Every front calls `sync`."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial

from bridge.catalog.entities import open_catalog
from bridge.catalog.impact import find_impact
from bridge.catalog.writer.estimate import estimate
from bridge.catalog.writer.upserts import UnknownCollection
from bridge.mapping.rules.coverage import covers_rule, describe_unmatched, unmatched_rules
from bridge.mapping.rules.rules import Rules
from bridge.model.curation import MarkKind
from bridge.model.errors import BridgeError, Halted, Rejected, SyncWarning
from bridge.model.estate import Estate, fold
from bridge.model.names import AssetId
from bridge.model.request import SyncRequest
from bridge.model.text import suggestion
from bridge.operations.alerting import Alerting
from bridge.operations.failures import explain
from bridge.operations.indexing import IndexedSync
from bridge.operations.observers import Observer, OpenLineageExport, OutcomeLog
from bridge.operations.placements import former_collection_gone
from bridge.operations.quick import NothingNew
from bridge.operations.recording.sync import Recording
from bridge.operations.recovery import close_cut_off_runs
from bridge.operations.run import Run
from bridge.operations.scanning import read_and_plan_scan
from bridge.operations.search import note_scan, note_sync
from bridge.operations.second_person import check_second_person
from bridge.operations.workspace import Workspace
from bridge.outputs.reply import Reply, report_outcome, report_plan
from bridge.planning.existing import Existing
from bridge.planning.guards import NEEDS_APPROVAL, check, check_scan
from bridge.planning.index.entries import PlannedSync
from bridge.planning.renames import with_old_databases
from bridge.planning.sync import SyncPlan
from bridge.state.archive import Archive
from bridge.state.index import IndexStore
from bridge.state.prefixes import remember_prefix

_Guards = Callable[[SyncRequest], Halted | None]

_OBSERVERS = (Recording, OpenLineageExport, OutcomeLog, Alerting)
"""The history comes first, because it adds to the reply what only it knows."""


def sync(run: Run) -> Reply:
    """Never raises: whatever happens is in the reply."""
    run.request = with_old_databases(run.request, run.settings.prefix)
    with run.in_log():
        close_cut_off_runs(run.settings.catalog, run.settings.prefix, run.settings.state_dir)
        observers = [observer(run) for observer in _OBSERVERS]
        reply = _attempt(run, observers)
        reply.run_id = run.id
        for observer in observers:
            observer.on_end(reply)
        return reply


def _attempt(run: Run, observers: Sequence[Observer]) -> Reply:
    settings, request, outcome = run.settings, run.request, run.outcome
    try:
        if request.move_assets and not request.collection_id and (request.source or not settings.rules.collections):
            problem = '"moveAssets" needs a "collectionId" to move them to, or collections in the rules.'
            raise Rejected("invalid_request", problem)
        databases = None if request.everything else request.named
        if request.source:
            databases = (AssetId.scanned(request.source).database,)
        own_connection = open_catalog(settings.catalog, settings.prefix, run.stop, owns_every_kind=bool(request.source))
        connection = nullcontext(run.entities) if run.entities else own_connection
        with connection as entities:
            workspace, http = Workspace(entities, settings.catalog.batch_size, settings.state_dir, run), entities.http
            requests, throttled = http.requests, http.throttled
            try:
                with workspace.lock(databases, unless=request.dry_run or bool(run.entities)):
                    return _read_plan_check_apply(run, workspace, observers)
            finally:
                outcome.requests, outcome.throttled = http.requests - requests, http.throttled - throttled
    except NothingNew as ending:
        return ending.reply
    except Exception as error:
        reply = report_outcome(run.plan, outcome, explain(error, run.stop))
        if request.dry_run and isinstance(error, Halted):
            reply.status = "planned"
        return reply


def _read_plan_check_apply(run: Run, workspace: Workspace, observers: Sequence[Observer]) -> Reply:
    settings, request, outcome = run.settings, run.request, run.outcome
    entities = workspace.entities

    def tell(event: Callable[[Observer], None]) -> None:
        for observer in observers:
            event(observer)

    tell(lambda observer: observer.on_step("reading"))
    if not (request.dry_run or workspace.search.exists):
        # A new search file needs every view. Without the index of earlier syncs, no view is skipped as unchanged.
        IndexStore(settings.state_dir, settings.prefix).clear()
        workspace.search.create()
    indexed = None if request.source else IndexedSync(run, workspace)
    planned = indexed and indexed.plan(on_read=lambda: tell(lambda observer: observer.on_step("planning")))
    plan, existing, check_for = _with_guards(run, planned) if planned else _plan_scan(run, workspace)
    run.plan = plan
    outcome.impact, outcome.outside_assets = find_impact(entities, plan)
    outcome.warnings += _archived_curation(plan, workspace.archive)

    refusal, obstacle = check_for(request), None
    if refusal and refusal.code in NEEDS_APPROVAL:
        obstacle = check_for(request.model_copy(update={"force_deletion": True, "plan_id": plan.id}))
    if not (refusal or request.dry_run):
        refusal = check_second_person(run, plan)
    tell(lambda observer: observer.on_plan(plan, obstacle.message if obstacle else None))
    if request.dry_run:
        return report_plan(plan, outcome, refusal, estimate(plan, settings.catalog.batch_size))

    if planned:
        note_sync(workspace.search, planned, will_write=not refusal)
    else:
        note_scan(workspace.search, existing.entities, plan)
    if not refusal:
        tell(lambda observer: observer.on_writing(plan))
        remember_prefix(settings.state_dir, settings.prefix)
        workspace.progress = lambda done, planned: tell(lambda observer: observer.on_progress(done, planned))
        try:
            with indexed.writing(planned, outcome) if indexed and planned else nullcontext():
                workspace.apply(plan, outcome, run.types)
        except UnknownCollection as error:
            if error.collection == plan.collection or error.collection not in existing.placements.values():
                raise
            raise former_collection_gone(error.collection) from None
        if estate := run.estate:
            tell(lambda observer: observer.on_written(estate))
    return report_outcome(plan, outcome, refusal)


def _with_guards(run: Run, planned: PlannedSync) -> tuple[SyncPlan, Existing, _Guards]:
    settings, plan, existing, estate = run.settings, planned.plan, planned.existing, planned.desired.estate
    if not estate.has_skipped_views:
        rules = settings.rules
        run.outcome.warnings += (*_rule_warnings(rules, estate, plan), *_mistyped_tags(rules, estate))
    return plan, existing, partial(check, plan, estate, existing, is_default_prefix=settings.is_default_prefix)


def _plan_scan(run: Run, workspace: Workspace) -> tuple[SyncPlan, Existing, _Guards]:
    plan, existing = read_and_plan_scan(run, workspace)
    return plan, existing, partial(check_scan, plan, existing)


def _archived_curation(plan: SyncPlan, archive: Archive) -> Iterator[SyncWarning]:
    new = [change.asset.id for change in plan.changes if change.entity is None]
    try:
        runs = archive.curated() if new else {}
    except BridgeError as error:
        yield SyncWarning(error.code, None, error.message)
        return
    for name in (asset_id.qualified(plan.differ.prefix) for asset_id in (new if runs else ())):
        if run_id := runs.get(fold(name)):
            advice = (
                f"After this sync, put it back with: denodo-purview-bridge restore {run_id} --asset {shlex.quote(name)}"
            )
            yield SyncWarning(
                "curation_archived", name, f"It was deleted before, and its curation is in the archive. {advice}"
            )


def _rule_warnings(rules: Rules, estate: Estate, plan: SyncPlan) -> Iterator[SyncWarning]:
    """A sync of some databases cannot know that a rule matches nothing. It names one whose values it takes off."""
    if not (unmatched := unmatched_rules(rules, estate)):
        return
    withdrawn = {step.mark for change in plan.changes for step in change.steps if step.after is None}
    attributes = {mark.key for mark in withdrawn if mark.kind is MarkKind.ATTRIBUTE}
    roles = {mark.role for mark in withdrawn if mark.kind is MarkKind.CONTACT}
    for rule in unmatched:
        is_withdrawn = not (attributes.isdisjoint(rule.attributes) and roles.isdisjoint(dict(rule.contacts)))
        if is_withdrawn or covers_rule(estate, rule, rules):
            yield SyncWarning("rule_unmatched", None, " ".join(describe_unmatched(rule)))


def _mistyped_tags(rules: Rules, estate: Estate) -> Iterator[SyncWarning]:
    """A name that Denodo lacks may be a steward's label, so only one that is close to a tag is reported."""
    propagation = rules.propagation
    views = (view for database in estate.databases for view in database.views) if propagation.tags else ()
    tags = {tag for view in views for tag in view.all_tags}
    for name, pattern in zip(propagation.tag_names, propagation.tags, strict=False):
        if not any(map(pattern.fullmatch, tags)) and (advice := suggestion(name, tags, closeness=0.75)):
            yield SyncWarning("rule_unmatched", None, f'The rules propagate "{name}", which no column has.{advice}')
