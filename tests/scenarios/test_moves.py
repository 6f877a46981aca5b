"""A view that moves to another database keeps its asset, and so does all that is in a renamed database."""

import copy
import itertools
import json

import pytest

from bridge.sandbox.purview import Reply
from bridge.state.history import History
from tests.support.moves import (
    BOUGHT,
    MOVE,
    ORDERS,
    RENAME,
    SALES,
    SHOP,
    move_view,
    rename_database,
    with_association,
)
from tests.support.world import AWKWARD, PREFIX, REPORT, is_upsert, scan, total, view_name, warnings_about

STORIES = {"move": (move_view, MOVE), "database": (rename_database, RENAME)}
EXPORT = """CONNECT DATABASE shop;
CREATE DATASOURCE JDBC erp DATABASEURI = 'jdbc:postgresql://db/erp';
CREATE TABLE orders I18N us_pst (id:int, mail:text);
CREATE VIEW recent AS SELECT id FROM orders;
"""
ALTERED = """ALTER TABLE orders (ALTER COLUMN mail RENAME email);
ALTER VIEW recent RENAME newer;
ALTER VIEW newer RENAME latest;
ALTER DATASOURCE JDBC erp RENAME books;
"""


def as_a_first_sync(catalog):
    """Without what only a steward or an earlier sync can have added."""
    return {name: (content["links"], content["attributes"].get("columnMapping")) for name, content in catalog.items()}


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("story", STORIES)
def test_guids_curation_and_links_stay(world, story, late):
    change, renames = STORIES[story]
    new_name = BOUGHT if story == "move" else view_name("shop", "orders")
    scan(world)
    with_association(world)
    world.sync()
    world.relate("direct_lineage_dataset_dataset", ORDERS, REPORT)
    curation, guids = world.curate(f"{ORDERS}#email"), set(world.guids().values())
    change(world)
    if late:
        assert world.sync(onObsolete="keep")["renameSuggestions"] == renames
        world.edit(new_name, "userDescription", "On the twin")
    reply = world.sync(renames=renames)
    assert (total(reply, "created"), reply["obsoleteAssets"], reply["retainedAssets"]) == (0, [], [])
    assert (set(world.guids().values()), world.curation(f"{new_name}#email")) == (guids, curation)
    assert world.linked(new_name, "sinks") == [REPORT]
    assert world.attribute(new_name, "userDescription") == ("On the twin" if late else None)
    assert f'{ORDERS}"' not in json.dumps(world.catalog())
    world.assert_settled(renames=renames)
    world.assert_settled()

    moved = as_a_first_sync(world.catalog())
    del moved[new_name][0]["sinks"], moved[REPORT][0]["sources"], moved[f"{new_name}#email"][0]["meanings"]
    ours = [guid for name, guid in world.guids().items() if name.startswith(PREFIX) or "Glossary" in name]
    world.api("DELETE", "/atlas/v2/entity/bulk?" + "&".join(f"guid={guid}" for guid in ours))
    world.sync()
    assert as_a_first_sync(world.catalog()) == {name: moved[name] for name in moved if "Glossary" not in name}


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["before_call", "after_call"])
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("story", STORIES)
@pytest.mark.exhaustive_cases("before_call")
def test_cut_off_at_each_write_it_ends_the_same(world, first_sync, story, late, moment):
    change, renames = STORIES[story]
    original = first_sync.guids().values()
    for number in itertools.count(0):
        world.overrides, world.estate = {"purview.batch-size": "9", "purview.max-attempts": "1"}, copy.deepcopy(AWKWARD)
        world.copy_from(first_sync)
        change(world)
        if late:
            world.sync(onObsolete="keep")
        writes = itertools.count(1)
        # The first round is not cut off, and shows what the others must end with.
        outage = lambda call, w=writes, n=number: Reply(503) if n and call.is_write and next(w) >= n else None  # noqa: E731
        setattr(world.purview, moment, outage)
        is_finished = world.sync(renames=renames, expect=None)["status"] == "synced"
        setattr(world.purview, moment, None)
        # The notes are the first write. After it, a sync finishes the renames without being told.
        world.sync(**({"renames": renames} if number % 2 or not number else {}))
        if number == 0:
            expected = world.catalog()
        assert world.catalog() == expected, f"cut off at write {number}"
        assert set(world.guids().values()) == set(original)
        if number and is_finished:
            break
    assert number > 3


