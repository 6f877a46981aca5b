"""From a small Estate to the exact assets, flows and warnings that the mapping gives. No server is involved."""

from dataclasses import replace

import pytest

from bridge.mapping.desired import desired_assets
from bridge.mapping.linking import Candidate, Linking
from bridge.mapping.rules.match import Match, compile_pattern
from bridge.mapping.rules.rules import Rule, Rules, TagMapping
from bridge.model.capabilities import EXPORT_SOURCE
from bridge.model.estate import (
    UNKNOWN,
    Address,
    Association,
    AssociationEnd,
    BaseViewSource,
    Column,
    Database,
    DataSource,
    DataSourceRef,
    Endpoint,
    Estate,
    Exclusion,
    Gap,
    QueriedTable,
    Rights,
    SourceQuery,
    View,
    ViewRef,
)
from bridge.model.location import locate
from metamodel import FORMAT_VERSION

PREFIX = "denodo://prod"
OBJECT_ID = "0a1b2c3d-0000-4000-8000-000000000001"
ID = Column("id", "int", 1, False, "The key", origins=(), expression=None, source_column="ID", primary_key=True)
ERP = DataSourceRef("sales", "jdbc", "erp")
ORACLE = Endpoint("oracle", locate("jdbc:oracle:thin:@db:1521/erp"), "app")
ORDERS, CUSTOMERS = ViewRef("sales", "orders"), ViewRef("sales", "customers")
PLACED_BY = Association(
    "placed_by",
    "Who ordered",
    AssociationEnd(ORDERS, "order", "0,*"),
    AssociationEnd(CUSTOMERS, "customer", "1"),
    "customer_id=id",
    foreign_key=True,
    principal=CUSTOMERS,
)


def view(name="orders", **changes):
    plain = View(name, "derived", "/mart/emea", None, (), True, (), True, None, None, tags_complete=True)
    return replace(plain, **changes)


def estate(*views, datasources=(), **database_fields):
    database = Database("sales", "What we sell", datasources, views, True, **database_fields)
    return Estate(Address("jdbc", "denodo", 9999), Rights(server_admin=True), ("sales",), (database,))


def export(*views, **database_fields):
    address = Address("file", "", 0, path="/exports/sales.vql")
    return replace(estate(*views, **database_fields), address=address, source=EXPORT_SOURCE)


def desire(given, *, catalog_url=None, linking=None, rules=None):
    return desired_assets(given, PREFIX, catalog_url, linking or Linking(), rules or Rules())


def short_name(asset_id):
    return asset_id.qualified("")


def assets(given, **options):
    """The desired assets, keyed by qualified name without the prefix."""
    return {short_name(asset.id): asset for asset in desire(given, **options).assets}


def warnings(desired):
    return [(warning.code, warning.asset and warning.asset.removeprefix(PREFIX)) for warning in desired.warnings]


def listed(marks):
    return {f"{mark.kind.value} {mark.key}": given.value for mark, given in marks.given.items()}


def rule(*, kinds=("view",), attributes=None, links=(), contacts=(), **patterns):
    compiled = {field: (compile_pattern(text, folder=field == "folder"),) for field, text in patterns.items()}
    return Rule("rule at line 1", Match(frozenset(kinds), compiled), attributes or {}, frozenset(links), contacts)


SALES = estate(
    view(kind="base", description="All orders", columns=(ID,), datasource=ERP),
    datasources=(DataSource("erp", "jdbc", "/sources", "The ERP", ORACLE),),
    associations=(PLACED_BY,),
)
ATTRIBUTES = {
    "": {"name": "prod", "formatVersion": FORMAT_VERSION, "jdbcAddress": "denodo:9999"},
    "/sales": {"name": "sales", "vdbname": "sales", "description": "What we sell"},
    "/sales/datasources/jdbc/erp": {
        "name": "erp",
        "vdbName": "sales",
        "datasourceType": "jdbc",
        "folder": "/sources",
        "description": "The ERP",
        "adapter": "oracle",
        "address": "oracle://db:1521/erp",
    },
    "/sales/views/orders": {
        "name": "orders",
        "vdbName": "sales",
        "viewType": "base",
        "folder": "/mart/emea",
        "catalogURL": "https://dc/#/view/sales/orders",
        "description": "All orders",
    },
    "/sales/views/orders#id": {
        "name": "id",
        "vdbName": "sales",
        "viewName": "orders",
        "data_type": "int",
        "position": 1,
        "nullable": False,
        "isPrimaryKey": True,
        "description": "The key",
        "expression": None,
    },
    "/sales/associations/placed_by": {
        "name": "placed_by",
        "vdbName": "sales",
        "description": "Who ordered",
        "columnPairs": "customer_id=id",
        "isForeignKey": True,
        "referencedView": "sales.customers",
        "leftView": "sales.orders",
        "leftRole": "order",
        "leftMultiplicity": "0,*",
        "rightView": "sales.customers",
        "rightRole": "customer",
        "rightMultiplicity": "1",
    },
}


