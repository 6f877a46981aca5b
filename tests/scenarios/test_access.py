"""The service always needs a token, and the bridge's files are their owner's alone."""

import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
import requests

from tests.support.installation import SYNC, Installation
from tests.support.paths import ROOT
from tests.support.service import serving
from tests.support.world import command, view_name

MANUALS_REQUEST = {"databases": ["sales"], "forceDeletion": "true"}
NO_TOKEN = {"Authorization": None}


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.slow
def test_with_no_token_set_the_service_makes_one_that_the_script_finds(synced):
    installed = Installation(synced)
    synced.drop_view("sales", "snapshot")
    synced.save()
    token_file = installed.home / "conf/var/api-token"
    with installed.serving():
        refused = installed.post(json=MANUALS_REQUEST, headers=NO_TOKEN)
        assert (refused.status_code, view_name("sales", "snapshot") in synced.entities()) == (401, True)
        assert all(words in refused.text for words in ("Bearer", "api-token", "server.allow-unauthenticated=true"))
        page = requests.get(f"{installed.url}/console/runs", verify=installed.certificate, timeout=90)
        assert "/sign-in" in page.url
        assert installed.script(SYNC, "conf/input.json").stdout.startswith("HTTP/1.1 409")
        headers = {"Authorization": f"Bearer {token_file.read_text().strip()}"}
    with installed.serving():
        assert installed.post(json=MANUALS_REQUEST, headers=headers).status_code == 200


def test_one_setting_gives_the_manuals_open_endpoint(world):
    installed = Installation(world)
    installed.configure("server.allow-unauthenticated=true")
    with installed.serving():
        assert installed.post(json=MANUALS_REQUEST, headers=NO_TOKEN).json()["views"]["created"] == 10
        assert installed.script(SYNC, "conf/input.json").returncode == 0


def test_state_logs_and_settings_with_a_secret_are_private_old_ones_included(synced, usual_umask):
    log = synced.folder / "logs/bridge.log"
    log.parent.mkdir()
    others = [log.with_name("other.log"), synced.folder / "var/notes.txt"]
    for file in (log, log.with_name("bridge.log.1"), *others):
        file.touch()
    for path in (synced.folder / "var", *(synced.folder / "var").rglob("*"), synced.config):
        path.chmod(0o755 if path.is_dir() else 0o644)
    synced.drop_view("sales", "snapshot")
    assert synced.command("sync", "-d", "*", "--force-deletion", LOGGING_FILE_NAME=str(log)).returncode == 0
    paths = [synced.folder / "var", *(synced.folder / "var").rglob("*"), *log.parent.iterdir(), synced.config]
    assert synced.folder / "var/archive.sqlite3" in paths
    assert {path for path in paths if path.stat().st_mode & 0o077} == set(others)


def test_the_settings_file_of_a_clone_is_private_and_not_tracked(tmp_path, usual_umask):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path], check=True)
    assert command("init", ".", cwd=tmp_path).returncode == 0
    assert (tmp_path / "conf/application.properties").stat().st_mode & 0o777 == 0o600
    assert subprocess.run(["git", "status", "--short"], cwd=tmp_path, capture_output=True).stdout == b""


def test_no_more_than_eight_dry_runs_go_at_once_and_they_keep_no_sync_waiting(world):
    released = threading.Event()
    world.denodo.before_query = lambda query: released.wait(60)
    with serving(world) as served, ThreadPoolExecutor(10) as pool:
        request = {"databases": ["empty"], "dryRun": True}
        calls = [pool.submit(served.call, "POST", "/api/sync", role="read", json=request) for _ in range(10)]
        finished = as_completed(calls)
        assert [json.loads(next(finished).result().text)["code"] for _ in range(2)] == ["busy", "busy"]
        real = served.call("POST", "/api/sync", json={"databases": ["empty"]}, headers={"Prefer": "respond-async"})
        released.set()
        assert sorted(call.result().status_code for call in calls) == [200] * 8 + [409] * 2
        assert real.status_code == 202
