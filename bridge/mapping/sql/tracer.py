"""Traces a query's columns to the columns of tables.

Each kind of clause has a list of the parts that the tracer handles. Any other part makes the result opaque, so that no
edge is drawn through a construct that may change what its columns mean.
"""

from collections.abc import Iterator, Mapping
from functools import partial

from sqlglot import exp

from bridge.mapping.engines import Engine
from bridge.mapping.sql import words
from bridge.mapping.sql.names import Scope, trace_column
from bridge.mapping.sql.pivots import pivoted
from bridge.mapping.sql.relations import (
    AMBIGUOUS,
    NOT_UNDERSTOOD,
    Relation,
    Trace,
    combined,
    joined,
    side_by_side,
    united_by_name,
    united_by_position,
)
from bridge.mapping.sql.tables import expanding_call, first_branch, is_dummy, table_name
from bridge.model.reasons import Reason

_ROWS_ONLY = "where group having qualify order limit offset distinct hint locks sample options cluster distribute sort"
"""The clauses that choose or order rows, and leave the columns as they are."""
_HANDLED: dict[type[exp.Expr], frozenset[str]] = {
    kind: frozenset(parts.split())
    for kind, parts in {
        exp.Select: f"{_ROWS_ONLY} with_ expressions from_ joins laterals windows connect operation_modifiers",
        exp.SetOperation: f"{_ROWS_ONLY} with_ this expression by_name",
        exp.Subquery: f"{_ROWS_ONLY} with_ this alias joins pivots",
        exp.Table: "this db catalog alias joins pivots hints sample version when only partition system_time ordinality",
        exp.Join: "this on side kind using method hint match_condition directed",
        exp.Star: "except_ replace rename",
    }.items()
}
_OPAQUE = Relation.opaque(NOT_UNDERSTOOD)
_HIDDEN = Relation.opaque(Trace.unknown(Reason.HIDDEN_SOURCE))
_MANY_COLUMNS = (exp.UDTF, exp.Explode, exp.Inline, exp.Columns)

_NAME_COLUMNS_INDIRECTLY = (exp.Columns, exp.Parameter, exp.DynamicIdentifier)
"""Such as `$1` and `IDENTIFIER('name')`."""

_REUSE_ALIASES = ("snowflake", "redshift", "databricks", "teradata")
"""In these engines, a SELECT list may use its own aliases. A column of the same name comes first."""


def _is_handled(node: exp.Expr) -> bool:
    handled = next(parts for kind, parts in _HANDLED.items() if isinstance(node, kind))
    return all(part in handled for part, value in node.args.items() if value)


