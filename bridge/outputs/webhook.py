"""Tells another system of a sync that needs a person."""

import json
import logging

from bridge.config.settings import Settings
from bridge.model.request import SyncRequest
from bridge.model.text import some_of
from bridge.outputs.posting import NotDelivered, Poster
from bridge.outputs.reply import Reply
from bridge.planning.collections import HELD_BACK
from bridge.planning.warnings import OVERDUE

log = logging.getLogger(__name__)


def notify(settings: Settings, request: SyncRequest, reply: Reply, caller: str, *, is_scheduled: bool) -> None:
    receiver = settings.webhook
    # Nobody would see that a scheduled request is rejected, as when its database was renamed.
    needs_a_person = reply.status in ("halted", "partial", "failed") or (is_scheduled and reply.status == "rejected")
    waiting = [warning for warning in reply.warnings if warning.code in (OVERDUE, HELD_BACK)]
    if not receiver or request.dry_run or not (needs_a_person or waiting):
        return
    code, message = reply.code, reply.message
    if code is None:
        code = waiting[0].code
        message = (
            f"{some_of([str(warning.asset) for warning in waiting if warning.code == code])}: {waiting[0].message}"
        )
    # Chat tools show `text` as markup, so it holds no name from Denodo.
    body = {
        "text": f"denodo-purview-bridge: run {reply.run_id} is {reply.status} ({code}).",
        "runId": reply.run_id,
        "prefix": settings.prefix,
        "databases": request.databases,
        "caller": caller,
        "status": reply.status,
        "code": code,
        "message": message,
        "obsolete": len(reply.obsolete_assets),
        "unreadDatabases": reply.unread_databases,
        "heldDatabases": reply.held_databases,
    }
    try:
        with Poster(receiver, retries=2, timeout=5) as poster:
            poster.post(json.dumps(body))
    except NotDelivered as error:
        log.warning("The webhook %s. Check webhook.url, webhook.ca-file and the network", error)
