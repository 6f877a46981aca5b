"""Tells another system of a sync that needs a person."""

import logging
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry
from urllib3.exceptions import HTTPError

from bridge.report import Reply
from bridge.run import SCHEDULE, Run

log = logging.getLogger(__name__)

_RETRY = Retry(
    2,
    backoff_factor=0.5,
    allowed_methods=None,
    status_forcelist=(429, 500, 502, 503, 504),
    respect_retry_after_header=False,
)


def notify(run: Run, reply: Reply) -> None:
    url = run.settings.webhook_url
    if (
        not url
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
    }
    try:
        with requests.Session() as session:
            session.mount(f"{urlsplit(url).scheme}://", HTTPAdapter(max_retries=_RETRY))
            status = session.post(url.strip(), json=body, timeout=5, allow_redirects=False).status_code
        problem = f"answered {status}" if status >= 300 else None
    except (requests.RequestException, HTTPError, OSError, ValueError) as error:
        problem = f"failed with {type(error).__name__}"  # Its own text holds the address, which is a secret.
    if problem:
        log.warning("The webhook %s. Check webhook.url and the network", problem)


def _unattended(run: Run, reply: Reply) -> bool:
    """Nobody sees that a scheduled request is refused, as when its database was renamed."""
    return reply.status == "rejected" and run.caller.startswith(SCHEDULE)
