"""Syncs from an export: where it is found, and how far it is trusted."""

import json

import pytest

from bridge.model.asset import EXPORTED
from bridge.model.errors import SettingsError
from bridge.sources.vql.export import read_export
from tests.support.exports import CANARY, SHOP, lineage, sync_export, views_of
from tests.support.world import PREFIX, codes, command, total, view_name

V = "CREATE VIEW v TAGS (gold) AS SELECT x, cast('int', y) AS n FROM a;"
LINK = "CREATE ASSOCIATION ab ENDPOINT r a (1) ENDPOINT s b (0,*) ADD MAPPING id = id;"


def attribute(world, column, name="data_type"):
    return world.entity(f"{view_name('shop', 'v')}#{column}")["attributes"].get(name)


def test_an_export_deletes_nothing_unless_it_is_declared_complete(world):
    sync_export(world, f"{SHOP}{V}{LINK}CREATE VIEW w AS SELECT z FROM b; CREATE DATABASE other;")
    before, smaller = world.guids(), f"{SHOP}CREATE VIEW v AS SELECT 1 AS x FROM dual();"
    reply = sync_export(world, smaller, forceDeletion=True, prune=True, dropDatabases=["other"])
    assert (world.guids(), reply["obsoleteAssets"], codes(reply)) == (before, [], {"export_partial"})
    assert world.catalog()[view_name("shop", "v")]["labels"] == ["gold"]
    assert sync_export(world, smaller, exportComplete=True, expect="halted")["code"] == "obsolete_assets"
    reply = sync_export(world, smaller, exportComplete=True, forceDeletion=True)
    gone = ("views/v#n", "views/v/lineage", "views/w", "views/w#z", "views/w/lineage", "associations/ab")
    assert before.keys() - world.guids().keys() == {f"{PREFIX}/shop/{name}" for name in gone}
    assert (world.catalog()[view_name("shop", "v")]["labels"], codes(reply)) == ([], {"database_hidden"})
    sync_export(world, smaller, exportComplete=True, forceDeletion=True, dropDatabases=["other"])
    assert f"{PREFIX}/other" not in world.guids()


def test_an_export_neither_binds_the_prefix_nor_lets_another_server_in(synced):
    server = synced.entity(PREFIX)["attributes"]
    assert (sync_export(synced, SHOP, expect="halted")["code"], synced.writes) == ("export_unpaired", 0)
    sync_export(synced, SHOP, rebind=True)
    paired = synced.entity(PREFIX)["attributes"]
    assert paired == server | {EXPORTED: paired[EXPORTED]}
    synced.overrides["prefix.qualified.name"] = "denodo://second"
    assert sync_export(synced, SHOP)["views"]["created"] == 2


def test_an_inferred_type_fills_a_blank_and_follows_the_export_but_never_replaces_a_servers(world):
    sync_export(world, SHOP + V)
    assert attribute(world, "n") == "int"
    sync_export(world, SHOP + V.replace("'int'", "'long'"))
    assert (attribute(world, "n"), attribute(world, "n", "expression")) == ("long", "cast('***', y)")
    columns = [{"name": "x", "type": "xml"}, {"name": "n", "type": "decimal"}]
    world.estate = {"databases": [{"name": "shop", "views": [{"name": "v", "kind": "derived", "columns": columns}]}]}
    world.sync("shop", onObsolete="keep")
    sync_export(world, SHOP + V.replace("'int'", "'double'"), rebind=True)
    assert (attribute(world, "x"), attribute(world, "n")) == ("xml", "decimal")
    sync_export(world, f"{SHOP}CREATE INTERFACE VIEW v (x:text, n:int);")
    assert (attribute(world, "x"), attribute(world, "n")) == ("text", "int")


def test_a_description_that_the_next_export_drops_goes_and_a_stewards_stays(world):
    sync_export(world, SHOP + V.replace(" AS ", " (x (description = 'X'), n (description = 'N')) AS ", 1))
    world.curate(f"{view_name('shop', 'v')}#n")
    sync_export(world, SHOP + V)
    assert [attribute(world, column, name) for column in "xn" for name in ("description", "userDescription")] == [
        *[None] * 3,
        "In a steward's words",
    ]


