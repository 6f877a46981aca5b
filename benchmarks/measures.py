"""Each measure runs whole commands on new servers, and gives its figures."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import BRIDGE, IN_FLIGHT, median_run, run, running_service, server_figures, sync, timed
from benchmarks.console import measure_console
from benchmarks.estates import CLASSIFICATION, SOURCES, make_estate, with_scanned_sources
from benchmarks.exports import measure_exports
from benchmarks.growth import measure_shapes
from benchmarks.jobs import measure_jobs
from benchmarks.load import BURST_SECONDS
from benchmarks.scale import against_release, measure_scale
from benchmarks.scans import measure_kafka, measure_scans
from benchmarks.servers import running_servers

NO_COLUMN_LINEAGE = "-Dlineage.columns=false"
ROLES = [{"name": name, "grants": [{"database": name, "privileges": ["connect", "execute"]}]} for name in SOURCES]
REPORTS = {
    "exposure": ["--classification", CLASSIFICATION],
    "access": ["--tag", "pii"],
    **{name: [] for name in ("unused", "sources", "coverage")},
}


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
        with running_servers(make_estate(1000)) as servers, running_service(servers, NO_COLUMN_LINEAGE) as service:
            service.post("/api/sync", json={"databases": ["admin"], "dryRun": True})
            servers.counts()
            started = time.monotonic()
            service.post("/api/sync", json={"databases": ["*"]}).raise_for_status()
            runs.append({"seconds": round(time.monotonic() - started, 2)} | server_figures(servers))
    return median_run(runs)


def against(method, views):
    bridge = first_sync(views, NO_COLUMN_LINEAGE)
    runs = []
    for _ in range(3 if method == "C" else 1):
        with running_servers(make_estate(views)) as servers:
            runs.append(run(servers, [sys.executable, "-m", "benchmarks.baselines", method, servers.config]))
            if (made := servers.holdings()) != bridge["holdings"]:
                sys.exit(f"Baseline {method} made {json.dumps(made)}, and the bridge {json.dumps(bridge['holdings'])}.")
    baseline = median_run(runs)
    return {"bridge": bridge, "baseline": baseline, "times_faster": round(baseline["seconds"] / bridge["seconds"], 2)}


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


def snapshots(views=10_000):
    """Measures a save beside a sync with no change, and a load beside a first sync."""

    def snapshot(servers, *words):
        return run(
            servers, [*BRIDGE, "snapshot", *words, "--config", servers.config, f"-Dpurview.concurrency={IN_FLIGHT}"]
        )

    with TemporaryDirectory() as folder:
        file = Path(folder, "catalog.jsonl")
        with running_servers(make_estate(views)) as servers:
            figures = {"first": sync(servers), "unchanged": sync(servers), "save": snapshot(servers, "save", file)}
            holdings = servers.holdings()
        with running_servers(make_estate(0)) as servers:
            figures |= {step: snapshot(servers, "load", file, "--apply") for step in ("load", "load_again")}
            if servers.holdings() != holdings:
                sys.exit(f"The load made {servers.holdings()}, and the sync {holdings}.")
        return figures | {"file_megabytes": round(file.stat().st_size / 2**20)}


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
    "c": lambda: against("C", 1000),
    "a": lambda: against("A", 1000),
    "b": lambda: against("B", 100),
    "service": in_service,
    "serialised": lambda: first_sync(1000, NO_COLUMN_LINEAGE, serialised=True),
    "release": against_release,
    "scale": measure_scale,
    "sensitive": sensitive_data,
    "snapshots": snapshots,
    "scans": measure_scans,
    "kafka": measure_kafka,
    "jobs": measure_jobs,
    "console": measure_console,
    "quota": quotas,
    "shapes": measure_shapes,
}
