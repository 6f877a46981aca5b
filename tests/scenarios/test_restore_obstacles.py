"""A restore brings everything back in a catalog that has changed, and it can be previewed, followed and stopped."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.estates import make_estate
from bridge.model.errors import Busy
from bridge.sandbox.purview import Reply
from bridge.state.history import History
from bridge.state.locks import hold_databases
from tests.support.data_map import TYPEDEFS, add_term, attribute
from tests.support.service import serving, wait_for
from tests.support.world import PREFIX, REPORT, Pause, codes, derived, is_upsert, once, scan, view_name

ORDERS, SNAPSHOT, THREE_WAY = (view_name("sales", name) for name in ("orders", "snapshot", "three_way"))
PROCESS, EMAIL = f"{THREE_WAY}/lineage", f"{ORDERS}#email"


def delete_database(world, name="sales"):
    """Returns the run's id, and the names that it deleted."""
    world.drop_database(name)
    reply = world.sync(name, forceDeletion=True, dropDatabases=[name])
    return reply["runId"], reply["deletedAssets"]


def delete_view(world, name):
    """Returns the run's id, and the view as Denodo had it."""
    view = world.view("sales", name)
    world.drop_view("sales", name)
    return world.sync(forceDeletion=True)["runId"], view


def warnings_of(report):
    return {(warning.code, warning.asset): warning.message for warning in report.warnings}


def curation_listed(world, run):
    changes = History(world.settings().state_dir, PREFIX).changes(run, 1000, 0, "")
    return {change.asset: change.curation for change in changes if change.curation}


def give_tier(world, name):
    options = {"applicableEntityTypes": '["denodo_column"]', "maxStrLength": "50"}
    group = {"name": "Governance", "attributeDefs": [attribute("Tier", options=options)]}
    world.api("POST", TYPEDEFS, {"businessMetadataDefs": [group]})
    path = f"/atlas/v2/entity/guid/{world.entity(name)['guid']}/businessmetadata"
    world.api("POST", path, {"Governance": {"Tier": "Top secret"}})
    return group


def draw_snapshot_into_three_way(world):
    """A steward draws an input, and maps one of its columns. Returns that edge."""
    column = world.view("sales", "three_way")["columns"][0]["name"]
    world.relate("dataset_process_inputs", SNAPSHOT, PROCESS)
    mapping = json.loads(world.entity(PROCESS)["attributes"]["columnMapping"])
    pairs = [{"Source": "drawn", "Sink": column}]
    mapping.append({"DatasetMapping": {"Source": SNAPSHOT, "Sink": THREE_WAY}, "ColumnMapping": pairs})
    world.edit(PROCESS, "columnMapping", json.dumps(mapping))
    world.sync()
    return SNAPSHOT, "drawn", THREE_WAY, column


@pytest.mark.parametrize("batch_size", ["10", "50"])
def test_all_comes_back_where_the_server_takes_only_small_batches(world, batch_size):
    world.quirks(world.purview, max_batch=20)
    world.overrides["purview.batch-size"] = batch_size
    world.sync()
    run, deleted = delete_database(world)
    assert sorted(world.restore(run).recreated) == deleted
    assert set(deleted) <= world.guids().keys()


def test_a_managed_attribute_that_is_no_longer_defined_is_reported_and_can_be_restored_later(synced):
    group = give_tier(synced, EMAIL)
    synced.curate(EMAIL)
    run, deleted = delete_database(synced)
    synced.api("DELETE", "/atlas/v2/types/typedef/name/Governance")
    report = synced.restore(run)
    assert sorted(report.recreated) == deleted
    assert 'Governance.Tier, which was "Top secret"' in warnings_of(report)["attribute_not_restored", EMAIL]

    synced.api("POST", TYPEDEFS, {"businessMetadataDefs": [group]})
    synced.api("DELETE", f"/atlas/v2/entity/guid/{synced.entity(EMAIL)['guid']}/labels", ["gold"])
    assert (synced.restore(run).merged, "gold" in synced.curation(EMAIL)["labels"]) == ({EMAIL}, False)
    assert synced.entity(EMAIL)["businessAttributes"] == {"Governance": {"Tier": "Top secret"}}


