"""The service takes jobs' events, and loses none."""

import gzip
import json
import threading
import time

import pytest
from openlineage.client.transport.http import HttpConfig, HttpTransport

from bridge.model.errors import BridgeError, Busy
from bridge.operations.jobs.worker import JobWorker
from bridge.sandbox.purview import Reply
from bridge.sources.jobs.documents import MAX_SENT_BYTES
from tests.support.jobs import (
    SPARK_EVENTS,
    add_scanned_table,
    event,
    job_name,
    jobs_in,
    scanned,
    spline_event,
    spline_plan,
    table,
)
from tests.support.service import serving, wait_for

RAW, CLEAN = table("raw"), table("clean")
SPARK = {"server.token.spark": "token-of-spark", "server.role.spark": "lineage"}
AS_SPARK = {"Authorization": "Bearer token-of-spark"}
SPLINE = AS_SPARK | {"Content-Type": "application/vnd.absa.spline.producer.v1.1+json", "Content-Encoding": "gzip"}


def post(served, body, **options):
    return served.call("POST", "/api/v1/lineage", headers=AS_SPARK, json=body, **options)


def test_both_protocols_reach_the_catalog_and_no_password_is_anywhere(synced, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    for name in ("customers", "orders", "revenue"):
        add_scanned_table(synced, name)
    with serving(synced, **SPARK) as served:
        auth = {"type": "api_key", "apiKey": "token-of-spark"}
        config = {"url": served.url, "verify": str(served.certificate), "compression": "gzip", "auth": auth}
        transport = HttpTransport(HttpConfig.from_dict(config))
        for each in SPARK_EVENTS:
            body, headers = gzip.compress(json.dumps(each).encode()), AS_SPARK | {"Content-Encoding": "gzip"}
            assert served.call("POST", "/api/v1/lineage", headers=headers, data=body).status_code == 201
        assert transport.emit(stock_event()).status_code == 201

        status = served.call("HEAD", "/spline/status", headers=AS_SPARK)
        assert (status.status_code, status.headers["ABSA-Spline-API-Version"]) == (200, "1.1")
        plan = spline_plan("jdbc:postgresql://pg.example.com/shop?user=etl&password=hunter2")
        for path, body, reply in (("plans", plan, plan["id"]), ("events", [spline_event()], {"accepted": 1})):
            packed = gzip.compress(json.dumps(body).encode())
            assert served.call("POST", f"/spline/execution-{path}", headers=SPLINE, data=packed).json() == reply
        wait_for(lambda: served.call("GET", "/api/jobs").json()["waiting"] == 0)
        problems = served.call("GET", "/api/jobs").json()["problems"]
        assert [problem["unlinked"] for problem in problems] == [["file /data/gold/revenue"]]
        run = wait_for(lambda: [run for run in served.call("GET", "/api/runs").json()["runs"] if run["kind"] == "jobs"])
        assert run[0]["caller"] == "jobs"
    assert len(jobs_in(synced)) == 4
    assert (scanned("orders"), "tax", scanned("revenue"), "total") in synced.column_edges()
    files = [served.log, *(file for file in (synced.folder / "var").rglob("*") if file.is_file())]
    assert b"hunter2" not in b"".join([json.dumps(synced.entities()).encode(), *(file.read_bytes() for file in files)])


def stock_event():
    from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState

    return RunEvent(
        eventType=RunState.COMPLETE,
        eventTime="2026-03-01T02:00:00+00:00",
        run=Run("0f8fad5b-d9cb-469f-a165-70867728950e"),
        job=Job("airflow", "dag.task"),
        inputs=[InputDataset(**table("orders"))],
        outputs=[OutputDataset(**table("revenue"))],
    )


def test_a_jobs_token_may_do_nothing_else_and_bad_input_gets_its_status(synced):
    good = event([RAW], CLEAN)
    with serving(synced, **SPARK, **{"jobs.max-queue": 5}) as served:
        for method, path in (("GET", "/api/runs"), ("GET", "/api/jobs"), ("GET", "/metrics"), ("POST", "/api/sync")):
            assert served.call(method, path, headers=AS_SPARK).status_code == 403
        assert served.call("POST", "/api/v1/lineage", role="read", json=good).status_code == 403
        assert served.call("POST", "/api/v1/lineage", headers={"Authorization": ""}, json=good).status_code == 401
        assert post(served, good | {"plan": "x" * (MAX_SENT_BYTES - 1000)}).status_code == 201
        assert post(served, good | {"plan": "x" * MAX_SENT_BYTES}).status_code == 413
        full = post(served, [good] * 6)
        assert (full.status_code, full.headers["Retry-After"]) == (429, "10")
        mixed = post(served, [good | {"eventTime": 3}, event([RAW], CLEAN, job="other")])
        assert (mixed.status_code, "$.eventTime" in mixed.json()["message"]) == (400, True)
        unknown = served.call("POST", "/spline/execution-events", headers=AS_SPARK, json=[spline_event()])
        assert (unknown.status_code, "$.planId" in unknown.json()["message"]) == (400, True)
        wait_for(lambda: len(jobs_in(synced)) == 2)


def test_events_that_are_queued_at_a_kill_are_written_after_the_restart(synced):
    synced.purview.before_call = lambda _: Reply(503)
    names = [f"job {number}" for number in range(30)]
    with serving(synced, **SPARK) as served:
        for name in names:
            assert post(served, event([RAW], CLEAN, job=name)).status_code == 201
        served.process.kill()
        served.process.wait()
    synced.purview.before_call = None
    assert jobs_in(synced) == {}
    with serving(synced):
        wait_for(lambda: jobs_in(synced).keys() == {job_name(CLEAN, name) for name in names})


@pytest.fixture
def worker(synced, monkeypatch):
    """Its clock moves only when the test says so."""
    synced.overrides["jobs.max-queue"] = "3"
    worker, started, real_monotonic = JobWorker(synced.settings(), threading.Event()), time.time(), time.monotonic
    worker.seconds = 0
    clock = type(
        "Clock", (), {"time": lambda: started + worker.seconds, "monotonic": lambda: real_monotonic() + worker.seconds}
    )
    for module in ("worker", "writing"):
        monkeypatch.setattr(f"bridge.operations.jobs.{module}.time", clock)
    return worker


def test_the_runs_of_an_unchanged_job_cost_one_write_a_minute_and_no_entry_in_the_history(synced, worker):
    for day in range(1, 26):
        worker.intake.take_openlineage([event([RAW], CLEAN, day=day, kind=kind) for kind in ("START", "COMPLETE")])
        worker.turn()
        worker.seconds += 5
        if day == 1:
            synced.purview.calls.clear()
    assert (sum(call.is_write for call in synced.purview.calls), synced.attribute(job_name(CLEAN), "lastRunId")) == (
        2,
        "run-25",
    )
    assert synced.command("runs").stdout.count("applied") == 1


def test_it_keeps_trying_while_the_catalog_is_down_and_then_has_room_again(synced, worker):
    synced.purview.before_call = lambda _: Reply(403)
    worker.intake.take_openlineage([event([RAW], CLEAN, job=name) for name in "abc"])
    worker.turn()
    with pytest.raises(Busy):
        worker.intake.take_openlineage(event([RAW], CLEAN))
    assert "403" in worker.problem
    synced.purview.before_call, worker.seconds = None, 60
    worker.turn()
    assert (len(jobs_in(synced)), worker.problem, worker.intake.take_openlineage(event([RAW], CLEAN))) == (3, None, 1)


def test_the_service_links_a_table_that_appears_later(synced, worker):
    worker.intake.take_openlineage(event([RAW], CLEAN))
    worker.turn()
    add_scanned_table(synced, "raw")
    worker.seconds = 20
    worker.turn()
    assert synced.linked(job_name(CLEAN), "inputs") == [scanned("raw")]


def test_no_event_is_accepted_into_a_store_that_was_deleted(synced, worker):
    worker.intake.take_openlineage(event([RAW], CLEAN, job="before"))
    worker.store.file.unlink()
    with pytest.raises(BridgeError, match="cannot be used"):
        worker.intake.take_openlineage(event([RAW], CLEAN))
    worker.intake.take_openlineage(event([RAW], CLEAN))
    worker.turn()
    assert list(jobs_in(synced)) == [job_name(CLEAN)]