def test_a_link_to_a_file_that_only_the_export_names_survives_the_servers_sync(world):
    world.create("aws_s3_v2_object", "s3://lake/in/a.csv")
    export = (
        "CONNECT DATABASE shop; CREATE DATASOURCE DF f ROUTE S3 'c' 's3://lake/in/' FILENAMEPATTERN = 'a.csv';"
        "CREATE WRAPPER DF f DATASOURCENAME = f; CREATE TABLE v I18N x (x:text) ADD SEARCHMETHOD m (WRAPPER (df f));"
    )
    view = {"name": "v", "kind": "base", "columns": [{"name": "x"}], "datasource": {"database": "shop", "name": "f"}}
    source = {"name": "f", "kind": "df", "uri": "s3://lake/in/"}
    world.estate = {"databases": [{"name": "shop", "datasources": [source], "views": [view]}]}
    sync_export(world, export)
    world.sync()
    assert world.linked(f"{view_name('shop', 'v')}/lineage", "inputs") == ["s3://lake/in/a.csv"]
    before = world.catalog()
    sync_export(world, export, rebind=True)
    assert world.catalog() | {PREFIX: None} == before | {PREFIX: None}
    sync_export(world, export)
    assert world.writes == 0


def test_a_view_over_one_that_the_export_lacks_keeps_its_columns_and_lineage(world):
    star = "CREATE VIEW v AS SELECT * FROM a;"
    sync_export(world, SHOP + star)
    reply = sync_export(world, f"CONNECT DATABASE shop; {star}")
    assert (world.writes, codes(reply)) == (0, {"columns_unread", "export_partial"})


def test_filters_and_lineage_settings_apply_to_an_export(world):
    world.rules("filters:\n  exclude:\n    - view: b\n")
    world.overrides |= {"lineage.columns": "false", "denodo.tags": "false"}
    sync_export(world, SHOP + V)
    catalog = world.catalog()
    assert (view_name("shop", "b") in catalog, catalog[view_name("shop", "v")]["labels"]) == (False, [])
    assert (world.column_edges(), world.linked(view_name("shop", "v"), "dependencies")) == (
        [],
        [view_name("shop", "a")],
    )


def test_an_export_that_names_no_database_says_which_was_assumed_and_deletes_nothing_there(world):
    nameless = SHOP.split("CONNECT DATABASE shop;")[1]
    sync_export(world, SHOP + V)
    reply = sync_export(world, nameless, "shop", exportComplete=True, forceDeletion=True)
    assert (total(reply, "deleted"), codes(reply)) == (0, {"database_assumed"})
    world.overrides["denodo.export.database"] = "shop"
    assert sync_export(world, nameless, exportComplete=True, forceDeletion=True)["views"]["deleted"] == 1


@pytest.fixture
def repository(tmp_path):
    """As Denodo's version control lays it out. No file says which database it is in."""
    key = "databases.shop.folder.1 - in.datasources.jdbc.ds"
    rest = SHOP.split("CONNECT DATABASE shop;")[1].split(";", 1)[1]
    escaped = key.replace(" ", "\\ ")
    files = {
        "shop/shop.vql": "CREATE OR REPLACE DATABASE \"Shop\" 'Ours';",
        "shop/folder.0 - out/views/v.vql": V,
        "shop/folder.0 - out/views/v.dependencies": "not VQL",
        "shop/folder.1 - in/views/a.VQL": rest,
        "shop/folder.1 - in/datasources/jdbc/ds.vql": f"CREATE DATASOURCE JDBC ds DATABASEURI = '${{{key}.URI}}'"
        f" USERPASSWORD = '${{{key}.PW}}' ${{{key}.PW.ENCRYPTED}} DESCRIPTION = '${{{key}.PW}}';",
        "shop/folder.1 - in/datasources/jdbc/ds.default.properties": f"{escaped}.URI=jdbc\\:mysql\\://dev/shop\n"
        f"{escaped}.PW={CANARY}",
        "shop/folder.1 - in/datasources/jdbc/ds.prod.properties": f"{escaped}.URI=jdbc\\:mysql\\://prod/shop",
        "mart/views/m.vql": 'CREATE VIEW m AS SELECT n FROM "Shop".v;',
        "../.git/old.vql": "CREATE DATABASE hidden;",
    }
    for name, text in files.items():
        file = tmp_path / "repo/databases" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return tmp_path / "repo"


def test_a_version_control_folder_is_read_with_its_databases_and_properties(repository):
    export = read_export(repository)
    assert ([database.name for database in export.databases], export.problems, export.assumed) == (
        ["mart", "Shop"],
        (),
        {},
    )
    assert [lineage(views_of(export)[name])["n"] for name in "mv"] == ["v.n", "a.y"]
    assert str(export.databases[1].datasources[0].endpoint.location) == "mysql://dev/shop"
    assert CANARY not in repr(export)
    assert [database.name for database in read_export(repository / "databases/shop").databases] == ["Shop"]


