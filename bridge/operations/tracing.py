"""The lineage around one asset, in both directions, with the places where it goes on or is not known."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import count
from typing import Literal, NamedTuple

from bridge.catalog.entities import Entities
from bridge.catalog.graph import Direction, EntitySummary, Graph, Node
from bridge.model.names import encode

StepKind = Literal["flow", "use", "unknown"]
"""Values flow, or they only decide which rows there are, or it is not known which columns are involved."""


class Step(NamedTuple):
    source: Node
    target: Node
    kind: StepKind
    role: str = ""
    """Of a column's use, such as `join`."""


@dataclass
class Trace:
    root: Node
    datasets: dict[str, EntitySummary] = field(default_factory=dict)
    """By guid."""
    ranks: dict[Step, tuple[int, int]] = field(default_factory=dict)
    """Each step, with its distance from the root and its turn at that distance in its direction."""
    beyond: Counter[tuple[str, Direction]] = field(default_factory=Counter)
    """By a dataset's guid, how many further steps were not followed."""
    upstream: dict[Node, bool] = field(default_factory=dict)
    """The root and what lies upstream of it, each with whether it has any source."""
    neighbours: dict[Direction, list[str]] = field(default_factory=dict)
    """The guids of the datasets next to the root's."""
    are_uses_complete: bool = True
    truncated: bool = False

    @property
    def steps(self) -> list[Step]:
        """The nearest come first, and the two directions take turns."""
        return sorted(self.ranks, key=self.ranks.__getitem__)

    def name_of(self, node: Node) -> str:
        name = self.datasets[node.guid].shown_name
        return name if node.column is None else f"{name}#{encode(node.column)}"

    def expression(self, node: Node) -> str | None:
        column = self.datasets[node.guid].column(node.column) if node.column is not None else None
        return column.expression if column else None


def trace_around(entities: Entities, root: Node, depth: int, expanded: Container[str]) -> Trace:
    """Follows `depth` steps, and goes on from the datasets whose guids are in `expanded`."""
    trace = Trace(root)
    directions: tuple[Direction, ...] = ("upstream", "downstream")
    for direction in directions:
        graph = Graph(entities, direction, follows_columns=root.column is not None)
        _follow(trace, graph, direction, depth, expanded)
        trace.neighbours[direction] = [far.guid for _, far in graph.steps([Node(root.guid)])]
        trace.datasets |= graph.items
        trace.are_uses_complete &= graph.are_uses_complete
        trace.truncated |= graph.truncated
    return trace


def _follow(trace: Trace, graph: Graph, direction: Direction, depth: int, expanded: Container[str]) -> None:
    level, seen, distance = [trace.root], {trace.root}, 0
    while level:
        steps, next_level, turns = graph.steps(level), [], count()
        opened = dict.fromkeys(node for node in level if distance < depth or node.guid in expanded)
        uses = {use: None for node in opened for use in graph.uses_at(node)}
        users = {frozenset((use.column.guid, use.view.guid)) for use in uses}
        if direction == "upstream":
            trace.upstream |= dict.fromkeys(level, False) | {near: True for near, _ in steps}
        for near, far in steps:
            if near not in opened and far not in seen:
                trace.beyond[near.guid, direction] += 1
                continue
            is_used = graph.are_uses_complete or {near.guid, far.guid} in users
            kind = _kind_of(trace, graph.passes_columns(near, far), near, far, is_used=is_used)
            source, target = (far, near) if direction == "upstream" else (near, far)
            trace.ranks.setdefault(Step(source, target, kind), (distance, next(turns)))
            if far not in seen:
                seen.add(far)
                next_level.append(far)
        for use in uses:
            trace.ranks.setdefault(Step(use.column, use.view, "use", use.role), (distance, next(turns)))
        if direction == "downstream":
            for node in (node for node in level if node not in opened and node.column is not None):
                trace.beyond[node.guid, direction] += len(graph.uses_at(node))
        level, distance = next_level, distance + 1


def _kind_of(trace: Trace, passes_columns: bool | None, near: Node, far: Node, *, is_used: bool) -> StepKind:
    if trace.root.column is not None:
        return "unknown" if None in (near.column, far.column) else "flow"
    if passes_columns:
        return "flow"
    # An input that gives no column may also be one whose columns could not be traced.
    return "use" if passes_columns is False and is_used else "unknown"