def test_each_element_becomes_one_asset_after_its_parent():
    assert list(assets(SALES)) == list(ATTRIBUTES)
    assert desire(SALES).warnings == ()


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_an_asset_has_exactly_the_attributes_of_its_element(name):
    assert assets(SALES, catalog_url="https://dc")[name].attributes == ATTRIBUTES[name]


@pytest.mark.parametrize(
    ("view_name", "column_name", "expected"),
    [
        ("Orders", "Id", "/sales/views/Orders#Id"),
        ("a/b", "c#d", "/sales/views/a%2Fb#c%23d"),
        ("año 1", "100%", "/sales/views/a%C3%B1o%201#100%25"),
    ],
)
def test_a_qualified_name_is_encoded_and_the_display_name_is_not(view_name, column_name, expected):
    column = assets(estate(view(view_name, columns=(ID._replace(name=column_name),))))[expected]
    assert (column.attributes["viewName"], column.attributes["name"]) == (view_name, column_name)


def test_an_unread_value_is_left_out_and_an_empty_one_is_cleared():
    column = Column("id", UNKNOWN, 1, UNKNOWN, description=None)
    attributes = assets(estate(view(columns=(column,))))["/sales/views/orders#id"].attributes
    assert attributes == {"name": "id", "vdbName": "sales", "viewName": "orders", "position": 1, "description": None}


def test_an_export_records_no_server_address():
    assert assets(export())[""].attributes == {"name": "prod", "formatVersion": FORMAT_VERSION}


def test_the_values_that_an_export_only_implies_are_marked_as_inferred():
    column = ID._replace(inferred=frozenset({"type", "primary_key", "nullable"}))
    asset = assets(export(view(columns=(column,))))["/sales/views/orders#id"]
    assert asset.inferred == {"data_type", "isPrimaryKey", "nullable"}


@pytest.mark.parametrize(
    ("changes", "link", "targets", "complete"),
    [
        ({"datasource": ERP}, "datasource", ["/sales/datasources/jdbc/erp"], True),
        ({"datasource": None}, "datasource", [], True),
        ({"datasource": UNKNOWN}, "datasource", [], False),
        ({"inputs": (ViewRef("hr", "staff"),)}, "dependencies", ["/hr/views/staff"], True),
        ({"inputs": (CUSTOMERS,), "inputs_complete": False}, "dependencies", ["/sales/views/customers"], False),
    ],
)
def test_a_link_is_complete_only_if_its_targets_were_all_read(changes, link, targets, complete):
    actual = assets(estate(view(**changes)))["/sales/views/orders"].links[link]
    assert (list(map(short_name, actual.targets)), actual.complete) == (targets, complete)


def test_an_association_links_both_its_views():
    link = assets(SALES)["/sales/associations/placed_by"].links["views"]
    assert list(map(short_name, link.targets)) == ["/sales/views/orders", "/sales/views/customers"]


def test_an_association_with_a_filtered_view_is_left_out():
    given = estate(view(), associations=(PLACED_BY,), excluded={"customers": Exclusion(view("customers"), True)})
    assert list(assets(given)) == ["", "/sales", "/sales/views/orders"]


