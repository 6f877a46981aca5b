"""Every run is recorded, can be exported, and is told to the webhook if it needs a person."""

import csv
import io
import json
import sqlite3
import subprocess
import threading
from dataclasses import replace
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bridge.operations.sync import sync
from bridge.sandbox.purview import Reply
from bridge.state.archive import Archive
from bridge.state.history import History
from tests.support.world import COMMAND, PREFIX, Pause, codes, environment, is_upsert, view_name

RATES = view_name("sales", "rates")


def history(world):
    return History(world.folder / "var", PREFIX)


def test_a_run_is_recorded_with_each_change_before_and_after(synced):
    old = synced.view("sales", "rates")["folder"]
    synced.view("sales", "rates")["folder"] = "/moved"
    synced.drop_view("sales", "snapshot")
    done = synced.command("sync", "-d", "sales", "--force-deletion", "--ticket", "CHG-9", "--json")
    reply = json.loads(done.stdout)
    record = json.loads(synced.command("runs", reply["runId"], "--json").stdout)
    assert (record["reply"], record["ticket"], record["caller"][:5]) == (reply, "CHG-9", "user:")
    assert record["request"] == {"databases": ["sales"], "forceDeletion": True, "ticket": "CHG-9"}
    assert (list(record["seconds"]), record["counts"]["deleted"]) == (["reading", "planning", "writing"], 2)
    changes = {change.asset: change for change in history(synced).all_changes(reply["runId"])}
    assert changes.keys() == {RATES, *reply["deletedAssets"]}
    assert [(field.field, field.before, field.after) for field in changes[RATES].fields] == [("folder", old, "/moved")]
    assert ("name", "snapshot", None) in [
        (o.field, o.before, o.after) for o in changes[view_name("sales", "snapshot")].fields
    ]
    assert all(change.applied for change in changes.values())
    assert "CHG-9" in synced.command("runs").stdout
    assert "Deleted:" in synced.command("runs", reply["runId"]).stdout


def test_the_export_keeps_text_as_text_in_a_spreadsheet(synced):
    synced.view("sales", "rates")["description"] = '=HYPERLINK("x"),\né'
    synced.sync(ticket="@ticket")
    rows = list(csv.DictReader(io.StringIO(synced.command("runs", "--export", "csv").stdout.removeprefix("\ufeff"))))
    assert (rows[-1]["after"], rows[-1]["ticket"], rows[-1]["asset"]) == ('\'=HYPERLINK("x"),\né', "'@ticket", RATES)
    lines = [json.loads(line) for line in synced.command("runs", "--export", "json").stdout.splitlines()]
    assert (sum("run" in line for line in lines), len(lines)) == (2, 2 + len(synced.guids()) + 1)


def test_a_run_that_is_killed_shows_as_interrupted_and_not_before(world):
    world.purview.before_call = pause = Pause(is_upsert)
    with subprocess.Popen([*COMMAND, "sync", "--config", world.config, "-d", "*"], env=environment()) as process:
        assert pause.reached.wait(60)
        assert [run.status for run in history(world).runs(5)] == ["running"]
        process.kill()
    pause.release()
    assert [run.status for run in history(world).runs(5)] == ["interrupted"]


@pytest.mark.parametrize(("settings", "kept"), [({}, True), ({"archive.retention-days": "500"}, False)])
def test_retention_drops_old_runs_but_the_archive_only_when_asked(synced, settings, kept):
    synced.drop_view("sales", "snapshot")
    old = synced.sync(forceDeletion=True)["runId"]
    synced.overrides |= settings
    later = synced.prepare()
    sync(replace(later, started=later.started + timedelta(days=600)))
    assert ([run.id for run in history(synced).runs(5)], list(history(synced).all_changes(old))) == ([later.id], [])
    assert bool(Archive(synced.folder / "var", PREFIX).runs()) == kept
    assert history(synced).totals()["runs/synced"] == 3


@pytest.mark.parametrize("spoil", ["PRAGMA user_version = 99", "DROP TABLE changes"])
def test_a_history_that_cannot_be_used_costs_only_a_warning(synced, spoil):
    with sqlite3.connect(history(synced).file) as database:
        database.execute(spoil)
    synced.view("sales", "rates")["folder"] = "/moved"
    assert codes(synced.sync()) == {"history_failed"}
    assert synced.entity(RATES)["attributes"]["folder"] == "/moved"


def test_a_databases_last_success_outlasts_a_failure(synced):
    before = {database.name: database.last_success for database in history(synced).databases()}
    synced.overrides["denodo.password"] = "wrong"
    synced.sync("SALES", expect="failed")
    found = history(synced).databases()
    assert {database.name: database.last_success for database in found} == before
    assert [database.name for database in found if database.last_status == "failed"] == ["sales"]


def test_the_webhook_is_told_of_halted_partial_and_failed_runs_alone(synced, caplog):
    told = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            told.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))["status"]))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        synced.overrides["webhook.url"] = f"http://127.0.0.1:{server.server_port}/hook?sig=canary"
        synced.sync()
        synced.drop_view("sales", "snapshot")
        synced.sync(dryRun=True, expect="planned")
        synced.sync(expect="halted")
        synced.purview.before_call = lambda call: Reply(403, {}) if call.method == "DELETE" else None
        synced.sync(forceDeletion=True, expect="failed")
        synced.view("sales", "rates")["folder"] = "/moved"
        synced.sync(forceDeletion=True, expect="partial")
        server.shutdown()
    assert told == [("/hook?sig=canary", status) for status in ("halted", "failed", "partial")]
    synced.drop_view("sales", "bvxa")
    synced.sync(expect="halted")
    logged = " ".join(record.getMessage() for record in caplog.records if record.name.startswith("bridge."))
    assert ("The webhook failed" in logged, "canary" in logged) == (True, False)


def test_a_dropped_database_that_is_kept_shows_its_obsolete_assets(synced):
    synced.drop_database("sales_eu")
    obsolete = synced.sync(onObsolete="keep")["obsoleteAssets"]
    assert (
        {database.name: database.obsolete for database in history(synced).databases()}["sales_eu"] == len(obsolete) > 0
    )


def test_a_webhook_address_that_cannot_be_sent_to_does_not_lose_the_reply(synced):
    synced.overrides["webhook.url"] = f"http://user:€@127.0.0.1:{synced.denodo.port}/"
    synced.drop_view("sales", "snapshot")
    assert synced.sync(expect="halted")["obsoleteAssets"]


def test_a_ticket_that_is_not_text_is_refused(world):
    done = world.command("sync", "-d", "*", "--ticket", "caf\udce9")
    assert (done.returncode, "not UTF-8" in done.stdout) == (2, True)
