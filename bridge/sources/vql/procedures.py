"""Reads the head of a stored procedure, and skips the body of one that is written in VQL."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bridge.model.estate import UNKNOWN, Procedure
from bridge.sources.vql.statements import Statement
from bridge.sources.vql.tokens import COMMENT, LITERAL, QUOTED_NAME, Cursor, first_words
from bridge.sources.vql.types import sql_type
from bridge.sources.vql.views import read_description, read_folder

_END = re.compile(r"END\b(?!\s+(?:IF|LOOP|CASE|WHILE)\b)", re.IGNORECASE)
_EMPTY_BODY = re.compile(r"\bBEGIN\s+END\b", re.IGNORECASE)
_BODY = re.compile(rf"{LITERAL}|{QUOTED_NAME}|{COMMENT}|(?P<start>\b(?:AS|BEGIN)\b)", re.IGNORECASE | re.DOTALL)


def without_procedure_bodies(statements: Iterator[Statement]) -> Iterator[tuple[Statement, list[str]]]:
    """Yields each statement with its first words. A VQL procedure's body has semicolons too, so it spans several."""
    head: tuple[Statement, list[str]] | None = None
    for statement in statements:
        words = first_words(statement.text) or [""]
        if head and words[0] in ("CREATE", "CONNECT"):
            yield head  # Its END is missing.
            head = None
        if words[0] == "CREATE" and "PROCEDURE" in words[2:5] and "VQL" in words[1:4] and not statement.damage:
            starts = (match.start() for match in _BODY.finditer(statement.text) if match["start"])
            head = statement._replace(text=statement.text[: next(starts, None)]), words
        if head is None or statement.damage:
            yield statement, words
        elif end := _END.match(statement.text) or _EMPTY_BODY.search(statement.text):
            # The folder and the description may follow the body.
            yield head[0]._replace(text=f"{head[0].text}\n{statement.text[end.end() :]}"), head[1]
            head = None
    if head:
        yield head


def read_procedure(cursor: Cursor, before: Procedure) -> Procedure:
    """Applies the statement's clauses to `before`. A Java procedure's statement does not show its parameters."""
    procedure = before
    while cursor:
        if cursor.take("FOLDER"):
            procedure = replace(procedure, folder=read_folder(cursor))
        elif cursor.take("DESCRIPTION"):
            procedure = replace(procedure, description=read_description(cursor))
        elif cursor.peek() == "(" and procedure.parameters is UNKNOWN:
            procedure = replace(procedure, parameters=", ".join(map(_parameter, cursor.items())) or None)
        elif cursor.take("CLASSNAME"):
            cursor.literal()
        else:
            cursor.skip()
    return procedure


def _parameter(item: Cursor) -> str:
    name = item.name()
    mode = "INOUT" if item.take("IN", "OUT") or item.take("INOUT") else "OUT" if item.take("OUT") else "IN"
    item.take("IN")
    type_name = item.peek()
    return f"{name} {mode} {sql_type([type_name.upper()]) or type_name.lower()}".strip()
