"""Keeps credentials out of text that leaves the bridge."""

import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

HIDDEN = "***"

_URI = re.compile(r"(?:\bjdbc:|://)(?:\{[^}\n]{0,200}\}|; +(?=\w+=)|\S)+", re.IGNORECASE)
_USER_INFO = re.compile(r"(://[^/:;?]*:)(?!\d+[/;?,]).*(?=@)")
_TOKEN_AS_USER = re.compile(r"(://)[^/:@;?]*[A-Z_][^/:@;?]{11,}(?=@)")
_ORACLE_USER_INFO = re.compile(r"(jdbc:oracle:\w+:[^/@]+/).*(?=@)", re.IGNORECASE)
_PARAMETER = re.compile(
    r"(?<=[?&;:/,( ])([\w.-]{0,40}(?:password|passwd|pwd|secret|token|credentials?|signature"
    r"|(?:api|access|account|secret|private|subscription)[_.-]?key)|sig|pass|key)="
    # Not an expression's literal that ends in `token=`, whose value is added when it runs.
    r"(?!'(?:[,)|]|$))(?:\{(?:[^}]|\}\})*\}|[^&;]+)",
    re.IGNORECASE,
)


def redact_uris(text: str) -> str:
    """Hides the credentials inside each URI and leaves all other text as it is."""
    return _URI.sub(_redact_uri, text) if ":" in text else text


def _redact_uri(match: re.Match[str]) -> str:
    uri = _PARAMETER.sub(rf"\1={HIDDEN}", _TOKEN_AS_USER.sub(rf"\1{HIDDEN}", match[0]))
    return _ORACLE_USER_INFO.sub(rf"\1{HIDDEN}", _USER_INFO.sub(rf"\1{HIDDEN}", uri))


def quote_cause(cause: object, secrets: Iterable[str | None]) -> str:
    """What a driver or a server said, made fit to pass on: one short line with no secret in it.

    Secrets are hidden by value only here. In our own sentences, masking a password such as `admin`
    would give it away.
    """
    text = str(cause)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            text = text.replace(spelling, HIDDEN)
    return " ".join(redact_uris(text[:4000]).split())[:600].rstrip(".")
