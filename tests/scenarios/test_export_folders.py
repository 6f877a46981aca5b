"""Doubt deletes nothing: an odd file in an export is reported, even with exportComplete and forceDeletion."""

import os
import re

import pytest

from bridge.sources.vql.diff.comparison import compare
from bridge.sources.vql.export import read_export
from tests.support.exports import SHOP, read_text, sync_export
from tests.support.world import codes, view_name

ORDERS = "CONNECT DATABASE shop;\nCREATE OR REPLACE VIEW orders AS SELECT id, x, y FROM a;\n"
FORCED = {"exportComplete": True, "forceDeletion": True}


@pytest.fixture
def folder(world):
    """A synced export whose view `orders` is in a subfolder."""
    folder = world.folder / "export"
    (folder / "views").mkdir(parents=True)
    (folder / "base.vql").write_text(SHOP)
    (folder / "views/orders.vql").write_text(ORDERS)
    (folder / "views/top.vql").write_text("CONNECT DATABASE shop; CREATE VIEW above AS SELECT * FROM orders;")
    sync_export(world, folder, **FORCED)
    return folder


def warnings_of_an_idle_sync(world, folder):
    reply = sync_export(world, folder, **FORCED)
    assert (world.writes, reply["obsoleteAssets"]) == (0, [])
    return " ".join(warning["message"] for warning in reply["warnings"] if warning["code"] == "statement_unread")


def test_a_stray_byte_refuses_the_export_and_renames_no_view(world):
    text = f"{SHOP}CREATE VIEW año AS SELECT x FROM a;\n"
    sync_export(world, text, **FORCED)
    (world.folder / "export.vql").write_bytes(text.encode() + b"# caf\xe9\n")
    message = sync_export(world, world.folder / "export.vql", **FORCED, expect="failed")["message"]
    assert f"Line {len(text.splitlines()) + 1} " in message
    assert ("denodo.export.encoding" in message, world.writes) == (True, 0)


def test_a_linked_subfolder_is_followed_and_a_circle_of_links_ends(world, folder):
    elsewhere = (folder / "views").rename(world.folder / "elsewhere")
    (folder / "views").symlink_to(elsewhere)
    for name, target in (("self", elsewhere), ("back", folder), ("above", world.folder)):
        (elsewhere / name).symlink_to(target)
    (world.folder / "beside.vql").write_text("CREATE DATABASE beside;")
    assert warnings_of_an_idle_sync(world, folder) == ""


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda file: file.write_bytes(b""), id="empty"),
        pytest.param(lambda file: file.write_bytes(b"\xef\xbb\xbf# Generated\n \n"), id="only a comment"),
        pytest.param(lambda file: file.write_text("CONNECT DATABASE shop;\n"), id="only a header"),
        pytest.param(
            lambda file: file.write_text("CONNECT DATABASE shop; DROP VIEW IF EXISTS orders CASCADE; CLOSE;"),
            id="only the DROP before its CREATE",
        ),
        pytest.param(lambda file: file.symlink_to("nowhere"), id="a broken link"),
        pytest.param(os.mkfifo, id="a pipe"),
    ],
)
def test_a_file_without_statements_is_reported_and_deletes_nothing(world, folder, spoil):
    (folder / "views/orders.vql").unlink()
    spoil(folder / "views/orders.vql")
    assert "views/orders.vql" in warnings_of_an_idle_sync(world, folder)


def test_a_link_to_a_folder_that_is_gone_is_reported_and_deletes_nothing(world, folder):
    (folder / "views").rename(world.folder / "elsewhere")
    (folder / "views").symlink_to(world.folder / "unmounted")
    assert "leads nowhere" in warnings_of_an_idle_sync(world, folder)


