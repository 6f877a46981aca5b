"""The dependency rows are as awkward as a real server's."""

import re
from collections import Counter

import psycopg2
import pytest

from tests.support.denodo import base, derived, serving, write_estate

EDGES = "SELECT view_name, dependency_name, depth FROM VIEW_DEPENDENCIES"
COLUMN_EDGES = "SELECT view_name, column_name, dependency_name, dependency_column_name"


def shortened(rows):
    """With each private view's generated name cut down to `_` and its last number."""
    return Counter(
        tuple(re.sub(r"^_.+__\d+_j__", "_", cell) if isinstance(cell, str) else cell for cell in row) for row in rows
    )


@pytest.fixture
def sales_info(tmp_path):
    full_name = {"full_name": ["employees.last_name", "employees.first_name"]}
    return write_estate(
        tmp_path,
        *(base("employees", "last_name", "first_name"), base("orders"), base("products")),
        derived("sales_info", ["employees", "orders", "products"], full_name),
    )


@pytest.fixture
def diamond(tmp_path):
    return write_estate(
        tmp_path,
        base("bottom", "a", "b"),
        derived("left", ["bottom"], {"x": ["bottom.a"], "y": ["bottom.b"]}),
        derived("right", ["bottom"]),
        derived("top", ["left", "right"], {"z": ["left.x", "left.y"]}),
    )


def test_column_rows_have_the_shape_of_the_manuals_picture(sales_info):
    plain, qualified = "last_name,first_name", "employees.last_name,employees.first_name"
    with serving(sales_info) as client:
        rows = client.rows(
            f"{COLUMN_EDGES}, private_view, dependency_type, expression, depth"
            " FROM COLUMN_DEPENDENCIES('db', 'sales_info', 'full_name')"
        )
    assert shortened(rows) == Counter(
        [
            ("employees", plain, "src", None, False, "Jdbc Datasource", None, 1),
            ("_2", qualified, "employees", plain, True, "Base View", None, 1),
            ("_2", qualified, "src", None, True, "Jdbc Datasource", None, 2),
            ("sales_info", "full_name", "_2", qualified, False, "Left Outer Any Any Join", "f(full_name)", 1),
            ("sales_info", "full_name", "employees", plain, False, "Base View", None, 2),
            ("sales_info", "full_name", "src", None, False, "Jdbc Datasource", None, 3),
        ]
    )


@pytest.mark.parametrize(("counted", "depths"), [(True, [2, 3, 3]), (False, [2, 2, 2])])
def test_depth_through_a_private_view_follows_either_reading(sales_info, counted, depths):
    with serving(sales_info, private_views_count_in_depth=counted) as client:
        rows = client.rows(f"{EDGES}('db', 'sales_info')")
        assert [depth for *edge, depth in rows if edge == ["sales_info", "src"]] == depths
        assert client.rows(f"{EDGES}('db', 'sales_info') WHERE depth = 1") == [row for row in rows if row[2] == 1]


def test_a_view_repeats_once_for_each_path_to_it(diamond):
    with serving(diamond) as client:
        counts = Counter(client.rows(f"{EDGES}('db', 'top')"))
    assert counts["top", "left", 1] == 1
    assert counts["top", "bottom", 2] == counts["top", "src", 3] == counts["bottom", "src", 1] == 2


def test_a_lower_view_carries_the_whole_comma_list(diamond):
    with serving(diamond) as client:
        assert client.rows(f"{COLUMN_EDGES} FROM COLUMN_DEPENDENCIES('db', 'top', NULL) WHERE depth = 1") == [
            ("bottom", "a,b", "src", None),
            ("left", "x,y", "bottom", "a,b"),
            ("top", "z", "left", "x,y"),
        ]


def test_a_join_of_four_views_nests_private_views(tmp_path):
    views = [base(name, "id") for name in "abcd"]
    top = derived("top", "abcd", {"all": ["a.id", "c.id", "d.id"]})
    with serving(write_estate(tmp_path, *views, top), {"db": "metadata"}) as client:
        rows = client.rows(f"{COLUMN_EDGES} FROM COLUMN_DEPENDENCIES('db', 'top') WHERE depth = 1")
    assert set(shortened(rows)) == {
        ("top", "all", "d", "id"),
        ("top", "all", "_3", "a.id,c.id"),
        ("_3", "a.id,c.id", "c", "id"),
        ("_3", "a.id,c.id", "_2", "a.id"),
        ("_2", "a.id", "a", "id"),
    }


