"""Each row of the table in ownership.py, once for the bridge and once for a steward."""

import json

import pytest

from bridge.model.curation import Classification, Contact, Relation
from bridge.planning import ownership
from bridge.planning.column_mapping import Edge
from bridge.planning.ownership import curation_of
from metamodel import Metamodel
from tests.support.values import (
    COLUMN_LINEAGE,
    LINEAGE,
    ORDERS,
    ORDERS_ID,
    PREFIX,
    REPORT,
    asset_id,
    listed,
    mapping,
    mark,
    process,
    qualified,
    stored,
    term,
)

GOLD_SEAL, SILVER_SEAL = "6249df4367d0", "a0b43df06f52"
"""The first 12 digits of the SHA-256 of `Gold` and of `Silver`."""


@pytest.mark.parametrize(
    ("type_name", "name", "expected"),
    [
        ("acme_view", "denodo://prod/sales/views/orders", ORDERS),
        ("acme_view", "DENODO://PROD/sales/views/orders", ORDERS),
        ("acme_column", "denodo://prod/sales/views/orders#id", ORDERS_ID),
        ("acme_server", "denodo://prod", "server"),
    ],
)
def test_an_entity_with_the_bridges_type_and_name_is_the_bridges(type_name, name, expected):
    identified = ownership.identify(Metamodel("acme"), PREFIX, type_name, name)
    assert (identified.is_ours, identified) == (True, asset_id(expected))


@pytest.mark.parametrize(
    ("type_name", "name"),
    [
        pytest.param("azure_sql_table", "denodo://prod/sales/views/orders", id="another tool's type"),
        pytest.param("denodo_view", "denodo://prod/sales/views/orders", id="another type prefix"),
        pytest.param("acme_view", "denodo://test/sales/views/orders", id="another prefix"),
        pytest.param("acme_view", "denodo://prod2/sales/views/orders", id="a longer prefix"),
        pytest.param("acme_view", "denodo://prod/sales/orders", id="another format"),
        pytest.param("acme_view", "denodo://prod/sales/views/orders#id", id="another kind's format"),
        pytest.param("acme_view", "denodo://prod/sales/views/my orders", id="not percent-encoded"),
    ],
)
def test_any_other_entity_is_foreign_and_keeps_its_name(type_name, name):
    identified = ownership.identify(Metamodel("acme"), PREFIX, type_name, name)
    assert (identified.is_ours, identified.type_name, identified.qualified(PREFIX)) == (False, type_name, name)


@pytest.mark.parametrize(
    ("name", "attributes", "is_curation"),
    [
        (ORDERS, {"folder": "/mart", "description": "All orders"}, False),
        (ORDERS, {"obsoleteSince": "x", "restoredAt": "x", "keptBy": "x", "exportDigests": "x"}, False),
        (ORDERS, {"owner": "ann", "displayName": "Orders"}, True),
        (ORDERS_ID, {"expression": "a + b"}, False),
        (ORDERS, {"expression": "a + b"}, True),
        (LINEAGE, {"columnMapping": "[]"}, False),
        (LINEAGE, {"description": "Runs nightly"}, True),
        ("server", {"description": "Production"}, True),
    ],
)
def test_a_field_is_curation_unless_the_kind_declares_it(name, attributes, is_curation):
    expected = {f"field {key}": value for key, value in attributes.items()} if is_curation else {}
    assert listed(curation_of(stored(name, **attributes))) == expected


@pytest.mark.parametrize(
    ("name", "description", "user_description", "expected"),
    [
        (ORDERS_ID, "The key", "The key", {}),
        (ORDERS_ID, "The key", None, {}),
        (ORDERS_ID, "The key", "Never reused", {"field userDescription": "Never reused"}),
        (ORDERS_ID, None, "Never reused", {"field userDescription": "Never reused"}),
        (ORDERS, "All orders", "All orders", {"field userDescription": "All orders"}),
    ],
)
def test_only_a_columns_repeated_description_is_the_bridges(name, description, user_description, expected):
    assert listed(curation_of(stored(name, description=description, userDescription=user_description))) == expected


