"""Hides the credentials that people typed into the catalog, because a snapshot may be put into git."""

from typing import Any

from bridge.model.errors import SyncWarning
from bridge.model.redaction import hide_credentials
from bridge.model.snapshot import Record, SavedAsset

_CLEAN_ALREADY = {"synced": {"fields", "notes"}}


def without_credentials(record: Record, prefix: str, warnings: list[SyncWarning]) -> Record:
    """What came from Denodo has been cleaned more strictly than this, which leaves a steward's ordinary links alone."""
    if isinstance(record, SavedAsset) and not (record.is_curated or record.synced.links):
        return record
    typed = record.model_dump(mode="json", exclude=_CLEAN_ALREADY, exclude_defaults=True)
    if (hidden := _hidden(typed)) == typed:
        return record
    name = hidden.get("name")
    if isinstance(record, SavedAsset):
        name = record.id.qualified(prefix)
        hidden["synced"] = hidden.get("synced", {}) | {"fields": record.synced.fields, "notes": record.synced.notes}
    message = "A credential in one of its URIs is hidden. Remove it from the catalog too."
    warnings.append(SyncWarning("credential_hidden", name, message))
    return record.model_validate(hidden)


def _hidden(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_hidden, value))
    return hide_credentials(value) if isinstance(value, str) else value