def test_a_value_that_its_definition_no_longer_takes_costs_only_itself(synced):
    group, curation = give_tier(synced, EMAIL), synced.curate(EMAIL)
    run, deleted = delete_database(synced)
    synced.api("DELETE", "/atlas/v2/types/typedef/name/Governance")
    group["attributeDefs"][0]["options"]["applicableEntityTypes"] = '["denodo_view"]'
    synced.api("POST", TYPEDEFS, {"businessMetadataDefs": [group]})
    report = synced.restore(run)
    assert (sorted(report.recreated), list(warnings_of(report))) == (deleted, [("curation_refused", EMAIL)])
    assert synced.curation(EMAIL) | {"guid": None} == curation | {"guid": None}


@pytest.mark.parametrize("may_list", [True, False])
def test_all_comes_back_in_a_named_collection_when_its_own_is_gone(world, may_list):
    finance = world.purview.add_collection("Finance")
    world.sync("sales_eu")
    world.sync("sales", collectionId=finance)
    run, deleted = delete_database(world)
    world.purview.remove_collection(finance)
    world.quirks(world.purview, collections_forbidden=not may_list)
    report = world.restore(run)
    assert sorted(report.recreated) == deleted
    [collection] = {world.entity(name)["collectionId"] for name in deleted}
    message = warnings_of(report)["collection_missing", None]
    assert f'"{finance}" is gone, so its assets go to the collection "{collection}"' in message


def test_a_view_whose_collection_is_gone_joins_its_database_and_not_the_root(world):
    finance, restricted = map(world.purview.add_collection, ("Finance", "Restricted"))
    world.sync("sales", collectionId=finance)
    world.api("POST", f"/entity/moveTo?collectionId={restricted}", {"entityGuids": [world.entity(SNAPSHOT)["guid"]]})
    world.drop_view("sales", "snapshot")
    run = world.sync("sales", forceDeletion=True)["runId"]
    world.purview.remove_collection(restricted)
    assert {world.entity(name)["collectionId"] for name in world.restore(run).recreated} == {finance}


@pytest.mark.default_concurrency
@pytest.mark.slow
def test_restoring_4000_assets_takes_at_most_twice_the_requests_of_their_first_sync(world):
    world.estate = make_estate(185)
    world.sync()
    first_sync, before = len(world.purview.calls), world.catalog()
    names = [database["name"] for database in world.estate["databases"]]
    world.estate = {"databases": [{"name": "other", "views": []}]}
    run = world.sync(*names, forceDeletion=True, dropDatabases=names)["runId"]
    world.purview.calls.clear()
    assert len(world.restore(run).recreated) == len(before) - 1 >= 4000
    assert len(world.purview.calls) <= 2 * first_sync
    assert {name: found["links"] for name, found in world.catalog().items()} == {
        name: found["links"] for name, found in before.items()
    }


def test_a_restore_locks_its_own_databases_and_no_other(synced):
    run, _ = delete_view(synced, "snapshot")
    state_dir = synced.settings().state_dir
    with hold_databases(state_dir, PREFIX, ["sales"]), pytest.raises(Busy):
        synced.restore(run)
    with hold_databases(state_dir, PREFIX, ["sales_eu"]):
        assert SNAPSHOT in synced.restore(run).recreated


def test_a_halted_run_names_the_links_and_terms_that_stewards_added(world):
    scan(world)
    world.sync()
    for term in ("Revenue", "Margin"):
        ends = {"end1": {"guid": add_term(world.purview, f"{term}@Finance{term}")}}
        ends["end2"] = {"guid": world.entity(SNAPSHOT)["guid"]}
        world.api("POST", "/atlas/v2/relationship", {"typeName": "AtlasGlossarySemanticAssignment", **ends})
    world.relate("direct_lineage_dataset_dataset", REPORT, SNAPSHOT)
    world.relate("dataset_process_inputs", SNAPSHOT, PROCESS)
    world.relate("dataset_process_inputs", REPORT, f"{ORDERS}/lineage")
    world.drop_view("sales", "orders")
    world.drop_view("sales", "snapshot")
    listed = curation_listed(world, world.sync(expect="halted")["runId"])
    assert {name: sorted(lines) for name, lines in listed.items()} == {
        SNAPSHOT: [f"link (inputToProcesses): {PROCESS}", f"link (sources): {REPORT}", "term: Margin", "term: Revenue"],
        f"{ORDERS}/lineage": [f"link (inputs): {REPORT}"],
    }


