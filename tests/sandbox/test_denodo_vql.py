"""What the statements and the catalog procedures accept and return."""

import json

import psycopg2
import pytest

from bridge.sandbox.denodo import Quirks
from tests.support.denodo import base, serving, write_estate
from tests.support.paths import shared_file

ODD = 'Odd / "names" {1}#%'


@pytest.fixture
def client():
    with serving() as client:
        yield client


@pytest.mark.parametrize(
    "text",
    [
        "SELECT 1",
        "BEGIN",
        "SET statement_timeout = 5",
        "SHOW server_version",
        "SELECT * FROM pg_catalog.pg_class",
        "SELECT * FROM GET_TABLES()",
        "SELECT database_name FROM GET_DATABASES()",
        "SELECT * FROM GET_DATABASES('sales')",
        "SELECT name FROM GET_VIEWS() ORDER BY name",
        "SELECT name FROM GET_VIEWS() WHERE input_view_name = 'orders'",
        "SELECT name FROM GET_VIEWS() WHERE input_name = E'orders'",
        "SELECT name FROM GET_VIEWS() WHERE input_name = 'orders'::text",
        "SELECT name FROM GET_VIEWS() WHERE input_name = $1",
        "SELECT name FROM GET_VIEWS() WHERE input_name = 'unclosed",
        "SELECT name FROM GET_VIEWS() WHERE view_type = 'base'",
        "SELECT * FROM GET_ELEMENTS() WHERE input_type = 'view'",
        "SELECT * FROM GET_ELEMENTS() WHERE input_database_name = 'nowhere'",
        "SELECT * FROM GET_VIEW_TAGS() WHERE input_tag_names = 'pii'",
        "SELECT * FROM GET_ASSOCIATIONS() WHERE input_database_name = 'sales'",
        "SELECT * FROM GET_CATALOG_EFFECTIVE_PERMISSIONS()",
        "SELECT * FROM GET_SOURCE_TABLE('sales')",
        "SELECT * FROM GET_SOURCE_TABLE('sales', 'weblogs')",
        "SELECT * FROM GET_SOURCE_COLUMNS('sales', 'three_way')",
        "SELECT * FROM COLUMN_DEPENDENCIES('sales')",
        "SELECT * FROM COLUMN_DEPENDENCIES('sales', 'three%')",
        "SELECT * FROM COLUMN_DEPENDENCIES('sales', 'three_way', 'ID')",
        "SELECT * FROM VIEW_DEPENDENCIES('sales', 'Three_Way')",
        "SELECT * FROM VIEW_DEPENDENCIES('SALES')",
        "SELECT * FROM VIEW_DEPENDENCIES() WHERE input_database_name = 'sales'",
        "DESC DATABASE 'sales'",
        "DESC DATASOURCE JDBC erp",
        "DESC DATASOURCE JDBC sales.erp",
        "CONNECT DATABASE sales; DESC DATASOURCE DF erp",
    ],
)
def test_unsupported_vql_is_rejected(client, text):
    with pytest.raises(psycopg2.OperationalError) as caught:
        client.rows(text)
    assert "simulator failed" not in str(caught.value)


def test_in_filters_an_output_but_gives_no_rows_on_an_input(client):
    assert client.values("SELECT name FROM GET_VIEWS() WHERE name IN ('rates', 'ledger')") == ["ledger", "rates"]
    assert client.rows("SELECT name FROM GET_VIEWS() WHERE input_database_name IN ('sales')") == []


def test_a_star_also_returns_the_inputs(client):
    assert client.records("SELECT * FROM GET_PRIMARY_KEYS('sales')") == [
        {
            "input_database_name": "sales",
            "input_view_name": None,
            "database_name": "sales",
            "view_name": "orders",
            "column_name": "id",
            "primary_key_name": "PRIMARY",
        }
    ]


