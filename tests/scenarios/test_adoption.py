"""`adopt` takes over from Denodo's own bridge without losing curation."""

import json

import pytest

from bridge.sandbox.purview import AtlasSimulator, Reply
from tests.support.data_map import TYPEDEFS, entity_def
from tests.support.other_bridge import (
    FORMATS,
    ORDERS,
    SPELLINGS,
    OldCatalog,
    assert_adopted,
    curate_some,
    curation,
    everything,
    run_adopt,
    twins,
)
from tests.support.world import PREFIX, World, codes, derived, is_upsert, once, view_name


@pytest.fixture(params=["capital", "serving"])
def old(world, request):
    return OldCatalog(world, request.param).fill()


@pytest.fixture
def copied(world):
    return OldCatalog(world).fill()


@pytest.mark.parametrize("name_format", FORMATS)
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.many_cases
def test_every_piece_of_curation_reaches_its_twin_and_undoing_leaves_all_as_it_was(world, spelling, name_format):
    old = OldCatalog(world, spelling, name_format).fill()
    expected, before = curate_some(old), everything(world)
    planned = run_adopt(world)
    assert (world.writes, planned["ambiguous"], planned["unmatched"]) == (0, [], [])
    assert len(planned["matched"]) == len(old.guids)
    assert {pair["twin"] for pair in planned["matched"] if pair["curation"]} == expected.keys()

    report = run_adopt(world, apply=True)
    assert (report["matched"], report["warnings"]) == (planned["matched"], [])
    assert_adopted(world, expected)
    assert (twins(world)[ORDERS]["guid"] == old.guids["view", "sales", "orders"]) == old.serves
    assert set(old.guids.values()) <= {entity["guid"] for entity in world.purview.entities()}
    assert {one["collectionId"] for name, one in twins(world).items() if name != PREFIX} == {old.collection}
    run_adopt(world, apply=True)
    assert world.writes == 0

    assert run_adopt(world, undoing=True)["deletedAssets"]
    assert world.writes == 0
    run_adopt(world, undoing=True, apply=True)
    assert everything(world) == before
    assert set(old.guids.values()) <= {entity["guid"] for entity in world.purview.entities()}


QUIRKS = {
    "soft": {"soft_delete": True, "unknown_guid_fails_delete": True, "names_ignore_case": True},
    "forgetful": {"omitted_attributes_survive": False, "upsert_without_collection_moves_to_root": True},
    "aloof": {"columns_are_referred": False, "inputs_only_under_attributes": True, "delete_cascades": False},
}


@pytest.mark.parametrize("quirks", QUIRKS)
@pytest.mark.many_cases
def test_adopting_retiring_and_undoing_work_whichever_way_purview_goes(world, old, quirks):
    world.quirks(world.purview, **QUIRKS[quirks])
    expected, before = curate_some(old), everything(world)
    run_adopt(world, apply=True, retire=True)
    assert_adopted(world, expected)
    run_adopt(world, undoing=True, apply=True)
    assert everything(world) == before


@pytest.mark.parametrize("spelling", ["capital", "serving"])
def test_a_description_that_repeats_denodos_follows_source_and_a_stewards_does_not(world, spelling):
    columns = world.view("sales", "rates")["columns"] = [
        {"name": name, "description": "Old & plain"} for name in "abcd"
    ]
    old = OldCatalog(world, spelling).fill()
    guid = {name: old.guids["column", "sales", "rates", name] for name in "abcd"}
    old.edit(guid["b"], userDescription="<div>Old &amp;  plain</div>")
    old.edit(guid["c"], userDescription="Mine")
    old.edit(guid["d"], userDescription="Mine", description="Also mine")
    run_adopt(world, apply=True)
    for column in columns:
        column["description"] = "New"
    world.sync()
    found = [twins(world)[f"{view_name('sales', 'rates')}#{name}"]["attributes"]["userDescription"] for name in "abcd"]
    assert found == ["New", "New", "Mine", "Mine\n\nAlso mine"]


