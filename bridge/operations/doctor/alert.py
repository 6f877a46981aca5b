"""Sends a test alert."""

from bridge.config.settings import Settings
from bridge.model.alerts import Alert
from bridge.model.findings import Finding
from bridge.operations.alerting import console_link
from bridge.outputs.posting import NotDelivered
from bridge.outputs.webhook import send_alert

TEST_ALERT = "Test alert"


def send_test_alert(settings: Settings, caller: str) -> Finding:
    if not settings.webhook:
        return Finding(TEST_ALERT, "failed", "There is nowhere to send it.", "Set webhook.url.")
    message = "Nothing is wrong. Someone ran doctor --test-alert."
    alert = Alert("test", settings.prefix, None, caller, (), None, "test", "test", message, console_link(settings))
    try:
        send_alert(settings.webhook, alert)
    except NotDelivered as error:
        return Finding(
            TEST_ALERT, "failed", f"The webhook {error}.", "Check webhook.url, webhook.ca-file and the network."
        )
    form = "a card for Teams" if settings.webhook.takes_cards else "JSON"
    sent = f"The webhook accepted it, as {form}. Check that it has arrived."
    if not settings.public_url:
        return Finding(TEST_ALERT, "warning", sent, "Set server.public-url, so that alerts link to the console.")
    return Finding(TEST_ALERT, "ok", sent)
