"""Which plans the console offers for approval, and what approving one sends."""

from typing import Any, Literal, NamedTuple

from bridge.config.roles import Role
from bridge.model.request import parse_request
from bridge.operations.service import role_for
from bridge.outputs.reply import Reply
from bridge.planning.guards import NEEDS_APPROVAL, PLAN_CHANGED, SECOND_PERSON_NEEDED
from bridge.state.history import History
from bridge.state.records import RunRecord

_KEYS_OF_AN_APPROVAL = ("dryRun", "forceDeletion", "planId", "ticket")
_KEYS_NOT_LISTED = (*_KEYS_OF_AN_APPROVAL, "databases", "source", "full", "quick")


class Approval(NamedTuple):
    request: dict[str, Any]
    deletes: bool
    role: Role
    extras: dict[str, Any]
    """The request's other keys. The page lists them, as some override a guard and someone else may have set them."""


def approval_of(run: RunRecord, reply: Reply | None) -> Approval | None:
    """Returns None if another guard would block the sync, or if the history lacks part of the plan."""
    if not (reply and reply.plan_id and run.status in ("planned", "halted")):
        return None
    unrecorded = any(warning.code == "history_failed" for warning in reply.warnings)
    if unrecorded or run.repeats or run.obstacle or run.code not in (None, *NEEDS_APPROVAL):
        return None
    deletes = run.code not in (None, SECOND_PERSON_NEEDED) or bool(run.request.get("forceDeletion"))
    request = run.request | {"dryRun": False, "planId": reply.plan_id, "forceDeletion": deletes}
    extras = {key: value for key, value in request.items() if key not in _KEYS_NOT_LISTED}
    return Approval(request, deletes, role_for(parse_request(request)), extras)


class LaterRun(NamedTuple):
    """A later sync, after which a plan cannot be approved."""

    run: RunRecord
    relation: Literal["applies", "refused", "overlaps"]
    """It is applying or has applied the plan, or it found the plan outdated, or it wrote some of the same assets."""


def later_run(history: History, run: RunRecord, reply: Reply | None) -> LaterRun | None:
    if not (reply and reply.plan_id and run.status in ("planned", "halted")):
        return None
    runs = history.runs_with_plan(reply.plan_id)
    position = next((number for number, other in enumerate(runs) if other.id == run.id), -1)
    later = (other for other in runs[position + 1 :] if other.kind == "sync" and other.started >= run.started)
    # Someone may have sent this plan's id with another request by mistake. That says nothing of the plan.
    syncs = [other for other in later if other.plan_id == reply.plan_id or _scope(other) == _scope(run)]
    if applying := next((other for other in syncs if other.status in ("running", "synced", "partial")), None):
        return LaterRun(applying, "applies")
    if overlapping := history.later_writer(run.id):
        return LaterRun(overlapping, "overlaps")
    refusals = (other for other in syncs if other.code == PLAN_CHANGED and other.plan_id != reply.plan_id)
    return next((LaterRun(other, "refused") for other in refusals), None)


def _scope(run: RunRecord) -> dict[str, Any]:
    return {key: value for key, value in run.request.items() if key not in _KEYS_OF_AN_APPROVAL}


def preview_again(run: RunRecord, renames: list[dict[str, str]]) -> dict[str, Any]:
    """The run's request as a dry run, with more renames."""
    request = {key: value for key, value in run.request.items() if key not in ("planId", "forceDeletion", "quick")}
    pairs = {pair["from"]: pair for pair in (*request.get("renames", ()), *renames)}
    return request | {"dryRun": True, "renames": list(pairs.values())}
