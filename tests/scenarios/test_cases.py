"""Small exports of the kinds that once gave wrong lineage. Each is a folder in tests/cases."""

import json
from pathlib import Path

import pytest

from tests.support.world import PREFIX, command, view_name, warnings_about

CASES = Path(__file__).parents[1] / "cases"


def sync_case(world, case, file="export.vql", **request):
    scanned = CASES / case / "scanned.json"
    for name, type_name in (json.loads(scanned.read_bytes()) if scanned.exists() else {}).items():
        if name not in world.entities():
            world.create(type_name, name)
    export = CASES / case / file
    world.quirks(world.purview, search_lag_seconds=0)
    world.overrides["denodo.url"] = f"file:{export if export.exists() else export.parent}"
    return world.sync(**request)


def short(name):
    return name.rpartition("/")[2]


def edges(world):
    return {f"{short(source)}.{left}>{short(sink)}.{right}" for source, left, sink, right in world.column_edges()}


def inputs(world, view):
    process = view_name("shop", f"{view}/lineage")
    return world.linked(process, "inputs") if process in world.entities() else []


def warnings(reply):
    return sorted(f"{warning['code']} {short(warning['asset'])}" for warning in reply["warnings"])


def diff(case, old, new):
    return command("diff", CASES / case / old, CASES / case / new)


HIVE = "sales.buyer@adb-1.2.azuredatabricks.net"
EXPECTED = {
    # The column edges, and the warnings.
    "adls-escaped-at": ("", []),
    "alter-interface-fields": (
        "lead.id>lead.id lead.phone>lead.phone buyer.id>buyer.id buyer.email>buyer.email buyer.city>buyer.city "
        "buyer.id>contact.id buyer.email>contact.email buyer.city>contact.city",
        [],
    ),
    "azure-sql-other-hosts": (
        "item.sku>bv_gov.sku",
        ["source_format_unknown bv_onelake", "source_format_unknown fabric"],
    ),
    "dual-dummy": ("one_row.dummy>ask.dummy", []),
    "excel-on-s3-silent": ("", []),
    "flatten-array-in-array": ("shipment.id>serials.id shipment.boxes>serials.label shipment.boxes>serials.serial", []),
    "hana-uri-without-database": ("", ["source_format_unknown hana"]),
    "minus-intersect-order": (
        "member.city>both_lists.city member.email>both_lists.email "
        "blocked.city>both_lists.city blocked.email>both_lists.email",
        [],
    ),
    "mssql-name-case": ("SalesHead.orderno>bv_orders.orderno", []),
    "openquery-silent": ("", [f"source_query_unread {view}" for view in ("bv_calc", "bv_far", "bv_fn")]),
    "pivot-phantom-columns": (
        "budget.dept>bv_budget.dept budget.q1>bv_budget.figure budget.q2>bv_budget.figure "
        "stock.sku>bv_stock.sku stock.qty>bv_stock.north stock.qty>bv_stock.south",
        [],
    ),
    "query-alias-reuse": (
        "BUYER.CITY>bv_buyer.city BUYER.CITY>bv_buyer.city_key "
        "ITEM.PRICE>bv_item.net ITEM.QTY>bv_item.net ITEM.PRICE>bv_item.gross ITEM.QTY>bv_item.gross",
        [],
    ),
    "query-escaped-symbols": ("tile.side>bv_square.area tile.sku>bv_tagged.sku", []),
    "query-struct-field": ("buyer.id>bv_buyer.id buyer.address>bv_buyer.city buyer.address>bv_buyer.zip", []),
    "query-union-by-name": (
        "BUYER.CITY>bv_contact.city BUYER.EMAIL>bv_contact.email "
        "PROSPECT.CITY>bv_contact.city PROSPECT.EMAIL>bv_contact.email",
        [],
    ),
    "remote-table-no-upstream": ("buyer.email>rt_buyer.email buyer_copy.email>rt_buyer.email", []),
    "sqlite-warning": ("", ["source_format_unknown lite"]),
    "star-rename-replace": (
        "BUYER.CITY>bv_buyer.town ITEM.NET>bv_item.price ITEM.TAX>bv_item.price "
        "ITEM.NET>bv_item.net ITEM.TAX>bv_item.tax",
        [],
    ),
    "unity-linked-to-hive": ("", ["source_not_found bv_sale"]),
    "uri-default-schema": (f"{HIVE}.city>bv_param.city {HIVE}.city>bv_path.city buyer.city>bv_cloud.city", []),
    "uri-wrong-host": (
        "ITEM.sku>bv_ora.sku item.sku>bv_my.sku",
        [f"source_format_unknown {name}" for name in ("athena", "td")],
    ),
    "vcs-plain-union": (
        " ".join(
            f"{view}_buyer.{name}>all_buyer.{name}" for view in ("web", "till") for name in ("city", "email", "phone")
        ),
        [],
    ),
    "view-parameter-column": (
        "item.sku>item.sku item.brand>item.brand item.sku>of_brand.sku "
        "of_brand.sku>listing.sku of_brand.wanted>listing.wanted",
        [],
    ),
}