def test_restoring_a_whole_run_leaves_alone_what_was_restored_before(synced):
    synced.curate(ORDERS)
    links = {name: found["links"] for name, found in synced.catalog().items()}
    run, deleted = delete_database(synced)
    first = synced.restore(run, "sales/views/orders")
    synced.api("DELETE", f"/atlas/v2/entity/guid/{synced.entity(ORDERS)['guid']}/labels", ["gold"])
    synced.edit(ORDERS, "userDescription", "")
    edited = synced.curation(ORDERS)
    second = synced.restore(run)
    assert (sorted(first.recreated | second.recreated), second.merged) == (deleted, set())
    assert synced.curation(ORDERS) == edited
    assert {name: found["links"] for name, found in synced.catalog().items()} == links


@pytest.mark.parametrize("comes_back", [False, True])
@pytest.mark.parametrize("deleted_view", ["snapshot", "three_way"])
@pytest.mark.many_cases
def test_an_input_that_a_steward_drew_comes_back_with_its_column_mapping(synced, deleted_view, comes_back):
    edge = draw_snapshot_into_three_way(synced)
    run, view = delete_view(synced, deleted_view)
    if comes_back:
        synced.database("sales")["views"].append(view)
        assert "curation_archived" in codes(synced.sync())
    assert SNAPSHOT not in synced.catalog().get(PROCESS, {"links": {}})["links"].get("inputs", [])
    synced.restore(run)
    for _ in range(3):
        assert (SNAPSHOT in synced.linked(PROCESS, "inputs"), edge in synced.column_edges()) == (True, True)
        synced.sync()
    synced.assert_settled()


def test_a_stewards_description_of_a_process_is_archived_and_merged(synced):
    synced.edit(PROCESS, "description", "Runs at night")
    run, view = delete_view(synced, "three_way")
    synced.database("sales")["views"].append(view)
    archived = [warning["asset"] for warning in synced.sync()["warnings"] if warning["code"] == "curation_archived"]
    assert (archived, synced.restore(run).merged) == ([PROCESS], {PROCESS})
    synced.assert_settled()
    assert synced.entity(PROCESS)["attributes"]["description"] == "Runs at night"


@pytest.mark.parametrize("comes_back", ["never", "before the restore", "after the restore"])
@pytest.mark.many_cases
def test_restored_curation_survives_two_further_syncs_even_where_a_tag_once_gave_the_same(synced, comes_back):
    curation = synced.curate(THREE_WAY) | {"guid": None}
    run, view = delete_view(synced, "three_way")
    synced.estate["tags"].append({"name": "gold"})
    if comes_back == "before the restore":
        synced.database("sales")["views"].append(view | {"tags": ["gold"]})
        synced.sync()
        synced.drop_view("sales", "three_way")
    synced.restore(run)
    if comes_back != "never":
        synced.database("sales")["views"].append(view)
    for _ in range(2):
        synced.sync(forceDeletion=True)
        assert synced.curation(THREE_WAY) | {"guid": None} == curation


def test_a_curated_column_comes_back_with_its_view_when_denodo_has_only_the_database_again(synced):
    curation = synced.curate(EMAIL) | {"guid": None}
    run, _ = delete_database(synced)
    synced.estate["databases"].append({"name": "sales", "views": []})
    synced.sync("sales")
    recreated = synced.restore(run).recreated
    assert (ORDERS in recreated, SNAPSHOT in recreated) == (True, False)
    assert synced.curation(EMAIL) | {"guid": None} == curation


def test_a_dry_run_lists_what_would_come_back_and_writes_nothing(synced):
    run, deleted = delete_database(synced)
    writes = synced.purview.stats()["writes"]
    planned = json.loads(synced.command("restore", run, "--dry-run", "--json").stdout)
    assert (planned["status"], planned["restoredAssets"]) == ("planned", deleted)
    assert synced.purview.stats()["writes"] == writes
    assert sorted(synced.restore(run).recreated) == deleted


