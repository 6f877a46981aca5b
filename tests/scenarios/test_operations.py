"""The service as an operator runs it: background runs, roles, the schedule, metrics, logs and its OpenAPI document."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest
import requests
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from prometheus_client.parser import text_string_to_metric_families

from bridge.config.schedule import ScheduleSettings, read_schedule
from bridge.config.server import read_server
from bridge.config.values import Values
from bridge.model.errors import SettingsError
from bridge.operations.service import Service
from bridge.sandbox.purview import Reply
from bridge.state.history import History
from bridge.web.access import Access
from bridge.web.app import create_app
from tests.support.api import client as open_client
from tests.support.paths import ROOT
from tests.support.service import TOKENS, WITH_TOKENS, serving, wait_for
from tests.support.world import Pause, environment, is_upsert, once, view_name

ALL = {"databases": ["*"]}
ASYNC = {"Prefer": "wait=1, respond-async"}


def app_client(world):
    world.save()
    server = read_server(Values(world.config, WITH_TOKENS, environ={}))
    return create_app(Service(world.settings(), ScheduleSettings()), Access(server)).test_client()


def bearer(role):
    return {"Authorization": f"Bearer {TOKENS[role]}"}


def test_a_background_run_has_an_address_and_progress_and_can_be_cancelled(world):
    world.purview.before_call = pause = Pause(is_upsert)
    with serving(world) as served:
        accepted = served.call("POST", "/api/sync", headers=ASYNC, json=ALL | {"ticket": "CHG-1"})
        address, run = accepted.headers["Location"], accepted.json()["id"]
        assert (accepted.status_code, address, pause.reached.wait(60)) == (202, f"/api/runs/{run}", True)
        found = served.call("GET", address).json()
        assert (found["status"], found["progress"]["step"], found["caller"]) == ("running", "writing", "dora")
        assert served.call("POST", f"{address}/cancel", "read").status_code == 403
        assert served.call("POST", f"{address}/cancel", "sync").status_code == 202
        pause.release()
        found = served.ended(run)
        assert (found["status"], found["reply"]["code"], found["ticket"]) == ("partial", "stopped", "CHG-1")
        assert served.call("POST", f"{address}/cancel").status_code == 409
        changes = served.call("GET", f"{address}/changes").json()["changes"]
        assert {change["asset"] for change in changes if change["applied"]} == world.guids().keys()
        assert served.call("POST", "/api/sync", json=ALL).json()["status"] == "synced"


def test_stopping_the_service_ends_a_background_run_with_a_report(world):
    world.purview.before_call = pause = Pause(is_upsert)
    with serving(world) as served:
        served.call("POST", "/api/sync", headers=ASYNC, json=ALL)
        assert pause.reached.wait(60)
        served.process.terminate()
        with pytest.raises(subprocess.TimeoutExpired):
            served.process.wait(1.5)
        pause.release()
        served.process.wait(60)
    (run,) = json.loads(world.command("runs", "--json").stdout)["runs"]
    assert (run["status"], run["code"]) == ("partial", "stopped")


def test_fifty_requests_for_one_database_give_no_duplicate_and_no_error_while_health_answers(world):
    with serving(world) as served, ThreadPoolExecutor(50) as pool:
        calls = [pool.submit(served.call, "POST", "/api/sync", json={"databases": ["sales"]}) for _ in range(50)]
        health = []
        while not all(call.done() for call in calls):
            health.append(served.call("GET", "/health").status_code)
        replies = [call.result().json() for call in calls]
        assert len(served.call("GET", "/api/runs?limit=100").json()["runs"]) == 50
    assert (set(health), {reply["status"] for reply in replies}) == ({200}, {"synced", "busy"})
    assert len(world.purview.entities()) == len(world.guids())
    assert sum(reply["views"]["created"] for reply in replies) == len(world.database("sales")["views"])


@pytest.mark.parametrize(
    ("request_keys", "least"),
    [
        ({"dryRun": True, "forceDeletion": True}, "read"),
        ({}, "sync"),
        ({"forceDeletion": True}, "delete"),
        ({"rebind": True}, "delete"),
    ],
)
def test_each_request_needs_its_role(world, request_keys, least):
    client, roles = app_client(world), list(TOKENS)
    answers = [client.post("/api/sync", json=ALL | request_keys, headers=bearer(role)).status_code for role in roles]
    assert answers == [403] * roles.index(least) + [200] * (3 - roles.index(least))


def test_a_deletion_is_restored_through_the_api_by_the_role_that_may_delete(synced):
    synced.drop_view("sales", "snapshot")
    path = f"/api/runs/{synced.sync(forceDeletion=True)['runId']}/restore"
    client = app_client(synced)
    assert client.post(path, headers=bearer("sync")).status_code == 403
    reply = client.post(path, headers=bearer("delete")).json
    assert view_name("sales", "snapshot") in reply["restoredAssets"]
    assert client.get(f"/api/runs/{reply['runId']}", headers=bearer("read")).json["reply"] == reply


def test_every_route_but_the_public_ones_needs_a_token_or_a_session(world):
    client = app_client(world)
    open_to_all = {
        "/health",
        "/ready",
        "/openapi.json",
        "/",
        "/console/sign-in",
        "/console/sso",
        "/console/sso/callback",
    }
    for rule in client.application.url_map.iter_rules():
        if rule.rule not in open_to_all and "static" not in rule.rule:
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                answer = client.open(rule.rule.replace("<run>", "1"), method=method)
                assert answer.status_code == 401 or answer.location.startswith("/console/sign-in"), rule


def test_a_form_needs_its_csrf_token_and_the_role(synced):
    synced.drop_view("sales", "snapshot")
    path = f"/console/runs/{synced.sync(expect='halted')['runId']}/approve"
    client = app_client(synced)
    client.post("/console/sign-in", data={"token": TOKENS["sync"]})
    csrf = re.search('name="csrf" value="(.*?)"', client.get("/console/").text)[1]
    for data, headers, words in (
        ({}, {}, "outdated"),
        ({"csrf": csrf}, {"Sec-Fetch-Site": "cross-site"}, "another site"),
        ({"csrf": csrf, "delete": "on"}, {}, "needs the role"),
    ):
        answer = client.post(path, data=data, headers=headers)
        assert (answer.status_code, words in answer.text) == (403, True)
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]


def test_metrics_count_the_command_lines_syncs_too(world, waits):
    world.purview.before_call = once(lambda call: Reply(429, {}), is_upsert)
    created = world.sync("sales")["views"]["created"]
    world.drop_view("sales", "snapshot")
    world.sync("sales", expect="halted")
    page = app_client(world).get("/metrics", headers=bearer("read")).text
    found = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }
    assert abs(found["bridge_last_success_timestamp_seconds", "sales"] - datetime.now().timestamp()) < 300
    assert found["bridge_changes_total", "created"] == len(world.guids()) - 1 > created
    assert (found["bridge_catalog_throttled_total",], found["bridge_runs_total", "halted"]) == (1, 1)
    assert found["bridge_obsolete_assets", "sales"] == 2


def test_a_broken_history_is_not_ready_but_alive(synced):
    client = app_client(synced)
    assert client.get("/ready").status_code == 200
    (synced.folder / "var/history.sqlite3").write_text("not a database" * 100)
    assert (client.get("/ready").status_code, client.get("/health").status_code) == (503, 200)
    assert str(synced.folder) not in client.get("/ready").text


def test_json_logs_carry_the_run_and_the_correlation_id(world):
    world.purview.before_call = once(lambda call: Reply(503, {}, {"x-ms-correlation-request-id": "c-1"}), is_upsert)
    done = world.command("sync", "-d", "*", "--json", "-Dlogging.format=json")
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    notice, *lines = lines
    assert "readable by you alone" in notice["message"]
    assert {line["runId"] for line in lines} == {json.loads(done.stdout)["runId"]}
    assert [line["level"] for line in lines if line.get("correlationId") == "c-1"] == ["warning"]


@pytest.mark.slow
def test_scheduled_syncs_never_overlap_and_can_be_paused_across_a_restart(world):
    jobs = {f"schedule.cron.{name}": "* * * * * *" for name in "ab"}
    jobs |= {f"schedule.request.{name}": json.dumps(ALL) for name in "ab"}
    world.purview.before_call = pause = Pause(is_upsert)

    def runs():
        return served.call("GET", "/api/runs").json()["runs"]

    with serving(world, **jobs) as served:
        assert pause.reached.wait(60)
        with pytest.raises(subprocess.TimeoutExpired):
            served.process.wait(2.5)
        assert len(runs()) == 1
        pause.release()
        wait_for(lambda: {run["caller"] for run in runs() if run["status"] == "synced"} == {"schedule:a", "schedule:b"})
        assert served.call("POST", "/api/schedule/pause", "sync").json()["paused"]
        assert "busy" not in {run["status"] for run in runs()}
    with serving(world, **jobs) as served:
        before = len(runs())
        wait_for(lambda: served.log.read_text().count("is paused") >= 2)
        assert len(runs()) == before
        served.call("POST", "/api/schedule/resume", "sync")
        wait_for(lambda: len(runs()) > before)


@pytest.mark.parametrize(
    ("defines", "words"),
    [
        ({"schedule.cron.a": "0 25 * * *", "schedule.request.a": '{"databases": ["x"]}'}, "no cron expression"),
        ({"schedule.cron.a": "0 2 * * *"}, "has no request"),
        ({"schedule.request.a": "input.json"}, "schedule.cron.a is not"),
        ({"schedule.cron.a": "0 2 * * *", "schedule.request.a": '{"database": []}'}, 'Did you mean "databases"'),
        ({"schedule.time-zone": "Europe/Madrit"}, "Europe/Madrid"),
        ({"server.token.a": "t", "server.role.a": "admin"}, "read, sync, delete"),
        ({"server.token.a": "t", "server.api-token": "t"}, "same as another"),
        ({"server.role.a": "read"}, "server.token.a is not"),
        ({"server.api-token": "FILE(missing)"}, "missing, which cannot be read"),
    ],
)
def test_bad_settings_are_named(world, defines, words):
    values = Values(world.config, defines, environ={})
    read_schedule(values), read_server(values)
    with pytest.raises(SettingsError, match=words):
        values.check()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_secret_can_come_from_a_file_however_it_was_saved(world, encoding):
    (world.folder / "secret").write_text(f"{world.denodo.password}\r\n", encoding, newline="")
    world.overrides["denodo.password"] = "FILE(secret)"
    assert world.settings().denodo.password == world.denodo.password


def test_a_client_certificate_can_be_required(world):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=caller")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2099, 1, 1))
    pem = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (world.folder / "ca.pem").write_bytes(pem)
    (both := world.folder / "caller.pem").write_bytes(pem + secret)
    with serving(world, **{"server.ssl.client-ca": "ca.pem"}) as served:
        with pytest.raises(requests.ConnectionError):
            served.call("GET", "/health")
        port, token = served.url.rpartition(":")[2], TOKENS["sync"]
        options = {"SERVER_PORT": port, "SERVER_API_TOKEN": token, "input": json.dumps(ALL)}
        assert world.command("trigger", "-", "--client-cert", both, **options).returncode == 0


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_mismatch_with_the_document(synced):
    synced.drop_view("sales", "snapshot")
    run = synced.sync(forceDeletion=True)["runId"]
    (synced.folder / "schemathesis.toml").write_text(
        f'[dictionaries.runs]\nvalues = ["{run}"]\n'
        '[parameters]\n"path.run" = { dictionary = "runs", probability = 0.5 }\n'
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with serving(synced) as served:
        words = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{served.url}/openapi.json",
            "--checks",
            checks,
        ]
        words += ["--tls-verify", served.certificate, "--header", f"Authorization: Bearer {TOKENS['delete']}"]
        words += ["--seed", "1", "--max-examples", "15", "--phases", "examples,coverage,fuzzing", "--no-color"]
        done = subprocess.run(words, cwd=synced.folder, env=environment(), capture_output=True, text=True)
    assert (done.returncode, "Tested: 24" in done.stdout) == (0, True), done.stdout[-6000:] + done.stderr


def console_page(world, reply, query=""):
    client = app_client(world)
    client.post("/console/sign-in", data={"token": TOKENS["delete"]})
    return client.get(f"/console/runs/{reply['runId']}{query}").text


def test_an_approval_shows_the_overrides_that_it_carries_and_no_credential(synced):
    synced.edit(view_name("sales", "snapshot"), "userDescription", "See postgresql://bob:canary@db/x")
    synced.drop_view("sales", "snapshot")
    reply = synced.sync(dryRun=True, rebind=True, maxDeletions=999, expect="planned")
    page = console_page(synced, reply, "?q=sales.snapshot")
    assert all(
        text in page
        for text in (
            "Accept the server&#39;s new address",
            "Most assets to delete: 999",
            "Approve and sync",
            "postgresql://***@db/x",
        )
    )
    assert b"canary" not in (synced.folder / "var/history.sqlite3").read_bytes()


@pytest.mark.parametrize(
    ("setting", "words"), [({"deletion.allowed": "false"}, "forbids"), ({"deletion.max-deletions": "1"}, "limit")]
)
def test_a_plan_that_another_guard_would_halt_is_not_offered(synced, setting, words):
    synced.overrides |= setting
    synced.drop_view("sales", "snapshot")
    page = console_page(synced, synced.sync(expect="halted"))
    assert (words in page, "Approve and sync" in page) == (True, False)


def test_a_plan_that_the_history_holds_only_in_part_is_not_offered(synced, monkeypatch):
    add = History.add_changes

    def add_one(history, run, changes):
        add(history, run, [next(changes)])
        raise OSError("The disk is full")

    monkeypatch.setattr(History, "add_changes", add_one)
    synced.drop_view("sales", "snapshot")
    assert "Approve and sync" not in console_page(synced, synced.sync(expect="halted"))


def test_the_shipped_alert_rules_use_only_metrics_that_the_service_has(synced):
    (group,) = yaml.safe_load((ROOT / "deploy/prometheus-rules.yaml").read_text())["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"\bbridge_\w+", rule["expr"])}
    served = set(re.findall(r"^bridge_\w+", open_client(synced).get("/metrics").text, re.MULTILINE))
    assert set() < used <= served
