"""`collections` in the rules gives each database its collection, so that one request serves them all."""

import pytest

from tests.support.world import PREFIX, derived, view_name

RULES = 'collections: {"s*": Money, "sales_e*": People}'


@pytest.fixture
def ids(world):
    return {name: world.purview.add_collection(name) for name in ("Money", "People")}


def homes(world):
    """By database, the collections of all that is in it."""
    found = {}
    for name, entity in world.entities().items():
        if name.startswith(f"{PREFIX}/"):
            found.setdefault(name.split("/")[3], set()).add(entity["collectionId"])
    return found


def test_one_request_puts_each_database_in_its_own_and_a_new_one_follows(world, ids):
    world.rules(RULES)
    assert world.sync()["heldDatabases"] == ["empty"]
    world.estate["databases"].append({"name": "Sales_US", "views": [derived("orders")]})
    world.sync(quick=True)
    finance, people = {ids["Money"]}, {ids["People"]}
    assert homes(world) == {"sales": finance, "Sales_US": finance, "sales_eu": people}
    world.assert_settled()


def test_assets_that_are_elsewhere_move_only_when_asked(world, ids):
    world.sync()
    before = homes(world)
    assert world.sync(moveAssets=True, expect="rejected")["code"] == "invalid_request"
    world.rules(RULES)
    reply = world.sync(expect="halted")
    assert (reply["code"], homes(world)) == ("collection_differs", before)
    world.sync(moveAssets=True)
    assert homes(world) == before | {"sales": {ids["Money"]}, "sales_eu": {ids["People"]}}
    world.assert_settled()


def test_the_requests_collection_serves_only_the_databases_that_the_rules_leave(world, ids):
    world.rules("collections: {sales_eu: People}")
    assert "the rules put" in world.sync("sales_eu", collectionId="Money", expect="rejected")["message"]
    world.sync(collectionId="Money")
    assert (homes(world)["sales"], homes(world)["sales_eu"]) == ({ids["Money"]}, {ids["People"]})


def test_a_mistyped_collection_is_refused_before_any_write(world, ids):
    world.rules("collections: {sales: Monny}")
    assert ('Did you mean "Money"' in world.sync(expect="rejected")["message"], world.writes) == (True, 0)
    assert "Monny" in world.command("doctor", "-Dbridge.rules=rules.yaml").stdout


def test_a_move_leaves_stewards_placements_and_unread_databases_alone(world, ids):
    world.rules("collections: {sales: Money, sales_eu: People}")
    world.sync(collectionId="Money")
    world.move(ids["People"], view_name("sales", "rates"))
    before = homes(world)
    world.grant({"sales": "metadata", "empty": "metadata"})
    world.sync(collectionId="Money", moveAssets=True, expect="partial")
    assert homes(world) == before
