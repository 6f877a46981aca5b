"""A `denodo.*` setting that is not given, or is switched off, removes nothing from the catalog."""

import pytest

from tests.support.exports import SHOP, sync_export
from tests.support.world import PREFIX, scan, view_name


def test_a_sync_without_the_data_catalogs_url_keeps_each_views_link(synced):
    lines = synced.config.read_text().splitlines()
    synced.config.write_text("\n".join(line for line in lines if not line.startswith("denodo.catalog.url")))
    assert synced.settings().catalog_url is None
    synced.assert_settled()
    assert synced.entity(view_name("sales", "orders"))["attributes"]["catalogURL"].endswith("/#/view/sales/orders")


@pytest.mark.parametrize("setting", ["denodo.tags", "lineage.columns", "lineage.sources"])
def test_what_is_no_longer_read_stays(synced, setting):
    scan(synced)
    synced.sync()
    before, synced.overrides[setting] = synced.catalog(), "false"
    synced.sync(forceDeletion=True, full=True)
    assert synced.catalog() == before


def test_a_sync_without_the_exports_properties_keeps_the_address(world):
    export = SHOP + "ALTER DATASOURCE JDBC ds DATABASEURI = ${uri};"
    (world.folder / "values.txt").write_text("uri=jdbc:postgresql://live.example.com/shop")
    world.overrides["denodo.export.properties"] = "values.txt"
    sync_export(world, export)
    del world.overrides["denodo.export.properties"]
    sync_export(world, export, exportComplete=True, forceDeletion=True)
    address = world.entity(f"{PREFIX}/shop/datasources/jdbc/ds")["attributes"]["address"]
    assert (address, world.writes) == ("postgresql://live.example.com/shop", 0)
