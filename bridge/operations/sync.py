"""One sync: read, plan, check and apply. Every front calls `sync`."""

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
from bridge.model.errors import BridgeError, Halted, SyncWarning
from bridge.model.estate import Estate, fold
from bridge.model.text import suggestion
from bridge.operations.failures import explain
from bridge.operations.observers import Observer, OpenLineageExport, OutcomeLog, Webhook
from bridge.operations.placements import former_collection_gone, with_placements
from bridge.operations.reading import read_both
from bridge.operations.recording.sync import Recording
from bridge.operations.recovery import close_cut_off_runs
from bridge.operations.run import Run
from bridge.operations.workspace import Workspace
from bridge.outputs.reply import Reply, report_outcome, report_plan
from bridge.planning.guards import NEEDS_APPROVAL, check
from bridge.planning.sync import SyncPlan, plan_sync
from bridge.state.archive import Archive
from bridge.state.prefixes import remember_prefix

_OBSERVERS = (Recording, OpenLineageExport, OutcomeLog, Webhook)
"""The history comes first, because it adds to the reply what only it knows."""


def sync(run: Run) -> Reply:
    """Never raises: whatever happens is in the reply."""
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
        databases = None if request.everything else request.named
        connection = (
            nullcontext(run.entities) if run.entities else open_catalog(settings.catalog, settings.prefix, run.stop)
        )
        with connection as entities:
            workspace, http = Workspace(entities, settings.catalog.batch_size, settings.state_dir, run), entities.http
            requests, throttled = http.requests, http.throttled
            try:
                with workspace.lock(databases, unless=request.dry_run or bool(run.entities)):
                    return _read_plan_check_apply(run, workspace, observers)
            finally:
                outcome.requests, outcome.throttled = http.requests - requests, http.throttled - throttled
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
    desired, existing = read_both(run, workspace, follows_marks=settings.rules.propagation.is_on)
    estate = desired.estate
    existing = with_placements(existing, desired, workspace, settings.catalog.endpoint, run.placements)

    tell(lambda observer: observer.on_step("planning"))
    run.plan = plan = plan_sync(desired, existing, request, request.policy(settings.deletion), run.started)
    outcome.impact = find_impact(entities, plan)
    outcome.warnings += _archived_curation(plan, workspace.archive)
    outcome.warnings += (*_rule_warnings(settings.rules, estate, plan), *_mistyped_tags(settings.rules, estate))

    check_for = partial(check, plan, estate, existing, is_default_prefix=settings.is_default_prefix)
    refusal, obstacle = check_for(request), None
    if refusal and refusal.code in NEEDS_APPROVAL:
        obstacle = check_for(request.model_copy(update={"force_deletion": True, "plan_id": plan.id}))
    tell(lambda observer: observer.on_plan(plan, obstacle.message if obstacle else None))
    if request.dry_run:
        return report_plan(plan, outcome, refusal, estimate(plan, settings.catalog.batch_size))

    if not refusal:
        tell(lambda observer: observer.on_writing(plan))
        remember_prefix(settings.state_dir, settings.prefix)
        workspace.progress = lambda done, planned: tell(lambda observer: observer.on_progress(done, planned))
        try:
            workspace.apply(plan, outcome, run.types)
        except UnknownCollection as error:
            if error.collection == plan.collection or error.collection not in existing.placements.values():
                raise
            raise former_collection_gone(error.collection) from None
        tell(lambda observer: observer.on_written(estate))
    return report_outcome(plan, outcome, refusal)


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
