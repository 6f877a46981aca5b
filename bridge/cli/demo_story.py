"""What the other people in the demo do: Purview's scans, the stewards, and Denodo's developers."""

import json
from pathlib import Path
from typing import Any

from bridge.model.errors import BridgeError
from bridge.sandbox.purview import PurviewSimulator

_BULK = "/atlas/v2/entity/bulk"
_SCANNED = {
    "postgresql://servers/crm.example.com:5432/dbs/crm/schemas/public/tables/customers": "postgresql_table",
    "mssql://example-shop.database.windows.net/shop/dbo/orders": "azure_sql_table",
    "mssql://example-shop.database.windows.net/shop/dbo/products": "azure_sql_table",
    "https://examplelake.dfs.core.windows.net/logs/visits/{Year}/{Month}/{Day}/part{N}.csv": (
        "azure_datalake_gen2_resource_set"
    ),
}
_FINANCE, _WEB_TEAM = "00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"
_DEFINITIONS = {
    "sales": """CREATE VIEW sales AS
        SELECT o.id AS order_id, concat(first_name, ' ', last_name) AS customer, c.country AS country,
            p.title AS product, quantity * price AS amount
        FROM bv_orders AS o INNER JOIN bv_customers AS c ON o.customer_id = c.id
            INNER JOIN bv_products AS p ON o.product_id = p.id;""",
    "revenue_by_country": """CREATE VIEW revenue_by_country AS
        SELECT country, sum(amount) AS revenue FROM retail.sales GROUP BY country;""",
    "revenue": """CREATE INTERFACE VIEW revenue (market:text, revenue:decimal)
        SET IMPLEMENTATION revenue_by_country (market = country, revenue = revenue);""",
    "legacy_revenue": "CREATE VIEW legacy_revenue AS SELECT sum(amount) AS total FROM retail.sales;",
}


def write_extras(estate_file: Path, people_file: Path) -> None:
    """Adds to the sample what only the console shows: the views' joins, personal data in use, and owners' names."""
    estate = json.loads(estate_file.read_bytes())
    for name, definition in _DEFINITIONS.items():
        _views(estate)[name]["vql"] = definition
    for column in _views(estate)["bv_customers"]["columns"]:
        if column["name"].endswith("_name"):
            column["tags"] = ["pii"]
    estate_file.write_text(json.dumps(estate), "utf-8")
    people_file.write_text(f"id,displayName\n{_FINANCE},Finance data office\n{_WEB_TEAM},Web analytics team\n", "utf-8")


def add_scanned_assets(purview: PurviewSimulator) -> None:
    entities = [_entity(type_name, name, name.rpartition("/")[2]) for name, type_name in _SCANNED.items()]
    _call(purview, "POST", _BULK, {"entities": entities})


def curate(purview: PurviewSimulator) -> None:
    stored = {entity["attributes"]["qualifiedName"].rpartition("/")[2]: entity for entity in purview.entities()}
    glossary = _call(purview, "POST", "/atlas/v2/glossary", {"name": "Business terms"})["guid"]
    for name, description, owner, term in (
        ("legacy_revenue", "The board's quarterly report still reads this.", _FINANCE, "Net revenue"),
        ("bv_visits", "One row for each page view. Bots are filtered out.", _WEB_TEAM, "Visit"),
        ("sales", "The source for all revenue figures. Amounts are before tax.", _FINANCE, "Order"),
    ):
        view = stored[name]
        made = _call(purview, "POST", "/atlas/v2/glossary/term", {"name": term, "anchor": {"glossaryGuid": glossary}})
        edited = view | {
            "attributes": view["attributes"] | {"userDescription": description},
            "relationshipAttributes": {"meanings": [{"guid": made["guid"]}]},
            "contacts": {"Owner": [{"id": owner}]},
        }
        _call(purview, "POST", f"{_BULK}?collectionId={view['collectionId']}", {"entities": [edited]})
    _call(purview, "PUT", f"/atlas/v2/entity/guid/{stored['bv_customers#fax']['guid']}/labels", ["contact_details"])

    address = "https://app.powerbi.com/groups/finance/datasets/5f2c"
    dataset = _entity("powerbi_dataset", address, "Board report") | {"guid": "-1"}
    refresh = _entity("Process", f"{address}/refresh", "Refresh of Board report")
    refresh["attributes"] |= {"inputs": [{"guid": stored["legacy_revenue"]["guid"]}], "outputs": [{"guid": "-1"}]}
    _call(purview, "POST", _BULK, {"entities": [dataset, refresh]})


def edit_denodo(estate_file: Path) -> None:
    estate = json.loads(estate_file.read_bytes())
    views = _views(estate)
    for database in estate["databases"]:
        database["views"] = [view for view in database["views"] if view["name"] != "legacy_revenue"]
    columns = [column for column in views["bv_customers"]["columns"] if column["name"] != "fax"]
    views["bv_customers"]["columns"] = [*columns, {"name": "birthday", "type": "localdate", "sourceColumn": "birthday"}]
    views["bv_visits"]["name"] = "bv_page_views"
    estate_file.write_text(json.dumps(estate), "utf-8")


def _views(estate: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {view["name"]: view for database in estate["databases"] for view in database["views"]}


def _entity(type_name: str, qualified_name: str, name: str) -> dict[str, Any]:
    return {"typeName": type_name, "attributes": {"qualifiedName": qualified_name, "name": name}}


def _call(purview: PurviewSimulator, method: str, path: str, body: object) -> Any:
    status, reply = purview.call(method, path, body)
    if status >= 300:
        raise BridgeError("demo_failed", f"The simulated Purview refused {method} {path}: {reply}")
    return reply
