"""From the catalog's JSON to an Entity: small documents first, then replies that were recorded from Purview."""

import json

import msgspec
import pytest

from bridge.catalog.decoding import BulkJson, Decoder, EntityJson
from bridge.model.curation import Classification, Contact, Curation, Relation
from bridge.model.entity import Entity
from tests.support.paths import shared_file
from tests.support.values import LINEAGE, METAMODEL, ORDERS, PREFIX, asset_id, listed, qualified, term

DECODER = Decoder(METAMODEL, PREFIX)


def document(name=ORDERS, attributes=None, **parts):
    attributes = {"qualifiedName": qualified(name), **(attributes or {})}
    return {"guid": "g0", "typeName": f"denodo_{asset_id(name).kind}", "attributes": attributes, **parts}


def decode(*args, **parts):
    return DECODER.document(document(*args, **parts))


def reference(type_name, relationship, guid="g1", **details):
    return {"guid": guid, "typeName": type_name, "relationshipType": relationship, **details}


def test_an_entity_has_its_id_version_and_collection_and_ignores_unknown_keys():
    entity = decode(lastModifiedTS="9", collectionId="main", createdBy="ann", sourceDetails={})
    attributes = {"qualifiedName": "denodo://prod/sales/views/orders"}
    assert entity == Entity(asset_id(ORDERS), "g0", "denodo_view", "9", "main", attributes, {}, {})


@pytest.mark.parametrize(
    ("parts", "expected"), [({}, None), ({"lastModifiedTS": None}, None), ({"lastModifiedTS": 0}, "0")]
)
def test_a_version_is_a_text_or_missing(parts, expected):
    assert decode(**parts).version == expected


@pytest.mark.parametrize(
    ("value", "is_kept"),
    [(None, False), ("", False), ([], False), (0, True), (False, True), (["a"], True), (" ", True)],
)
def test_an_attribute_is_kept_only_if_it_has_a_value(value, is_kept):
    assert ("extra" in decode(attributes={"extra": value}).attributes) is is_kept


def test_an_entity_without_a_qualified_name_is_foreign_and_goes_by_its_guid():
    entity = DECODER.document({"guid": "g0", "typeName": "denodo_view", "attributes": {}})
    assert (entity.id.is_ours, entity.qualified_name) == (False, "g0")


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("labels", ["Gold"], {"label gold": "Gold"}),
        ("classifications", [{"typeName": "A"}], {"classification A": Classification("A", {})}),
        (
            "classifications",
            [{"typeName": "A", "entityGuid": "g0", "entityStatus": "ACTIVE", "lastModifiedTS": "1", "propagate": True}],
            {"classification A": Classification("A", {"propagate": True})},
        ),
        pytest.param("classifications", [{"typeName": "A", "entityGuid": "g1"}], {}, id="propagated from elsewhere"),
        (
            "contacts",
            {"Owner": [{"id": "AB", "info": "HR"}], "Expert": None},
            {"contact Owner:ab": Contact("AB", "HR")},
        ),
        (
            "businessAttributes",
            {"Denodo": {"Stage": "Gold", "Score": 0, "Cleared": "", "Unset": None}},
            {"attribute Denodo.Stage": "Gold", "attribute Denodo.Score": 0},
        ),
        ("customAttributes", {"team": "red", "flag": "", "unset": None}, {"custom team": "red", "custom flag": ""}),
        (
            "relationshipAttributes",
            {"meanings": [reference("AtlasGlossaryTerm", "AtlasGlossarySemanticAssignment", "t1")]},
            {"term t1": term("t1")},
        ),
    ],
)
def test_each_kind_of_mark_is_read_and_may_be_null(key, value, expected):
    assert listed(decode(**{key: value}).marks) == expected
    assert decode(**{key: None}).marks == {}


@pytest.mark.parametrize(
    ("name", "end", "target_type", "is_link", "is_declared"),
    [
        (ORDERS, "db", "denodo_db", True, True),
        (ORDERS, "used_by", "denodo_view", True, True),
        (ORDERS, "columns", None, True, True),
        (ORDERS, "inputToProcesses", "denodo_process", True, True),
        (ORDERS, "inputToProcesses", "adf_copy_operation", False, False),
        (ORDERS, "sinks", "denodo_view", False, False),
        pytest.param(ORDERS, "columns", "hive_column", False, False, id="a steward's end of the same name"),
        (LINEAGE, "inputs", "denodo_view", True, False),
        (LINEAGE, "outputs", "powerbi_dataset", True, False),
    ],
)
def test_every_link_is_a_mark_and_those_that_a_sync_writes_are_links_too(name, end, target_type, is_link, is_declared):
    given = document(name, relationshipAttributes={end: [reference(target_type, "related")]})
    full, lean = (DECODER.entity(msgspec.convert(given, EntityJson), is_lean=is_lean) for is_lean in (False, True))
    link = Relation("related", end, "g1")
    assert full.links == lean.links == ({end: ("g1",)} if is_link else {})
    assert [(relation, relation.is_declared) for relation in full.relations] == [(link, is_declared)]
    assert list(lean.relations) == ([] if is_declared else [link])


