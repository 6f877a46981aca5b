"""A view with thousands of inputs is synced like any other."""

import pytest

from bridge.mapping import flows
from tests.support.world import derived, view_name, warnings_about

UNION = view_name("big", "union")


def with_inputs(world, number):
    names = [f"v{index}" for index in range(number)]
    views = [derived(name) for name in names]
    world.estate = {"databases": [{"name": "big", "views": [*views, derived("union", *(f"big.{n}" for n in names))]}]}


@pytest.mark.slow
def test_a_view_with_2600_inputs_is_synced_and_tells_its_own_from_a_stewards(world):
    with_inputs(world, 2600)
    world.database("big")["views"].append(derived("drawn"))
    world.sync()
    world.relate("dataset_process_inputs", view_name("big", "drawn"), f"{UNION}/lineage")
    world.view("big", "union")["dependsOn"].remove(["big", "v7"])
    world.drop_view("big", "v7")
    assert world.sync(forceDeletion=True)["deletedAssets"] == [view_name("big", "v7"), view_name("big", "v7#id")]
    inputs = world.linked(f"{UNION}/lineage", "inputs")
    assert (len(inputs), view_name("big", "drawn") in inputs) == (2600, True)


def test_a_view_with_more_inputs_than_the_limit_keeps_its_lineage_and_costs_only_itself(world, monkeypatch):
    monkeypatch.setattr(flows, "MAX_INPUTS", 3)
    with_inputs(world, 3)
    world.sync()
    with_inputs(world, 4)
    reply = world.sync()
    assert (reply["views"]["created"], list(warnings_about(reply, "too_many_inputs"))) == (1, [UNION])
    assert len(world.linked(f"{UNION}/lineage", "inputs")) == 3
