"""A quick sync looks only at what has changed in Denodo, and an ordinary one is cheaper for the index."""

import itertools
import json
from datetime import timedelta

import pytest

from benchmarks.estates import add_column, make_estate
from benchmarks.load import Load
from bridge.catalog.decoding import Decoder
from bridge.model.search import SearchQuery
from bridge.operations.sync import sync
from bridge.sandbox.denodo import VqlError
from bridge.sandbox.purview import Reply
from bridge.state.history import History
from bridge.state.search import SearchFile
from tests.scenarios.test_other_elements import TABLE
from tests.scenarios.test_other_elements import estate as other_elements
from tests.support.alerts import receiving_alerts
from tests.support.histories.quick import index_files
from tests.support.sensitive import (
    PROPAGATE,
    REACHED,
    classified,
    classify,
    column,
    labelled,
    scan_buyer,
    sensitive_estate,
    view_over,
)
from tests.support.world import PREFIX, association, codes, derived, raises, total, view_name

KEEP = {"onObsolete": "keep"}


def history_of(world):
    return History(world.folder / "var", PREFIX)


def asked_views(world):
    texts = [query.text for query in world.denodo.queries if "input_view_name = '" in query.text]
    return {text.split("input_view_name = '")[1].split("'")[0] for text in texts}


def test_with_no_change_it_asks_for_no_column_and_one_column_costs_two_writes(world):
    world.estate = make_estate(100)
    world.sync()
    load = Load(world.denodo, world.purview, delayed=False)
    world.denodo.queries.clear()
    world.sync(quick=True)
    counts = load.take_counts()
    assert (counts["writes"], counts["view_queries"]) == (0, 0)
    assert counts["requests"] <= 10
    assert not any("COLUMNS" in query.text or "DEPENDENCIES" in query.text for query in world.denodo.queries)

    add_column(world.estate)
    reply = world.sync(quick=True)
    assert (reply["columns"]["created"], world.writes) == (1, 2)
    assert reply["views"]["unchanged"] < 10
    assert len(asked_views(world)) < 15
    world.assert_settled()


def test_an_ordinary_sync_decodes_no_column_of_a_settled_view_and_replies_the_same(world, monkeypatch):
    world.estate = make_estate(40)
    world.sync()
    without_index = world.sync()
    decoded, decode = [], Decoder.entity
    monkeypatch.setattr(
        Decoder, "entity", lambda self, json, **more: decoded.append(json) or decode(self, json, **more)
    )
    assert world.sync() | {"runId": None} == without_index | {"runId": None}
    assert {each.type_name for each in decoded} == {
        f"denodo_{kind}" for kind in ("server", "db", "datasource", "view", "process")
    }


def edit_view(world, name, **keys):
    world.view("sales", name).update(keys)


CHANGES = {
    "a view's tag": lambda world: edit_view(world, "orders", tags=["new"]),
    "a folder": lambda world: edit_view(world, "bv_a", folder="/moved"),
    "a column": lambda world: world.view("sales", "bv_a")["columns"].append({"name": "more"}),
    "a column less": lambda world: world.view("sales", "weblogs")["columns"].pop(),
    "a new view": lambda world: world.database("sales_eu")["views"].append(view_over("new", rate="sales.rates.rate")),
    "a case twin": lambda world: world.database("sales")["views"].append(view_over("Rates", id="sales.orders.id")),
    "a view less": lambda world: world.drop_view("sales", "bvxa"),
    "a data source": lambda world: world.database("sales")["datasources"][0].update(description="New words"),
    "a database's description": lambda world: world.database("empty").update(description="New words"),
    "a new database": lambda world: world.estate["databases"].append({"name": "new", "views": [derived("v")]}),
    "a database less": lambda world: world.drop_database("empty"),
    "an association": lambda world: world.database("sales")["associations"].append(
        association("k", "orders", "orders")
    ),
    "the rules": lambda world: world.rules("rules: [{match: {kind: view}, attributes: {Stage: Gold}}]"),
    "a setting": lambda world: world.overrides.update({"bridge.environment": "prod"}),
}


