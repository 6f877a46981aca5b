"""Helpers for wording messages."""

import difflib
import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def one_line(text: str) -> str:
    """Escapes control characters, so that a name cannot forge a log line or drive a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def well_formed(text: str) -> str:
    """Replaces half a surrogate pair, which a catalog may hold but UTF-8 cannot."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def suggestion(word: str, known: Iterable[str], *, closeness: float = 0.6) -> str:
    """Returns a sentence that offers the nearest known word, or an empty string if none is near."""
    spellings = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower()[:200], spellings, n=1, cutoff=closeness)
    return f' Did you mean "{spellings[nearest[0]]}"?' if nearest else ""


def some_of(names: Sequence[str], limit: int = 5) -> str:
    """Lists the first few names, as in "a, b and 3 more"."""
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest} more" if rest > 0 else "")


def counted(number: int, noun: str) -> str:
    """Returns "1 view" or "2,000 views"."""
    if number == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith(("s", "x")) else "s"
    return f"{number:,} {noun}{ending}"


def where_they_differ(first: str, second: str, length: int) -> tuple[str, str]:
    """Cuts both texts to about `length` characters, from just before their first difference."""
    shared = next((place for place, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]), None)
    shared = min(len(first), len(second)) if shared is None else shared
    start = max(shared - length // 4, 0) if max(len(first), len(second)) > length else 0

    def cut(text: str) -> str:
        return "…" * (start > 0) + text[start : start + length] + "…" * (len(text) > start + length)

    return cut(first), cut(second)
