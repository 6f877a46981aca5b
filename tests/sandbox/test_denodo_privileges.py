"""Which missing right hides rows in silence, and which is an error."""

import psycopg2
import pytest

from tests.support.denodo import base, serving, write_estate

DIRECT = "SELECT view_name, dependency_name, dependency_type FROM VIEW_DEPENDENCIES(%s, %s) WHERE depth = 1"
PERMISSIONS = "FROM GET_CATALOG_EFFECTIVE_PERMISSIONS() WHERE input_user_name = 'bridge'"


@pytest.fixture
def related(tmp_path):
    association = {
        "name": "game_player",
        "referential": True,
        "left": {"view": ["db", "player"]},
        "right": {"view": ["db", "game"], "principal": True},
        "mappings": [["game_fk", "id_game"]],
    }
    return write_estate(tmp_path, base("game", "id_game"), base("player", "game_fk"), associations=[association])


@pytest.mark.parametrize(
    "call",
    [
        "GET_VIEWS('sales')",
        "GET_VIEW_COLUMNS('sales')",
        "GET_VIEW_TAGS('sales')",
        "VIEW_DEPENDENCIES('sales')",
        "COLUMN_DEPENDENCIES('sales', 'three_way')",
    ],
)
@pytest.mark.parametrize("grants", [{}, {"sales": "connect"}])
def test_these_calls_hide_rows_in_silence(call, grants):
    with serving() as client:
        assert client.rows(f"SELECT * FROM {call}")
        client.server.grants = grants
        assert client.rows(f"SELECT * FROM {call}") == []


@pytest.mark.parametrize("procedure", ["GET_ELEMENTS", "GET_PRIMARY_KEYS", "GET_FOREIGN_KEYS"])
def test_these_calls_fail_without_connect_and_are_silent_without_metadata(procedure):
    with serving(grants={"sales": "connect"}) as client:
        assert client.rows(f"SELECT * FROM {procedure}('sales')") == []
        with pytest.raises(psycopg2.OperationalError, match="CONNECT"):
            client.rows(f"SELECT * FROM {procedure}('sales_eu')")


@pytest.mark.parametrize("procedure", ["GET_SOURCE_TABLE", "GET_SOURCE_COLUMNS"])
def test_a_source_table_needs_metadata_on_its_view(procedure):
    with serving(grants={"sales": ["orders"]}) as client:
        assert client.rows(f"SELECT * FROM {procedure}('sales', 'orders')")
        with pytest.raises(psycopg2.OperationalError, match="METADATA"):
            client.rows(f"SELECT * FROM {procedure}('sales', 'bv_a')")


@pytest.mark.parametrize(("shown", "columns"), [(True, ["rate"]), (False, [])])
def test_a_grant_on_one_view_shows_nothing_else(shown, columns):
    with serving(grants={"sales": ["rates"]}, view_grant_shows_columns=shown) as client:
        assert client.values("SELECT db_name FROM GET_DATABASES()") == ["sales"]
        assert client.rows("SELECT name, type FROM GET_ELEMENTS()") == [("rates", "view")]
        assert client.values("SELECT column_name FROM GET_VIEW_COLUMNS()") == columns


def test_a_foreign_key_needs_execute(related):
    select = "SELECT pk_view_name, pk_column_name, pk_name, fk_view_name, fk_column_name, fk_name"
    with serving(related, {"db": "execute"}) as client:
        assert client.rows(f"{select} FROM GET_FOREIGN_KEYS('db', 'player')") == [
            ("game", "id_game", "PRIMARY", "player", "game_fk", "game_player")
        ]
        client.server.grants = {"db": "metadata"}
        assert client.rows(f"{select} FROM GET_FOREIGN_KEYS('db')") == []


def test_an_association_needs_metadata_on_both_ends(related):
    select = "SELECT name, mappings FROM GET_ASSOCIATIONS() WHERE input_type = 'views'"
    with serving(related, {"db": ["game", "player"]}) as client:
        assert client.rows(select) == [("game", "game_fk=id_game"), ("player", "game_fk=id_game")]
        client.server.grants = {"db": ["game"]}
        assert client.rows(select) == []


