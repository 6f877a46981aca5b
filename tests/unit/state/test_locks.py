"""A run's hold on its databases."""

import multiprocessing
import os
import resource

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
