"""`carry` copies curation, and nothing else."""

import json

import pytest

from bridge.model.errors import Rejected
from tests.support.curated import (
    EMAIL,
    ORDERS,
    RATES,
    THREE_WAY,
    carry_over,
    curate_everything,
    facts,
    listed,
    save,
    without_notes,
)
from tests.support.world import PREFIX, REPORT, scan, view_name

NEW = view_name("sales_eu", "orders_v2")
PRODUCTION = "denodo://prod/eu"


def stewards_part(curation):
    """The other labels come from tags."""
    return curation | {"guid": None, "labels": "gold" in curation["labels"]}


@pytest.fixture
def replaced(synced):
    """`orders_v2` has the columns of `orders`, with one in another case."""
    columns = [{"name": "ID"}, {"name": "email"}]
    synced.database("sales_eu")["views"].append({"name": "orders_v2", "kind": "derived", "columns": columns})
    synced.sync()
    return synced


def test_a_view_that_replaces_another_gets_its_curation_for_good(replaced):
    curation = {suffix: replaced.curate(ORDERS + suffix) for suffix in ("", "#email", "#id")}
    replaced.relate("direct_lineage_dataset_dataset", ORDERS, RATES)
    source = replaced.catalog()[EMAIL]
    planned = carry_over(replaced, ORDERS, NEW, apply=False, expect="planned")
    assert (sorted(planned.updated), replaced.writes) == ([NEW, f"{NEW}#ID", f"{NEW}#email"], 0)
    assert carry_over(replaced, "sales/views/orders", "sales_eu/views/orders_v2").updated == planned.updated
    replaced.assert_settled()
    for old, new in (("", ""), ("#email", "#email"), ("#id", "#ID")):
        assert stewards_part(replaced.curation(NEW + new)) == stewards_part(curation[old])
    assert (replaced.linked(NEW, "sinks"), replaced.catalog()[EMAIL]) == ([RATES], source)
    assert (carry_over(replaced, ORDERS, NEW).updated, replaced.writes) == ([], 0)


def test_conflicts_and_assets_without_a_twin_are_listed(replaced):
    replaced.view("sales", "orders")["columns"].append({"name": "gone"})
    replaced.sync()
    for name, text in ((ORDERS, "Old"), (NEW, "New"), (f"{ORDERS}#gone", "Lonely")):
        replaced.edit(name, "userDescription", text)
    assert listed(carry_over(replaced, ORDERS, NEW)) == [
        ("curation_conflict", NEW, 'Its description stays "New". --overwrite makes it "Old".'),
        ("no_twin", f"{ORDERS}#gone", "It has no twin, so this is not carried: userDescription: Lonely"),
    ]
    carry_over(replaced, ORDERS, NEW, overwrites=True)
    assert replaced.attribute(NEW, "userDescription") == "Old"


def test_the_bridges_own_marks_and_another_tools_lineage_are_not_carried(replaced):
    replaced.view("sales", "orders")["tags"] = ["pii"]
    replaced.sync()
    scan(replaced)
    ends = {"inputs": [{"guid": replaced.guids()[ORDERS]}], "outputs": [{"guid": replaced.guids()[REPORT]}]}
    replaced.create("Process", "adf://copy", **ends)
    assert [code for code, _, _ in listed(carry_over(replaced, ORDERS, NEW))] == ["not_carried"]
    assert replaced.writes == 0


def test_a_promotion_gives_production_the_same_curation_with_its_own_links(world):
    curate_everything(world)
    everything = facts(save(world))
    in_test = {fact for fact in everything if ".curation." in fact}
    world.overrides["prefix.qualified.name"] = PRODUCTION
    world.sync(newPrefix=True)
    assert listed(carry_over(world, PREFIX, PRODUCTION)) == []
    assert {fact for fact in facts(save(world)) if ".curation." in fact} == in_test
    assert PREFIX not in json.dumps(world.catalog()[THREE_WAY.replace(PREFIX, PRODUCTION) + "/lineage"])
    world.sync()  # It propagates `pii` along the edge that was carried.
    assert without_notes(facts(save(world))) - everything == {'.synced.fields.name: "prod/eu"'}


def test_one_database_gives_to_another(synced):
    synced.edit(f"{PREFIX}/sales", "userDescription", "Ours")
    synced.edit(ORDERS, "owner", "finance")
    assert sorted(carry_over(synced, "sales", "sales_eu").updated) == [
        f"{PREFIX}/sales_eu",
        view_name("sales_eu", "orders"),
    ]


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [("sales", ORDERS, "two different"), (ORDERS, ORDERS, "two different"), (ORDERS, "sales.rates", "has no view")],
)
def test_what_cannot_be_carried_is_rejected(synced, source, target, cause):
    with pytest.raises(Rejected, match=cause):
        carry_over(synced, source, target)
    assert synced.command("carry", source, target, "--apply").returncode == 2


def test_a_view_does_not_become_its_own_input_or_take_the_old_ones_name(replaced):
    replaced.view("sales_eu", "orders_v2")["dependsOn"] = [["sales", "rates"]]
    replaced.sync()
    replaced.relate("dataset_process_inputs", ORDERS, f"{NEW}/lineage")
    replaced.edit(ORDERS, "name", "Orders (do not use)")
    assert ([code for code, _, _ in listed(carry_over(replaced, ORDERS, NEW))], replaced.writes) == (
        ["not_carried"] * 2,
        0,
    )