RECORDED = [
    ("label pii", "PII", '{"label":{"pii":""}}'),
    ("classification Secret", Classification("Secret", {}), '{"classification":{"Secret":""}}'),
    ("term t1", term("t1"), '{"term":{"t1":""}}'),
    ("contact Owner:ann", Contact("ann"), '{"contact":{"Owner:ann":""}}'),
    ("attribute Denodo.Stage", "Gold", '{"attribute":{"Denodo.Stage":"6249df4367d0"}}'),
]


@pytest.mark.parametrize(("name", "value", "record"), RECORDED)
def test_a_mark_is_the_bridges_only_if_the_record_lists_it(name, value, record):
    assert curation_of(stored(ORDERS, marked={name: value}, appliedMarks=record)) == {}
    for other_record in (None, '{"label":{"other":""}}'):
        assert listed(curation_of(stored(ORDERS, marked={name: value}, appliedMarks=other_record))) == {name: value}


@pytest.mark.parametrize(("name", "value", "record"), RECORDED)
def test_the_record_keeps_its_stored_format(name, value, record):
    assert ownership.write_record({mark(name): ownership.digest_of(mark(name), value)}) == record


@pytest.mark.parametrize(
    ("seals", "value", "is_curation"),
    [
        pytest.param(GOLD_SEAL, "Silver", True, id="a steward changed it"),
        pytest.param(GOLD_SEAL, "gold", True, id="a steward changed its case"),
        pytest.param("", "Gold", True, id="no seal"),
        pytest.param(f"{GOLD_SEAL} {SILVER_SEAL}", "Gold", False, id="before a replacement"),
        pytest.param(f"{GOLD_SEAL} {SILVER_SEAL}", "Silver", False, id="after a replacement"),
        pytest.param(f"{GOLD_SEAL} {SILVER_SEAL}", "Bronze", True, id="a steward changed it during a replacement"),
    ],
)
def test_a_managed_attribute_is_the_bridges_only_with_a_value_that_it_wrote(seals, value, is_curation):
    marked = {"attribute Denodo.Stage": value}
    entity = stored(ORDERS, marked=marked, appliedMarks=json.dumps({"attribute": {"Denodo.Stage": seals}}))
    assert listed(curation_of(entity)) == (marked if is_curation else {})


@pytest.mark.parametrize(
    "record",
    [
        "pii",
        '{"label":{"pii":""',
        '["pii"]',
        "null",
        '{"label":["pii"]}',
        '{"label":{"pii":""},"colour":{"a":""}}',
        7,
        pytest.param("[" * 2000, id="deep"),
    ],
)
def test_a_spoiled_record_claims_nothing(record):
    entity = stored(ORDERS, marked={"label pii": "pii"}, appliedMarks=record)
    assert listed(curation_of(entity)) == {"label pii": "pii"}


@pytest.mark.parametrize(
    ("handed_over", "expected"), [(["label pii"], '{"label":{"raw":""}}'), (["label pii", "label raw"], None)]
)
def test_marks_that_are_handed_to_the_stewards_leave_the_record(handed_over, expected):
    entity = stored(ORDERS, appliedMarks='{"label":{"pii":"","raw":""}}')
    assert ownership.record_without(entity, set(map(mark, handed_over))) == expected


FORMAT_1 = {"writtenValues": None}
GUID = "0a1b2c3d-0000-4000-8000-00000000000a"


@pytest.mark.parametrize(
    ("end", "attributes", "is_drawn"),
    [
        ("inputs", {"linkedInputs": "00000000000a"}, False),
        ("inputs", {"linkedInputs": "00000000000b 00000000000a"}, False),
        ("outputs", {"linkedOutputs": "00000000000a"}, False),
        ("inputs", {}, True),
        ("inputs", {"linkedInputs": "00000000000b"}, True),
        ("inputs", {"linkedOutputs": "00000000000a"}, True),
        ("outputs", {"linkedInputs": "00000000000a"}, True),
    ],
)
def test_an_end_of_a_process_is_a_stewards_unless_the_process_claims_it(end, attributes, is_drawn):
    entity = stored(LINEAGE, links={end: [GUID]}, **attributes)
    assert ownership.drawn_by_hand(entity, end) == ({GUID} if is_drawn else set())
    assert [link.target for link in curation_of(entity).values()] == ([GUID] if is_drawn else [])