@pytest.mark.parametrize(
    ("pattern", "dollar_escapes", "views"),
    [
        ("bv_a", True, ["bv_a", "bvxa"]),
        ("bv$_a", True, ["bv_a"]),
        ("bv$_a", False, []),
        ("bv\\_a", True, []),
        ("BV%", True, []),
    ],
)
def test_like_inputs_escape_with_a_dollar_and_not_a_backslash(pattern, dollar_escapes, views):
    with serving(dollar_escapes=dollar_escapes) as client:
        assert client.values("SELECT view_name FROM GET_VIEW_COLUMNS('sales', %s)", pattern) == views


def test_awkward_names_travel_both_ways(client):
    columns = client.values("SELECT column_name FROM GET_SOURCE_COLUMNS('sales', %s)", ODD)
    assert {"o'brien", "Größe 📦", 'say "hi"'} <= set(columns)
    assert client.values("SELECT view_type FROM GET_VIEWS('sales', %s)", "it's derived") == [1]


def test_views_report_their_kind_and_status(client):
    rows = client.rows("SELECT name, view_type, view_status FROM GET_VIEWS() WHERE view_type IN (2, 3)")
    assert rows == [
        ("not_implemented", 2, "INTERFACE_NOT_IMPLEMENTED"),
        ("public_orders", 2, "OK"),
        ("snapshot", 3, "OK"),
    ]


def test_elements_of_different_types_share_a_name(client):
    assert client.rows("SELECT type, subtype, base_view_type FROM GET_ELEMENTS('sales', 'orders')") == [
        ("datasource", "jdbc", None),
        ("view", "base", "jdbc"),
        ("wrapper", "jdbc", None),
    ]


def test_folders_are_elements_with_lower_case_paths(tmp_path):
    with serving(write_estate(tmp_path, base("v", folder="/Raw/HR"))) as client:
        assert client.values("SELECT folder FROM GET_VIEWS()") == ["/raw/hr"]
        folders = client.rows("SELECT name, folder FROM GET_ELEMENTS() WHERE input_type = 'Folders'")
        assert folders == [("hr", "/raw"), ("raw", "/")]


def test_a_base_view_names_its_table_or_its_sql(client):
    select = "SELECT source_catalog_name, source_schema_name, source_table_name, sqlsentence"
    assert client.rows(f"{select} FROM GET_SOURCE_TABLE('sales', 'orders')") == [("shop", "dbo", "Order Lines", None)]
    [(*table, sql)] = client.rows(f"{select} FROM GET_SOURCE_TABLE('sales', 'bvxa')")
    assert table == [None, None, None]
    assert sql.startswith("SELECT l.B")


def test_a_data_source_shows_its_uri_with_the_credentials_in_it(client):
    [erp] = client.records("CONNECT DATABASE sales; DESC DATASOURCE JDBC ERP")
    assert erp["database uri"] == "jdbc:oracle:thin:app/canary-not-a-secret@//erp.example.com:1521/ERP"
    assert erp["database name"] == "oracle"
    [feed] = client.records('DESC DATASOURCE JSON "feed"')
    assert feed["data route"] == "https://acme.blob.core.windows.net/feeds/rates.json?sig=canary-not-a-secret"


def test_quirks_allow_a_qualified_data_source_and_wrap_its_route():
    with serving(desc_accepts_database=True, routes_as_clauses=True) as client:
        [(_, route)] = client.rows('DESC DATASOURCE JSON "sales"."feed"')
    assert route.startswith("HTTP 'http.CommonsHttpClientConnection' GET 'https://acme.")


def test_tags_are_listed_for_views_and_columns_and_described_one_by_one(client):
    select = "SELECT view_name, tag_name FROM GET_VIEW_TAGS('sales') WHERE column_name"
    assert client.rows(f"{select} IS NULL") == [("weblogs", "機密")]
    assert client.rows(f"{select} IS NOT NULL") == [("orders", "GDPR: Art. 9"), ("orders", "pii")]
    assert client.values("LIST TAGS") == ["GDPR: Art. 9", "pii", "機密"]
    assert client.values("DESC TAG pii") == ["name='pii' description='Personal data'"]


