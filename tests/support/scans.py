"""Scans a real database, and puts a Denodo view on top of it."""

from bridge.model.names import encode
from tests.support.world import PREFIX, view_name

PUBLISHED = view_name("shop", "published")


def table_name(database, table):
    return f"{PREFIX}/@erp.{database.schema}/tables/{encode(table)}"


def use(world, database):
    """The bridge's one Java must have Denodo's driver, because other tests in this process need that."""
    world.use_route("jdbc")
    world.overrides |= database.settings()


def scan_source(world, *schemas, **request):
    return world.sync(*schemas, source="erp", **request)


def assert_scan_settled(world):
    scan_source(world)
    assert world.writes == 0


def publish_customers(world, database, table="customers", column="E-Mail"):
    """Replaces Denodo's estate by a base view over the table, and a view over that."""
    uri = f"jdbc:{database.scheme}://127.0.0.1:{database.port}/{database.name}"
    base = {
        "name": "bv",
        "kind": "base",
        "datasource": {"database": "shop", "name": "ds", "kind": "jdbc"},
        "source": {"schema": database.schema, "table": table},
        "columns": [{"name": "mail", "sourceColumn": column}],
    }
    published = {
        "name": "published",
        "kind": "derived",
        "dependsOn": [["shop", "bv"]],
        "columns": [{"name": "mail", "from": [["shop", "bv", "mail"]]}],
    }
    datasource = {"name": "ds", "kind": "jdbc", "uri": uri}
    world.estate = {"databases": [{"name": "shop", "datasources": [datasource], "views": [base, published]}]}
