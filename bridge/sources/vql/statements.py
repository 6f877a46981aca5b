"""Splits a file's text into statements. After a damaged statement, it finds the start of the next one."""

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
CUT_OFF = "the file stops in the middle of it"


class Statement(NamedTuple):
    text: str
    line: int
    damage: str | None = None
    """Why this statement, and perhaps the text after it, cannot be trusted."""
    is_unterminated: bool = False
    """Whether the file ends before the statement's semicolon. It was then left out, or the file is cut off."""


def split(text: str) -> Iterator[Statement]:
    """Yields the statements. `text` must have Unix line ends."""
    position, counted, line = 0, 0, 1
    while (gap := _GAP.match(text, position)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        end, position, damage = _end(text, start)
        yield Statement(text[start:end], line, damage, is_unterminated=end == len(text))


def _end(text: str, start: int) -> tuple[int, int, str | None]:
    """Returns where the statement ends, where to continue, and what is wrong with the statement, if anything."""
    for mark in _MARK.finditer(text, start):
        first = text[mark.start()]
        if first == ";":
            return mark.start(), mark.end(), None
        if first == "\n":
            return mark.start(), mark.end(), "it does not end with a semicolon"
        if first == "/" and mark[0] == "/*":
            return mark.start(), len(text), "a comment is never closed"
        if first == "'":
            is_unclosed = mark[0] == "'"
            # If a quote is missing, the next literal's opening quote closes this one, and swaps text with code.
            if is_unclosed or not _AFTER_LITERAL.match(text, mark.end()):
                resume = _NEXT_STATEMENT.search(text, mark.start(), len(text) if is_unclosed else mark.end())
                if resume or is_unclosed:
                    return mark.start(), resume.end() if resume else len(text), "a quote is never closed"
    # People may leave the last semicolon out, but Denodo never does. So a generated file without it was cut short.
    return len(text), len(text), CUT_OFF if _GENERATED.search(text, 0, 2000) else None
