"""What goes through Kafka, and what stays on REST."""

import json

import pytest

from bridge.catalog.writer.kafka import MAX_MESSAGE_BYTES
from bridge.model.errors import SettingsError
from bridge.sandbox.purview import Reply
from tests.support.kafka import created_through_rest, simulated_hook
from tests.support.service import wait_for
from tests.support.world import PREFIX, derived, is_upsert, total, view_name

ORDERS = view_name("sales", "orders")


@pytest.fixture
def hook(world):
    with simulated_hook(world.purview) as hook:
        world.overrides["atlas.kafka.bootstrap.servers"] = hook.server
        yield hook


def published(hook):
    messages = (json.loads(text)["message"]["entities"]["entities"] for text in hook.messages)
    return [entity["attributes"]["qualifiedName"] for entities in messages for entity in entities]


def test_updates_and_deletions_stay_on_rest(synced, hook):
    synced.view("sales", "orders")["description"] = "New"
    synced.view("sales", "orders")["columns"].append({"name": "note"})
    synced.drop_view("sales", "weblogs")
    reply = synced.sync(forceDeletion=True)
    assert (published(hook), reply["views"]["deleted"]) == ([f"{ORDERS}#note"], 1)
    assert synced.attribute(ORDERS, "description") == "New"


def test_an_asset_for_another_collection_goes_through_rest_and_is_linked(world, hook):
    world.sync("empty")
    world.sync("sales", collectionId="Finance")
    assert published(hook) == [PREFIX, f"{PREFIX}/empty"]
    world.view("sales", "rates")["columns"].append({"name": "extra"})
    world.sync()
    assert {name.split("/")[3] for name in published(hook)[2:]} == {"sales_eu"}
    assert world.entity(view_name("sales", "rates") + "#extra")["collectionId"] == world.entity(ORDERS)["collectionId"]
    world.assert_settled()


def test_each_message_is_under_the_limit_and_a_cycle_is_closed(world, hook):
    wide = derived("a", "empty.b") | {"columns": [{"name": f"c{n}", "description": "é" * 15_000} for n in range(20)]}
    world.database("empty")["views"] = [wide, derived("b", "empty.a")]
    world.overrides["purview.batch-size"] = "1000"
    world.sync("empty")
    assert MAX_MESSAGE_BYTES / 2 < max(map(len, hook.messages)) <= MAX_MESSAGE_BYTES
    assert (created_through_rest(world.purview.calls), world.linked(view_name("empty", "a"), "dependencies")) == (
        set(),
        [view_name("empty", "b")],
    )
    world.assert_settled("empty")


def test_a_message_that_the_catalog_refuses_is_explained_by_rest_and_costs_only_its_bad_asset(world, hook):
    def has_bad(entities):
        return any(entity["attributes"]["qualifiedName"] == f"{ORDERS}#email" for entity in entities)

    hook.refuses = has_bad
    world.overrides["atlas.kafka.timeout"] = "2"
    world.purview.before_call = lambda call: Reply(400) if is_upsert(call) and has_bad(call.body["entities"]) else None
    reply = world.sync(expect="partial")
    assert (reply["failedAssets"], total(reply, "created")) == ([f"{ORDERS}#email"], len(world.entities()) - 1)
    assert f"{ORDERS}#id" in world.entities()
    world.view("sales", "orders")["description"] = "New"
    assert world.sync(expect="partial")["failedAssets"] == [f"{ORDERS}#email"]
    assert world.attribute(ORDERS, "description") == "New"


def test_a_bad_asset_in_the_first_message_does_not_block_the_prefix(world, hook):
    def has_bad(entities):
        return any(entity["attributes"]["qualifiedName"] == ORDERS for entity in entities)

    hook.refuses, world.overrides["atlas.kafka.timeout"] = has_bad, "2"
    world.purview.before_call = lambda call: Reply(400) if is_upsert(call) and has_bad(call.body["entities"]) else None
    assert ORDERS in world.sync("sales", expect="partial")["failedAssets"]
    assert view_name("sales", "rates") in world.entities()


def test_messages_that_a_stopped_consumer_reads_later_make_no_twins(world, hook):
    hook.is_running.clear()
    world.overrides["atlas.kafka.timeout"] = "1"
    reply = world.sync(expect="failed")
    assert (reply["code"], "may have been applied" in reply["message"]) == ("kafka_unconfirmed", True)
    hook.is_running.set()
    wait_for(lambda: ORDERS in world.entities())
    del world.overrides["atlas.kafka.timeout"]
    world.sync()
    world.assert_settled()


@pytest.mark.parametrize(
    ("settings", "protocol"),
    [
        ({}, "SSL"),
        ({"sasl.username": "$ConnectionString", "sasl.password": "Endpoint=sb://x"}, "SASL_SSL"),
        ({"security.protocol": "plaintext", "allow-insecure": "true"}, "PLAINTEXT"),
        ({"security.protocol": "SASL_PLAINTEXT", "sasl.username": "a", "sasl.password": "b"}, None),
    ],
)
def test_beyond_loopback_it_needs_tls(world, settings, protocol):
    given = {"bootstrap.servers": "hub.servicebus.windows.net:9093", **settings}
    world.overrides |= {f"atlas.kafka.{key}": value for key, value in given.items()}
    if protocol:
        assert world.settings().catalog.kafka.protocol == protocol
    else:
        with pytest.raises(SettingsError, match="has no TLS"):
            world.settings()
