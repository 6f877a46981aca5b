"""What a sync costs, in requests and queries. The times are in benchmarks/."""

import json
import subprocess
import sys
import threading
import time

import jpype
import pytest

from benchmarks.commands import run as run_benchmark
from benchmarks.estates import add_column, make_estate
from benchmarks.load import Load
from benchmarks.servers import running_servers
from bridge.catalog.pace import Pace
from bridge.sandbox.denodo import VqlError
from bridge.sandbox.purview import PurviewSimulator, Reply
from bridge.sandbox.purview.steward import upserted
from bridge.sources.java import in_java
from tests.support.curated import beside, save
from tests.support.curated import load as load_into
from tests.support.estates import name_of
from tests.support.paths import ROOT
from tests.support.world import (
    COMMAND,
    World,
    codes,
    derived,
    environment,
    is_upsert,
    once,
    raises,
    scan,
    total,
    view_name,
)

pytestmark = pytest.mark.default_concurrency


def per_view_queries(world):
    found = [query.text for query in world.denodo.queries if "input_view_name" in query.text]
    world.denodo.queries.clear()
    return found


def asked_views(world):
    return {text.split("input_view_name = '")[1].split("'")[0] for text in per_view_queries(world)}


@pytest.mark.parametrize("views", [100, pytest.param(400, marks=pytest.mark.slow)])
def test_an_unchanged_estate_costs_few_reads_and_one_column_two_writes(world, views):
    world.estate = make_estate(views)
    load = Load(world.denodo, world.purview, delayed=False)
    estimate = world.sync(dryRun=True, expect="planned")["estimate"]
    load.take_counts()
    world.sync()
    first = load.take_counts()
    assert first["most_in_flight"] <= 8
    assert first["writes"] <= views * 0.55 + 5
    assert (estimate["requests"], estimate["entities"]) == (first["writes"] - 2, first["entities"])  # Two for types.

    world.sync()
    again = load.take_counts()
    assert (again["writes"], again["view_queries"]) == (0, 0)
    assert again["requests"] <= views / 20 + 30
    assert again["queries"] <= 6 + 4 * 9 + 8  # Each connection also sets its time limit.

    add_column(world.estate)
    assert world.sync()["columns"]["created"] == 1
    assert world.writes <= 2


def test_a_sync_from_the_caches_gives_what_a_full_one_does(routed):
    scan(routed)
    routed.sync()
    before, _ = routed.entities(), per_view_queries(routed)
    cached = routed.assert_settled()
    assert per_view_queries(routed) == []
    full = routed.assert_settled(full=True)
    assert len(per_view_queries(routed)) > 5
    assert (routed.entities(), cached | {"runId": None}) == (before, full | {"runId": None})


def test_the_caches_mend_lineage_that_someone_deleted_and_link_a_source_that_is_scanned_later(synced):
    synced.api("DELETE", f"/atlas/v2/entity/guid/{synced.guids()[view_name('sales', 'three_way/lineage')]}")
    scan(synced)
    per_view_queries(synced)
    synced.sync()
    assert (per_view_queries(synced), len(synced.column_edges())) == ([], 11)
    synced.assert_settled(full=True)


@pytest.fixture
def chain(world):
    """`c` is made from `b`, which is made from `a` in another database."""
    views = [derived("a", columns=("x", "y")), derived("b", "one.a"), derived("c", "two.b")]
    views[1]["columns"][0]["from"], views[2]["columns"][0]["from"] = [["one", "a", "x"]], [["two", "b", "id"]]
    world.estate = {"databases": [{"name": "one", "views": views[:1]}, {"name": "two", "views": views[1:]}]}
    world.sync()
    per_view_queries(world)
    return world


def test_only_a_view_whose_fingerprint_changed_is_asked_about(chain):
    chain.assert_settled("two")
    assert asked_views(chain) == set()
    chain.view("two", "b")["columns"][0]["from"] = [["one", "a", "y"]]
    chain.sync("two")
    assert asked_views(chain) == {"b"}
    assert (name_of("one", "a"), "y", name_of("two", "b"), "id") in chain.column_edges()
    chain.view("one", "a")["columns"].append({"name": "z"})
    reply = chain.sync("two")
    assert (asked_views(chain), total(reply, "updated")) == ({"b"}, 0)


