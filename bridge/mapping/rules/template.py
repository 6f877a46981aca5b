"""A rule's value: text with `{capture}` and `{lookup[capture].column}` in it."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(?:(?P<table>\w+)\[(?P<key>\w+)\]\.(?P<column>[^{}]+)|(?P<capture>\w+))\}|[{}]")

Lookup = Mapping[str, Mapping[str, str]]
"""A lookup table. Rows are keyed in lower case, and cells by the `heading` of their column."""


class Reference(NamedTuple):
    capture: str
    table: str | None
    column: str | None


class NoValue(Exception):
    """A lookup has no such row (`missing` says which), or the cell or capture is empty."""

    def __init__(self, missing: tuple[str, str] | None = None) -> None:
        self.missing = missing


def heading(text: str) -> str:
    """Normalizes a column heading, so that `Qualified Name`, `qualified_name` and `qualifiedName` are equal."""
    return re.sub(r"[\s_-]", "", text).lower()


def references(template: str) -> list[Reference]:
    used = []
    for match in _PLACEHOLDER.finditer(template):
        if match[0] in "{}":
            raise ValueError("has a brace that is not {capture} or {lookup[capture].column}. Double it to keep it")
        if capture := match["capture"] or match["key"]:
            used.append(Reference(capture, match["table"], match["column"]))
    return used


def render(
    template: str, captures: Mapping[str, str], lookups: Mapping[str, Lookup], escape: Callable[[str], str] = str
) -> str:
    """Fills in the template, or raises NoValue. `escape` applies to text from Denodo, not to the user's own."""

    def value(match: re.Match[str]) -> str:
        if match[0] in ("{{", "}}"):
            return match[0][0]
        text = captures.get(match["capture"] or match["key"])
        if not text:
            raise NoValue
        if not match["table"]:
            return escape(text)
        row = lookups[match["table"]].get(text.lower())
        if row is None:
            raise NoValue((match["table"], text))
        if heading(match["column"]) not in row:
            raise NoValue
        return row[heading(match["column"])]

    return _PLACEHOLDER.sub(value, template)
