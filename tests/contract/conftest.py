"""Each test here runs against the simulators, and against the Atlas in ATLAS_TEST_URL."""

import json
import os

import pytest

from bridge.catalog.http import Http
from bridge.sandbox.denodo import DenodoSimulator
from bridge.sandbox.purview import AtlasSimulator, PurviewSimulator, Quirks
from tests.support.atlas.client import RealAtlas
from tests.support.data_map import install_test_types
from tests.support.world import AWKWARD, World

ATLAS = ["simulated-atlas", "real-atlas"]


def serve(kind, folder, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    if kind != "real-atlas":
        soft = Quirks(soft_delete=True)
        with AtlasSimulator(folder) if kind in ATLAS else PurviewSimulator(folder, quirks=soft) as simulator:
            install_test_types(simulator)
            yield simulator
        return
    if not (url := os.environ.get("ATLAS_TEST_URL")):
        pytest.skip("needs a real Atlas: run bin/test-atlas, or set ATLAS_TEST_URL")
    install_test_types(RealAtlas(url))
    atlas, send = RealAtlas(url), Http._send

    def overheard(http, request):
        answer = send(http, request)
        atlas.overhear(request, answer.body)
        return answer

    monkeypatch.setattr(Http, "_send", overheard)
    yield atlas
    atlas.clean_up()


@pytest.fixture(params=["simulated-purview", *ATLAS])
def catalog(request, tmp_path, monkeypatch):
    yield from serve(request.param, tmp_path, monkeypatch)


@pytest.fixture(params=ATLAS)
def atlas(request, tmp_path, monkeypatch):
    """For what the fact sheet says that Purview does otherwise."""
    yield from serve(request.param, tmp_path, monkeypatch)


def world_on(catalog, folder):
    (folder / "estate.json").write_text(json.dumps(AWKWARD))
    with DenodoSimulator(folder / "estate.json") as denodo:
        world = World(folder, denodo, catalog)
        world.overrides["atlas.type-prefix"] = "contract_denodo"
        yield world


@pytest.fixture
def world(atlas, tmp_path):
    yield from world_on(atlas, tmp_path)


@pytest.fixture
def any_world(catalog, tmp_path):
    """On Purview too."""
    yield from world_on(catalog, tmp_path)
