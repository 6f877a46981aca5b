"""Random histories of edits, faults, renames, restores and syncs. HISTORIES sets how many."""

import os

import pytest

from bridge.sandbox.purview import AtlasSimulator
from tests.support.histories.history import History
from tests.support.world import World

FOUND_A_FAULT = (27, 113, 118, 164, 267, 317, 564, 784, 986)


@pytest.mark.many_cases
@pytest.mark.parametrize("seed", sorted({*range(int(os.environ.get("HISTORIES", "12"))), *FOUND_A_FAULT}))
def test_no_history_loses_a_live_asset_or_a_stewards_work(world, waits, seed):
    if seed % 4:
        History(world, seed).play()
    else:
        with AtlasSimulator(world.folder / "atlas") as atlas:
            History(World(world.folder, world.denodo, atlas, world.concurrency), seed).play()
