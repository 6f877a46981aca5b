"""Turns one view's COLUMN_DEPENDENCIES rows into each column's direct origins."""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, ColumnRef, Unknown, ViewRef
from bridge.sources.connection import Row, as_number
from bridge.sources.denodo import dependencies

LABELS = (*dependencies.LABELS, "column_name", "dependency_column_name")
EXPECTED_LABELS = ("private_view", "expression")

ColumnsOf = Callable[[ViewRef], Collection[str]]


class _Hop(NamedTuple):
    """One row of depth 1: the element that a column directly depends on, and the columns that it uses there."""

    view: ViewRef
    kind: str
    columns: str | None
    expression: str | None

    @property
    def is_outside(self) -> bool:
        return not dependencies.is_view(self.kind)


class ColumnDependencies:
    def __init__(self, rows: Sequence[Row], view: ViewRef, columns_of: ColumnsOf) -> None:
        self._view = view
        self._columns_of = columns_of
        self._hops: dict[ViewRef, dict[str, list[_Hop]]] = defaultdict(lambda: defaultdict(list))
        self._private = set()
        self.lacks_expressions = bool(rows) and "expression" not in rows[0]
        self.missing_origins: set[ColumnRef] = set()
        """The origins that `of` has left out, because their views have no such columns."""
        database_of = dependencies.dependency_databases(rows)
        for row in rows:
            owner = ViewRef(row["view_database_name"] or "", row["view_name"] or "")
            if dependencies.is_private(row):
                self._private.add(owner)
            if as_number(row["depth"]) == 1:
                target = ViewRef(database_of(row), row["dependency_name"] or "")
                hop = _Hop(
                    target, (row["dependency_type"] or "").lower(), row["dependency_column_name"], row.get("expression")
                )
                self._hops[owner][row["column_name"] or ""].append(hop)

    @property
    def is_empty(self) -> bool:
        return not self._hops.get(self._view)

    def views_used(self) -> set[ViewRef]:
        """Returns the public views that the rows of this view, and of the private views beneath it, name."""
        pending, reached = [self._view], {self._view}
        while pending:
            for hops in self._hops.get(pending.pop(), {}).values():
                views = {hop.view for hop in hops if hop.view.name and not hop.is_outside} - reached
                reached |= views
                pending += views & self._private
        return {view for view in reached - self._private - {self._view} if not view.name.startswith("_")}

    def of(self, column: str, inputs: Collection[ViewRef]) -> tuple[tuple[ColumnRef, ...] | Unknown, str | None]:
        """Returns the column's origins, and its expression if it is computed.

        Denodo puts private views between a view and its inputs, for joins and the like. The search passes through them.
        """
        pending = list(self._hops[self._view].get(column, ()))
        expression = min((hop.expression for hop in pending if hop.expression), default=None)
        seen, origins = set(pending), set[ColumnRef]()
        while pending:
            hop = pending.pop()
            if hop.is_outside or not (hop.kind or hop.view.name):
                continue  # A hop with neither a kind nor a name stands for a constant.
            if hop.view in self._private:
                further = self._hops_through_private(hop)
                if not further and hop.columns:
                    return UNKNOWN, expression
                pending += further - seen
                seen |= further
            elif hop.view not in inputs:
                # The input is hidden by privileges, or the view has changed since its inputs were read.
                return UNKNOWN, expression
            elif hop.columns:
                names = self._split_columns(hop, expression or hop.expression)
                if names is None:
                    return UNKNOWN, expression
                for origin in (ColumnRef(hop.view, name) for name in names if name != "*"):
                    known = self._columns_of(hop.view)
                    (origins if origin.name in known or not known else self.missing_origins).add(origin)
        return tuple(sorted(origins)), expression

    def _hops_through_private(self, hop: _Hop) -> set[_Hop]:
        """Returns the next hops. A private view's rows are under the whole column list, or under parts of it."""
        by_columns = self._hops[hop.view]
        if hop.columns in by_columns:
            return set(by_columns[hop.columns])
        parts = (columns for columns in by_columns if f",{columns}," in f",{hop.columns},")
        return {further for columns in parts for further in by_columns[columns]}

    def _split_columns(self, hop: _Hop, expression: str | None) -> list[str] | None:
        """Splits a comma-separated list of names, which may hold commas too. Returns None if it is ambiguous."""
        text = hop.columns or ""
        if "," not in text:
            return [text]
        known = {"*", *self._columns_of(hop.view)}
        if not any("," in name for name in known):
            return text.split(",") if len(known) > 1 else None
        splits = list(islice(_possible_splits(tuple(text.split(",")), known), 50))
        if len(splits) > 1 and expression is None and not self.lacks_expressions:
            splits = [names for names in splits if len(names) == 1]  # A plain reference has one origin.
        elif len(splits) > 1 and expression:
            quoted = {name for name in known if "," in name and f'"{name}"' in expression}
            splits = [names for names in splits if {name for name in names if "," in name} == quoted]
        return splits[0] if len(splits) == 1 else None


def tied_to_array(
    origins: Mapping[str, Sequence[ColumnRef]], computed: Container[str], columns_of: ColumnsOf
) -> list[str]:
    """Returns the columns whose origins are likely to be wrong.

    A server ties every column of a FLATTEN to the array, even those that come straight from the input. So if all that
    an input feeds is tied to one of its columns, a column that has the name of another of them is in doubt.
    """
    fed: dict[ViewRef, list[tuple[str, str]]] = defaultdict(list)
    for name, column_origins in origins.items():
        for origin in column_origins:
            fed[origin.view].append((origin.name, name))
    return sorted(
        name
        for view, pairs in fed.items()
        if len(pairs) > 1 and len({origin for origin, _ in pairs}) == 1
        for origin, name in pairs
        if name != origin and name in columns_of(view) and name not in computed and len(origins[name]) == 1
    )


def _possible_splits(parts: tuple[str, ...], known: Collection[str]) -> Iterator[list[str]]:
    """Yields each way of joining the parts into known column names."""
    stack: list[tuple[int, list[str]]] = [(0, [])]
    # The search is bounded, because names such as a, "a,a" and "a,a,a" allow exponentially many splits.
    for _ in range(100_000):
        if not stack:
            return
        start, names = stack.pop()
        if start == len(parts):
            yield names
        for end in range(start + 1, len(parts) + 1):
            if (name := ",".join(parts[start:end])) in known:
                stack.append((end, [*names, name]))
