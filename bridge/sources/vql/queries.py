"""Reduces a SELECT to what lineage needs, because sqlglot's trees are too large to keep for a whole export."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple, cast

from sqlglot import exp

from bridge.model.estate import Role, ViewRef
from bridge.sources.vql.dialect import ELEMENTS_ONLY, FLATTENED, MATCHED, SPAN, TYPE, parse_query
from bridge.sources.vql.keywords import KEYWORDS
from bridge.sources.vql.tokens import VECTOR, Unreadable, is_name
from bridge.sources.vql.types import RESULT_TYPES

_CONSTANT = re.compile(f"current_(date|time|timestamp|user)|localtime(stamp)?|(session_)?user|{VECTOR}")
_HANDLED = {"with_", "this", "expression", "expressions", "alias", "distinct", "from_", "joins"}
_HANDLED |= {"where", "group", "having", "order", "limit", "offset"}
"""The parts of sqlglot's queries that the reader handles. Any other might change what a column means."""

Path = tuple[str, ...]
"""The parts of a dotted name. Only the views in scope can tell `view.column` from `column.member`."""


Pairing = Literal["name", "position", "same names", "unknown"]
"""How a set operation pairs the columns of its branches.

"same names" is by name if the branches have the same names, and else by position. With "unknown", it may be either.
"""


class Operands(NamedTuple):
    """The columns and subqueries that an expression uses."""

    paths: tuple[Path, ...] = ()
    subqueries: tuple["Query", ...] = ()
    existence_tests: tuple["Query", ...] = ()
    """The subqueries of EXISTS, whose columns give no value."""


class Projection(NamedTuple):
    """One item of a SELECT list."""

    name: str
    """The column's name, or `*`. For `view.*`, `operands` names the view."""
    operands: Operands
    expression: str | None = None
    is_path: bool = False
    """Whether the projection is just a reference to a column or a member, with no computation."""
    type: str | None = None
    builds: str | None = None
    """"nest" or "register", if the projection builds a compound value with that function."""
    named: bool = True
    """False if the query gives no name, so that Denodo generates one."""
    spreads: bool = False
    """Whether the projection is `(register).*`. `operands` then holds the register's path."""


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
    conditions: tuple[tuple[Role, Operands], ...] = ()
    """What ON and WHERE use."""
    shared: frozenset[str] = frozenset()
    """The columns that the joins name in USING. A natural join adds `*`."""
    outer: bool = False
    groupings: tuple[tuple[Role, Operands], ...] = ()
    """What GROUP BY, HAVING and ORDER BY use. These may also name the query's own columns."""
    positions: tuple[tuple[Role, int], ...] = ()


class Union(NamedTuple):
    """A union, an intersection or a difference."""

    first: "Query"
    others: tuple[tuple[Pairing | None, "Query"], ...]
    """The other branches, each with how its columns are paired. None stands for a plain UNION."""


@dataclass(eq=False)
class Recursive:
    """A query of a WITH RECURSIVE clause. Its body reads this very object."""

    renames: tuple[str, ...]
    body: "Query | None" = field(default=None, repr=False)


Query = Select | Union | Recursive
_DUAL = Select((Projection("dummy", Operands(), named=False),), ())
"""The procedure DUAL(). Any other procedure may have any column."""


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
    return (
        isinstance(query, Select)
        and not query.inputs
        and any(item.name == "*" or item.operands.paths for item in query.projections)
    )


