"""Reduces a SELECT to what lineage needs, because sqlglot's trees are too large to keep for a whole export."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sqlglot import exp

from bridge.model.estate import ViewRef
from bridge.sources.vql.dialect import ELEMENTS_ONLY, FLATTENED, MATCHED, SPAN, TYPE, parse_query
from bridge.sources.vql.keywords import KEYWORDS
from bridge.sources.vql.tokens import VECTOR, Unreadable, is_name
from bridge.sources.vql.types import RESULT_TYPES

_CONSTANT = re.compile(f"current_(date|time|timestamp|user)|localtime(stamp)?|(session_)?user|{VECTOR}")

Path = tuple[str, ...]
"""The parts of a dotted name. Only the views in scope can tell `view.column` from `column.member`."""


class Uses(NamedTuple):
    """The columns and subqueries that an expression uses."""

    paths: tuple[Path, ...] = ()
    subqueries: tuple["Query", ...] = ()


class Projection(NamedTuple):
    """One item of a SELECT list."""

    name: str
    """The column's name, or `*`. For `view.*`, `uses` names the view."""
    uses: Uses
    expression: str | None = None
    is_path: bool = False
    """Whether the projection is just a reference to a column or a member, with no computation."""
    type: str | None = None
    builds: str | None = None
    """"nest" or "register", if the projection builds a compound value with that function."""
    named: bool = True
    """False if the query gives no name, so that Denodo generates one."""
    spreads: bool = False
    """Whether the projection is `(register).*`. `uses` then holds the register's path."""


class Input(NamedTuple):
    """One item of a FROM clause."""

    alias: str
    reads: "ViewRef | Query | None"
    """The view or subquery that is read, or None for a stored procedure."""
    flattened: tuple[Path, ...] = ()
    renames: tuple[str, ...] = ()
    elements_only: bool = False
    """Whether the FLATTEN leaves out the view's other columns."""


class Select(NamedTuple):
    projections: tuple[Projection, ...]
    inputs: tuple[Input, ...]
    conditions: Uses = Uses()
    shared: frozenset[str] = frozenset()
    """The columns that the joins name in USING. A natural join adds `*`."""
    outer: bool = False
    groupings: Uses = Uses()
    """What GROUP BY, HAVING and ORDER BY use."""


class Union(NamedTuple):
    """A union, an intersection or a difference."""

    first: "Query"
    others: tuple[tuple[str | None, "Query"], ...]
    """The other branches, each with how its columns are paired: "name", "position", or None for a plain UNION."""


Query = Select | Union
_DUAL = Select((), ())
"""The procedure DUAL(). It is known to have no columns, whereas any other procedure may have any column."""


def spell(tokens: Sequence[str]) -> str:
    """Joins tokens with uniform spacing. The literals stay, so that `diff` can compare them."""
    parts = list(tokens[:1])
    for before, token in pairwise(tokens):
        opens_call = token in ("(", "[") and is_name(before) and before.upper() not in KEYWORDS
        needs_no_space = opens_call or token in (",", ")", ".", "]") or before in ("(", ".", "[")
        parts.append(token if needs_no_space else f" {token}")
    return "".join(parts)


def digest(tokens: Iterable[str]) -> str:
    """Returns a digest that shows whether a query has changed, so that its text need not be kept."""
    text = " ".join(token if token[0] in "'\"" else token.lower() for token in tokens)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def lacks_from(query: Query) -> bool:
    """Whether the query's last SELECT uses a column, but has no FROM to take it from."""
    while isinstance(query, Union):
        _, query = query.others[-1]
    return not query.inputs and any(item.name == "*" or item.uses.paths for item in query.projections)