def test_hand_drawn_lineage_between_old_assets_joins_their_twins(world, old):
    mapping = '[{"Source":"a","Sink":"b"}]'
    ends = [old.guids["view", "sales", "rates"], old.guids["view", "sales_eu", "public_orders"]]
    old.relate("direct_lineage_dataset_dataset", *ends, columnMapping=mapping)
    run_adopt(world, apply=True, databases=("sales",))
    run_adopt(world, apply=True, retire=True)
    [link] = twins(world)[view_name("sales", "rates")]["relationshipAttributes"]["sinks"]
    assert link["guid"] == twins(world)[view_name("sales_eu", "public_orders")]["guid"]
    assert link["relationshipAttributes"]["attributes"] == {"columnMapping": mapping}


def test_two_old_sets_are_ambiguous_until_a_prefix_or_a_collection_picks_one(world, copied):
    expected, other = curate_some(copied), OldCatalog(world, name_format="reversed")
    other.collection = world.purview.add_collection("Test")
    other.fill("sales").edit(other.guids["view", "sales", "orders"], owner="the test server's")
    report = run_adopt(world, apply=True, databases=("sales",))
    assert (report["matched"], len(report["ambiguous"]) > len(other.guids), world.writes) == ([], True, 0)
    assert run_adopt(world, collection="Denodo")["matched"] == run_adopt(world, prefix="vdp://prod")["matched"]
    run_adopt(world, apply=True, retire=True, prefix="vdp://prod")
    assert run_adopt(world, apply=True, retire=True)["matched"] == []
    assert_adopted(world, expected)


def test_a_name_matches_in_another_case_but_not_two_kinds_of_data_source(world):
    old = OldCatalog(world)
    source = world.database("sales")["datasources"][0]
    world.database("sales")["datasources"].append({"name": source["name"], "kind": "ldap"})
    old.add("datasource", "SALES", source["name"], related={"db": {"guid": old.add("db", "SALES")}})
    old.add_view("SALES", "Orders", [])
    report = run_adopt(world)
    assert [pair["twin"] for pair in report["matched"]] == [f"{PREFIX}/sales", ORDERS]
    assert [left["reason"] for left in report["ambiguous"]] == ["Denodo has 2 elements of that name"]


def test_this_bridges_assets_for_another_server_are_no_old_assets(synced):
    synced.quirks(synced.purview, search_lag_seconds=0)
    synced.overrides["prefix.qualified.name"] = "denodo://second"
    assert run_adopt(synced, apply=True, retire=True)["matched"] == []
    assert "other_bridge" not in codes(synced.sync(newPrefix=True))


def test_retiring_goes_through_the_archive_and_spares_all_that_has_no_twin(world, old):
    spared = [old.add_view("sales", "dropped", [{"name": "c"}]), old.add_column("sales", "rates", "dropped")]
    expected = curate_some(old)
    run_adopt(world, apply=True)
    before = everything(world)
    planned = run_adopt(world, retire=True)
    report = run_adopt(world, apply=True, retire=True)
    assert sorted(report["deletedAssets"]) == sorted(planned["deletedAssets"]) != []
    assert len(report["unmatched"]) == 3
    assert [left["kind"] for left in report["kept"]] == ([] if old.serves else ["database", "view"])
    alive = {entity["guid"] for entity in world.purview.entities()}
    assert {*spared, old.guids["column", "sales", "dropped", "c"]} <= alive
    assert_adopted(world, expected)
    assert sorted(world.restore(report["runId"]).recreated) == sorted(report["deletedAssets"])
    assert everything(world) == before


@pytest.mark.parametrize("name_format", FORMATS)
@pytest.mark.many_cases
def test_an_old_column_with_no_twin_outlives_the_view_that_was_taken_over(world, name_format):
    guid = OldCatalog(world, "serving", name_format).fill().add_column("sales_eu", "public_orders", "dropped")
    run_adopt(world, apply=True)
    world.drop_view("sales_eu", "public_orders")
    reply = world.sync(forceDeletion=True)
    assert reply["views"]["deleted"] == 1
    assert guid in world.guids().values()
    assert world.restore(reply["runId"]).recreated == set(reply["deletedAssets"])
    world.assert_settled()


