"""A rename keeps the asset."""

import copy
import itertools
import json

import pytest

from bridge.sandbox.purview import Reply
from tests.support.world import AWKWARD, PREFIX, REPORT, scan, total, view_name

ORDERS, PURCHASES = view_name("sales", "orders"), view_name("sales", "purchases")
RENAMES = [{"from": ORDERS, "to": PURCHASES}, {"from": "sales/views/orders#email", "to": "sales/views/purchases#mail"}]


def rename_in_denodo(world):
    world.estate = json.loads(json.dumps(AWKWARD).replace('["sales", "orders"', '["sales", "purchases"'))
    world.view("sales", "orders")["name"] = "purchases"
    world.view("sales", "purchases")["columns"][1]["name"] = "mail"


def test_a_view_and_a_column_keep_their_guids_curation_and_links(world):
    scan(world)
    world.sync()
    world.relate("direct_lineage_dataset_dataset", ORDERS, REPORT)
    curation, guids, edges = world.curate(f"{ORDERS}#email"), set(world.guids().values()), world.column_edges()
    rename_in_denodo(world)
    planned = world.sync(renames=RENAMES, dryRun=True, expect="planned")
    reply = world.sync(renames=RENAMES)
    assert (total(reply, "created"), total(reply, "deleted"), total(reply, "updated")) == (
        0,
        0,
        total(planned, "updated"),
    )
    assert (set(world.guids().values()), world.curation(f"{PURCHASES}#mail")) == (guids, curation)
    assert world.linked(PURCHASES, "sinks") == [REPORT]
    assert world.column_edges() == sorted(
        tuple({ORDERS: PURCHASES, "email": "mail"}.get(part, part) for part in edge) for edge in edges
    )
    assert f'{ORDERS}"' not in json.dumps(world.catalog())
    world.assert_settled(renames=RENAMES)
    world.assert_settled()


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["before_call", "after_call"])
def test_a_rename_that_is_cut_off_is_finished_by_a_sync_that_does_not_ask_for_it(world, moment):
    world.overrides = {"purview.batch-size": "1", "purview.max-attempts": "1"}
    scan(world)
    world.sync()
    guids, original = set(world.guids().values()), world.catalog()
    for number in itertools.count(2):
        rename_in_denodo(world)
        writes = itertools.count(1)
        setattr(
            world.purview, moment, lambda c, w=writes, n=number: Reply(503) if c.is_write and next(w) >= n else None
        )
        finished = world.sync(renames=RENAMES, expect=None)["status"] == "synced"
        setattr(world.purview, moment, None)
        world.sync(forceDeletion=True)
        assert set(world.guids().values()) == guids
        assert "pendingRenames" not in world.catalog()[f"{PREFIX}/sales"]["attributes"]

        world.estate = copy.deepcopy(AWKWARD)
        world.sync(renames=[{"from": PURCHASES, "to": ORDERS}, {"from": f"{PURCHASES}#mail", "to": f"{ORDERS}#email"}])
        assert world.catalog() == original
        if finished:
            break
    assert number > 6


def test_a_column_that_is_dropped_in_the_same_change_is_still_obsolete(synced):
    rename_in_denodo(synced)
    assert synced.sync(renames=RENAMES[:1], onObsolete="keep")["obsoleteAssets"] == [f"{ORDERS}#email"]
    synced.assert_settled(onObsolete="keep")
    assert synced.sync(forceDeletion=True)["deletedAssets"] == [f"{PURCHASES}#email"]


@pytest.mark.parametrize("missed_by", ["a filter", "a promotion"])
def test_a_cut_off_rename_survives_a_sync_that_does_not_see_the_view(synced, missed_by):
    guids = set(synced.guids().values())
    rename_in_denodo(synced)
    synced.overrides = {"purview.batch-size": "1", "purview.max-attempts": "1"}
    synced.purview.before_call = lambda call: Reply(503) if call.is_write and PURCHASES in synced.entities() else None
    synced.sync(renames=RENAMES, expect="partial")
    synced.purview.before_call = None
    if missed_by == "a filter":
        synced.rules("filters: {exclude: {view: purchases}}")
    else:
        synced.drop_view("sales", "purchases")
    synced.sync("sales", forceDeletion=True, graceDays=int(missed_by == "a promotion"))
    synced.overrides = {}
    rename_in_denodo(synced)
    synced.sync()
    assert set(synced.guids().values()) == guids


def test_a_column_that_is_restored_after_a_rename_goes_to_the_renamed_view(synced):
    synced.curate(f"{ORDERS}#email")
    synced.view("sales", "orders")["columns"].pop()
    run = synced.sync(forceDeletion=True)["runId"]
    rename_in_denodo(synced)
    synced.view("sales", "purchases")["columns"].pop()
    synced.sync(renames=RENAMES[:1])
    assert synced.restore(run).recreated == {f"{PURCHASES}#email"}
    synced.assert_settled()


def test_likely_pairs_are_suggested_and_never_applied(synced):
    synced.view("sales", "weblogs")["name"] = "visits"
    synced.view("sales", "orders")["columns"][1]["name"] = "mail"
    for name in ("snapshot", "not_implemented"):  # Their columns are alike, so either could be either.
        synced.view("sales", name)["name"] = f"new_{name}"
    reply = synced.sync(expect="halted")
    assert reply["renameSuggestions"] == [
        {"from": f"{ORDERS}#email", "to": f"{ORDERS}#mail"},
        {"from": view_name("sales", "weblogs"), "to": view_name("sales", "visits")},
    ]
    assert len(synced.sync(renames=reply["renameSuggestions"], forceDeletion=True)["deletedAssets"]) == 4


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sales/views/rates", "sales/views/purchases", "still has the old name"),
        ("sales/views/orders", "sales/views/nope", "does not have the new name"),
        ("sales/views/typo", "sales/views/purchases", "has neither"),
        ("sales/views/orders#id", "sales_eu/views/orders#id", "stays in its view"),
        ("sales.orders", "sales.purchases", "DB/views/VIEW"),
    ],
)
def test_a_rename_that_cannot_be_right_is_rejected(synced, old, new, cause):
    rename_in_denodo(synced)
    reply = synced.sync(renames=[{"from": old, "to": new}], forceDeletion=True, expect="rejected")
    assert (cause in reply["message"], synced.writes) == (True, 0)


def test_a_view_that_may_only_be_hidden_is_not_renamed(synced):
    rename_in_denodo(synced)
    synced.grant({"sales": ["purchases"]})
    assert "hiding" in synced.sync(renames=RENAMES, expect="rejected")["message"]
