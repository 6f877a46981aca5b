"""Rule 5: a sync can stop at any write, and the next one converges."""

import copy
import itertools

import pytest

from bridge.operations.sync import sync
from bridge.sandbox.purview import DropConnection, Reply
from tests.support.world import PREFIX, derived, is_upsert, total, view_name


def change_everything(world):
    world.drop_database("empty")
    world.drop_view("sales_eu", "public_orders")
    world.view("sales", "rates")["columns"] = [{"name": "new_rate"}]
    world.database("sales")["views"].append(derived("fresh", "sales.rates"))
    world.view("sales", "three_way")["dependsOn"][2] = ["sales", "fresh"]


def outage_from(write_number):
    writes = itertools.count(1)

    def hook(call):
        hook.hit = hook.hit or (call.is_write and next(writes) >= write_number)
        return Reply(503) if hook.hit else None

    hook.hit = False
    return hook


def empty_the_catalog(world):
    if guids := list(world.guids().values()):
        world.api("DELETE", "/atlas/v2/entity/bulk?" + "&".join(f"guid={guid}" for guid in guids))


@pytest.mark.parametrize("moment", ["before_call", "after_call"])
@pytest.mark.parametrize("story", ["first sync", "changes", "move"])
@pytest.mark.slow
def test_a_sync_cut_off_at_each_write_converges(world, first_sync, story, moment):
    world.overrides = {"purview.batch-size": "9", "purview.max-attempts": "1"}
    original = world.estate
    request = {"forceDeletion": True} | ({"collectionId": "Finance", "moveAssets": True} if story == "move" else {})
    if story == "changes":
        request["dropDatabases"] = ["empty"]

    def set_the_scene():
        world.estate = copy.deepcopy(original)
        if story == "first sync":
            empty_the_catalog(world)
        else:
            world.copy_from(first_sync)
        if story == "changes":
            change_everything(world)

    set_the_scene()
    world.sync(**request)
    expected = world.catalog()
    for write_number in itertools.count(1):
        set_the_scene()
        count_before = len(world.entities().keys() - {PREFIX})
        outage = outage_from(write_number)
        setattr(world.purview, moment, outage)
        reply = world.sync(expect=None, **request)
        setattr(world.purview, moment, None)
        if not outage.hit:
            break
        assert reply["status"] in ("failed", "partial")
        if moment == "before_call":
            grown = len(world.entities().keys() - {PREFIX}) - count_before
            assert grown == total(reply, "created") - total(reply, "deleted")
        world.sync(**request)
        assert world.catalog() == expected
    assert write_number > 5


def test_deletions_come_last_and_children_first(synced):
    types = {entity["guid"]: entity["typeName"] for entity in synced.entities().values()}
    change_everything(synced)
    synced.sync(forceDeletion=True, dropDatabases=["empty"])
    writes = [call for call in synced.purview.calls if call.is_write]
    steps = [{types[guid] for guid in call.query["guid"]} if call.method == "DELETE" else "upsert" for call in writes]
    assert [step for step, _ in itertools.groupby(steps)] == [
        "upsert",
        {"denodo_process"},
        {"denodo_column"},
        {"denodo_view"},
        {"denodo_db"},
    ]


@pytest.mark.parametrize("strict", [False, True])
def test_every_reply_lost_once_still_gives_true_counts(world, waits, strict):
    world.quirks(world.purview, unknown_guid_fails_delete=strict)
    answered = []

    def lose_first_reply(call):
        if call.is_write and (call.path, call.query, call.body) not in answered:
            answered.append((call.path, call.query, call.body))
            raise DropConnection

    world.purview.after_call = lose_first_reply
    reply = world.sync()
    assert (total(reply, "created"), total(reply, "updated")) == (len(world.entities()) - 1, 0)
    change_everything(world)
    planned = world.sync(forceDeletion=True, dropDatabases=["empty"], dryRun=True, expect="planned")
    reply = world.sync(forceDeletion=True, dropDatabases=["empty"])
    assert all(total(reply, action) == total(planned, action) for action in ("created", "updated", "deleted"))
    world.assert_settled()


def test_a_sync_that_is_told_to_stop_ends_after_the_request_in_hand(world):
    world.overrides["purview.batch-size"] = "9"
    run = world.prepare()
    world.purview.before_call = lambda call: run.stop.set() if is_upsert(call) else None
    reply = sync(run)
    assert (reply.status, reply.code, sum(map(is_upsert, world.purview.calls))) == ("partial", "stopped", 1)


def test_views_that_depend_on_each_other_are_linked_in_one_sync(world):
    world.overrides["purview.batch-size"] = "1"
    world.database("empty")["views"] = [derived("a", "empty.b"), derived("b", "empty.a")]
    assert world.sync("empty")["views"] == {"created": 2, "updated": 0, "deleted": 0, "unchanged": 0}
    assert world.linked(view_name("empty", "a"), "dependencies") == [view_name("empty", "b")]
    world.assert_settled("empty")


def test_a_write_that_may_have_been_applied_is_never_reported_as_nothing(synced):
    synced.view("sales", "orders")["columns"].pop()
    run = synced.prepare(forceDeletion=True)
    synced.purview.after_call = lambda call: run.stop.set() or Reply(504) if call.method == "DELETE" else None
    assert "may have been applied" in sync(run).message


def test_types_that_were_half_installed_are_reported(world):
    world.purview.before_call = lambda call: Reply(400) if "relationshipDefs" in (call.body or ()) else None
    assert "Only types" in world.sync(expect="failed")["message"]
