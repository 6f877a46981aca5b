"""Which old asset gets which twin, and whether it is adopted in place. docs/moving.md gives the rules."""

import pytest

from bridge.model.adoption import Adopted, OldAsset
from bridge.model.estate import DataSource
from bridge.planning.adoption.matching import match_twins
from metamodel import Metamodel
from tests.support.values import (
    DENODO,
    LINEAGE,
    METAMODEL,
    ORDERS,
    ORDERS_ID,
    REPORT,
    SALES,
    asset_id,
    database,
    desire,
    estate,
    excluding,
    foreign,
    old_asset,
    qualified,
    short_name,
    view,
)


def match(*old_assets, given=DENODO, journal=(), metamodel=METAMODEL, is_new=True, filters=None):
    entries = {entry.key: entry for entry in journal}
    return match_twins(old_assets, desire(given, filters), entries, metamodel, {SALES: is_new})


def results(matching):
    """For each old asset: its twin, the reason why it is ambiguous, or None."""
    return (
        {pair.old.name: short_name(pair.twin) for pair in matching.pairs}
        | {old.name: f"ambiguous: {reason}" for old, reason in matching.ambiguous}
        | {old.name: None for old in matching.unmatched}
    )


@pytest.mark.parametrize(
    ("element", "twin"),
    [
        (SALES, SALES),
        (ORDERS, ORDERS),
        (ORDERS_ID, ORDERS_ID),
        (LINEAGE, LINEAGE),
        ("SALES/views/Orders#ID", ORDERS_ID),
        ("hr/views/orders", None),
        ("sales/views/gone", None),
        (f"{ORDERS}#gone", None),
        pytest.param(f"{ORDERS}/lineage", None, id="a view without lineage"),
    ],
)
def test_an_old_asset_matches_the_element_that_it_names(element, twin):
    assert results(match(old_asset("old", element))) == {"old": twin}


def test_an_excluded_view_has_no_twin():
    assert results(match(old_asset("old", REPORT), filters=excluding(view="report"))) == {"old": None}


@pytest.mark.parametrize(
    ("element", "expected"),
    [
        ("sales/views/%C3%A9a", "sales/views/%C3%A9a"),
        ("sales/views/%C3%89a", "sales/views/%C3%89a"),
        ("sales/views/%C3%89A", "ambiguous: Denodo has 2 elements of that name"),
    ],
)
def test_an_exact_match_is_tried_before_one_that_ignores_case(element, expected):
    assert results(match(old_asset("old", element), given=estate(database(view("éa"), view("Éa"))))) == {
        "old": expected
    }


def test_an_old_asset_is_matched_with_its_own_case_twin():
    given = estate(database(view("orders"), view("Orders")))
    assert results(match(old_asset("old", "sales/views/Orders"), given=given)) == {"old": "sales/views/Orders@2"}


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [(["jdbc"], "sales/datasources/jdbc/erp"), (["jdbc", "json"], "ambiguous: Denodo has 2 elements of that name")],
)
def test_a_data_source_matches_by_name_unless_two_kinds_have_that_name(kinds, expected):
    given = estate(database(datasources=tuple(DataSource("erp", kind, None, None) for kind in kinds)))
    old = old_asset("old", "sales/datasources/unknown/erp")
    assert results(match(old._replace(element=old.element._replace(detail="")), given=given)) == {"old": expected}


@pytest.mark.parametrize(
    ("element", "expected"),
    [
        (SALES, {"column": "ambiguous: its database is ambiguous", "other": "ambiguous: its database is ambiguous"}),
        (ORDERS, {"column": "ambiguous: its view is ambiguous", "other": REPORT}),
    ],
)
def test_two_old_assets_for_one_element_are_ambiguous_and_so_is_all_in_them(element, expected):
    rivals = old_asset("prod", element), old_asset("test", element)
    assert results(match(*rivals, old_asset("other", REPORT), old_asset("column", ORDERS_ID))) == {
        "prod": "ambiguous: test stands for the same element",
        "test": "ambiguous: prod stands for the same element",
        **expected,
    }


def test_several_old_processes_share_their_views_process_by_copy():
    matching = match(
        old_asset("view", REPORT, "denodo_view"), *(old_asset(name, LINEAGE, "denodo_process") for name in "ab")
    )
    assert results(matching) == {"view": REPORT, "a": LINEAGE, "b": LINEAGE}
    assert [pair.in_place for pair in matching.pairs] == [True, False, False]


@pytest.mark.parametrize(("present", "expected"), [(["first", "late"], {"first": ORDERS}), (["late"], {})])
def test_an_adopted_asset_keeps_its_twin_against_a_later_rival_even_once_it_is_retired(present, expected):
    journal = [Adopted(("Denodo_view", "first"), SALES, qualified(ORDERS))]
    matching = match(*(old_asset(name, ORDERS) for name in present), journal=journal)
    assert results(matching) == {"late": "ambiguous: first stands for the same element", **expected}


@pytest.mark.parametrize(
    ("name", "type_name", "options", "in_place"),
    [
        pytest.param("old", "denodo_view", {}, True, id="the bridge's type in a new database"),
        pytest.param("old", "Denodo_view", {}, False, id="another spelling"),
        pytest.param("old", "denodo_view", {"metamodel": None}, False, id="the types clash"),
        pytest.param("old", "denodo_view", {"metamodel": Metamodel("acme")}, False, id="a type prefix"),
        pytest.param("old", "denodo_view", {"is_new": False}, False, id="a synced database"),
        pytest.param(qualified(ORDERS), "denodo_view", {"is_new": False}, True, id="it has the bridge's name too"),
    ],
)
def test_an_asset_is_adopted_in_place_only_if_it_can_become_its_twin(name, type_name, options, in_place):
    (pair,) = match(old_asset(name, ORDERS, type_name), **options).pairs
    assert pair.in_place is in_place


@pytest.mark.parametrize(("view_type", "in_place"), [("denodo_view", True), ("Denodo_view", False)])
def test_a_column_is_adopted_in_place_only_with_its_view(view_type, in_place):
    matching = match(old_asset("view", ORDERS, view_type), old_asset("column", ORDERS_ID, "denodo_column"))
    assert [pair.in_place for pair in matching.pairs] == [in_place, in_place]


@pytest.mark.parametrize(
    ("original", "current_name", "is_new", "in_place"),
    [
        pytest.param(None, "old", True, False, id="it was copied"),
        pytest.param({}, qualified(ORDERS), False, True, id="it was taken over"),
        pytest.param({}, "old", True, True, id="its takeover was cut off"),
        pytest.param({}, "old", False, False, id="its takeover was cut off, and a sync has made its twin"),
    ],
)
def test_a_later_run_adopts_an_asset_in_the_way_that_the_journal_says(original, current_name, is_new, in_place):
    old = OldAsset(asset_id(ORDERS), "old", foreign(current_name, "denodo_view"))
    journal = [Adopted(("denodo_view", "old"), SALES, qualified(ORDERS), original)]
    (pair,) = match(old, journal=journal, is_new=is_new).pairs
    assert pair.in_place is in_place


def test_a_pair_has_denodos_description():
    given = estate(database(view("orders", description="All orders")))
    matching = match(old_asset("view", ORDERS), old_asset("column", ORDERS_ID), given=given)
    assert [pair.denodos_text for pair in matching.pairs] == ["All orders", None]
