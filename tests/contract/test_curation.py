"""What every catalog does about labels, classifications, terms and business metadata."""

import pytest

from bridge.sandbox.purview import PurviewSimulator
from tests.support.data_map import (
    BULK,
    TYPEDEFS,
    add_term,
    attribute,
    by_name,
    ok,
    read,
    refused,
    table,
    table_with_facts,
    upsert,
)

RELATIONSHIP = "/atlas/v2/relationship"
EMAIL = {"typeName": "MICROSOFT.PERSONAL.EMAIL"}


@pytest.fixture
def path(catalog):
    return table_with_facts(catalog)


def test_put_adds_labels_post_replaces_them_and_delete_removes_them(catalog, path):
    for method, sent, expected in (
        ("PUT", ["a"], ["a"]),
        ("PUT", ["b"], ["a", "b"]),
        ("POST", ["c", "d"], ["c", "d"]),
        ("DELETE", ["c", "z"], ["d"]),
    ):
        assert catalog.call(method, f"{path}/labels", sent) == (204, None)
        assert read(catalog, "t")["labels"] == expected


def test_a_classification_is_added_once_and_removed_once(catalog, path):
    ok(catalog, "POST", f"{path}/classifications", [EMAIL])
    both = {"classification": EMAIL, "entityGuids": [read(catalog, name)["guid"] for name in ("t#a", "t")]}
    assert refused(catalog, "POST", f"{BULK}/classification", both) == "400-01A"
    assert "classifications" not in read(catalog, "t#a")
    assert ok(catalog, "GET", f"{path}/classifications")["list"] == read(catalog, "t")["classifications"]
    assert refused(catalog, "DELETE", f"{path}/classification/MICROSOFT.PERSONAL.NAME") == "400-06D"
    ok(catalog, "DELETE", f"{path}/classification/{EMAIL['typeName']}")
    assert refused(catalog, "DELETE", f"{path}/classification/{EMAIL['typeName']}") == "404-003"


def test_business_metadata_is_merged_overwritten_checked_and_removed(catalog, path):
    path += "/businessmetadata"
    ok(catalog, "POST", path, {"facts": {"a": "1"}})
    ok(catalog, "POST", f"{path}/facts", {"b": "2"})
    assert read(catalog, "t")["businessAttributes"] == {"facts": {"a": "1", "b": "2"}}
    ok(catalog, "POST", f"{path}?isOverwrite=true", {"facts": {"b": "3"}})
    assert read(catalog, "t")["businessAttributes"] == {"facts": {"b": "3"}}
    assert refused(catalog, "POST", path, {"facts": {"a": "too long"}}) == "404-007"
    assert refused(catalog, "POST", path, {"nothing": {"c": "1"}}) == "404-007"
    ok(catalog, "POST", path, {"facts": {"unknown": "is dropped"}})
    ok(catalog, "DELETE", path, {"facts": {"b": "3"}})
    assert "businessAttributes" not in read(catalog, "t")


def test_business_metadata_is_found_by_its_own_call_and_only_on_atlas_as_a_type(catalog, path):
    as_type = ok(catalog, "GET", "/atlas/v2/types/typedef/name/facts")
    assert (as_type and as_type["name"]) == (None if type(catalog) is PurviewSimulator else "facts")
    assert ok(catalog, "GET", "/atlas/v2/types/businessmetadatadef/name/facts")["name"] == "facts"


def test_deleting_a_business_attribute_by_an_empty_value_keeps_the_others(catalog, path):
    ok(catalog, "POST", f"{path}/businessmetadata", {"facts": {"a": "1", "b": "2"}})
    ok(catalog, "DELETE", f"{path}/businessmetadata", {"facts": {"a": ""}})
    assert read(catalog, "t")["businessAttributes"] == {"facts": {"b": "2"}}


def test_a_business_metadata_definition_can_gain_an_attribute_but_not_lose_one(catalog, path):
    definition = "/atlas/v2/types/businessmetadatadef/name/facts"
    held = ok(catalog, "GET", definition)["attributeDefs"]
    grown = {"name": "facts", "attributeDefs": [*held, attribute("c", options=held[0]["options"])]}
    ok(catalog, "PUT", TYPEDEFS, {"businessMetadataDefs": [grown]})
    assert [item["name"] for item in ok(catalog, "GET", definition)["attributeDefs"]] == ["a", "b", "c"]
    ok(catalog, "POST", f"{path}/businessmetadata", {"facts": {"c": "1"}})
    assert refused(catalog, "PUT", TYPEDEFS, {"businessMetadataDefs": [{"name": "facts", "attributeDefs": held}]})


def test_a_custom_classification_can_be_used_once_it_is_defined(catalog, path):
    assert refused(catalog, "POST", f"{path}/classifications", [{"typeName": "denodo_pii"}]) == "404-008"
    ok(catalog, "POST", TYPEDEFS, {"classificationDefs": [{"name": "denodo_pii"}]})
    assert ok(catalog, "GET", "/atlas/v2/types/classificationdef/name/denodo_pii")["category"] == "CLASSIFICATION"
    ok(catalog, "POST", f"{path}/classifications", [{"typeName": "denodo_pii"}])
    assert [found["typeName"] for found in read(catalog, "t")["classifications"]] == ["denodo_pii"]


def test_a_term_is_assigned_once(catalog, path):
    term, asset = {"guid": add_term(catalog, "Revenue@Contract")}, {"guid": read(catalog, "t")["guid"]}
    assert refused(catalog, "GET", by_name("Revenue@Contract")) == "404-009"  # A term is no Referenceable.
    link = {"typeName": "AtlasGlossarySemanticAssignment", "end1": term, "end2": asset}
    guid = ok(catalog, "POST", RELATIONSHIP, link)["guid"]
    [meaning] = read(catalog, "t")["relationshipAttributes"]["meanings"]
    assert (meaning["guid"], meaning["relationshipGuid"]) == (term["guid"], guid)
    assert refused(catalog, "POST", RELATIONSHIP, link) == "409-004"


def test_atlas_takes_business_attributes_on_create_but_in_no_update(atlas):
    table_with_facts(atlas)
    for value in "12":
        sent = table("u", {"owner": value}, businessAttributes={"facts": {"a": value}})
        upsert(atlas, sent, query="businessAttributeUpdateBehavior=merge")
    assert read(atlas, "u")["businessAttributes"] == {"facts": {"a": "1"}}
