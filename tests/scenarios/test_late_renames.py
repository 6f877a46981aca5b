"""A rename that is declared after a sync has made an asset under the new name."""

import itertools
import json

import pytest

from bridge.sandbox.purview import Reply
from tests.support.world import REPORT, codes, declare_consumers, derived, is_upsert, once, scan, view_name

ORDERS, PURCHASES, SNAPSHOT = (view_name("sales", name) for name in ("orders", "purchases", "snapshot"))
NIGHTLY = {"forceDeletion": True, "graceDays": 7}
RENAMES = [{"from": ORDERS, "to": PURCHASES}]


def rename_in_denodo(world):
    world.estate = json.loads(json.dumps(world.estate).replace('["sales", "orders"', '["sales", "purchases"'))
    world.view("sales", "orders")["name"] = "purchases"


@pytest.fixture
def twinned(world):
    """Stewards have curated both the old view and its twin."""
    scan(world)
    declare_consumers(world, f"sales,orders,powerbi_dataset,{REPORT}")
    world.sync()
    world.curate(f"{ORDERS}#email")
    world.old_guids = world.guids()
    rename_in_denodo(world)
    world.sync(**NIGHTLY)
    world.view("sales", "purchases")["columns"].append({"name": "total"})
    world.sync(**NIGHTLY)
    for name in (PURCHASES, f"{PURCHASES}#email", f"{PURCHASES}#total", f"{PURCHASES}/lineage"):
        world.edit(name, "userDescription", "On the twin")
    world.api("PUT", f"/atlas/v2/entity/guid/{world.entity(f'{PURCHASES}#email')['guid']}/labels", ["silver"])
    world.relate("direct_lineage_dataset_dataset", PURCHASES, SNAPSHOT)
    world.relate("dataset_process_inputs", PURCHASES, view_name("sales_eu", "public_orders/lineage"))
    return world


def assert_merged(world):
    guids = world.guids()
    kept = {name.replace(ORDERS, PURCHASES): guid for name, guid in world.old_guids.items()}
    assert guids == kept | {f"{PURCHASES}#total": guids[f"{PURCHASES}#total"]}
    email = world.curation(f"{PURCHASES}#email")
    assert (email["userDescription"], email["owner"]) == ("In a steward's words\n\nOn the twin", "finance")
    assert {"gold", "silver"} <= set(email["labels"])
    for name in (PURCHASES, f"{PURCHASES}#total", f"{PURCHASES}/lineage"):
        assert (world.attribute(name, "userDescription"), world.attribute(name, "obsoleteSince")) == (
            "On the twin",
            None,
        )
    assert (world.linked(PURCHASES, "sinks"), world.linked(f"{PURCHASES}/consumers", "outputs")) == (
        [SNAPSHOT],
        [REPORT],
    )
    for process in (view_name("sales_eu", "public_orders/lineage"), view_name("sales", "three_way/lineage")):
        assert PURCHASES in world.linked(process, "inputs")


@pytest.mark.parametrize("quirk", [{}, {"soft_delete": True, "links_bump_neighbours": False}], ids=str)
@pytest.mark.many_cases
def test_the_suggestion_stays_and_the_old_asset_takes_its_twins_place(twinned, quirk):
    twinned.quirks(twinned.purview, **quirk)
    twinned.database("sales")["views"].append(derived("lookalike", columns=("id", "email")))
    assert twinned.sync(**NIGHTLY, dryRun=True, expect="planned")["renameSuggestions"] == RENAMES
    twinned.drop_view("sales", "lookalike")
    planned = twinned.sync(renames=RENAMES, dryRun=True, expect="planned")
    twinned.sync(renames=RENAMES, planId=planned["planId"], maxDeletions=0)
    assert_merged(twinned)
    assert twinned.assert_settled(renames=RENAMES)["renameSuggestions"] == []
    assert "curation_archived" not in codes(twinned.assert_settled())


@pytest.mark.slow
def test_a_late_rename_that_is_cut_off_at_any_write_loses_nothing_and_is_finished_by_the_next(twinned):
    for attempt in itertools.count():
        writes = itertools.count()
        twinned.purview.before_call = lambda call, writes=writes, allowed=1 + attempt // 8: (
            Reply(403) if call.is_write and next(writes) >= allowed else None
        )
        if twinned.sync(renames=RENAMES, expect=None)["status"] == "synced":
            break
        assert "On the twin" in json.dumps(twinned.purview.entities())
    twinned.purview.before_call = None
    assert attempt > 5
    assert_merged(twinned)


def test_a_twin_that_is_curated_during_the_rename_is_merged_by_the_next_sync(twinned):
    path = f"/atlas/v2/entity/guid/{twinned.entity(f'{PURCHASES}#id')['guid']}/labels"
    twinned.purview.before_call = once(lambda _: twinned.api("PUT", path, ["late"]), is_upsert)
    twinned.sync(renames=RENAMES)
    twinned.sync()
    assert_merged(twinned)
    assert "late" in twinned.curation(f"{PURCHASES}#id")["labels"]


