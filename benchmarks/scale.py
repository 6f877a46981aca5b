"""Ordinary and quick syncs of large estates, with every kind of lineage on."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import median_run, running_service, server_figures, sync
from benchmarks.estates import add_column, make_estate
from benchmarks.servers import running_servers

RELEASE = "23ab300"
_ONLY_THE_RELEASE_NEEDS = ("apscheduler", "filelock")
_AS_THE_RELEASE_NEEDS = {"references_need_type_name": False}


def ordinary_syncs(servers):
    """The second sync has no change either. But only after it does the index know that the catalog is in step."""
    return {step: _noted(step, sync(servers)) for step in ("first", "second", "unchanged")}


def one_column(servers, estate):
    add_column(estate)
    servers.change(estate)
    figures = sync(servers, "--quick")
    if not figures["writes"]:
        sys.exit("The quick sync did not write the new column.")
    return _noted("one_column", figures)


def quick_in_service(servers):
    """Returns the median of five quick syncs, after one that starts Java."""
    runs = []
    with running_service(servers) as service:
        for _ in range(6):
            started = time.monotonic()
            service.post("/api/sync", json={"databases": ["*"], "quick": True}).raise_for_status()
            runs.append({"seconds": round(time.monotonic() - started, 2)} | server_figures(servers))
    return _noted("quick", median_run(runs[1:]))


def against_release(views=10_000):
    estate = make_estate(views)
    with running_servers(estate) as servers:
        figures = ordinary_syncs(servers) | {"quick": quick_in_service(servers)}
    with TemporaryDirectory() as checkout, running_servers(estate, quirks=_AS_THE_RELEASE_NEEDS) as servers:
        archive = subprocess.run(
            ["git", "archive", RELEASE], cwd=Path(__file__).parents[1], check=True, capture_output=True
        )
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=checkout, check=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", ".", "--constraint", "requirements.lock"]
        subprocess.run([*pip, *_ONLY_THE_RELEASE_NEEDS], cwd=checkout, check=True, stdout=sys.stderr)
        steps = ("release_first", "release_unchanged")
        return figures | {step: _noted(step, sync(servers, checkout=checkout)) for step in steps}


def measure_scale(sizes=(5000, 50_000)):
    figures = []
    for views in sizes:
        estate = make_estate(views)
        with running_servers(estate) as servers:
            figures.append(ordinary_syncs(servers) | {"one_column": one_column(servers, estate)})
    small, large = figures
    ratios = {step: round(large[step]["seconds"] / small[step]["seconds"], 1) for step in small}
    return {"small": small, "large": large, "times_longer": ratios}


def _noted(step, figures):
    """These measures take long, so each step is shown as it ends."""
    print(f"  {step}: {figures}", file=sys.stderr, flush=True)
    return figures
