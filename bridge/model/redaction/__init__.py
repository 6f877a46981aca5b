"""Keeps secrets out of every text that leaves the bridge."""

from bridge.model.redaction.attributes import clean_attribute, clean_stored_attributes
from bridge.model.redaction.causes import quote_cause
from bridge.model.redaction.literals import hide_literals
from bridge.model.redaction.uris import HIDDEN, hide_credentials, holds_credential, redact_uri, redact_uris

__all__ = [
    "HIDDEN",
    "clean_attribute",
    "clean_stored_attributes",
    "hide_credentials",
    "hide_literals",
    "holds_credential",
    "quote_cause",
    "redact_uri",
    "redact_uris",
]