@pytest.mark.parametrize("then", ["undo", "return"])
def test_an_old_column_that_outlived_its_view_holds_up_no_later_run(world, then):
    guid = OldCatalog(world, "serving", "like ours").fill().add_column("sales_eu", "public_orders", "dropped")
    run_adopt(world, apply=True)
    world.drop_view("sales_eu", "public_orders")
    world.sync(forceDeletion=True)
    if then == "undo":
        run_adopt(world, undoing=True, apply=True)
    else:
        world.database("sales_eu")["views"].append(derived("public_orders", columns=["dropped"]))
        world.sync()
        world.assert_settled()
        assert "keptBy" not in everything(world)["denodo_column", f"{view_name('sales_eu', 'public_orders')}#dropped"]
    assert guid in world.guids().values()


@pytest.mark.parametrize("name_format", FORMATS)
@pytest.mark.many_cases
def test_an_old_asset_with_no_twin_halts_no_sync_and_is_deleted_by_none(world, name_format):
    old = OldCatalog(world, "serving", name_format).fill()
    old.add_view("sales", "dropped", [{"name": "c"}])
    old.add_column("sales", "rates", "dropped")
    before = everything(world)
    assert len(run_adopt(world, apply=True)["unmatched"]) == 3
    world.assert_settled()
    assert world.sync(forceDeletion=True, prune=True)["deletedAssets"] == []
    run_adopt(world, undoing=True, apply=True)
    assert everything(world) == before


def test_an_old_asset_with_one_of_the_bridges_names_is_the_bridges_once_denodo_has_the_element(world):
    guid = OldCatalog(world, "serving", "like ours").fill().add_view("sales", "back", [])
    run_adopt(world, apply=True)
    world.database("sales")["views"].append(derived("back"))
    world.sync()
    assert world.guids()[view_name("sales", "back")] == guid
    world.drop_view("sales", "back")
    assert view_name("sales", "back") in world.sync(forceDeletion=True)["deletedAssets"]


def test_nothing_is_retired_where_deletion_is_forbidden(world, copied):
    world.overrides["deletion.allowed"] = "false"
    assert run_adopt(world, apply=True, retire=True, expect="halted")["code"] == "deletion_forbidden"
    assert world.writes == 0


def test_a_link_that_the_twins_type_cannot_have_is_reported_and_keeps_its_asset(world, copied):
    ends = {"endDef1": {"type": "policy", "name": "covers", "cardinality": "SET"}}
    ends["endDef2"] = {"type": "Denodo_view", "name": "policies", "cardinality": "SET"}
    link = {"name": "policy_view", "relationshipCategory": "ASSOCIATION", **ends}
    world.api("POST", TYPEDEFS, {"entityDefs": [entity_def("policy")], "relationshipDefs": [link]})
    copied.relate("policy_view", world.create("policy", "p"), copied.guids["view", "sales", "orders"])
    expected = copied.curate("view", "sales", "orders")
    report = run_adopt(world, apply=True, retire=True, expect="partial")
    assert (codes(report), curation(twins(world)[ORDERS])) == ({"curation_refused"}, expected)
    assert {
        "asset": "vdp://prod/view/sales/orders",
        "kind": "view",
        "reason": "not all of its curation is on its twin",
    } in report["kept"]


def test_after_a_first_sync_it_copies_keeps_the_twins_own_curation_and_undoes_only_its_own(world, old):
    carried = old.curate("view", "sales", "orders")
    assert "adopt" in next(
        warning["message"] for warning in world.sync()["warnings"] if warning["code"] == "other_bridge"
    )
    world.edit(ORDERS, "userDescription", "Written on the twin")
    before = everything(world)
    report = run_adopt(world, apply=True)
    assert (codes(report), any(pair["inPlace"] for pair in report["matched"])) == ({"curation_conflict"}, False)
    assert curation(twins(world)[ORDERS]) == carried | {"userDescription": "Written on the twin"}
    assert run_adopt(world, undoing=True, apply=True)["deletedAssets"] == []
    assert everything(world) == before


