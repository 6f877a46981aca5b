"""Matches assets by kind, database, folder, name and tag."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, Unknown

FIELDS = ("database", "folder", "view", "name", "tag")
_TOKEN = re.compile(r"(?:/\*\*+)+|\*(?P<between>[^*{]+)(?=\*(?!\*))|\*+|\{[A-Za-z]\w*\}|.", re.DOTALL)
"""A run of stars is one token, and so is a star with the plain text between it and the next star."""


class Subject(NamedTuple):
    """The facts about an asset that a rule or a filter can match."""

    kinds: tuple[str, ...]
    database: str
    name: str
    folder: str | Unknown = ""
    view: str = ""
    tags: tuple[str, ...] = ()
    tags_complete: bool = True


def compile_pattern(text: str, *, folder: bool = False) -> re.Pattern[str]:
    """Compiles a pattern such as `hr_*` or `/sales/{region}/**`.

    `*` matches any text, and `{name}` captures text. In a folder, both stop at a slash, but `**` does not.
    """
    character = "[^/]" if folder else "."
    if folder:
        text = "/" + text.strip("/")

    def plain(letters: str) -> str:
        return "".join(character if letter == "?" else re.escape(letter) for letter in letters)

    def translate(token: re.Match[str]) -> str:
        if token["between"]:
            # The first occurrence is as good as any. Trying them all would multiply the time with each star.
            return f"(?>{character}*?{plain(token['between'])})"
        if token[0].startswith("{") and token[0] != "{":
            return f"(?P<{token[0][1:-1]}>{character}+?)"
        if token[0].startswith("/**"):
            return "(?:/.*)?"
        if token[0].startswith("*"):
            return f"{character}*" if token[0] == "*" else ".*"
        return plain(token[0])

    return re.compile(_TOKEN.sub(translate, text), re.IGNORECASE | re.DOTALL)


def compile_typed_pattern(text: str) -> re.Pattern[str]:
    """Compiles a pattern from a command line, where nothing is captured. A brace matches any character."""
    return compile_pattern(re.sub("[{}]", "?", text))


@dataclass(frozen=True)
class Match:
    kinds: frozenset[str]
    patterns: Mapping[str, tuple[re.Pattern[str], ...]]
    """The patterns for each field. A subject matches if each of these fields matches one of its patterns."""

    def captures(self, subject: Subject) -> dict[str, str] | Unknown | None:
        """Returns the captured texts by name if the subject matches, and None if it does not.

        Returns UNKNOWN if the answer depends on tags or a folder that could not be read.
        """
        if self.kinds.isdisjoint(subject.kinds):
            return None
        captured = {field: getattr(subject, field) for field in FIELDS if field != "tag"}
        if subject.folder is UNKNOWN:
            del captured["folder"]
        undecided = False
        for field, patterns in self.patterns.items():
            if field == "folder" and subject.folder is UNKNOWN:
                undecided = True
                continue
            texts = subject.tags if field == "tag" else (getattr(subject, field),)
            attempts = (pattern.fullmatch(text) for pattern in patterns for text in texts)
            if first_match := next(filter(None, attempts), None):
                captured |= first_match.groupdict()
            elif field == "tag" and not subject.tags_complete:
                undecided = True
            else:
                return None
        return UNKNOWN if undecided else captured
