"""Makes an error message from a driver, a server or a library safe to show."""

import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

from bridge.model.redaction.uris import HIDDEN, redact_uris

_FROM_A_KEY_CALL = re.compile(r"((?:crypt|hash|hmac)\w*\s*\().*", re.IGNORECASE | re.DOTALL)
"""Matches all that follows a call that takes a key. Denodo may quote an expression in an error, cut at any point."""


def quote_cause(cause: object, secrets: Iterable[str | None]) -> str:
    """Returns the cause as one short line with no secret in it.

    This is the only place that hides secrets by their value. If the bridge masked a password such as `admin` in its own
    fixed sentences, the gap would give the password away.
    """
    text = str(cause)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            text = text.replace(spelling, HIDDEN)
    text = _FROM_A_KEY_CALL.sub(rf"\1{HIDDEN})", redact_uris(text[:4000]))
    return " ".join(text.split())[:600].rstrip(".")
