"""The archive, and what comes back from it."""

import copy
import json
import sqlite3

import pytest

from bridge.sandbox.purview import Reply
from tests.support.world import PREFIX, REPORT, WEBLOGS, codes, declare_consumers, once, scan, view_name

ORDERS, THREE_WAY = view_name("sales", "orders"), view_name("sales", "three_way")
MAPPING = '[{"Source":"id","Sink":"key"}]'


def without_marks(catalog):
    for found in catalog.values():
        found["attributes"].pop("restoredAt", None)
    return catalog


@pytest.fixture
def curated(world):
    scan(world)
    declare_consumers(world, f"sales,three_way,,{REPORT}")
    world.rules("rules: [{match: {database: sales}, attributes: {Stage: Final, Note: ours}}]")
    world.sync(collectionId="Denodo")
    for name in (ORDERS, f"{ORDERS}#email", THREE_WAY, f"{THREE_WAY}/lineage", f"{PREFIX}/sales"):
        world.curate(name)
    world.api(
        "POST", f"/atlas/v2/entity/guid/{world.entity(ORDERS)['guid']}/businessmetadata", {"Denodo": {"Note": "theirs"}}
    )
    ends = {"end1": {"guid": world.entity(ORDERS)["guid"]}, "end2": {"guid": world.entity(REPORT)["guid"]}}
    world.api(
        "POST",
        "/atlas/v2/relationship",
        {"typeName": "direct_lineage_dataset_dataset", "attributes": {"columnMapping": MAPPING}, **ends},
    )
    world.relate("dataset_process_inputs", WEBLOGS, f"{THREE_WAY}/lineage")
    world.sync()
    return world


@pytest.mark.parametrize(
    "quirk",
    [{}, {"soft_delete": True}, {"inputs_only_under_attributes": True}, {"columns_are_referred": False}],
    ids=str,
)
@pytest.mark.many_cases
def test_delete_then_restore_brings_everything_back_and_the_next_sync_keeps_it(curated, quirk):
    curated.quirks(curated.purview, **quirk)
    before = curated.catalog()
    curated.drop_database("sales")
    reply = curated.sync("sales", forceDeletion=True, dropDatabases=["sales"])
    assert ORDERS not in curated.entities()
    done = curated.restore(reply["runId"])
    assert (sorted(done.recreated), done.warnings) == (reply["deletedAssets"], [])
    assert without_marks(curated.catalog()) == before
    assert (
        curated.entity(ORDERS)["relationshipAttributes"]["sinks"][0]["relationshipAttributes"]["attributes"][
            "columnMapping"
        ]
        == MAPPING
    )

    assert curated.assert_settled("sales", forceDeletion=True)["retainedAssets"] == reply["deletedAssets"]
    curated.assert_settled("sales")
    writes = curated.purview.stats()["writes"]
    curated.restore(reply["runId"])
    assert curated.purview.stats()["writes"] == writes
    assert (
        curated.sync("sales", prune=True, forceDeletion=True, dropDatabases=["sales"])["deletedAssets"]
        == reply["deletedAssets"]
    )


def test_links_that_the_same_sync_took_away_come_back_as_the_bridges(curated):
    links = {name: found["links"] for name, found in curated.catalog().items()}
    curated.drop_view("sales", "rates")
    curated.restore(curated.sync(forceDeletion=True)["runId"])
    assert {name: found["links"] for name, found in curated.catalog().items()} == links
    curated.sync()
    assert view_name("sales", "rates") not in curated.linked(f"{THREE_WAY}/lineage", "inputs")


@pytest.mark.parametrize("restore_first", [False, True])
@pytest.mark.many_cases
def test_a_view_that_reappears_gets_its_curation_from_the_archive(curated, restore_first):
    before, estate = curated.catalog(), copy.deepcopy(curated.estate)
    for view in ("orders", "three_way"):
        curated.drop_view("sales", view)
    run = curated.sync(forceDeletion=True)["runId"]
    curated.estate = estate
    if restore_first:
        curated.restore(run)
        assert codes(curated.sync()) == set()
    else:
        warnings = [
            w for w in curated.sync(dryRun=True, expect="planned")["warnings"] if w["code"] == "curation_archived"
        ]
        assert sorted(w["asset"] for w in warnings) == [ORDERS, f"{ORDERS}#email", THREE_WAY, f"{THREE_WAY}/lineage"]
        assert f"restore {run}" in warnings[0]["message"]
        curated.sync()
        assert (curated.restore(run).recreated, curated.sync()["status"]) == (set(), "synced")
    assert curated.catalog() == before
    curated.assert_settled()


def test_newer_curation_wins_over_the_archives(curated):
    view = curated.view("sales", "orders")
    curated.drop_view("sales", "orders")
    run = curated.sync(forceDeletion=True)["runId"]
    curated.database("sales")["views"].append(view)
    curated.sync()
    curated.edit(ORDERS, "userDescription", "newer")
    curated.restore(run)
    assert [curated.entity(ORDERS)["attributes"][key] for key in ("userDescription", "owner")] == ["newer", "finance"]


def test_what_a_steward_adds_during_the_sync_is_archived_too(synced):
    synced.drop_view("sales", "orders")
    added = []
    synced.purview.before_call = once(lambda _: added.append(synced.curate(ORDERS)), lambda call: call.is_write)
    synced.restore(synced.sync(forceDeletion=True)["runId"])
    assert synced.curation(ORDERS) | {"guid": None} == added[0] | {"guid": None}


