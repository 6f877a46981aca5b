"""Two Denodo servers on one host cannot feed one prefix, whichever route each is read by."""

import json

import pytest

from bridge.model.asset import EXPORTED, Asset
from bridge.model.estate import Address
from bridge.model.names import SERVER
from bridge.planning.binding import rebound
from tests.support.values import stored
from tests.support.world import PREFIX


def recorded(world):
    attributes = world.entity(PREFIX)["attributes"]
    return {name: value for name, value in attributes.items() if name.endswith("Address") and value}


def prefix_check(world):
    checks = json.loads(world.command("doctor", "--json", "-d", "empty").stdout)["checks"]
    return next(check for check in checks if check["step"] == "Prefix")


@pytest.fixture
def fed_twice(synced):
    """As an earlier release left it: production on JDBC, and the world's own server on the same host."""
    synced.edit(PREFIX, "jdbcAddress", str(synced.settings().denodo.address._replace(port=9999)))
    return synced


@pytest.fixture
def fed_over_jdbc(fed_twice):
    fed_twice.edit(PREFIX, "postgresqlAddress", "")
    return fed_twice


def test_a_second_server_on_the_same_host_is_halted_and_can_take_its_own_prefix(fed_over_jdbc):
    world, production = fed_over_jdbc, recorded(fed_over_jdbc)
    world.database("sales")["description"] = "The test server's"
    reply = world.sync(expect="halted")
    assert (reply["code"], world.writes) == ("server_changed", 0)
    assert all(words in reply["message"] for words in ("over JDBC", '"rebind"', "its own prefix"))
    assert prefix_check(world)["status"] == "failed"

    world.overrides["prefix.qualified.name"] = "denodo://test"
    world.sync("empty")
    assert recorded(world) == production


def test_one_rebind_switches_the_route_and_keeps_the_paired_exports(fed_over_jdbc):
    world = fed_over_jdbc
    world.edit(PREFIX, EXPORTED, "0123456789ab")
    world.sync(rebind=True)
    assert recorded(world) == {"postgresqlAddress": str(world.settings().denodo.address)}
    assert world.entity(PREFIX)["attributes"][EXPORTED] == "0123456789ab"
    world.assert_settled()
    assert prefix_check(world)["status"] == "ok"


def test_two_recorded_addresses_still_sync_and_doctor_warns_of_them(fed_twice):
    fed_twice.assert_settled()
    check = prefix_check(fed_twice)
    assert (check["status"], ":9999" in check["message"], "--rebind" in check["remedy"]) == ("warning", True, True)


def test_a_rebind_from_the_right_server_clears_the_other_address(fed_twice):
    fed_twice.sync(rebind=True)
    assert list(recorded(fed_twice)) == ["postgresqlAddress"]
    fed_twice.assert_settled(rebind=True)


def test_a_server_that_was_recorded_by_mistake_is_told_how_to_get_its_own_prefix(fed_twice):
    fed_twice.overrides["prefix.qualified.name"] = "denodo://test"
    assert f'sync {PREFIX} from its own server with "rebind"' in fed_twice.sync("empty", expect="halted")["message"]


@pytest.mark.parametrize("is_asked", [True, False])
def test_only_a_rebind_clears_a_second_address(is_asked):
    server = stored("server", jdbcAddress="denodo:9999", postgresqlAddress="denodo:9996")
    wanted = {"jdbcAddress": "denodo:9999"}
    asset = rebound(Asset(SERVER, wanted), server, Address("jdbc", "denodo", 9999), is_asked=is_asked)
    assert asset.attributes == wanted | ({"postgresqlAddress": None} if is_asked else {})