@pytest.mark.parametrize("story", STORIES)
def test_it_is_suggested_and_never_applied(synced, story):
    change, renames = STORIES[story]
    change(synced)
    assert synced.sync(expect="halted")["renameSuggestions"] == renames
    assert ORDERS in synced.entities()


@pytest.mark.parametrize("hidden_by", ["nothing", "a filter", "a grant"])
def test_two_views_that_both_exist_are_never_merged(synced, hidden_by):
    synced.database("sales_eu")["views"].append(synced.view("sales", "orders") | {"name": "bought"})
    synced.sync()
    if hidden_by == "a filter":
        synced.rules("filters: {exclude: {view: orders}}")
    if hidden_by == "a grant":
        synced.grant({"sales_eu": "metadata"})
    reply = synced.sync(renames=MOVE, prune=True, forceDeletion=True, expect="rejected")
    assert (reply["code"], synced.writes) == ("invalid_rename", 0)


def test_two_databases_that_both_exist_are_never_merged(synced):
    reply = synced.sync("sales_eu", renames=[{"from": "sales", "to": "sales_eu"}], expect="rejected")
    assert ("still has the old name" in reply["message"], synced.writes) == (True, 0)


def test_a_move_needs_both_databases_in_the_request(synced):
    move_view(synced)
    reply = synced.sync("sales_eu", renames=MOVE, expect="rejected")
    assert 'Name "sales" and "sales_eu"' in reply["message"]


def test_a_renamed_database_need_only_be_named_once_and_leaves_the_console(synced):
    guid = synced.guids()[SALES]
    rename_database(synced)
    synced.sync("shop", renames=RENAME)
    assert synced.guids()[SHOP] == guid
    synced.assert_settled("shop", renames=RENAME)
    assert "sales" not in [database.name for database in History(synced.settings().state_dir, PREFIX).databases()]


def test_an_account_that_cannot_prove_a_database_gone_gets_a_suggestion_and_must_confirm_it(synced):
    guid = synced.guids()[ORDERS]
    rename_database(synced)
    synced.grant({database["name"]: "admin" for database in synced.estate["databases"]})
    for _ in range(2):
        assert synced.sync(expect="partial")["renameSuggestions"] == RENAME
    assert '"dropDatabases"' in synced.sync(renames=RENAME, expect="rejected")["message"]
    synced.sync(renames=RENAME, dropDatabases=["sales"])
    assert synced.guids()[view_name("shop", "orders")] == guid


@pytest.mark.parametrize("late", [False, True])
def test_a_renamed_database_stays_in_its_collection_and_so_does_its_twin(world, late):
    world.sync(collectionId="Finance")
    rename_database(world)
    assert world.sync(expect="halted")["renameSuggestions"] == RENAME
    if late:
        world.sync("sales", "shop", onObsolete="keep")
        assert len({entity["collectionId"] for entity in world.entities().values()}) == 1
    world.sync(renames=RENAME)
    assert len({entity["collectionId"] for entity in world.entities().values()}) == 1


def test_a_late_rename_never_takes_assets_to_the_twins_collection(world):
    world.sync("sales", collectionId="Finance")
    finance = world.entity(SALES)["collectionId"]
    rename_database(world)
    world.sync("shop")
    world.sync("shop", renames=RENAME)
    assert {entity["collectionId"] for name, entity in world.entities().items() if SHOP in name} == {finance}


