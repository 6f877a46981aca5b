"""What a real Purview account is reported to do, beyond its specification."""

import threading
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bridge.catalog.http import CatalogError
from bridge.operations.sync import sync
from bridge.runtime.retry import delay
from bridge.sandbox.purview import Reply
from tests.support.data_map import add_term
from tests.support.world import codes, is_upsert, scan, view_name, warnings_about

EMAIL = view_name("sales", "orders#email")


def references(value):
    if isinstance(value, dict) and "guid" in value and "attributes" not in value:
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from references(part)


def test_each_reference_names_the_type_of_its_target(world):
    world.sync()
    scan(world)
    world.sync()
    types = {entity["guid"]: entity["typeName"] for entity in world.entities().values()}
    sent = [each for call in world.purview.calls if is_upsert(call) for each in references(call.body)]
    assert {"azure_sql_table", "denodo_view"} <= {each["typeName"] for each in sent}
    assert [each for each in sent if each["typeName"] != types[each["guid"]]] == []


def test_a_refused_version_is_tried_only_once(world):
    world.quirks(world.purview, create_only_refused_with=400)
    world.sync()
    assert sum('"0"' in str(call.body).replace("'", '"') for call in world.purview.calls if is_upsert(call)) == 1


def test_a_bulk_read_that_times_out_is_halved_and_not_repeated(synced):
    synced.quirks(synced.purview, max_read=3)
    synced.assert_settled()
    reads = [str(call.query) for call in synced.purview.calls if len(call.query.get("guid", ())) > 3]
    assert len(reads) == len(set(reads)) > 0


@pytest.mark.parametrize(
    ("endpoint", "cause", "advice"),
    [
        ("https://acme.purview.azure.com", "AccountProtectedByPrivateEndpoint", "private endpoint"),
        ("https://1234-api.purview-service.microsoft.com", "the reply is not JSON", "ACCOUNT.purview.azure.com"),
        ("https://acme.purview.azure.com", "Unauthorized", "Give the app the Data Curator role"),
    ],
)
def test_a_403_names_its_cause_and_remedy(world, endpoint, cause, advice):
    assert advice in CatalogError(replace(world.settings().catalog, endpoint=endpoint), "GET /", 403, cause).message


def test_a_classification_that_is_named_as_a_group_of_attributes_is_refused_by_name(world):
    world.rules("rules: [{match: {kind: view}, attributes: {Facts.Stage: Gold}}]")
    world.sync()
    world.rules("tags: {pii: {classification: Facts}}")
    assert world.sync(expect="halted")["code"] == "unknown_classification"


@pytest.mark.parametrize("status", [400, 403])
def test_terms_that_have_become_read_only_give_one_warning_and_cost_nothing_else(world, status):
    add_term(world.purview, "Personal@Glossary")
    world.rules("tags: {pii: {term: Personal@Glossary}}")
    world.sync()
    world.quirks(world.purview, terms_refused_with=status)
    columns = world.view("sales", "orders")["columns"]
    columns[1].update(tags=[], description="No longer personal")
    columns += [{"name": f"new{number}", "tags": ["pii"]} for number in range(5)]
    for created in (5, 0):
        reply = world.sync()
        assert [warning["code"] for warning in reply["warnings"]].count("terms_refused") == 1
        assert (reply["columns"]["created"], reply["failedAssets"]) == (created, [])
    assert world.attribute(EMAIL, "description") == "No longer personal"
    assert world.entity(view_name("sales", "orders#new0"))["labels"] == ["pii"]


def test_a_term_that_one_asset_refuses_still_reaches_the_others(synced):
    add_term(synced.purview, "Personal@Glossary")
    synced.rules("tags: {pii: {term: Personal@Glossary}}")
    synced.view("sales", "orders")["columns"][0]["tags"] = ["pii"]
    odd = view_name("sales", "orders#id")
    guid, refusal = synced.entity(odd)["guid"], Reply(400, b'{"errorMessage": "odd"}', {})
    synced.purview.before_call = lambda call: (
        refusal if "relationship" in call.path and guid in str(call.body) else None
    )
    assert list(warnings_about(synced.sync(), "terms_refused")) == [odd]
    assert len(synced.entity(EMAIL)["relationshipAttributes"]["meanings"]) == 1


