"""What every catalog does about type definitions."""

import pytest

from tests.support.data_map import (
    TYPEDEFS,
    attribute,
    entity,
    entity_def,
    library,
    ok,
    refused,
    relationship_def,
    upsert,
)


def definition(catalog, name):
    return ok(catalog, "GET", f"/atlas/v2/types/typedef/name/{name}")


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (entity_def("1st"), "400-019"),
        (entity_def("a-b"), "400-019"),
        (entity_def("DataSet"), "409-001"),
        (entity_def("x", supertypes=["dataset"]), "400-029"),
        (entity_def("x", attribute("a", "array<nothing>")), "400-029"),
        (entity_def("x", supertypes=["x"]), "400-002"),
        (entity_def("x", supertypes=["MICROSOFT.PERSONAL.NAME"]), "400-003"),
        (entity_def("x", attribute("a", cardinality="SET")), "400-012"),
        (entity_def("x", options={"schemaAttributes": ["data_type"]}), "500"),
    ],
)
def test_a_bad_entity_type_fails_the_whole_request(catalog, sent, code):
    assert refused(catalog, "POST", TYPEDEFS, {"entityDefs": [entity_def("good"), sent]}) == code
    assert refused(catalog, "GET", "/atlas/v2/types/typedef/name/good") == "404-001"


@pytest.mark.parametrize(
    ("category", "first", "second", "code"),
    [
        ("ASSOCIATION", {}, {"type": "nothing"}, "400-029"),
        ("ASSOCIATION", {}, {"type": "MICROSOFT.PERSONAL.NAME"}, "400-035"),
        ("ASSOCIATION", {"cardinality": "LIST"}, {}, "400-034"),
        ("AGGREGATION", {}, {"isContainer": True}, "400-02D"),
        ("ASSOCIATION", {"isContainer": True}, {}, "400-030"),
        ("COMPOSITION", {"isContainer": False}, {}, "400-031"),
        ("AGGREGATION", {"isContainer": False}, {}, "400-032"),
        ("COMPOSITION", {}, {"cardinality": "SET"}, "400-033"),
    ],
)
def test_a_bad_relationship_type_is_refused(catalog, category, first, second, code):
    assert refused(catalog, "POST", TYPEDEFS, library(relationship_def(category, first, second))) == code


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (entity_def("x", attribute("a"), attribute("b", isOptional=False)), "400-00C"),
        (entity_def("x"), "400-00D"),
        (entity_def("x", attribute("a", "int")), "400-029"),
        (entity_def("x", attribute("a"), supertypes=["Asset"]), "400-00E"),
        (entity_def("y"), "404-001"),
    ],
)
def test_an_update_can_only_add_optional_attributes(catalog, sent, code):
    ok(catalog, "POST", TYPEDEFS, {"entityDefs": [entity_def("x", attribute("a"))]})
    assert refused(catalog, "PUT", TYPEDEFS, {"entityDefs": [sent]}) == code
    ok(catalog, "PUT", TYPEDEFS, {"entityDefs": [entity_def("x", attribute("a"), attribute("b"))]})
    assert (definition(catalog, "x")["version"], len(definition(catalog, "x")["attributeDefs"])) == (2, 2)


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (relationship_def("COMPOSITION"), "400-039"),
        (relationship_def("AGGREGATION", {"name": "volumes"}), "400-037"),
        (relationship_def("AGGREGATION", {}, {"cardinality": "SET"}), "400-038"),
    ],
)
def test_a_relationships_category_and_ends_are_final(catalog, sent, code):
    ok(catalog, "POST", TYPEDEFS, library(relationship_def("AGGREGATION")))
    assert refused(catalog, "PUT", TYPEDEFS, {"relationshipDefs": [sent]}) == code


def test_the_reply_is_richer_than_the_request(catalog):
    shelf, book = ok(catalog, "POST", TYPEDEFS, library(relationship_def("COMPOSITION")))["entityDefs"]
    ends = {end["name"]: end for end in shelf["relationshipAttributeDefs"] + book["relationshipAttributeDefs"]}
    assert (ends["books"]["typeName"], ends["books"]["constraints"]) == (
        "array<book>",
        [{"type": "ownedRef"}],
    )
    assert not ends["shelf"]["isOptional"]
    assert {"meanings", "inputToProcesses", "outputFromProcesses"} < ends.keys()
    assert "shelf" in definition(catalog, "DataSet")["subTypes"]
    assert ok(catalog, "GET", f"/atlas/v2/types/entitydef/guid/{shelf['guid']}") == shelf
    assert refused(catalog, "GET", "/atlas/v2/types/relationshipdef/name/shelf") == "404-001"


def test_attributes_are_mandatory_by_default_and_collapse_by_case(catalog):
    sent = entity_def("x", attribute("vdbname"), {"name": "vdbName", "typeName": "string"})
    ok(catalog, "POST", TYPEDEFS, {"entityDefs": [sent]})
    (kept,) = definition(catalog, "x")["attributeDefs"]
    assert (kept["name"], kept["isOptional"]) == ("vdbName", False)


def test_a_type_in_use_cannot_be_deleted(catalog):
    ok(catalog, "POST", TYPEDEFS, library(relationship_def("ASSOCIATION")))
    upsert(catalog, entity("book", "b"))
    assert refused(catalog, "DELETE", "/atlas/v2/types/typedef/name/shelf") == "409-005"
    ok(catalog, "DELETE", "/atlas/v2/types/typedef/name/shelf_books")
    assert refused(catalog, "DELETE", "/atlas/v2/types/typedef/name/book") == "409-002"
    ok(catalog, "DELETE", "/atlas/v2/types/typedef/name/shelf")


@pytest.mark.parametrize("name", ["Purview_Table", "azure_resource"])
def test_atlas_lacks_purviews_types(atlas, name):
    assert refused(atlas, "GET", f"/atlas/v2/types/typedef/name/{name}") == "404-001"


def test_on_atlas_the_process_is_the_first_end_of_its_inputs(atlas):
    assert definition(atlas, "dataset_process_inputs")["endDef1"]["type"] == "Process"