def test_identifiers_link_rows_within_one_call_only(diamond):
    select = "SELECT view_name, view_identifier, dependency_name, dependency_identifier FROM VIEW_DEPENDENCIES()"
    with serving(diamond) as client:
        first, second = client.rows(select), client.rows(select)
    assert len({row[:2] for row in first} | {row[2:] for row in first}) == 5
    assert first != second


def test_rows_come_in_no_helpful_order(diamond):
    with serving(diamond) as client:
        depths = [row["depth"] for row in client.records(f"{EDGES}('db', 'top') WHERE view_name = 'top'")]
    assert depths not in (sorted(depths), sorted(depths, reverse=True), [1, 2, 3, 1, 2, 3])


@pytest.mark.parametrize(("is_own", "database"), [(True, "sales"), (False, "sales_eu")])
def test_a_dependency_in_another_database_follows_either_reading(is_own, database):
    with serving(dependency_database_is_own=is_own) as client:
        select = "SELECT dependency_database_name FROM VIEW_DEPENDENCIES('sales_eu', 'orders')"
        assert client.values(f"{select} WHERE dependency_type = 'Base View'") == [database]


@pytest.mark.parametrize(("have_rows", "rows"), [(False, []), (True, [(None, "1")])])
def test_a_constant_column_follows_either_reading(have_rows, rows):
    with serving(constant_columns_have_rows=have_rows) as client:
        select = "SELECT dependency_name, expression FROM COLUMN_DEPENDENCIES('sales', %s, 'one')"
        assert client.rows(select, "it's derived") == rows


def test_count_of_rows_depends_on_a_star(tmp_path):
    total = {**derived("total", ["t"]), "columns": [{"name": "n", "from": [], "expression": "count (*)"}]}
    with serving(write_estate(tmp_path, base("t", "a"), total), {"db": "metadata"}) as client:
        assert client.rows(f"{COLUMN_EDGES} FROM COLUMN_DEPENDENCIES('db', 'total')") == [("total", "n", "t", "*")]


@pytest.mark.parametrize("keys", [{"kind": "materialized"}, {"status": "INVALID"}])
def test_materialized_and_invalid_views_have_no_rows(tmp_path, keys):
    with serving(write_estate(tmp_path, base("t", "a"), derived("v", ["t"], {"a": ["t.a"]}, **keys))) as client:
        assert client.rows(f"{EDGES}('db', 'v')") == []
        assert client.rows(f"{COLUMN_EDGES} FROM COLUMN_DEPENDENCIES('db', 'v')") == []


@pytest.mark.parametrize("arguments", ["'db'", "'db', 'broken'"])
def test_an_invalid_view_can_fail_its_whole_database(tmp_path, arguments):
    path = write_estate(tmp_path, base("t"), derived("broken", ["t"], status="INVALID"))
    with serving(path, invalid_view_fails_lineage=True) as client:
        assert client.rows(f"{EDGES}('db', 't')") == [("t", "src", 1)]
        with pytest.raises(psycopg2.OperationalError):
            client.rows(f"{EDGES}({arguments})")


def test_cycles_and_references_to_nothing_do_no_harm(tmp_path):
    with serving(write_estate(tmp_path, derived("a", ["b", "gone"]), derived("b", ["a"]))) as client:
        assert set(client.rows(f"{EDGES}('db') WHERE depth = 1")) == {("a", "b", 1), ("b", "a", 1)}


def test_a_chain_longer_than_the_recursion_limit_is_followed(tmp_path):
    chain = [derived(f"v{number + 1}", [f"v{number}"]) for number in range(1500)]
    with serving(write_estate(tmp_path, base("v0"), *chain)) as client:
        assert len(client.rows(f"{EDGES}('db', 'v1500') WHERE depth = 1")) == 1501
