"""Matches assets by kind, database, folder, name and tag."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, Unknown

FIELDS = ("database", "folder", "view", "name", "tag")
_TOKEN = re.compile(r"/\*\*|\*\*|\*|\?|\{[A-Za-z]\w*\}|.", re.DOTALL)
_WILDCARDS = {"/**": "(?:/.*)?", "**": ".*", "?": "."}


class Subject(NamedTuple):
    kinds: tuple[str, ...]
    database: str
    name: str
    folder: str = ""
    view: str = ""
    tags: tuple[str, ...] = ()
    tags_complete: bool = True


def compile_pattern(text: str, *, folder: bool = False) -> re.Pattern[str]:
    """`*` is any text, and `{name}` captures some. In a folder both stop at a slash, and `**` does not."""
    part = "[^/]" if folder else "."
    if folder:
        text = "/" + text.strip("/")
    tokens = (
        f"(?P<{token[1:-1]}>{part}+?)"
        if token[0] == "{" and token != "{"
        else f"{part}*"
        if token == "*"
        else _WILDCARDS.get(token) or re.escape(token)
        for token in _TOKEN.findall(text)
    )
    return re.compile("".join(tokens), re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Match:
    kinds: frozenset[str]
    patterns: Mapping[str, tuple[re.Pattern[str], ...]]
    """By field. Every field must match one of its patterns."""

    def captures(self, subject: Subject) -> dict[str, str] | Unknown | None:
        """None if it does not match, and UNKNOWN if that depends on tags that could not be read."""
        if self.kinds.isdisjoint(subject.kinds):
            return None
        captured = {field: getattr(subject, field) for field in FIELDS if field != "tag"}
        undecided = False
        for field, patterns in self.patterns.items():
            texts = subject.tags if field == "tag" else (getattr(subject, field),)
            found = next((match for one in patterns for text in texts if (match := one.fullmatch(text))), None)
            if found:
                captured |= found.groupdict()
            elif field == "tag" and not subject.tags_complete:
                undecided = True
            else:
                return None
        return UNKNOWN if undecided else captured