class QueryReader:
    def __init__(self, database: str) -> None:
        self._database = database
        self._tokens: Sequence[str] = ()
        self._with_queries: dict[str, Input] = {}
        self.views: dict[ViewRef, None] = {}
        """All views that the queries so far have read, in order."""

    def query(self, tokens: Sequence[str]) -> Query:
        self._tokens = tokens
        return self._query(parse_query(tokens))

    def projection(self, name: str, tokens: Sequence[str]) -> Projection:
        query = self.query(["SELECT", *tokens])
        if not isinstance(query, Select) or len(query.projections) != 1 or query.projections[0].name == "*":
            raise Unreadable("a column is not given one value")
        return query.projections[0]._replace(name=name, named=True)

    def _query(self, node: exp.Expr) -> Query:
        outer = self._with_queries
        if clause := node.args.get("with_"):
            self._with_queries = dict(outer)
            for with_query in clause.expressions:
                renames = tuple(with_query.alias_column_names)
                self._with_queries[with_query.alias.lower()] = Input(
                    with_query.alias, self._query(with_query.this), (), renames
                )
        try:
            if isinstance(node, exp.Subquery):
                return self._query(node.this)
            if isinstance(node, exp.Select):
                return self._select(node)
            others = []
            # This is a loop and not recursion, because a union may have hundreds of branches.
            while isinstance(node, exp.SetOperation):
                others.append((node.meta.get(MATCHED), node.expression))
                node = node.this
            if not others:
                raise Unreadable("its query is not a SELECT")
            return Union(
                self._query(node), tuple((matched, self._query(branch)) for matched, branch in reversed(others))
            )
        finally:
            self._with_queries = outer

    def _select(self, node: exp.Select) -> Select:
        joins = list(node.args.get("joins") or ())
        tables = [node.args["from_"].this] if node.args.get("from_") else []
        tables += [join.this for join in joins]
        inputs = tuple(source for table in tables for source in self._inputs(table, joins))
        shared = {name.name.lower() for join in joins for name in join.args.get("using") or ()}
        return Select(
            tuple(self._projection(item, position) for position, item in enumerate(node.expressions, start=1)),
            inputs,
            self._uses(filter(None, [node.args.get("where"), *(join.args.get("on") for join in joins)])),
            frozenset(shared | {"*" for join in joins if join.method}),
            any(join.side for join in joins),
            self._uses(filter(None, map(node.args.get, ("group", "having", "order")))),
        )

    def _inputs(self, node: exp.Expr, joins: list[exp.Join]) -> Iterator[Input]:
        """Yields the inputs of one FROM item, and adds the joins inside its brackets to `joins`."""
        if not isinstance(node, exp.Table | exp.Subquery):
            raise Unreadable("its query reads something that is not a view")
        flattened, renames = tuple(node.meta.get(FLATTENED, ())), tuple(node.alias_column_names)
        elements_only = ELEMENTS_ONLY in node.meta
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table | exp.Subquery):
            inner = list(self._inputs(node.this, joins))
            yield from (source._replace(alias=node.alias or source.alias) for source in inner)
        elif isinstance(node, exp.Subquery):
            yield Input(node.alias, self._query(node.this), flattened, renames)
        elif not isinstance(node.this, exp.Identifier):
            yield Input(node.alias or node.this.name, _DUAL if node.this.name == "dual" else None)
        elif not node.db and (with_query := self._with_queries.get(node.name.lower())):
            yield with_query._replace(alias=node.alias or node.name, flattened=flattened, elements_only=elements_only)
        else:
            view = ViewRef(node.db or self._database, node.name)
            self.views[view] = None
            yield Input(node.alias or node.name, view, flattened, renames, elements_only)
        for join in node.args.get("joins") or ():
            joins.append(join)
            yield from self._inputs(join.this, joins)

    def _projection(self, node: exp.Expr, position: int) -> Projection:
        alias, value = (node.alias, node.this) if isinstance(node, exp.Alias) else ("", node)
        if isinstance(value, exp.Star | exp.Column) and value.is_star:
            return Projection("*", Uses(((value.text("table"),),) if value.text("table") else ()))
        if isinstance(value, exp.Dot) and isinstance(value.expression, exp.Star):
            if not (register := _path(value.this)):
                raise Unreadable("a * in its query follows something that is not a register")
            return Projection("*", Uses((register,)), spreads=True)
        first, last = value.meta.get(SPAN, (0, 0))
        while isinstance(value, exp.Paren) and TYPE not in value.meta and value.this:
            value = value.this
        if path := _path(value):
            expression = None if isinstance(value, exp.Column) else spell(self._tokens[first:last])
            return Projection(alias or path[-1], Uses((path,)), expression, is_path=True)
        called = value.this if isinstance(value, exp.Window) else value
        function = called.name.lower() if isinstance(called, exp.Anonymous | exp.Column) else ""
        builds = function if function in ("nest", "register") else None
        is_text = isinstance(value, exp.DPipe) or value.is_string
        type_name = value.meta.get(TYPE) or RESULT_TYPES.get(function) or ("text" if is_text else None)
        uses = (
            Uses((("*",),))
            if builds and any(argument.is_star for argument in value.expressions)
            else self._uses([value])
        )
        name = alias or function or f"field{position}"
        return Projection(name, uses, spell(self._tokens[first:last]), False, type_name, builds, named=bool(alias))

    def _uses(self, nodes: Iterable[exp.Expr]) -> Uses:
        paths, subqueries, pending = [], [], list(nodes)[::-1]
        while pending:
            node = pending.pop()
            if path := _path(node):
                paths.append(path)
            elif isinstance(node, exp.Query):
                subqueries.append(self._query(node))
            elif not isinstance(node, exp.Column):
                pending += node.iter_expressions(reverse=True)
        return Uses(tuple(dict.fromkeys(paths)), tuple(subqueries))


def _path(node: exp.Expr) -> Path | None:
    """Returns the dotted name that the node consists of, or None if the node is any other expression."""
    members: list[str] = []
    while isinstance(node, exp.Dot | exp.Bracket | exp.Paren) and TYPE not in node.meta:
        if isinstance(node, exp.Dot):
            members.append(node.expression.name)
        elif isinstance(node, exp.Bracket) and not all(isinstance(index, exp.Literal) for index in node.expressions):
            return None
        node = node.this
    if not isinstance(node, exp.Column) or node.is_star:
        return None
    if not node.table and _CONSTANT.fullmatch(node.name) and not node.this.args.get("quoted"):
        return None
    return (*(part.name for part in node.parts), *reversed(members))
