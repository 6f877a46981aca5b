"""What each key of a request does to a sync."""

import pytest

from bridge.state.locks import hold_databases
from tests.support.world import KINDS, PREFIX, codes, derived, is_upsert, once, total, view_name


def collections(world, database):
    found = world.catalog().items()
    return {asset["collection"] for name, asset in found if f"{name}/".startswith(f"{PREFIX}/{database}/")}


def test_obsolete_assets_halt_everything_until_deletion_is_forced(synced):
    synced.drop_view("sales", "three_way")
    synced.database("sales")["datasources"].pop()
    synced.database("empty")["views"] = [derived("new")]
    name = view_name("sales", "three_way")
    obsolete = [f"{PREFIX}/sales/datasources/jdbc/unused", name, f"{name}#a", f"{name}#id", f"{name}/lineage"]
    reply = synced.sync(forceDeletion="false", expect="halted")
    assert (reply["code"], reply["obsoleteAssets"], synced.writes) == ("obsolete_assets", obsolete, 0)
    assert total(reply, "created") == total(reply, "deleted") == 0
    reply = synced.sync(forceDeletion="true")
    assert (reply["deletedAssets"], reply["obsoleteAssets"], reply["views"]["created"]) == (obsolete, [], 1)
    assert not set(obsolete) & set(synced.entities())


def test_a_dry_run_writes_nothing_and_foretells_the_counts(world):
    planned = world.sync(dryRun=True, expect="planned")
    assert (world.writes, "code" in planned) == (0, False)
    reply = world.sync()
    assert [reply[kind] for kind in KINDS] == [planned[kind] for kind in KINDS]


def test_a_dry_run_says_that_the_sync_would_halt(synced):
    synced.drop_view("sales", "snapshot")
    reply = synced.sync(dryRun=True, expect="planned")
    assert (reply["code"], reply["views"]["deleted"], reply["deletedAssets"]) == ("obsolete_assets", 1, [])


def test_stale_processes_and_links_are_tidied_without_force(synced):
    synced.view("sales", "three_way").update(derived("three_way", columns=("id", "a")))
    synced.view("sales", "rates").update(derived("rates", "sales.orders", columns=("rate",)), datasource=None)
    reply = synced.sync()
    assert reply["deletedAssets"] == [view_name("sales", "three_way/lineage")]
    assert synced.linked(view_name("sales", "three_way"), "dependencies") == []
    assert synced.linked(view_name("sales", "rates"), "datasource") == []
    synced.assert_settled()


def test_a_database_that_neither_side_knows_is_rejected_with_the_nearest(world):
    reply = world.sync("sales", "sales_ue", expect="rejected")
    assert (reply["code"], world.writes) == ("unknown_database", 0)
    assert 'Did you mean "sales_eu"?' in reply["message"]


def test_a_database_may_be_repeated_or_in_another_case(world):
    assert world.sync("SALES", "Sales")["databases"]["created"] == 1
    assert f"{PREFIX}/sales" in world.entities()


def test_an_input_outside_the_request_is_reported_until_the_catalog_has_it(world):
    reply = world.sync("sales_eu")
    missing = {warning["asset"] for warning in reply["warnings"] if warning["code"] == "link_target_missing"}
    assert missing == {view_name("sales_eu", "orders"), view_name("sales_eu", "ledger")}
    assert not [name for name in world.entities() if name.startswith(f"{PREFIX}/sales/")]
    world.assert_settled("sales_eu")
    world.sync("sales")
    assert codes(world.sync("sales_eu")) == set()
    assert world.linked(view_name("sales_eu", "orders/lineage"), "inputs") == [view_name("sales", "orders")]
    assert world.linked(view_name("sales_eu", "ledger"), "datasource") == [f"{PREFIX}/sales/datasources/jdbc/erp"]
    world.assert_settled("sales", "sales_eu")


def test_new_assets_join_their_databases_collection(world):
    finance = world.purview.add_collection("Money")
    world.sync("sales", collectionId="denodo")
    world.sync("sales_eu", collectionId=finance)
    for database in ("sales", "sales_eu"):
        world.database(database)["views"].append(derived("new", "sales.orders"))
    world.sync()
    assert (collections(world, "sales"), collections(world, "sales_eu")) == ({world.purview.collection_id}, {finance})


