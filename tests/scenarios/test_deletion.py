"""The choices and guards around deleting."""

from datetime import UTC, datetime, timedelta

import pytest

from bridge.sandbox.purview import Quirks
from tests.support.world import PREFIX, REPORT, codes, derived, is_upsert, once, total, view_name

SNAPSHOT = view_name("sales", "snapshot")


def test_keep_syncs_the_rest_and_marks_the_obsolete_until_they_are_back(synced):
    view, curation = synced.view("sales", "snapshot"), synced.curate(f"{SNAPSHOT}#x")
    synced.drop_view("sales", "snapshot")
    synced.database("empty")["views"] = [derived("new")]
    reply = synced.sync(onObsolete="keep")
    assert (reply["views"]["created"], reply["obsoleteAssets"]) == (1, [SNAPSHOT, f"{SNAPSHOT}#x"])
    assert synced.entity(SNAPSHOT)["attributes"]["obsoleteSince"]
    synced.assert_settled(onObsolete="keep")
    synced.database("sales")["views"].append(view)
    synced.sync()
    assert (synced.entity(SNAPSHOT)["attributes"]["obsoleteSince"], synced.curation(f"{SNAPSHOT}#x")) == (
        None,
        curation,
    )


def test_only_what_has_been_missing_for_the_grace_period_is_deleted(synced):
    def missing_for(days):
        synced.edit(SNAPSHOT, "obsoleteSince", (datetime.now(UTC) - timedelta(days=days)).isoformat())

    synced.overrides["deletion.grace-days"] = "7"
    synced.drop_view("sales", "snapshot")
    synced.view("sales", "orders")["columns"].pop()
    assert synced.sync(forceDeletion=True)["deletedAssets"] == []
    missing_for(6.9)
    synced.assert_settled()
    missing_for(7.1)
    synced.assert_settled(forceDeletion=True, graceDays=30)
    synced.sync(expect="halted")
    reply = synced.sync(forceDeletion=True)
    assert (reply["deletedAssets"], reply["obsoleteAssets"]) == (
        [SNAPSHOT, f"{SNAPSHOT}#x"],
        [view_name("sales", "orders#email")],
    )


def test_a_setting_forbids_every_deletion(synced):
    before = set(synced.entities())
    synced.overrides["deletion.allowed"] = "false"
    synced.drop_view("sales", "snapshot")
    synced.view("sales", "three_way").update(derived("three_way", columns=("id", "a")))
    assert synced.sync(forceDeletion=True, expect="halted")["code"] == "deletion_forbidden"
    synced.sync(onObsolete="keep")
    assert set(synced.entities()) == before
    synced.assert_settled(onObsolete="keep")


@pytest.mark.parametrize(
    ("limit", "status"), [(8, "halted"), (9, "synced"), ("0", "halted"), ("17%", "halted"), ("18%", "synced")]
)
def test_a_deletion_over_the_limit_halts(synced, limit, status):
    synced.drop_database("sales_eu")
    reply = synced.sync(forceDeletion=True, dropDatabases=["sales_eu"], maxDeletions=limit, expect=status)
    assert status == "synced" or ("9 of the 51" in reply["message"] and synced.writes == 0)


def test_the_limit_can_be_a_setting(synced):
    synced.overrides["deletion.max-deletions"] = "1"
    synced.drop_view("sales", "snapshot")
    assert synced.sync(forceDeletion=True, expect="halted")["code"] == "too_many_deletions"
    synced.sync(forceDeletion=True, maxDeletions=2)


def test_a_plan_id_applies_only_that_plan(synced):
    synced.drop_view("sales", "snapshot")
    synced.view("sales", "rates")["description"] = "one"
    approved = synced.sync(dryRun=True, expect="planned")["planId"]
    synced.view("sales", "rates")["description"] = "two"
    assert (synced.sync(forceDeletion=True, planId=approved, expect="halted")["code"], synced.writes) == (
        "plan_changed",
        0,
    )
    synced.view("sales", "rates")["description"] = "one"
    synced.curate(view_name("sales", "orders"))
    assert synced.sync(planId=approved, expect="halted")["code"] == "obsolete_assets"
    # In another process, whose sets have another order.
    assert synced.command("sync", "-d", "*", "--force-deletion", "--plan-id", approved).returncode == 0


@pytest.mark.parametrize("found_by", ["the state folder", "search"])
def test_a_changed_prefix_halts_and_names_the_override(synced, found_by):
    if found_by == "search":
        synced.purview.quirks = Quirks(search_lag_seconds=0)
        synced.overrides["bridge.state-dir"] = "another machine"
    synced.overrides["prefix.qualified.name"] = "denodo://new"
    reply = synced.sync(forceDeletion=True, rebind=True, expect="halted")
    assert (reply["code"], synced.writes) == ("prefix_changed", 0)
    assert PREFIX in reply["message"]
    assert total(synced.sync(newPrefix=True), "created") == 51
    synced.assert_settled()


def test_servers_live_side_by_side_and_are_told_apart_in_search(world, monkeypatch):
    world.purview.quirks = Quirks(search_lag_seconds=0)
    for stage in ("dev", "prod"):
        monkeypatch.setattr("socket.gethostname", lambda stage=stage: stage)
        world.overrides = {"prefix.qualified.name": f"denodo://{stage}", "bridge.environment": stage}
        world.sync()
    world.drop_database("sales_eu")
    assert all(
        name.startswith("denodo://prod/")
        for name in world.sync(forceDeletion=True, dropDatabases=["sales_eu"])["deletedAssets"]
    )
    hits = world.api("POST", "/search/query", {"keywords": "rates", "filter": {"entityType": "denodo_view"}})["value"]
    assert sorted((hit["qualifiedName"], hit["label"]) for hit in hits) == [
        (f"denodo://{s}/sales/views/rates", [s]) for s in ("dev", "prod")
    ]


def test_a_process_that_a_steward_draws_through_during_the_sync_is_not_tidied(synced):
    process = view_name("sales", "three_way/lineage")
    synced.create("powerbi_dataset", REPORT)
    synced.view("sales", "three_way").update(derived("three_way", columns=("id", "a")))
    synced.purview.before_call = once(lambda _: synced.relate("process_dataset_outputs", process, REPORT), is_upsert)
    assert (codes(synced.sync()), REPORT in synced.linked(process, "outputs")) == ({"process_kept"}, True)


@pytest.mark.parametrize("choice", [{"onObsolete": "keep"}, {"graceDays": 7}], ids=str)
def test_a_curated_process_is_kept_like_any_other_asset(synced, choice):
    process = view_name("sales", "three_way/lineage")
    synced.curate(process)
    synced.view("sales", "three_way").update(derived("three_way", columns=("id", "a")))
    assert synced.sync(**choice)["obsoleteAssets"] == [process]
    synced.assert_settled(**choice)
    assert synced.sync(expect="halted")["obsoleteAssets"] == [process]
    assert synced.sync(forceDeletion=True)["deletedAssets"] == [process]


def test_the_grace_period_starts_anew_for_a_view_that_came_back_excluded(synced):
    synced.edit(SNAPSHOT, "obsoleteSince", "2020-01-01")
    synced.rules("filters: {exclude: {view: snapshot}}")
    synced.sync()
    synced.drop_view("sales", "snapshot")
    assert synced.sync(forceDeletion=True, graceDays=7)["deletedAssets"] == []