class Tracer:
    def __init__(self, engine: Engine, with_queries: Mapping[int, exp.CTE]) -> None:
        self._engine, self._scheme = engine, engine.schemes[0]
        self._with_queries = with_queries
        self._results: dict[int, Relation] = {}
        """By `id`, the result of each query of a WITH clause."""
        self._reread: set[int] = set()

    # Queries

    def query(self, node: exp.Expr, outer: Scope | None = None) -> Relation:
        if isinstance(node, exp.Values):
            return self._values(node, Scope(outer))
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.SetOperation):
            return self._set_operation(node, outer)
        is_plain = isinstance(node, exp.Subquery) and not (node.args.get("joins") or node.args.get("pivots"))
        return self.query(node.this, outer) if is_plain and _is_handled(node) else _OPAQUE

    def _set_operation(self, node: exp.Expr, outer: Scope | None) -> Relation:
        operations = []
        while isinstance(node, exp.SetOperation):  # A loop, because a union may have hundreds of branches.
            operations.append(node)
            node = node.this
        result = self.query(node, outer)
        for operation in reversed(operations):
            if not _is_handled(operation):
                return _OPAQUE
            if isinstance(operation, exp.Except):
                continue  # Its second branch only takes rows away.
            branch = self.query(operation.expression, outer)
            by_name = operation.args.get("by_name")
            result = united_by_name([result, branch]) if by_name else united_by_position(result, [branch])
        return result

    def _with_query(self, definition: exp.CTE) -> Relation:
        """A query that reads itself is traced again until that adds nothing."""
        key, names = id(definition), definition.alias_column_names
        if key in self._results:
            self._reread.add(key)
            return self._results[key]
        self._results[key] = _OPAQUE
        if any(self._with_queries.get(id(table)) is definition for table in definition.find_all(exp.Table)):
            self._results[key] = self.query(first_branch(definition)).renamed(names)
        while True:
            self._reread.discard(key)
            before, self._results[key] = self._results[key], self.query(definition.this).renamed(names)
            if key not in self._reread or before.columns == self._results[key].columns:
                return self._results[key]

    def _values(self, node: exp.Values, scope: Scope) -> Relation:
        rows = [
            Relation([("", self._value(cell, scope)) for cell in (row.expressions or [row])])
            for row in node.expressions
        ]
        return united_by_position(rows[0], rows[1:])

    def _select(self, node: exp.Select, outer: Scope | None) -> Relation:
        scope = Scope(outer, windows={window.name.lower(): window for window in node.args.get("windows") or ()})
        if clause := node.args.get("from_"):
            scope.row = self._source(clause.this, scope)
        for lateral in node.args.get("laterals") or ():
            scope.row = side_by_side([scope.row, self._source(lateral, scope)])
        for join in node.args.get("joins") or ():
            scope.row = self._join(scope.row, join, scope)
        if self._scheme == "teradata":  # It also lets a column use a later alias.
            scope.aliases = {item.alias.lower(): AMBIGUOUS for item in node.expressions if item.alias}
        parts = []
        for item in node.expressions:
            scope.aliases.pop(item.alias.lower(), None)
            parts.append(part := self._projection(item, scope))
            if item.alias and part.columns and self._scheme in _REUSE_ALIASES:
                scope.aliases[item.alias.lower()] = part.columns[0][1]
        result = side_by_side(parts)
        if node.args.get("for_") or node.args.get("kind"):  # FOR XML and AS STRUCT pack all columns into one value.
            return Relation([("", result.everything())])
        if (unlisted := result.unlisted) and any(not name for name, _ in result.columns):
            # The engine names that column, so an unknown name may be its name.
            result = Relation(result.columns, lambda name: (unlisted(name) or AMBIGUOUS).in_doubt())
        return result if _is_handled(node) else _OPAQUE

    # FROM

    def _join(self, left: Relation, join: exp.Join, scope: Scope) -> Relation:
        scope.row = left  # A lateral source sees the sources before it.
        right = self._source(join.this, scope)
        if not _is_handled(join):
            scope.sources = dict.fromkeys(scope.sources, _OPAQUE)
            return _OPAQUE
        if join.kind in ("SEMI", "ANTI"):
            return right if join.side == "RIGHT" else left
        shared = [name.name for name in join.args.get("using") or ()]
        if join.method == "NATURAL":
            if left.unlisted or right.unlisted:
                return _naturally_joined(left, right, join.side)
            shared = [name for name, _ in left.columns if right.listed(name)]
        return joined(left, right, shared, join.side)

    def _source(self, node: exp.Expr, scope: Scope) -> Relation:
        """Returns one item of a FROM clause, with the joins inside it, and adds their aliases to the scope."""
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table | exp.Subquery):
            relation = self._source(node.this, scope)
        else:
            relation = self._rows_of(node, scope)
        if isinstance(node, exp.Table | exp.Subquery) and not _is_handled(node):
            relation = _OPAQUE
        alias = node.alias or (node.name if isinstance(node, exp.Table) else "")
        if expanding_call(node) is None and not isinstance(node.this, exp.Subquery | exp.Values):
            relation = relation.renamed(node.alias_column_names)
        elif isinstance(node, exp.Lateral | exp.Subquery) and expanding_call(node) is None:
            alias = alias or node.this.alias
            relation = relation.renamed(node.alias_column_names or node.this.alias_column_names)
        for pivot in node.args.get("pivots") or ():
            inside = Scope(scope.outer, {alias.lower(): relation}, relation)
            relation = pivoted(relation, pivot, partial(self._value, scope=inside))
            alias = pivot.alias or alias
            if scope.sources:  # In some engines, it applies to all that is joined before it.
                scope.sources = dict.fromkeys(scope.sources, _OPAQUE)
                relation = _OPAQUE
        if alias:
            # Two tables of one name, from different schemas, need no aliases.
            scope.sources[alias.lower()] = Relation.opaque(AMBIGUOUS) if alias.lower() in scope.sources else relation
        for join in node.args.get("joins") or ():
            relation = self._join(relation, join, scope)
        return relation

    def _rows_of(self, node: exp.Expr, scope: Scope) -> Relation:
        if call := expanding_call(node):
            return self._expanded(node, call, scope)
        if isinstance(node, exp.Values):
            return self._values(node, scope)
        if isinstance(node, exp.Subquery):
            return self.query(node.this, scope.outer)
        if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Subquery | exp.Values):
            return self.query(node.this, scope)
        if not isinstance(node, exp.Table):
            return _HIDDEN if isinstance(node, exp.Lateral | exp.TableFromRows) else _OPAQUE
        if definition := self._with_queries.get(id(node)):
            return self._with_query(definition)
        if is_dummy(node, self._engine):
            return Relation.opaque(Trace())
        return Relation.of_table(name) if (name := table_name(node)) else _HIDDEN

    def _expanded(self, source: exp.Expr, call: exp.Expr, scope: Scope) -> Relation:
        """The rows that a function makes from an array, a document or a text."""
        trace, names = self._value(call, scope), source.alias_column_names or call.alias_column_names
        arrays = call.expressions if isinstance(call, exp.Unnest) else []
        if len(arrays) > 1:
            if len(names) != len(arrays):
                return Relation.opaque(AMBIGUOUS)
            return Relation([(name, self._value(array, scope)) for name, array in zip(names, arrays, strict=True)])
        if isinstance(position := call.args.get("offset"), exp.Identifier):
            names = [*names, position.name]
        if not names:
            return Relation([(source.alias, trace)] if source.alias else [], lambda name: trace)
        # In BigQuery, the fields of the array's elements become columns too.
        return Relation([(name, trace) for name in names], (lambda name: trace) if self._scheme == "bigquery" else None)

    # The SELECT list

    def _projection(self, item: exp.Expr, scope: Scope) -> Relation:
        if isinstance(item, exp.Star):
            return self._star(item, scope.row, scope)
        if isinstance(item, exp.Column) and isinstance(item.this, exp.Star):
            return self._star(item.this, scope.sources.get(item.table.lower(), _OPAQUE), scope)
        if isinstance(item, exp.Aliases):
            return Relation([(alias.name, self._value(item.this, scope)) for alias in item.aliases])
        if (item.is_star and not isinstance(item, exp.Query)) or isinstance(item, _MANY_COLUMNS):
            return _OPAQUE
        is_named = isinstance(item, exp.Alias | exp.Column | exp.Dot) or (
            self._scheme == "postgresql" and isinstance(item, exp.Cast | exp.Paren) and item.this.name
        )
        name = item.output_name if (is_named and not item.this.args.get("is_string")) or item.alias else ""
        return Relation([(name, self._value(item, scope))])

    def _star(self, star: exp.Star, relation: Relation, scope: Scope) -> Relation:
        if not _is_handled(star):
            return _OPAQUE
        left_out = star.args.get("except_") or []
        replaced = {item.alias.lower(): item for item in star.args.get("replace") or ()}
        renamed = {item.this.name.lower(): item.alias for item in star.args.get("rename") or ()}
        if any(not isinstance(column, exp.Column) or column.table for column in left_out) or "" in replaced:
            return _OPAQUE
        relation = relation.without([column.name for column in left_out])
        changed = [item.alias for item in replaced.values()] + [
            item.this.name for item in star.args.get("rename") or ()
        ]
        unlisted = [(name, trace) for name in changed if not relation.listed(name) and (trace := relation.find(name))]
        columns = [
            (
                renamed.get(name.lower(), name),
                self._value(replaced[name.lower()], scope) if name.lower() in replaced else trace,
            )
            for name, trace in (*relation.columns, *unlisted)
        ]
        return Relation(columns, relation.without(changed).unlisted if changed else relation.unlisted)

    # Values

    def _value(self, node: exp.Expr, scope: Scope) -> Trace:
        return combined([Trace(), *self._parts(node, scope)])

    def _parts(self, value: exp.Expr, scope: Scope) -> Iterator[Trace]:
        pending, windows_seen = [value], set()
        while pending:
            node = pending.pop()
            if isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
                continue  # Its columns only decide whether there is a row.
            if isinstance(node, exp.Query):
                yield self.query(node, scope).everything()
            elif isinstance(node, exp.Star | exp.Column) and node.is_star:
                if not isinstance(node.parent, exp.Count):
                    yield (scope.sources.get(node.text("table").lower()) or scope.row).everything()
            elif isinstance(node, exp.Column):
                yield trace_column(node, scope, self._scheme)
            elif isinstance(node, exp.Var) and words.may_be_column(node):
                yield (scope.row.find(node.name.lower()) or Trace()).in_doubt()
            elif isinstance(node, _NAME_COLUMNS_INDIRECTLY) and self._scheme in ("snowflake", "databricks", "duckdb"):
                yield NOT_UNDERSTOOD
            else:
                if isinstance(node, exp.Window) and (name := node.alias.lower()) not in windows_seen:
                    windows_seen.add(name)
                    pending += filter(None, [scope.windows.get(name)])
                pending += node.iter_expressions()


def _naturally_joined(left: Relation, right: Relation, side: str) -> Relation:
    """Only the tables' schemas show which columns are shared."""
    if side not in ("LEFT", "RIGHT"):
        return united_by_name([left, right])
    kept, other = (left, right) if side == "LEFT" else (right, left)
    uncertain = Relation([(name, AMBIGUOUS) for name, _ in other.columns], other.unlisted and (lambda name: AMBIGUOUS))
    return side_by_side([kept, uncertain.without([name for name, _ in kept.columns])])