@pytest.mark.many_cases
@pytest.mark.parametrize("case", EXPECTED)
def test_a_case_gives_exactly_its_edges_and_warnings_and_settles(world, case):
    reply = sync_case(world, case)
    assert (edges(world), warnings(reply)) == (set(EXPECTED[case][0].split()), EXPECTED[case][1])
    assert "canary" not in json.dumps([reply, world.purview.entities()])
    world.assert_settled()


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("adls-escaped-at", {"escaped": "prices.csv", "plain": "prices.csv"}),
        ("excel-on-s3-silent", {"bv_prices": "prices.xlsx", "bv_sales": "sales.parquet"}),
    ],
)
def test_a_file_is_linked_and_so_are_the_columns_that_its_scan_found(world, case, expected):
    reply = sync_case(world, case)
    assert {view: short(*inputs(world, view)) for view in expected} == expected
    assert reply["unlinked"] == {"no_schema": [view_name("shop", view) for view in expected]}
    view, file = next(iter(expected.items()))
    schema = {"guid": world.create("tabular_schema", "schema")}
    world.create("column", "SKU", {"composeSchema": schema})
    world.relate("tabular_schema_datasets", *inputs(world, view), "schema")
    world.sync()
    assert f"{file}.SKU>{view}.sku" in edges(world)


def test_no_edge_starts_at_a_column_that_the_scanned_table_lacks(world):
    sync_case(world, "pivot-phantom-columns")
    table = {"guid": world.entity(*inputs(world, "bv_budget"))["guid"]}
    for name in ("Dept", "Q1"):
        world.create("mssql_column", name, {"table": table}, data_type="int")
    reply = world.sync()
    assert {edge for edge in edges(world) if "budget" in edge} == {
        "budget.Dept>bv_budget.dept",
        "budget.Q1>bv_budget.figure",
    }
    assert reply["unlinked"] == {
        "constant": [view_name("shop", "bv_budget#period")],
        "column_missing": [view_name("shop", "bv_budget#figure")],
    }
    assert warnings(reply) == ["column_untraced bv_budget"]


def test_a_scan_shows_which_table_of_a_join_has_a_column(world, tmp_path):
    export = (CASES / "query-union-by-name/export.vql").read_text()
    (tmp_path / "join.vql").write_text(export.replace("union all by name select email, city from", ","))
    reply = sync_case(world, "query-union-by-name", tmp_path / "join.vql")
    assert (edges(world), reply["unlinked"]) == (set(), {"ambiguous": [view_name("shop", "bv_contact")]})
    for table, column in zip(inputs(world, "bv_contact"), ("CITY", "EMAIL"), strict=True):
        world.create("snowflake_table_column", column, {"table": {"guid": world.entity(table)["guid"]}})
    assert world.sync()["unlinked"] == {}
    assert edges(world) == {"BUYER.CITY>bv_contact.city", "PROSPECT.EMAIL>bv_contact.email"}


def test_the_addresses_have_the_right_hosts(world):
    sync_case(world, "uri-wrong-host")
    sources = (entity["attributes"] for entity in world.entities().values() if "datasource" in entity["typeName"])
    assert {source["name"]: source["address"] for source in sources} == {
        "athena": None,
        "ora": "oracle://ora.example.com:2484/erp",
        "my": "mysql://my.example.com:3306/retail",
        "td": "teradata://td.example.com/retail",
        "bv_s3": "s3://example-bucket/",
    }


def test_a_name_that_lacks_a_part_is_reported_as_such(world):
    (message,) = warnings_about(sync_case(world, "hana-uri-without-database"), "source_format_unknown").values()
    assert "names a database" in message