@pytest.mark.many_cases
@pytest.mark.parametrize("change", CHANGES)
def test_it_leaves_an_ordinary_sync_nothing_to_write(synced, change):
    synced.sync()
    CHANGES[change](synced)
    reply = synced.sync(quick=True, **KEEP)
    assert synced.writes
    assert synced.assert_settled(**KEEP)["obsoleteAssets"] == reply["obsoleteAssets"]
    synced.sync(quick=True, **KEEP)
    assert len(synced.purview.calls) <= 10


@pytest.mark.many_cases
@pytest.mark.parametrize("quirks", [{"version": 9}, {"version": 8}, {"version": 7}])
def test_it_follows_a_view_into_another_database_on_every_version(world, quirks):
    world.quirks(world.denodo, **quirks)
    world.sync()
    world.view("sales", "orders")["columns"].append({"name": "more"})
    world.view("sales_eu", "orders")["columns"].append({"name": "more", "from": [["sales", "orders", "more"]]})
    assert world.sync(quick=True)["columns"]["created"] == 2
    world.assert_settled()


def test_a_tag_is_propagated_and_withdrawn_all_the_way(world):
    world.estate = sensitive_estate()
    world.rules(PROPAGATE)
    email = world.view("shop", "buyer")["columns"][1]
    email["tags"] = []
    world.sync()
    for tags, expected in ((["pii"], REACHED), ([], set())):
        email["tags"] = tags
        world.view("shop", "ids")["tags"] = ["other"]
        world.sync(quick=True)
        assert labelled(world) == expected
        world.assert_settled()


def test_a_new_view_gets_the_marks_of_inputs_that_are_not_read(world):
    world.estate = sensitive_estate()
    world.rules(PROPAGATE)
    world.sync()
    world.view("web", "published")["columns"].append({"name": "both", "from": [["shop", "contact", "both"]]})
    world.sync(quick=True)
    assert labelled(world) == REACHED | {"web.published.both"}
    world.assert_settled()


def test_only_an_ordinary_sync_sees_a_stewards_edit(world):
    world.estate = sensitive_estate()
    world.rules(PROPAGATE)
    for _ in range(3):
        world.sync()
    classify(world, column("shop.contact.mail"))
    world.assert_settled(quick=True)
    world.sync()
    assert classified(world) == {"shop.contact.mail", "web.published.address"}


@pytest.mark.many_cases
@pytest.mark.parametrize("element", ["tag", "api", "rate", "hide", "by_city"])
def test_services_procedures_policies_and_summaries_follow(world, element):
    world.create("postgresql_table", TABLE)
    world.rules(PROPAGATE)
    whole = other_elements()
    whole["databases"][0]["views"][0]["columns"][1]["tags"] = ["pii"]
    for estate in (other_elements(element), whole, other_elements(element)):
        world.estate = estate
        world.sync(quick=True, forceDeletion=True)
        assert world.writes
        world.assert_settled(forceDeletion=True)


def test_a_view_that_a_filter_lets_in_brings_its_association(world):
    world.rules("filters: {exclude: [{tag: hidden}]}")
    world.database("sales")["associations"].append(association("k", "orders", "orders"))
    edit_view(world, "orders", tags=["hidden"])
    world.sync()
    edit_view(world, "orders", tags=["shown"])
    assert world.sync(quick=True)["associations"]["created"]
    world.assert_settled()


def test_a_wrapper_that_changes_under_a_renamed_view_is_noticed(world):
    edit_view(world, "orders", wrapper="old_name")
    world.sync()
    world.view("sales", "orders")["source"]["table"] = "other"
    assert any("other" in each["message"] for each in world.sync(quick=True)["warnings"])
    world.assert_settled()


def test_an_absence_gets_the_ordinary_checks(synced):
    synced.sync()
    synced.drop_view("sales", "bvxa")
    synced.grant({"sales": ["orders", "bv_a"], "sales_eu": "metadata", "empty": "metadata"})
    reply = synced.sync(quick=True, forceDeletion=True, expect="partial")
    assert (reply["deletedAssets"], reply["unreadDatabases"]) == ([], ["sales"])
    assert synced.sync(quick=True, forceDeletion=True, expect="partial")["unreadDatabases"] == ["sales"]
    synced.grant(None)
    assert view_name("sales", "bvxa") in synced.sync(quick=True, forceDeletion=True)["deletedAssets"]


