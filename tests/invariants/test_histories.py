"""Random histories of edits, faults, renames, restores and syncs. HISTORIES sets how many of each sort."""

import os

import pytest

from bridge.sandbox.purview import AtlasSimulator
from tests.support.histories.history import History
from tests.support.histories.quick import LargerEstate, QuickHistory
from tests.support.world import World

FOUND_A_FAULT = (27, 113, 118, 164, 267, 317, 564, 784, 986)

pytestmark = [pytest.mark.many_cases, pytest.mark.usefixtures("waits")]


def seeds(usual_number):
    return range(int(os.environ.get("HISTORIES", usual_number)))


@pytest.fixture
def either_world(world, seed):
    """One history in four is played on Atlas."""
    if seed % 4:
        yield world
    else:
        with AtlasSimulator(world.folder / "atlas") as atlas:
            yield World(world.folder, world.denodo, atlas, world.concurrency)


@pytest.mark.parametrize("seed", sorted({*seeds(6), *FOUND_A_FAULT}))
def test_no_history_loses_a_live_asset_or_a_stewards_work(either_world, seed):
    History(either_world, seed).play()


@pytest.mark.parametrize("seed", seeds(5))
def test_quick_syncs_and_a_spoilt_index_lose_nothing_and_change_no_result(either_world, seed):
    QuickHistory(either_world, seed).play()


@pytest.mark.parametrize("seed", seeds(4))
def test_a_quick_sync_leaves_an_ordinary_one_nothing_to_write(either_world, seed):
    LargerEstate(either_world, seed).play_quick_syncs()


@pytest.mark.parametrize("seed", seeds(3))
def test_the_index_changes_no_plan_of_an_ordinary_sync(world, seed):
    LargerEstate(world, seed).play_ordinary_syncs()