def test_a_moved_view_keeps_its_collection_and_says_so(world):
    world.sync("sales")
    world.sync("sales_eu", collectionId="Finance")
    before = world.entity(ORDERS)["collectionId"]
    move_view(world)
    assert list(warnings_about(world.sync("sales", "sales_eu", renames=MOVE), "collection_kept")) == [BOUGHT]
    assert world.entity(BOUGHT)["collectionId"] == before


def test_a_sync_of_one_side_does_not_make_twins_of_a_half_done_move(synced):
    move_view(synced)
    synced.overrides = {"purview.batch-size": "1", "purview.max-attempts": "1"}
    synced.purview.before_call = lambda call: Reply(503) if call.is_write and BOUGHT in synced.entities() else None
    synced.sync(renames=MOVE, expect="partial")
    synced.purview.before_call = None
    for database in ("sales", "sales_eu"):
        assert (synced.sync(database, forceDeletion=True, expect="halted")["code"], synced.writes) == (
            "rename_unfinished",
            0,
        )


def test_a_refused_move_holds_back_deletions_in_the_database_that_it_leaves(synced):
    move_view(synced)
    synced.drop_view("sales", "weblogs")
    synced.purview.before_call = lambda call: (
        Reply(400) if is_upsert(call) and f'"{BOUGHT}#email"' in json.dumps(call.body) else None
    )
    assert synced.sync(renames=MOVE, forceDeletion=True, expect="partial")["deletedAssets"] == []


def test_a_stewards_edge_in_a_third_database_follows_when_that_is_synced(synced):
    synced.database("empty")["views"] = [
        {"name": "far", "kind": "derived", "dependsOn": [["sales", "orders"]], "columns": [{"name": "id"}]}
    ]
    synced.sync()
    far = view_name("empty", "far")
    synced.draw_edge(f"{far}/lineage", ORDERS, "email", far, "id")
    move_view(synced)
    synced.sync("sales", "sales_eu", renames=MOVE)
    synced.sync("empty")
    assert (BOUGHT, "email", far, "id") in synced.column_edges()


@pytest.mark.parametrize("complete", [False, True])
def test_an_exports_own_renames_are_suggested_and_accepted(world, complete):
    export = world.folder / "shop.vql"
    world.overrides |= {"denodo.url": f"file:{export}", "prefix.qualified.name": PREFIX}
    export.write_text(EXPORT)
    world.sync()
    guids = set(world.guids().values())
    export.write_text(EXPORT + ALTERED)
    suggestions = world.sync(exportComplete=complete, onObsolete="keep")["renameSuggestions"]
    assert [(pair["from"].removeprefix(SHOP), pair["to"].removeprefix(SHOP)) for pair in suggestions] == [
        ("/datasources/jdbc/erp", "/datasources/jdbc/books"),
        ("/views/orders#mail", "/views/orders#email"),
        ("/views/recent", "/views/latest"),
    ]
    world.sync(exportComplete=complete, renames=suggestions)
    assert set(world.guids().values()) == guids
    assert world.assert_settled(exportComplete=complete)["renameSuggestions"] == []


@pytest.mark.parametrize("restricted", ["sales", "sales_eu"])
def test_the_twin_of_a_moved_view_is_not_put_in_the_root_and_takes_its_heir_along(synced, restricted):
    synced.sync(restricted, collectionId="Finance", moveAssets=True)
    finance = synced.entity(f"{PREFIX}/{restricted}")["collectionId"]
    move_view(synced)
    for request in ({"onObsolete": "keep"}, {"renames": MOVE}):
        synced.sync(**request)
        assert {synced.entity(name)["collectionId"] for name in (BOUGHT, f"{BOUGHT}#email")} == {finance}


def test_a_late_rename_takes_no_curation_from_a_restricted_twin_to_the_root(synced):
    rename_database(synced)
    synced.sync("shop", collectionId="Finance")
    finance = synced.entity(SHOP)["collectionId"]
    synced.sync("shop", renames=RENAME)
    assert {entity["collectionId"] for name, entity in synced.entities().items() if SHOP in name} == {finance}
