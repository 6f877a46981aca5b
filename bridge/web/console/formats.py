"""The Jinja filters that format values for the pages. Jinja escapes their results."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any

from bridge.model.names import AssetId, parse
from bridge.model.redaction import redact_uris
from bridge.state.records import FieldChange
from metamodel import Kind

_MAX_CHARACTERS = 400


def filters(prefix: str) -> dict[str, Callable[..., Any]]:
    def asset_id(name: str) -> AssetId | None:
        return next(filter(None, (parse(prefix, kind, name) for kind in Kind)), None)

    def title(name: str) -> str:
        """Shows one of the bridge's assets as database.view.column, and any other by its qualified name."""
        parsed = asset_id(name)
        return (parsed and parsed.dotted) or name

    return {
        "asset_id": asset_id,
        "asset": title,
        "moment": _moment,
        "number": "{:,}".format,
        "sides": _sides,
        "redacted": redact_uris,
    }


def _moment(text: str) -> str:
    return f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M %Z}"


def _sides(change: FieldChange) -> tuple[list[str], list[str]]:
    """Returns the removed lines and the added lines."""
    if isinstance(change.before, list) and isinstance(change.after, list):
        before, after = set(change.before), set(change.after)
        return _lines(sorted(before - after)), _lines(sorted(after - before))
    return _lines([change.before]), _lines([change.after])


def _lines(values: list[Any]) -> list[str]:
    texts = [value if isinstance(value, str) else json.dumps(value) for value in values if value is not None]
    shown = [text if len(text) <= _MAX_CHARACTERS else text[:_MAX_CHARACTERS] + "…" for text in texts[:20]]
    return shown + [f"and {len(texts) - 20:,} more"] * (len(texts) > 20)
