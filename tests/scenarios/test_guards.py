"""A mistake halts the sync before it costs anything."""

import json

import pytest

from tests.support.exports import SHOP, sync_export
from tests.support.world import PREFIX, codes, command, view_name

UNNAMED_EXPORT = "CREATE TABLE a I18N us_pst (id:int);"


def assert_halts(world, code, *databases, **request):
    reply = world.sync(*databases, expect="halted", **request)
    assert (reply["code"], world.writes) == (code, 0)
    return reply


@pytest.mark.parametrize("answer", ["no view in one database", "no view anywhere", "no such database"])
@pytest.mark.parametrize("consent", ["dropDatabases", "planId"])
@pytest.mark.many_cases
def test_force_deletion_alone_empties_no_database(synced, answer, consent):
    emptied = ["sales", "sales_eu"] if answer == "no view anywhere" else ["sales_eu"]
    for name in emptied:
        synced.database(name)["views"] = []
    if answer == "no such database":
        synced.drop_database("sales_eu")
    assert "dropDatabases" in assert_halts(synced, "obsolete_assets")["message"]
    reply = assert_halts(synced, "database_emptied", forceDeletion=True, maxDeletions="100%")
    assert_halts(synced, "database_emptied", forceDeletion=True, dropDatabases=emptied[1:] or ["empty"])

    reply = synced.sync(forceDeletion=True, **{consent: emptied if consent == "dropDatabases" else reply["planId"]})
    assert "database_not_dropped" not in codes(reply)
    assert [name for name in synced.entities() if "/sales_eu/" in name] == []
    assert (f"{PREFIX}/sales_eu" in synced.entities()) == (answer != "no such database")


def test_drop_databases_takes_an_empty_database_outside_the_request_but_not_one_that_may_hide_views(synced):
    synced.grant({"sales": "admin", "sales_eu": "connect"})
    reply = synced.sync("sales", forceDeletion=True, dropDatabases=["sales_eu"])
    assert (reply["deletedAssets"], "database_not_dropped" in codes(reply)) == ([], True)
    synced.grant(None)
    synced.database("sales_eu")["views"] = []
    assert synced.sync("sales", forceDeletion=True, dropDatabases=["sales_eu"])["views"]["deleted"] == 3


def test_drop_databases_creates_nothing(world):
    world.sync("sales", dropDatabases=["empty"])
    assert f"{PREFIX}/empty" not in world.entities()


def test_force_deletion_still_deletes_all_but_the_last_view(synced):
    synced.database("sales_eu")["views"] = [synced.view("sales_eu", "ledger")]
    assert synced.sync(forceDeletion=True)["views"]["deleted"] == 2


@pytest.mark.parametrize(
    ("filters", "change"),
    [
        ("exclude: [{tag: internal}]", {"tags": ["public", "internal"]}),
        ("exclude: [{folder: /scratch/**}]", {"folder": "/scratch"}),
        ("include: [{tag: public}, {view: orders}]", {"tags": []}),
    ],
)
def test_a_view_that_denodo_takes_out_of_a_filters_sight_is_obsolete(world, filters, change):
    world.estate["tags"] += [{"name": "internal"}, {"name": "public"}]
    world.view("sales", "snapshot")["tags"] = ["public"]
    world.rules(f"filters: {{{filters}}}")
    world.sync("sales")
    world.view("sales", "snapshot").update(change)
    name = view_name("sales", "snapshot")
    assert assert_halts(world, "obsolete_assets", "sales")["obsoleteAssets"] == [name, f"{name}#x"]
    world.sync("sales", onObsolete="keep")
    assert world.sync("sales", forceDeletion=True)["deletedAssets"] == [name, f"{name}#x"]


@pytest.mark.parametrize("filters", ["exclude: [{view: snapshot}]", "include: [{tag: pii}, {view: orders}]"])
def test_a_new_filter_alone_deletes_nothing(synced, filters):
    synced.rules(f"filters: {{{filters}}}")
    reply = synced.sync("sales", forceDeletion=True)
    assert (reply["deletedAssets"], view_name("sales", "snapshot") in reply["retainedAssets"]) == ([], True)


def test_an_export_must_be_paired_once_with_the_server_that_feeds_the_prefix(synced):
    reply = sync_export(synced, SHOP, expect="halted")
    assert (reply["code"], synced.writes) == ("export_unpaired", 0)
    assert synced.command("doctor", "-Ddenodo.url=file:export.vql").returncode == 1
    sync_export(synced, SHOP, rebind=True)
    synced.sync("sales")
    assert sync_export(synced, f"{SHOP}CREATE VIEW v AS SELECT x FROM a;")["views"]["created"] == 1

    (synced.folder / "test-server.vql").write_text(SHOP)
    assert sync_export(synced, synced.folder / "test-server.vql", expect="halted")["code"] == "export_unpaired"


@pytest.mark.parametrize("has_state", [True, False])
def test_a_default_prefix_that_changes_with_the_host_halts(world, has_state):
    world.quirks(world.purview, search_lag_seconds=3600 if has_state else 0)
    world.overrides |= {"prefix.qualified.name": "", "denodo.host": ""}
    world.sync("empty")
    world.overrides["denodo.url"] = f"postgresql://localhost:{world.denodo.port}/admin"
    world.overrides["bridge.state-dir"] = "var" if has_state else "elsewhere"
    assert "denodo://127.0.0.1" in assert_halts(world, "prefix_changed", "empty")["message"]
    checkup = world.command("doctor", "--json", *(f"-D{key}={value}" for key, value in world.overrides.items()))
    assert [check["step"] for check in json.loads(checkup.stdout)["checks"] if check["status"] == "failed"] == [
        "Prefix"
    ]
    world.overrides["prefix.qualified.name"] = "denodo://localhost"
    world.sync("empty")


def test_an_export_that_names_no_database_gets_none_invented(world):
    reply = sync_export(world, UNNAMED_EXPORT, expect="rejected")
    assert ("denodo.export.database" in reply["message"], world.writes) == (True, 0)
    assert command("demo", world.folder / "export.vql").returncode == 0
    world.overrides["denodo.export.database"] = "shop"
    sync_export(world, UNNAMED_EXPORT)
    assert view_name("shop", "a") in world.entities()
