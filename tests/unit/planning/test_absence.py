"""Each row of the table in absence.py: when an asset that Denodo did not show is really gone."""

import pytest

from bridge.mapping.rules.filters import Filters
from bridge.model.estate import Rights
from bridge.planning.absence import Absence
from tests.support.values import (
    COLUMN_LINEAGE,
    LINEAGE,
    ORDERS,
    ORDERS_ID,
    ORDERS_VIEW,
    REPORT,
    REPORT_ID,
    REPORT_VIEW,
    SALES,
    asset_id,
    association,
    database,
    desire,
    estate,
    excluding,
    export,
    request,
    stored,
    view,
)

ERP, PLACED_BY = "sales/datasources/jdbc/erp", "sales/associations/placed_by"
NOT_ADMIN = Rights(metadata=frozenset({SALES}))


def absence(given, filters=None, **body):
    return Absence(desire(given, filters).estate, request(**body), filters or Filters())


def with_report(**changes):
    return estate(database(view("report", **changes)))


@pytest.mark.parametrize("name", [SALES, ERP, ORDERS, ORDERS_ID, LINEAGE, COLUMN_LINEAGE, PLACED_BY])
@pytest.mark.parametrize(
    ("given", "body", "is_gone"),
    [
        pytest.param(estate(), {}, True, id="an administrator"),
        pytest.param(estate(rights=NOT_ADMIN), {}, False, id="another account"),
        pytest.param(estate(rights=NOT_ADMIN), {"dropDatabases": ["SALES"]}, True, id="dropped"),
        pytest.param(estate(rights=NOT_ADMIN), {"dropDatabases": ["hr"]}, False, id="another is dropped"),
        pytest.param(export(), {}, False, id="a complete export"),
        pytest.param(export(), {"dropDatabases": [SALES]}, True, id="a complete export, dropped"),
        pytest.param(export(partial=True), {"dropDatabases": [SALES]}, False, id="a partial export, dropped"),
        pytest.param(estate(visible=(SALES,)), {}, False, id="excluded"),
        pytest.param(estate(visible=(SALES,)), {"prune": True}, True, id="excluded and pruned"),
    ],
)
def test_all_in_an_unlisted_database_is_gone_if_the_database_is(given, body, is_gone, name):
    assert absence(given, **body).is_proven(asset_id(name)) is is_gone


@pytest.mark.parametrize("name", [ERP, ORDERS, ORDERS_ID, LINEAGE, COLUMN_LINEAGE])
@pytest.mark.parametrize(
    ("given", "is_gone"),
    [
        pytest.param(estate(database(), rights=NOT_ADMIN), True, id="complete lists"),
        pytest.param(estate(database(complete=False)), False, id="incomplete lists"),
        pytest.param(export(database()), True, id="a complete export"),
        pytest.param(export(database(), partial=True), False, id="a partial export"),
    ],
)
def test_an_element_and_its_parts_are_gone_if_the_databases_lists_are_complete(given, is_gone, name):
    assert absence(given).is_proven(asset_id(name)) is is_gone


@pytest.mark.parametrize(
    ("name", "given", "is_gone"),
    [
        (PLACED_BY, estate(database()), True),
        (PLACED_BY, estate(database(associations_complete=False)), False),
        (f"{REPORT}#old", with_report(), True),
        (f"{REPORT}#old", with_report(columns_complete=False), False),
        ("SALES/views/REPORT#old", with_report(columns_complete=False), False),
        (LINEAGE, with_report(), True),
        (LINEAGE, with_report(inputs_complete=False), False),
        (f"{LINEAGE}/2", with_report(inputs_complete=False), True),
        (f"{REPORT}/consumers", with_report(inputs_complete=False), True),
        (f"{REPORT}#old/lineage", with_report(), True),
        (f"{REPORT}#old/lineage", with_report(columns_complete=False), False),
        (COLUMN_LINEAGE, with_report(columns_complete=False), True),
    ],
)
def test_a_part_is_gone_if_the_list_that_would_hold_it_is_complete(name, given, is_gone):
    assert absence(given).is_proven(asset_id(name)) is is_gone


@pytest.mark.parametrize("name", [REPORT, REPORT_ID, LINEAGE])
@pytest.mark.parametrize(
    ("filters", "prune", "is_gone"),
    [
        pytest.param(excluding(view="report"), False, False, id="not pruned"),
        pytest.param(excluding(view="report"), True, True, id="pruned"),
        pytest.param(excluding(tag="internal"), True, False, id="pruned, but the filter needs unread tags"),
    ],
)
def test_an_excluded_asset_is_gone_only_if_it_is_pruned(filters, prune, is_gone, name):
    decided = absence(with_report(tags_complete=False), filters, prune=prune)
    assert (decided.is_excluded(asset_id(name)), decided.is_proven(asset_id(name))) == (True, is_gone)


def test_an_excluded_views_association_is_left_to_go_with_that_view():
    sales = database(ORDERS_VIEW, REPORT_VIEW, associations=(association("placed_by", "orders", "report"),))
    decided = absence(estate(sales), excluding(view="report"), prune=True)
    assert (decided.is_excluded(asset_id(PLACED_BY)), decided.is_proven(asset_id(PLACED_BY))) == (True, False)


ONLY_PUBLIC = Filters(include=excluding(tag="public").exclude)
WAS_PUBLIC = {"marked": {"label public": "public"}, "appliedMarks": '{"label":{"public":""}}'}


@pytest.mark.parametrize(
    ("filters", "in_denodo", "in_catalog", "is_withdrawn"),
    [
        pytest.param(excluding(tag="internal"), {"tags": ("internal",)}, {}, True, id="it has an excluded tag"),
        pytest.param(ONLY_PUBLIC, {}, WAS_PUBLIC, True, id="it lost an included tag"),
        pytest.param(excluding(folder="/tmp"), {"folder": "/tmp"}, {"folder": "/mart"}, True, id="it moved"),
        pytest.param(excluding(folder="/tmp"), {"folder": "/tmp"}, {"folder": "/tmp"}, False, id="a new folder filter"),
        pytest.param(excluding(view="report"), {}, {}, False, id="a new name filter"),
        pytest.param(ONLY_PUBLIC, {}, {}, False, id="a new tag filter"),
        pytest.param(ONLY_PUBLIC, {}, {"marked": {"label public": "public"}}, False, id="a steward's label is no tag"),
        pytest.param(ONLY_PUBLIC, {"tags_complete": False}, WAS_PUBLIC, False, id="its tags are unread"),
    ],
)
def test_an_excluded_view_is_withdrawn_if_it_was_changed_in_denodo(filters, in_denodo, in_catalog, is_withdrawn):
    assert absence(with_report(**in_denodo), filters).is_withdrawn(stored(REPORT, **in_catalog)) is is_withdrawn


def test_a_partial_export_withdraws_no_view():
    given = export(database(view("report", tags=("internal",))), partial=True)
    assert not absence(given, excluding(tag="internal")).is_withdrawn(stored(REPORT))