def test_a_restore_reports_its_progress_and_one_that_is_stopped_is_finished_by_the_next(synced):
    run, deleted = delete_database(synced)
    stop, progress = threading.Event(), []
    synced.purview.after_call = once(lambda _: stop.set(), is_upsert)
    stopped = synced.restore(run, stop=stop, expect="partial")
    assert (stopped.to_json()["code"], stopped.recreated) == ("stopped", synced.guids().keys() & set(deleted))
    rest = synced.restore(run, progress=lambda *counts: progress.append(counts))
    assert sorted(stopped.recreated | rest.recreated) == deleted
    assert (progress == sorted(progress), progress[0][0] < progress[-1][0] == progress[-1][1]) == (True, True)


def test_an_asset_that_the_catalog_rejects_is_reported_and_the_others_come_back(synced):
    run, deleted = delete_database(synced)
    synced.purview.before_call = lambda call: Reply(400) if is_upsert(call) and EMAIL in str(call.body) else None
    report = synced.restore(run, expect="partial")
    assert (report.failed, report.recreated) == ({EMAIL}, set(deleted) - {EMAIL})
    synced.purview.before_call = None
    assert synced.restore(run).recreated == {EMAIL}


@pytest.mark.parametrize("how", ["cancel", "sigterm"])
def test_a_restore_in_the_service_can_be_stopped_and_answers_with_a_report(synced, how):
    run, deleted = delete_database(synced)
    path = f"/api/runs/{run}/restore"
    with serving(synced, **{"purview.batch-size": 1}) as served, ThreadPoolExecutor() as pool:
        assert served.call("POST", f"{path}?dryRun=true", role="read").json()["restoredAssets"] == deleted
        assert served.call("POST", path, role="sync").status_code == 403
        synced.purview.before_call = pause = Pause(is_upsert)
        synced.purview.after_call = lambda _: time.sleep(0.1)
        answer = pool.submit(served.call, "POST", path)
        assert pause.reached.wait(60)
        if how == "sigterm":
            served.process.terminate()
        else:
            [running] = wait_for(
                lambda: [run for run in served.call("GET", "/api/runs").json()["runs"] if not run["ended"]]
            )
            assert served.call("POST", f"/api/runs/{running['id']}/cancel").status_code == 202
        pause.release()
        reply = answer.result().json()
    assert (answer.result().status_code, reply["status"], reply["code"]) == (503, "partial", "stopped")
    assert reply["restoredAssets"] == sorted(synced.guids().keys() & set(deleted)) != deleted


@pytest.mark.parametrize("cause", ["a drawn input", "a lost reply"])
def test_the_bridges_links_on_a_restored_process_are_still_the_bridges(synced, waits, cause):
    if cause == "a drawn input":
        draw_snapshot_into_three_way(synced)
    run, view = delete_view(synced, "three_way")
    if cause == "a lost reply":
        synced.purview.after_call = once(lambda _: Reply(503), lambda call: "linkedOutputs" in str(call.body))
    synced.restore(run)
    view["dependsOn"].remove(["sales", "rates"])
    synced.database("sales")["views"].append(view)
    synced.sync()
    assert view_name("sales", "rates") not in synced.linked(PROCESS, "inputs")


def test_an_asset_whose_deletion_failed_does_not_count_as_restored(synced):
    curation, guid = synced.curate(SNAPSHOT) | {"guid": None}, synced.entity(SNAPSHOT)["guid"]
    view = synced.view("sales", "snapshot")
    synced.drop_view("sales", "snapshot")
    synced.purview.before_call = lambda call: (
        Reply(403) if call.method == "DELETE" and guid in call.query["guid"] else None
    )
    failed = synced.sync(forceDeletion=True, expect="partial")["runId"]
    synced.purview.before_call = None
    synced.restore(failed)
    run = synced.sync(forceDeletion=True, prune=True)["runId"]
    synced.database("sales")["views"].append(view)
    synced.sync()
    synced.restore(run)
    assert synced.curation(SNAPSHOT) | {"guid": None} == curation


def test_a_drawn_mapping_outlives_a_deletion_that_took_two_syncs_and_a_rename(synced):
    source, source_column, _, sink_column = draw_snapshot_into_three_way(synced)
    synced.drop_view("sales", "snapshot")
    synced.purview.before_call = lambda call: Reply(403) if call.method == "DELETE" else None
    synced.sync(forceDeletion=True, expect="failed")
    synced.purview.before_call = None
    run = synced.sync(forceDeletion=True)["runId"]
    synced.view("sales", "three_way")["name"] = "renamed"
    synced.sync(renames=[{"from": "sales/views/three_way", "to": "sales/views/renamed"}])
    synced.restore(run)
    synced.sync()
    assert (source, source_column, view_name("sales", "renamed"), sink_column) in synced.column_edges()


