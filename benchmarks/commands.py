"""Runs a whole command, and gives what it cost."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import requests
from requests.adapters import HTTPAdapter, Retry

from benchmarks.servers import variables

IN_FLIGHT = 8
BRIDGE = [sys.executable, "-m", "bridge"]


def median_run(runs):
    return sorted(runs, key=lambda figures: figures["seconds"])[len(runs) // 2]


def timed(words, folder=None, checkout=None):
    """Runs a command, and returns its wall time, CPU time and peak memory."""
    with open(folder / "output" if folder else os.devnull, "w") as output:
        started = time.monotonic()
        process = subprocess.Popen(words, cwd=checkout, env=variables(), stdout=output, stderr=subprocess.STDOUT)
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


def run(servers, words, checkout=None):
    return timed(words, servers.config.parent, checkout) | server_figures(servers)


def sync(servers, *options, checkout=None):
    """`checkout` is a folder with another release's code."""
    words = [*BRIDGE, "sync", "--config", servers.config, "--database", "*", f"-Dpurview.concurrency={IN_FLIGHT}"]
    return run(servers, [*words, *options], checkout)


def server_figures(servers):
    counts = servers.counts()
    names = ("requests", "writes", "entities", "throttled", "queries", "view_queries", "most_in_flight")
    return {name: int(counts[name]) for name in names} | {
        "floor_seconds": round(counts["delay"] / IN_FLIGHT, 2),
        "writing_seconds": round(counts["last_write"] - counts["first_write"], 2),
    }


class Service(requests.Session):
    def __init__(self):
        super().__init__()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.token, self.trust_env = secrets.token_hex(), False
        self.headers["Authorization"] = f"Bearer {self.token}"
        self.mount("http://", HTTPAdapter(max_retries=Retry(connect=20, backoff_factor=0.1, backoff_max=1)))

    def request(self, method, path, **options):
        return super().request(method, f"http://127.0.0.1:{self.port}{path}", **options)


@contextmanager
def running_service(servers, *options):
    with Service() as service:
        own = [f"-Dserver.port={service.port}", f"-Dserver.api-token={service.token}", "-Dserver.ssl.enabled=false"]
        words = [*BRIDGE, "serve", "--config", servers.config, *own, *options]
        with subprocess.Popen(words, env=variables(), stderr=subprocess.DEVNULL) as process:
            try:
                yield service
            finally:
                process.terminate()