@pytest.mark.parametrize("name", ["a_old.vql", "views/orders_old.vql"])
@pytest.mark.parametrize(
    "statement",
    [
        "DROP VIEW IF EXISTS orders CASCADE; CREATE VIEW orders AS SELECT z FROM b;",
        "CREATE OR REPLACE TABLE a I18N us_pst (id:int);",
        "CREATE OR REPLACE DATASOURCE JDBC ds DATABASEURI = 'jdbc:postgresql://old.example.com/shop';",
    ],
    ids=["a view", "a base view", "a data source"],
)
@pytest.mark.many_cases
def test_an_element_that_two_files_define_differently_is_reported_and_stays(world, folder, name, statement):
    (folder / name).write_text(f"CONNECT DATABASE shop; {statement}")
    message = warnings_of_an_idle_sync(world, folder)
    assert name in message
    assert re.search("is not read, because .* defines it differently", message)


@pytest.mark.parametrize("name", ["a_cleanup.vql", "zz_cleanup.vql"])
@pytest.mark.parametrize(
    "dropped",
    [
        "VIEW IF EXISTS orders CASCADE",
        "VIEW orders",
        "TABLE a CASCADE",
        "WRAPPER JDBC a CASCADE",
        "DATASOURCE JDBC ds CASCADE",
        "TYPE detail",
    ],
)
@pytest.mark.many_cases
def test_an_element_that_another_file_drops_is_reported_and_stays(world, folder, name, dropped):
    (folder / name).write_text(f"CONNECT DATABASE shop; CREATE FOLDER '/new'; DROP {dropped};")
    assert f"is not read, because {name}, line 1 drops it" in warnings_of_an_idle_sync(world, folder)


@pytest.mark.parametrize(
    ("name", "statements"),
    [
        ("zz.vql", "CREATE FOLDER '/base'; DROP FOLDER '/base' CASCADE;"),
        ("views/orders.vql", "CREATE VIEW orders AS SELECT id FROM a; DROP VIEW orders CASCADE;"),
        ("zz.vql", "CREATE DATABASE other; DROP DATABASE shop CASCADE;"),
    ],
    ids=["its folder", "its input", "its database"],
)
def test_an_element_that_a_cascade_in_another_file_reaches_is_reported_and_stays(world, folder, name, statements):
    (folder / name).write_text(f"CONNECT DATABASE shop; {statements}")
    reply = sync_export(world, folder, **FORCED)
    assert (reply["deletedAssets"], "statement_unread" in codes(reply)) == ([], True)


@pytest.mark.parametrize(
    "statements",
    [
        "DROP VIEW IF EXISTS orders CASCADE; CREATE VIEW orders AS SELECT id, x, y FROM a;",
        "DROP TAG IF EXISTS pii CASCADE; CREATE TAG pii;",
        "CREATE ROLE reader;",
    ],
)
def test_a_file_that_takes_nothing_from_the_others_is_no_conflict(world, folder, statements):
    (folder / "zz.vql").write_text(f"CONNECT DATABASE shop; {statements}")
    assert warnings_of_an_idle_sync(world, folder) == ""


def test_a_file_can_drop_its_own_view(world, folder):
    with (folder / "views/top.vql").open("a") as file:
        file.write("DROP VIEW above CASCADE;")
    reply = sync_export(world, folder, **FORCED)
    assert (codes(reply), view_name("shop", "above") in reply["deletedAssets"]) == (set(), True)


@pytest.mark.parametrize(
    "tail",
    [
        "CREATE OR REPL",
        "CREATE OR REPLACE VIE",
        "CREATE OR REPLACE VIEW orders AS SELECT id, x",
        "CREATE OR REPLACE VIEW orders AS SELECT id, x, y FR",
        "CREATE OR REPLACE VIEW orders AS SELECT id FROM a EXTENDED UNION SELECT x\n",
        "CREATE OR REPLACE DATASOURCE JDBC d",
        "CREATE OR REPLACE WRAPPER JDBC w DATASOURCENAME = ds",
    ],
)
@pytest.mark.many_cases
def test_a_last_statement_that_is_cut_off_is_reported_and_changes_nothing(world, folder, tail):
    (folder / "views/orders.vql").write_text(f"CONNECT DATABASE shop;\n{tail}")
    message = warnings_of_an_idle_sync(world, folder)
    assert re.search("views/orders.vql, line 2: .* stops in the middle of it", message)


