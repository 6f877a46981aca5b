"""Links to the assets of Purview's scanners and of other tools."""

import json

import pytest

from bridge.sandbox.denodo import VqlError
from bridge.sandbox.purview import Reply
from tests.support.world import (
    ACCOUNTS,
    LEDGER,
    ORDER_LINES,
    PREFIX,
    REPORT,
    WEBLOGS,
    codes,
    declare_consumers,
    is_upsert,
    scan,
    view_name,
)


def inputs(world, view):
    return world.linked(view_name("sales", f"{view}/lineage"), "inputs")


@pytest.fixture
def linked(world):
    scan(world)
    world.sync()
    return world


@pytest.mark.parametrize(
    "quirk", [{}, {"version": 7}, {"routes_as_clauses": True}, {"uppercase_labels": True}], ids=str
)
@pytest.mark.many_cases
def test_base_views_link_to_scanned_assets_which_stay_as_they_are(routed, quirk):
    routed.quirks(routed.denodo, **quirk)
    scan(routed)
    before = routed.catalog()
    routed.sync()
    found = [inputs(routed, view) for view in ("orders", "bv_a", "bvxa", "weblogs")]
    assert found == [[ORDER_LINES], [LEDGER], [ACCOUNTS, LEDGER], [WEBLOGS]]
    assert [edge for edge in routed.column_edges() if not edge[0].startswith(PREFIX)] == [
        (ORDER_LINES, "EMail", view_name("sales", "orders"), "email"),
        (ORDER_LINES, "Id", view_name("sales", "orders"), "id"),
        (LEDGER, "A", view_name("sales", "bv_a"), "only_in_bv_a"),
        (LEDGER, "A", view_name("sales_eu", "ledger"), "a"),
        (LEDGER, "B", view_name("sales", "bvxa"), "only_in_bvxa"),
    ]
    after = routed.catalog()
    scanned = {name: content for name, content in after.items() if not name.startswith(PREFIX)}
    for content in scanned.values():
        content["links"].pop("inputToProcesses", None)
    assert scanned == before
    sent = {entity["typeName"] for call in routed.purview.calls if is_upsert(call) for entity in call.body["entities"]}
    assert all(name.startswith("denodo_") for name in sent)
    assert "canary" not in json.dumps(routed.purview.entities())
    routed.assert_settled()


def test_a_data_source_shows_its_kind_adapter_and_address(synced):
    found = {
        e["attributes"]["name"]: e["attributes"] for e in synced.entities().values() if "datasource" in e["typeName"]
    }
    assert {
        name: (source["datasourceType"], source["adapter"], source["address"]) for name, source in found.items()
    } == {
        "orders": ("jdbc", "sqlserver", "sqlserver://shop.database.windows.net:1433/shop"),
        "erp": ("jdbc", "oracle", "oracle://erp.example.com:1521/ERP"),
        "lake": ("df", None, "abfss://gold@acme.dfs.core.windows.net/weblogs/en_au/2024/03/09/23.csv"),
        "feed": ("json", None, "https://acme.blob.core.windows.net/feeds/rates.json"),
        "unused": ("jdbc", "postgresql", "postgresql://pg.example.com/none"),
    }


def test_a_miss_names_what_was_tried_and_a_later_scan_is_linked(world):
    misses = {w["asset"]: w["message"] for w in world.sync()["warnings"] if w["code"] == "source_not_found"}
    assert (len(misses), ORDER_LINES in misses[view_name("sales", "orders")]) == (7, True)
    scan(world)
    assert world.sync()["processes"]["created"] == 5


def test_a_better_candidate_replaces_a_link_to_the_folder(world):
    folder = "https://acme.dfs.core.windows.net/gold/weblogs/en_au/2024/03/09/"
    world.create("azure_datalake_gen2_path", folder)
    world.sync()
    assert inputs(world, "weblogs") == [folder]
    scan(world)
    world.sync()
    assert inputs(world, "weblogs") == [WEBLOGS]


def test_a_changed_source_moves_the_link_and_a_stewards_input_stays(linked):
    linked.relate("dataset_process_inputs", REPORT, view_name("sales", "bvxa/lineage"))
    linked.view("sales", "bv_a")["source"]["table"] = "ACCOUNTS"
    linked.view("sales", "bvxa")["source"]["sql"] = "SELECT b FROM fin.ledger"
    linked.view("sales", "orders")["source"]["table"] = "not scanned"
    assert linked.sync()["deletedAssets"] == [view_name("sales", "orders/lineage")]
    assert (inputs(linked, "bv_a"), inputs(linked, "bvxa")) == ([ACCOUNTS], [REPORT, LEDGER])
    linked.assert_settled()


