"""The command line, run as a user runs it."""

import json
import signal
import subprocess
import time

import pytest
import requests

from bridge.config.values import Values
from tests.support.world import COMMAND, Pause, command, environment, is_upsert


def test_flags_stand_in_for_the_request_and_override_it(world):
    done = world.command("sync", "--json", "-d", "sales", "--collection-id", "Denodo")
    assert (done.returncode, json.loads(done.stdout)["views"]["created"]) == (0, 10)
    assert "Written 41 of 41" in done.stderr
    world.drop_view("sales", "snapshot")
    request = '{"databases": ["sales"], "forceDeletion": true}'
    done = world.command("sync", "-", "--no-force-deletion", input=request)
    assert (done.returncode, "views/snapshot  (with 1 column)" in done.stdout) == (3, True)
    assert world.command("sync", "-", input=request).returncode == 0


@pytest.mark.parametrize(
    ("name", "flag"), [("sync", "--databases"), ("sync", "--drop-databases"), ("plan", "--dry-run")]
)
def test_a_removed_flag_is_refused(name, flag):
    done = command(name, flag, "sales")
    assert (done.returncode, "No such option" in done.stderr, flag in done.stderr) == (2, True, True)


@pytest.mark.parametrize(
    ("arguments", "variables", "exit_code", "code"),
    [
        ([], {}, 2, "invalid_request"),
        (["missing.json"], {}, 2, "invalid_request"),
        (["-d", "nowhere"], {}, 2, "unknown_database"),
        (["-d", "sales"], {"PURVIEW_ENDPOINT": ""}, 2, "invalid_settings"),
        (["-d", "sales"], {"DENODO_PASSWORD": "wrong"}, 1, "denodo_unreachable"),
        (["-d", "sales"], {"BRIDGE_STATE_DIR": "estate.json"}, 1, "state_unwritable"),
    ],
)
@pytest.mark.many_cases
def test_a_failure_has_its_exit_code_and_a_json_reply(world, arguments, variables, exit_code, code):
    done = world.command("sync", "--json", *arguments, **variables)
    assert (done.returncode, json.loads(done.stdout)["code"]) == (exit_code, code)


def test_plan_shows_a_diff_with_names_as_text_and_writes_nothing(synced):
    synced.view("sales", "orders")["description"] = "[red]new[/red]"
    synced.view("sales", "three_way")["dependsOn"].pop()
    synced.view("sales", "rates")["columns"].append({"name": "evil\x1b[2J\nline"})
    synced.drop_view("sales", "snapshot")
    before = synced.purview.stats()["writes"]
    done = synced.command("plan", "-d", "*")
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert {
        "~ view sales.orders",
        'description: (none) -> "[red]new[/red]"',
        "+ column sales.rates.evil\\x1b[2J\\nline",
        "- view sales.snapshot (1 column)",
        "inputs: - denodo://sandbox/sales/views/rates",
    } <= set(lines)
    assert lines[-1].startswith("A sync would halt")
    assert (done.returncode, synced.purview.stats()["writes"]) == (0, before)


def test_a_killed_sync_holds_its_database_only_while_it_lives(world):
    world.purview.before_call = pause = Pause(is_upsert)
    with subprocess.Popen([*COMMAND, "sync", "--config", world.config, "-d", "sales"], env=environment()) as process:
        assert pause.reached.wait(60)
        world.sync("sales", expect="busy")
        process.kill()
    pause.release()
    assert world.sync("sales")["status"] == "synced"


def test_the_log_file_rotates(world):
    variables = {"LOGGING_LEVEL": "debug", "LOGGING_FILE_MAX_SIZE": "1KB", "LOGGING_FILE_MAX_HISTORY": "2"}
    world.command("sync", "-d", "*", LOGGING_FILE_NAME="log/bridge.log", **variables)
    assert sorted(path.name for path in (world.folder / "log").iterdir()) == [
        "bridge.log",
        "bridge.log.1",
        "bridge.log.2",
    ]
    assert "Sync synced: 51 created" in (world.folder / "log/bridge.log").read_text()


def test_init_writes_a_start_with_its_own_prefix_and_never_overwrites(tmp_path):
    prefixes = set()
    for name in ("one", "two"):
        assert command("init", tmp_path / name).returncode == 0
        values = Values(tmp_path / name / "conf/application.properties", environ={})
        prefixes.add(values.text("prefix.qualified.name"))
        assert values.warnings == []
    assert len(prefixes - {None}) == 2
    done = command("plan", "conf/input.json", cwd=tmp_path / "one")
    assert (done.returncode, done.stderr.count("is not set")) == (2, 5)
    assert command("init", tmp_path / "one").returncode == 2


def test_the_sandbox_writes_settings_that_work_and_stops_cleanly(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "sandbox", "--dir", tmp_path, "--faults", "429=0.05"], env=environment()
    ) as process:
        try:
            while not (tmp_path / "sandbox.json").exists() and process.poll() is None:
                time.sleep(0.05)
            facts = json.loads((tmp_path / "sandbox.json").read_text())
            config = tmp_path / "application.properties"
            done = command("sync", "--config", config, "-d", "*", "--collection", facts["collectionId"])
            assert (done.returncode, "Warning" in done.stderr) == (0, False)
            entities = requests.get(f"{facts['purviewEndpoint']}/sandbox/entities", verify=facts["caFile"]).json()
            assert {entity["collectionId"] for entity in entities} == {facts["collectionId"]}
        finally:
            process.terminate()
    assert process.returncode == 0


def test_the_sandbox_does_not_overwrite_real_settings(tmp_path):
    (tmp_path / "application.properties").write_text("mine")
    assert command("sandbox", "--dir", tmp_path).returncode == 2
    assert (tmp_path / "application.properties").read_text() == "mine"


def test_the_demo_tells_its_story_and_ignores_settings_meant_for_real_servers(world):
    done = command("demo", "--route", "postgresql", cwd=world.folder, PURVIEW_ENDPOINT=world.purview.endpoint)
    assert [line[-3:] for line in done.stdout.splitlines() if "-> HTTP" in line] == ["200", "200", "409", "200"]
    assert ("Restored 4 assets" in done.stdout, "Warning" in done.stdout) == (True, False)
    assert (done.returncode, world.purview.stats()["requests"]) == (0, 0)


def test_a_sync_whose_terminal_hangs_up_stops_with_a_reply(world):
    world.purview.before_call = pause = Pause(is_upsert)
    arguments = ["sync", "--json", "-d", "*", "--config", world.config]

    def as_in_a_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.PIPE, env=environment(), preexec_fn=as_in_a_terminal
    ) as process:
        assert pause.reached.wait(60)
        process.send_signal(signal.SIGHUP)
        pause.release()
        assert json.load(process.stdout)["code"] == "stopped"
