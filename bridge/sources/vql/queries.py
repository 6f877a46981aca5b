"""Boils a SELECT down to what lineage needs. sqlglot's trees are too large to keep for a whole export."""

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
"""The parts of `view.column` or `(view.column).member`, which only the views in reach can tell apart."""


class Uses(NamedTuple):
    paths: tuple[Path, ...] = ()
    subqueries: tuple["Query", ...] = ()


class Projection(NamedTuple):
    name: str
    """`*` for all columns. `uses` then names the view, if they are those of one."""
    uses: Uses
    expression: str | None = None
    is_path: bool = False
    """Whether it is the one path that it uses, and no more."""
    type: str | None = None
    builds: str | None = None
    """`nest` or `register`."""
    named: bool = True
    """False where Denodo makes the name up."""
    spreads: bool = False
    """Whether it is `(register).*`, for the one path that it uses."""


class Input(NamedTuple):
    alias: str
    reads: "ViewRef | Query | None"
    """None for a stored procedure."""
    flattened: tuple[Path, ...] = ()
    renames: tuple[str, ...] = ()
    elements_only: bool = False
    """Whether the FLATTEN leaves out the view's other columns."""


class Select(NamedTuple):
    projections: tuple[Projection, ...]
    inputs: tuple[Input, ...]
    conditions: Uses = Uses()
    shared: frozenset[str] = frozenset()
    """The columns in a USING. `*` for a natural join."""
    outer: bool = False
    groupings: Uses = Uses()
    """GROUP BY, HAVING and ORDER BY."""


class Union(NamedTuple):
    """Or an intersection, or a difference."""

    first: "Query"
    others: tuple[tuple[str | None, "Query"], ...]
    """Each with how its columns are paired: by `name`, by `position`, or None for a plain UNION."""


Query = Select | Union
_DUAL = Select((), ())
"""Unlike other procedures, it cannot hold a column that the views beside it lack."""


def spell(tokens: Sequence[str]) -> str:
    """One spelling, whatever the layout and comments. It keeps its literals, so that `diff` can compare them."""
    parts = list(tokens[:1])
    for before, token in pairwise(tokens):
        calls = token in ("(", "[") and is_name(before) and before.upper() not in KEYWORDS
        parts.append(token if calls or token in (",", ")", ".", "]") or before in ("(", ".", "[") else f" {token}")
    return "".join(parts)


def digest(tokens: Iterable[str]) -> str:
    """Tells whether a query has changed, without keeping its text."""
    text = " ".join(token if token[0] in "'\"" else token.lower() for token in tokens)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


class QueryReader:
    def __init__(self, database: str) -> None:
        self._database = database
        self._tokens: Sequence[str] = ()
        self._named: dict[str, Input] = {}
        self.views: dict[ViewRef, None] = {}
        """All that the queries so far read."""

    def query(self, tokens: Sequence[str]) -> Query:
        self._tokens = tokens
        return self._query(parse_query(tokens))

    def projection(self, name: str, tokens: Sequence[str]) -> Projection:
        found = self.query(["SELECT", *tokens])
        if not isinstance(found, Select) or len(found.projections) != 1 or found.projections[0].name == "*":
            raise Unreadable("a column is not given one value")
        return found.projections[0]._replace(name=name, named=True)

    def _query(self, node: exp.Expr) -> Query:
        outer = self._named
        if clause := node.args.get("with_"):
            self._named = dict(outer)
            for one in clause.expressions:
                renames = tuple(one.alias_column_names)
                self._named[one.alias.lower()] = Input(one.alias, self._query(one.this), (), renames)
        try:
            if isinstance(node, exp.Subquery):
                return self._query(node.this)
            if isinstance(node, exp.Select):
                return self._select(node)
            others = []
            while isinstance(node, exp.SetOperation):  # In a loop, as there may be hundreds of branches.
                others.append((node.meta.get(MATCHED), node.expression))
                node = node.this
            if not others:
                raise Unreadable("its query is no SELECT")
            return Union(self._query(node), tuple((matched, self._query(one)) for matched, one in reversed(others)))
        finally:
            self._named = outer

    def _select(self, node: exp.Select) -> Select:
        joins = list(node.args.get("joins") or ())
        tables = [*([node.args["from_"].this] if node.args.get("from_") else ()), *(join.this for join in joins)]
        inputs = tuple(one for table in tables for one in self._inputs(table, joins))
        shared = {name.name.lower() for join in joins for name in join.args.get("using") or ()}
        return Select(
            tuple(self._projection(one, place) for place, one in enumerate(node.expressions, start=1)),
            inputs,
            self._uses(filter(None, [node.args.get("where"), *(join.args.get("on") for join in joins)])),
            frozenset(shared | {"*" for join in joins if join.method}),
            any(join.side for join in joins),
            self._uses(filter(None, map(node.args.get, ("group", "having", "order")))),
        )

    def _inputs(self, node: exp.Expr, joins: list[exp.Join]) -> Iterator[Input]:
        """Adds the joins inside brackets to `joins`."""
        if not isinstance(node, exp.Table | exp.Subquery):
            raise Unreadable("its query reads something that is no view")
        flattened, renames = tuple(node.meta.get(FLATTENED, ())), tuple(node.alias_column_names)
        elements_only = ELEMENTS_ONLY in node.meta
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table | exp.Subquery):
            inner = list(self._inputs(node.this, joins))
            yield from (one._replace(alias=node.alias or one.alias) for one in inner)
        elif isinstance(node, exp.Subquery):
            yield Input(node.alias, self._query(node.this), flattened, renames)
        elif not isinstance(node.this, exp.Identifier):
            yield Input(node.alias or node.this.name, _DUAL if node.this.name == "dual" else None)
        elif not node.db and (named := self._named.get(node.name.lower())):
            yield named._replace(alias=node.alias or node.name, flattened=flattened, elements_only=elements_only)
        else:
            view = ViewRef(node.db or self._database, node.name)
            self.views[view] = None
            yield Input(node.alias or node.name, view, flattened, renames, elements_only)
        for join in node.args.get("joins") or ():
            joins.append(join)
            yield from self._inputs(join.this, joins)

    def _projection(self, node: exp.Expr, place: int) -> Projection:
        alias, value = (node.alias, node.this) if isinstance(node, exp.Alias) else ("", node)
        if isinstance(value, exp.Star | exp.Column) and value.is_star:
            return Projection("*", Uses(((value.text("table"),),) if value.text("table") else ()))
        if isinstance(value, exp.Dot) and isinstance(value.expression, exp.Star):
            if not (register := _path(value.this)):
                raise Unreadable("a * in its query stands for no register")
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
        uses = Uses((("*",),)) if builds and any(one.is_star for one in value.expressions) else self._uses([value])
        name = alias or function or f"field{place}"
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
    members: list[str] = []
    while isinstance(node, exp.Dot | exp.Bracket | exp.Paren) and TYPE not in node.meta:
        if isinstance(node, exp.Dot):
            members.append(node.expression.name)
        elif isinstance(node, exp.Bracket) and not all(isinstance(one, exp.Literal) for one in node.expressions):
            return None
        node = node.this
    if not isinstance(node, exp.Column) or node.is_star:
        return None
    if not node.table and _CONSTANT.fullmatch(node.name) and not node.this.args.get("quoted"):
        return None
    return (*(part.name for part in node.parts), *reversed(members))
