"""Cuts a file's text into statements, and finds its way back after a damaged one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bridge.sources.vql.tokens import COMMENT, LITERAL, PLACEHOLDER, QUOTED_NAME

_DEFINITION = r"CREATE\s+(?:OR\s+REPLACE|VIEW|TABLE|INTERFACE|DATASOURCE|WRAPPER|ASSOCIATION)\b|CONNECT\s+DATABASE\b"
_GAP = re.compile(rf"(?:[\s;\ufeff]++|{COMMENT})*+", re.DOTALL)
_MARK = re.compile(rf"{LITERAL}|{QUOTED_NAME}|{PLACEHOLDER}|{COMMENT}|/\*|[';]|\n(?={_DEFINITION})", re.I | re.DOTALL)
_NEXT_STATEMENT = re.compile(r";[ \t]*+\n+(?=(?:CREATE|ALTER|CONNECT|DROP|CHOWN) )", re.IGNORECASE)
_AFTER_LITERAL = re.compile(r"[\s;,)]|\Z")
_GENERATED = re.compile(r"^(?:# Generated with Denodo|ENTER SINGLE USER MODE)", re.MULTILINE)


class Statement(NamedTuple):
    text: str
    line: int
    damage: str | None = None
    """Why it, and perhaps more, cannot be trusted."""


def split(text: str) -> Iterator[Statement]:
    """`text` has Unix line ends."""
    position, counted, line = 0, 0, 1
    while (gap := _GAP.match(text, position)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        end, position, damage = _end(text, start)
        yield Statement(text[start:end], line, damage)


def _end(text: str, start: int) -> tuple[int, int, str | None]:
    """Where the statement ends, where to go on, and what is wrong with it."""
    for mark in _MARK.finditer(text, start):
        first = text[mark.start()]
        if first == ";":
            return mark.start(), mark.end(), None
        if first == "\n":
            return mark.start(), mark.end(), "it does not end with a semicolon"
        if first == "/" and mark[0] == "/*":
            return mark.start(), len(text), "a comment is never closed"
        # After a lost quote, the next literal's opening quote would close this one, and turn the rest inside out.
        if first == "'" and ((lone := mark.end() == mark.start() + 1) or not _AFTER_LITERAL.match(text, mark.end())):
            resume = _NEXT_STATEMENT.search(text, mark.start(), len(text) if lone else mark.end())
            if resume or lone:
                return mark.start(), resume.end() if resume else len(text), "a quote is never closed"
    # People leave the last semicolon out. Denodo never does.
    return len(text), len(text), "the file stops in the middle of it" if _GENERATED.search(text, 0, 2000) else None
