"""Jobs' lineage in each catalog, over a real PostgreSQL's tables."""

import json
import random
import re
import threading

import pytest

from bridge.operations.lineage import LineageQuery, trace
from tests.support.console import console_of
from tests.support.curated import facts, listed, load, purge_from, save
from tests.support.jobs import SPARK_EVENTS, jobs_in, write_events
from tests.support.scans import PUBLISHED, assert_scan_settled, publish_customers, scan_source, table_name, use

TABLES = (
    "CREATE TABLE customers (id int, country text, email text)",
    "CREATE TABLE orders (customer_id int, amount numeric)",
    "CREATE TABLE revenue (country text, revenue numeric, contact text)",
)


@pytest.fixture
def world(any_world):
    return any_world


@pytest.fixture
def shop(world, postgresql):
    postgresql.new_database().run(*TABLES)
    use(world, postgresql)
    publish_customers(world, postgresql, "revenue", "contact")
    return postgresql


@pytest.fixture
def events(shop):
    """What Spark really sent, as if it had run on this database."""
    text = json.dumps(SPARK_EVENTS).replace("pg.example.com:5432", f"127.0.0.1:{shop.port}")
    return json.loads(text.replace('"shop.', f'"{shop.name}.'))


def upstream_columns(world):
    settings, query = world.settings(), LineageQuery(database="shop", view="published", column="mail")
    return [node.id for node in trace(settings.catalog, settings.prefix, query, threading.Event()).nodes]


def test_sparks_events_lead_from_a_published_column_to_the_jobs_input_in_any_order(world, shop, events):
    scan_source(world)
    world.sync()
    write_events(world, *events)
    found = upstream_columns(world)
    assert (found[0], found[-1]) == (f"{PUBLISHED}#mail", f"{table_name(shop, 'customers')}#email")
    with console_of(world) as console:
        page = console.get("asset", name=f"{PUBLISHED}#mail")
        assert "customers" in page.all("text", "name")
        table = console.get(page.link("customers"))
        assert (table.title, "email" in table.all("text", "column")) == ("customers table", True)
        job = re.search(r"Job (\S+)", table.text)[1]
        assert "Last run status COMPLETE" in table.follow(job).text
        assert (console.found("customers")[0], job in console.found(kind="job")) == ("customers", True)
    in_order = jobs_in(world)
    assert [
        (job["attributes"]["lastRunStatus"], job["attributes"]["lastRunRowCount"], len(job["links"]["inputs"]))
        for job in in_order.values()
    ] == [("COMPLETE", "1", 2)] * 2
    world.assert_settled()
    assert_scan_settled(world)

    purge_from(world, "@jobs")
    (world.folder / "var/jobs.sqlite3").unlink()
    assert jobs_in(world) == {}
    shuffled = random.Random(22).sample(events * 2, 2 * len(events))
    for start in range(0, len(shuffled), 5):
        write_events(world, *shuffled[start : start + 5])
    assert jobs_in(world) == in_order
    assert (write_events(world, *events).updated, world.writes) == ([], 0)


def test_a_scan_fills_a_placeholder_and_makes_no_twin(world, shop, events):
    world.overrides["jobs.placeholders"] = "true"
    write_events(world, *events)
    placeholder = world.guids()[table_name(shop, "orders")]
    scan_source(world)
    world.sync()
    assert world.guids()[table_name(shop, "orders")] == placeholder
    assert world.linked(table_name(shop, "orders"), "db") == [table_name(shop, "orders").partition("/tables")[0]]
    assert (upstream_columns(world)[-1], write_events(world).updated) == (f"{table_name(shop, 'customers')}#email", [])
    assert_scan_settled(world)


def test_a_purge_takes_jobs_and_a_restore_or_a_snapshot_brings_them_back(world, shop, events):
    scan_source(world)
    world.sync()
    write_events(world, *events)
    before, file = jobs_in(world), save(world)
    world.restore(purge_from(world).run_id)
    assert (write_events(world, *events).created, jobs_in(world)) == ([], before)
    purge_from(world)
    assert (world.entities(), listed(load(world, file))) == ({}, [])
    assert (jobs_in(world), write_events(world, *events).updated) == (before, [])
    assert facts(save(world, "again.jsonl")) == facts(file)
