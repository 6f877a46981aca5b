"""Turns an alert into an Adaptive Card, in the message that a Teams workflow takes."""

from datetime import datetime
from typing import Any

from bridge.model.alerts import Alert
from bridge.model.text import one_line, some_of

Json = dict[str, Any]

_MAX_CHARACTERS = 800
"""Of one text. Teams refuses a message of over about 28 KB."""
_HEADINGS = {
    "halted": "is halted",
    "partial": "is incomplete",
    "failed": "has failed",
    "rejected": "was rejected",
    "synced": "needs a decision",
}


def teams_message(alert: Alert) -> Json:
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": _card(alert)}
    return {"type": "message", "attachments": [attachment]}


def _card(alert: Alert) -> Json:
    colour = "Good" if alert.event in ("ended", "test") else "Attention" if alert.status == "failed" else "Warning"
    body = [_text(_heading(alert), size="Medium", weight="Bolder", color=colour), _text(_scope(alert), isSubtle=True)]
    if alert.at_stake:
        body += [
            _text("At stake", weight="Bolder"),
            *(_text(f"• {line}") | {"spacing": "None"} for line in alert.at_stake),
        ]
    body.append(_text(alert.message))
    if alert.run_id:
        since = f" · since {datetime.fromisoformat(alert.since):%Y-%m-%d %H:%M} UTC" if alert.since else ""
        body.append(_text(f"Run {alert.run_id} · by {alert.caller}{since}", size="Small", isSubtle=True))
    title = "Open the run" if alert.run_id else "Open the console"
    actions = [{"type": "Action.OpenUrl", "title": title, "url": alert.link}] if alert.link else []
    return {"type": "AdaptiveCard", "version": "1.4", "body": body, "actions": actions, "msteams": {"width": "Full"}}


def _heading(alert: Alert) -> str:
    subject = "database scan" if alert.source else "Denodo sync"
    if alert.event == "test":
        return "Test: alerts from the Denodo bridge arrive here"
    if alert.event == "ended":
        return f"Resolved: a problem of the {subject} is over"
    return f"{'Reminder: the' if alert.event == 'reminder' else 'The'} {subject} {_HEADINGS[alert.status]}"


def _scope(alert: Alert) -> str:
    databases = "all databases" if "*" in alert.databases else some_of(alert.databases)
    return " · ".join(filter(None, (alert.prefix, alert.source, databases)))


def _text(text: str, **style: object) -> Json:
    """A TextRun reads no Markdown. It does fill in {{DATE(...)}}, which a zero-width space prevents."""
    shown = one_line(text)
    shown = shown if len(shown) <= _MAX_CHARACTERS else shown[:_MAX_CHARACTERS] + "…"
    return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": shown.replace("{", "{\u200b"), **style}]}
