"""Hides the literals in a VQL expression, because a literal can be a key, a salt or personal data."""

import re

from bridge.model.expressions import TOKEN
from bridge.model.redaction.uris import HIDDEN, redact_uris

_TAKES_A_KEY = re.compile(r"crypt|cipher|hash|hmac|digest|md5|sha_?\d|aes|sign_|token|secret|passw|salt|key", re.I)
"""Matches part of a function's name. It matches broadly, because the bridge cannot know custom functions."""
_LEADS_TO_SECRET = re.compile(r"(?:(?:password|pwd|secret|token|key|code|sig) ?[=:]|bearer|basic) ?'", re.IGNORECASE)
"""Matches the end of a literal to which a secret is appended, as in `'token=' || 'abc'`."""


def hide_literals(expression: str, *, show_harmless: bool = False) -> str:
    """Replaces each text literal with '***', and drops comments.

    With `show_harmless`, text literals stay, unless they are inside a call that takes a key.
    """
    show_text = show_harmless and not _LEADS_TO_SECRET.search(expression)
    in_key_call = [False]  # This stack has one entry for each open bracket.

    def replace(token: re.Match[str]) -> str:
        if token["call"] or token["open"]:
            in_key_call.append(in_key_call[-1] or bool(_TAKES_A_KEY.search(token["name"] or "")))
        elif token["close"] and len(in_key_call) > 1:
            in_key_call.pop()
        elif token["comment"]:
            return ""
        elif token["text"] and show_text and not in_key_call[-1]:
            return redact_uris(token[0])
        elif token["text"] or (token["number"] and in_key_call[-1]):
            return f"'{HIDDEN}'"
        return token[0]

    return TOKEN.sub(replace, expression)
