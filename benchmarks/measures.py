"""Each measure runs whole commands on new servers, and gives its figures."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import requests
from requests.adapters import HTTPAdapter, Retry

from benchmarks.estates import CLASSIFICATION, SOURCES, add_column, make_estate, with_scanned_sources
from benchmarks.exports import measure_exports
from benchmarks.growth import measure_shapes
from benchmarks.load import BURST_SECONDS
from benchmarks.servers import running_servers, variables

IN_FLIGHT = 8
BRIDGE = [sys.executable, "-m", "bridge"]
NO_COLUMN_LINEAGE = "-Dlineage.columns=false"
ROLES = [{"name": name, "grants": [{"database": name, "privileges": ["connect", "execute"]}]} for name in SOURCES]
REPORTS = {
    "exposure": ["--classification", CLASSIFICATION],
    "access": ["--tag", "pii"],
    **{name: [] for name in ("unused", "sources", "coverage")},
}


def median_run(runs):
    return sorted(runs, key=lambda figures: figures["seconds"])[len(runs) // 2]


def timed(words, folder=None):
    """Runs a command, and returns its wall time, CPU time and peak memory."""
    with open(folder / "output" if folder else os.devnull, "w") as output:
        started = time.monotonic()
        process = subprocess.Popen(words, env=variables(), stdout=output, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed.\n{(folder / 'output').read_text()[-2000:] if folder else ''}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {
        "seconds": round(seconds, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "megabytes": round(megabytes),
    }


def run(servers, words):
    return timed(words, servers.config.parent) | server_figures(servers)


def server_figures(servers):
    counts = servers.counts()
    names = ("requests", "writes", "entities", "throttled", "queries", "view_queries", "most_in_flight")
    return {name: int(counts[name]) for name in names} | {
        "floor_seconds": round(counts["delay"] / IN_FLIGHT, 2),
        "writing_seconds": round(counts["last_write"] - counts["first_write"], 2),
    }


def sync(servers, *options):
    words = [*BRIDGE, "sync", "--config", servers.config, "--database", "*", f"-Dpurview.concurrency={IN_FLIGHT}"]
    return run(servers, [*words, *options])


def first_sync(views, *options, **load):
    """Returns the median of three first syncs."""
    runs = []
    for _ in range(3):
        with running_servers(make_estate(views), **load) as servers:
            runs.append(sync(servers, *options) | {"holdings": servers.holdings()})
    return median_run(runs)


def in_service():
    """Returns the median of three first syncs in a service whose Python and Java have already started."""
    runs = []
    for _ in range(3):
        with running_servers(make_estate(1000)) as servers, running_service(servers) as post:
            post({"databases": ["admin"], "dryRun": True})
            servers.counts()
            started = time.monotonic()
            post({"databases": ["*"]}).raise_for_status()
            runs.append({"seconds": round(time.monotonic() - started, 2)} | server_figures(servers))
    return median_run(runs)


@contextmanager
def running_service(servers):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    options = [f"-Dserver.port={port}", f"-Dserver.api-token={token}", "-Dserver.ssl.enabled=false", NO_COLUMN_LINEAGE]
    words = [*BRIDGE, "serve", "--config", servers.config, *options]
    with subprocess.Popen(words, env=variables(), stderr=subprocess.DEVNULL) as service, requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {token}"
        session.mount("http://", HTTPAdapter(max_retries=Retry(connect=20, backoff_factor=0.1, backoff_max=1)))
        try:
            yield lambda request: session.post(f"http://127.0.0.1:{port}/api/sync", json=request)
        finally:
            service.terminate()


def against(method, views):
    bridge = first_sync(views, NO_COLUMN_LINEAGE)
    with running_servers(make_estate(views)) as servers:
        baseline = run(servers, [sys.executable, "-m", "benchmarks.baselines", method, servers.config])
        if (holdings := servers.holdings()) != bridge["holdings"]:
            sys.exit(f"Baseline {method} made {json.dumps(holdings)}, and the bridge {json.dumps(bridge['holdings'])}.")
    return {"bridge": bridge, "baseline": baseline, "times_faster": round(baseline["seconds"] / bridge["seconds"], 1)}


def three_syncs(views):
    """Measures a first sync, an unchanged one, and one after a column is added, with every kind of lineage on."""
    estate = make_estate(views)
    with running_servers(estate) as servers:
        figures = {"first": sync(servers), "unchanged": sync(servers)}
        add_column(estate)
        servers.save(estate)
        return figures | {"one_column": sync(servers)}


def scale():
    small, large = three_syncs(1000), three_syncs(10_000)
    ratios = {step: round(large[step]["seconds"] / small[step]["seconds"], 1) for step in small}
    return {"1000": small, "10000": large, "times_longer": ratios}


def sensitive_data(views=10_000):
    """Measures a sync with no change, with and without `propagate`, and each report. The runs take turns."""
    estate = make_estate(views) | {"roles": ROLES}
    tables = with_scanned_sources(estate)
    with running_servers(estate) as servers:
        servers.scan(tables)
        (servers.config.parent / "rules.yaml").write_text(
            f"propagate: {{tags: [pii], classifications: [{CLASSIFICATION}]}}"
        )
        rules = "-Dbridge.rules=rules.yaml"
        sync(servers, rules)
        rounds = [_sensitive_round(servers, rules) for _ in range(3)]
    return {name: median_run([each[name] for each in rounds]) for name in rounds[0]}


def _sensitive_round(servers, rules):
    figures = {"plain": sync(servers), "propagating": sync(servers, rules)}
    for name, flags in REPORTS.items():
        options = ["--json", "--config", servers.config, rules, f"-Dpurview.concurrency={IN_FLIGHT}"]
        figures[name] = run(servers, [*BRIDGE, "report", name, *flags, *options])
        if name == "exposure" and '"markedBy": "propagation"' not in (servers.config.parent / "output").read_text():
            sys.exit("No scanned classification was propagated, so there is nothing to measure.")
    return figures


def under_quota(rate):
    """The bridge is not told the quota."""
    with running_servers(make_estate(1000), quota=rate) as servers:
        figures = sync(servers, NO_COLUMN_LINEAGE)
    return figures | {
        "used": round(figures["entities"] / (rate * (figures["writing_seconds"] + BURST_SECONDS)), 3),
        "share_throttled": round(figures["throttled"] / figures["requests"], 4),
    }


def quotas():
    """Measures both quotas in parallel, because both syncs mostly wait."""
    with ThreadPoolExecutor() as pool:
        return dict(zip(("25", "250"), pool.map(under_quota, (25, 250)), strict=True))


MEASURES = {
    "exports": measure_exports,
    "help": lambda: median_run([timed([*BRIDGE, "--help"]) for _ in range(5)]),
    "a": lambda: against("A", 1000),
    "b": lambda: against("B", 100),
    "service": in_service,
    "serialised": lambda: first_sync(1000, NO_COLUMN_LINEAGE, serialised=True),
    "scale": scale,
    "sensitive": sensitive_data,
    "quota": quotas,
    "shapes": measure_shapes,
}
