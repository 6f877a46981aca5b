"""Column edges between views. test_estates.py checks them for whole estates."""

import pytest

from bridge.sandbox.denodo import VqlError
from tests.support.world import codes, derived, view_name


def test_a_computed_column_keeps_its_expression_until_it_is_plain(synced):
    name = view_name("sales", "it%27s%20derived#joined")
    assert synced.entity(name)["attributes"]["expression"] == 'concat("x,y", "t.c")'
    column = synced.view("sales", "it's derived")["columns"][0]
    column.update({"expression": None, "from": column["from"][:1]})
    synced.sync()
    assert synced.entity(name)["attributes"]["expression"] is None
    assert [edge[1] for edge in synced.column_edges() if edge[3] == "joined"] == ["x,y"]


def test_column_dependencies_is_called_once_for_each_view(world):
    world.sync()
    asked = [query.text for query in world.denodo.queries if "COLUMN_DEPENDENCIES" in query.text]
    assert len(asked) == len(set(asked)) == 5


@pytest.mark.slow
def test_a_wide_view_keeps_every_edge_over_several_processes(world):
    def make(width):
        names = [f"a_rather_long_column_name_ü_{number}" for number in range(width)]
        wide = derived("wide", "empty.left", "empty.right")
        wide["columns"] = [{"name": n, "from": [["empty", ("left", "right")[i % 2], n]]} for i, n in enumerate(names)]
        world.database("empty")["views"] = [derived("left", columns=names), derived("right", columns=names), wide]

    make(1500)
    reply = world.sync("empty")
    edges = world.column_edges()
    assert len(edges) == len({edge[3] for edge in edges}) == 1500
    assert reply["processes"]["created"] == 5
    for name, found in world.catalog().items():
        if "/lineage/" in name:
            assert found["links"]["outputs"] == [view_name("empty", "wide")]
            assert all(source in found["attributes"]["columnMapping"] for source in found["links"]["inputs"])
    world.assert_settled("empty")

    world.overrides["lineage.columns"] = "false"
    world.assert_settled("empty")
    del world.overrides["lineage.columns"]
    make(10)
    assert world.sync("empty", forceDeletion=True)["processes"]["deleted"] == 4
    assert len(world.column_edges()) == 10


def test_a_view_whose_lineage_cannot_be_read_keeps_it_and_the_sync_goes_on(synced):
    def refuse(query):
        if "COLUMN_DEPENDENCIES" in query.text and ("three_way" in query.text or "derived" in query.text):
            raise VqlError("too complex")

    before = synced.column_edges()
    synced.denodo.before_query = refuse
    synced.view("sales", "rates")["description"] = "new"
    reply = synced.sync(full=True)
    assert (codes(reply), reply["views"]["updated"], synced.writes) == ({"column_lineage_unread"}, 1, 1)
    assert synced.column_edges() == before

    # What is known to be gone still goes: a dropped column's edges, and a dropped input's.
    synced.view("sales", "three_way")["dependsOn"].remove(["sales", "bv_a"])
    synced.view("sales", "it's derived")["columns"].pop(0)
    synced.sync(forceDeletion=True)
    assert synced.column_edges() == [edge for edge in before if edge[3] not in ("a", "joined")]


@pytest.mark.parametrize("shown", ["no_privileges", "named", "omitted"])
def test_edges_from_a_hidden_database_are_kept(synced, shown):
    before = synced.column_edges()
    synced.quirks(synced.denodo, hidden_foreign_dependency=shown)
    synced.grant({"sales_eu": "admin"})
    catalog = synced.catalog()
    synced.sync("sales_eu", forceDeletion=True)  # It may renew a lineage cache.
    assert (synced.column_edges(), synced.catalog()) == (before, catalog)
    synced.assert_settled("sales_eu", forceDeletion=True)


def test_names_with_commas_are_split_by_the_columns_of_a_view_outside_the_request(synced):
    odd = synced.view("sales", "it's derived")
    synced.database("empty")["views"] = [odd]
    synced.sync("empty")
    assert [edge[1] for edge in synced.column_edges() if "/empty/" in edge[2]] == ["t.c", "x,y"]
