"""`purge` deletes through the archive and the guards."""

import json
import shutil

import pytest

from tests.support.curated import EMAIL, ORDERS, curate_everything, facts, purge_from, save, without_notes
from tests.support.world import PREFIX, once, scan


def ours(world, prefix=PREFIX):
    return {name for name in world.entities() if name == prefix or name.startswith(f"{prefix}/")}


def test_a_trial_is_cleaned_up_and_nothing_else_is_touched(world):
    scan(world)
    world.overrides["prefix.qualified.name"] = f"{PREFIX}2"
    world.sync()
    others, world.overrides = world.catalog(), {}
    world.sync(newPrefix=True)
    planned = purge_from(world, apply=False, expect="planned")
    assert (set(planned.deleted), world.writes) == (ours(world), 0)
    assert sorted(purge_from(world).deleted) == sorted(planned.deleted)
    assert world.catalog() == others
    assert [warning.code for warning in purge_from(world).warnings] == ["nothing_to_purge"]


def test_one_database_goes_and_the_server_asset_stays(synced):
    before = ours(synced)
    purge_from(synced, "SALES")
    assert before - ours(synced) == ours_in(before, "sales")


def ours_in(names, database):
    return {name for name in names if f"{name}/".startswith(f"{PREFIX}/{database}/")}


@pytest.mark.parametrize("databases", [(), ("sales",)])
def test_a_restore_undoes_it(world, databases):
    curate_everything(world)
    before = without_notes(facts(save(world)))
    world.restore(purge_from(world, *databases, is_forced=True).run_id)
    assert without_notes(facts(save(world))) == before
    world.sync()
    assert without_notes(facts(save(world))) == before


def test_curated_work_goes_only_when_asked(synced):
    synced.edit(EMAIL, "userDescription", "Years of work")
    report = purge_from(synced, expect="halted")
    assert (report.error.code, synced.writes) == ("curated_assets", 0)
    assert [(warning.asset, "Years of work" in warning.message) for warning in report.warnings] == [(EMAIL, True)]


def test_an_asset_that_is_curated_during_the_purge_stays_with_its_parents(synced):
    curate = once(lambda _: synced.edit(EMAIL, "owner", "finance"), lambda call: call.method == "DELETE")
    synced.purview.before_call = curate
    purge_from(synced, expect="partial")
    assert ours(synced) == {PREFIX, f"{PREFIX}/sales", ORDERS, EMAIL}


@pytest.mark.parametrize(
    ("setting", "value", "code"),
    [("deletion.allowed", "false", "deletion_forbidden"), ("deletion.max-deletions", "10%", "too_many_deletions")],
)
def test_the_settings_on_deletion_hold(synced, setting, value, code):
    done = synced.command("purge", "--apply", "--force-deletion", "--json", f"-D{setting}={value}")
    assert (done.returncode, json.loads(done.stdout)["code"]) == (3, code)
    assert not any(call.is_write for call in synced.purview.calls)


def test_assets_that_have_lost_their_parent_go_too(synced):
    synced.quirks(synced.purview, search_lag_seconds=0)
    for name in (PREFIX, f"{PREFIX}/sales"):
        synced.api("DELETE", f"/atlas/v2/entity/guid/{synced.guids()[name]}")
    assert "denodo-purview-bridge restore" in synced.command("purge", "--apply").stdout
    assert ours(synced) == set()


def test_a_purged_database_comes_back_in_its_collection_on_any_machine(synced):
    synced.sync("sales", collectionId="Finance", moveAssets=True)
    finance = synced.entity(ORDERS)["collectionId"]
    purge_from(synced, "sales")
    shutil.rmtree(synced.folder / "var")
    synced.sync()
    assert synced.entity(ORDERS)["collectionId"] == finance
