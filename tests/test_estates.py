"""Whole estates reach the catalog exactly, over both routes."""

import json
from urllib.parse import quote

import pytest

from tests.support import shared_file
from tests.world import KINDS, PREFIX, codes, view_name

# Databases, data sources, views, columns view edges and column edges.
FIGURES = {
    "training": (1, 10, 70, 683, 53, 310),
    "bank": (4, 9, 48, 346, 33, 226),
    "unicode": (1, 2, 13, 53, 3, 8),
    "awkward": (3, 5, 13, 26, 6, 6),
}


def name_of(database, view):
    return view_name(quote(database, safe=""), quote(view, safe=""))


def assert_catalog_holds_the_estate(world):
    catalog = world.catalog()
    edges = 0
    for database in world.estate["databases"]:
        for view in database["views"]:
            name = name_of(database["name"], view["name"])
            found = catalog[name]
            inputs = sorted(name_of(*other) for other in view.get("dependsOn") or ())
            edges += len(inputs)
            assert found["links"].get("dependencies", []) == inputs
            assert found["links"].get("outputFromProcesses", []) == ([f"{name}/lineage"] if inputs else [])
            if inputs:
                assert catalog[f"{name}/lineage"]["links"] == {"inputs": inputs, "outputs": [name]}
            assert [found["attributes"].get(key) for key in ("viewType", "folder", "description")] == [
                view["kind"],
                view["folder"],
                view["description"] or None,
            ]
            if source := view.get("datasource"):
                parts = (source["database"], "datasources", source["kind"], source["name"])
                assert found["links"]["datasource"] == ["/".join([PREFIX, *(quote(p, safe="") for p in parts)])]
            assert len(found["links"]["columns"]) == len(view["columns"])
            for position, column in enumerate(view["columns"], start=1):
                stored = catalog[f"{name}#{quote(column['name'], safe='')}"]["attributes"]
                assert [stored.get(key) for key in ("name", "data_type", "position", "description")] == [
                    column["name"],
                    column["type"] or "text",
                    position,
                    column["description"] or None,
                ]
                assert stored.get("nullable", False) == column["nullable"]
    assert world.column_edges() == sorted(
        (name_of(*origin[:2]), origin[2], name_of(database["name"], view["name"]), column["name"])
        for database in world.estate["databases"]
        for view in database["views"]
        for column in view["columns"]
        for origin in column.get("from") or ()
    )
    return edges


@pytest.mark.parametrize("name", FIGURES)
def test_a_shared_estate_syncs_exactly_and_then_writes_nothing(routed, name):
    routed.estate = json.loads(shared_file(f"estates/{name}.json").read_bytes())
    reply = routed.sync(collectionId=routed.purview.collection_id)
    edges = assert_catalog_holds_the_estate(routed)
    assert (*(reply[kind]["created"] for kind in KINDS[:4]), edges, len(routed.column_edges())) == FIGURES[name]
    assert len(routed.entities()) == 1 + sum(reply[kind]["created"] for kind in KINDS)
    assert codes(reply) == set()
    routed.assert_settled()


DENODO_QUIRKS = [
    {"version": 7},
    {"values_as_text": True},
    {"uppercase_labels": True},
    {"first_position": 0},
    {"private_views_count_in_depth": False},
    {"constant_columns_have_rows": True},
    {"implied_privileges_shown": False},
    {"invalid_view_fails_lineage": True},
]


@pytest.mark.parametrize("quirk", DENODO_QUIRKS, ids=str)
def test_rule_7_each_unverified_denodo_behaviour_gives_the_same_catalog(routed, quirk):
    routed.quirks(routed.denodo, **quirk)
    routed.sync()
    assert assert_catalog_holds_the_estate(routed) == 6
    assert routed.entity(f"{PREFIX}/sales")["attributes"]["description"] == "<b>Sales</b> & more"
    routed.assert_settled()


def test_rule_7_a_server_that_misnames_a_dependencys_database_gives_the_same_view_edges(world):
    world.quirks(world.denodo, dependency_database_is_own=False)
    (warning,) = (one for one in world.sync()["warnings"] if one["code"] != "source_not_found")
    # A data source has no rows of its own to tell where it is, so that one link is reported instead.
    assert (warning["code"], "ledger" in warning["message"]) == ("datasources_unread", True)
    del world.view("sales_eu", "ledger")["datasource"]
    assert assert_catalog_holds_the_estate(world) == 6


def test_a_view_links_to_its_page_in_the_data_catalog(synced):
    url = synced.entity(view_name("sales", "it%27s%20derived"))["attributes"]["catalogURL"]
    assert url == "https://denodo.example.com/denodo-data-catalog/#/view/sales/it%27s%20derived"


def test_both_routes_give_the_same_catalog(synced):
    synced.use_route("jdbc")
    reply = synced.sync()
    assert all(reply[kind]["updated"] == 0 for kind in KINDS)
    server = synced.entity(PREFIX)["attributes"]
    assert server["jdbcAddress"] == server["postgresqlAddress"] == str(synced.settings().denodo.address)