def test_a_later_run_carries_what_is_new_and_not_what_a_steward_took_off_the_twin(world, copied):
    copied.curate("view", "sales", "orders")
    run_adopt(world, apply=True)
    world.api("DELETE", f"/atlas/v2/entity/guid/{twins(world)[ORDERS]['guid']}/labels", ["gold0"])
    copied.edit(copied.guids["view", "sales", "orders"], userDescription="Reworded on the old one")
    assert run_adopt(world, apply=True, retire=True)["kept"] == []
    found = curation(twins(world)[ORDERS])
    assert (found["labels"], found["userDescription"]) == ([], "Reworded on the old one")


def test_a_stewards_label_outlives_the_denodo_tag_of_the_same_name(world, old):
    world.estate["tags"].append({"name": "gold0"})
    world.view("sales", "orders")["tags"] = ["gold0"]
    old.curate("view", "sales", "orders")
    run_adopt(world, apply=True)
    world.assert_settled()
    world.view("sales", "orders")["tags"] = []
    world.sync()
    assert twins(world)[ORDERS]["labels"] == ["gold0"]


def test_a_twin_follows_an_old_asset_that_a_steward_placed_apart(world, old):
    closed = world.purview.add_collection("Closed")
    world.api("POST", f"/entity/moveTo?collectionId={closed}", {"entityGuids": [old.guids["view", "sales", "orders"]]})
    run_adopt(world, apply=True)
    assert [name for name, one in twins(world).items() if one["collectionId"] == closed] == [ORDERS]


def test_undoing_halts_for_curation_that_only_a_twin_has_and_archives_it_when_forced(world, copied):
    curate_some(copied)
    run_adopt(world, apply=True)
    world.edit(view_name("sales", "three_way"), "userDescription", "New work")
    halted = run_adopt(world, undoing=True, apply=True, expect="halted")
    assert (halted["code"], world.writes, "curated 1 asset " in halted["message"]) == ("curated_since", 0, True)
    report = run_adopt(world, undoing=True, apply=True, force_deletion=True)
    assert twins(world) == {}
    world.restore(report["runId"])
    assert twins(world)[view_name("sales", "three_way")]["attributes"]["userDescription"] == "New work"


def test_a_steward_who_edits_during_the_takeover_wins(world):
    old = OldCatalog(world, "serving").fill()
    guid = old.guids["view", "sales", "orders"]
    world.purview.before_call = once(lambda _: old.edit(guid, userDescription="Just now"), is_upsert)
    run_adopt(world, apply=True)
    run_adopt(world, undoing=True, apply=True)
    assert old.read(guid)["attributes"]["userDescription"] == "Just now"


@pytest.mark.parametrize("spelling", ["lower", "capital"])
def test_a_clash_of_types_points_to_adopt_which_lists_the_matches_and_writes_nothing(world, spelling):
    old = OldCatalog(world, spelling).fill()
    del world.overrides["purview.type-prefix"]
    assert "denodo-purview-bridge adopt" in world.sync(expect="halted")["message"]
    report = run_adopt(world, apply=True, expect="halted")
    assert (report["code"], len(report["matched"]), world.writes) == ("type_clash", len(old.guids), 0)


def test_a_stewards_own_link_between_old_assets_is_not_retired_in_silence(world, copied):
    copied.define_link("same_as", "ASSOCIATION", ("Denodo_view", "same", "SET"), ("Denodo_view", "sameOf", "SET"))
    ends = [copied.guids["view", "sales", name] for name in ("orders", "rates")]
    copied.relate("same_as", *ends)
    assert codes(run_adopt(world, apply=True, retire=True, expect="partial")) == {"curation_refused"}
    assert set(ends) <= set(world.guids().values())


def test_the_manuals_other_relationships_are_no_curation_and_come_back(world, copied):
    view, source = "Denodo_view", "Denodo_Datasource"
    copied.define_link("denodo_view_dependency", "AGGREGATION", (view, "dependencies", "SET"), (view, "used_by", "SET"))
    copied.define_link("source_view", "AGGREGATION", (source, "views", "SET"), (view, "datasource", "SINGLE"))
    guids = copied.guids
    copied.relate("denodo_view_dependency", guids["view", "sales_eu", "orders"], guids["view", "sales", "orders"])
    copied.relate("source_view", guids["datasource", "sales", "erp"], guids["view", "sales_eu", "ledger"])
    before = everything(world)
    assert len(run_adopt(world, apply=True, retire=True)["deletedAssets"]) == len(guids)
    run_adopt(world, undoing=True, apply=True)
    assert everything(world) == before


