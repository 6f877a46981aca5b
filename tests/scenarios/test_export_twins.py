"""Denodo's own exports, against the estates that were derived from them."""

import json
from functools import partial

import pytest

from bridge.model.estate import UNKNOWN
from bridge.sandbox.purview import AtlasSimulator
from bridge.sources.vql.export import read_export
from tests.support.estates import FIGURES, name_of
from tests.support.exports import CANARY, SHARED, lineage, sync_export, twin, views_of
from tests.support.paths import shared_file
from tests.support.world import PREFIX, World, codes, command, total


@pytest.mark.parametrize("name", SHARED)
def test_an_export_gives_all_that_its_twin_knows(name):
    export, expected = read_export(shared_file(f"vql/{name}.vql")), twin(name)["databases"]
    assert (export.problems, export.assumed) == ((), {})
    found = {database.name: database for database in export.databases}
    assert found.keys() == {database["name"] for database in expected}
    for database in expected:
        ours = found[database["name"]]
        assert ours.complete
        assert {(one.name, one.kind, one.folder, one.description) for one in ours.datasources} == {
            (one["name"], one["kind"], one["folder"], one["description"]) for one in database["datasources"]
        }
        assert {(one.name, one.left.view, one.right.role, one.foreign_key) for one in ours.associations} == {
            (one["name"], tuple(one["left"]["view"]), one["right"]["role"], one["referential"])
            for one in database["associations"]
        }
        views = {view.name: view for view in ours.views}
        assert views.keys() == {view["name"] for view in database["views"]}
        for view in database["views"]:
            _assert_same(views[view["name"]], view)


def _assert_same(ours, view):
    assert (ours.kind, ours.folder, ours.description) == (view["kind"], view["folder"], view["description"] or None)
    assert (set(ours.tags), ours.inputs_complete) == (set(view["tags"]), True)
    if view.get("dependsOn") is not None:
        assert set(ours.inputs) == set(map(tuple, view["dependsOn"]))
    if source := view.get("datasource"):
        assert ours.datasource == (source["database"], source["kind"], source["name"])
    if table := view.get("source"):
        assert ours.source[1:4] == (table["catalog"], table["schema"], table["table"])
    assert [column.name for column in ours.columns] == [column["name"] for column in view["columns"]]
    assert {column.name for column in ours.columns if column.primary_key} == set(view["primaryKey"])
    for mine, column in zip(ours.columns, view["columns"], strict=True):
        where = f"{ours.name}.{mine.name}"
        assert mine.origins is not UNKNOWN, where
        assert (set(mine.tags), mine.description) == (set(column["tags"]), column["description"] or None), where
        assert column["type"] in (None, mine.type), where
        assert column.get("sourceColumn") in (None, mine.source_column), where
        if column.get("from") is not None:
            assert {(*one.view, one.name) for one in mine.origins} == set(map(tuple, column["from"])), where


def test_flattened_columns_and_summaries_are_resolved_though_the_twin_lacks_them():
    views = views_of(read_export(shared_file("vql/training.vql")))
    flattened = views["iv_product_details_flatten"]
    assert lineage(flattened)["productid"] == "iv_product_details.productid"
    assert {lineage(flattened)[f"accessories_product{end}"] for end in ("id", "price", "name")} == {
        "iv_product_details.accessories"
    }
    assert [column.type for column in flattened.columns[-3:]] == ["int", "double", "text"]
    assert lineage(views["s_customer_sale"]) == {"customer_code": "bv_wo_orders.customer_code", "total_orders": ""}
    assert lineage(views["s_order_count"])["cnt_per_cust_per_product"] == "iv_orders_customer_detail.order_id"
    joined = views["sum2_bv_hr_employees_bv_hr_departments"]
    assert [one.name for one in joined.inputs] == ["bv_hr_departments", "bv_hr_employees"]


def _assert_they_settle(world, name, first):
    world.estate, export = twin(name), shared_file(f"vql/{name}.vql")
    turns = [world.sync, partial(sync_export, world, export)][:: 1 if first == "server" else -1]
    turns[0]()
    reply = turns[1](rebind=first == "server")
    assert total(reply, "deleted") == 0
    if first == "export":
        before = world.catalog()
        sync_export(world, export, rebind=True)
        assert world.catalog() | {PREFIX: None} == before | {PREFIX: None}
    for turn in (*turns, lambda: sync_export(world, export, exportComplete=True), world.sync):
        reply = turn()
        assert (world.writes, reply["obsoleteAssets"]) == (0, [])
    assert [reply[kind]["unchanged"] for kind in ("databases", "datasources", "views", "columns")] == [
        *FIGURES[name][:4]
    ]
    edges = set(world.column_edges())
    for database in read_export(export).databases:
        for view in database.views:
            sink = name_of(database.name, view.name)
            assert {(name_of(*o.view), o.name, sink, c.name) for c in view.columns for o in c.origins} <= edges


@pytest.mark.parametrize("first", ["server", "export"])
@pytest.mark.parametrize("name", SHARED)
def test_a_server_and_its_export_settle_after_one_sync_of_each(world, name, first):
    _assert_they_settle(world, name, first)


@pytest.mark.parametrize("first", ["server", "export"])
def test_they_settle_whatever_the_server_says_of_constants_and_routes(world, first):
    world.quirks(world.denodo, constant_columns_have_rows=True, routes_as_clauses=True)
    _assert_they_settle(world, "bank", first)


def test_they_settle_on_atlas(world):
    with AtlasSimulator(world.folder) as atlas:
        _assert_they_settle(World(world.folder, world.denodo, atlas), "training", "export")


@pytest.mark.parametrize("name", SHARED)
def test_no_credential_of_an_export_reaches_any_output(world, name):
    export, events = shared_file(f"vql/{name}.vql"), world.folder / "events.json"
    assert CANARY in export.read_text("utf-8")
    (world.folder / "small.vql").write_text("CREATE DATABASE other;")
    settings = (f"-Ddenodo.url={export.as_uri()}", "-Dlogging.level=debug", "-Dlogging.file.name=var/bridge.log")
    outputs = [
        *(world.command(word, *settings, "-d", "*") for word in ("doctor", "plan", "sync")),
        world.command("openlineage", *settings, "--output", events),
        world.command("runs", "--export", "json"),
        *(command("diff", world.folder / "small.vql", export, "--format", form) for form in ("json", "markdown")),
    ]
    assert [done.returncode for done in outputs] == [0] * len(outputs)
    stored = [path.read_bytes().decode("latin-1") for path in (events, *(world.folder / "var").rglob("*.*"))]
    texts = [*(done.stdout + done.stderr for done in outputs), *stored, json.dumps(world.purview.entities())]
    assert not [text[:200] for text in texts if CANARY in text]
    assert "statement_unread" not in codes(sync_export(world, export))
