"""A missing column, a refused procedure or a time-out costs only the field, view or database concerned."""

import threading
import time

import pytest

from bridge.sandbox.denodo import VqlError
from tests.support.service import wait_for
from tests.support.world import PREFIX, Pause, association, codes, derived, view_name, warnings_about

THREE_WAY = view_name("sales", "three_way")


def mentions(query, *words):
    return all(word in f"{query.text} {query.parameters}" for word in words)


def test_a_view_whose_query_times_out_is_unread_and_the_query_is_cancelled(routed):
    routed.overrides["denodo.query-timeout"] = "1"
    routed.denodo.before_query = pause = Pause(lambda query: mentions(query, "COLUMN_DEPENDENCIES", "three_way"))
    reply = routed.sync()
    wait_for(lambda: routed.denodo.cancellations)  # The request comes on a connection of its own, and may be late.
    pause.release()
    (message,) = warnings_about(reply, "column_lineage_unread").values()
    assert ("three_way" in message, "raise denodo.query-timeout" in message) == (True, True)
    sinks = {edge[2] for edge in routed.column_edges()}
    assert (THREE_WAY in sinks, len(sinks) > 1, routed.denodo.cancellations) == (False, True, 1)
    routed.sync()
    assert THREE_WAY in {edge[2] for edge in routed.column_edges()}


def test_a_procedure_that_always_times_out_is_given_up_on(world, monkeypatch):
    monkeypatch.setattr("bridge.sources.denodo.session.MAX_TIME_OUTS", 1)
    world.overrides |= {"denodo.query-timeout": "1", "denodo.connections": "1"}
    finished = threading.Event()
    world.denodo.before_query = lambda query: mentions(query, "COLUMN_DEPENDENCIES") and finished.wait(30)
    assert codes(world.sync("sales")) == {"column_lineage_unread"}
    finished.set()
    assert sum(mentions(query, "COLUMN_DEPENDENCIES") for query in world.denodo.queries) == 1


def test_views_that_timed_out_before_do_not_keep_a_new_view_from_being_asked_about(world, monkeypatch):
    monkeypatch.setattr("bridge.sources.denodo.session.MAX_TIME_OUTS", 1)
    world.overrides |= {"denodo.query-timeout": "1", "denodo.connections": "1"}
    world.database("empty")["views"] = [derived("a"), derived("slow", "empty.a")]
    finished = threading.Event()
    world.denodo.before_query = lambda query: mentions(query, "COLUMN_DEPENDENCIES", "slow") and finished.wait(30)
    world.sync("empty")
    world.database("empty")["views"].append(derived("z_new", "empty.a"))
    world.sync("empty")
    finished.set()
    assert any(mentions(query, "COLUMN_DEPENDENCIES", "z_new") for query in world.denodo.queries)


def test_the_time_limit_of_port_9996_is_raised_to_the_bridges(routed):
    routed.quirks(routed.denodo, query_timeout_seconds=0.2)
    routed.denodo.before_query = lambda query: mentions(query, "GET_VIEWS", "empty") and time.sleep(0.4)
    assert codes(routed.sync("empty")) == set()


@pytest.mark.parametrize("procedure", ["GET_VIEWS", "GET_ELEMENTS", "GET_VIEW_COLUMNS"])
def test_a_listing_that_is_refused_in_one_database_makes_only_that_one_unread(synced, procedure):
    def refuse(query):
        if mentions(query, f"{procedure}(", "'sales_eu'"):
            raise VqlError("not today")

    before, synced.denodo.before_query = synced.catalog(), refuse
    synced.database("empty")["views"] = [derived("new")]
    reply = synced.sync_with_unread(["sales_eu"], forceDeletion=True)
    assert (reply["views"]["created"], reply["deletedAssets"]) == (1, [])
    assert sum("not today" in warning["message"] for warning in reply["warnings"]) == 1
    after = synced.catalog()
    assert [name for name in before if "/sales_eu" in name and after[name] != before[name]] == []


@pytest.mark.parametrize(
    "label",
    ["description", "column_remarks", "folder", "column_vdp_type", "expression", "association_description", "mappings"],
)
@pytest.mark.many_cases
def test_a_column_that_a_result_lacks_is_unknown_and_reported_once(synced, label):
    synced.database("sales")["associations"] = [association("owns", "orders", "three_way") | {"description": "Text"}]
    synced.sync()
    before = synced.catalog()
    synced.quirks(synced.denodo, missing_columns=frozenset({label}))
    reply = synced.sync(full=True, forceDeletion=True)
    assert [label in warning["message"] for warning in reply["warnings"] if warning["code"] == "field_unread"] == [True]
    synced.sync()
    assert synced.catalog() == before


