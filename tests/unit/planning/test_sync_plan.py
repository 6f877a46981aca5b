"""From a small Estate, the catalog's entities and a request to the exact plan of a sync."""

from datetime import timedelta

import pytest

from bridge.model.errors import Rejected
from bridge.model.estate import UNKNOWN, DataSource, DataSourceRef, Rights
from tests.support.values import (
    ATLAS,
    CATALOG,
    COLUMN_LINEAGE,
    DENODO,
    LINEAGE,
    NOW,
    ORDERS,
    ORDERS_ID,
    ORDERS_VIEW,
    PURVIEW,
    REPORT,
    REPORT_ID,
    REPORT_VIEW,
    SALES,
    asset_id,
    catalog,
    column,
    creations,
    database,
    derived,
    estate,
    export,
    mapping,
    names,
    process,
    qualified,
    short_name,
    stored,
    sync_plan,
    updates,
    view,
    written,
)

ATLAS_CATALOG = catalog(process(COLUMN_LINEAGE, [ORDERS_ID], [REPORT_ID]))
ID_COLUMN = {
    "name": "id",
    "vdbName": SALES,
    "data_type": "int",
    "position": 1,
    "nullable": False,
    "isPrimaryKey": False,
}
FIRST_SYNC = {
    "server": {"name": "prod", "formatVersion": 2, "jdbcAddress": "denodo:9999"},
    SALES: {"name": SALES, "vdbname": SALES, "server": [asset_id("server")]},
    ORDERS: {"name": "orders", "vdbName": SALES, "viewType": "base", "db": [asset_id(SALES)]},
    ORDERS_ID: {**ID_COLUMN, "viewName": "orders", "view": [asset_id(ORDERS)]},
    REPORT: {
        "name": "report",
        "vdbName": SALES,
        "viewType": "derived",
        "db": [asset_id(SALES)],
        "dependencies": [asset_id(ORDERS)],
    },
    REPORT_ID: {**ID_COLUMN, "viewName": "report", "view": [asset_id(REPORT)]},
    LINEAGE: {
        "name": "report",
        "vdbName": SALES,
        "viewName": "report",
        "columnMapping": '[{"DatasetMapping":{"Source":"denodo://prod/sales/views/orders",'
        '"Sink":"denodo://prod/sales/views/report"},"ColumnMapping":[{"Source":"id","Sink":"id"}]}]',
        "inputs": [asset_id(ORDERS)],
        "outputs": [asset_id(REPORT)],
    },
}
COLUMN_PROCESS = {
    "name": "report.id",
    "vdbName": SALES,
    "viewName": "report",
    "inputs": [asset_id(ORDERS_ID)],
    "outputs": [asset_id(REPORT_ID)],
}


def sales(*views, **changes):
    return estate(database(*views, **changes))


def with_orders(**changes):
    return sales(view("orders", **changes), REPORT_VIEW)


def with_report(**changes):
    return sales(ORDERS_VIEW, derived("report", "orders", **changes))


def summary(plan):
    """The parts of a plan that are not empty."""
    parts = {
        "create": list(creations(plan)),
        "update": updates(plan),
        "delete": [names(wave) for wave in plan.deletion_waves],
        "retain": names(plan.retained),
    }
    return {key: part for key, part in parts.items() if part}


@pytest.mark.parametrize(
    ("capabilities", "expected"), [(PURVIEW, FIRST_SYNC), (ATLAS, FIRST_SYNC | {COLUMN_LINEAGE: COLUMN_PROCESS})]
)
def test_a_first_sync_creates_everything_and_column_processes_only_where_no_mapping_is_shown(capabilities, expected):
    plan = sync_plan(DENODO, [], capabilities=capabilities)
    assert summary(plan) == {"create": list(expected)}
    assert creations(plan) == {name: {"qualifiedName": qualified(name), **rest} for name, rest in expected.items()}


@pytest.mark.parametrize(("capabilities", "entities"), [(PURVIEW, CATALOG), (ATLAS, ATLAS_CATALOG)])
@pytest.mark.parametrize("body", [{}, {"forceDeletion": True, "prune": True}])
def test_no_change_gives_an_empty_plan(capabilities, entities, body):
    plan = sync_plan(DENODO, entities, capabilities=capabilities, **body)
    assert (summary(plan), plan.opening, plan.closing, plan.moves, plan.warnings) == ({}, (), (), (), ())
    assert list(map(short_name, plan.unchanged)) == names(entities)


