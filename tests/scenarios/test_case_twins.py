"""Elements whose names differ only in case each get an asset, with its own lineage."""

import json

import pytest

from bridge.mapping.tables import read_source_query
from bridge.model.location import locate
from bridge.sandbox.denodo import VqlError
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


@pytest.mark.parametrize(("first", "second"), [("amount", "Amount"), ("Amount", "amount"), ("AMOUNT", "Amount")])
@pytest.mark.parametrize("kind", ["view", "column"])
@pytest.mark.many_cases
def test_an_asset_stays_with_its_element_while_its_twin_comes_and_goes(either, kind, first, second):
    def sync(*names, **request):
        views = [derived(name) for name in names] if kind == "view" else [derived("v", columns=names)]
        either.database("db")["views"] = views
        either.sync(**request)
        either.assert_settled(**request)

    stem = view_name("db", "" if kind == "view" else "v#")
    sync(first)
    curations = {stem + first: either.curate(stem + first)}
    sync(second, first)
    curations[f"{stem}{second}@2"] = either.curate(f"{stem}{second}@2")
    for names in ([first], [second], [first], [first, second]):
        sync(*names, onObsolete="keep")
        assert {name: either.curation(name) for name in curations} == curations
        assert [either.entity(name)["attributes"]["name"] for name in curations] == [first, second]
    sync(second, forceDeletion=True)
    assert stem + first not in either.guids()
    sync("amounT")
    assert either.curation(f"{stem}amounT@2") == curations[f"{stem}{second}@2"]


def test_twin_columns_keep_their_assets_when_their_view_is_renamed(either):
    views = either.database("db")["views"] = [derived("old", columns=["Amount"])]
    either.sync()
    views[0]["columns"].append({"name": "amount"})
    either.sync()
    guids = [either.guids()[view_name("db", f"old#{name}")] for name in ("Amount", "amount@2")]
    views[0]["name"] = "new"
    either.sync(renames=[{"from": "db/views/old", "to": "db/views/new"}])
    assert [either.guids()[view_name("db", f"new#{name}")] for name in ("Amount", "amount@2")] == guids


def test_a_twin_that_a_filter_excludes_is_retained(either):
    either.sync()
    either.view("db", "Orders")["folder"] = "/drafts"
    either.sync()
    either.rules("filters: {exclude: [{folder: /drafts}]}")
    assert either.sync(forceDeletion=True)["retainedAssets"] == [UPPER, f"{UPPER}#id"]
    assert either.column_edges() == EDGES


def test_unread_lineage_keeps_each_twins_own_edges(either):
    def refuse(query):
        if "COLUMN_DEPENDENCIES" in query.text:
            raise VqlError("too busy")

    either.sync()
    either.denodo.before_query = refuse
    either.sync(full=True)
    assert either.column_edges() == EDGES


def test_a_deleted_twin_is_restored_beside_the_other(either):
    either.sync()
    curation = either.curate(f"{TOP}#Total@2")
    either.view("db", "top")["columns"].pop(1)
    either.restore(either.sync(forceDeletion=True)["runId"])
    assert either.curation(f"{TOP}#Total@2") | {"guid": None} == curation | {"guid": None}
    assert either.curation(f"{TOP}#total")["labels"] == []


def test_a_lineage_query_follows_the_twin_that_it_names(either):
    def traced(*names):
        reply = json.loads(either.command("lineage", "db", *names, "--json").stdout)
        return {node["id"] for node in reply["nodes"]}

    either.sync()
    assert traced("top", "Total") == {f"{TOP}#Total@2", f"{LOWER}#Amount@2"}
    assert traced("top", "total") == {f"{TOP}#total", f"{LOWER}#amount"}
    assert (traced("Orders"), traced("orders")) == ({UPPER}, {LOWER})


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
    (table,) = read_source_query(sql, locate("jdbc:postgresql://db/shop"), {"amount", "Amount"}).tables
    assert table.columns == (("gross", "Amount"), ("net", "amount"))