@pytest.mark.parametrize(
    ("grant", "rows"), [("admin", [("bv_a", "erp", "Jdbc Datasource")]), ("execute", []), (["bv_a"], [])]
)
def test_only_an_administrator_gets_rows_to_data_sources(grant, rows):
    with serving(grants={"sales": grant}) as client:
        assert client.rows(DIRECT, "sales", "bv_a") == rows


def test_reading_only_the_top_view_gives_one_no_privileges_row_per_column():
    with serving(grants={"sales": ["three_way"]}) as client:
        select = "SELECT column_name, dependency_name, dependency_type"
        assert client.rows(f"{select} FROM COLUMN_DEPENDENCIES('sales', 'three_way')") == [
            ("a", None, "No Privileges"),
            ("id", None, "No Privileges"),
        ]


def test_a_hidden_view_inside_a_join_shows_as_no_privileges_under_the_private_view():
    with serving(grants={"sales": ["three_way", "orders", "rates"]}) as client:
        rows = client.rows(DIRECT, "sales", "three_way")
    assert [row[1:] for row in rows if row[0].startswith("_")] == [("orders", "Base View"), (None, "No Privileges")]


@pytest.mark.parametrize(
    ("reading", "rows"),
    [
        ("no_privileges", [("orders", None, "No Privileges")]),
        ("named", [("orders", "orders", "Base View")]),
        ("omitted", []),
    ],
)
def test_a_database_administrator_learns_nothing_beneath_another_databases_view(reading, rows):
    with serving(grants={"sales_eu": "admin"}, hidden_foreign_dependency=reading) as client:
        assert client.rows(DIRECT, "sales_eu", "orders") == rows


@pytest.mark.parametrize(
    ("needs_admin", "enough", "too_little"), [(False, "metadata", ["bv_a"]), (True, "admin", "execute")]
)
def test_describing_a_data_source_needs_rights_on_its_database(needs_admin, enough, too_little):
    with serving(grants={"sales": enough}, desc_datasource_needs_admin=needs_admin) as client:
        assert client.rows("CONNECT DATABASE sales; DESC DATASOURCE JDBC erp")
        client.server.grants = {"sales": too_little}
        with pytest.raises(psycopg2.OperationalError, match="privileges"):
            client.rows("DESC DATASOURCE JDBC erp")


@pytest.mark.parametrize(
    ("grants", "implied", "rights"),
    [
        (None, True, (True, True, True, True, True)),
        ({"sales": "admin"}, True, (False, True, True, True, True)),
        ({"sales": "admin"}, False, (False, True, False, False, True)),
        ({"sales": "execute"}, True, (False, False, True, True, True)),
        ({"sales": "execute"}, False, (False, False, True, False, True)),
        ({"sales": ["orders"]}, True, (False, False, False, False, True)),
    ],
)
def test_an_account_can_read_its_own_rights(grants, implied, rights):
    with serving(grants=grants, implied_privileges_shown=implied) as client:
        select = f"SELECT globaladmin, dbadmin, dbexecute, dbmetadata, dbconnect {PERMISSIONS}"
        assert client.rows(f"{select} AND input_database_name = 'sales' AND elementname IS NULL") == [rights]


def test_rights_on_single_views_are_rows_of_their_own():
    with serving(grants={"sales": ["orders"]}) as client:
        assert client.rows(f"SELECT dbname, elementname, elementmetadata, elementexecute {PERMISSIONS}") == [
            ("sales", "orders", True, False),
            ("sales", None, None, None),
        ]


def test_only_a_server_administrator_may_ask_about_someone_else():
    with (
        serving(grants={"sales": "admin"}) as client,
        pytest.raises(psycopg2.OperationalError, match="Only an administrator"),
    ):
        client.rows("SELECT * FROM GET_CATALOG_EFFECTIVE_PERMISSIONS('someone')")
