"""Denodo's own exports give what the estates derived from them hold."""

import pytest

from bridge.model.estate import UNKNOWN
from bridge.sources.vql.export import read_export
from tests.support.exports import SHARED, lineage, twin, views_of
from tests.support.paths import shared_file


@pytest.mark.parametrize("name", SHARED)
def test_an_export_gives_all_that_its_twin_knows(name):
    export, expected = read_export(shared_file(f"vql/{name}.vql")), twin(name)["databases"]
    assert (export.problems, export.assumed) == ((), {})
    found = {database.name: database for database in export.databases}
    assert found.keys() == {database["name"] for database in expected}
    for database in expected:
        ours = found[database["name"]]
        assert ours.complete
        assert {(source.name, source.kind, source.folder, source.description) for source in ours.datasources} == {
            (source["name"], source["kind"], source["folder"], source["description"])
            for source in database["datasources"]
        }
        assert {
            (association.name, association.left.view, association.right.role, association.foreign_key)
            for association in ours.associations
        } == {
            (
                association["name"],
                tuple(association["left"]["view"]),
                association["right"]["role"],
                association["referential"],
            )
            for association in database["associations"]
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
            assert {(*origin.view, origin.name) for origin in mine.origins} == set(map(tuple, column["from"])), where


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
    assert [view.name for view in joined.inputs] == ["bv_hr_departments", "bv_hr_employees"]
