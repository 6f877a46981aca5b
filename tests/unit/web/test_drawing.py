"""The layout of the console's lineage graph."""

import itertools
import random

import pytest

from bridge.operations.lineage import Lineage, LineageEdge, LineageNode
from bridge.web.console import drawing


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