def test_a_column_can_be_renamed_late_and_keeps_its_own_value_where_both_have_one(synced):
    old, new = f"{ORDERS}#email", f"{ORDERS}#mail"
    curation = synced.curate(old)
    synced.view("sales", "orders")["columns"][1]["name"] = "mail"
    synced.sync(**NIGHTLY)
    synced.edit(new, "owner", "marketing")
    reply = synced.sync(renames=synced.sync(**NIGHTLY)["renameSuggestions"])
    assert (synced.curation(new), old in synced.guids(), codes(reply)) == (curation, False, {"curation_conflict"})


def test_a_late_rename_is_refused_where_deletion_is_forbidden(twinned):
    twinned.overrides["deletion.allowed"] = "false"
    assert (twinned.sync(renames=RENAMES, expect="halted")["code"], twinned.writes) == ("deletion_forbidden", 0)


def test_a_renamed_views_link_to_its_consumer_follows_until_the_file_says_otherwise(world):
    scan(world)
    declare_consumers(world, f"sales,orders,powerbi_dataset,{REPORT}")
    world.sync()
    rename_in_denodo(world)
    world.sync(renames=RENAMES)
    assert "consumer_view_missing" in codes(world.assert_settled(forceDeletion=True))
    assert world.linked(f"{PURCHASES}/consumers", "outputs") == [REPORT]
    declare_consumers(world)
    assert world.sync()["deletedAssets"] == [f"{PURCHASES}/consumers"]


def test_a_twins_drawn_dependencies_and_turned_off_flag_go_to_its_heir(twinned):
    rates = view_name("sales", "rates")
    twinned.relate("denodo_view_dependency", PURCHASES, rates)
    twinned.relate("denodo_view_dependency", SNAPSHOT, PURCHASES)
    twinned.edit(f"{PURCHASES}#id", "nullable", False)
    twinned.sync(renames=RENAMES)
    twinned.sync()
    assert [twinned.linked(name, "dependencies") for name in (PURCHASES, SNAPSHOT)] == [[rates], [PURCHASES]]
    assert twinned.entity(f"{PURCHASES}#id")["attributes"]["nullable"] is False


def test_a_view_that_was_renamed_twice_is_still_suggested_and_takes_the_place_of_both_twins(synced):
    guid, last = synced.entity(SNAPSHOT)["guid"], view_name("sales", "third")
    for old, new in (("snapshot", "second"), ("second", "third")):
        synced.edit(view_name("sales", old), "userDescription", f"On {old}")
        synced.view("sales", old)["name"] = new
        synced.sync(**NIGHTLY)
    synced.edit(SNAPSHOT, "obsoleteSince", "2026-01-01T00:00:00+00:00")
    renames = synced.sync(**NIGHTLY)["renameSuggestions"]
    assert [pair["to"] for pair in renames] == [last, last]
    synced.sync(renames=renames)
    assert (synced.entity(last)["guid"], synced.attribute(last, "userDescription")) == (
        guid,
        "On snapshot\n\nOn second",
    )
    synced.assert_settled()


@pytest.mark.parametrize("format_version", [1, 2])
def test_a_twins_description_is_put_beside_denodos(synced, format_version):
    copy = view_name("sales", "copy")
    synced.view("sales", "snapshot").update(name="copy", description="Denodo's")
    synced.sync(**NIGHTLY)
    synced.edit(copy, "description", "Ann's")
    for name, note in itertools.product((SNAPSHOT, copy), ("writtenName", "writtenValues", "suggestedName")):
        if format_version == 1:
            synced.edit(name, note, "")
    synced.sync(renames=synced.sync(**NIGHTLY, dryRun=True, expect="planned")["renameSuggestions"])
    assert (synced.attribute(copy, "description"), synced.attribute(copy, "userDescription")) == ("Denodo's", "Ann's")
    synced.assert_settled()


def test_a_twin_is_not_restored(twinned):
    done = twinned.command("sync", "-d", "*", "--on-obsolete", "keep", "--rename", f"{ORDERS}={PURCHASES}")
    assert (done.returncode, "restore" in done.stdout) == (0, False)
    (run,) = json.loads(twinned.command("restore", "--json").stdout)
    assert twinned.command("restore", run["runId"]).returncode == 2


@pytest.mark.parametrize("is_late", [False, True])
def test_stewards_edges_follow_a_rename_into_another_database_and_to_a_consumer(world, is_late):
    scan(world)
    declare_consumers(world, f"sales,orders,powerbi_dataset,{REPORT}")
    world.sync()
    other = view_name("sales_eu", "orders")
    world.draw_edge(f"{other}/lineage", ORDERS, "email", other, "id")
    world.draw_edge(f"{ORDERS}/consumers", ORDERS, "email", REPORT, "Mail")
    rename_in_denodo(world)
    if is_late:
        world.sync(**NIGHTLY)
    world.sync("sales", renames=RENAMES)
    world.sync("sales_eu")
    edges = [edge for edge in world.column_edges() if edge[1] == "email"]
    assert edges == [(PURCHASES, "email", other, "id"), (PURCHASES, "email", REPORT, "Mail")]
