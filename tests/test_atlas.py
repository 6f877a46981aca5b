"""What is particular to Atlas and needs the simulator's hooks. tests/contract has the rest."""

import pytest

from bridge.errors import SettingsError
from bridge.sandbox.purview import AtlasSimulator, Reply
from tests.world import World, is_upsert, once, view_name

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
