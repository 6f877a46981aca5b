"""Whole estates reach the catalog exactly, over both routes."""

import json

import pytest

from tests.support.estates import FIGURES, assert_catalog_holds_the_estate
from tests.support.paths import shared_file
from tests.support.world import KINDS, PREFIX, codes, view_name


@pytest.mark.parametrize("name", FIGURES)
@pytest.mark.default_concurrency
@pytest.mark.many_cases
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
@pytest.mark.many_cases
def test_rule_7_each_unverified_denodo_behaviour_gives_the_same_catalog(routed, quirk):
    routed.quirks(routed.denodo, **quirk)
    routed.sync()
    assert assert_catalog_holds_the_estate(routed) == 6
    assert routed.entity(f"{PREFIX}/sales")["attributes"]["description"] == "<b>Sales</b> & more"
    routed.assert_settled()


def test_rule_7_a_server_that_misnames_a_dependencys_database_gives_the_same_view_edges(world):
    world.quirks(world.denodo, dependency_database_is_own=False)
    assert codes(world.sync()) == set()
    assert assert_catalog_holds_the_estate(world) == 6


def test_a_view_links_to_its_page_in_the_data_catalog(synced):
    url = synced.entity(view_name("sales", "it%27s%20derived"))["attributes"]["catalogURL"]
    assert url == "https://denodo.example.com/denodo-data-catalog/#/view/sales/it%27s%20derived"


def test_both_routes_give_the_same_catalog(synced):
    synced.use_route("jdbc")
    reply = synced.sync(rebind=True)
    assert all(reply[kind]["updated"] == 0 for kind in KINDS)