def test_a_classification_that_may_spread_is_reported(world):
    world.rules("tags: {pii: {classification: Personal}}")
    world.quirks(world.purview, takes_propagate=False)
    assert "spread" in warnings_about(world.sync(), "catalog_lacks")[None]


@pytest.mark.parametrize(
    ("kind", "uri", "type_name", "scanned"),
    [
        ("df", "https://a.file.core.windows.net/s/f.csv", "azure_file", "https://a.file.core.windows.net/s/f.csv"),
        (
            "df",
            "abfss://c@a.dfs.core.windows.net/userdata1_orc",
            "azure_datalake_gen2_resource_set",
            "https://a.dfs.core.windows.net/c/userdata{N}_orc",
        ),
        (
            "jdbc",
            "jdbc:postgresql://p.x.us-east-2.rds.amazonaws.com/db",
            "aws_rds_postgresql_table",
            "postgresql://p.x.us-east-2.rds.amazonaws.com/db/s/t",
        ),
        (
            "jdbc",
            "jdbc:sqlserver://m.x.us-east-2.rds.amazonaws.com;databaseName=db",
            "aws_rds_sql_table",
            "mssql://m.x.us-east-2.rds.amazonaws.com/db/s/t",
        ),
        (
            "jdbc",
            "jdbc:mariadb://m.mariadb.database.azure.com/s",
            "azure_mariadb_table",
            "mariadb://m.mariadb.database.azure.com/s/t",
        ),
        ("jdbc", "jdbc:sqlserver://OnPremSQL;databaseName=db", "mssql_table", "mssql://OnPremSQL/MSSQLSERVER/db/s/t"),
    ],
    ids=["Azure Files", "no extension", "RDS PostgreSQL", "RDS SQL Server", "MariaDB", "mixed case"],
)
def test_a_scanned_source_is_linked(world, kind, uri, type_name, scanned):
    world.create(type_name, scanned)
    view = {"name": "v", "kind": "base", "datasource": {"name": "d"}, "source": {"schema": "s", "table": "t"}}
    datasources = [{"name": "d", "kind": kind, "uri": uri}]
    world.database("empty").update(datasources=datasources, views=[view | {"columns": [{"name": "id"}]}])
    assert codes(world.sync("empty")) == set()
    assert world.linked(view_name("empty", "v/lineage"), "inputs") == [scanned]


@pytest.fixture
def busy_entra(world, monkeypatch):
    """Entra answers each request for a token with the next of these replies, while there is one."""
    replies, tenant = [], world.purview._tenant
    respond = tenant.respond
    monkeypatch.setattr(
        tenant,
        "respond",
        lambda request, origin: replies.pop() if replies and request.method == "POST" else respond(request, origin),
    )
    return replies


def test_a_busy_entra_is_asked_again_after_the_wait_that_it_asks_for(world, busy_entra, waits):
    busy_entra += [Reply(503, b"", {"Retry-After": "7"})]
    world.sync("empty")
    assert waits == [7]


def test_entra_cannot_hold_a_sync_up_for_an_hour(world, busy_entra):
    busy_entra += [Reply(503, b"", {"Retry-After": "3600"})]
    assert world.sync(expect="failed")["code"] == "sign_in_failed"


def test_a_wait_for_entra_can_be_stopped(world, busy_entra):
    busy_entra += [Reply(429, b"", {"Retry-After": "400"})]
    run = world.prepare()
    threading.Timer(1, run.stop.set).start()
    assert sync(run).code == "stopped"


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Madrid"])
def test_a_retry_after_date_without_a_zone_is_in_gmt(zone):
    asctime = (datetime.now(UTC) + timedelta(seconds=30)).ctime()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        seconds = delay(1, asctime)
    time.tzset()
    assert 20 < seconds <= 30