@pytest.mark.parametrize("fault", ["not a database", "a newer format", "breaks during the sync"])
def test_nothing_is_deleted_if_it_cannot_be_archived(synced, fault):
    file, before = synced.folder / "var/archive.sqlite3", set(synced.entities())
    if fault == "a newer format":
        sqlite3.connect(file).execute("PRAGMA user_version = 99")
    elif fault == "not a database":
        file.mkdir()
    else:
        synced.purview.before_call = once(lambda _: file.write_text("x" * 5000) and None, lambda call: call.is_write)
    synced.drop_view("sales", "orders")
    assert synced.sync(forceDeletion=True, expect=None)["code"] == "archive_failed"
    assert set(synced.entities()) == before


@pytest.mark.parametrize("which", [0, 1])
def test_a_deletion_that_took_two_syncs_is_restored_by_either(curated, which):
    before = curated.catalog()
    curated.overrides["purview.max-attempts"] = "1"
    curated.drop_database("sales")
    view = curated.entity(ORDERS)["guid"]
    curated.purview.before_call = lambda call: (
        Reply(503) if call.method == "DELETE" and view in call.query["guid"] else None
    )
    runs = [curated.sync("sales", forceDeletion=True, dropDatabases=["sales"], expect="partial")["runId"]]
    curated.purview.before_call = None
    runs.append(curated.sync("sales", forceDeletion=True, dropDatabases=["sales"])["runId"])
    curated.restore(runs[which])
    assert without_marks(curated.catalog()) == before


def test_a_restore_that_is_cut_off_is_finished_by_the_next(curated):
    before = curated.catalog()
    curated.overrides["purview.max-attempts"] = "1"
    curated.drop_database("sales")
    run = curated.sync("sales", forceDeletion=True, dropDatabases=["sales"])["runId"]
    curated.purview.after_call = lambda call: Reply(503) if call.is_write else None
    for _ in range(100):
        if curated.restore(run, expect=None).status == "restored":
            break
    curated.purview.after_call = None
    assert without_marks(curated.catalog()) == before


def test_the_command_lists_runs_and_restores_one_asset(synced):
    assert "holds no deletions" in synced.command("restore").stdout
    synced.drop_database("sales_eu")
    run = synced.sync(forceDeletion=True, dropDatabases=["sales_eu"])["runId"]
    assert json.loads(synced.command("restore", "--json").stdout) == [
        {"runId": run, "deleted": 9, "restored": 0, "inDoubt": 0}
    ]
    assert synced.command("restore", "no-such-run").returncode == 2
    done = synced.command("restore", run, "--asset", "sales_eu/views/ledger", "--json")
    ledger = view_name("sales_eu", "ledger")
    assert json.loads(done.stdout)["restoredAssets"] == [f"{PREFIX}/sales_eu", ledger, f"{ledger}#a"]


def test_a_view_that_comes_back_in_another_case_is_not_made_twice(synced):
    view = synced.view("sales", "three_way")
    curation = synced.curate(THREE_WAY)
    synced.drop_view("sales", "three_way")
    run = synced.sync(forceDeletion=True)["runId"]
    synced.database("sales")["views"].append(view | {"name": "Three_Way", "columns": view["columns"][:1]})
    synced.sync()
    assert synced.restore(run, "sales/views/Three_Way").recreated == set()
    assert synced.curation(view_name("sales", "Three_Way")) | {"guid": None} == curation | {"guid": None}
    synced.assert_settled()


def test_an_older_deletions_curation_is_added_to_a_restored_asset(synced):
    view, runs = synced.view("sales", "rates"), []
    name = view_name("sales", "rates")
    curation = synced.curate(name)
    for _ in range(2):
        synced.drop_view("sales", "rates")
        runs.append(synced.sync(forceDeletion=True)["runId"])
        synced.database("sales")["views"].append(view)
        if len(runs) == 1:
            synced.sync()
    synced.restore(runs[1])
    assert synced.restore(runs[0]).merged == {name}
    assert synced.curation(name) | {"guid": None} == curation | {"guid": None}


def test_a_classification_that_is_no_longer_defined_does_not_block_a_restore(world):
    world.rules("tags: {機密: {classification: Own}}")
    world.sync()
    world.drop_view("sales", "weblogs")
    run = world.sync(forceDeletion=True)["runId"]
    world.api("DELETE", "/atlas/v2/types/typedef/name/Own")
    done = world.restore(run)
    assert (len(done.recreated), {warning.code for warning in done.warnings}) == (3, {"classification_not_restored"})


def test_a_sync_that_deleted_nothing_does_not_join_two_runs(synced):
    rates = synced.view("sales", "rates")
    for view in ("rates", "snapshot"):
        synced.drop_view("sales", view)
    synced.purview.before_call = lambda call: Reply(403) if call.is_write else None
    synced.sync(forceDeletion=True, expect="failed")
    synced.purview.before_call = None
    synced.database("sales")["views"].append(rates)
    synced.sync(forceDeletion=True)
    synced.drop_view("sales", "rates")
    reply = synced.sync(forceDeletion=True)
    assert sorted(synced.restore(reply["runId"]).recreated) == reply["deletedAssets"]
