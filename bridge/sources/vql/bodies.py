"""Reads what a view is made from: its query, its implementation or its metrics."""

from collections.abc import Iterator
from itertools import pairwise

from bridge.model.estate import UNKNOWN
from bridge.sources.vql.definitions import StatedColumn, ViewDefinition
from bridge.sources.vql.queries import Input, Operands, Projection, QueryReader, Select, digest
from bridge.sources.vql.tokens import Cursor
from bridge.sources.vql.views import read_ref

_CLOSING_WORDS = (
    ("WITH", "CHECK", "OPTION"),
    ("WITH", "CASCADED", "CHECK", "OPTION"),
    ("WITH", "LOCAL", "CHECK", "OPTION"),
    ("CHECK_INDIRECT_ACCESS", "ON"),
    ("CHECK_INDIRECT_ACCESS", "OFF"),
)


def read_body(cursor: Cursor, implementation: Cursor | None, view: ViewDefinition) -> None:
    """Sets the view's query and inputs. If this raises, the view stays defined, and its query is UNKNOWN."""
    if not (implementation or cursor or view.load_query or view.kind in ("derived", "summary", "metric")):
        return
    view.query, view.inputs, view.digest = UNKNOWN, (), ""
    reader = QueryReader(view.ref.database)
    if implementation:
        view.query = _implementation(implementation, view, reader)
    elif view.kind == "metric":
        tokens = cursor.copy().rest()
        view.query = _metrics(cursor, view, reader)
        view.digest = digest(tokens)
    else:
        if view.load_query:
            cursor, view.load_query = Cursor.over(f"AS {view.load_query.rstrip().rstrip(';')}"), None
        cursor.expect("AS")
        tokens = _query_tokens(cursor, view)
        parameters = (f"{parameter.name}:{parameter.type}" for parameter in view.parameters)
        view.query = reader.query(tokens)
        view.digest = digest([*tokens, *parameters])
    view.inputs, view.procedures = tuple(reader.views), tuple(reader.procedures)


def _query_tokens(cursor: Cursor, view: ViewDefinition) -> list[str]:
    """Returns the query's tokens without Denodo's closing clauses, which may come before or after ORDER BY."""
    tokens: list[str] = []
    while cursor:
        word = cursor.peek().upper()
        if word == "USING" and cursor.take("USING", "PARAMETERS"):
            view.parameters = tuple(map(_parameter, cursor.items()))
        elif word == "TRACE" and not cursor.peek(1) and tokens[-1:] != ["."]:
            cursor.skip()  # TRACE is a keyword only as the last word.
        elif not any(word == words[0] and cursor.take(*words) for words in _CLOSING_WORDS):
            tokens += cursor.skip()
    return list(_without_contexts(tokens))


def _without_contexts(tokens: list[str]) -> Iterator[str]:
    """Drops every CONTEXT clause, including a subquery's, because a CONTEXT can hold a password."""
    depth = 0
    for token, after in pairwise([*tokens, ""]):
        if depth:
            depth += (after in ("(", "{", "[")) - (token in (")", "}", "]"))
        elif after == "(" and token.upper() == "CONTEXT":
            depth = 1
        else:
            yield token


def _parameter(item: Cursor) -> StatedColumn:
    name = item.name()
    item.take("MULTIVALUED")
    item.expect(":")
    return StatedColumn(name, item.name())


def _implementation(cursor: Cursor, view: ViewDefinition, reader: QueryReader) -> Select:
    target = read_ref(cursor, view.ref.database)
    reader.views[target] = None
    mapped: dict[str, Projection] = {}
    for item in cursor.items() if cursor.peek() == "(" else ():
        name = item.name()
        item.expect("=")
        stated = view.column_named(name)
        mapped[stated.name if stated else name] = reader.projection(name, item.rest())
    projections = (
        mapped.get(key) or Projection(column.name, Operands(((column.name,),)), is_path=True)
        for key, column in view.columns.items()
    )
    return Select(tuple(projections), (Input(target.name, target),))


def _metrics(cursor: Cursor, view: ViewDefinition, reader: QueryReader) -> Select:
    cursor.expect("SOURCES")
    inputs = []
    for item in cursor.items():
        alias = item.name()
        item.expect("AS")
        target = read_ref(item, view.ref.database)
        reader.views[target] = None
        inputs.append(Input(alias, target))

    def projections(items: Iterator[Cursor]) -> Iterator[Projection]:
        for item in items:
            name = item.label()
            if item.take("AS"):
                yield reader.projection(name, item.rest())
            else:
                yield from projections(item.items())  # A group of dimensions.

    columns: list[Projection] = []
    for keyword in ("DIMENSIONS", "METRICS"):
        clause = cursor.copy()
        if clause.seek(keyword):
            columns += projections(clause.items())
    return Select(tuple(columns), tuple(inputs))
