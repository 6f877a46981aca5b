"""Lays a lineage graph out from left to right."""

from collections.abc import Iterator
from itertools import pairwise
from types import SimpleNamespace
from typing import NamedTuple

from grandalf.graphs import Edge, Graph, Vertex
from grandalf.layouts import SugiyamaLayout

from bridge.operations.lineage import Lineage, LineageNode

WIDTH, HEIGHT = 180, 52
_MARGIN = 16
_MAX_NODES = 80
"""A larger graph is unreadable, and slow to lay out."""
_MAX_EDGES = 400
"""The library recurses once for each edge that crosses a layer."""
_MAX_SLOTS = 4000
"""A box takes one slot, and an edge takes one in each layer that it crosses."""

Point = tuple[float, float]


class Box(NamedTuple):
    node: LineageNode
    x: float
    y: float


class Drawing(NamedTuple):
    boxes: list[Box]
    paths: list[str]
    width: int
    height: int
    left_out: int


def draw(lineage: Lineage) -> Drawing:
    nodes = _nearest(lineage)
    while not (layout := _layered(nodes, lineage)):
        nodes = nodes[: len(nodes) * 3 // 4]
    routes: list[list[Point]] = []
    for edge in layout.g.E():
        edge.view = SimpleNamespace(setpath=lambda points: routes.append([(y, x) for x, y in points]))

    layout.xspace, layout.yspace = 14, 46
    layout.draw()
    # In a tangled graph, grandalf can put two nodes in the same place. This moves them apart.
    for layer in layout.layers:
        views = sorted((vertex.view for vertex in layer), key=lambda view: view.xy[0])
        for above, below in pairwise(views):
            below.xy = max(below.xy[0], above.xy[0] + (above.w + below.w) / 2 + layout.xspace), below.xy[1]
    routes.clear()
    layout.draw_edges()

    centres = [(vertex.data, vertex.view.xy[1], vertex.view.xy[0]) for vertex in layout.g.V()]
    points = [*(centre[1:] for centre in centres), *(point for route in routes for point in route)]
    left, top = min(x for x, _ in points) - WIDTH / 2 - _MARGIN, min(y for _, y in points) - HEIGHT / 2 - _MARGIN
    boxes = [Box(node, round(x - WIDTH / 2 - left), round(y - HEIGHT / 2 - top)) for node, x, y in centres]
    return Drawing(
        boxes=sorted(boxes, key=lambda box: (box.x, box.y)),
        paths=[" ".join(_path([(x - left, y - top) for x, y in route])) for route in routes],
        width=round(max(x for x, _ in points) + WIDTH / 2 + _MARGIN - left),
        height=round(max(y for _, y in points) + HEIGHT / 2 + _MARGIN - top),
        left_out=len({lineage.root, *(end for edge in lineage.edges for end in (edge.source, edge.target))})
        - len(nodes),
    )


def _layered(nodes: list[LineageNode], lineage: Lineage) -> SugiyamaLayout | None:
    """Puts the nodes in layers, or returns None if they are too tangled to draw."""
    vertices = {node.id: Vertex(node) for node in nodes}
    for vertex in vertices.values():
        vertex.view = SimpleNamespace(w=HEIGHT, h=WIDTH)  # The library draws downwards, so x and y are swapped.
    pairs = dict.fromkeys((edge.source, edge.target) for edge in lineage.edges if edge.source != edge.target)
    edges = [
        Edge(vertices[source], vertices[target]) for source, target in pairs if {source, target} <= vertices.keys()
    ]
    if len(edges) > _MAX_EDGES:
        return None
    layout = SugiyamaLayout(Graph(list(vertices.values()), edges).C[0])
    layout.init_all()
    return layout if sum(map(len, layout.layers)) <= _MAX_SLOTS else None


def _nearest(lineage: Lineage) -> list[LineageNode]:
    """Picks the nodes nearest to the root, so that the drawn graph stays connected."""
    neighbours: dict[str, list[str]] = {node.id: [] for node in lineage.nodes}
    for edge in lineage.edges:
        neighbours[edge.source].append(edge.target)
        neighbours[edge.target].append(edge.source)
    kept = [lineage.root]
    for name in kept:
        kept += [other for other in dict.fromkeys(neighbours[name]) if other not in kept][: _MAX_NODES - len(kept)]
    by_id = {node.id: node for node in lineage.nodes}
    return [by_id[name] for name in kept]


def _path(centres: list[Point]) -> Iterator[str]:
    """Yields an edge's SVG path: curves between the layers, and straight lines through the layers that it skips."""
    x, y = centres[0][0] + WIDTH / 2, centres[0][1]
    yield f"M{x:.0f},{y:.0f}"
    for number, (centre, to_y) in enumerate(centres[1:], start=2):
        to_x = centre - WIDTH / 2
        yield f"C{(x + to_x) / 2:.0f},{y:.0f} {(x + to_x) / 2:.0f},{to_y:.0f} {to_x:.0f},{to_y:.0f}"
        x, y = to_x + WIDTH, to_y
        if number < len(centres):
            yield f"H{x:.0f}"
