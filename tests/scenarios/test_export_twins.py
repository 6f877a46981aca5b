"""Denodo's own exports, against the estates that were derived from them."""

import json
import re
from functools import partial

import pytest

from bridge.sandbox.purview import AtlasSimulator
from bridge.sources.vql.export import read_export
from tests.support.estates import FIGURES, name_of
from tests.support.exports import CANARY, SHARED, sync_export, twin
from tests.support.paths import shared_file
from tests.support.world import PREFIX, World, codes, command, total


def _whole_twin(name, export):
    """The shared estates leave out the web services and the policies, which the exports have."""
    estate, services = twin(name), {database.name: database.services for database in read_export(export).databases}
    for database in estate["databases"]:
        database["webservices"] = [
            {
                "name": service.name,
                "folder": service.folder,
                "description": service.description,
                "columns": [[*view, column] for view, columns in service.published for column in columns],
            }
            for service in services.get(database["name"], ())
        ]
    policies = re.finditer(r"CREATE OR REPLACE GLOBAL_SECURITY_POLICY (\w+)[^;]+;", export.read_text("utf-8"))
    return estate | {"policies": [{"name": policy[1], "vql": policy[0]} for policy in policies]}


def _assert_they_settle(world, name, first):
    export = shared_file(f"vql/{name}.vql")
    world.estate = _whole_twin(name, export)
    turns = [world.sync, partial(sync_export, world, export)][:: 1 if first == "server" else -1]
    turns[0]()
    reply = turns[1](rebind=first == "server")
    assert total(reply, "deleted") == 0
    if first == "export":
        before = world.catalog()
        sync_export(world, export, rebind=True)
        assert world.catalog() | {PREFIX: None} == before | {PREFIX: None}
    for turn in (*turns, lambda: sync_export(world, export, exportComplete=True), world.sync):
        reply = turn()
        assert (world.writes, reply["obsoleteAssets"]) == (0, [])
    assert [reply[kind]["unchanged"] for kind in ("databases", "datasources", "views", "columns")] == [
        *FIGURES[name][:4]
    ]
    edges = set(world.column_edges())
    for database in read_export(export).databases:
        for view in database.views:
            sink = name_of(database.name, view.name)
            assert {(name_of(*o.view), o.name, sink, c.name) for c in view.columns for o in c.origins} <= edges


@pytest.mark.parametrize("first", ["server", "export"])
@pytest.mark.parametrize("name", SHARED)
@pytest.mark.many_cases
def test_a_server_and_its_export_settle_after_one_sync_of_each(world, name, first):
    _assert_they_settle(world, name, first)


@pytest.mark.parametrize("first", ["server", "export"])
@pytest.mark.many_cases
def test_they_settle_whatever_the_server_says_of_constants_and_routes(world, first):
    world.quirks(world.denodo, constant_columns_have_rows=True, routes_as_clauses=True)
    _assert_they_settle(world, "bank", first)


@pytest.mark.slow
def test_they_settle_on_atlas(world):
    with AtlasSimulator(world.folder) as atlas:
        _assert_they_settle(World(world.folder, world.denodo, atlas), "training", "export")


@pytest.mark.parametrize("name", SHARED)
@pytest.mark.many_cases
def test_no_credential_of_an_export_reaches_any_output(world, name):
    export, events = shared_file(f"vql/{name}.vql"), world.folder / "events.json"
    assert CANARY in export.read_text("utf-8")
    (world.folder / "small.vql").write_text("CREATE DATABASE other;")
    settings = (f"-Ddenodo.url={export.as_uri()}", "-Dlogging.level=debug", "-Dlogging.file.name=var/bridge.log")
    outputs = [
        *(world.command(word, *settings, "-d", "*") for word in ("doctor", "plan", "sync")),
        world.command("openlineage", *settings, "--output", events),
        world.command("runs", "--export", "json"),
        *(command("diff", world.folder / "small.vql", export, "--format", form) for form in ("json", "markdown")),
    ]
    assert [done.returncode for done in outputs] == [0] * len(outputs)
    stored = [path.read_bytes().decode("latin-1") for path in (events, *(world.folder / "var").rglob("*.*"))]
    texts = [*(done.stdout + done.stderr for done in outputs), *stored, json.dumps(world.purview.entities())]
    assert not [text[:200] for text in texts if CANARY in text]
    assert "statement_unread" not in codes(sync_export(world, export))