@pytest.mark.parametrize("spoil", [lambda text: text.replace('"x"', '"y"'), lambda text: "{", lambda text: None])
def test_a_cache_that_someone_has_edited_is_not_believed(chain, spoil):
    name, before = view_name("two", "b"), chain.column_edges()
    chain.edit(name, "lineageCache", spoil(chain.entity(name)["attributes"]["lineageCache"]))
    chain.sync()
    assert (asked_views(chain), chain.column_edges()) == ({"b"}, before)


def test_a_query_that_failed_is_asked_again_next_time(chain):
    def refuse(query):
        if "COLUMN_DEPENDENCIES" in query.text:
            raise VqlError("too busy")

    chain.view("two", "b")["columns"][0]["from"] = [["one", "a", "y"]]
    chain.denodo.before_query = refuse
    assert codes(chain.sync()) == {"column_lineage_unread"}
    chain.denodo.before_query = None
    chain.sync()
    assert (name_of("one", "a"), "y", name_of("two", "b"), "id") in chain.column_edges()


def test_a_cache_that_a_full_sync_could_not_confirm_is_not_used_again(chain):
    chain.denodo.before_query = once(raises(VqlError("too busy")), lambda query: "input_view_name = 'b'" in query.text)
    chain.sync(full=True)
    per_view_queries(chain)
    chain.sync()
    assert asked_views(chain) == {"b"}


def test_a_process_that_is_curated_while_denodo_is_read_is_not_tidied_away(chain):
    name = view_name("two", "c/lineage")
    chain.view("two", "c").update(dependsOn=[], columns=[{"name": "id"}])
    edit = lambda query: chain.edit(name, "userDescription", "mine")  # noqa: E731
    chain.denodo.before_query = once(edit, lambda query: "input_view_name" in query.text)
    assert (codes(chain.sync(onObsolete="keep")), name in chain.guids()) == ({"process_kept"}, True)


def test_after_a_fatal_error_no_other_write_is_retried(world):
    world.estate, refused = make_estate(40), []

    def refuse(call):
        if any("#" in entity["attributes"]["qualifiedName"] for entity in upserted(call)):
            refused.append(json.dumps(call.body))
            return Reply(403, {}) if len(refused) == 2 else Reply(503, {}, {"Retry-After": "100"})
        return None

    world.purview.before_call = refuse
    assert (world.sync(expect="partial")["code"], len(set(refused))) == ("catalog_forbidden", len(refused))


def test_column_lineage_that_is_switched_on_later_is_read(world):
    scan(world)
    world.overrides["lineage.columns"] = "false"
    world.sync()
    del world.overrides["lineage.columns"]
    world.sync()
    assert len(world.column_edges()) == 11


@pytest.mark.parametrize(("show_literals", "expression"), [("false", "f('***')"), ("true", "f('https://***@host/')")])
def test_no_cache_holds_a_querys_text_or_a_credential(world, show_literals, expression):
    world.overrides["lineage.show-literals"] = show_literals
    world.view("sales", "bvxa")["source"]["sql"] += " WHERE secret = 'canary-1'"
    world.view("sales", "three_way")["columns"][0]["expression"] = "f('https://user:canary-2@host/')"
    world.sync()
    assert "canary" not in json.dumps(world.entities())
    world.assert_settled()
    assert world.entity(view_name("sales", "three_way#id"))["attributes"]["expression"] == expression


def test_a_server_that_allows_one_connection_is_read_over_one(world, monkeypatch):
    log_in, sessions = world.denodo.log_in, []

    def only_once(*arguments):
        sessions.append(arguments)
        if len(sessions) > 1:
            raise VqlError("Too many connections")
        return log_in(*arguments)

    monkeypatch.setattr(world.denodo, "log_in", only_once)
    world.denodo.before_query = lambda query: time.sleep(0.005)
    assert (codes(world.sync()), len(world.column_edges()), len(sessions) > 1) == (set(), 6, True)


def test_a_long_result_with_the_separator_in_a_cell_is_read_whole(routed):
    view = derived("wide", columns=[f"c{number}" for number in range(300)])
    view["columns"][250]["description"], view["columns"][251]["description"] = "a\x1fb", "null"
    routed.database("empty")["views"] = [view]
    routed.sync("empty")
    found = [routed.entity(view_name("empty", f"wide#c{n}"))["attributes"]["description"] for n in (250, 251, 252)]
    assert found == ["a\x1fb", "null", None]


