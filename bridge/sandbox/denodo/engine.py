"""Answers one statement, with no knowledge of sockets."""

from collections.abc import Sequence

from bridge.sandbox.denodo.commands import COMMANDS
from bridge.sandbox.denodo.context import Context
from bridge.sandbox.denodo.errors import VqlError
from bridge.sandbox.denodo.quirks import Quirks
from bridge.sandbox.denodo.results import Result, ResultField, ResultType, Row, blank_nulls
from bridge.sandbox.denodo.selection import Selection
from bridge.sandbox.denodo.vql import Query, Select, parse


def describe(query: Query, quirks: Quirks) -> list[ResultField]:
    statement = parse(query)
    if isinstance(statement, Select):
        return _as_sent(Selection(statement, quirks).fields, quirks)
    return _as_sent(COMMANDS[statement.verb].fields, quirks)


def execute(query: Query, context: Context) -> Result:
    statement = parse(query)
    quirks = context.quirks
    call = (statement.procedure if isinstance(statement, Select) else statement.verb).upper()
    if call in quirks.refused_calls:
        raise VqlError(f"The user does not have the privileges for {call}")
    fields: Sequence[ResultField]
    rows: Sequence[Row]
    if isinstance(statement, Select):
        selection = Selection(statement, quirks)
        fields, rows = selection.fields, selection.rows(context)
    else:
        run, fields = COMMANDS[statement.verb]
        rows = run(context, statement)
        if quirks.values_as_text:
            rows = blank_nulls(fields, rows)
    return Result(_as_sent(fields, quirks), rows[: quirks.row_limit])


def _as_sent(fields: Sequence[ResultField], quirks: Quirks) -> list[ResultField]:
    return [
        ResultField(
            field.name.upper() if quirks.uppercase_labels else field.name,
            ResultType.TEXT if quirks.values_as_text else field.type,
        )
        for field in fields
    ]
