"""New assets go through a real Kafka broker to a real Atlas, and through a mock of one to the simulators."""

import os
import socket

import pytest

from bridge.catalog.writer.kafka import check_kafka
from bridge.operations.sync import sync
from tests.support.atlas.client import RealAtlas
from tests.support.curated import purge_from
from tests.support.databases import make_shop
from tests.support.kafka import created_through_rest, simulated_hook
from tests.support.paths import shared_file
from tests.support.scans import assert_scan_settled, use
from tests.support.world import PREFIX

SERVERS = "atlas.kafka.bootstrap.servers"


@pytest.fixture
def kafka(any_world):
    """The address of the broker that the catalog reads."""
    if not isinstance(any_world.purview, RealAtlas):
        with simulated_hook(any_world.purview) as hook:
            yield hook.server
    else:
        yield os.environ.get("KAFKA_TEST_SERVER") or pytest.skip("needs Atlas's broker: run bin/test-atlas")


def publish(world, *databases, expect="synced", **request):
    world.purview.calls.clear()
    run = world.prepare(*databases, **request)
    reply = sync(run)
    if isinstance(world.purview, RealAtlas):
        world.purview.adopt(run.outcome.created.values())
    assert reply.status == expect, reply.message
    return reply


def test_an_export_leaves_the_same_catalog_as_through_rest(any_world, kafka):
    world = any_world
    world.overrides |= {"denodo.url": f"file:{shared_file('vql/bank.vql')}", "prefix.qualified.name": PREFIX}
    world.overrides[SERVERS] = kafka
    reply = publish(world)
    assert created_through_rest(world.purview.calls) == set()
    through_kafka = world.catalog()
    assert reply.totals["created"] == len(through_kafka) - 1
    world.assert_settled()
    del world.overrides[SERVERS]
    purge_from(world)
    world.sync()
    assert world.catalog() == through_kafka


def test_a_scan_goes_through_kafka_too(any_world, kafka, postgresql):
    use(any_world, make_shop(postgresql))
    any_world.overrides[SERVERS] = kafka
    assert publish(any_world, source="erp").totals["created"] == len(any_world.entities())
    assert created_through_rest(any_world.purview.calls) == set()
    assert_scan_settled(any_world)


@pytest.mark.parametrize(("trouble", "code"), [("broker down", "kafka_failed"), ("no consumer", "kafka_unconfirmed")])
def test_a_run_says_that_nothing_arrived_and_the_next_one_converges(any_world, kafka, trouble, code):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = {SERVERS: f"127.0.0.1:{closed.getsockname()[1]}"}
        any_world.overrides |= down if trouble == "broker down" else {SERVERS: kafka, "atlas.kafka.topic": "UNREAD"}
        any_world.overrides["atlas.kafka.timeout"] = "4"
        reply = publish(any_world, "sales_eu", expect="failed")
    assert (reply.code, reply.totals["created"], any_world.entities()) == (code, 0, {})
    any_world.overrides |= {SERVERS: kafka, "atlas.kafka.topic": "", "atlas.kafka.timeout": ""}
    publish(any_world, "sales_eu")
    any_world.assert_settled("sales_eu")


@pytest.mark.parametrize("catalog", ["real-atlas"], indirect=True)
def test_tls_and_sasl(any_world, kafka):
    password = os.environ["KAFKA_TEST_PASSWORD"]
    secure = {
        SERVERS: os.environ["KAFKA_TEST_SECURE_SERVER"],
        "atlas.kafka.security.protocol": "SASL_SSL",
        "atlas.kafka.sasl.username": "bridge",
        "atlas.kafka.sasl.password": password,
        "atlas.kafka.ca-file": os.environ["KAFKA_TEST_CA_FILE"],
    }
    for wrong, cause in (
        ("atlas.kafka.sasl.password", "Authentication failed"),
        ("atlas.kafka.ca-file", "certificate verify"),
    ):
        any_world.overrides |= secure | {wrong: "not-it" if wrong.endswith("password") else ""}
        reply = publish(any_world, "sales_eu", expect="failed")
        assert (reply.code, cause in reply.message, password in reply.message) == ("kafka_failed", True, False), (
            reply.message
        )
        assert [finding.status for finding in check_kafka(any_world.settings().catalog.kafka)] == ["failed"]
    any_world.overrides |= secure
    assert [finding.status for finding in check_kafka(any_world.settings().catalog.kafka)] == ["ok"]
    publish(any_world, "sales_eu")
    assert created_through_rest(any_world.purview.calls) == set()
