import gc
import json
import os
from contextlib import contextmanager

import pytest
from hypothesis import settings

from bridge.runtime import retry
from bridge.sandbox.denodo import DenodoSimulator
from bridge.sandbox.purview import PurviewSimulator
from tests.support.browser import running_browser
from tests.support.world import AWKWARD, SMALL_CONCURRENCY, World

os.environ["DATAHUB_TELEMETRY_ENABLED"] = "false"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Gives each xdist worker its own share of the cores.

    The bridge and the simulators are threads of one process. Passing the GIL between cores adds a third to a sync.
    """
    if hasattr(config, "workerinput") and hasattr(os, "sched_setaffinity"):
        worker = int(config.workerinput["workerid"].removeprefix("gw"))
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[worker % len(cores) :: config.workerinput["workercount"]])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the cases that are slow or exhaustive. Runs the quick tests last, so the workers end together."""
    seen = set()
    for item in (item for item in items if item.get_closest_marker("many_cases")):
        if (test := (item.path, item.originalname)) in seen:
            item.add_marker(pytest.mark.slow)
        seen.add(test)
    for item in items:
        cases = item.get_closest_marker("exhaustive_cases")
        if cases and any(text in item.callspec.id for text in cases.args):
            item.add_marker(pytest.mark.exhaustive)
    items.sort(key=lambda item: item.nodeid.startswith(("tests/unit/", "tests/sandbox/")))


def pytest_collection_finish():
    """Spares the garbage collector from scanning the imported modules again and again."""
    gc.freeze()


@contextmanager
def new_world(folder, concurrency):
    (folder / "estate.json").write_text(json.dumps(AWKWARD))
    with DenodoSimulator(folder / "estate.json") as denodo, PurviewSimulator(folder) as purview:
        yield World(folder, denodo, purview, concurrency)


@pytest.fixture
def world(tmp_path, monkeypatch, request):
    """The awkward estate and an empty catalog."""
    monkeypatch.setenv("NO_PROXY", "*")
    concurrency = None if request.node.get_closest_marker("default_concurrency") else SMALL_CONCURRENCY
    with new_world(tmp_path, concurrency) as world:
        yield world


@pytest.fixture(scope="session")
def first_sync(tmp_path_factory):
    """A stopped world after one sync of the awkward estate. Tests copy it, and never change it."""
    with pytest.MonkeyPatch.context() as patch, new_world(tmp_path_factory.mktemp("first-sync"), None) as world:
        patch.setenv("NO_PROXY", "*")
        world.sync()
    return world


@pytest.fixture
def synced(world, first_sync):
    """A world in step with the awkward estate. Its simulators have not yet recorded any call or query."""
    world.copy_from(first_sync)
    return world


@pytest.fixture(scope="session")
def postgresql():
    from tests.support.databases import running_postgresql  # Its clients are not among the product's dependencies.

    with running_postgresql() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    from tests.support.databases import running_mariadb

    with running_mariadb() as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with running_browser() as launched:
        yield launched


@pytest.fixture(params=["postgresql", "jdbc"])
def routed(world, request):
    world.use_route(request.param)
    return world


@pytest.fixture
def waits(monkeypatch):
    """The waits that retries would make, skipped."""
    asked, real = [], retry.delay
    monkeypatch.setattr(retry, "delay", lambda *arguments: asked.append(real(*arguments)) or 0.0)
    return asked
