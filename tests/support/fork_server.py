"""Runs the bridge's commands in forks of a process that has already imported the large modules.

Those imports take longer than most commands do. Each command still has a process of its own, and exits as usual.
"""

import gc
import importlib
import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

MODULES = (
    "bridge.cli.run",
    "bridge.sources.denodo.postgresql",
    "bridge.sources.vql.reader",
    "azure.core.pipeline.transport",
    "azure.identity",
    "cryptography.x509",
    "javaproperties",
    "msal_extensions",
    "msgspec",
    "psycopg2",
    "pyapacheatlas.core",
    "pydantic.main",
    "pydantic.fields",
    "requests",
    "rich.progress",
    "sqlite3",
    "tenacity",
    "typer",
    "yaml",
)
STREAMS = ("stdin", "stdout", "stderr")

_idle_servers = []


def run_forked(arguments, input, cwd, environment, on_start=lambda pid: None):
    """Returns what `subprocess.run` would for `python -m bridge`, with its output captured as text."""
    server = _idle_servers.pop() if _idle_servers else _start_server()
    with tempfile.TemporaryDirectory() as folder:
        stdin, stdout, stderr = (Path(folder, stream) for stream in STREAMS)
        stdin.write_text(input)
        cwd = os.path.abspath(cwd or ".")
        job = {"arguments": arguments, "cwd": cwd, "environment": environment, "umask": _umask(), "folder": folder}
        print(json.dumps(job), file=server.stdin, flush=True)
        on_start(int(server.stdout.readline()))
        exit_code = int(server.stdout.readline())
        _idle_servers.append(server)
        return subprocess.CompletedProcess(arguments, exit_code, stdout.read_text(), stderr.read_text())


def _umask():
    """Python can read the mask only by replacing it."""
    umask = os.umask(0o077)
    os.umask(umask)
    return umask


def _start_server():
    """The server ends when its standard input closes, which is when the tests end."""
    # -P keeps this folder, whose modules could hide others, off the import path.
    return subprocess.Popen([sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _serve():
    for module in MODULES:
        importlib.import_module(module)
    gc.freeze()
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            _become_command(**json.loads(line))
            return
        print(child, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _become_command(arguments, cwd, environment, umask, folder):
    for descriptor, stream in enumerate(STREAMS):
        with open(Path(folder, stream), "rb" if stream == "stdin" else "ab") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    runpy.run_module("bridge", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _serve()