def test_an_alias_for_the_metastore_links_the_table_of_unity_catalog(world):
    world.overrides["lineage.host-alias.adb-1.2.azuredatabricks.net"] = "0b1c2d3e-0000-4000-8000-123456789abc"
    sync_case(world, "unity-linked-to-hive")
    assert [name[:13] for name in inputs(world, "bv_sale")] == ["databricks://"]


def test_a_views_parameter_is_one_of_its_columns(world):
    assert sync_case(world, "view-parameter-column")["unlinked"] == {
        "parameter": [view_name("shop", "of_brand#wanted")]
    }
    assert world.attribute(view_name("shop", "of_brand#wanted"), "data_type") == "text"


def test_the_statements_that_encrypt_metadata_hold_back_no_deletion(world):
    sync_case(world, "metadata-encryption", "before.vql")
    reply = sync_case(world, "metadata-encryption", exportComplete=True, forceDeletion=True)
    assert (view_name("shop", "retired") in reply["deletedAssets"], reply["warnings"]) == (True, [])
    assert "retired" in diff("metadata-encryption", "before.vql", "export.vql").stdout


@pytest.mark.parametrize(
    ("case", "old", "new", "broken"),
    [
        ("dual-dummy", "before.vql", "export.vql", []),
        ("diff-prints-sql-secret", "export.vql", "export.vql", []),
        ("metadata-encryption", "before.vql", "export.vql", []),
        ("remote-table-no-upstream", "export.vql", "after.vql", ["rt_buyer"]),
    ],
)
def test_diff_finds_just_the_real_breaks_and_quotes_no_statement(case, old, new, broken):
    done = command("diff", CASES / case / old, CASES / case / new, "--json")
    assert [each["path"][1] for each in json.loads(done.stdout)["breaks"]] == broken
    assert (done.returncode, "canary" in done.stdout + done.stderr) == (3 if broken else 0, False)


def test_an_interface_with_new_fields_works_and_breaks_only_its_contract():
    case = CASES / "alter-interface-fields"
    (broken,) = json.loads(command("diff", case / "before.vql", case / "export.vql", "--json").stdout)["breaks"]
    assert broken["causes"] == ["its column phone is removed, and it is an interface view"]


def as_a_server(world):
    del world.overrides["denodo.url"]
    return world.sync(rebind=True)


def test_a_server_that_ties_every_column_to_the_array_does_not_undo_the_exports_edge(world):
    world.estate = json.loads((CASES / "server-flatten-edges/estate.json").read_bytes())
    sync_case(world, "server-flatten-edges")
    as_a_server(world)
    assert edges(world) == {"shipment.id>labels.id", "shipment.boxes>labels.label"}
    world.assert_settled()


def test_without_an_export_that_column_gets_no_edge_and_a_reason(world):
    world.estate = json.loads((CASES / "server-flatten-edges/estate.json").read_bytes())
    for reply in (world.sync(), world.assert_settled()):
        assert edges(world) == {"shipment.boxes>labels.label"}
        assert reply["unlinked"]["ambiguous"] == [view_name("shop", "labels#id")]
        assert list(warnings_about(reply, "column_untraced")) == [view_name("shop", "labels")]
    assert "raw/lists/prices.csv" in warnings_about(reply, "source_not_found")[view_name("shop", "shipment")]


def test_a_server_keeps_the_link_from_the_view_that_fills_a_remote_table(world):
    columns, source = [{"name": "email"}], {"catalog": "erp", "schema": "dbo", "table": "buyer_copy"}
    views = [
        {"name": "buyer", "kind": "base", "columns": [{"name": "city"}, *columns]},
        {"name": "rt_buyer", "kind": "base", "columns": columns, "datasource": {"name": "erp"}, "source": source},
    ]
    erp = {"name": "erp", "kind": "jdbc", "uri": "jdbc:sqlserver://sql.example.com:1433;databaseName=erp"}
    world.estate = {"databases": [{"name": "shop", "datasources": [erp], "views": views}]}
    sync_case(world, "remote-table-no-upstream")
    before = edges(world)
    assert as_a_server(world)["warnings"] == []
    assert (edges(world), f"{PREFIX}/shop/views/buyer" in inputs(world, "rt_buyer")) == (before, True)
    world.assert_settled()