@pytest.mark.parametrize("is_atlas", [False, True])
def test_a_process_gathers_the_curation_of_all_its_old_ones_and_loses_it_again(world, is_atlas):
    with AtlasSimulator(world.folder / "atlas") as atlas:
        world = World(world.folder, world.denodo, atlas) if is_atlas else world
        old = OldCatalog(world).fill()
        for name in ("bv_a", "orders", "rates"):
            guid = old.guids["process", "sales", "three_way", f"sales.{name}"]
            old.edit(guid, {"customAttributes": {name: "x"}}, userDescription=f"From {name}")
        world.sync()
        before = everything(world)
        assert run_adopt(world, apply=True)["warnings"] == []
        twin = twins(world)[f"{view_name('sales', 'three_way')}/lineage"]
        assert twin["attributes"]["userDescription"] == "From bv_a\n\nFrom orders\n\nFrom rates"
        assert twin["customAttributes"].keys() == {"bv_a", "orders", "rates"}
        run_adopt(world, undoing=True, apply=True)
        assert everything(world) == before


def test_an_asset_that_the_catalog_rejects_does_not_hold_up_the_others(world, copied):
    expected = copied.curate("view", "sales", "orders")
    world.purview.before_call = lambda call: Reply(400) if is_upsert(call) and "weblogs#" in str(call.body) else None
    report = run_adopt(world, apply=True, retire=True, expect="partial")
    assert (codes(report), curation(twins(world)[ORDERS])) == ({"assets_rejected", "twin_missing"}, expected)
    assert copied.guids["column", "sales", "weblogs", "url"] in world.guids().values()


def test_a_conflict_on_a_managed_attributes_definition_is_tried_again(world, copied):
    expected = curate_some(copied)
    world.purview.before_call = once(lambda _: Reply(409), lambda call: (call.method, call.path) == ("PUT", TYPEDEFS))
    run_adopt(world, apply=True)
    assert world.purview.before_call.ran
    assert_adopted(world, expected)


def test_an_old_asset_that_the_app_may_not_read_is_reported_and_breaks_no_sync(world):
    closed = OldCatalog(world, "serving").fill().guids["view", "sales", "snapshot"]
    world.purview.before_call = lambda call: Reply(403) if closed in f"{call.path}{call.query}" else None
    assert codes(run_adopt(world, apply=True, retire=True)) == {"asset_forbidden"}
    assert closed in world.guids().values()
    world.assert_settled()


def test_a_run_that_may_not_write_types_leaves_nothing_to_undo(world, old):
    world.quirks(world.purview, types_forbidden=True)
    assert run_adopt(world, apply=True, expect="failed")["code"] == "types_forbidden"
    assert run_adopt(world, undoing=True, expect="rejected")["code"] == "nothing_adopted"


def test_an_asset_without_the_manuals_attributes_says_which_it_lacks(world, copied):
    copied.add("column", "sales", "rates", "x", related={"view": {"guid": copied.guids["view", "sales", "rates"]}})
    assert [left["reason"] for left in run_adopt(world)["unmatched"]] == ["it has no viewName"]


def test_old_names_in_the_bridges_format_outlive_a_limited_retirement_and_its_undoing(world):
    OldCatalog(world, "serving", "like ours").fill().curate("column", "sales", "orders", "id")
    before = everything(world)
    assert run_adopt(world, apply=True, retire=True, prefix=f"{ORDERS}#")["deletedAssets"] == []
    run_adopt(world, undoing=True, apply=True)
    assert everything(world) == before


def test_an_asset_that_was_renamed_since_is_not_taken_over_again(world):
    OldCatalog(world, "serving").fill()
    run_adopt(world, apply=True)
    world.view("sales", "bvxa")["name"] = "moved"
    world.sync(renames=[{"from": "sales/views/bvxa", "to": "sales/views/moved"}])
    world.database("sales")["views"].append(derived("bvxa"))
    world.sync()
    run_adopt(world, apply=True)
    assert world.writes == 0


