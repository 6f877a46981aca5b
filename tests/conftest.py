import json

import pytest
from hypothesis import settings

from bridge.runtime import retry
from bridge.sandbox.denodo import DenodoSimulator
from bridge.sandbox.purview import PurviewSimulator
from tests.support.world import AWKWARD, World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def world(tmp_path, monkeypatch):
    """The awkward estate and an empty catalog."""
    monkeypatch.setenv("NO_PROXY", "*")
    (tmp_path / "estate.json").write_text(json.dumps(AWKWARD))
    with DenodoSimulator(tmp_path / "estate.json") as denodo, PurviewSimulator(tmp_path) as purview:
        yield World(tmp_path, denodo, purview)


@pytest.fixture
def synced(world):
    world.sync()
    return world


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
