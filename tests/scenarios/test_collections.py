"""Collections are the access boundary, so no new asset is more visible than its parent."""

import pytest

from tests.support.alerts import receiving_alerts
from tests.support.world import PREFIX, codes, derived, view_name, warnings_about

SNAPSHOT, SALES_EU, HR = view_name("sales", "snapshot"), f"{PREFIX}/sales_eu", f"{PREFIX}/hr"


def collections(world, under):
    """The collections of an asset and of all that is in it."""
    inside = (under, f"{under}/", f"{under}#")
    entities = world.entities()
    return {entities[name]["collectionId"] for name in entities if name == under or name.startswith(inside[1:])}


def add_database(world):
    world.estate["databases"].append({"name": "hr", "views": [derived("staff")]})


def test_a_new_column_or_process_joins_its_view(synced):
    restricted = synced.purview.add_collection("Restricted")
    synced.move(restricted, SNAPSHOT, f"{SNAPSHOT}#x")
    synced.view("sales", "snapshot").update(derived("snapshot", "sales.rates", columns=("x", "salary")))
    reply = synced.sync()
    assert (reply["columns"]["created"], reply["processes"]["created"]) == (1, 1)
    assert collections(synced, SNAPSHOT) == {restricted}


def test_strays_are_listed_and_moved_when_asked_but_not_what_a_steward_placed_apart(synced):
    orders = view_name("sales", "orders")
    restricted, secret = synced.purview.add_collection("Restricted"), synced.purview.add_collection("Secret")
    synced.move(restricted, orders)
    synced.move(secret, f"{orders}#email")
    assert f"{orders}#id" in warnings_about(synced.assert_settled(), "stray_assets")[orders]
    assert synced.command("sync", "-d", "sales", "--move-strays").returncode == 0
    assert [synced.entity(f"{orders}#{name}")["collectionId"] for name in ("id", "email")] == [restricted, secret]
    assert "stray_assets" not in codes(synced.assert_settled())


@pytest.fixture
def deleted(synced):
    """The database `sales_eu` was in Finance, was deleted, and is back in Denodo."""
    synced.finance, synced.restricted = map(synced.purview.add_collection, ("Finance", "Restricted"))
    synced.sync("sales_eu", collectionId=synced.finance, moveAssets=True)
    synced.move(synced.restricted, view_name("sales_eu", "ledger"), view_name("sales_eu", "ledger#a"))
    database = synced.database("sales_eu")
    synced.drop_database("sales_eu")
    synced.sync(forceDeletion=True, dropDatabases=["sales_eu"])
    synced.estate["databases"].append(database)
    return synced


@pytest.mark.parametrize("may_list", [True, False])
@pytest.mark.parametrize("asked", ["*", "sales_eu"])
@pytest.mark.many_cases
def test_a_database_that_comes_back_returns_to_its_collection(deleted, asked, may_list):
    deleted.quirks(deleted.purview, collections_forbidden=not may_list)
    deleted.sync(asked)
    assert collections(deleted, view_name("sales_eu", "ledger")) == {deleted.restricted}
    assert collections(deleted, SALES_EU) == {deleted.finance, deleted.restricted}


def test_another_machine_knows_the_collection_too(deleted):
    deleted.overrides["bridge.state-dir"] = "another machine"
    deleted.sync()
    assert collections(deleted, SALES_EU) == {deleted.finance}


def test_a_database_whose_collection_is_gone_is_held_back(deleted):
    deleted.purview.remove_collection(deleted.finance)
    assert (deleted.sync()["heldDatabases"], collections(deleted, SALES_EU)) == (["sales_eu"], set())


@pytest.mark.parametrize("may_list", [True, False])
def test_a_new_database_is_held_back_and_alerted_if_no_synced_one_is_in_the_root(world, may_list):
    world.sync(collectionId=world.purview.add_collection("Finance"))
    world.quirks(world.purview, collections_forbidden=not may_list)
    add_database(world)
    with receiving_alerts(world) as alerts:
        reply = world.assert_settled()
    assert (reply["heldDatabases"], list(warnings_about(reply, "database_held"))) == (["hr"], [HR])
    assert [(alert["code"], alert["heldDatabases"]) for alert in alerts] == [("database_held", ["hr"])]
    world.sync("hr")
    assert (len(collections(world, HR) - collections(world, SALES_EU)), world.sync()["heldDatabases"]) == (1, [])


@pytest.mark.parametrize("may_list", [True, False])
def test_a_new_database_goes_to_the_root_if_a_synced_one_is_there(synced, may_list):
    synced.sync("sales_eu", collectionId=synced.purview.add_collection("Finance"), moveAssets=True)
    synced.quirks(synced.purview, collections_forbidden=not may_list)
    add_database(synced)
    synced.sync()
    assert collections(synced, HR) == collections(synced, f"{PREFIX}/sales")


@pytest.mark.parametrize("name", [SNAPSHOT, f"{SNAPSHOT}#x"])
@pytest.mark.parametrize("is_lost", [False, True])
@pytest.mark.many_cases
def test_a_restricted_view_or_column_that_comes_back_returns_to_its_collection(synced, name, is_lost):
    restricted, view = synced.purview.add_collection("Restricted"), synced.view("sales", "snapshot")
    synced.move(restricted, *{name, f"{SNAPSHOT}#x"})
    synced.drop_view("sales", "snapshot")
    if name != SNAPSHOT:
        synced.database("sales")["views"].append(view | {"columns": [{"name": "other", "type": "int"}]})
    synced.sync(forceDeletion=True)
    if is_lost:
        synced.purview.remove_collection(restricted)
    synced.database("sales")["views"] = [
        *(v for v in synced.database("sales")["views"] if v["name"] != "snapshot"),
        view,
    ]
    synced.overrides["bridge.state-dir"] = "another machine"
    synced.sync(forceDeletion=True)
    assert collections(synced, name) == (collections(synced, f"{PREFIX}/empty") if is_lost else {restricted})


def test_an_app_that_cannot_see_that_a_former_collection_is_gone_is_told_what_to_do(deleted):
    deleted.quirks(deleted.purview, collections_forbidden=True)
    deleted.purview.remove_collection(deleted.finance)
    assert 'Sync a database with a "collectionId"' in deleted.sync(expect="rejected")["message"]
    deleted.sync("sales_eu", collectionId=deleted.restricted)
    deleted.assert_settled()


@pytest.mark.parametrize("restricted_part", ["", "#x"])
def test_the_twin_of_a_renamed_view_is_as_restricted_as_the_old_one(synced, restricted_part):
    restricted = synced.purview.add_collection("Restricted")
    synced.move(restricted, *{SNAPSHOT + restricted_part, f"{SNAPSHOT}#x"})
    synced.view("sales", "snapshot")["name"] = "copy"
    synced.sync(onObsolete="keep")
    assert collections(synced, view_name("sales", "copy") + restricted_part) == {restricted}


def test_an_old_view_follows_its_restricted_twin_with_the_columns_that_only_the_twin_has(synced):
    copy, restricted = view_name("sales", "copy"), synced.purview.add_collection("Restricted")
    synced.view("sales", "snapshot").update(name="copy", columns=[{"name": "x"}, {"name": "salary"}])
    synced.sync(onObsolete="keep")
    synced.move(restricted, copy, f"{copy}#x", f"{copy}#salary")
    synced.sync(renames=[{"from": SNAPSHOT, "to": copy}])
    assert collections(synced, copy) == {restricted}
