"""Elements whose names differ only in case each get an asset, with its own lineage."""

import pytest

from bridge.mapping.tables import queried_tables
from bridge.model.location import locate
from bridge.sandbox.purview import AtlasSimulator
from bridge.sources.vql.export import read_export
from tests.support.exports import sync_export
from tests.support.world import PREFIX, World, codes, derived, view_name

LOWER, UPPER, TOP = (view_name("db", name) for name in ("orders", "Orders@2", "top"))
EXPORT = """
CREATE DATABASE db; CONNECT DATABASE db;
CREATE TABLE orders I18N x ("Amount":text, amount:int) PRIMARY KEY ('amount');
DROP VIEW IF EXISTS "Orders" CASCADE;
CREATE TAG early ADD_TO (VIEWS ("Orders") COLUMNS (orders."Amount"));
CREATE TABLE "Orders" I18N x (id:int);
CREATE VIEW top AS SELECT amount AS total, "Amount" AS "Total", "Orders".id FROM orders JOIN "Orders" ON 1 = 1;
"""
EDGES = [(UPPER, "id", TOP, "id"), (LOWER, "Amount", TOP, "Total"), (LOWER, "amount", TOP, "total")]


def twin_estate():
    top = derived("top", "db.orders", "db.Orders")
    origins = {"total": ("orders", "amount"), "Total": ("orders", "Amount"), "id": ("Orders", "id")}
    top["columns"] = [{"name": name, "from": [["db", *origin]]} for name, origin in origins.items()]
    views = [derived("Orders"), derived("orders", columns=("Amount", "amount")), top]
    return {"databases": [{"name": "db", "views": views}]}


@pytest.fixture(params=[False, True], ids=["exact catalog", "catalog that ignores case"])
def either(world, request):
    world.quirks(world.purview, names_ignore_case=request.param)
    world.estate = twin_estate()
    return world


@pytest.mark.parametrize("source", ["server", "export"])
def test_case_twins_each_get_an_asset_with_its_own_lineage(either, source):
    sync = either.sync if source == "server" else lambda: sync_export(either, EXPORT)
    assert codes(sync()) == set()
    names = {name: content["attributes"]["name"] for name, content in either.catalog().items() if "/views/" in name}
    assert names == {
        LOWER: "orders",
        f"{LOWER}#amount": "amount",
        f"{LOWER}#Amount@2": "Amount",
        UPPER: "Orders",
        f"{UPPER}#id": "id",
        TOP: "top",
        f"{TOP}#total": "total",
        f"{TOP}#Total@2": "Total",
        f"{TOP}#id": "id",
        f"{TOP}/lineage": "top",
    }
    assert (either.column_edges(), either.linked(TOP, "dependencies")) == (EDGES, [UPPER, LOWER])
    sync()
    assert either.writes == 0


def test_twins_beyond_ascii_each_keep_their_own_process(either):
    for name, source in (("éa", "orders"), ("Éa", "Orders")):
        either.database("db")["views"].append(derived(name, f"db.{source}"))
    either.sync()
    either.assert_settled()


def test_on_atlas_each_twin_column_has_its_own_process(world):
    with AtlasSimulator(world.folder / "atlas") as atlas:
        world = World(world.folder, world.denodo, atlas)
        world.estate = twin_estate()
        world.sync()
        inputs = [world.linked(f"{TOP}#{name}/lineage", "inputs") for name in ("total", "Total@2", "id")]
        assert inputs == [[f"{LOWER}#amount"], [f"{LOWER}#Amount@2"], [f"{UPPER}#id"]]
        world.assert_settled()


def test_twin_data_sources_and_associations_each_get_an_asset(either):
    ends = {"left": {"view": ["db", "orders"]}, "right": {"view": ["db", "Orders"]}}
    either.database("db")["associations"] = [{"name": name, **ends} for name in ("link", "Link")]
    either.database("db")["datasources"] = [{"name": name, "kind": "ws"} for name in ("feed", "Feed")]
    either.view("db", "Orders").update(kind="base", datasource={"name": "Feed"})
    reply = either.sync()
    assert (reply["associations"]["created"], reply["datasources"]["created"]) == (2, 2)
    assert either.linked(UPPER, "datasource") == [f"{PREFIX}/db/datasources/ws/Feed@2"]
    either.assert_settled()


def test_an_export_gives_each_twin_its_own_key_and_tags(tmp_path):
    (tmp_path / "db.vql").write_text(EXPORT)
    lower, upper, _ = read_export(tmp_path / "db.vql").databases[0].views
    assert (lower.tags, upper.tags) == ((), ("early",))
    assert [(c.name, c.type, c.primary_key, c.tags) for c in lower.columns] == [
        ("Amount", "text", False, ("early",)),
        ("amount", "int", True, ()),
    ]


@pytest.mark.parametrize(
    "definition",
    [
        "VIEW v AS SELECT * FROM orders",
        "VIEW v AS SELECT * FROM orders EXTENDED UNION SELECT amount FROM orders",
        'VIEW v AS SELECT * FROM orders NATURAL JOIN (SELECT 1 AS amount FROM "Orders")',
        'INTERFACE VIEW v (amount:int, "Amount":text) SET IMPLEMENTATION orders (amount = amount)',
    ],
)
def test_a_query_keeps_twin_columns_apart(tmp_path, definition):
    (tmp_path / "db.vql").write_text(f"{EXPORT}CREATE {definition};")
    view = read_export(tmp_path / "db.vql").databases[0].views[-1]
    origins = {column.name: [origin.name for origin in column.origins] for column in view.columns}
    assert origins == {"amount": ["amount"], "Amount": ["Amount"]}


def test_a_sources_query_keeps_twin_columns_apart():
    sql = 'SELECT net AS amount, gross AS "Amount" FROM sales'
    (table,) = queried_tables(sql, locate("jdbc:postgresql://db/shop"), {"amount", "Amount"})
    assert table.columns == (("gross", "Amount"), ("net", "amount"))
