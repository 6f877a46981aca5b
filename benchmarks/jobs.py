"""Measures how fast the service accepts jobs' events while it runs a sync, and what their runs cost in writes."""

import asyncio
import json
import time
from datetime import UTC, datetime
from itertools import count

from tornado.tcpclient import TCPClient

from benchmarks.commands import running_service
from benchmarks.estates import make_estate
from benchmarks.servers import running_servers
from tests.support.jobs import SPARK_EVENTS

SENDERS = 32
JOBS = 100
QUIET_SECONDS = 110
_RUNS = count()
EVENT = next(each for each in SPARK_EVENTS if each["eventType"] == "COMPLETE" and each["outputs"])


def body_of(number, jobs):
    """A real event of Spark's, as a new run of one of the jobs."""
    own = {"run": EVENT["run"] | {"runId": f"run-{number}"}, "job": EVENT["job"] | {"name": f"job-{number % jobs}"}}
    return json.dumps(EVENT | own | {"eventTime": datetime.now(UTC).isoformat()}).encode()


async def send_until(service, is_done, waits):
    """One connection, kept open. It uses no HTTP client, because that would take the service's share of the cores."""
    stream = await TCPClient().connect("127.0.0.1", service.port)
    while not is_done():
        body, started = body_of(next(_RUNS), JOBS), time.monotonic()
        head = f"POST /api/v1/lineage HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {service.token}\r\n"
        await stream.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        reply = await stream.read_until(b"}")
        assert reply.startswith(b"HTTP/1.1 201"), reply
        waits.append(time.monotonic() - started)
    stream.close()


async def during_a_sync(service):
    started, waits = time.monotonic(), []
    sync = asyncio.create_task(asyncio.to_thread(service.post, "/api/sync", json={"databases": ["*"]}))
    await asyncio.gather(*(send_until(service, sync.done, waits) for _ in range(SENDERS)))
    sync.result().raise_for_status()
    seconds = time.monotonic() - started
    return {
        "events": len(waits),
        "sync_seconds": round(seconds, 1),
        "per_second": round(len(waits) / seconds),
        "slowest_hundredth_seconds": round(sorted(waits)[len(waits) * 99 // 100], 2),
    }


def measure_jobs():
    with running_servers(make_estate(1000)) as servers, running_service(servers) as service:
        service.post("/api/sync", json={"databases": ["admin"], "dryRun": True})
        figures = asyncio.run(during_a_sync(service))
        while service.get("/api/jobs").json()["waiting"]:
            time.sleep(1)
        if (processes := service.get("/api/jobs").json()["processes"]) != JOBS:
            raise SystemExit(f"The service has {processes} processes for {JOBS} jobs.")
        servers.counts()
        for _ in range(QUIET_SECONDS):
            service.post("/api/v1/lineage", data=body_of(next(_RUNS), 1)).raise_for_status()
            time.sleep(1)
        return figures | {"unchanged_runs": QUIET_SECONDS, "unchanged_writes": int(servers.counts()["writes"])}