ERP = "sales/datasources/jdbc/erp"
CHANGES_IN_DENODO = {
    "a view's description": (with_orders(description="All"), {"update": {ORDERS: {"description": "All"}}}),
    "a column's type": (with_orders(columns=(column(type="long"),)), {"update": {ORDERS_ID: {"data_type": "long"}}}),
    "an unread type": (with_orders(columns=(column(type=UNKNOWN),)), {}),
    "a column's description": (
        with_orders(columns=(column(description="Key"),)),
        {"update": {ORDERS_ID: {"description": "Key", "userDescription": "Key"}}},
    ),
    "a tag": (
        with_orders(tags=("pii",)),
        {"update": {ORDERS: {"label pii": "pii", "appliedMarks": '{"label":{"pii":""}}'}}},
    ),
    "a new column": (with_orders(columns=(column(), column("total"))), {"create": [f"{ORDERS}#total"]}),
    "a new view": (sales(ORDERS_VIEW, REPORT_VIEW, view("new")), {"create": ["sales/views/new", "sales/views/new#id"]}),
    "a new data source": (
        sales(
            view("orders", datasource=DataSourceRef(SALES, "jdbc", "erp")),
            REPORT_VIEW,
            datasources=(DataSource("erp", "jdbc", None, None),),
        ),
        {"create": [ERP], "update": {ORDERS: {"datasource": [asset_id(ERP)]}}},
    ),
    "a dropped view": (sales(ORDERS_VIEW), {"delete": [[LINEAGE], [REPORT_ID], [REPORT]]}),
    "a dropped database": (estate(), {"delete": [[LINEAGE], [ORDERS_ID, REPORT_ID], [ORDERS, REPORT], [SALES]]}),
    "a dropped column": (
        with_report(columns=(column("total"),)),
        {"create": [f"{REPORT}#total"], "update": {LINEAGE: {"columnMapping": "[]"}}, "delete": [[REPORT_ID]]},
    ),
    "a hidden view": (sales(ORDERS_VIEW, complete=False), {"retain": [REPORT, REPORT_ID, LINEAGE]}),
    "hidden columns": (with_report(columns=(), columns_complete=False), {"retain": [REPORT_ID]}),
    "an export that lacks a view": (
        export(database(ORDERS_VIEW), partial=True, rights=Rights()),
        # The plan also pairs the export with the server, by the SHA-256 of its path.
        {"update": {"server": {"exportDigests": "416f58c87fbe"}}, "retain": [REPORT, REPORT_ID, LINEAGE]},
    ),
    "another input": (
        sales(ORDERS_VIEW, view("new"), derived("report", "new")),
        {
            "create": ["sales/views/new", "sales/views/new#id"],
            "update": {
                REPORT: {"dependencies": [asset_id("sales/views/new")]},
                LINEAGE: {"inputs": [asset_id("sales/views/new")], "columnMapping": mapping("sales/views/new", REPORT)},
            },
        },
    ),
    "no input any more": (
        with_report(inputs=(), columns=(column(),)),
        {"update": {REPORT: {"dependencies": []}}, "delete": [[LINEAGE]]},
    ),
    "unread inputs": (
        with_report(inputs=(), inputs_complete=False, columns=(column(origins=UNKNOWN),)),
        {"retain": [LINEAGE]},
    ),
    "unread column lineage": (with_report(columns=(column(origins=UNKNOWN),)), {}),
}


@pytest.mark.parametrize(("given", "expected"), CHANGES_IN_DENODO.values(), ids=CHANGES_IN_DENODO)
def test_a_change_in_denodo_gives_just_the_writes_that_it_calls_for(given, expected):
    assert summary(sync_plan(given, CATALOG)) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        pytest.param(
            with_report(columns=(column(),)),
            {"update": {LINEAGE: {"columnMapping": "[]"}}, "delete": [[COLUMN_LINEAGE]]},
            id="the column became a constant",
        ),
        pytest.param(with_report(columns=(column(origins=UNKNOWN),)), {}, id="unread column lineage"),
        pytest.param(
            sales(ORDERS_VIEW), {"delete": [[LINEAGE, COLUMN_LINEAGE], [REPORT_ID], [REPORT]]}, id="a dropped view"
        ),
    ],
)
def test_a_columns_process_follows_the_columns_lineage(given, expected):
    assert summary(sync_plan(given, ATLAS_CATALOG, capabilities=ATLAS)) == expected


def report_process(**details):
    return process(LINEAGE, [ORDERS], [REPORT], **{"columnMapping": mapping(ORDERS, REPORT), **details})


