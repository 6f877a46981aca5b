"""Which of an asset's attributes can hold a secret from Denodo, and how each is cleaned."""

import json
from collections.abc import Mapping
from typing import Any

from bridge.model.redaction.literals import hide_literals
from bridge.model.redaction.uris import redact_uris
from metamodel import Kind

_MAY_HOLD_SECRETS = ("description", "address", "lineageCache", "expression", "columnPairs")

_COPIED_FROM_DENODO = {
    kind: [
        name
        for name in _MAY_HOLD_SECRETS
        if name in kind.declared.attributes or (name == "description" and kind.declared.is_described)
    ]
    for kind in Kind
}
"""Only these attributes are cleaned. Others, such as a process's description, hold what a steward typed."""


def clean_attribute(name: str, text: Any, *, show_literals: bool = False) -> Any:
    """Hides the secrets in an attribute's value. A value that cannot hold one is returned unchanged."""
    if not isinstance(text, str):
        return text
    if name in ("description", "userDescription", "address"):
        return redact_uris(text)
    # Denodo gives plain column pairs without quotes, so only pairs that hold a literal are read as VQL.
    if name == "expression" or (name == "columnPairs" and "'" in text):
        return hide_literals(text, show_harmless=show_literals)
    return text


def clean_stored_attributes(
    kind: Kind, attributes: Mapping[str, Any], *, show_literals: bool = False
) -> dict[str, str | None]:
    """Returns clean values for the attributes in which an earlier release or setting left a secret."""
    cleaned: dict[str, str | None] = {}
    for name in _COPIED_FROM_DENODO[kind]:
        if isinstance(text := attributes.get(name), str):
            if name == "lineageCache":
                if not _is_clean_cache(text, show_literals):
                    cleaned[name] = None
            elif (clean := clean_attribute(name, text, show_literals=show_literals)) != text:
                cleaned[name] = clean
    # The bridge copies a column's description to userDescription, until a steward edits that.
    is_copy = kind is Kind.COLUMN and attributes.get("userDescription") == attributes.get("description")
    if is_copy and "description" in cleaned:
        cleaned["userDescription"] = cleaned["description"]
    return cleaned


def _is_clean_cache(text: str, show_literals: bool) -> bool:
    if '"expressions"' not in text:
        return True
    try:
        expressions = json.loads(text.partition(" ")[2])["expressions"].values()
        return all(hide_literals(expression, show_harmless=show_literals) == expression for expression in expressions)
    except (ValueError, LookupError, TypeError, AttributeError):
        return False
