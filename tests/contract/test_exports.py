"""Whole exports into Atlas."""

import pytest

from tests.scenarios.test_other_elements import BUYER, POLICY, PROCEDURE, SERVICE, sync
from tests.support.estates import FIGURES
from tests.support.exports import sync_export
from tests.support.paths import shared_file
from tests.support.world import view_name


@pytest.mark.parametrize("name", ["bank", "training", "unicode"])
@pytest.mark.exhaustive_cases("real-atlas-training")
def test_a_shared_export_syncs_and_a_second_sync_writes_nothing(world, name):
    export = shared_file(f"vql/{name}.vql")
    reply = sync_export(world, export)
    created = tuple(reply[kind]["created"] for kind in ("databases", "datasources", "views", "columns"))
    assert created == FIGURES[name][:4]
    assert world.writes > 0

    sync_export(world, export)
    assert world.writes == 0


@pytest.mark.parametrize("source", ["server", "export"])
def test_services_procedures_and_policies_settle_and_go(world, source):
    sync(world, source)
    assert world.linked(POLICY, "mayRestrictColumns") == [f"{BUYER}#email"]
    assert world.linked(f"{BUYER}/consumers", "outputs") == [SERVICE]
    assert world.linked(view_name("shop", "rated/lineage"), "inputs") == [PROCEDURE]
    sync(world, source)
    assert world.writes == 0
    assert {SERVICE, PROCEDURE, POLICY} <= set(sync(world, source, "api", "rate", "hide")["deletedAssets"])
    sync(world, source, "api", "rate", "hide")
    assert world.writes == 0