@pytest.mark.parametrize(
    ("tag", "mapping", "expected"),
    [
        ("PII", TagMapping(), {"label pii": "PII"}),
        ("pii", TagMapping(label="Personal"), {"label personal": "Personal"}),
        ("pii", TagMapping(label=False), {}),
        (
            "pii",
            TagMapping(False, "MICROSOFT.PERSONAL.EMAIL", "Email@Glossary"),
            {
                "classification MICROSOFT.PERSONAL.EMAIL": "MICROSOFT.PERSONAL.EMAIL",
                "term Email@Glossary": "Email@Glossary",
            },
        ),
    ],
)
def test_a_tag_gives_the_marks_that_it_is_mapped_to(tag, mapping, expected):
    given = estate(view(tags=(tag,)), view("people", columns=(ID._replace(tags=(tag,)),)))
    by_name = assets(given, rules=Rules(tags={"pii": mapping}))
    assert listed(by_name["/sales/views/orders"].marks) == expected
    assert listed(by_name["/sales/views/people#id"].marks) == expected
    assert listed(by_name["/sales/views/people"].marks) == {}


def test_the_environment_labels_every_asset_and_process():
    desired = desire(SALES, rules=Rules(environment="Prod"))
    all_marks = [*(asset.marks for asset in desired.assets), *desired.process_marks.values()]
    assert list(map(listed, all_marks)) == [{"label prod": "Prod"}] * (len(ATTRIBUTES) + 1)


@pytest.mark.parametrize(
    ("rules", "expected", "warning_codes"),
    [
        ([rule(folder="/mart/{region}", attributes={"G.Region": "{region}"})], {"attribute G.Region": "emea"}, []),
        ([rule(folder="/raw/**", attributes={"G.Tier": "1"})], {}, []),
        ([rule(kinds=["column"], attributes={"G.Tier": "1"})], {}, []),
        ([rule(attributes={"G.Tier": "1"}), rule(attributes={"G.Tier": "2"})], {"attribute G.Tier": "2"}, []),
        (
            [rule(attributes={"G.Wiki": "https://wiki/{name}"}, links=["G.Wiki"])],
            {"attribute G.Wiki": "https://wiki/big%20orders"},
            [],
        ),
        ([rule(attributes={"G.Wiki": "{name}"}, links=["G.Wiki"])], {}, ["rule_value_invalid"]),
        ([rule(contacts=(("Owner", "{owners[database].id}"),))], {f"contact Owner:{OBJECT_ID}": OBJECT_ID}, []),
        ([rule(contacts=(("Owner", "{owners[name].id}"),))], {}, ["lookup_missing"]),
        ([rule(contacts=(("Owner", "{database}"),))], {}, ["rule_value_invalid"]),
    ],
)
def test_a_matching_rule_gives_its_marks_or_says_why_not(rules, expected, warning_codes):
    lookups = {"owners": {"sales": {"id": OBJECT_ID}}}
    desired = desire(estate(view("big orders")), rules=Rules(rules=tuple(rules), lookups=lookups))
    assert listed(desired.assets[-1].marks) == expected
    assert [warning.code for warning in desired.warnings] == warning_codes


@pytest.mark.parametrize(
    ("tags_complete", "rules", "undecided"),
    [
        (True, [rule(tag="pii")], set()),
        (False, [], {"label", "classification", "term"}),
        (False, [rule(tag="pii")], {"label", "classification", "term", "contact", "attribute"}),
    ],
)
def test_marks_that_depend_on_unread_tags_stay_undecided(tags_complete, rules, undecided):
    by_name = assets(estate(view(tags_complete=tags_complete)), rules=Rules(rules=tuple(rules)))
    assert {kind.value for kind in by_name["/sales/views/orders"].marks.undecided} == undecided


LAKE = Endpoint(None, locate("abfss://raw@lake.dfs.core.windows.net/orders.csv"))
UNKNOWN_ENGINE = Endpoint(None, locate("jdbc:teradata://db/DATABASE=erp"))
JOINED = SourceQuery((QueriedTable(None, "S", "A", (("KEY", "ID"),)), QueriedTable(None, "S", "B", ())))


