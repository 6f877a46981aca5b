"""Reads a base view's query, in its engine's dialect."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any, ClassVar

import sqlglot
from sqlglot import Dialect, exp, parser
from sqlglot.errors import SqlglotError

from bridge.mapping.engines import Engine, TableName
from bridge.mapping.sql.relations import NOT_UNDERSTOOD, Relation, Trace, combined
from bridge.mapping.sql.repairs import repair
from bridge.mapping.sql.tables import expanding_call, find_with_queries, is_dummy, table_name
from bridge.mapping.sql.text import plain_sql
from bridge.mapping.sql.tracer import Tracer
from bridge.model.estate import QueriedTable, SourceQuery
from bridge.model.reasons import Reason

_MAX_LENGTH = 200_000
_WRITES = (exp.DML, exp.Into)
# sqlglot can raise any of these for a query that it only half understands.
_PARSE_ERRORS = (SqlglotError, RecursionError, LookupError, AttributeError, TypeError, ValueError)


class _PlainCalls(Dialect):
    """For an engine that sqlglot does not know. Its functions may take their arguments in any order."""

    class Parser(parser.Parser):
        FUNCTIONS: ClassVar[dict[str, Callable[..., Any]]] = {"COUNT": parser.Parser.FUNCTIONS["COUNT"]}


def read_query(sql: str, engine: Engine, outputs: Collection[str]) -> SourceQuery | None:
    """`outputs` are the names of the query's columns. Returns None if the query cannot be parsed."""
    if len(sql) > _MAX_LENGTH:
        return None
    text, variables, has_hidden_part = plain_sql(sql, engine.schemes[0])
    try:
        tree = sqlglot.parse_one(text, dialect=engine.dialect or _PlainCalls)
        if not isinstance(tree, exp.Query) or tree.find(*_WRITES):
            return None
        repair(tree, engine.schemes[0])
        for name in tree.find_all(exp.Identifier):
            name.set("this", name.name if name.quoted else engine.unquoted(name.name))
        with_queries = find_with_queries(tree, engine)
        result = Tracer(engine, with_queries).query(tree)
        traces = {output: _output_trace(result, output, variables) for output in outputs}
    except _PARSE_ERRORS:
        return None

    sources = [
        source
        for source in tree.find_all(exp.Table, exp.Lateral, exp.TableFromRows)
        if not (id(source) in with_queries or expanding_call(source) or isinstance(source.this, exp.Query | exp.Values))
    ]
    names = [
        table_name(source) if isinstance(source, exp.Table) else None
        for source in sources
        if not (isinstance(source, exp.Table) and is_dummy(source, engine))
    ]
    untraced = [(output, reason) for output, trace in sorted(traces.items()) if (reason := _reason(trace))]
    return SourceQuery(_tables(list(filter(None, names)), traces), tuple(untraced), has_hidden_part or None in names)


def _output_trace(result: Relation, output: str, variables: Collection[str]) -> Trace:
    """Denodo gives a base view a column for each variable. A star in the query may give one of the same name."""
    if output.lower() in variables and not result.listed(output):
        return combined([(result.find(output) or Trace()).in_doubt(), Trace.unknown(Reason.PARAMETER)])
    return result.find(output) or NOT_UNDERSTOOD


def _reason(trace: Trace) -> Reason | None:
    """The gravest reason. A parameter does not count as a reason if a column surely feeds the value too."""
    reasons = trace.reasons - {Reason.PARAMETER} if trace.sure else trace.reasons
    return max(reasons, key=list(Reason).index, default=None)


def _tables(names: list[TableName], traces: dict[str, Trace]) -> tuple[QueriedTable, ...]:
    sure: dict[TableName, set[tuple[str, str]]] = {name: set() for name in names}
    possible = defaultdict(set)
    for output, trace in traces.items():
        for table, column in trace.sure:
            sure[table].add((column, output))
        for table, column in trace.possible:
            possible[table].add((column, output))
    return tuple(QueriedTable(*name, tuple(sorted(sure[name])), tuple(sorted(possible[name]))) for name in sure)