def test_a_view_whose_folder_is_unknown_is_not_published_past_a_filter_on_folders(world):
    world.rules("filters: {exclude: [{folder: /secret}]}")
    world.quirks(world.denodo, missing_columns=frozenset({"folder"}))
    assert world.sync_with_unread(["sales"], "sales")["views"]["created"] == 0


def test_direct_inputs_are_read_without_making_the_server_build_every_path(world):
    views = world.database("empty")["views"] = [derived("a0"), derived("b0")]
    for level in range(1, 30):
        views += [derived(f"{side}{level}", f"empty.a{level - 1}", f"empty.b{level - 1}") for side in "ab"]
    world.overrides["lineage.columns"] = "false"
    assert codes(world.sync("empty")) == set()
    assert world.linked(view_name("empty", "a29"), "dependencies") == [view_name("empty", f"{side}28") for side in "ab"]
    assert not [query for query in world.denodo.queries if "FROM VIEW_DEPENDENCIES" in query.text]


def test_an_origin_that_the_input_lacks_gives_no_edge_and_a_warning(synced):
    before = synced.column_edges()
    synced.quirks(synced.denodo, missing_origins_listed=True)
    column = next(column for column in synced.view("sales", "three_way")["columns"] if column["from"])
    column["from"].append([*column["from"][0][:2], "ghost"])
    assert '"ghost"' in warnings_about(synced.sync(), "column_lineage_unread")[f"{PREFIX}/sales"]
    assert synced.column_edges() == before


@pytest.mark.parametrize("has_details", [True, False])
def test_two_associations_of_one_name_are_both_synced_and_each_keeps_its_asset(synced, has_details):
    def right_views():
        associations = {name: entity for name, entity in synced.entities().items() if "/associations/" in name}
        return {entity["guid"]: entity["attributes"]["rightView"] for entity in associations.values()}

    synced.quirks(synced.denodo, associations_have_details=has_details)
    synced.database("sales")["associations"] = [association("owns", "orders", "three_way")]
    synced.database("sales_eu")["associations"] = [association("owns", "orders", "rates")]
    synced.sync()
    both = right_views()
    assert sorted(both.values()) == ["sales.rates", "sales.three_way"]
    assert len([name for name in synced.entities() if name.startswith(f"{PREFIX}/sales/associations/owns")]) == 2
    synced.assert_settled()
    synced.database("sales")["associations"] = []
    synced.sync()
    assert right_views() == {guid: view for guid, view in both.items() if view == "sales.rates"}


def test_namesakes_with_the_same_right_view_keep_their_assets_also_when_denodo_is_upgraded(synced):
    synced.quirks(synced.denodo, associations_have_details=False)
    for database, left in (("sales", "orders"), ("sales_eu", "three_way"), ("empty", "snapshot")):
        synced.database(database)["associations"] = [association("owns", left, "rates")]
    synced.sync()
    guids = synced.guids()
    left_views = {name: synced.attribute(name, "leftView") for name in guids if "/associations/owns" in name}
    assert sorted(left_views.values()) == ["sales.orders", "sales.snapshot", "sales.three_way"]
    synced.assert_settled()
    synced.quirks(synced.denodo, associations_have_details=True)
    synced.sync()
    assert (synced.guids(), {name: synced.attribute(name, "leftView") for name in left_views}) == (guids, left_views)


def test_an_association_keeps_its_asset_when_a_namesake_arrives(synced):
    plain = f"{PREFIX}/sales/associations/owns"
    synced.database("sales_eu")["associations"] = [association("owns", "orders", "rates")]
    synced.sync()
    synced.database("sales")["associations"] = [association("owns", "orders", "three_way")]
    assert synced.sync()["associations"] == {"created": 1, "updated": 0, "deleted": 0, "unchanged": 1}
    assert synced.attribute(plain, "rightView") == "sales.rates"


def test_an_invalid_association_is_marked(synced):
    broken = association("broken", "orders", "rates") | {"valid": False}
    synced.database("sales")["associations"] = [broken, association("sound", "orders", "rates")]
    synced.sync()
    marked = [synced.attribute(f"{PREFIX}/sales/associations/{name}", "isInvalid") for name in ("broken", "sound")]
    assert marked == [True, None]


def test_the_url_decides_the_host_whatever_libpqs_variables_say(world, monkeypatch):
    monkeypatch.setenv("PGHOSTADDR", "127.0.0.2")
    monkeypatch.setenv("PGPORT", "1")
    assert world.sync("empty")["databases"]["created"] == 1
