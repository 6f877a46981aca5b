"""The layout of the console's lineage graph."""

import itertools
import random

import pytest

from bridge.operations.lineage import Lineage, LineageEdge, LineageNode
from bridge.web.console import drawing
from tests.support.graphs import fan_and_chain, lineage_of


@pytest.mark.parametrize("seed", range(30))
def test_any_graph_is_drawn_without_overlap_cycles_included(seed):
    dice = random.Random(seed)
    count = dice.choice([1, 2, 6, 30, 300])
    pairs = [dice.sample([number, dice.randrange(number)], 2) for number in range(1, count)]
    pairs += ([dice.randrange(count), dice.randrange(count)] for _ in range(count // 2 + 1))
    nodes = [
        LineageNode(id=str(n), type="t", name="n", database=None, column=None, expression=None) for n in range(count)
    ]
    edges = [LineageEdge(source=str(source), target=str(target)) for source, target in pairs]
    drawn = drawing.draw(Lineage(root="0", nodes=nodes, edges=edges, truncated=False))
    assert len(drawn.boxes) + drawn.left_out == count
    for box, other in itertools.combinations(drawn.boxes, 2):
        assert abs(box.x - other.x) >= drawing.WIDTH or abs(box.y - other.y) >= drawing.HEIGHT
    assert all(
        0 <= box.x <= drawn.width - drawing.WIDTH and 0 <= box.y <= drawn.height - drawing.HEIGHT for box in drawn.boxes
    )


def test_a_long_chain_with_a_shared_input_is_drawn_up_to_the_limit():
    drawn = drawing.draw(fan_and_chain(1100))
    assert (len(drawn.boxes), drawn.left_out) == (80, 1021)


@pytest.mark.parametrize(
    "pairs",
    [
        list(itertools.combinations(range(80), 2)),
        [*itertools.product(range(1, 40), [0, *range(40, 80)]), *itertools.product([0], range(40, 80))],
    ],
    ids=["each reads all before it", "many edges skip a layer"],
)
def test_a_graph_that_is_too_tangled_is_drawn_with_fewer_boxes(pairs):
    drawn = drawing.draw(lineage_of(80, pairs))
    assert 20 < len(drawn.boxes) == 80 - drawn.left_out < 80
