"""The `synced` fixture copies a catalog instead of syncing, so the copy must be as good as a sync."""

from bridge.sandbox.purview import PurviewSimulator
from tests.support.world import World, view_name


def test_a_copied_catalog_equals_a_synced_one_and_is_settled(synced):
    with PurviewSimulator(synced.folder / "fresh") as purview:
        fresh = World(synced.folder / "fresh", synced.denodo, purview)
        fresh.sync()
        assert synced.catalog() == fresh.catalog()
    synced.assert_settled()


def test_a_copied_catalog_can_be_searched(synced):
    reply = synced.api("POST", "/search/query", {"filter": {"entityType": "denodo_view"}})
    assert reply["@search.count"] == 13


def test_changes_to_a_copy_leave_its_source_alone(synced, first_sync):
    before = first_sync.entities()
    synced.curate(view_name("sales", "orders"))
    synced.drop_view("sales", "snapshot")
    assert synced.sync(forceDeletion=True)["views"]["deleted"] == 1
    assert first_sync.entities() == before