@pytest.mark.parametrize("comes_back", [False, True])
@pytest.mark.parametrize("deleted_view", ["snapshot", "three_way"])
def test_an_output_that_a_steward_drew_comes_back_as_theirs_with_its_mapping(synced, deleted_view, comes_back):
    synced.relate("process_dataset_outputs", PROCESS, SNAPSHOT)
    mapping = json.loads(synced.entity(PROCESS)["attributes"]["columnMapping"])
    pairs = [{"Source": "id", "Sink": "drawn"}]
    mapping.append({"DatasetMapping": {"Source": ORDERS, "Sink": SNAPSHOT}, "ColumnMapping": pairs})
    synced.edit(PROCESS, "columnMapping", json.dumps(mapping))
    run, view = delete_view(synced, deleted_view)
    if comes_back:
        synced.database("sales")["views"].append(view)
        assert "curation_archived" in codes(synced.sync())
    synced.restore(run)
    assert synced.linked(PROCESS, "outputs") == [SNAPSHOT, THREE_WAY]
    assert len(synced.entity(PROCESS)["attributes"]["linkedOutputs"].split()) == 1
    assert (ORDERS, "id", SNAPSHOT, "drawn") in synced.column_edges()


def test_a_link_that_could_not_be_restored_comes_back_with_the_next_restore(synced):
    report = synced.create("powerbi_dataset", REPORT)
    synced.relate("direct_lineage_dataset_dataset", SNAPSHOT, REPORT)
    run, _ = delete_view(synced, "snapshot")
    synced.purview.before_call = lambda call: Reply(403) if report in call.query.get("guid", ()) else None
    assert list(warnings_of(synced.restore(run))) == [("link_not_restored", SNAPSHOT)]
    synced.purview.before_call = None
    synced.restore(run)
    assert synced.linked(SNAPSHOT, "sinks") == [REPORT]


def test_curation_is_restored_again_after_someone_deleted_the_restored_asset_by_hand(synced):
    curation = synced.curate(SNAPSHOT) | {"guid": None}
    run, view = delete_view(synced, "snapshot")
    synced.restore(run)
    synced.api("DELETE", f"/atlas/v2/entity/guid/{synced.entity(SNAPSHOT)['guid']}")
    synced.database("sales")["views"].append(view)
    synced.sync()
    synced.restore(run)
    assert synced.curation(SNAPSHOT) | {"guid": None} == curation


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_contact_that_the_catalog_refuses_costs_only_itself(synced, comes_back):
    curation = synced.curate(SNAPSHOT)
    run, view = delete_view(synced, "snapshot")
    if comes_back:
        synced.database("sales")["views"].append(view)
        synced.sync()
    synced.purview.before_call = lambda call: Reply(400) if is_upsert(call) and "ask first" in str(call.body) else None
    [warning] = synced.restore(run).warnings
    assert (warning.code, "Its contact Owner" in warning.message) == ("curation_refused", True)
    unlike = {"guid": None, "contacts": None}
    assert synced.curation(SNAPSHOT) | unlike == curation | unlike


def test_a_column_whose_view_is_gone_is_reported_and_holds_up_no_other_asset(synced):
    column = synced.view("sales", "weblogs")["columns"].pop()["name"]
    run, _ = delete_view(synced, "snapshot")
    weblogs = view_name("sales", "weblogs")
    synced.api("DELETE", f"/atlas/v2/entity/guid/{synced.entity(weblogs)['guid']}")
    assert synced.restore(run, f"{weblogs}#{column}", expect="rejected").error.code == "parent_missing"
    report = synced.restore(run)
    assert (SNAPSHOT in report.recreated, list(warnings_of(report))) == (
        True,
        [("link_not_restored", f"{weblogs}#{column}")],
    )


def test_a_process_whose_view_is_gone_is_not_restored_where_no_sync_would_find_it(synced):
    synced.view("sales", "three_way").update(derived("three_way", columns=("id", "a")))
    run = synced.sync()["runId"]
    synced.drop_view("sales", "three_way")
    synced.sync(forceDeletion=True)
    assert synced.restore(run, expect="rejected").error.code == "parent_missing"
    assert PROCESS not in synced.guids()