@pytest.mark.parametrize(
    ("quirks", "text"),
    [
        ({"version": 7}, "SELECT * FROM GET_DATABASES()"),
        ({"version": 7}, "SELECT * FROM GET_VIEW_TAGS()"),
        ({"version": 7}, "SELECT view_status FROM GET_VIEWS()"),
        ({"version": 7}, "SELECT ordinal_position FROM GET_VIEW_COLUMNS()"),
        ({"version": 7}, "SELECT column_name FROM GET_SOURCE_COLUMNS('sales', 'orders')"),
        ({"version": 8}, "SELECT * FROM VIEW_DEPENDENCIES('sales', 'orders', true)"),
        ({"tags_licensed": False}, "SELECT * FROM GET_VIEW_TAGS()"),
    ],
)
def test_a_lesser_server_lacks_what_a_full_one_has(client, quirks, text):
    assert client.rows(text)
    client.server.quirks = Quirks(**quirks)
    with pytest.raises(psycopg2.OperationalError):
        client.rows(text)


def test_the_procedure_list_follows_the_version():
    with serving(version=7) as client:
        procedures = client.values("LIST PROCEDURES")
    assert "GET_VIEWS" in procedures
    assert "GET_DATABASES" not in procedures


def test_quirks_change_how_values_and_labels_look():
    with serving(values_as_text=True, uppercase_labels=True, first_position=0, row_limit=1) as client:
        select = "SELECT ordinal_position, column_is_primary_key, column_remarks"
        assert client.records(f"{select} FROM GET_VIEW_COLUMNS('sales', 'orders')") == [
            {"ORDINAL_POSITION": "0", "COLUMN_IS_PRIMARY_KEY": "true", "COLUMN_REMARKS": ""}
        ]
        permissions = "SELECT elementname, elementype FROM GET_CATALOG_EFFECTIVE_PERMISSIONS('bridge')"
        assert client.rows(f"{permissions} WHERE elementname IS NULL") == [(None, "")]


def test_columns_match_the_manuals_example(tmp_path):
    examples = json.loads(shared_file("reference/denodo-examples.json").read_bytes())["examples"]
    [expected] = [example["rows"] for example in examples if example["id"] == "view_columns_chinook"]
    views = {"track": base("track", "TrackId")}
    for row in expected:
        view = views.setdefault(row["view_name"], base(row["view_name"], primaryKey=[]))
        view["columns"].append({"name": row["column_name"], "type": row["column_vdp_type"]})
        view["primaryKey"] += [row["column_name"]] * row["column_is_primary_key"]
    with serving(write_estate(tmp_path, *views.values())) as client:
        assert client.records(f"SELECT {', '.join(expected[0])} FROM GET_VIEW_COLUMNS('db', '%invoice%')") == expected


@pytest.mark.parametrize("name", ["training", "bank", "unicode"])
def test_a_real_estate_is_served_whole(name):
    path = shared_file(f"estates/{name}.json")
    databases = json.loads(path.read_bytes())["databases"]
    columns = [
        (database["name"], view["name"], column["name"], column["type"] or "text")
        for database in databases
        for view in database["views"]
        for column in view["columns"]
    ]
    associations = {association["name"] for database in databases for association in database["associations"]}
    with serving(path) as client:
        select = "SELECT database_name, view_name, column_name, column_vdp_type FROM GET_VIEW_COLUMNS()"
        assert client.rows(select) == sorted(columns, key=repr)
        assert set(client.values("SELECT fk_name FROM GET_FOREIGN_KEYS()")) == associations
        for database, view in {column[:2] for column in columns}:
            found = client.values("SELECT depth FROM COLUMN_DEPENDENCIES(%s, %s)", database, view)
            assert min(found, default=1) == 1
