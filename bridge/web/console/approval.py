"""Which plans the console offers for approval, and what approving one sends."""

from typing import Any, NamedTuple

from bridge.config.roles import Role
from bridge.model.request import parse_request
from bridge.operations.service import role_for
from bridge.outputs.reply import Reply
from bridge.planning.guards import NEEDS_APPROVAL, SECOND_PERSON_NEEDED
from bridge.state.records import RunRecord

_KEYS_NOT_LISTED = ("databases", "source", "dryRun", "forceDeletion", "planId", "ticket", "full", "quick")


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
