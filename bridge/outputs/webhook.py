"""Sends an alert, as JSON or as a card for Teams."""

import json
from typing import Any

from bridge.config.webhook import Webhook
from bridge.model.alerts import Alert
from bridge.outputs.posting import Poster
from bridge.outputs.teams import teams_message


def send_alert(webhook: Webhook, alert: Alert) -> None:
    """Raises NotDelivered."""
    with Poster(webhook.receiver, retries=2, timeout=5) as poster:
        poster.post(json.dumps(teams_message(alert) if webhook.takes_cards else _as_json(alert)))


def _as_json(alert: Alert) -> dict[str, Any]:
    # Chat tools show `text` as markup, so it holds no name from Denodo.
    outcome = f"run {alert.run_id} is {alert.status}"
    texts = {"test": "this is a test", "ended": f"{outcome}, and {alert.code} is over"}
    body = {
        "text": f"denodo-purview-bridge: {texts.get(alert.event, f'{outcome} ({alert.code})')}.",
        "event": alert.event,
        "runId": alert.run_id,
        "prefix": alert.prefix,
        "databases": alert.databases,
        "caller": alert.caller,
        "status": alert.status,
        "code": alert.code,
        "message": alert.message,
        "atStake": alert.at_stake,
        "since": alert.since,
        "link": alert.link,
        "obsolete": alert.obsolete,
        "unreadDatabases": alert.unread_databases,
        "heldDatabases": alert.held_databases,
    }
    return body | ({"source": alert.source} if alert.source else {})