@pytest.mark.parametrize(
    ("kind", "source", "lookups", "sources_known", "expected_warnings"),
    [
        ("jdbc", BaseViewSource(ORACLE, None, "S", "T"), {"oracle://db/S/T": (("ID", "id"),)}, True, []),
        ("jdbc", BaseViewSource(ORACLE, table="T"), {"oracle://db/APP/T": (("ID", "id"),)}, True, []),
        (
            "jdbc",
            BaseViewSource(ORACLE, queried=JOINED),
            {"oracle://db/S/A": (("KEY", "id"),), "oracle://db/S/B": ()},
            True,
            [],
        ),
        ("df", BaseViewSource(LAKE), {"https://lake.dfs.core.windows.net/raw/orders.csv": ()}, True, []),
        ("df", BaseViewSource(Endpoint(None, locate("/data/orders.csv"))), {}, True, []),
        ("jdbc", UNKNOWN, {}, False, []),
        ("jdbc", BaseViewSource(ORACLE, queried=UNKNOWN), {}, False, [("source_query_unread", "/sales/views/orders")]),
        (
            "jdbc",
            BaseViewSource(UNKNOWN_ENGINE, table="T"),
            {},
            True,
            [("source_format_unknown", "/sales/datasources/jdbc/erp")],
        ),
    ],
)
def test_a_base_view_flows_from_what_it_reads(kind, source, lookups, sources_known, expected_warnings):
    desired = desire(estate(view(kind="base", columns=(ID,), datasource=ERP._replace(kind=kind), source=source)))
    (flow,) = desired.flows
    assert {lookup.candidates[0].qualified_name: lookup.columns for lookup in flow.sources} == lookups
    assert (flow.sources_known, warnings(desired)) == (sources_known, expected_warnings)


def test_a_derived_view_flows_from_its_inputs_to_its_consumers():
    report = Candidate("powerbi_dataset", "https://app.powerbi.com/datasets/1")
    (flow,) = desire(estate(view(inputs=(CUSTOMERS,))), linking=Linking(consumers={ORDERS: (report,)})).flows
    assert list(map(short_name, flow.inputs.targets)) == ["/sales/views/customers"]
    assert [lookup.candidates for lookup in flow.consumers] == [(report, report._replace(type_name="DataSet"))]


@pytest.mark.parametrize(
    ("consumed", "expected"),
    [
        (ViewRef("sales", "typo"), [("consumer_view_missing", "/sales/views/typo")]),
        (ViewRef("typo", "orders"), [("consumer_view_missing", "/typo/views/orders")]),
        (ViewRef("hr", "not_in_this_sync"), []),
    ],
)
def test_a_consumer_of_a_view_that_does_not_exist_is_reported(consumed, expected):
    given = replace(estate(view()), visible=("hr", "sales"))
    assert warnings(desire(given, linking=Linking(consumers={consumed: ()}))) == expected


@pytest.mark.parametrize("names", [("id", "ID"), ("ID", "id")])
def test_of_two_names_that_differ_only_in_case_the_lower_case_one_gets_no_number(names):
    given = estate(view(columns=tuple(ID._replace(name=name) for name in names)))
    assert sorted(assets(given))[3:] == ["/sales/views/orders#ID@2", "/sales/views/orders#id"]
    assert warnings(desire(given)) == []


@pytest.mark.parametrize(
    ("description", "expected", "warning_codes"),
    [
        pytest.param("x" * 32_000, "x" * 32_000, [], id="at the limit"),
        pytest.param("x" * 32_001, "x" * 31_997 + "…", ["text_shortened"], id="over the limit"),
        pytest.param("é" * 16_001, "é" * 15_998 + "…", ["text_shortened"], id="cut between characters"),
        pytest.param("See https://me:pw@wiki/a", "See https://***@wiki/a", ["credential_hidden"], id="credential"),
    ],
)
def test_a_description_is_changed_only_with_a_warning(description, expected, warning_codes):
    desired = desire(estate(view(description=description)))
    assert desired.assets[-1].attributes["description"] == expected
    assert warnings(desired) == [(code, "/sales/views/orders") for code in warning_codes]


def test_each_gap_in_the_read_becomes_a_warning():
    gaps = (Gap("sales", "limited_rights", "Grant METADATA."), Gap(None, "tags_unread", "No tags."))
    assert warnings(desire(replace(estate(), gaps=gaps))) == [("limited_rights", "/sales"), ("tags_unread", None)]
