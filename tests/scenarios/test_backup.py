"""`backup` copies the state folder while runs write to it."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.world import Pause, view_name


@pytest.mark.parametrize("moment", ["before_call", "after_call"])
def test_a_backup_taken_during_a_deletion_restores_all_that_it_lists(synced, tmp_path, moment):
    name, copy = view_name("sales", "weblogs") + "#url", tmp_path / "elsewhere/copy"
    curation = synced.curate(name) | {"guid": None}
    synced.drop_view("sales", "weblogs")
    deletions = iter(range(100))
    setattr(synced.purview, moment, pause := Pause(lambda call: call.method == "DELETE" and next(deletions) == 1))
    with ThreadPoolExecutor() as pool:
        deleting = pool.submit(synced.sync, forceDeletion=True)
        assert pause.reached.wait(60)
        done = synced.command("backup", copy)
        pause.release()
        reply = deleting.result()
    assert done.returncode == 0, done.stderr
    shutil.rmtree(synced.folder / "var")

    synced.overrides["bridge.state-dir"] = str(copy)
    restored = synced.restore(reply["runId"]).to_json()["restoredAssets"]
    assert sorted(restored) == reply["deletedAssets"]
    assert synced.curation(name) | {"guid": None} == curation
    runs = json.loads(synced.command("runs", "--json", f"-Dbridge.state-dir={copy}").stdout)["runs"]
    assert [run["status"] for run in runs[:2]] == ["restored", "interrupted"]
    assert (copy.stat().st_mode & 0o077, (copy / "index-1").exists()) == (0, False)


def test_it_overwrites_nothing_and_leaves_nothing_half_made(synced, tmp_path):
    (taken := tmp_path / "taken").mkdir()
    (taken / "note").write_text("mine")
    done = synced.command("backup", taken)
    assert (done.returncode, "not an empty folder" in done.stderr) == (2, True)
    (synced.folder / "var/archive.sqlite3").write_text("damaged" * 100)
    done = synced.command("backup", tmp_path / "backups/new")
    assert (done.returncode, "archive.sqlite3" in done.stderr, list((tmp_path / "backups").iterdir())) == (1, True, [])


def test_it_leaves_an_earlier_releases_files_in_their_format(world, tmp_path):
    (world.folder / "var").mkdir()
    with closing(sqlite3.connect(world.folder / "var/history.sqlite3")) as database:
        database.executescript("CREATE TABLE runs (id); PRAGMA user_version = 1;")
    assert world.command("backup", tmp_path / "copy").returncode == 0
    for folder in (world.folder / "var", tmp_path / "copy"):
        with closing(sqlite3.connect(folder / "history.sqlite3")) as database:
            assert database.execute("PRAGMA user_version").fetchone() == (1,)
