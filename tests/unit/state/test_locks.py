"""A run's hold on its databases."""

import multiprocessing
import os
import resource
import subprocess
import sys

import pytest

from bridge.model.errors import Busy
from bridge.state.locks import hold_databases

PREFIX = "denodo://prod"


@pytest.fixture
def few_open_files():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_run_can_hold_more_databases_than_it_may_open_files(tmp_path, few_open_files):
    with hold_databases(tmp_path, PREFIX, [f"db{number}" for number in range(2000)]):
        with pytest.raises(Busy, match='holds "DB1999"'), hold_databases(tmp_path, PREFIX, ["other", "DB1999"]):
            pass
        with hold_databases(tmp_path, PREFIX, ["other", "all", "lock"]):
            pass
    with hold_databases(tmp_path, PREFIX, None):
        pass


def die_holding(state_dir):
    with hold_databases(state_dir, PREFIX, ["sales"]):
        os._exit(0)


def test_runs_leave_no_files_behind_even_if_they_die(tmp_path):
    holder = multiprocessing.get_context("fork").Process(target=die_holding, args=(tmp_path,))
    holder.start()
    holder.join()
    with hold_databases(tmp_path, PREFIX, ["sales"]):
        pass
    assert {path.name for path in tmp_path.glob("locks/*/*")} <= {"turn"}


def test_a_dead_holders_lock_is_freed_on_a_share_without_flock(tmp_path):
    program = (
        "import errno, fcntl, os, sys, pathlib\n"
        "def flock(*_): raise OSError(errno.ENOSYS, 'no flock here')\n"
        "fcntl.flock = flock\n"
        "from bridge.state.locks import hold_databases\n"
        "with hold_databases(pathlib.Path(sys.argv[1]), 'p', ['sales']): print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(Busy), hold_databases(tmp_path, "p", ["sales"]):
            pass
        holder.kill()
    with hold_databases(tmp_path, "p", ["sales"]):
        assert len(list(tmp_path.rglob("*.lock"))) == 1
