"""A database that could not be read is no success anywhere, and counts say what happened."""

import json
import os
import signal
import sqlite3
from contextlib import closing

import pytest

from bridge.operations.sync import sync
from bridge.sandbox.denodo import VqlError
from bridge.state.history import History
from tests.support.exports import SHOP, sync_export
from tests.support.service import serving, wait_for
from tests.support.world import PREFIX, Pause, derived, raises, total

WIDE = 400


def states(world):
    return {state.name: state for state in History(world.folder / "var", PREFIX).databases()}


@pytest.mark.parametrize("grant", ["connect", None, ["orders"]])
@pytest.mark.parametrize("databases", [["*"], ["sales", "sales_eu"]])
@pytest.mark.many_cases
def test_a_database_whose_assets_the_account_can_no_longer_see_is_unread(synced, monkeypatch, grant, databases):
    alerts = []
    monkeypatch.setattr("bridge.outputs.posting.Poster.post", lambda _, body: alerts.append(json.loads(body)))
    monkeypatch.setattr("bridge.operations.recording.databases.timestamp", lambda *_: "2099-01-01T00:00:00+00:00")
    synced.overrides["webhook.url"] = "http://127.0.0.1:9"
    before = states(synced)
    synced.denodo.grants = {"admin": "connect", "sales": "admin", "empty": "admin"} | (
        {"sales_eu": grant} if grant else {}
    )
    synced.view("sales", "rates")["description"] = "Still synced"

    assert synced.sync(*databases, dryRun=True, expect="planned")["unreadDatabases"] == ["sales_eu"]
    reply = synced.sync(*databases, expect="partial")
    assert (reply["code"], reply["unreadDatabases"], reply["views"]["updated"]) == ("databases_unread", ["sales_eu"], 1)
    assert [(alert["status"], alert["unreadDatabases"]) for alert in alerts] == [("partial", ["sales_eu"])]
    unread, read = states(synced)["sales_eu"], states(synced)["sales"]
    assert (unread.last_status, unread.last_success) == ("unread", before["sales_eu"].last_success)
    assert (read.last_status, read.last_success[:4]) == ("synced", "2099")

    synced.grant(None)
    assert (synced.sync(*databases)["unreadDatabases"], states(synced)["sales_eu"].unread) == ([], False)


def test_the_exit_code_the_api_the_metrics_and_the_plan_all_say_unread(synced):
    synced.grant({"sales": "admin", "sales_eu": "connect"})
    assert synced.command("sync", "-d", "sales_eu").returncode == 1
    plan = synced.command("plan", "-d", "sales_eu").stdout
    assert ("could not be read" in plan, "already matches" in plan) == (True, False)
    with serving(synced) as served:
        response = served.call("POST", "/api/sync", json={"databases": ["sales", "sales_eu"]})
        assert (response.status_code, response.json()["status"]) == (502, "partial")
        assert served.call("GET", "/api/runs").json()["runs"][0]["unreadDatabases"] == ["sales_eu"]
        metrics = served.call("GET", "/metrics").text
    assert 'bridge_database_unread{database="sales_eu"} 1.0' in metrics
    assert 'bridge_database_unread{database="sales"} 0.0' in metrics


def test_a_named_database_of_which_nothing_can_be_seen_is_unread_from_the_start(world):
    world.grant({"sales": "connect"})
    assert world.sync("sales", expect="partial")["unreadDatabases"] == ["sales"]
    assert states(world)["sales"].last_success is None


def test_a_sync_of_all_that_can_see_nothing_is_no_success(world):
    world.grant({"sales": "connect"})
    assert "sales" in world.sync(expect="partial")["unreadDatabases"]


def test_a_database_whose_every_view_is_refused_is_unread(synced):
    refuse = raises(VqlError("Out of memory"))
    synced.denodo.before_query = lambda query: "VIEW_DEPENDENCIES" in query.text and refuse(query)
    assert synced.sync("sales", expect="partial")["unreadDatabases"] == ["sales"]


def test_an_export_whose_views_a_filter_cannot_decide_is_unread(world):
    world.rules("filters: {exclude: [{tag: internal}]}")
    assert sync_export(world, SHOP, expect="partial")["unreadDatabases"] == ["shop"]


def test_a_steady_grant_on_some_views_and_a_partial_export_are_not_unread(world):
    world.grant({"sales": ["orders", "rates"]})
    for _ in range(2):
        assert world.sync()["unreadDatabases"] == []
    sync_export(world, f"{SHOP}CREATE VIEW v AS SELECT x FROM a;", rebind=True)
    assert sync_export(world, SHOP)["unreadDatabases"] == []


