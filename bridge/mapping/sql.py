"""Finds the tables that a base view's SQL query reads, and which of their columns feed each output column."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from bridge.mapping.engines import Engine, TableName

_MAX_LENGTH = 200_000
_VARIABLE = "denodo_variable"
# Denodo fills in these variables at run time. Quoted text is matched first, so that an @ inside it is skipped.
_INTERPOLATION = re.compile(r"""('[^']*'|"[^"]*")|@(\{[^}]*\}|\w+)|\^\w+\((?:"[^"]*"|[^()"])*\)""")
_ENDING = re.compile(r"(\s+with\s+(ur|cs|rs|rr))?\s*(;\s*(--.*)?)?\s*\Z", re.IGNORECASE)
_NOT_COLUMNS = (_VARIABLE, "rownum", "rowid", "level")
_ALIASES_ARE_INPUTS = ("snowflake", "redshift", "databricks", "teradata")

_TableColumns = frozenset[tuple[exp.Table, str]]


def read_query(sql: str, engine: Engine, outputs: Collection[str]) -> dict[TableName, set[tuple[str, str]]] | None:
    """Returns, for each table, pairs of (its column, the query's output column). Returns None if the query is
    unreadable.
    """
    if len(sql) > _MAX_LENGTH:
        return None
    try:
        text = _INTERPOLATION.sub(_replace_variable, sql).rstrip()
        tree = sqlglot.parse_one(text[:-200] + _ENDING.sub("", text[-200:], count=1), dialect=engine.dialect).unnest()
        if not isinstance(tree, exp.Query):
            return None
        # Names are matched regardless of case, and returned as the engine would store them.
        spelled: dict[tuple[bool, str], str] = {}
        spellings = Counter(output.lower() for output in outputs)

        def key_of(stored_name: str) -> str:
            """Outputs that differ only in case show that the engine tells those names apart."""
            return stored_name if spellings[stored_name.lower()] > 1 else stored_name.lower()

        for name in tree.find_all(exp.Identifier):
            stored = name.name if name.quoted else engine.unquoted(name.name)
            if name.arg_key != "alias" and not isinstance(name.parent, exp.TableAlias):
                spelled.setdefault((isinstance(name.parent, exp.Table), key_of(stored)), stored)
            name.set("this", key_of(stored))

        def table_name(table: exp.Table) -> TableName:
            catalog, schema = (spelled.get((True, part)) for part in (table.catalog, table.db))
            return TableName(catalog, schema, spelled[True, table.name])

        scopes = traverse_scope(tree)
        tables = [source for scope in scopes for source in scope.sources.values() if _is_table(source)]
        if any(
            re.search(f"{_VARIABLE}|@", part.name)
            for table in tables
            for part in table.find_all(exp.Identifier)
            if part.parent is table
        ):
            return None  # The table's name is known only when the query runs.
        pairs_by_table: dict[TableName, set[tuple[str, str]]] = defaultdict(set)
        pairs_by_table |= {table_name(table): set() for table in tables if isinstance(table, exp.Table)}
        tracer = _Tracer(engine)
        for output in outputs:
            for table, column in tracer.by_name(scopes[-1], key_of(output)):
                pairs_by_table[table_name(table)].add((spelled.get((False, column), output), output))
    except (SqlglotError, RecursionError, LookupError):
        return None
    return dict(pairs_by_table)


def _replace_variable(match: re.Match[str]) -> str:
    """Replaces one of Denodo's interpolations with SQL that sqlglot can parse."""
    quoted_text, variable = match[1], match[2]
    if quoted_text:
        return quoted_text
    if not variable:  # An interpolation function, such as ^ExecuteIfIsNotNull(...).
        return " "
    if not variable.startswith("{") and re.match(r'[\w"]', match.string[: match.start()][-1:]):
        raise SqlglotError("a table behind a database link is on another server")
    return "1 = 1" if variable.upper() == "WHEREEXPRESSION" else _VARIABLE


def _is_table(source: object) -> bool:
    return isinstance(source, exp.Table) and source.name not in ("", "dual", "sysdummy1")


def _output_names(scope: Scope) -> list[str]:
    if scope.outer_columns:
        return scope.outer_columns
    query = scope.expression
    return [projection.alias_or_name for projection in query.selects] if isinstance(query, exp.Query) else []


class _Tracer:
    """Traces an output column to table columns. It finds none where only the tables' schemas could tell which table."""

    def __init__(self, engine: Engine) -> None:
        self._aliases_are_inputs = engine.dialect in _ALIASES_ARE_INPUTS
        # Without the cache, a chain of subqueries that each use a column twice would take exponential time.
        self.by_name = cache(self._by_name)

    def _by_name(self, scope: Scope, name: str) -> _TableColumns:
        query = scope.expression
        if name in (names := _output_names(scope)):
            return self._by_position(scope, names.index(name))
        if branches := scope.set_operation_scopes:
            # The first branch of a union names the columns. Another branch shares those names only if it selects just
            # stars.
            alike = [branch for branch in branches if branch is branches[0] or set(_output_names(branch)) == {"*"}]
            return frozenset().union(*(self.by_name(branch, name) for branch in alike))
        if isinstance(query, exp.Select) and (
            stars := [projection for projection in query.selects if projection.is_star]
        ):
            return self._column(scope, stars[0].text("table") if len(stars) == 1 else "", name)
        return frozenset()

    def _by_position(self, scope: Scope, position: int) -> _TableColumns:
        query = scope.expression
        if branches := scope.set_operation_scopes:
            return frozenset().union(*(self._by_position(branch, position) for branch in branches))
        selects = query.selects[: position + 1] if isinstance(query, exp.Select) else []
        if len(selects) <= position or any(projection.is_star for projection in selects):
            return self._after_star(scope, position)
        return self._expression(scope, position)

    def _after_star(self, scope: Scope, position: int) -> _TableColumns:
        """A star hides the positions of later columns, so only an output that was found by name can be traced."""
        query = scope.expression
        was_found_by_name = isinstance(query, exp.Select) and not (scope.outer_columns or scope.is_set_operation)
        return self._expression(scope, position) if was_found_by_name else frozenset()

    def _expression(self, scope: Scope, position: int) -> _TableColumns:
        selects = scope.expression.expressions
        earlier_aliases = {
            projection.alias: index for index, projection in enumerate(selects[:position]) if self._aliases_are_inputs
        }
        columns: _TableColumns = frozenset()
        for part in selects[position].walk(prune=lambda node: isinstance(node, exp.Select)):
            # A name that equals an earlier alias may mean that alias or a column, so it is skipped.
            if isinstance(part, exp.Column) and (part.table or part.name not in earlier_aliases):
                columns |= self._column(scope, part.table, part.name)
            for subquery in scope.subquery_scopes:
                if subquery.expression is part:
                    columns |= self._by_position(subquery, 0)
        return columns

    def _column(self, scope: Scope, qualifier: str, name: str) -> _TableColumns:
        sources = [source for alias, (_, source) in scope.selected_sources.items() if qualifier in ("", alias)]
        if len(sources) > 1:
            sources = [source for source in sources if isinstance(source, Scope) and name in _output_names(source)]
        for source in sources[:1]:
            if isinstance(source, Scope):
                return self.by_name(source, name)
            if _is_table(source) and name not in _NOT_COLUMNS:
                return frozenset([(source, name)])
        return frozenset()