def test_it_keeps_an_edit_that_the_index_has_not_seen(synced):
    synced.sync()
    curation = synced.curate(view_name("sales", "rates"))
    edit_view(synced, "rates", description="New words", tags=["new"])
    synced.sync(quick=True)
    assert synced.curation(view_name("sales", "rates")) == curation | {"labels": ["gold", "new"]}


def test_one_that_was_cut_off_is_finished_even_if_denodo_has_changed_back(synced):
    synced.sync()
    before, synced.overrides = synced.catalog(), {"purview.max-attempts": "1"}
    synced.database("sales")["views"].append(derived("brief", "sales.orders"))
    synced.purview.after_call = lambda call: Reply(503) if call.is_write else None
    assert synced.sync(quick=True, expect=None)["status"] != "synced"
    synced.purview.after_call = None
    synced.drop_view("sales", "brief")
    synced.sync(quick=True, forceDeletion=True)
    assert synced.catalog() == before


def test_what_could_not_be_read_is_asked_for_again(synced):
    synced.sync()
    synced.view("sales", "three_way")["columns"].append({"name": "mail", "from": [["sales", "orders", "email"]]})
    refuse = raises(VqlError("busy"))
    synced.denodo.before_query = lambda query: "COLUMN_DEPENDENCIES" in query.text and refuse(query)
    assert "column_lineage_unread" in codes(synced.sync(quick=True))
    synced.denodo.before_query = None
    assert synced.sync(quick=True)["processes"]["updated"] == 1
    synced.assert_settled()


def test_after_a_purge_it_writes_everything_again(synced):
    synced.sync()
    assert synced.command("purge", "-d", "sales_eu", "--apply").returncode == 0
    assert index_files(synced) == []
    assert synced.sync(quick=True)["views"]["created"] == 3


def test_runs_with_no_change_do_not_fill_the_history(synced):
    synced.sync()
    before = len(history_of(synced).runs(100))
    run_ids = [synced.sync(quick=True)["runId"] for _ in range(6)]
    history = history_of(synced)
    assert [(run.id, run.repeats) for run in history.runs(100)[:-before]] == [
        (run_ids[-1], run_ids[0]),
        (run_ids[0], None),
    ]
    assert {state.last_run for state in history.databases()} == {run_ids[-1]}
    assert history.totals()["runs/synced"] == before + 6


def test_the_list_of_views_keeps_those_that_were_skipped(synced):
    synced.sync()
    synced.database("sales")["views"].append(derived("new", "sales.orders"))
    synced.sync(quick=True)
    history = history_of(synced)
    search = SearchFile(synced.folder / "var", PREFIX)
    assert search.find(SearchQuery(kind="view", database="sales"), {}).total == 11
    assert {state.name: state.views for state in history.databases()}["sales"] == 11


def test_a_standing_halt_alerts_once_and_is_planned_again_only_now_and_then(synced):
    synced.sync()
    synced.drop_view("sales", "bvxa")
    before = len(history_of(synced).runs(100))

    def quick_sync(minutes):
        run = synced.prepare(quick=True)
        run.started = run.started.replace(minute=0) + timedelta(minutes=minutes)
        synced.purview.calls.clear()
        return json.loads(sync(run).to_json()), len(synced.purview.calls)

    with receiving_alerts(synced) as alerts:
        replies, requests = zip(*map(quick_sync, (0, 1, 2, 16, 17)), strict=True)
    assert {(reply["status"], reply["planId"]) for reply in replies} == {("halted", replies[0]["planId"])}
    assert [count <= 10 for count in requests] == [False, True, True, False, True]
    assert [alert["runId"] for alert in alerts] == [replies[0]["runId"]]
    assert len(history_of(synced).runs(100)) == before + 2

    synced.sync(quick=True, forceDeletion=True, planId=replies[0]["planId"])
    assert total(synced.sync(quick=True), "deleted") == 0


