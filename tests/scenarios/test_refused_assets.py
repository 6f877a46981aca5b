"""What the catalog refuses is reported, and costs only its own database."""

import pytest

from bridge.catalog.entities import Detail
from bridge.model.asset import PENDING_RENAMES, Asset
from bridge.model.curation import Classification, Mark, MarkKind
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.operations.run import RunControl
from bridge.operations.workspace import open_workspace
from bridge.planning.plan import Plan
from bridge.sandbox.purview import Reply
from bridge.state.archive import Archive
from metamodel import Kind
from tests.support.world import PREFIX, derived, is_upsert, view_name

REFUSAL = Reply(400, {"errorCode": "ATLAS-400-00-01A", "errorMessage": "Invalid instance"})


@pytest.fixture
def twins(world):
    """The databases `a` and `b`, in each of which the view `old` feeds the view `top`."""
    world.estate = {
        "databases": [
            {"name": name, "views": [derived("old"), derived("top", f"{name}.old"), derived("spare")]} for name in "ab"
        ]
    }
    world.sync()
    return world


def refuse(world, when):
    """Makes the catalog refuse each upsert that holds an entity whose attributes `when` accepts."""
    world.purview.before_call = lambda call: (
        REFUSAL if is_upsert(call) and any(when(entity["attributes"]) for entity in call.body["entities"]) else None
    )


def add_refused_view(world):
    world.database("a")["views"].append(derived("bad"))
    refuse(world, lambda attributes: attributes["name"] == "bad")


def drop_old(world, database):
    world.drop_view(database, "old")
    world.view(database, "top")["dependsOn"] = [[database, "spare"]]


def rename_spare(world):
    for database in "ab":
        world.view(database, "spare")["name"] = "extra"
    return [{"from": view_name(database, "spare"), "to": view_name(database, "extra")} for database in "ab"]


def archived_bytes(world):
    query = "SELECT sum(length(planned) + length(coalesce(deleted, ''))) FROM assets"
    return Archive(world.folder / "var", PREFIX).database.select(query)[0][0]


def test_a_mark_that_is_refused_in_an_opening_change_is_reported(synced):
    settings, orders = synced.settings(), AssetId(Kind.VIEW, "sales", "orders")
    mark = Mark(MarkKind.CLASSIFICATION, "NO.SUCH.CLASSIFICATION")
    asset = Asset(orders, {}, curator=lambda _: {mark: Classification(mark.key, {})})
    with open_workspace(settings.catalog, settings.prefix, settings.state_dir, RunControl()) as workspace:
        (entity,) = workspace.entities.by_name([orders], Detail.FULL)
        plan = Plan(differ=workspace.differ, opening=(workspace.differ.change(asset, entity),))
        outcome = workspace.apply(plan, Outcome())
    assert [warning.code for warning in outcome.warnings] == ["curation_refused"]
    assert (list(outcome.refused[orders]), outcome.total) == ([mark], 0)


def test_a_refused_asset_holds_back_deletions_only_in_its_own_database(twins):
    add_refused_view(twins)
    for database in "ab":
        drop_old(twins, database)
    first = twins.sync(forceDeletion=True, expect="partial")
    assert first["deletedAssets"] == [view_name("b", "old"), view_name("b", "old#id")]
    assert 'nothing more was moved or deleted in "a".' in first["message"]

    twins.purview.before_call = None
    second = twins.sync(forceDeletion=True)
    assert twins.restore(second["runId"]).recreated == {view_name("a", "old"), view_name("a", "old#id")}


def test_a_refused_asset_holds_back_moves_only_in_its_own_database(twins):
    add_refused_view(twins)
    twins.sync(collectionId="Denodo", moveAssets=True, expect="partial")
    moved = {name for name, entity in twins.catalog().items() if entity["collection"] == twins.purview.collection_id}
    assert moved == {name for name in twins.catalog() if name.startswith(f"{PREFIX}/b")}


def test_a_refused_asset_leaves_only_its_own_databases_renames_pending(twins):
    add_refused_view(twins)
    twins.sync(renames=rename_spare(twins), expect="partial")
    assert [name for name, entity in twins.catalog().items() if PENDING_RENAMES in entity["attributes"]] == [
        f"{PREFIX}/a"
    ]


def test_a_database_whose_renames_cannot_be_noted_is_left_alone_and_the_others_are_synced(twins):
    refuse(twins, lambda attributes: attributes["name"] == "a")
    reply = twins.sync(renames=rename_spare(twins), expect="partial")
    assert reply["failedAssets"] == [f"{PREFIX}/a"]
    assert {view_name("a", "spare"), view_name("b", "extra")} <= twins.guids().keys()


def test_a_refused_deletion_holds_back_only_its_own_database(twins):
    guid = twins.guids()[view_name("a", "old#id")]
    twins.purview.before_call = lambda call: REFUSAL if call.method == "DELETE" and guid in str(call.query) else None
    for database in "ab":
        drop_old(twins, database)
    reply = twins.sync(forceDeletion=True, expect="partial")
    assert reply["failedAssets"] == [view_name("a", "old#id")]
    assert reply["deletedAssets"] == [view_name("b", "old"), view_name("b", "old#id")]


@pytest.mark.parametrize("obstacle", ["a refused asset", "no right to write", "no right to delete"])
@pytest.mark.many_cases
def test_repeating_a_blocked_deletion_does_not_grow_the_archive_and_loses_no_link(twins, obstacle):
    drop_old(twins, "a")
    if obstacle == "a refused asset":
        add_refused_view(twins)
    else:
        method = "DELETE" if obstacle == "no right to delete" else "POST"
        twins.purview.before_call = lambda call: Reply(403) if call.is_write and call.method == method else None
    twins.relate("direct_lineage_dataset_dataset", view_name("a", "old"), view_name("b", "spare"))
    sizes = set()
    for _ in range(3):
        assert twins.sync(forceDeletion=True, expect=None)["deletedAssets"] == []
        sizes.add(archived_bytes(twins))
    assert len(sizes) == 1

    twins.purview.before_call = None
    run = twins.sync(forceDeletion=True)["runId"]
    twins.restore(run)
    assert view_name("a", "old") in twins.linked(view_name("a", "top"), "dependencies")
    assert twins.linked(view_name("a", "old"), "sinks") == [view_name("b", "spare")]


def test_a_link_that_is_made_and_unlinked_between_blocked_deletions_is_restored_too(twins):
    add_refused_view(twins)
    drop_old(twins, "a")
    twins.sync(forceDeletion=True, expect="partial")
    twins.database("a")["views"] += [derived("old"), derived("late", "a.old")]
    twins.sync(expect="partial")
    twins.drop_view("a", "old")
    twins.view("a", "late")["dependsOn"] = [["a", "spare"]]
    twins.sync(forceDeletion=True, expect="partial")
    twins.purview.before_call = None
    twins.restore(twins.sync(forceDeletion=True)["runId"])
    assert all(view_name("a", "old") in twins.linked(view_name("a", name), "dependencies") for name in ("top", "late"))


def test_a_blocked_database_does_not_grow_the_archive_while_another_has_deletions(twins):
    add_refused_view(twins)
    drop_old(twins, "a")
    for view in ("top", "old"):
        twins.drop_view("b", view)
        assert view_name("b", view) in twins.sync(forceDeletion=True, expect="partial")["deletedAssets"]
    rows = Archive(twins.folder / "var", PREFIX).database.select("SELECT guid FROM assets")
    assert len(rows) == len(set(rows))