def test_old_processes_still_match_when_the_journal_of_a_takeover_is_lost(world):
    expected = curate_some(OldCatalog(world, "serving").fill())
    run_adopt(world, apply=True)
    for file in world.settings().state_dir.glob("adoption.*"):
        file.unlink()
    report = run_adopt(world, apply=True, retire=True)
    assert (report["unmatched"], len(report["deletedAssets"])) == ([], 3)
    assert_adopted(world, expected)


@pytest.mark.parametrize("order", [("sales", "sales_eu"), ("sales_eu", "sales")])
@pytest.mark.many_cases
def test_databases_can_be_retired_and_undone_one_by_one(world, copied, order):
    ends = [copied.guids["view", "sales", "rates"], copied.guids["view", "sales_eu", "public_orders"]]
    copied.relate("direct_lineage_dataset_dataset", *ends)
    before = everything(world)
    for options in ({"retire": True}, {"undoing": True}):
        for name in order:
            run_adopt(world, apply=True, databases=(name,), **options)
    assert everything(world) == before


@pytest.mark.parametrize("name", ["vdp://prod/db/sales", "vdp://prod/view/sales/orders"])
def test_undoing_brings_all_back_after_one_asset_was_restored(world, copied, name):
    before = everything(world)
    world.restore(run_adopt(world, apply=True, retire=True)["runId"], name)
    run_adopt(world, undoing=True, apply=True)
    assert everything(world) == before


def test_undoing_halts_when_the_archive_has_lost_the_old_assets(world, copied):
    expected = curate_some(copied)
    run_adopt(world, apply=True, retire=True)
    for file in world.settings().state_dir.glob("archive.*"):
        file.unlink()
    assert (run_adopt(world, undoing=True, apply=True, expect="halted")["code"], world.writes) == ("old_assets_gone", 0)
    run_adopt(world, undoing=True, apply=True, force_deletion=True)
    assert {
        warning["asset"] for warning in world.sync()["warnings"] if warning["code"] == "curation_archived"
    } == expected.keys()


def test_undoing_does_not_claim_to_give_back_what_a_sync_has_deleted(world):
    OldCatalog(world, "serving").fill()
    run_adopt(world, apply=True)
    world.drop_view("sales", "bvxa")
    world.sync(forceDeletion=True)
    report = run_adopt(world, undoing=True, apply=True)
    assert (codes(report), "vdp://prod/view/sales/bvxa" in report["restoredAssets"]) == ({"not_given_back"}, False)


def test_undoing_a_retirement_asks_for_no_deleted_guid(world, copied):
    run_adopt(world, apply=True, retire=True)
    run_adopt(world, undoing=True, apply=True)
    reads = " ".join(str(call.query) for call in world.purview.calls if call.path.endswith("/entity/bulk"))
    assert "guid" in reads
    assert [guid for guid in copied.guids.values() if guid in reads] == []


@pytest.mark.parametrize("status", [409, 412])
@pytest.mark.parametrize("spelling", ["capital", "serving"])
@pytest.mark.many_cases
def test_undoing_outlasts_a_conflict_on_a_link(world, spelling, status):
    curate_some(OldCatalog(world, spelling).fill())
    before = everything(world)
    run_adopt(world, apply=True, retire=True)
    world.purview.before_call = once(
        lambda _: Reply(status), lambda call: call.is_write and "/relationship" in call.path
    )
    run_adopt(world, undoing=True, apply=True)
    assert world.purview.before_call.ran
    assert everything(world) == before


def test_a_retired_asset_that_could_not_be_restored_is_not_listed_as_restored(world, copied):
    copied.add_column("sales", "rates", "dropped")
    run = run_adopt(world, apply=True, retire=True)["runId"]
    world.api("DELETE", f"/atlas/v2/entity/guid/{copied.guids['view', 'sales', 'rates']}")
    done = world.restore(run)
    (listed,) = json.loads(world.command("restore", "--json").stdout)
    assert listed["restored"] == len(done.recreated) == listed["deleted"] - len(world.view("sales", "rates")["columns"])