@pytest.mark.parametrize(
    ("entity", "expected"),
    [
        pytest.param(stored(ORDERS, owner="ann", marked={"label gold": "gold"}), None, id="curation stays"),
        pytest.param(report_process(drawn=["a-stewards-table"]), None, id="a drawn input stays"),
        pytest.param(stored(ORDERS, folder="/typed"), {"folder": None}, id="a field of the bridge's is reset"),
        pytest.param(stored(ORDERS, links={"db": []}), {"db": [SALES]}, id="a removed link comes back"),
        pytest.param(
            report_process(columnMapping=mapping(ORDERS, REPORT, "total")),
            {"columnMapping": mapping(ORDERS, REPORT)},
            id="a mapping between the bridge's ends is reset",
        ),
        pytest.param(
            stored(ORDERS_ID, description="Old", userDescription="Ann's"),
            {"description": None},
            id="a steward's description stays",
        ),
        pytest.param(
            stored(ORDERS_ID, description="Old", userDescription="Old"),
            {"description": None, "userDescription": None},
            id="the bridge's description follows Denodo",
        ),
        pytest.param(
            stored(ORDERS, restoredAt="2026-01-01", keptBy="adopt"),
            {"restoredAt": None, "keptBy": None},
            id="protection ends when Denodo has the element",
        ),
    ],
)
def test_a_sync_resets_what_is_the_bridges_and_leaves_the_rest(entity, expected):
    assert summary(sync_plan(DENODO, catalog(entity))) == ({"update": {entity.guid: expected}} if expected else {})


def test_a_view_with_only_a_new_lineage_cache_is_written_but_counts_as_unchanged():
    plan = sync_plan(with_orders(lineage_cache="cached"), CATALOG)
    assert updates(plan) == {ORDERS: {"lineageCache": "cached"}}
    assert (plan.visible_changes, len(plan.unchanged)) == ((), len(CATALOG))


def test_nothing_is_created_in_a_database_that_is_only_named_to_be_dropped():
    given = estate(database(ORDERS_VIEW, REPORT_VIEW), database(view("staff"), name="hr"))
    assert summary(sync_plan(given, CATALOG, databases=[SALES], dropDatabases=["hr"])) == {}


# Collections


@pytest.mark.parametrize(("body", "expected"), [({}, "main"), ({"collectionId": "finance"}, "finance")])
def test_a_new_asset_goes_to_the_named_collection_or_else_to_its_databases(body, expected):
    plan = sync_plan(sales(ORDERS_VIEW, REPORT_VIEW, view("new")), CATALOG, **body)
    assert ([change.collection for change in plan.changes], plan.moves) == ([expected, expected], ())


def test_a_move_takes_the_database_last_and_leaves_out_the_server_and_what_is_deleted():
    (move,) = sync_plan(sales(ORDERS_VIEW), CATALOG, collectionId="finance", moveAssets=True).moves
    assert (move.collection, list(map(names, move.waves))) == ("finance", [[ORDERS_ID], [ORDERS], [SALES]])


# Renames

SUMMARY = "sales/views/summary"
RENAMED = sales(ORDERS_VIEW, derived("summary", "orders"))


def renamed_report(name):
    new = f"sales/views/{name}"
    return {
        REPORT: {"qualifiedName": qualified(new), "name": name},
        REPORT_ID: {"qualifiedName": qualified(f"{new}#id"), "viewName": name},
        LINEAGE: {
            "qualifiedName": qualified(f"{new}/lineage"),
            "name": name,
            "viewName": name,
            "columnMapping": mapping(ORDERS, new),
        },
    }


def test_an_undeclared_rename_is_a_deletion_and_a_creation_and_is_suggested():
    plan = sync_plan(RENAMED, CATALOG)
    created = [SUMMARY, f"{SUMMARY}#id", f"{SUMMARY}/lineage"]
    assert summary(plan) == {"create": created, "delete": [[LINEAGE], [REPORT_ID], [REPORT]]}
    assert plan.suggestions == ((qualified(REPORT), qualified(SUMMARY)),)


@pytest.mark.parametrize("spell", [str, qualified])
def test_a_declared_rename_updates_the_view_its_column_and_its_process_between_two_notes(spell):
    plan = sync_plan(RENAMED, CATALOG, renames=[{"from": spell(REPORT), "to": spell(SUMMARY)}])
    assert summary(plan) == {"update": renamed_report("summary")}
    assert [(change.entity.guid, written(change)) for change in (*plan.opening, *plan.closing)] == [
        (SALES, {"pendingRenames": '[["report", "", "summary", "", "view", "sales", "sales"]]'}),
        (SALES, {"pendingRenames": None}),
    ]


def test_a_noted_rename_is_finished_without_being_sent_again():
    plan = sync_plan(RENAMED, catalog(stored(SALES, pendingRenames='[["report", "", "summary", ""]]')))
    assert summary(plan) == {"update": renamed_report("summary")}
    assert list(map(written, plan.closing)) == [{"pendingRenames": None}]


def test_a_change_of_case_is_a_rename_that_needs_no_declaration():
    plan = sync_plan(sales(ORDERS_VIEW, derived("Report", "orders")), CATALOG)
    assert summary(plan) == {"update": renamed_report("Report")}


