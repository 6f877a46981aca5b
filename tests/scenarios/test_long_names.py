"""A name that is too long for a look-up's URL costs no other asset anything, and its own asset is never lost."""

import pytest

from bridge.catalog.writer import upserts
from bridge.sandbox.purview import AtlasSimulator
from tests.support.api import client
from tests.support.estates import name_of
from tests.support.world import PREFIX, REPORT, World, declare_consumers, derived, is_upsert, once, view_name

LONG = "売" * 340
VIEW = name_of("sales", LONG)


@pytest.fixture(params=["purview", "atlas"])
def either(world, request):
    """A catalog of either kind, after a first sync."""
    if request.param == "purview":
        yield request.getfixturevalue("synced")
        return
    with AtlasSimulator(world.folder / "atlas") as simulator:
        atlas = World(world.folder, world.denodo, simulator, world.concurrency)
        atlas.sync()
        yield atlas


def add_long_view(world):
    view = derived(LONG, "sales.orders", description="From Denodo")
    view["columns"] = [{"name": LONG, "from": [["sales", "orders", "id"]]}]
    world.database("sales")["views"].append(view)


def test_a_new_view_with_a_long_name_is_synced_with_the_others(either):
    add_long_view(either)
    either.database("empty")["views"] = [derived("short")]
    assert either.sync()["views"]["created"] == 2
    assert either.linked(f"{VIEW}/lineage", "inputs") == [view_name("sales", "orders")]
    either.assert_settled()


def test_a_database_with_a_long_name_is_synced(either):
    either.estate["databases"].append({"name": LONG, "views": [derived("short")]})
    assert either.sync()["databases"]["created"] == 1
    either.assert_settled()


def test_another_database_links_to_a_view_with_a_long_name(either):
    add_long_view(either)
    either.sync()
    either.database("empty")["views"] = [derived("short", f"sales.{LONG}")]
    either.sync("empty")
    assert either.linked(view_name("empty", "short"), "dependencies") == [VIEW]


def test_a_view_with_a_long_name_is_found_after_it_has_lost_its_database(either):
    either.quirks(either.purview, search_lag_seconds=0)
    add_long_view(either)
    either.sync()
    guid = either.guids()[VIEW]
    either.api("DELETE", f"/atlas/v2/entity/guid/{either.guids()[f'{PREFIX}/sales']}")
    reply = either.sync(dryRun=True, expect="planned")
    assert (reply["databases"]["created"], reply["views"]["created"], reply["columns"]["created"]) == (1, 0, 0)
    either.sync()
    assert (either.guids()[VIEW], either.linked(VIEW, "db")) == (guid, [f"{PREFIX}/sales"])


def test_a_long_name_that_cannot_be_found_yet_is_named_and_not_overwritten(synced):
    add_long_view(synced)
    synced.database("empty")["views"] = [derived("short")]

    def create_unlinked(_call):
        synced.create("denodo_view", VIEW, name="made by hand", description="A steward's")

    synced.purview.before_call = once(create_unlinked, is_upsert)
    reply = synced.sync(expect="partial")
    assert VIEW in reply["message"]
    assert synced.entity(VIEW)["attributes"]["description"] == "A steward's"
    assert view_name("empty", "short") in synced.entities()


def test_a_view_with_a_long_name_is_traced_deleted_and_restored(synced):
    add_long_view(synced)
    synced.sync()
    query = {"database": "sales", "view": LONG}
    assert client(synced).get("/api/lineage", query_string=query).json["root"] == VIEW
    synced.edit(VIEW, "userDescription", "A steward's")
    synced.drop_view("sales", LONG)
    synced.restore(synced.sync(forceDeletion=True)["runId"])
    assert synced.entity(VIEW)["attributes"]["userDescription"] == "A steward's"


def test_an_outside_asset_with_a_long_name_is_reported_and_the_others_are_linked(synced):
    synced.create("powerbi_dataset", REPORT)
    long_report = f"{REPORT}/{LONG * 2}"
    declare_consumers(synced, f"sales,orders,powerbi_dataset,{long_report}", f"sales,orders,powerbi_dataset,{REPORT}")
    (warning,) = (warning for warning in synced.sync()["warnings"] if warning["code"] == "consumer_unchecked")
    assert warning["message"].endswith(f"too long to look up in the catalog. Tried: {long_report}")
    assert synced.linked(view_name("sales", "orders/consumers"), "outputs") == [REPORT]


def test_a_view_whose_columns_are_all_rejected_costs_no_other_view(synced, monkeypatch):
    monkeypatch.setattr(upserts, "_MAX_REJECTED", 3)
    too_long_to_store = [f"{LONG * 12}{number}" for number in range(4)]
    synced.database("empty")["views"] = [derived("odd", columns=too_long_to_store)]
    synced.view("sales", "orders")["description"] = "Written after every creation"
    reply = synced.sync(expect="partial")
    assert (len(reply["failedAssets"]), reply["views"]["updated"]) == (4, 1)