def test_another_server_is_refused_although_nothing_has_changed(synced):
    synced.sync()
    synced.edit(PREFIX, "postgresqlAddress", "elsewhere:9996")
    assert synced.sync(quick=True, expect="halted")["code"] == "server_changed"


def test_the_flag_works_on_the_command_line_and_not_with_full(world):
    assert world.command("sync", "-d", "*", "--quick").returncode == 0
    assert json.loads(world.command("plan", "-d", "*", "--quick", "--json").stdout)["views"]["unchanged"] == 0
    done = world.command("sync", "-d", "*", "--quick", "--full")
    assert (done.returncode, "Leave one out" in done.stdout + done.stderr) == (2, True)


def test_a_closed_database_that_is_named_is_unread(synced):
    synced.grant({"sales": "metadata", "sales_eu": "metadata", "empty": "connect"})
    synced.sync()
    assert synced.sync("empty", quick=True, expect="partial")["unreadDatabases"] == ["empty"]


def test_a_data_source_that_was_synced_alone_reaches_views_elsewhere(world):
    world.estate = sensitive_estate()
    world.database("web")["views"].append(world.view("shop", "buyer") | {"name": "copy"})
    scan_buyer(world)
    world.sync()
    world.database("shop")["datasources"][0]["uri"] = "jdbc:postgresql://elsewhere/erp"
    world.sync("shop", quick=True)
    assert world.sync(quick=True)["deletedAssets"] == [view_name("web", "copy") + "/lineage"]
    world.assert_settled()


def test_a_limit_in_percent_counts_the_databases_that_have_not_changed(synced):
    synced.sync()
    synced.drop_view("sales_eu", "ledger")
    assert total(synced.sync(quick=True, forceDeletion=True, maxDeletions="5%"), "deleted") == 2


def test_an_asset_that_the_catalog_refuses_is_all_that_is_tried_again(world):
    name = view_name("sales", "rates") + "#rate"
    world.purview.before_call = lambda call: Reply(400, {}) if call.is_write and name in json.dumps(call.body) else None
    world.sync(expect="partial")
    world.purview.before_call = None
    reply = world.sync(quick=True)
    assert (reply["columns"]["created"], reply["views"]["unchanged"]) == (1, 2)
    world.assert_settled()


def test_tags_that_denodo_did_not_confirm_are_asked_for_again(world):
    edit_view(world, "orders", tags=["one"])
    edit_view(world, "rates", tags=["two"])
    world.sync()
    edit_view(world, "rates", tags=[])
    asked = itertools.count()

    def refuse_the_second(query):
        if "GET_VIEW_TAGS" in query.text and "'sales'" in query.text and next(asked) == 1:
            raise VqlError("busy")

    world.denodo.before_query = refuse_the_second
    assert "tags_unread" in codes(world.sync(quick=True))
    world.sync(quick=True)
    assert labelled(world, "two") == set()


def test_an_exports_rename_is_suggested_although_its_new_name_is_settled(world):
    def sync_export(*statements):
        (world.folder / "shop.vql").write_text("CONNECT DATABASE shop;\n" + "\n".join(statements))
        world.overrides["denodo.url"] = "file:shop.vql"
        return world.sync()

    sync_export("CREATE TABLE old I18N us (id:int);")
    for _ in range(2):
        sync_export("CREATE TABLE new I18N us (id:int);")
    reply = sync_export("CREATE TABLE old I18N us (id:int);", "ALTER TABLE old RENAME new;")
    assert reply["renameSuggestions"] == [{"from": view_name("shop", "old"), "to": view_name("shop", "new")}]


def test_its_success_does_not_hide_that_the_nightly_sync_has_halted(synced):
    def statuses():
        return {state.name: state.last_status for state in history_of(synced).databases()}

    synced.drop_view("sales", "bvxa")
    synced.sync(quick=True, **KEEP)
    synced.sync(expect="halted")
    synced.sync(quick=True, **KEEP)
    edit_view(synced, "rates", description="New words")
    synced.sync(quick=True, **KEEP)
    assert statuses()["sales"] == "halted"
    synced.sync(forceDeletion=True)
    assert set(statuses().values()) == {"synced"}
