"""Survival under faults, and under kill -9."""

import itertools
import json
import os
import queue
import signal

import pytest

from bridge.sandbox.faults import Faults, parse_faults
from bridge.sandbox.purview import Reply
from bridge.state.archive import Archive
from tests.support.fork_server import run_forked
from tests.support.paths import shared_file
from tests.support.world import PREFIX, codes, derived, environment, is_upsert, total, view_name


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.default_concurrency
@pytest.mark.many_cases
def test_a_fifth_of_all_requests_failing_still_gives_the_whole_catalog(world, waits, seed):
    world.estate = json.loads(shared_file("estates/training.json").read_bytes())
    faults = Faults(parse_faults("purview=0.2"), seed)
    faults.attach(world.denodo, world.purview)
    reply = world.sync(collectionId="Denodo")
    faults.detach()
    assert [reply[kind]["created"] for kind in ("databases", "datasources", "views", "columns")] == [1, 10, 70, 683]
    assert (len(world.column_edges()), faults.injected.total() > 5) == (310, True)
    world.assert_settled()


@pytest.mark.parametrize("status", [408, 413, 500, 504])
def test_a_batch_that_is_too_large_is_halved(world, waits, status):
    world.purview.before_call = lambda call: (
        Reply(status) if is_upsert(call) and len(call.body["entities"]) > 6 else None
    )
    assert total(world.sync(), "created") == 51


def test_an_entity_that_crashes_the_server_fails_alone(world, waits):
    def crash(call):
        return (
            Reply(500)
            if is_upsert(call) and any(e["attributes"]["name"] == "email" for e in call.body["entities"])
            else None
        )

    world.purview.before_call = crash
    reply = world.sync(expect="partial")
    assert (reply["failedAssets"], total(reply, "created")) == ([view_name("sales", "orders#email")], 50)


def test_a_catalog_that_takes_no_write_is_given_up_on(world, waits):
    world.sync("empty")
    world.purview.before_call = lambda call: Reply(500) if call.is_write else None
    world.database("empty")["views"] = [derived(f"v{number}") for number in range(300)]
    world.sync("empty", expect="failed")
    assert world.writes < 100


def test_text_past_a_limit_is_shortened_and_stays_so(world):
    column = {"name": "c", "expression": "x" * 40_000, "from": [["sales", "orders", "id"]]}
    world.database("empty")["views"] = [derived("long", "sales.orders") | {"columns": [column]}]
    world.rules(f"rules: [{{attributes: {{Note: {'n' * 3000}}}}}]")
    assert codes(world.sync()) == {"text_shortened"}
    world.assert_settled()


def kill_at(world, number, moment):
    """Whether the sync got as far as that write."""
    writes, pids = itertools.count(1), queue.Queue()

    def kill(call):
        if call.is_write and next(writes) == number:
            os.kill(pids.get(timeout=60), signal.SIGKILL)
            return Reply(503)
        return None

    setattr(world.purview, moment, kill)
    world.save()
    words = ["sync", "--config", str(world.config), "-d", "*", "--force-deletion", "--json", "-Dpurview.batch-size=4"]
    process = run_forked(words, "", None, environment(), on_start=pids.put)
    assert process.returncode in (0, -signal.SIGKILL)
    setattr(world.purview, moment, None)
    return process.returncode != 0


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["before_call", "after_call"])
def test_a_process_killed_at_each_write_leaves_no_duplicate_no_lock_and_a_whole_archive(world, moment):
    def estate(version):
        views = [
            derived("base"),
            derived(f"v{version}", "db.base", columns="ab"),
            derived("top", f"db.v{version}", tags=[f"t{version}"]),
        ]
        world.estate = {"databases": [{"name": "db", "views": views}]}

    estate("old")
    world.sync()
    for number in itertools.count(1):
        doomed = world.curate(view_name("db", "vold"))["guid"]
        estate("new")
        killed = kill_at(world, number, moment)
        world.sync(forceDeletion=True)
        world.assert_settled()
        own = [e for e in world.purview.entities() if e["typeName"].startswith("denodo_")]
        assert len(own) == len({e["attributes"]["qualifiedName"] for e in own}) == 11
        assert world.catalog()[view_name("db", "top")]["labels"] == ["tnew"]
        archive = Archive(world.folder / "var", PREFIX)
        archived = {history[-1]["guid"]: history[-1] for history in archive.deletions(archive.runs()[-1].run)}
        assert (len(archived), archived[doomed]["labels"]) == (4, ["gold"])
        if not killed:
            break
        estate("old")
        world.sync(forceDeletion=True)
    assert number > 9
