"""Rule 2: the diff needs no local file and no search."""

import shutil

from tests.support.world import PREFIX, total, view_name


def test_a_sync_from_a_new_machine_sees_what_is_there_and_what_is_obsolete(synced):
    shutil.rmtree(synced.folder / "var")
    synced.assert_settled()
    synced.drop_view("sales", "snapshot")
    assert view_name("sales", "snapshot") in synced.sync(expect="halted")["obsoleteAssets"]
    assert not [call for call in synced.purview.calls if "search" in call.path]


def test_what_was_cleared_or_deleted_in_the_catalog_is_put_back(synced):
    before = synced.catalog()
    synced.edit(view_name("sales", "rates"), "viewType", "")
    synced.api("DELETE", f"/atlas/v2/entity/guid/{synced.entity(view_name('sales', 'three_way'))['guid']}")
    reply = synced.sync()
    assert (reply["views"]["created"], reply["columns"]["created"], reply["processes"]["created"]) == (1, 2, 0)
    assert synced.catalog() == before


def test_assets_that_lost_their_parents_are_linked_again_not_made_again(synced):
    orders = view_name("sales", "orders")
    before, curation = synced.catalog(), synced.curate(orders)
    for name in (PREFIX, f"{PREFIX}/sales"):
        synced.api("DELETE", f"/atlas/v2/entity/guid/{synced.entity(name)['guid']}")
    assert total(synced.sync(), "created") == 1
    assert synced.curation(orders) == curation
    assert all(
        synced.linked(f"{PREFIX}/sales", end) == before[f"{PREFIX}/sales"]["links"][end] for end in ("views", "server")
    )
    synced.assert_settled()
