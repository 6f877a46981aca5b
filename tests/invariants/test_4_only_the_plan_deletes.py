"""Rule 4: nothing is deleted as a side effect, and a change of case is a rename."""

import json

import pytest

from bridge.sandbox.purview import Reply
from tests.support.world import PREFIX, codes, is_upsert, once, total, view_name


def test_a_parents_list_of_children_is_never_sent(world):
    world.sync()
    calls = list(world.purview.calls)
    world.view("sales", "orders").update(description="new", columns=[{"name": "id"}, {"name": "added"}])
    world.sync(forceDeletion=True)
    sent = [entity for call in calls + world.purview.calls if is_upsert(call) for entity in call.body["entities"]]
    named = {
        name for entity in sent for part in ("attributes", "relationshipAttributes") for name in entity.get(part, ())
    }
    assert {"view", "db", "server"} <= named
    assert not named & {"columns", "views", "datasources", "databases", "used_by", "associations"}


@pytest.mark.parametrize("ignore_case", [False, True])
def test_a_name_that_changes_only_in_case_keeps_its_guid(synced, ignore_case):
    synced.quirks(synced.purview, names_ignore_case=ignore_case)
    curation, guids = synced.curate(view_name("sales", "orders#email")), set(synced.guids().values())
    text = json.dumps(synced.estate, ensure_ascii=False)
    for name in ("sales", "orders", "email", "erp", "three_way"):
        text = text.replace(f'"{name}"', f'"{name.upper()}"')
    synced.estate = json.loads(text.replace("Größe", "GRÖßE"))
    reply = synced.sync("sales", "sales_eu")
    assert (total(reply, "created"), total(reply, "deleted")) == (0, 0)
    assert set(synced.guids().values()) == guids
    assert synced.curation(view_name("SALES", "ORDERS#EMAIL")) == curation
    assert not [name for name in synced.entities() if name.startswith(f"{PREFIX}/sales/")]
    synced.assert_settled()


def test_a_guid_that_this_sync_wrote_is_never_deleted(synced):
    """As if the catalog had matched a new name to an old entity, by a rule that the bridge does not know."""
    old = synced.entity(view_name("sales", "rates#rate"))["guid"]
    synced.view("sales", "rates")["columns"][0]["name"] = "rate "
    synced.purview.before_call = once(lambda call: Reply(200, {"guidAssignments": {"-1": old}}), is_upsert)
    assert synced.sync(forceDeletion=True)["deletedAssets"] == []
    assert old in synced.guids().values()


def test_two_databases_that_a_catalog_could_merge_are_not_both_written(world):
    world.quirks(world.purview, names_ignore_case=True)
    world.estate["databases"].append({"name": "Empty"})
    reply = world.sync("empty")
    assert (reply["databases"]["created"], codes(reply)) == (1, {"name_collision"})
    world.assert_settled("empty")
