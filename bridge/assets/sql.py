"""Finds the tables behind a base view's SQL query, and which of their columns feed which of its own."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from bridge.assets.engines import Engine, TableName

_MAX_LENGTH = 200_000
# Denodo fills these in at run time. Text in quotes comes first, so that an @ inside it is passed over.
_INTERPOLATION = re.compile(r"""('[^']*'|"[^"]*")|(?<![\w@])@(\{[^}]*\}|\w+)|\^\w+\((?:"[^"]*"|[^()"])*\)""")


_Leaf = tuple[exp.Table, str]


def read_query(sql: str, engine: Engine, outputs: Collection[str]) -> dict[TableName, set[tuple[str, str]]] | None:
    """For each table, pairs of its column and the query's. None if the query cannot be understood."""
    try:
        tree = sqlglot.parse_one(_INTERPOLATION.sub(_stand_in, sql[:_MAX_LENGTH]), dialect=engine.dialect)
        if len(sql) > _MAX_LENGTH or not isinstance(tree, exp.Query):
            return None
        # Names are matched without case, and given back as the engine would store them.
        spelled: dict[tuple[bool, str], str] = {}
        for name in tree.find_all(exp.Identifier):
            if name.arg_key != "alias" and not isinstance(name.parent, exp.TableAlias):
                text = name.name if name.quoted else engine.unquoted(name.name)
                spelled.setdefault((isinstance(name.parent, exp.Table), name.name.lower()), text)
            name.set("this", name.name.lower())

        def table_name(table: exp.Table) -> TableName:
            catalog, schema = (spelled.get((True, part)) for part in (table.catalog, table.db))
            return TableName(catalog, schema, spelled[True, table.name])

        scopes = traverse_scope(tree)
        sources = (source for scope in scopes for source in scope.sources.values())
        tables = [table_name(one) for one in sources if isinstance(one, exp.Table) and one.name not in ("", "dual")]
        found: dict[TableName, set[tuple[str, str]]] = defaultdict(set, {table: set() for table in tables})
        for output in outputs:
            for table, column in _named(scopes[-1], output.lower()):
                found[table_name(table)].add((spelled.get((False, column), output), output))
    except (SqlglotError, RecursionError, LookupError):
        return None
    return dict(found)


def _stand_in(match: re.Match[str]) -> str:
    if match[1] or not match[2]:
        return match[1] or " "
    return "1 = 1" if match[2].upper() == "WHEREEXPRESSION" else "NULL"


def _named(scope: Scope, name: str) -> Iterator[_Leaf]:
    """The table columns behind an output. One that only the tables' schemas could place gives none."""
    query = scope.expression
    names = [one.alias_or_name for one in query.selects] if isinstance(query, exp.Query) else []
    if name in names:
        yield from _at(scope, names.index(name), name)
    elif scope.set_operation_scopes:
        yield from (leaf for branch in scope.set_operation_scopes for leaf in _named(branch, name))
    elif isinstance(query, exp.Select) and (stars := [one for one in query.selects if one.is_star]):
        yield from _column(scope, stars[0].text("table") if len(stars) == 1 else "", name)


def _at(scope: Scope, position: int, name: str) -> Iterator[_Leaf]:
    """A union matches its branches by position."""
    query = scope.expression
    if scope.set_operation_scopes:
        yield from (leaf for branch in scope.set_operation_scopes for leaf in _at(branch, position, name))
    elif isinstance(query, exp.Select) and position < len(query.selects) and not query.selects[position].is_star:
        for part in query.selects[position].walk(prune=lambda node: isinstance(node, exp.Select)):
            if isinstance(part, exp.Column):
                yield from _column(scope, part.table, part.name)
            for inner in (one for one in scope.subquery_scopes if one.expression is part):
                yield from _at(inner, 0, name)


def _column(scope: Scope, qualifier: str, name: str) -> Iterator[_Leaf]:
    sources = [source for alias, (_, source) in scope.selected_sources.items() if qualifier in ("", alias)]
    for source in sources:
        if isinstance(source, Scope):
            yield from _named(source, name)
        elif len(sources) == 1 and source.name not in ("", "dual"):
            yield source, name