def refuse(text):
    def hook(query):
        if text in query.text:
            raise VqlError("no")

    return hook


UNREADABLE = {
    "DESC": lambda world: setattr(world.denodo, "before_query", refuse("DESC DATASOURCE")),
    "table": lambda world: setattr(world.denodo, "before_query", refuse("GET_SOURCE_TABLE")),
    "columns": lambda world: setattr(world.denodo, "before_query", refuse("GET_SOURCE_COLUMNS")),
    "rights": lambda world: (
        world.grant(dict.fromkeys(("sales", "sales_eu", "empty"), "metadata")),
        world.quirks(world.denodo, desc_wrapper_needs_admin=True),
    ),
    "route": lambda world: world.quirks(world.denodo, routes_are_opaque=True),
    "query": lambda world: world.view("sales", "bvxa")["source"].update(sql="EXEC magic (("),
    "URI": lambda world: world.database("sales")["datasources"][1].update(uri="jdbc:odd"),
    "switched off": lambda world: world.overrides.update({"lineage.sources": "false"}),
}


@pytest.mark.parametrize("what", UNREADABLE)
@pytest.mark.many_cases
def test_a_source_that_cannot_be_read_keeps_its_link(linked, what):
    UNREADABLE[what](linked)
    edges, reply = linked.column_edges(), linked.sync(forceDeletion=True, full=True)
    assert (linked.column_edges(), reply["processes"]["updated"], reply["deletedAssets"]) == (edges, 0, [])
    assert codes(reply) or what == "switched off"


def test_scanned_assets_that_the_app_may_not_read_keep_their_links(linked):
    closed = linked.entity(LEDGER)["guid"]

    def forbid(call):
        asked = [value for values in call.query.values() for value in values]
        return Reply(403, {"error": {"code": "Unauthorized"}}) if {closed, LEDGER} & set(asked) else None

    linked.purview.before_call = forbid
    before = linked.column_edges()
    assert codes(linked.assert_settled(forceDeletion=True)) == {"source_unchecked"}
    assert linked.column_edges() == before


def test_aliases_templates_and_patterns_find_what_the_built_in_names_do_not(world):
    erp = next(source for source in world.database("sales")["datasources"] if source["name"] == "erp")
    erp.update(adapter="teradata", uri="jdbc:teradata://10.0.0.5/DATABASE=FIN")
    assert codes(world.sync()) == {"source_format_unknown"}
    pattern = "https://acme.dfs.core.windows.net/gold/weblogs/{Market}/{Y}/{M}/{D}/{Hour}.csv"
    world.create("teradata_view", "td://dwh.example.com/FIN/LEDGER")
    world.create("azure_datalake_gen2_resource_set", pattern)
    scan(world)
    world.overrides = {
        "lineage.host-alias.10.0.0.5": "dwh.example.com",
        "lineage.template.Teradata": "teradata_table, teradata_view, no_such_type td://{host}/{schema}/{table}",
        "lineage.file-pattern.logs": pattern,
    }
    world.sync()
    assert (inputs(world, "bv_a"), inputs(world, "weblogs")) == (["td://dwh.example.com/FIN/LEDGER"], [pattern])


def test_consumers_are_linked_withdrawn_and_reported(linked):
    process = view_name("sales_eu", "public_orders/consumers")
    declare_consumers(
        linked, f"SALES_EU,public_orders,,{REPORT}", "sales,orders,powerbi_dataset,nowhere", "sales,typo,,x"
    )
    assert codes(linked.sync()) == {"consumer_not_found", "consumer_view_missing"}
    assert linked.catalog()[process]["links"] == {
        "inputs": [view_name("sales_eu", "public_orders")],
        "outputs": [REPORT],
    }
    linked.assert_settled()

    linked.relate("process_dataset_outputs", process, WEBLOGS)
    declare_consumers(linked, f"sales,orders,Power BI dataset,{REPORT}")
    linked.sync()
    assert linked.linked(process, "outputs") == [WEBLOGS]
    declare_consumers(linked)
    assert linked.sync()["deletedAssets"] == [view_name("sales", "orders/consumers")]
    assert REPORT in linked.entities()
