"""The layout of the console's lineage graph."""

import itertools
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from bridge.catalog.graph import Node
from bridge.model.text import one_line
from bridge.operations.tracing import Step
from bridge.web.console.boxes import Box, Text, wrap
from bridge.web.console.drawing import draw


def random_graph(seed):
    dice = random.Random(seed)
    count = dice.choice([1, 2, 6, 30, 80])
    pairs = [dice.sample([number, dice.randrange(number)], 2) for number in range(1, count)]
    return count, pairs + [[dice.randrange(count), dice.randrange(count)] for _ in range(count // 2 + 1)]


GRAPHS = {
    **{f"random {seed}": random_graph(seed) for seed in range(30)},
    "each reads all before it": (28, list(itertools.combinations(range(28), 2))),
    "a chain with a shared input": (80, [*((0, n) for n in range(1, 80)), *((n - 1, n) for n in range(2, 80))]),
}


@pytest.mark.parametrize(("count", "pairs"), GRAPHS.values(), ids=GRAPHS)
def test_no_boxes_overlap_and_every_edge_joins_its_two_boxes_cycles_included(count, pairs):
    boxes = [Box(str(number), None, [Text("name", wrap("name_" * (number % 20 + 1)))]) for number in range(count)]
    steps = list(dict.fromkeys(Step(Node(str(source)), Node(str(target)), "flow") for source, target in pairs))
    drawing = draw(boxes, steps)
    slots = {slot.box.guid: slot for slot in drawing.slots}
    assert len(slots) == count
    for first, second in itertools.combinations(sorted(slots.values(), key=lambda slot: (slot.x, slot.y)), 2):
        assert first.x + first.width <= second.x or first.y + first.height <= second.y
    for slot in slots.values():
        assert 0 <= slot.x <= drawing.width - slot.width
        assert 0 <= slot.y <= drawing.height - slot.height
    for step, edge in zip(steps, drawing.edges, strict=True):
        points = [tuple(map(int, point)) for point in re.findall(r"(-?\d+),(-?\d+)", edge.path)]
        for (x, y), slot in ((points[0], slots[step.source.guid]), (points[-1], slots[step.target.guid])):
            assert min(abs(x - slot.x), abs(x - slot.x - slot.width)) <= 1
            assert slot.y <= y <= slot.y + slot.height


@given(st.text(alphabet="aW_. 顧客é\n<\u0301", max_size=200))
def test_wrapping_drops_nothing_and_keeps_lines_short(text):
    lines = wrap(text)
    assert ("".join(lines), max(map(cell_len, lines)) <= 30) == (one_line(text), True)
