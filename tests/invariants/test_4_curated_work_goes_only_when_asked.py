"""Neither a plain sync nor a grace period deletes what stewards have worked on."""

import pytest

from tests.support.alerts import receiving_alerts
from tests.support.world import PREFIX, association, derived, is_upsert, once, view_name, warnings_about

SNAPSHOT, THREE_WAY = view_name("sales", "snapshot"), view_name("sales", "three_way")
COLUMN, PROCESS = f"{SNAPSHOT}#x", f"{THREE_WAY}/lineage"
PLACED, ORDERED = (f"{PREFIX}/sales/associations/{name}" for name in ("placed", "ordered"))
NIGHTLY = {"forceDeletion": True, "graceDays": 7}


def test_a_described_association_halts_a_plain_sync_and_can_be_renamed(synced):
    synced.database("sales")["associations"] = [association("placed", "orders", "three_way")]
    synced.sync()
    synced.edit(PLACED, "description", "Ann's")
    guid = synced.entity(PLACED)["guid"]
    synced.database("sales")["associations"][0]["name"] = "ordered"
    reply = synced.sync(expect="halted")
    assert (reply["obsoleteAssets"], reply["renameSuggestions"]) == ([PLACED], [{"from": PLACED, "to": ORDERED}])
    synced.sync(renames=reply["renameSuggestions"])
    assert (synced.entity(ORDERED)["guid"], synced.attribute(ORDERED, "description")) == (guid, "Ann's")
    synced.assert_settled()


@pytest.mark.parametrize("work", ["a description", "an edge"])
def test_a_curated_process_whose_view_lost_its_inputs_needs_force_deletion(synced, work):
    if work == "an edge":
        synced.draw_edge(PROCESS, view_name("sales", "orders"), "email", THREE_WAY, "a")
    else:
        synced.edit(PROCESS, "description", "Ann's")
    synced.view("sales", "three_way").update(derived("three_way", columns=("id", "a")))
    assert synced.sync(expect="halted")["obsoleteAssets"] == [PROCESS]
    assert synced.sync(forceDeletion=True)["deletedAssets"] == [PROCESS]


@pytest.fixture
def expired(synced):
    synced.drop_view("sales", "snapshot")
    synced.sync(**NIGHTLY)
    synced.edit(SNAPSHOT, "obsoleteSince", "2020-01-01")
    return synced


@pytest.mark.parametrize("asked_by", ["no grace period", "an approved plan"])
def test_curated_work_outlasts_its_grace_period_and_is_alerted_until_someone_asks(expired, asked_by):
    expired.edit(COLUMN, "userDescription", "Ann's")
    with receiving_alerts(expired) as alerts:
        reply = expired.assert_settled(**NIGHTLY)
    assert (reply["obsoleteAssets"], list(warnings_about(reply, "curated_work_kept"))) == (
        [SNAPSHOT, COLUMN],
        [SNAPSHOT],
    )
    assert [(alert["code"], SNAPSHOT in alert["message"]) for alert in alerts] == [("curated_work_kept", True)]
    request = NIGHTLY | {"graceDays": 0}
    if asked_by == "an approved plan":
        request = NIGHTLY | {"planId": expired.sync(**NIGHTLY, dryRun=True, expect="planned")["planId"]}
    assert expired.sync(**request)["deletedAssets"] == [SNAPSHOT, COLUMN]


def test_a_column_that_is_curated_during_the_sync_keeps_its_view(expired):
    expired.view("sales", "rates")["folder"] = "/moved"
    expired.purview.before_call = once(lambda _: expired.edit(COLUMN, "userDescription", "Ann's"), is_upsert)
    assert expired.sync(**NIGHTLY)["deletedAssets"] == []
    assert expired.attribute(COLUMN, "userDescription") == "Ann's"


@pytest.mark.parametrize("ends", [(SNAPSHOT, THREE_WAY), (THREE_WAY, SNAPSHOT)], ids=["from it", "to it"])
def test_a_dependency_that_a_steward_drew_outlasts_the_grace_period_of_either_view(expired, ends):
    expired.relate("denodo_view_dependency", *ends)
    assert list(warnings_about(expired.sync(**NIGHTLY), "curated_work_kept")) == [SNAPSHOT]
    assert ends[1] in expired.linked(ends[0], "dependencies")


def test_a_flag_that_a_steward_turned_off_outlasts_a_grace_period(expired):
    expired.edit(COLUMN, "nullable", False)
    assert expired.sync(**NIGHTLY)["deletedAssets"] == []


def test_a_dropped_association_that_a_steward_linked_goes_when_asked(synced):
    synced.database("sales")["associations"] = [association("placed", "orders", "three_way")]
    synced.sync()
    synced.relate("denodo_view_association", SNAPSHOT, PLACED)
    synced.database("sales")["associations"] = []
    assert synced.sync(expect="halted")["obsoleteAssets"] == [PLACED]
    assert synced.sync(forceDeletion=True)["deletedAssets"] == [PLACED]
