"""An adoption can be stopped anywhere, and then be finished or undone."""

import itertools
import json
import signal
import subprocess

import pytest

from bridge.sandbox.denodo import DenodoSimulator
from bridge.sandbox.faults import Faults, parse_faults
from bridge.sandbox.purview import PurviewSimulator, Reply
from tests.support.other_bridge import OldCatalog, assert_adopted, curate_some, everything, run_adopt
from tests.support.world import COMMAND, SMALL_CONCURRENCY, World, derived, environment, is_upsert

TOP = derived("top", "db.base", "db.other", columns=["a"], tags=["t"])
ESTATE = {"databases": [{"name": "db", "datasources": [], "views": [derived("base"), derived("other"), TOP]}]}


def scenes(tmp_path, monkeypatch, spelling, name_format="path"):
    """The same small curated catalog, anew each time."""
    monkeypatch.setenv("NO_PROXY", "*")
    (tmp_path / "estate.json").write_text(json.dumps(ESTATE))
    with DenodoSimulator(tmp_path / "estate.json") as denodo:
        for number in itertools.count():
            (folder := tmp_path / str(number)).mkdir()
            with PurviewSimulator(folder) as purview:
                world = World(folder, denodo, purview, SMALL_CONCURRENCY)
                world.estate, world.overrides["purview.max-attempts"] = ESTATE, "1"
                old = OldCatalog(world, spelling, name_format).fill()
                old.add_view("db", "dropped", [{"name": "c"}])
                old.curate("view", "db", "top")
                old.edit(old.guids["process", "db", "top", "db.base"], owner="ours")
                yield number, world


def cut_off(world, number, moment, **options):
    """Whether the run got as far as that write."""
    writes, hit = itertools.count(1), []

    def outage(call):
        if hit or (call.is_write and next(writes) >= number):
            hit.append(call)
            return Reply(503)
        return None

    setattr(world.purview, moment, outage)
    report = run_adopt(world, apply=True, expect="any", **options)
    setattr(world.purview, moment, None)
    assert report["status"] == ("partial" if hit else "done")
    return bool(hit)


@pytest.mark.slow
@pytest.mark.parametrize("style", [("capital", "path"), ("serving", "path"), ("serving", "like ours")], ids="-".join)
@pytest.mark.parametrize("then", ["finish", "undo"])
@pytest.mark.exhaustive_cases("serving-path", "finish-serving")
def test_an_adoption_cut_off_at_each_write_can_be_finished_or_undone(tmp_path, monkeypatch, style, then):
    for number, world in scenes(tmp_path, monkeypatch, *style):
        before = everything(world)
        if number == 0:
            run_adopt(world, apply=True, retire=True)
            expected = everything(world)
            continue
        was_cut = cut_off(world, number, "after_call", retire=True)
        if then == "finish":
            run_adopt(world, apply=True, retire=True)
            assert everything(world) == expected
            world.assert_settled()
        else:
            undone = run_adopt(world, undoing=True, apply=True, expect="any")
            assert undone["status"] == "done" or undone["code"] == "nothing_adopted"  # It had only written types.
            assert everything(world) == before
        if not was_cut:
            break
    assert number > 8


@pytest.mark.slow
@pytest.mark.parametrize("spelling", ["capital", "serving"])
def test_an_undoing_cut_off_at_each_write_can_be_finished(tmp_path, monkeypatch, spelling):
    for number, world in scenes(tmp_path, monkeypatch, spelling):
        before = everything(world)
        run_adopt(world, apply=True, retire=True)
        if was_cut := cut_off(world, number + 1, "after_call", undoing=True):
            run_adopt(world, undoing=True, apply=True)
        assert everything(world) == before
        if not was_cut:
            break
    assert number > 5


def test_a_takeover_that_a_sync_overtook_is_finished_by_copy_and_can_be_undone(world):
    expected, upserts = curate_some(OldCatalog(world, "serving").fill()), itertools.count()
    before = everything(world)
    world.overrides |= {"purview.max-attempts": "1", "purview.batch-size": "8"}
    world.purview.before_call = lambda call: Reply(503) if is_upsert(call) and next(upserts) else None
    run_adopt(world, apply=True, expect="partial")
    world.purview.before_call = None
    world.sync()
    assert {match["inPlace"] for match in run_adopt(world, apply=True, retire=True)["matched"]} == {True, False}
    assert_adopted(world, expected)
    run_adopt(world, undoing=True, apply=True)
    assert everything(world) == before


@pytest.mark.parametrize(("spelling", "number"), [("capital", 16), ("serving", 8)])
@pytest.mark.many_cases
def test_a_process_that_is_killed_half_way_ends_the_same_when_run_again(world, spelling, number):
    expected, writes = curate_some(OldCatalog(world, spelling).fill()), itertools.count(1)
    words = [
        *COMMAND,
        "adopt",
        "--apply",
        "--config",
        world.config,
        *(f"-D{k}={v}" for k, v in world.overrides.items()),
    ]
    world.purview.after_call = lambda call: process.kill() if call.is_write and next(writes) == number else None
    process = subprocess.Popen(words, env=environment(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert process.wait(120) == -signal.SIGKILL
    world.purview.after_call = None
    run_adopt(world, apply=True)
    assert_adopted(world, expected)


@pytest.mark.parametrize("spelling", ["capital", "serving"])
@pytest.mark.default_concurrency
def test_it_finishes_with_a_tenth_of_all_requests_failing(world, waits, spelling):
    expected = curate_some(OldCatalog(world, spelling).fill())
    Faults(parse_faults("purview=0.1"), 3).attach(world.denodo, world.purview)
    run_adopt(world, apply=True, retire=True)
    assert_adopted(world, expected)


@pytest.mark.parametrize("spelling", ["capital", "serving"])
@pytest.mark.default_concurrency
def test_an_undoing_finishes_with_a_tenth_of_all_requests_failing(world, waits, spelling):
    curate_some(OldCatalog(world, spelling).fill())
    before = everything(world)
    run_adopt(world, apply=True, retire=True)
    Faults(parse_faults("purview=0.1"), 3).attach(world.denodo, world.purview)
    run_adopt(world, undoing=True, apply=True)
    assert everything(world) == before
