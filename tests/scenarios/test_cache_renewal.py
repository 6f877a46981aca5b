"""The lineage cache renews itself, so that nobody needs to send --full."""

import shutil
import time
from types import SimpleNamespace

import pytest

from tests.support.world import ACCOUNTS, codes, derived, scan, view_name

DAY = 24 * 3600
VIEWS = 36


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=time.time())
    monkeypatch.setattr("bridge.sources.denodo.renewal.time", SimpleNamespace(time=lambda: clock.now))
    return clock


@pytest.fixture
def fan(world, clock):
    """Many views, each made from the column `x` of one input."""
    views = [derived(f"v{number}", "one.a") for number in range(VIEWS)]
    for view in views:
        view["columns"][0]["from"] = [["one", "a", "x"]]
    world.estate = {"databases": [{"name": "one", "views": [derived("a", columns=("x", "y")), *views]}]}
    world.sync()
    return world


def queries_in(world, sync):
    world.denodo.queries.clear()
    sync()
    return sum("input_view_name" in query.text for query in world.denodo.queries)


def change_behind_the_dates(world):
    """Makes every view from the column `y`, and leaves its modification date as it was."""
    dates = {name: view.modified for name, view in world.denodo._file.current().databases["one"].views.items()}

    def with_old_dates(_session, _query, estate, answer):
        for name, view in estate.databases["one"].views.items():
            view.modified = dates[name]
        return answer(estate)

    world.denodo.around_query = with_old_dates
    for view in world.database("one")["views"][1:]:
        view["columns"][0]["from"] = [["one", "a", "y"]]


def origins(world):
    return {edge[1] for edge in world.column_edges()}


def test_a_base_view_that_is_pointed_at_another_table_is_relinked_by_the_next_sync(routed):
    def date_of_view():
        return routed.denodo._file.current().databases["sales"].views["bv_a"].modified

    scan(routed)
    routed.sync()
    date = date_of_view()
    routed.view("sales", "bv_a")["source"]["table"] = "ACCOUNTS"
    assert queries_in(routed, routed.sync) == 2
    assert (routed.linked(view_name("sales", "bv_a/lineage"), "inputs"), date_of_view()) == ([ACCOUNTS], date)
    assert queries_in(routed, routed.assert_settled) == 0


@pytest.mark.parametrize("keeps_files", [True, False])
@pytest.mark.many_cases
def test_nightly_syncs_renew_every_answer_within_a_week_and_a_few_each_night(fan, clock, keeps_files):
    def sync(check):
        if not keeps_files:
            shutil.rmtree(fan.folder / "var")
        return queries_in(fan, check)

    change_behind_the_dates(fan)
    assert (sync(fan.assert_settled), origins(fan)) == (0, {"x"})
    for _ in range(7):
        clock.now += DAY
        assert sync(fan.sync) < VIEWS / 2
        assert sync(fan.assert_settled) == 0
    assert origins(fan) == {"y"}


def test_a_renewal_that_finds_the_same_answer_writes_nothing(fan, clock):
    queries = 0
    for _ in range(5):
        clock.now += 3 * DAY
        queries += queries_in(fan, fan.assert_settled)
        assert queries_in(fan, fan.assert_settled) == 0
    assert 2 * VIEWS <= queries <= 3 * (VIEWS + 1)


@pytest.mark.parametrize("notes", [None, b"", b"[1]", b'{"since": "\xff"}'])
@pytest.mark.many_cases
def test_without_usable_notes_a_renewal_is_dated_in_the_catalog(fan, clock, notes):
    def spoil_notes():
        for file in (fan.folder / "var/renewals-1").iterdir():
            file.unlink() if notes is None else file.write_bytes(notes)

    clock.now += 7 * DAY
    spoil_notes()
    reply = fan.sync()
    assert (codes(reply), reply["views"]["updated"]) == (set(), 0)
    spoil_notes()
    assert queries_in(fan, fan.assert_settled) == 0


def test_a_dry_run_does_not_use_up_a_renewal(fan, clock):
    change_behind_the_dates(fan)
    clock.now += 7 * DAY
    fan.sync(dryRun=True, expect="planned")
    fan.sync()
    assert origins(fan) == {"y"}


def test_an_answer_from_a_clock_that_was_fast_is_renewed(fan, clock):
    change_behind_the_dates(fan)
    clock.now -= 365 * DAY
    fan.sync()
    assert origins(fan) == {"y"}