@pytest.mark.slow
def test_the_commands_lead_from_doctor_to_a_finished_move(world, copied):
    curate_some(copied)

    def run(*words):
        return world.command(*words, "-Dpurview.type-prefix=bridge")

    assert "denodo-purview-bridge adopt" in run("doctor").stdout
    planned = run("adopt").stdout
    assert f"vdp://prod/view/sales/orders -> {ORDERS}  (classification, contact, " in planned
    assert ("add --apply" in planned, twins(world)) == (True, {})
    assert "The old assets stay" in run("adopt", "--apply").stdout
    assert len(json.loads(run("adopt", "--apply", "--retire", "--json").stdout)["deletedAssets"]) == len(copied.guids)
    assert "adopt" not in run("doctor").stdout.replace("adoption.sqlite3", "")
    assert [run("adopt", *words).returncode for words in (["--undo", "--retire"], ["--undo", "-d", "none"])] == [2, 2]
    assert "The adoption is undone" in run("adopt", "--undo", "--apply").stdout


def test_restoring_one_retired_view_brings_its_database_and_columns_and_later_restores_link_up(world, copied):
    run_adopt(world, apply=True)
    before = everything(world)
    first, second = (run_adopt(world, apply=True, retire=True, databases=some)["runId"] for some in (("sales_eu",), ()))
    columns = {f"vdp://prod/column/sales/rates/{column['name']}" for column in world.view("sales", "rates")["columns"]}
    view = "vdp://prod/view/sales/rates"
    assert world.restore(second, view).recreated == {"vdp://prod/db/sales", view, *columns}
    world.restore(second)
    world.restore(first)
    assert everything(world) == before


def test_a_takeover_joins_two_texts_once_where_null_clears_nothing(world):
    world.view("sales", "rates").pop("description", None)
    old = OldCatalog(world, "serving").fill()
    guid = old.guids["view", "sales", "rates"]
    old.edit(guid, userDescription="Mine", description="Also mine")
    world.quirks(world.purview, null_clears=False)
    run_adopt(world, apply=True)
    assert old.read(guid)["attributes"]["userDescription"] == "Mine\n\nAlso mine"


def test_a_managed_attribute_follows_its_rule_again_after_an_undoing(world, copied):
    rule = "rules: [{match: {database: sales}, attributes: {Governance.Tier: %s}}]"
    copied.curate("view", "sales", "orders")
    world.rules(rule % "first")
    world.sync()
    run_adopt(world, apply=True)
    world.sync()
    assert twins(world)[ORDERS]["businessAttributes"] == {"Governance": {"Tier": "T0"}}
    run_adopt(world, undoing=True, apply=True)
    world.rules(rule % "second")
    world.sync()
    assert twins(world)[ORDERS]["businessAttributes"] == {"Governance": {"Tier": "second"}}


def test_adopted_curation_survives_two_further_syncs(world, old):
    expected = curate_some(old)
    run_adopt(world, apply=True, retire=True)
    for description in ("Changed", None):
        world.view("sales", "orders")["description"] = description
        world.sync(forceDeletion=True)
        assert_adopted(world, expected)


def test_retired_assets_come_back_when_the_type_of_one_of_their_links_is_gone(world, copied):
    copied.define_link("same_as", "ASSOCIATION", ("DataSet", "same", "SET"), ("DataSet", "sameOf", "SET"))
    copied.relate("same_as", copied.guids["view", "sales", "orders"], copied.guids["view", "sales", "rates"])
    retired = run_adopt(world, apply=True, retire=True)
    [link] = twins(world)[ORDERS]["relationshipAttributes"]["same"]
    world.api("DELETE", f"/atlas/v2/relationship/guid/{link['relationshipGuid']}")
    world.api("DELETE", "/atlas/v2/types/typedef/name/same_as")
    report = world.restore(retired["runId"])
    assert sorted(report.recreated) == sorted(retired["deletedAssets"])
    assert {warning.code for warning in report.warnings} == {"curation_refused"}
