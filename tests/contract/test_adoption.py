"""The move from Denodo's own bridge, in Atlas."""

import pytest

from tests.support.other_bridge import OldCatalog, assert_adopted, curate_some, everything, run_adopt


@pytest.mark.parametrize("spelling", ["capital", "serving"])
@pytest.mark.exhaustive_cases("real-atlas-serving")
def test_adopting_retiring_and_undoing_lose_nothing(world, spelling):
    expected, before = curate_some(OldCatalog(world, spelling).fill()), everything(world)
    run_adopt(world, apply=True, retire=True)
    assert_adopted(world, expected)
    run_adopt(world, undoing=True, apply=True)
    assert everything(world) == before
