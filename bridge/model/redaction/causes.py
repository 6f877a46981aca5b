"""What a driver, a server or a library said, made fit to pass on."""

import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

from bridge.model.redaction.uris import HIDDEN, redact_uris

_FROM_A_KEY_CALL = re.compile(r"((?:crypt|hash|hmac)\w*\s*\().*", re.IGNORECASE | re.DOTALL)
"""Denodo may quote a view's expression in an error, and may cut it anywhere."""


def quote_cause(cause: object, secrets: Iterable[str | None]) -> str:
    """One short line with no secret in it.

    Secrets are hidden by value only here. In our own sentences, masking a password such as `admin`
    would give it away.
    """
    text = str(cause)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            text = text.replace(spelling, HIDDEN)
    text = _FROM_A_KEY_CALL.sub(rf"\1{HIDDEN})", redact_uris(text[:4000]))
    return " ".join(text.split())[:600].rstrip(".")
