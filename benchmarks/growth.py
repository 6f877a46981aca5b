"""How the bridge's CPU time and memory grow when a shape gets ten times as large."""

import json
import signal
import subprocess
import sys
from functools import reduce
from operator import getitem
from pathlib import Path
from statistics import mean
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from benchmarks.servers import running_servers, variables
from benchmarks.shapes import SHAPES

GOAL = 12
CPU_CAP_SECONDS = 60
MEMORY_CAP_BYTES = 2 * 2**30
_MAX_ROUNDS = 3
_HERE = Path(__file__).absolute().parent


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float


class SyncFailed(Exception):
    """A sync went past a cap, or did not give the expected reply."""


class Bridge(NamedTuple):
    checkout: Path
    modules: Path
    """A file that lists the modules to import before the measuring starts."""


def measure_shapes(checkout, names):
    figures = {}
    for name in names or SHAPES:
        print(f"  {name}", file=sys.stderr, flush=True)
        shape = SHAPES[name]
        figures[name] = {"unit": shape.unit, "size": shape.size}
        try:
            with NamedTemporaryFile() as modules:
                figures[name] |= _growth(shape, Bridge(checkout or _HERE.parent, Path(modules.name)))
        except SyncFailed as failure:
            figures[name] |= {"met": False, "failure": str(failure)}
    return figures


def _growth(shape, bridge):
    """A shared machine's speed drifts, so the small runs surround the large one. A miss gets more rounds."""
    start_up, small, large = 1, shape.size, 10 * shape.size
    _cost(shape, start_up, bridge)  # This run only lists the modules.
    costs = {start_up: [], small: [], large: []}
    for _ in range(_MAX_ROUNDS):
        for size in (start_up, small, large, small):
            costs[size].append(_cost(shape, size, bridge))
        figures = compare(*(Cost(*map(mean, zip(*runs, strict=True))) for runs in costs.values()))
        if figures["met"]:
            break
    return figures | {"rounds": len(costs[large])}


def compare(start_up, small, large):
    """The goal is missed if the small size costs no more than start-up, because there is then no ratio to judge."""
    figures = {"met": True}
    for field, fixed, first, second in zip(Cost._fields, start_up, small, large, strict=True):
        times = round((second - fixed) / (first - fixed), 1) if first > fixed else None
        sizes = {"start_up": fixed, "small": first - fixed, "large": second - fixed}
        figures[field] = {name: round(value, 2) for name, value in sizes.items()} | {"times": times}
        figures["met"] &= times is not None and times <= GOAL
    return figures


def _cost(shape, size, bridge):
    """Runs a shape's syncs on new servers, and returns their total CPU time and their highest peak of memory."""
    # Java's start would drown the smaller sizes.
    with running_servers({"databases": []}, jdbc=False, delayed=False) as servers:
        try:
            costs = [_run(sync, servers, bridge) for sync in shape.syncs(size)]
        except SyncFailed as failure:
            raise SyncFailed(f"{size:,} {shape.unit}: {failure}") from None
    return Cost(sum(cost.cpu_seconds for cost in costs), max(cost.megabytes for cost in costs))


def _run(sync, servers, bridge):
    folder = servers.config.parent
    command = ["sync", "--json", "--config", servers.config, *sync.options]
    if isinstance(sync.source, str):
        (folder / "export.vql").write_text(sync.source)
        command.append(f"-Ddenodo.url=file:{folder / 'export.vql'}")
    else:
        servers.save(sync.source)
    if sync.rules:
        (folder / "rules.yaml").write_text(sync.rules)
        command.append(f"-Dbridge.rules={folder / 'rules.yaml'}")
    caps = str(CPU_CAP_SECONDS), str(MEMORY_CAP_BYTES)
    capped = [sys.executable, _HERE / "capped.py", *caps, bridge.modules, folder / "reply.json", *command]
    done = subprocess.run(capped, cwd=bridge.checkout, env=variables(), capture_output=True, text=True, check=True)
    code, cpu_seconds, megabytes = json.loads(done.stdout)
    if -code in (signal.SIGXCPU, signal.SIGALRM):
        raise SyncFailed(f"past the cap of {CPU_CAP_SECONDS} s")
    try:
        reply = json.loads((folder / "reply.json").read_bytes())
    except ValueError:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise SyncFailed(f"exit code {code} at {megabytes:.0f} MiB. {last_line}") from None
    _check(reply, {"status": "synced"} | sync.expected)
    return Cost(cpu_seconds, megabytes)


def _check(reply, expected):
    for key, wanted in expected.items():
        found = reduce(getitem, key.split("."), reply)
        found = len(found) if isinstance(found, list) else found
        if found != wanted:
            raise SyncFailed(f"{key} is {found}, not {wanted}. {reply.get('message') or ''}"[:300])