class QueryReader:
    def __init__(self, database: str) -> None:
        self._database = database
        self._tokens: Sequence[str] = ()
        self._with_queries: dict[str, Input] = {}
        self.views: dict[ViewRef, None] = {}
        """All views that the queries so far have read, in order."""
        self.procedures: dict[ViewRef, None] = {}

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
                name, renames = with_query.alias, tuple(with_query.alias_column_names)
                reads_itself = any(table.name == name and not table.db for table in with_query.find_all(exp.Table))
                if clause.recursive and reads_itself:
                    recursive = Recursive(renames)
                    self._with_queries[name.lower()] = Input(name, recursive)
                    recursive.body = self._query(with_query.this)
                else:
                    self._with_queries[name.lower()] = Input(name, self._query(with_query.this), (), renames)
        try:
            if unhandled := {part for part, value in node.args.items() if value} - _HANDLED:
                raise Unreadable(f"its query has a clause that the bridge does not trace ({min(unhandled).strip('_')})")
            if isinstance(node, exp.Select):
                return self._select(node)
            if order := node.args.get("order"):
                # It orders the result of a union or of brackets, as if a SELECT * stood around that.
                groupings, positions = self._clauses(order=[order]), tuple(_positions(node))
                node.set("order", None)
                inputs = (Input("", self._query(node)),)
                return Select((Projection("*", Operands()),), inputs, groupings=groupings, positions=positions)
            if isinstance(node, exp.Subquery):
                return self._query(node.this)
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
        projections = tuple(self._projection(item, position) for position, item in enumerate(node.expressions, start=1))
        return Select(
            projections,
            inputs,
            self._clauses(join=[join.args.get("on") for join in joins], filter=[node.args.get("where")]),
            frozenset(shared | {"*" for join in joins if join.method}),
            any(join.side for join in joins),
            self._clauses(
                group=[node.args.get("group")],
                filter=[node.args.get("having")],
                order=[node.args.get("order")],
            ),
            tuple(_positions(node)),
        )

    def _clauses(self, **by_role: Sequence[exp.Expr | None]) -> tuple[tuple[Role, Operands], ...]:
        present = {role: list(filter(None, nodes)) for role, nodes in by_role.items()}
        return tuple((cast(Role, role), self._operands(nodes)) for role, nodes in present.items() if nodes)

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
            self.procedures[ViewRef(node.db or self._database, node.this.name)] = None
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
            return Projection("*", Operands(((value.text("table"),),) if value.text("table") else ()))
        if isinstance(value, exp.Dot) and isinstance(value.expression, exp.Star):
            if not (register := _path(value.this)):
                raise Unreadable("a * in its query follows something that is not a register")
            return Projection("*", Operands((register,)), spreads=True)
        first, last = value.meta.get(SPAN, (0, 0))
        while isinstance(value, exp.Paren) and TYPE not in value.meta and value.this:
            value = value.this
        if path := _path(value):
            expression = None if isinstance(value, exp.Column) else spell(self._tokens[first:last])
            return Projection(alias or path[-1], Operands((path,)), expression, is_path=True)
        called = value.this if isinstance(value, exp.Window) else value
        function = called.name.lower() if isinstance(called, exp.Anonymous | exp.Column) else ""
        builds = function if function in ("nest", "register") else None
        is_text = isinstance(value, exp.DPipe) or value.is_string
        type_name = value.meta.get(TYPE) or RESULT_TYPES.get(function) or ("text" if is_text else None)
        operands = (
            Operands((("*",),))
            if builds and any(argument.is_star for argument in value.expressions)
            else self._operands([value])
        )
        name = alias or function or f"field{position}"
        return Projection(name, operands, spell(self._tokens[first:last]), False, type_name, builds, named=bool(alias))

    def _operands(self, nodes: Iterable[exp.Expr]) -> Operands:
        paths, subqueries, tests, pending = [], [], [], list(nodes)[::-1]
        while pending:
            node = pending.pop()
            if path := _path(node):
                paths.append(path)
            elif isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
                tests.append(self._query(node.this))
            elif isinstance(node, exp.Query):
                subqueries.append(self._query(node))
            elif not isinstance(node, exp.Column):
                pending += node.iter_expressions(reverse=True)
        return Operands(tuple(dict.fromkeys(paths)), tuple(subqueries), tuple(tests))


def _positions(node: exp.Expr) -> Iterator[tuple[Role, int]]:
    """Yields the positions by which a GROUP BY or an ORDER BY names the query's own columns."""
    roles: tuple[Role, ...] = ("group", "order")
    for role in roles:
        for key in clause.expressions if (clause := node.args.get(role)) else ():
            value = key.this if isinstance(key, exp.Ordered) else key
            if value.is_int and len(value.name) < 6:
                yield role, int(value.name)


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
