"""Real PostgreSQL and MariaDB servers are scanned into each catalog."""

import json

import pytest

from tests.support.curated import facts, listed, load, purge_from, save
from tests.support.databases import make_shop
from tests.support.scans import PUBLISHED, assert_scan_settled, publish_customers, scan_source, table_name, use
from tests.support.world import view_name


@pytest.fixture
def world(any_world):
    return any_world


@pytest.fixture(params=["postgresql", "mariadb"])
def shop(request, world):
    database = make_shop(request.getfixturevalue(request.param))
    use(world, database)
    return database


def test_a_database_is_scanned_once_and_a_dropped_table_halts_goes_and_comes_back(world, shop):
    shop.run("CREATE TABLE hidden (id int)")
    if shop.scheme == "postgresql":
        shop.run("REVOKE ALL ON hidden FROM reader")
    reply = scan_source(world)
    assert [reply[key]["created"] for key in ("sources", "schemas", "tables", "columns", "foreignKeys")] == [
        1,
        1,
        6,
        11,
        1,
    ]
    customers, lines = table_name(shop, "customers"), table_name(shop, "Order Lines")
    catalog = world.catalog()
    assert {
        table_name(shop, "Customers") + "@2#legacy",
        table_name(shop, "顧客#1") + "#%E5%90%8D%E5%89%8D",
    } < catalog.keys()
    assert catalog[customers]["attributes"]["description"] == "Who buys"
    assert [name for name in catalog if catalog[name]["attributes"].get("isPrimaryKey") and customers in name] == [
        f"{customers}#region",
        f"{customers}#id",
    ]
    key = catalog[f"{lines}/foreign-keys/bought"]
    assert key["attributes"]["description"] == f"(area, buyer) references {shop.schema}.customers (region, id)"
    assert (key["links"]["references_table"], key["links"]["references_columns"]) == (
        [customers],
        [f"{customers}#id", f"{customers}#region"],
    )
    assert catalog[f"{lines}/indexes/by%20size"]["attributes"]["description"] == "On (Größe 50%, buyer)"
    assert "salt-1234" not in json.dumps(catalog)
    assert_scan_settled(world)

    world.api("PUT", f"/atlas/v2/entity/guid/{world.guids()[f'{lines}#buyer']}/labels", ["gold"])
    before = world.catalog()
    shop.run('DROP TABLE "Order Lines"')
    assert lines in scan_source(world, expect="halted")["obsoleteAssets"]
    run = scan_source(world, forceDeletion=True)["runId"]
    assert not [name for name in world.entities() if lines in name]
    world.restore(run)
    assert without_notes(world.catalog()) == without_notes(before)
    assert_scan_settled(world)


def without_notes(catalog):
    return {name: content | {"customAttributes": None} for name, content in catalog.items()}


def test_a_revoked_grant_deletes_nothing_until_a_plan_is_approved(world, mariadb):
    use(world, shop := make_shop(mariadb))
    scan_source(world)
    shop.run(
        f"REVOKE SELECT ON {shop.name}.* FROM reader@'127.0.0.1'", "GRANT SELECT ON customers TO reader@'127.0.0.1'"
    )
    assert (scan_source(world, forceDeletion=True, expect="halted")["code"], world.writes) == ("deletion_unproven", 0)
    plan = scan_source(world, forceDeletion=True, dryRun=True, expect="planned")
    assert table_name(shop, "mails") in scan_source(world, forceDeletion=True, planId=plan["planId"])["deletedAssets"]


def test_a_change_reaches_the_catalog_and_stewards_work_stays(world, postgresql):
    use(world, shop := make_shop(postgresql))
    scan_source(world)
    customers = table_name(shop, "customers")
    entity = world.entity(customers)
    edited = {
        "attributes": entity["attributes"] | {"description": "Ours"},
        "customAttributes": entity["customAttributes"] | {"team": "red"},
    }
    world.api("POST", "/atlas/v2/entity/bulk", {"entities": [entity | edited]})
    shop.run("COMMENT ON TABLE customers IS 'Buyers'", 'DROP INDEX "by size"', "ALTER TABLE customers ADD note text")
    reply = scan_source(world)
    assert (reply["indexes"]["deleted"], reply["columns"]["created"]) == (1, 1)
    after = world.entity(customers)
    assert [after["attributes"][name] for name in ("description", "userDescription")] == ["Buyers", "Ours"]
    assert after["customAttributes"]["team"] == "red"
    assert_scan_settled(world)


def test_a_snapshot_brings_a_purged_source_back(world, postgresql):
    use(world, make_shop(postgresql))
    scan_source(world)
    before, file = world.catalog(), save(world)
    purge_from(world, "@erp")
    assert (world.entities(), listed(load(world, file))) == ({}, [])
    assert (without_notes(world.catalog()), facts(save(world, "again.jsonl"))) == (without_notes(before), facts(file))
    assert_scan_settled(world)


def test_lineage_leads_from_a_scanned_column_to_a_published_view(world, postgresql):
    use(world, shop := make_shop(postgresql))
    publish_customers(world, shop)
    scan_source(world)
    world.sync()
    customers = table_name(shop, "customers")
    assert (customers, "E-Mail", view_name("shop", "bv"), "mail") in world.column_edges()
    is_atlas = world.settings().catalog.kind == "atlas"
    start, end = (f"{customers}#E-Mail", f"{PUBLISHED}#mail") if is_atlas else (customers, PUBLISHED)
    guids = world.guids()
    lineage = world.api("GET", f"/atlas/v2/lineage/{guids[start]}?direction=OUTPUT&depth=10")
    assert guids[end] in lineage["guidEntityMap"]
    world.assert_settled()
    assert_scan_settled(world)
