"""Whole exports into Atlas."""

import pytest

from tests.support.estates import FIGURES
from tests.support.exports import sync_export
from tests.support.paths import shared_file


@pytest.mark.parametrize("name", ["bank", "training", "unicode"])
def test_a_shared_export_syncs_and_a_second_sync_writes_nothing(world, name):
    export = shared_file(f"vql/{name}.vql")
    reply = sync_export(world, export)
    created = tuple(reply[kind]["created"] for kind in ("databases", "datasources", "views", "columns"))
    assert created == FIGURES[name][:4]
    assert world.writes > 0

    sync_export(world, export)
    assert world.writes == 0
