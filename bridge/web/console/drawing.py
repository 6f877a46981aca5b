"""Lays the boxes of a lineage graph out from left to right, and routes the edges between them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from fast_sugiyama import from_edges
from rich.cells import cell_len

from bridge.operations.tracing import Step
from bridge.web.console.boxes import Box, Text

CELL_WIDTH, LINE_HEIGHT, PADDING = 7.3, 17, 10
_MIN_WIDTH, _MARGIN = 110, 16
_LAYER_GAP, _BOX_GAP, _LANE, _LOOP = 56, 16, 7, 26
_SPACE_BEFORE = {"column": 9, "gap": 5, "more": 7}
_SWEEPS = 4

Point = tuple[float, float]


class Line(NamedTuple):
    text: str
    baseline: float
    width: float
    """The page sets the text to this width, so it fits in whatever font the browser has."""


class PlacedText(NamedTuple):
    text: Text
    top: float
    lines: list[Line]


@dataclass
class Slot:
    """The room of a box, or of the edges that pass through a layer."""

    width: float
    height: float
    box: Box | None = None
    texts: list[PlacedText] = field(default_factory=list)
    x: float = 0
    y: float = 0

    @property
    def middle(self) -> float:
        return self.y + self.height / 2

    def port(self, column: str | None) -> float:
        """The height at which an edge meets the column, or else the box's name."""
        top = next(
            (placed.top for placed in self.texts if column is not None and placed.text.column == column), PADDING
        )
        return self.y + top + LINE_HEIGHT / 2


class Edge(NamedTuple):
    kind: str
    path: str


class Drawing(NamedTuple):
    slots: list[Slot]
    """Those of the boxes, in reading order."""
    edges: list[Edge]
    width: int
    height: int


def draw(boxes: Sequence[Box], steps: Sequence[Step]) -> Drawing:
    """The boxes must be connected. The library orders them, and this gives each the room that its text needs."""
    numbers = {box.guid: number for number, box in enumerate(boxes)}
    slots = dict(enumerate(map(_measure, boxes)))
    # A column that is used in two ways gets one edge.
    lines = list(dict.fromkeys(step._replace(role="") for step in steps))
    pairs = [(numbers[step.source.guid], numbers[step.target.guid]) for step in lines]
    layers, routes = _layers_and_routes(sorted({pair for pair in pairs if pair[0] != pair[1]}), len(boxes))
    for pair, count in Counter(pairs).items():
        slots |= {number: Slot(0, count * _LANE) for number in routes.get(pair, ())[1:-1]}
    _place([[slots[number] for number in layer] for layer in layers], slots, routes)

    edges, lanes = [], Counter[tuple[int, int]]()
    for step, pair in zip(lines, pairs, strict=True):
        route = [slots[number] for number in routes.get(pair, pair)]
        edges.append(Edge(step.kind, _path(step, route, lanes[pair])))
        lanes[pair] += 1
    return Drawing(
        sorted((slot for slot in slots.values() if slot.box), key=lambda slot: (slot.x, slot.y)),
        edges,
        width=round(max(slot.x + slot.width for slot in slots.values()) + _LOOP),
        height=round(max(slot.y + slot.height for slot in slots.values()) + _MARGIN),
    )


def _measure(box: Box) -> Slot:
    top, texts = float(PADDING), []
    for text in box.texts:
        top += _SPACE_BEFORE.get(text.style, 0)
        lines = [
            Line(line, top + number * LINE_HEIGHT + 13, round(cell_len(line) * CELL_WIDTH, 1))
            for number, line in enumerate(text.lines)
        ]
        texts.append(PlacedText(text, top, lines))
        top += len(lines) * LINE_HEIGHT
    widest = max(line.width for text in texts for line in text.lines)
    return Slot(max(widest + 2 * PADDING, _MIN_WIDTH), top + PADDING, box, texts)


def _layers_and_routes(
    pairs: list[tuple[int, int]], box_count: int
) -> tuple[list[list[int]], dict[tuple[int, int], list[int]]]:
    """A route goes from box to box. The numbers in between stand for its way through the layers that it skips."""
    if not pairs:
        return [[0]], {}
    ((positions, _, _, links),) = from_edges(pairs, dummy_vertices=True, transpose=False)
    by_height: dict[float, list[int]] = defaultdict(list)
    for number, (_, height) in sorted(positions, key=lambda position: position[1]):
        by_height[height].append(int(number))
    onwards = {int(source): int(target) for source, target in links or () if int(source) >= box_count}
    routes = {}
    for route in ([int(source), int(target)] for source, target in links or () if int(source) < box_count):
        while route[-1] >= box_count:
            route.append(onwards[route[-1]])
        routes[route[0], route[-1]] = route
    return [by_height[height] for height in sorted(by_height, reverse=True)], routes


def _place(layers: list[list[Slot]], slots: Mapping[int, Slot], routes: Mapping[tuple[int, int], list[int]]) -> None:
    neighbours: dict[int, list[Slot]] = defaultdict(list)
    for first, second in (link for route in routes.values() for link in pairwise(route)):
        neighbours[id(slots[first])].append(slots[second])
        neighbours[id(slots[second])].append(slots[first])
    left = float(_MARGIN)
    for layer in layers:
        width = max(slot.width for slot in layer)
        for slot in layer:
            slot.x, slot.width = left, width
        _stack(layer, [0.0] * len(layer))
        left += width + _LAYER_GAP
    for layer in [*layers, *reversed(layers)] * _SWEEPS if routes else ():
        _stack(layer, [fmean(other.middle for other in neighbours[id(slot)]) for slot in layer])
    top = min(slot.y for slot in slots.values()) - _MARGIN
    for slot in slots.values():
        slot.y = round(slot.y - top)


def _stack(layer: list[Slot], wanted_middles: list[float]) -> None:
    """Puts each slot near the height that it wants, in order and without overlap."""
    bottom = -float("inf")
    for slot, middle in zip(layer, wanted_middles, strict=True):
        slot.y = max(middle - slot.height / 2, bottom + _BOX_GAP)
        bottom = slot.y + slot.height
    sag = fmean(slot.middle - middle for slot, middle in zip(layer, wanted_middles, strict=True))
    for slot in layer:
        slot.y -= sag


def _path(step: Step, route: list[Slot], lane: int) -> str:
    source, *passages, target = route
    start, end = source.port(step.source.column), target.port(step.target.column)
    if source is target:
        right, turn = source.x + source.width, source.x + source.width + _LOOP
        start, end = (start - 5, end + 5) if start == end else (start, end)
        return f"M{right:.0f},{start:.0f} C{turn:.0f},{start:.0f} {turn:.0f},{end:.0f} {right:.0f},{end:.0f}"
    # An edge that closes a cycle runs from right to left, and a little lower than one that runs the other way.
    way = 1 if source.x < target.x else -1
    drop = 0 if way == 1 else 6
    heights = [start + drop, *(slot.y + (lane + 0.5) * _LANE for slot in passages), end + drop]
    points = [(x, y) for slot, y in zip(route, heights, strict=True) for x in (slot.x, slot.x + slot.width)[::way]]
    return " ".join(_segments(points[1:-1]))


def _segments(points: list[Point]) -> Iterator[str]:
    yield "M{:.0f},{:.0f}".format(*points[0])
    for (x, y), (to_x, to_y) in pairwise(points):
        yield f"C{(x + to_x) / 2:.0f},{y:.0f} {(x + to_x) / 2:.0f},{to_y:.0f} {to_x:.0f},{to_y:.0f}"