def test_two_writes_under_one_parent_are_never_in_flight_together(world):
    world.estate, world.overrides["purview.batch-size"] = make_estate(40), "7"
    lock, busy, own, clashes, most = threading.Lock(), [], threading.local(), [], []

    def enter(call):
        links = [entity.get("relationshipAttributes", {}) for entity in upserted(call)]
        guids = {some[name]["guid"] for some in links for name in ("db", "view") if name in some}
        own.parents = {guid for guid in guids if not guid.startswith("-")}
        with lock:
            clashes.extend(guid for other in busy for guid in other & own.parents)
            busy.append(own.parents)
            most.append(sum(map(bool, busy)))
        time.sleep(0.01)

    def leave(_call):
        with lock:
            busy.remove(own.parents)

    world.purview.before_call, world.purview.after_call = enter, leave
    world.sync()
    assert (clashes, max(most) > 1) == ([], True)


@pytest.mark.slow
def test_a_first_sync_that_is_cut_off_has_finished_its_first_database(world):
    world.estate, world.overrides["purview.concurrency"] = make_estate(400), "1"
    world.purview.before_call = lambda call: Reply(403, {}) if world.purview.stats()["writes"] > 110 else None
    world.sync(expect="partial")
    world.purview.before_call = None
    left = world.sync(dryRun=True, expect="planned")
    assert left["columns"]["created"] > 2000
    assert world.sync("finance", dryRun=True, expect="planned")["columns"]["created"] == 0


def test_a_batch_size_that_the_catalog_refuses_is_learnt(world):
    world.estate = make_estate(40)
    world.quirks(world.purview, max_batch=25)
    world.overrides["purview.concurrency"] = "1"
    world.sync()
    assert sum(len(call.body["entities"]) > 25 for call in world.purview.calls if is_upsert(call)) <= 2


@pytest.mark.slow
def test_two_processes_on_different_databases_leave_the_same_catalog_as_one(world):
    world.estate = make_estate(100)
    world.save()
    words = [*COMMAND, "sync", "--config", world.config]
    halves = (["-d", "sales", "-d", "web"], ["-d", "finance", "-d", "people"])
    workers = [subprocess.Popen([*words, *half], env=environment(), stdout=subprocess.DEVNULL) for half in halves]
    assert [worker.wait() for worker in workers] == [0, 0]
    per_view_queries(world)
    assert world.sync()["views"]["updated"] > 0  # The links between them.
    assert per_view_queries(world) == []
    with PurviewSimulator(world.folder / "one") as empty:
        alone = World(world.folder / "one", world.denodo, empty)
        alone.sync()
        assert world.catalog() == alone.catalog()


def test_the_setting_for_the_rate_reaches_the_requests(world, monkeypatch):
    made = []
    monkeypatch.setattr("bridge.catalog.http.Pace", lambda *limits: made.append(limits) or Pace(limits[0], None))
    world.overrides |= {"purview.max-rate": "25", "purview.concurrency": "3"}
    world.sync()
    assert made == [(3, 25)]


def test_no_thread_of_jpypes_is_left_that_could_abort_the_process_at_its_exit(world):
    world.use_route("jdbc")
    world.sync()
    names = in_java(
        lambda: [str(thread.getName()) for thread in jpype.JClass("java.lang.Thread").getAllStackTraces()], 10
    )
    assert names
    assert [name for name in names if name.startswith("Python Reference")] == []


def test_a_snapshot_costs_no_more_requests_than_a_sync(world):
    world.estate = make_estate(100)
    requests = {}
    for step in ("first", "unchanged"):
        world.sync()
        requests[step] = len(world.purview.calls)
    world.purview.calls.clear()
    file = save(world)
    assert len(world.purview.calls) <= requests["unchanged"]
    with beside(world, "other") as other:
        load_into(other, file)
        assert len(other.purview.calls) <= 1.5 * requests["first"]


@pytest.mark.slow
def test_each_baseline_makes_the_same_catalog():
    def holdings_after(method):
        with running_servers(make_estate(10), jdbc=False, delayed=False) as servers:
            run_benchmark(servers, [sys.executable, "-m", "benchmarks.baselines", method, servers.config], ROOT)
            return servers.holdings()

    assert [holdings_after(method) for method in "ABC"] == [{"entities": 224, "link_ends": 472}] * 3
