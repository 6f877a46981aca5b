"""Finds the tables behind a base view's SQL query, and which of their columns feed which of its own."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from bridge.mapping.engines import Engine, TableName

_MAX_LENGTH = 200_000
_VARIABLE = "denodo_variable"
# Denodo fills these in at run time. Text in quotes comes first, so that an @ inside it is passed over.
_INTERPOLATION = re.compile(r"""('[^']*'|"[^"]*")|@(\{[^}]*\}|\w+)|\^\w+\((?:"[^"]*"|[^()"])*\)""")
_ENDING = re.compile(r"(\s+with\s+(ur|cs|rs|rr))?\s*(;\s*(--.*)?)?\s*\Z", re.IGNORECASE)
_NOT_COLUMNS = (_VARIABLE, "rownum", "rowid", "level")
_ALIASES_ARE_INPUTS = ("snowflake", "redshift", "databricks", "teradata")

_Leaves = frozenset[tuple[exp.Table, str]]


def read_query(sql: str, engine: Engine, outputs: Collection[str]) -> dict[TableName, set[tuple[str, str]]] | None:
    """For each table, pairs of its column and the query's. None if the query cannot be understood."""
    if len(sql) > _MAX_LENGTH:
        return None
    try:
        text = _INTERPOLATION.sub(_stand_in, sql).rstrip()
        tree = sqlglot.parse_one(text[:-200] + _ENDING.sub("", text[-200:], count=1), dialect=engine.dialect).unnest()
        if not isinstance(tree, exp.Query):
            return None
        # Names are matched without case, and given back as the engine would store them.
        spelled: dict[tuple[bool, str], str] = {}
        for name in tree.find_all(exp.Identifier):
            if name.arg_key != "alias" and not isinstance(name.parent, exp.TableAlias):
                stored = name.name if name.quoted else engine.unquoted(name.name)
                spelled.setdefault((isinstance(name.parent, exp.Table), name.name.lower()), stored)
            name.set("this", name.name.lower())

        def table_name(table: exp.Table) -> TableName:
            catalog, schema = (spelled.get((True, part)) for part in (table.catalog, table.db))
            return TableName(catalog, schema, spelled[True, table.name])

        scopes = traverse_scope(tree)
        tables = [one for scope in scopes for one in scope.sources.values() if _is_table(one)]
        if any(
            re.search(f"{_VARIABLE}|@", part.name)
            for table in tables
            for part in table.find_all(exp.Identifier)
            if part.parent is table
        ):
            return None  # Which table it reads is known only when it runs.
        found: dict[TableName, set[tuple[str, str]]] = defaultdict(set)
        found |= {table_name(table): set() for table in tables if isinstance(table, exp.Table)}
        tracer = _Tracer(engine)
        for output in outputs:
            for table, column in tracer.named(scopes[-1], output.lower()):
                found[table_name(table)].add((spelled.get((False, column), output), output))
    except (SqlglotError, RecursionError, LookupError):
        return None
    return dict(found)


def _stand_in(match: re.Match[str]) -> str:
    if match[1] or not match[2]:
        return match[1] or " "
    if not match[2].startswith("{") and re.match(r'[\w"]', match.string[: match.start()][-1:]):
        raise SqlglotError("a table behind a database link is on another server")
    return "1 = 1" if match[2].upper() == "WHEREEXPRESSION" else _VARIABLE


def _is_table(source: object) -> bool:
    return isinstance(source, exp.Table) and source.name not in ("", "dual", "sysdummy1")


def _outputs(scope: Scope) -> list[str]:
    query = scope.expression
    return scope.outer_columns or ([one.alias_or_name for one in query.selects] if isinstance(query, exp.Query) else [])


class _Tracer:
    """Follows a column to the tables. One that only the tables' schemas could place leads nowhere."""

    def __init__(self, engine: Engine) -> None:
        self._aliases_are_inputs = engine.dialect in _ALIASES_ARE_INPUTS
        # Or a chain of steps that each use a column twice would take exponential time.
        self.named = cache(self._named)

    def _named(self, scope: Scope, name: str) -> _Leaves:
        query = scope.expression
        if name in (names := _outputs(scope)):
            return self._at(scope, names.index(name))
        if branches := scope.set_operation_scopes:
            # The first branch names the columns. Another one shares its names only if it is all stars too.
            alike = [branch for branch in branches if branch is branches[0] or set(_outputs(branch)) == {"*"}]
            return frozenset().union(*(self.named(branch, name) for branch in alike))
        if isinstance(query, exp.Select) and (stars := [one for one in query.selects if one.is_star]):
            return self._column(scope, stars[0].text("table") if len(stars) == 1 else "", name)
        return frozenset()

    def _at(self, scope: Scope, position: int) -> _Leaves:
        query = scope.expression
        if branches := scope.set_operation_scopes:
            return frozenset().union(*(self._at(branch, position) for branch in branches))
        selects = query.selects[: position + 1] if isinstance(query, exp.Select) else []
        if len(selects) <= position or any(one.is_star for one in selects):
            return self._after_star(scope, position)
        return self._expression(scope, position)

    def _after_star(self, scope: Scope, position: int) -> _Leaves:
        """A star hides positions, so only an output that was found by its own name can be followed."""
        query = scope.expression
        by_name = isinstance(query, exp.Select) and not (scope.outer_columns or scope.is_set_operation)
        return self._expression(scope, position) if by_name else frozenset()

    def _expression(self, scope: Scope, position: int) -> _Leaves:
        selects = scope.expression.expressions
        earlier = {one.alias: index for index, one in enumerate(selects[:position]) if self._aliases_are_inputs}
        leaves: _Leaves = frozenset()
        for part in selects[position].walk(prune=lambda node: isinstance(node, exp.Select)):
            # An earlier alias may or may not be a column too.
            if isinstance(part, exp.Column) and (part.table or part.name not in earlier):
                leaves |= self._column(scope, part.table, part.name)
            for inner in (one for one in scope.subquery_scopes if one.expression is part):
                leaves |= self._at(inner, 0)
        return leaves

    def _column(self, scope: Scope, qualifier: str, name: str) -> _Leaves:
        sources = [source for alias, (_, source) in scope.selected_sources.items() if qualifier in ("", alias)]
        if len(sources) > 1:
            sources = [source for source in sources if isinstance(source, Scope) and name in _outputs(source)]
        for source in sources[:1]:
            if isinstance(source, Scope):
                return self.named(source, name)
            if _is_table(source) and name not in _NOT_COLUMNS:
                return frozenset([(source, name)])
        return frozenset()
