"""Curation goes from Purview through Atlas and back, and a move keeps its asset there too."""

import pytest

from tests.conftest import new_world
from tests.support.curated import assert_round_trip, purge_from, run_of
from tests.support.moves import MOVE, RENAME, move_view, rename_database
from tests.support.world import PREFIX, SMALL_CONCURRENCY, view_name


def test_a_round_trip_through_atlas_loses_only_what_was_listed(atlas, tmp_path):
    (tmp_path / "first").mkdir()
    with new_world(tmp_path / "first", SMALL_CONCURRENCY) as purview:
        assert_round_trip(purview, atlas)


@pytest.mark.parametrize(("change", "renames"), [(move_view, MOVE), (rename_database, RENAME)])
def test_a_move_keeps_every_guid(world, change, renames):
    world.sync()
    guids = set(world.guids().values())
    change(world)
    world.sync(renames=renames)
    assert set(world.guids().values()) == guids
    world.assert_settled()


def test_a_purge_leaves_nothing_and_a_restore_undoes_it(world):
    world.sync("sales")
    before = world.catalog()
    run = purge_from(world).run_id
    assert [name for name in world.entities() if name.startswith(PREFIX)] == []
    world.restore(run)
    world.sync("sales")
    assert world.catalog() == before


def test_a_column_that_is_read_together_with_its_view_is_read_whole(world):
    world.sync("sales")
    view, column = (world.guids()[view_name("sales", "orders") + ending] for ending in ("", "#email"))
    world.api("PUT", f"/atlas/v2/entity/guid/{column}/labels", ["gold"])
    with run_of(world).workspace() as workspace:
        read = workspace.entities.current([view, column])[column]
        archived = {entity.guid: entity for entity, _ in workspace.entities.documents([view, column])}[column]
    for entity in (read, archived):
        assert ("gold" in entity.marks.values(), entity.links["view"]) == (True, (view,))