def test_a_read_that_fails_leaves_each_requested_database_unread(synced):
    synced.denodo.before_query = raises(VqlError("Out of memory"))
    assert synced.sync("sales", expect="failed")["unreadDatabases"] == ["sales"]
    assert [name for name, state in states(synced).items() if state.unread] == ["sales"]


@pytest.fixture
def wide(world):
    """A synced view that Denodo has dropped, and whose columns take many requests to delete."""
    world.database("sales")["views"].append(derived("wide", columns=[f"c{n}" for n in range(WIDE)]))
    world.sync("sales")
    world.drop_view("sales", "wide")
    world.count_before = len(world.entities())
    return world


def is_deletion(call):
    return call.method == "DELETE"


def test_a_cancelled_deletion_counts_only_what_went(wide):
    run = wide.prepare("sales", forceDeletion=True)
    wide.purview.after_call = lambda call: run.stop.set() if is_deletion(call) else None
    reply = json.loads(sync(run).to_json())
    gone = wide.count_before - len(wide.entities())
    assert 0 < gone < WIDE
    assert (reply["status"], total(reply, "deleted")) == ("partial", gone)
    assert len(wide.restore(run.id).recreated) == gone
    listed = json.loads(wide.command("restore", "--json").stdout)
    assert listed == [{"runId": run.id, "deleted": gone, "restored": gone, "inDoubt": 0}]


@pytest.mark.parametrize("hook", ["before_call", "after_call"])
@pytest.mark.many_cases
def test_after_a_kill_in_a_deletion_the_database_is_flagged_and_the_run_lists_what_went(wide, hook):
    names, deletions = set(wide.entities()), []
    pause = Pause(lambda call: is_deletion(call) and (deletions.append(call) or len(deletions) == 3))
    setattr(wide.purview, hook, pause)
    with serving(wide, **{"purview.concurrency": 1}) as served:
        request = {"databases": ["sales"], "forceDeletion": True}
        run = served.call("POST", "/api/sync", json=request, headers={"Prefer": "respond-async"}).json()["id"]
        assert pause.reached.wait(60)
        os.killpg(served.process.pid, signal.SIGKILL)
    wait_for(lambda: states(wide)["sales"].last_status == "interrupted")
    gone = names - set(wide.entities())
    assert len(gone) == (150 if hook == "after_call" else 100)
    with serving(wide) as served:
        record = served.call("GET", f"/api/runs/{run}").json()
        changes = served.call("GET", f"/api/runs/{run}/changes").json()["changes"]
    pause.release()
    assert (record["status"], record["counts"]["deleted"]) == ("interrupted", len(gone))
    assert {change["asset"] for change in changes if change["applied"]} == gone
    assert min(gone) in wide.command("runs", run).stdout


def failures(world, *arguments):
    done = world.command("doctor", "--json", *arguments)
    failed = [check["step"] for check in json.loads(done.stdout)["checks"] if check["status"] == "failed"]
    assert done.returncode == bool(failed)
    return failed


def test_doctor_checks_the_scheduled_requests(synced):
    request = '{"databases": ["sale"], "collectionId": "Denoda"}'
    found = failures(synced, "-Dschedule.cron.nightly=0 2 * * *", f"-Dschedule.request.nightly={request}")
    assert found == ['Database "sale" in schedule "nightly"', 'Collection in schedule "nightly"']


def damage_text(file):
    with closing(sqlite3.connect(file)) as connection, connection:
        table, column = ("databases", "state") if "history" in file.name else ("assets", "deleted")
        connection.execute(f"UPDATE {table} SET {column} = substr({column}, 2)")


DAMAGE = {
    "emptied": lambda file: file.write_bytes(b""),
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:9000]),
    "read-only": lambda file: file.chmod(0o400),
    "damaged text": damage_text,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.many_cases
def test_doctor_fails_on_damaged_state_files_and_a_sync_does_not_crash(synced, damage):
    synced.drop_view("sales", "snapshot")
    run = synced.sync(forceDeletion=True)["runId"]
    for name in ("history", "archive"):
        DAMAGE[damage](synced.folder / f"var/{name}.sqlite3")
    assert failures(synced) == ["History", "Archive"]
    if damage != "read-only":  # That does not stop root, as whom the tests may run.
        assert "history_failed" in {warning["code"] for warning in synced.sync()["warnings"]}
        done = synced.command("restore", run)
        assert (done.returncode, "archive.sqlite3 cannot be used" in done.stderr) == (1, True)
