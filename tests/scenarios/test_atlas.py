"""What is particular to Atlas and needs the simulator's hooks. tests/contract has the rest."""

import json

import pytest

from bridge.model.errors import SettingsError
from bridge.sandbox.purview import AtlasSimulator, Reply
from tests.support.data_map import add_table, install_test_types
from tests.support.world import World, derived, is_upsert, once, view_name

ORDERS = view_name("sales", "orders")


@pytest.fixture
def atlas(world):
    with AtlasSimulator(world.folder / "atlas") as simulator:
        yield World(world.folder, world.denodo, simulator)


def test_a_token_signs_in_and_a_pasted_address_works(atlas):
    atlas.overrides = {"atlas.username": "", "atlas.token": atlas.purview.token}
    for ending in ("/index.html#!/search", "/api/atlas/v2/"):
        atlas.overrides["atlas.url"] = atlas.purview.endpoint + ending
        assert atlas.sync()["status"] == "synced"


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"atlas.token": "t"}, "Keep one"),
        ({"atlas.password": ""}, "atlas.password .* is not set"),
        ({"atlas.url": "atlas:21000"}, "must be an address"),
        ({"catalog.kind": ""}, "must be atlas for atlas.url to count"),
    ],
)
def test_bad_settings_are_named(atlas, overrides, words):
    atlas.overrides = overrides
    with pytest.raises(SettingsError, match=words):
        atlas.settings()


def test_without_versions_a_steward_who_edits_just_before_the_write_still_wins(atlas):
    atlas.sync()
    atlas.edit(ORDERS, "userDescription", "first")
    atlas.view("sales", "orders")["description"] = "changed"
    atlas.purview.before_call = once(lambda call: atlas.edit(ORDERS, "userDescription", "second"), is_upsert)
    atlas.sync()
    found = atlas.entity(ORDERS)["attributes"]
    assert (found["description"], found["userDescription"]) == ("changed", "second")


def test_an_update_that_is_ignored_because_the_asset_was_just_deleted_is_noticed(atlas):
    atlas.sync()
    name = f"{ORDERS}#{atlas.view('sales', 'orders')['columns'][0]['name']}"
    atlas.view("sales", "orders")["columns"][0]["description"] = "changed"
    path = f"/atlas/v2/entity/guid/{atlas.guids()[name]}"
    atlas.purview.before_call = once(lambda call: atlas.api("DELETE", path) and None, is_upsert)
    atlas.sync()
    assert atlas.entity(name)["attributes"]["description"] == "changed"


def test_a_managed_attribute_stays_the_bridges_if_the_sync_is_cut_off_between_its_two_writes(atlas):
    rules = "rules:\n  - match: {name: orders, kind: view}\n    attributes: {Facts.Stage: %s}\n"
    atlas.rules(rules % "Raw")
    atlas.sync()
    atlas.rules(rules % "Final")
    atlas.purview.before_call = lambda call: Reply(403, {}) if call.path.endswith("/businessmetadata") else None
    atlas.sync(expect="partial")
    atlas.purview.before_call = None
    atlas.sync()
    assert atlas.entity(ORDERS)["businessAttributes"] == {"Facts": {"Stage": "Final"}}
    atlas.assert_settled()


@pytest.fixture
def pair(atlas):
    """`b.top` is made from `a.base`."""
    top = derived("top", "a.base", columns=("x", "y"))
    top["columns"][0]["from"], top["columns"][1]["from"] = [["a", "base", "p"]], [["a", "base", "q"]]
    base = derived("base", columns=("p", "q"))
    atlas.estate = {"databases": [{"name": "a", "views": [base]}, {"name": "b", "views": [top]}]}
    return atlas


def column_processes(world):
    return {guid for name, guid in world.guids().items() if "#" in name and name.endswith("/lineage")}


@pytest.mark.parametrize("twins", ["xX", "äÄ"])
def test_columns_that_differ_only_in_case_settle(pair, twins):
    for column, name in zip(pair.view("b", "top")["columns"], twins, strict=True):
        column["name"] = name
    created = pair.sync()["columns"]["created"]
    assert len(column_processes(pair)) == created - 2
    pair.assert_settled()


@pytest.mark.parametrize(("old", "new"), [("b/views/top#x", "z"), ("a/views/base#p", "r"), ("a/views/base", "root")])
def test_a_rename_while_column_lineage_is_unread_keeps_every_columns_process(pair, old, new):
    pair.sync()
    before, name = column_processes(pair), old.replace("#", "/").rpartition("/")[2]
    pair.estate = json.loads(json.dumps(pair.estate).replace(f'"{name}"', f'"{new}"'))
    pair.overrides["lineage.columns"] = "false"
    pair.sync(old[0], renames=[{"from": old, "to": old.removesuffix(name) + new}])
    for _ in "12":
        pair.sync()
    assert column_processes(pair) == before


def test_a_kept_column_keeps_its_process_when_its_view_changes_case(pair):
    pair.sync()
    before, top = column_processes(pair), pair.view("b", "top")
    top["name"], top["columns"] = "TOP", top["columns"][:1]
    pair.sync(onObsolete="keep")
    pair.assert_settled(onObsolete="keep")
    assert column_processes(pair) == before


def test_a_source_table_whose_columns_may_not_be_read_keeps_their_lineage(atlas):
    install_test_types(atlas.purview)
    table, column = add_table(atlas.purview, "FIN.LEDGER@erp"), atlas.view("sales", "bv_a")["columns"][0]
    atlas.create("contract_column", "c", {"table": {"guid": table}}, name=column["sourceColumn"])
    atlas.overrides["lineage.template.oracle"] = "contract_table {schema}.{table}@erp"
    atlas.sync()
    assert view_name("sales", f"bv_a#{column['name']}/lineage") in atlas.guids()
    atlas.purview.before_call = lambda call: (
        Reply(403, {}) if table in call.query.get("guid", ()) and not call.flag("ignoreRelationships") else None
    )
    assert atlas.assert_settled(forceDeletion=True)["deletedAssets"] == []


def test_atlas_gets_one_request_at_a_time_unless_told_otherwise(atlas):
    assert atlas.settings().catalog.concurrency == 1
    atlas.overrides["atlas.concurrency"] = "4"
    assert atlas.settings().catalog.concurrency == 4