@pytest.mark.parametrize(
    ("link", "is_curation"),
    [
        (Relation("denodo_view_dependency", "dependencies", GUID, is_declared=True), False),
        (Relation("dataset_process_inputs", "inputToProcesses", GUID, is_declared=True), False),
        (Relation("dataset_process_inputs", "inputToProcesses", GUID), True),
        (Relation("direct_lineage_dataset_dataset", "sinks", GUID), True),
    ],
)
def test_any_other_link_is_curation_unless_the_metamodel_declares_it(link, is_curation):
    assert list(curation_of(stored(ORDERS, relations=[link])).values()) == ([link] if is_curation else [])


@pytest.mark.parametrize(
    ("process_name", "users", "expected"),
    [
        (LINEAGE, [REPORT], True),
        (LINEAGE, [], False),
        (COLUMN_LINEAGE, [], True),
        (f"{ORDERS}/consumers", [], True),
        (f"{REPORT}/consumers", [REPORT], False),
    ],
)
def test_without_claims_an_input_is_the_bridges_if_denodo_gave_a_reason_for_it(process_name, users, expected):
    assert (
        ownership.is_bridges_lineage(
            asset_id(ORDERS), "inputToProcesses", asset_id(process_name), set(map(asset_id, users))
        )
        is expected
    )


STAFF = "hr/views/staff"


@pytest.mark.parametrize(
    ("source", "sink", "details", "is_stewards"),
    [
        pytest.param(ORDERS, REPORT, {}, False, id="claimed"),
        pytest.param(ORDERS, REPORT, {"edited": [ORDERS]}, True, id="added between two linked views"),
        pytest.param(STAFF, REPORT, {}, True, id="on a drawn input"),
        pytest.param(ORDERS, REPORT, FORMAT_1, False, id="format 1, between two linked views"),
        pytest.param(ORDERS, REPORT.upper(), FORMAT_1, False, id="format 1, in another case"),
        pytest.param(STAFF, REPORT, FORMAT_1, True, id="format 1, on a drawn input"),
        pytest.param(ORDERS, STAFF, FORMAT_1, True, id="format 1, into another view"),
    ],
)
def test_an_edge_is_a_stewards_unless_the_bridge_wrote_it(source, sink, details, is_stewards):
    entity = process(LINEAGE, [ORDERS], [REPORT], drawn=[STAFF], columnMapping=mapping(source, sink), **details)
    edge = Edge(qualified(source), qualified(sink), "id", "id")
    assert ownership.stewards_edges(entity, qualified(ORDERS).__eq__) == ({edge} if is_stewards else set())


@pytest.mark.parametrize(
    ("attributes", "denodos", "past", "expected"),
    [
        pytest.param({"description": "Net"}, {"description": "Net"}, {}, set(), id="Denodo has it"),
        pytest.param({"description": "Old"}, {"description": "Net"}, {"description": ["Old"]}, set(), id="the history"),
        pytest.param({"description": "ftp://u:S@h/x"}, {"description": "ftp://u:T@h/x"}, {}, set(), id="with secrets"),
        pytest.param({"description": "Ann's"}, {}, {"description": ["Old"]}, {"description"}, id="no evidence"),
        pytest.param(
            {"description": "Ann's", "userDescription": "Ann's"},
            {},
            {},
            {"description", "userDescription"},
            id="both texts",
        ),
        pytest.param({"data_type": "int"}, {"data_type": "long"}, {}, set(), id="a fact with no history"),
        pytest.param({"data_type": "id"}, {}, {"data_type": ["int"]}, {"data_type"}, id="a fact that was edited"),
    ],
)
def test_an_old_value_is_the_bridges_only_by_evidence(attributes, denodos, past, expected):
    assert (
        ownership.unproven_fields(stored(ORDERS_ID, **FORMAT_1, **attributes), denodos, ownership.Past(past))
        == expected
    )