DB = reference("denodo_db", "denodo_db_view")


@pytest.mark.parametrize(
    ("references", "is_live"),
    [
        (DB, True),
        ([DB, DB], True),
        (DB | {"entityStatus": "ACTIVE", "relationshipStatus": "ACTIVE"}, True),
        (DB | {"entityStatus": "DELETED"}, False),
        (DB | {"relationshipStatus": "DELETED"}, False),
        ({"typeName": "denodo_db"}, False),
        ([], False),
        (None, False),
    ],
)
def test_only_live_links_count(references, is_live):
    entity = decode(relationshipAttributes={"db": references})
    assert (entity.links, len(entity.marks)) == (({"db": ("g1",)}, 1) if is_live else ({}, 0))


def test_a_link_keeps_what_is_needed_to_draw_it_again_or_to_remove_it():
    details = {"displayText": "T", "relationshipGuid": "r1", "relationshipAttributes": {"attributes": {"a": 1}}}
    (link,) = decode(relationshipAttributes={"sinks": [reference("hive_table", "direct", **details)]}).relations
    assert link == Relation("direct", "sinks", "g1", {"a": 1})
    assert (link.target_type, link.target_name, link.guid) == ("hive_table", "T", "r1")


@pytest.mark.parametrize(
    ("attribute", "relationships", "inputs"),
    [
        pytest.param([{"guid": "g1"}], None, ["g1"], id="only among the attributes"),
        pytest.param([{"guid": "g1"}], {"inputs": [{"guid": "g2"}]}, ["g2"], id="the relationships win"),
        pytest.param(None, None, [], id="none"),
    ],
)
def test_an_end_of_a_processs_are_links_wherever_the_catalog_shows_them(attribute, relationships, inputs):
    entity = decode(LINEAGE, {"inputs": attribute}, relationshipAttributes=relationships)
    assert list(entity.links.get("inputs", ())) == inputs
    assert list(entity.relations) == [Relation("dataset_process_inputs", "inputs", guid) for guid in inputs]
    assert "inputs" not in entity.attributes


def test_a_plain_attribute_named_like_an_end_stays_an_attribute():
    entity = decode(attributes={"inputs": "two files"})
    assert (entity.attributes["inputs"], entity.links) == ("two files", {})


# Recorded replies


@pytest.fixture(scope="module")
def replies():
    examples = json.loads(shared_file("reference/purview-examples.json").read_text(encoding="utf-8"))["examples"]
    return {example["id"]: example["response"] for example in examples if "response" in example}


def entities_in(value):
    if isinstance(value, dict) and {"guid", "typeName", "attributes"} <= value.keys():
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from entities_in(part)


def test_every_entity_in_purviews_replies_is_decoded(replies):
    documents = list(entities_in(replies))
    decoded = [(entity.guid, entity.type_name, entity.qualified_name) for entity in map(DECODER.document, documents)]
    assert len(documents) >= 17
    assert decoded == [(each["guid"], each["typeName"], each["attributes"]["qualifiedName"]) for each in documents]


def test_a_recorded_bulk_reply_is_decoded_from_its_bytes(replies):
    reply = msgspec.json.decode(json.dumps(replies["entity_bulk_by_unique_attribute"]).encode(), type=BulkJson)
    entities = map(DECODER.entity, reply.entities)
    assert [(entity.attributes["name"], entity.version, entity.collection) for entity in entities] == [
        ("xyz_company.csv", "14", "example-pv"),
        ("filename.csv", "7", None),
    ]


def test_a_recorded_entity_has_all_its_curation(replies):
    assert sorted(Curation(DECODER.document(replies["entity_get"]["entity"]).marks).describe()) == [
        "Expert: 00000000-0000-4000-8000-000000000006",
        "Owner: 00000000-0000-4000-8000-000000000003",
        "classification: MICROSOFT.GOVERNMENT.AUSTRIA.TAX.IDENTIFICATION.NUMBER",
        "classification: Microsoft.Label.00000000_0000_4000_8000_000000000000",
        "link (tabular_schema): tabular_schema",
        "term: Diversity of board members",
        "term: Employee feedback / survey",
        "term: Work related injuries",
    ]
