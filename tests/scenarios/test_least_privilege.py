"""An account with only METADATA gets its sources linked, through the wrappers."""

import json
import re

import pytest

from bridge.sandbox.denodo import VqlError
from tests.support.estates import FIGURES, assert_catalog_holds_the_estate
from tests.support.paths import ROOT, shared_file
from tests.support.world import PREFIX, codes, scan, view_name, warnings_about

METADATA = dict.fromkeys(("sales", "sales_eu", "empty"), "metadata")


def datasource_of(world, view, database="sales"):
    return [name.removeprefix(f"{PREFIX}/") for name in world.linked(view_name(database, view), "datasource")]


@pytest.mark.many_cases
def test_the_documented_grants_and_sample_url_give_the_training_estate_its_whole_lineage(routed):
    statements = re.findall(
        r"^ALTER USER bridge GRANT (.+) ON (\w+);", (ROOT / "docs/permissions.md").read_text(), re.M
    )
    routed.denodo.grants = {
        database.replace("sales", "denodo_training"): privileges.split()[-1].lower()
        for privileges, database in statements
    }
    assert routed.denodo.grants == {"admin": "connect", "denodo_training": "metadata"}
    sample = (ROOT / "bridge/cli/templates/application.properties").read_text()
    assert set(re.findall(r"HOST:999[69]/(\w+)", sample)) == {routed.settings().denodo.database}
    routed.estate = json.loads(shared_file("estates/training.json").read_bytes())
    routed.estate["databases"].append({"name": "admin", "views": []})
    sources = {source["name"]: source["uri"] for source in routed.database("denodo_training")["datasources"]}
    tables = {}
    for view in routed.database("denodo_training")["views"]:
        if (source := view.get("source")) and source.get("table"):
            database = source["catalog"] or sources[view["datasource"]["name"]].rpartition("/")[2]
            path = f"dbs/{database}/schemas/{source['schema'] or 'public'}/tables/{source['table']}"
            tables[view["name"]] = f"postgresql://servers/localhost:5432/{path}"

    assert codes(routed.sync()) == set()
    assert assert_catalog_holds_the_estate(routed) == FIGURES["training"][4]
    for table in set(tables.values()):
        routed.create("postgresql_table", table)
    routed.sync()
    catalog = routed.catalog()
    inputs = {view: catalog[f"{view_name('denodo_training', view)}/lineage"]["links"]["inputs"] for view in tables}
    assert (inputs, len(tables) > 20) == ({view: [table] for view, table in tables.items()}, True)
    assert "0 failures and 0 warnings" in routed.command("doctor").stdout


def test_an_unchanged_estate_costs_no_query_for_a_wrapper(world):
    world.grant(METADATA)
    world.sync()
    world.denodo.queries.clear()
    world.assert_settled()
    assert [query.text for query in world.denodo.queries if "WRAPPER" in query.text or "SOURCE_" in query.text] == []


def test_a_wrapper_that_is_pointed_at_another_data_source_is_noticed(world):
    world.grant(METADATA)
    world.sync()
    world.view("sales", "orders")["datasource"] = {"name": "erp", "kind": "jdbc"}
    world.sync()
    assert datasource_of(world, "orders") == ["sales/datasources/jdbc/erp"]


def test_a_denodo_that_describes_no_wrapper_is_reported_once_and_asked_only_a_few_times(world):
    world.grant(METADATA)
    world.quirks(world.denodo, desc_wrapper_needs_admin=True)
    world.database("sales")["views"] += [world.view("sales", "orders") | {"name": f"v{number}"} for number in range(40)]
    assert "grant ADMIN" in warnings_about(world.sync("sales"), "datasources_hidden")[f"{PREFIX}/sales"]
    assert sum("DESC WRAPPER" in query.text for query in world.denodo.queries) < 20


def test_wrappers_that_denodo_refuses_do_not_block_a_new_view(world):
    def refuse(query):
        if 'DESC WRAPPER JDBC "b' in query.text:
            raise VqlError("not this one")

    world.grant(METADATA)
    world.overrides["denodo.connections"] = "1"
    world.denodo.before_query, views = refuse, world.database("sales")["views"]
    orders = world.view("sales", "orders")
    views[:0] = [orders | {"name": f"b{number}"} for number in range(15)]
    world.sync("sales")
    views.append(orders | {"name": "z_new"})
    world.sync("sales")
    assert datasource_of(world, "z_new") == datasource_of(world, "orders") != []


def test_a_failure_that_no_grant_would_mend_is_not_blamed_on_one(world):
    world.grant(METADATA)
    world.quirks(world.denodo, refused_calls=frozenset({"GET_SOURCE_TABLE"}))
    assert "ADMIN" not in warnings_about(world.sync("sales"), "datasources_unread")[f"{PREFIX}/sales"]


@pytest.mark.parametrize(
    ("wrappers", "linked"),
    [(("one", "two"), ["a", "b"]), (("one_0", "one"), [None, None]), (("x", "y"), [None, None])],
    ids=["named as their views", "one was renamed to two and made again", "named otherwise"],
)
def test_a_file_view_is_linked_only_if_its_wrapper_can_be_identified(world, wrappers, linked):
    database = world.database("empty")
    database["datasources"] = [{"name": name, "kind": "df", "uri": f"/data/{name}.csv"} for name in "ab"]
    database["views"] = [
        {"name": name, "kind": "base", "wrapper": wrapper, "datasource": {"name": source}, "columns": [{"name": "id"}]}
        for name, wrapper, source in zip(("one", "two"), wrappers, "ab", strict=True)
    ]
    world.grant(METADATA)
    reply = world.sync("empty")
    found = [datasource_of(world, view, "empty") for view in ("one", "two")]
    assert found == [[f"empty/datasources/df/{name}"] if name else [] for name in linked]
    assert codes(reply) == ({"datasources_hidden"} if None in linked else set())


@pytest.mark.parametrize("is_listed", [True, False])
def test_an_alternative_wrapper_does_not_replace_the_views_own_source(world, is_listed):
    scan(world)
    world.quirks(world.denodo, alternative_wrappers_listed=is_listed)
    world.database("sales")["datasources"].append({"name": "a_backup", "kind": "jdbc", "uri": "jdbc:sqlserver://other"})
    orders = world.view("sales", "orders")
    orders["alternatives"] = [{"name": "a_backup"}]
    world.sync()
    assert datasource_of(world, "orders") == [f"sales/datasources/jdbc/{orders['datasource']['name']}"]
    assert "shop.database.windows.net" in world.linked(view_name("sales", "orders/lineage"), "inputs")[0]


def test_a_refused_desc_session_falls_back_on_the_user_in_the_settings(synced):
    synced.quirks(synced.denodo, refused_calls=frozenset({"DESC SESSION"}))
    synced.drop_view("sales", "snapshot")
    assert view_name("sales", "snapshot") in synced.sync(forceDeletion=True)["deletedAssets"]


def test_an_account_whose_rights_have_no_rows_is_not_told_that_it_lacks_any(synced):
    synced.quirks(synced.denodo, permissions_have_rows=False)
    assert codes(synced.assert_settled()) == {"rights_unread"}
    assert "lacks" not in synced.command("doctor").stdout
