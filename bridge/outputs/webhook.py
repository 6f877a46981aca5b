"""Tells another system of a sync that needs a person."""

import json
import logging

from bridge.operations.run import SCHEDULE, Run
from bridge.outputs.posting import NotDelivered, Poster
from bridge.outputs.reply import Reply

log = logging.getLogger(__name__)


def notify(run: Run, reply: Reply) -> None:
    receiver = run.settings.webhook
    if (
        not receiver
        or run.request.dry_run
        or (reply.status not in ("halted", "partial", "failed") and not _unattended(run, reply))
    ):
        return
    # Chat tools show `text` as markup, so it holds no name from Denodo.
    body = {
        "text": f"denodo-purview-bridge: run {run.id} is {reply.status} ({reply.code}).",
        "runId": run.id,
        "prefix": run.settings.prefix,
        "databases": run.request.databases,
        "caller": run.caller,
        "status": reply.status,
        "code": reply.code,
        "message": reply.message,
        "obsolete": len(reply.obsolete_assets),
        "unreadDatabases": reply.unread_databases,
    }
    try:
        with Poster(receiver, retries=2, timeout=5) as poster:
            poster.post(json.dumps(body))
    except NotDelivered as error:
        log.warning("The webhook %s. Check webhook.url, webhook.ca-file and the network", error)


def _unattended(run: Run, reply: Reply) -> bool:
    """Nobody sees that a scheduled request is refused, as when its database was renamed."""
    return reply.status == "rejected" and run.caller.startswith(SCHEDULE)