@pytest.mark.slow
def test_a_file_that_is_cut_at_any_byte_deletes_nothing(world, folder):
    text = "CONNECT DATABASE shop;DROP VIEW orders;CREATE VIEW orders AS SELECT 1 n,* FROM a\nJOIN b USING(id);"
    (folder / "views/orders.vql").write_text(text)
    sync_export(world, folder, **FORCED)
    for length in range(len(text)):
        (folder / "views/orders.vql").write_text(text[:length])
        reply = sync_export(world, folder, **FORCED)
        assert (reply["deletedAssets"], bool(codes(reply))) == ([], True), text[:length]


def test_a_query_that_is_cut_off_before_its_union_keeps_its_lineage(world, folder):
    (folder / "views/orders.vql").write_text(ORDERS.replace("FROM a", "FROM a UNION SELECT id, z, z FROM b"))
    sync_export(world, folder, **FORCED)
    before = world.column_edges()
    (folder / "views/orders.vql").write_text(ORDERS.replace("FROM a;", "FROM a"))
    assert "list_incomplete" in codes(sync_export(world, folder, **FORCED))
    assert world.column_edges() == before


def test_a_whole_statement_without_its_semicolon_is_read_but_deletes_only_once_it_has_one(world, folder):
    text = ORDERS.replace("x, y FROM a;", "x AS renamed, y FROM a")
    (folder / "views/orders.vql").write_text(text)
    assert codes(sync_export(world, folder)) == {"export_partial"}
    assert view_name("shop", "orders#renamed") in world.guids()
    reply = sync_export(world, folder, **FORCED)
    assert (codes(reply), reply["deletedAssets"]) == ({"list_incomplete", "export_partial"}, [])
    (folder / "views/orders.vql").write_text(f"{text};")
    assert view_name("shop", "orders#x") in sync_export(world, folder, **FORCED)["deletedAssets"]


def test_a_column_that_an_input_lost_breaks_a_view_whose_semicolon_is_left_out(tmp_path):
    old, new = (read_text(tmp_path, shop + ORDERS.rstrip(";\n")) for shop in (SHOP, SHOP.replace(", y:text", "")))
    comparison = compare(old, new)
    assert ([broken.element.name for broken in comparison.breaks], comparison.is_unsure) == (["orders"], False)


def test_an_old_export_of_the_whole_database_removes_no_newer_view(world, folder):
    (folder / "views/z_old.vql").write_text(f"DROP DATABASE IF EXISTS shop CASCADE;{SHOP}")
    assert '"orders"' in warnings_of_an_idle_sync(world, folder)


def test_files_that_agree_are_no_conflict_and_a_removed_file_still_deletes(world, folder):
    (folder / "views/orders_copy.vql").write_text(ORDERS.replace("OR REPLACE VIEW", "\nview").replace("x,", "X ,"))
    (folder / "views/top.vql").unlink()
    reply = sync_export(world, folder, **FORCED)
    assert (codes(reply), view_name("shop", "above") in reply["deletedAssets"]) == (set(), True)


@pytest.mark.parametrize("quote", ["'", '"'])
@pytest.mark.parametrize("placeholder", ["${{{}}}", "'${{{}}}'"], ids=["bare", "in a literal"])
def test_quotes_around_a_value_in_the_properties_change_nothing(tmp_path, quote, placeholder):
    def read(around):
        lines = (f"{key}={around}{value}{around}" for key, value in values.items())
        (tmp_path / "shop.properties").write_text("\n".join(lines))
        return read_export(tmp_path / "shop.vql").databases[0]

    values = {"uri": "jdbc:postgresql://db.example.com/shop", "table": "Orders", "route": "s3://bucket/a.csv"}
    uri, table, route = map(placeholder.format, values)
    (tmp_path / "shop.vql").write_text(
        f"{SHOP}CREATE OR REPLACE DATASOURCE JDBC ds DATABASEURI = {uri};"
        f"CREATE OR REPLACE WRAPPER JDBC a DATASOURCENAME=ds RELATIONNAME={table};"
        f"CREATE DATASOURCE DF file ROUTE S3 'hdfs.S3Connection' {route};"
    )
    database = read(quote)
    assert database == read("")
    assert [source.endpoint.location.host for source in database.datasources] == ["bucket", "db.example.com"]
    assert database.views[0].source.table == "Orders"
