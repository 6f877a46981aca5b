"""Where alerts go, and in which form."""

from typing import NamedTuple
from urllib.parse import urlsplit

from bridge.config.declarations import WebhookKeys
from bridge.config.transport import Receiver, read_receiver
from bridge.config.values import Values
from bridge.model.redaction import redact_uri

_WORKFLOW_DOMAINS = (".logic.azure.com", ".logic.azure.us", ".api.powerplatform.com")


class Webhook(NamedTuple):
    receiver: Receiver
    takes_cards: bool


def read_webhook(values: Values) -> Webhook | None:
    keys = values.section(WebhookKeys)
    if not keys.url:
        return None
    receiver = read_receiver(values, keys, "webhook.url", keys.url, gets_secret=redact_uri(keys.url) != keys.url)
    return Webhook(receiver, is_teams_workflow(keys.url) if keys.format == "auto" else keys.format == "teams")


def is_teams_workflow(url: str) -> bool:
    parts = urlsplit(url)
    return (parts.hostname or "").endswith(_WORKFLOW_DOMAINS) and "/workflows/" in parts.path