def test_an_address_comes_from_the_chosen_properties_and_without_any_stays_as_it_is(world, repository):
    folder, name = repository / "databases/shop/folder.1 - in/datasources/jdbc", f"{PREFIX}/Shop/datasources/jdbc/ds"
    world.overrides["denodo.export.properties"] = str(folder / "ds.prod.properties")
    sync_export(world, repository)
    assert world.entity(name)["attributes"]["address"] == "mysql://prod/shop"
    del world.overrides["denodo.export.properties"]
    for file in folder.glob("*.properties"):
        file.unlink()
    assert (codes(sync_export(world, repository)), world.writes) == ({"source_unread"}, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"", "defines no database"), (b"PK\x03\x04", "an archive"), (b"a\n\0\0\1", "not text")],
)
def test_an_export_that_cannot_be_read_names_the_cause_and_writes_nothing(world, content, cause):
    file = world.folder / "an export.vql"
    if content is not None:
        file.write_bytes(content)
    reply = sync_export(world, file, expect="failed")
    assert (reply["code"], world.writes) == ("export_unreadable", 0)
    assert f"{file}, so nothing was done" in reply["message"]
    assert cause in reply["message"]


def test_an_export_that_is_not_utf_8_syncs_only_once_its_encoding_is_set(world):
    file = world.folder / "export.vql"
    file.write_bytes(f'{SHOP}CREATE VIEW "Año" AS SELECT x FROM a;'.encode("cp1252"))
    reply = sync_export(world, file, expect="failed")
    assert (reply["code"], world.writes) == ("export_unreadable", 0)
    assert "denodo.export.encoding" in reply["message"]
    world.overrides["denodo.export.encoding"] = "windows-1252"
    sync_export(world, file)
    assert "Año" in [entity["attributes"]["name"] for entity in world.entities().values()]


@pytest.mark.parametrize("form", ["file:{name}", "file:./{name}", "FILE:{path}", "file://{path}", "{uri}"])
def test_an_export_is_found_however_its_address_is_written(world, form):
    file = world.folder / "100%25 my export.vql"
    file.write_text(SHOP)
    world.overrides["denodo.url"] = form.format(name=file.name, path=file, uri=file.as_uri())
    assert world.settings().denodo.export.path == file


def test_an_export_needs_a_prefix_as_it_names_no_host(world):
    world.overrides |= {"denodo.url": "file:a.vql", "denodo.host": "", "prefix.qualified.name": ""}
    with pytest.raises(SettingsError, match="an export names no host"):
        world.settings()


def test_doctor_reports_what_it_cannot_understand_in_an_export(world):
    (world.folder / "a.vql").write_text(f"{SHOP}CREATE VIEW v AS SELECT FROM;")
    done = world.command("doctor", "-Ddenodo.url=file:a.vql", "-d", "shop", "-d", "shap", "--json")
    text = json.dumps(json.loads(done.stdout))
    assert (done.returncode, "a.vql, line 16" in text, "The export does not hold it" in text) == (1, True, True)


def test_the_demo_syncs_ones_own_export(tmp_path):
    (tmp_path / "my ${own}.vql").write_text(SHOP + V)
    done = command("demo", "my ${own}.vql", cwd=tmp_path)
    assert (done.returncode, CANARY in done.stdout + done.stderr) == (0, False)
    assert ["views", "3", "0", "0", "0"] in map(str.split, done.stdout.splitlines())
    assert command("demo", "none.vql", cwd=tmp_path).returncode == 2


def test_the_demo_syncs_an_export_that_is_not_utf_8_only_once_its_encoding_is_named(tmp_path):
    (tmp_path / "export.vql").write_text(SHOP + 'CREATE VIEW "größe" AS SELECT id FROM a;', "cp1252")
    refused = command("demo", "export.vql", cwd=tmp_path)
    assert refused.returncode == 1
    assert "or set --encoding to its encoding" in refused.stderr
    assert command("demo", "export.vql", "--encoding", "windows-1252", cwd=tmp_path).returncode == 0


def test_the_demo_refuses_an_encoding_without_an_export(tmp_path):
    refused = command("demo", "--encoding", "windows-1252", cwd=tmp_path)
    assert refused.returncode == 2
    assert "applies only to an export" in refused.stderr