def test_another_collection_halts_unless_the_move_is_asked_for(synced):
    reply = synced.sync("sales_eu", collectionId="Denodo", forceDeletion=True, expect="halted")
    assert (reply["code"], synced.writes) == ("collection_differs", 0)
    reply = synced.sync("sales_eu", collectionId="Denodo", moveAssets=True)
    assert (total(reply, "updated"), total(reply, "unchanged")) == (9, 0)
    assert synced.purview.calls[-1].body == {"entityGuids": [synced.entity(f"{PREFIX}/sales_eu")["guid"]]}
    assert collections(synced, "sales_eu") == {synced.purview.collection_id}
    assert collections(synced, "sales") == {synced.purview.root_collection}


@pytest.mark.parametrize("during_the_sync", [False, True])
def test_an_update_leaves_an_asset_where_a_steward_moved_it(world, during_the_sync):
    world.sync(collectionId="Denodo")
    orders, elsewhere = view_name("sales", "orders"), world.purview.add_collection("Elsewhere")

    def move(_call=None):
        world.api("POST", f"/entity/moveTo?collectionId={elsewhere}", {"entityGuids": [world.entity(orders)["guid"]]})

    world.purview.before_call = once(move, is_upsert) if during_the_sync else move()
    world.view("sales", "orders")["description"] = world.view("sales", "rates")["description"] = "new"
    assert world.sync(collectionId="Denodo")["views"]["updated"] == 2
    assert world.entity(orders)["collectionId"] == elsewhere
    assert world.entity(view_name("sales", "rates"))["collectionId"] == world.purview.collection_id


@pytest.mark.parametrize(("name", "code"), [("Denodoo", "unknown_collection"), ("Finance", "ambiguous_collection")])
def test_a_collection_that_is_not_exactly_one_is_rejected(world, name, code):
    world.purview.add_collection("Finance")
    assert (world.sync(collectionId=name, expect="rejected")["code"], world.writes) == (code, 0)


def test_a_collection_that_cannot_be_checked_is_taken_as_an_id(world):
    world.quirks(world.purview, collections_forbidden=True)
    reply = world.sync(collectionId="Denodo", expect="rejected")
    assert (world.entities(), reply["code"], reply["failedAssets"]) == ({}, "unknown_collection", [])
    assert codes(world.sync(collectionId=world.purview.collection_id)) == {"collection_unchecked"}


@pytest.mark.parametrize("route", ["jdbcAddress", "postgresqlAddress"])
def test_a_server_with_a_copied_configuration_cannot_delete_productions_assets(synced, route):
    synced.edit(PREFIX, "postgresqlAddress", "")
    synced.edit(PREFIX, route, "production:9999")
    synced.drop_database("sales_eu")
    reply = synced.sync(forceDeletion=True, dropDatabases=["sales_eu"], expect="halted")
    assert (reply["code"], synced.writes) == ("server_changed", 0)
    synced.sync(rebind=True, expect="halted")
    synced.sync(rebind=True, forceDeletion=True, dropDatabases=["sales_eu"])
    assert "production:9999" not in synced.entity(PREFIX)["attributes"].values()
    synced.assert_settled()


def test_two_machines_that_each_call_their_denodo_localhost_are_told_apart(synced, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "the-test-server")
    assert synced.sync(expect="halted")["code"] == "server_changed"


@pytest.mark.parametrize("story", ["another route", "server asset deleted"])
def test_a_server_that_the_catalog_does_not_record_may_not_delete(synced, story):
    if story == "another route":
        synced.use_route("jdbc")
    else:
        synced.api("DELETE", f"/atlas/v2/entity/guid/{synced.entity(PREFIX)['guid']}")
    synced.drop_view("sales", "snapshot")
    assert synced.sync(forceDeletion=True, expect="halted")["code"] == "server_changed"
    assert len(synced.sync(forceDeletion=True, rebind=True)["deletedAssets"]) == 2


def test_a_catalog_in_a_newer_format_is_left_alone(synced):
    synced.edit(PREFIX, "formatVersion", 99)
    assert synced.sync(rebind=True, forceDeletion=True, expect="halted")["code"] == "newer_format"


@pytest.mark.parametrize(
    ("held", "asked", "status"),
    [("sales", "SALES", "busy"), ("sales", "*", "busy"), ("*", "empty", "busy"), ("sales", "empty", "synced")],
)
def test_one_sync_holds_a_database_at_a_time(world, held, asked, status):
    holder = world.prepare(held)
    with hold_databases(holder.settings.state_dir, PREFIX, None if holder.request.everything else holder.request.named):
        assert world.sync(asked, expect=None)["status"] == status
        assert world.sync(asked, dryRun=True, expect=None)["status"] == "planned"
    assert world.sync(asked)["status"] == "synced"
