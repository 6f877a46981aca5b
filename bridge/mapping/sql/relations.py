"""The columns of a table, a join or a query, each with the table columns that feed it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from bridge.mapping.engines import TableName
from bridge.model.reasons import Reason

TableColumn = tuple[TableName, str]


class Trace(NamedTuple):
    """What feeds one value."""

    sure: frozenset[TableColumn] = frozenset()
    possible: frozenset[TableColumn] = frozenset()
    """Each of these feeds the value if its table has such a column, which the query does not show."""
    reasons: frozenset[Reason] = frozenset()
    """Why something else may feed the value too."""

    @classmethod
    def unknown(cls, reason: Reason) -> "Trace":
        return cls(reasons=frozenset([reason]))

    def in_doubt(self) -> "Trace":
        return Trace(frozenset(), self.sure | self.possible, self.reasons)


def combined(traces: Iterable[Trace]) -> Trace:
    traces = list(traces)
    if len(traces) == 1:
        return traces[0]
    sure = frozenset().union(*(trace.sure for trace in traces))
    possible = frozenset().union(*(trace.possible for trace in traces)) - sure
    return Trace(sure, possible, frozenset().union(*(trace.reasons for trace in traces)))


AMBIGUOUS, NOT_UNDERSTOOD = Trace.unknown(Reason.AMBIGUOUS), Trace.unknown(Reason.NOT_UNDERSTOOD)

Unlisted = Callable[[str], Trace | None]
"""Gives the trace that a column of that name has if it exists, or None if it cannot exist."""


@dataclass(frozen=True)
class Relation:
    columns: Sequence[tuple[str, Trace]] = ()
    """The columns that the query shows. One that the engine names has an empty name."""
    unlisted: Unlisted | None = None
    """The columns that only a table's schema shows. If there are any, no column's position is known."""

    @classmethod
    def of_table(cls, table: TableName) -> "Relation":
        return cls((), lambda name: Trace(frozenset([(table, name)])))

    @classmethod
    def opaque(cls, trace: Trace) -> "Relation":
        """A relation with any columns, which all have this trace."""
        return cls((), lambda name: trace)

    @cached_property
    def _by_folded_name(self) -> dict[str, list[tuple[str, Trace]]]:
        by_name: dict[str, list[tuple[str, Trace]]] = {}
        for name, trace in self.columns:
            by_name.setdefault(name.lower(), []).append((name, trace))
        return by_name

    def listed(self, name: str) -> Trace | None:
        """An exact match wins over one that differs in case."""
        alike = self._by_folded_name.get(name.lower(), [])
        traces = {trace for spelling, trace in alike if spelling == name} or {trace for _, trace in alike}
        return AMBIGUOUS if len(traces) > 1 else next(iter(traces), None)

    def find(self, name: str) -> Trace | None:
        return self.listed(name) or (self.unlisted(name) if self.unlisted else None)

    def everything(self) -> Trace:
        """What feeds a value that is made from all the columns."""
        return combined([*(trace for _, trace in self.columns), *([AMBIGUOUS] if self.unlisted else [])])

    def without(self, names: Collection[str]) -> "Relation":
        folded, unlisted = {name.lower() for name in names}, self.unlisted
        columns = [column for column in self.columns if column[0].lower() not in folded]
        return Relation(columns, unlisted and (lambda name: None if name.lower() in folded else unlisted(name)))

    def renamed(self, names: Sequence[str]) -> "Relation":
        """Gives the first columns new names, as `AS t (a, b)` does."""
        if not names:
            return self
        if self.unlisted:
            return Relation([(name, AMBIGUOUS) for name in names], lambda name: AMBIGUOUS)
        renamed = [(name, trace) for name, (_, trace) in zip(names, self.columns, strict=False)]
        return Relation([*renamed, *self.columns[len(names) :]])


def side_by_side(relations: Sequence[Relation]) -> Relation:
    columns = [column for relation in relations for column in relation.columns]
    sources = [relation.unlisted for relation in relations if relation.unlisted]
    if len(sources) < 2:
        return Relation(columns, next(iter(sources), None))

    @cache  # A chain of queries that each read the one before twice would otherwise take exponential time.
    def unlisted(name: str) -> Trace | None:
        traces = [trace for source in sources if (trace := source(name))]
        if len(traces) < 2:
            return next(iter(traces), None)
        # Only a table's schema can show that it has the column. The elements of an array, say, have none.
        plain = [trace for trace in traces if is_plain_column(trace, name)]
        doubts = (
            Trace(reasons=trace.reasons) if trace.reasons else AMBIGUOUS for trace in traces if trace not in plain
        )
        return combined([*(trace.in_doubt() for trace in plain), *doubts])

    return Relation(columns, unlisted)


def is_plain_column(trace: Trace, name: str) -> bool:
    return {column.lower() for _, column in trace.sure | trace.possible} == {name.lower()}


def joined(left: Relation, right: Relation, shared: Sequence[str], side: str) -> Relation:
    """The `shared` columns come once, and first. In an outer join, their values are from the side that is kept."""
    sides = {"LEFT": (left,), "RIGHT": (right,)}.get(side, (left, right))
    columns = [(name, combined(each.find(name) or AMBIGUOUS for each in sides)) for name in shared]
    return side_by_side([Relation(columns), left.without(shared), right.without(shared)] if shared else [left, right])


def united_by_position(first: Relation, others: Sequence[Relation]) -> Relation:
    """A star over a table hides the positions, so such a branch is paired with no other."""
    if unlisted := first.unlisted:
        columns = [(name, combined([trace, AMBIGUOUS])) for name, trace in first.columns]
        return Relation(columns, lambda name: (trace := unlisted(name)) and combined([trace, AMBIGUOUS]))

    def trace_at(position: int, branch: Relation) -> Trace:
        is_paired = not branch.unlisted and len(branch.columns) == len(first.columns)
        return branch.columns[position][1] if is_paired else AMBIGUOUS

    return Relation(
        [
            (name, combined([trace, *(trace_at(position, branch) for branch in others)]))
            for position, (name, trace) in enumerate(first.columns)
        ]
    )


def united_by_name(branches: Sequence[Relation]) -> Relation:
    """A branch may lack a column, so a table's column of that name is only possible."""

    @cache
    def trace_of(name: str) -> Trace:
        return combined(branch.listed(name) or (branch.find(name) or Trace()).in_doubt() for branch in branches)

    names = {name.lower(): name for branch in branches[::-1] for name, _ in branch.columns}
    in_order = dict.fromkeys(name.lower() for branch in branches for name, _ in branch.columns)
    columns = [(names[key], trace_of(names[key])) for key in in_order]
    return Relation(columns, trace_of if any(branch.unlisted for branch in branches) else None)
