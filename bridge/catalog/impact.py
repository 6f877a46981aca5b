"""Finds what lies downstream of the views and columns that a plan would delete."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable

from bridge.catalog.entities import Entities
from bridge.catalog.graph import Graph, Node
from bridge.model.outcome import Impact, OutsideAsset
from bridge.planning.survivors import parent_guid
from bridge.planning.sync import SyncPlan
from metamodel import Kind

MAX_LISTED = 200

_Nodes = dict[Node, None]
"""An ordered set. It holds at most one node more than is listed, which shows that the list is cut."""


def find_impact(entities: Entities, plan: SyncPlan) -> tuple[list[Impact], list[OutsideAsset]]:
    """Also returns the other tools' assets among those downstream."""
    views = {
        Node(entity.guid): entity.qualified_name
        for entity in plan.obsolete
        if entity.id.kind in (Kind.VIEW, Kind.TABLE)
    }
    columns = {
        Node(view, entity.id.detail): entity.qualified_name
        for entity in plan.obsolete
        if entity.id.kind in (Kind.COLUMN, Kind.TABLE_COLUMN) and (view := parent_guid(entity))
    }
    roots = views | {node: name for node, name in columns.items() if Node(node.guid) not in views}
    follows_columns = len(roots) > len(views)
    graph = Graph(entities, "downstream", follows_columns=follows_columns)
    downstream = _Downstream(graph, views | columns if follows_columns else views)

    reached: dict[Node, _Nodes] = {root: {} for root in roots}
    levels = {root: [root] for root in roots}
    # All roots advance together, so that each level's entities are read in bulk.
    while levels:
        downstream.expand(node for level in levels.values() for node in level)
        levels = {
            root: next_level
            for root, level in levels.items()
            if (next_level := _add(reached[root], (far for near in level for far in downstream.of[near])))
            and not _is_full(reached[root])
        }
    impacts = [
        Impact(name, [*map(graph.name_of, reached[root])][:MAX_LISTED], graph.truncated or _is_full(reached[root]))
        for root, name in sorted(roots.items(), key=lambda item: item[1])
        if reached[root]
    ]
    datasets = (graph.items[guid] for guid in {node.guid for nodes in reached.values() for node in nodes})
    outside = (dataset for dataset in datasets if not dataset.id.is_ours)
    return impacts, [OutsideAsset(dataset.shown_name, dataset.name, dataset.type_name) for dataset in outside]


class _Downstream:
    """The lineage between the nodes that stay. A path through obsolete nodes counts as one step."""

    def __init__(self, graph: Graph, obsolete: Collection[Node]) -> None:
        self._graph = graph
        self._obsolete = obsolete
        self.of: dict[Node, _Nodes] = {node: {} for node in obsolete}
        """The next nodes that stay, for each node that is obsolete or has been expanded."""
        upstream: dict[Node, list[Node]] = defaultdict(list)
        steps = deque[tuple[Node, Node]]()
        for near, far in _steps(graph, obsolete):
            if far in obsolete:
                upstream[far].append(near)
            else:
                steps.append((near, far))
        # This goes upstream from the nodes that stay. Going down from each root would walk a dropped chain many times.
        while steps:
            near, far = steps.popleft()
            if _add(self.of[near], [far]):
                steps.extend((nearer, far) for nearer in upstream[near])

    def expand(self, nodes: Iterable[Node]) -> None:
        new: dict[Node, _Nodes] = {node: {} for node in nodes if node not in self.of}
        for near, far in _steps(self._graph, new):
            _add(new[near], self.of[far] if far in self._obsolete else [far])
        self.of |= new


def _steps(graph: Graph, nodes: Collection[Node]) -> list[tuple[Node, Node]]:
    """A view that only joins or filters by a column breaks without it too."""
    steps = graph.steps(nodes)
    return steps + [(node, use.view) for node in nodes if node.column is not None for use in graph.uses_at(node)]


def _add(nodes: _Nodes, candidates: Iterable[Node]) -> list[Node]:
    """Returns the candidates that were new and had room."""
    added = []
    for candidate in candidates:
        if _is_full(nodes):
            break
        if candidate not in nodes:
            nodes[candidate] = None
            added.append(candidate)
    return added


def _is_full(nodes: _Nodes) -> bool:
    return len(nodes) > MAX_LISTED