def test_a_renamed_column_keeps_its_entity_and_its_lineage():
    given = with_report(columns=(REPORT_VIEW.columns[0]._replace(name="key"),))
    assert summary(sync_plan(given, CATALOG, renames=[{"from": REPORT_ID, "to": f"{REPORT}#key"}])) == {
        "update": {
            REPORT_ID: {"qualifiedName": qualified(f"{REPORT}#key"), "name": "key"},
            LINEAGE: {"columnMapping": mapping(ORDERS, REPORT, "id", "key")},
        }
    }


@pytest.mark.parametrize(
    ("given", "entities", "old", "new", "reason"),
    [
        (RENAMED, CATALOG, "report", SUMMARY, "the first names a database"),
        (RENAMED, CATALOG, "sales/report", SUMMARY, "is not the qualified name"),
        (RENAMED, CATALOG, REPORT, "hr/views/summary", "Denodo does not have the new name"),
        (RENAMED, CATALOG, "sales/views/typo", SUMMARY, "the catalog has neither"),
        (RENAMED, CATALOG, ORDERS, SUMMARY, "Denodo still has the old name"),
        (RENAMED, CATALOG, REPORT, "sales/views/typo", "Denodo does not have the new name"),
        (sales(ORDERS_VIEW, view("summary"), complete=False), CATALOG, REPORT, SUMMARY, "Denodo may be hiding it"),
    ],
)
def test_a_rename_that_cannot_be_right_is_rejected(given, entities, old, new, reason):
    with pytest.raises(Rejected, match=reason) as raised:
        sync_plan(given, entities, renames=[{"from": old, "to": new}])
    assert raised.value.code == "invalid_rename"


# The plan's id


def changed_sales(*more_views, **changes):
    """Against CATALOG, this updates `orders` and deletes `report`."""
    return sales(view("orders", **{"description": "All", **changes}), *more_views)


@pytest.mark.parametrize(
    ("given", "entities", "options"),
    [
        pytest.param(changed_sales(view("a"), view("b")), CATALOG, {"dryRun": True}, id="a dry run"),
        pytest.param(changed_sales(view("a"), view("b")), CATALOG, {"forceDeletion": True}, id="forced"),
        pytest.param(changed_sales(view("b"), view("a")), CATALOG, {}, id="Denodo's order"),
        pytest.param(changed_sales(view("a"), view("b")), CATALOG[::-1], {}, id="the catalog's order"),
        pytest.param(changed_sales(view("a"), view("b")), catalog(stored(ORDERS, owner="ann")), {}, id="curation"),
        pytest.param(
            changed_sales(view("a", lineage_cache="x"), view("b"), lineage_cache="y"), CATALOG, {}, id="lineage caches"
        ),
    ],
)
def test_plans_that_write_the_same_have_the_same_id(given, entities, options):
    assert sync_plan(given, entities, **options).id == sync_plan(changed_sales(view("a"), view("b")), CATALOG).id


def test_the_id_does_not_depend_on_the_time_that_obsolete_assets_get():
    today, tomorrow = (
        sync_plan(sales(ORDERS_VIEW), CATALOG, graceDays=7, now=NOW + timedelta(days)) for days in (0, 1)
    )
    assert updates(today) != updates(tomorrow)
    assert today.id == tomorrow.id


def test_plans_that_write_anything_else_have_different_ids():
    plans = {
        "empty": sync_plan(DENODO, CATALOG),
        "a deletion": sync_plan(sales(ORDERS_VIEW), CATALOG),
        "one more deletion": sync_plan(sales(ORDERS_VIEW), catalog(stored("sales/views/old"))),
        "of another entity": sync_plan(sales(ORDERS_VIEW), catalog(stored("sales/views/old", guid="other"))),
        "kept": sync_plan(sales(ORDERS_VIEW), CATALOG, onObsolete="keep"),
        "a move": sync_plan(DENODO, CATALOG, collectionId="finance", moveAssets=True),
        "to another collection": sync_plan(DENODO, CATALOG, collectionId="hr", moveAssets=True),
        "an update": sync_plan(changed_sales(), CATALOG),
        "to another value": sync_plan(changed_sales(description="Some"), CATALOG),
        "from another value": sync_plan(changed_sales(), catalog(stored(ORDERS, description="None"))),
        "with a label": sync_plan(changed_sales(tags=("pii",)), CATALOG),
        "with another label": sync_plan(changed_sales(tags=("raw",)), CATALOG),
        "a creation": sync_plan(changed_sales(view("a")), CATALOG),
        "of another name": sync_plan(changed_sales(view("b")), CATALOG),
        "with a value": sync_plan(changed_sales(view("a", folder="/mart")), CATALOG),
        "with a tag": sync_plan(changed_sales(view("a", tags=("pii",))), CATALOG),
        "elsewhere": sync_plan(changed_sales(view("a")), CATALOG, collectionId="finance"),
    }
    last_with_id = {plan.id: name for name, plan in plans.items()}
    assert list(last_with_id.values()) == list(plans)
