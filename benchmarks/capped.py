"""Runs the working directory's bridge under caps, and prints its exit code, CPU time and peak memory.

    python capped.py CPU_SECONDS BYTES MODULES OUTPUT ARGUMENT...

Imports take most of the start-up time, and vary by more than a small sync takes. So this imports the modules that
the file MODULES lists, and then measures a fork. Each run adds the modules that it needed to that file.
"""

import importlib
import json
import os
import resource
import runpy
import signal
import sys
from contextlib import suppress
from pathlib import Path


def main(cpu_seconds, memory, modules, output, *arguments):
    sys.path[0] = os.getcwd()
    for name in Path(modules).read_text().split():
        with suppress(ImportError):  # Some libraries register modules that have no file.
            importlib.import_module(name)
    if child := os.fork():
        _, status, usage = os.wait4(child, 0)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(json.dumps([os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, megabytes]))
        return
    _cap(int(cpu_seconds), int(memory))
    os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), sys.stdout.fileno())
    sys.argv = ["bridge", *arguments]
    try:
        runpy.run_module("bridge", run_name="__main__")
    finally:
        Path(modules).write_text(" ".join(sys.modules))


def _cap(cpu_seconds, memory):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds + 5))  # The first sends SIGXCPU.
    if sys.platform == "linux":  # macOS does not enforce this one.
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    signal.alarm(10 * cpu_seconds)  # This ends a run that hangs. A busy machine needs the margin.


if __name__ == "__main__":
    main(*sys.argv[1:])
