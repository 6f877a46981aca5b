"""The simulated Purview's rules for type definitions."""

import json
import re

import pytest

from bridge.sandbox.purview import PurviewSimulator, Quirks
from tests.sandbox.purview_support import (
    TYPEDEFS,
    attribute,
    by_name,
    entity,
    entity_def,
    library,
    ok,
    refused,
    relationship_def,
    switch,
    upsert,
)


def definition(sim, name):
    return ok(sim, "GET", f"/atlas/v2/types/typedef/name/{name}")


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
        (entity_def("x", attribute("userDescription")), "400-09E"),
        (entity_def("x", attribute("a", cardinality="SET")), "400-012"),
        (entity_def("x", options={"schemaAttributes": "data_type"}), "400-01A"),
        (entity_def("x", options={"schemaAttributes": ["data_type"]}), "400-01A"),
    ],
)
def test_a_bad_entity_type_fails_the_whole_request(sim, sent, code):
    assert refused(sim, "POST", TYPEDEFS, {"entityDefs": [entity_def("good"), sent]}) == code
    assert refused(sim, "GET", "/atlas/v2/types/typedef/name/good") == "404-001"


@pytest.mark.parametrize(
    ("category", "first", "second", "code"),
    [
        ("ASSOCIATION", {}, {"type": None}, "400-02B"),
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
def test_a_bad_relationship_type_is_refused(sim, category, first, second, code):
    assert refused(sim, "POST", TYPEDEFS, library(relationship_def(category, first, second))) == code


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
def test_an_update_can_only_add_optional_attributes(sim, sent, code):
    ok(sim, "POST", TYPEDEFS, {"entityDefs": [entity_def("x", attribute("a"))]})
    assert refused(sim, "PUT", TYPEDEFS, {"entityDefs": [sent]}) == code
    ok(sim, "PUT", TYPEDEFS, {"entityDefs": [entity_def("x", attribute("a"), attribute("b"))]})
    assert (definition(sim, "x")["version"], len(definition(sim, "x")["attributeDefs"])) == (2, 2)


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (relationship_def("COMPOSITION"), "400-039"),
        (relationship_def("AGGREGATION", {"name": "volumes"}), "400-037"),
        (relationship_def("AGGREGATION", {}, {"cardinality": "SET"}), "400-038"),
    ],
)
def test_a_relationships_category_and_ends_are_final(sim, sent, code):
    ok(sim, "POST", TYPEDEFS, library(relationship_def("AGGREGATION")))
    assert refused(sim, "PUT", TYPEDEFS, {"relationshipDefs": [sent]}) == code


def test_the_reply_is_richer_than_the_request(sim):
    shelf, book = ok(sim, "POST", TYPEDEFS, library(relationship_def("COMPOSITION")))["entityDefs"]
    ends = {end["name"]: end for end in shelf["relationshipAttributeDefs"] + book["relationshipAttributeDefs"]}
    assert (ends["books"]["typeName"], ends["books"]["constraints"]) == (
        "array<book>",
        [{"type": "ownedRef"}],
    )
    assert not ends["shelf"]["isOptional"]
    assert {"meanings", "sources", "sinks", "inputToProcesses", "schema", "model"} < ends.keys()
    assert "shelf" in definition(sim, "DataSet")["subTypes"]
    assert ok(sim, "GET", f"/atlas/v2/types/entitydef/guid/{shelf['guid']}") == shelf
    assert refused(sim, "GET", "/atlas/v2/types/relationshipdef/name/shelf") == "404-001"


def test_attributes_are_mandatory_by_default_and_collapse_by_case(sim):
    sent = entity_def("x", attribute("vdbname"), {"name": "vdbName", "typeName": "string"})
    ok(sim, "POST", TYPEDEFS, {"entityDefs": [sent]})
    (kept,) = definition(sim, "x")["attributeDefs"]
    assert (kept["name"], kept["isOptional"]) == ("vdbName", False)


def test_a_type_in_use_cannot_be_deleted(sim):
    ok(sim, "POST", TYPEDEFS, library(relationship_def("ASSOCIATION")))
    upsert(sim, entity("book", "b"))
    assert refused(sim, "DELETE", "/atlas/v2/types/typedef/name/shelf") == "409-002"
    ok(sim, "DELETE", "/atlas/v2/types/typedef/name/shelf_books")
    assert refused(sim, "DELETE", TYPEDEFS, library()) == "409-002"
    ok(sim, "DELETE", by_name("b"))
    ok(sim, "DELETE", TYPEDEFS, library())
    assert "book" not in {header["name"] for header in ok(sim, "GET", f"{TYPEDEFS}/headers")}


@pytest.mark.parametrize(
    ("quirk", "name"), [("has_purview_table", "Purview_Table"), ("has_azure_resource", "azure_resource")]
)
def test_an_account_may_lack_a_built_in_supertype(tmp_path, quirk, name):
    body = {"entityDefs": [entity_def("x", supertypes=[name, "DataSet"])]}
    with PurviewSimulator(tmp_path, quirks=Quirks(**{quirk: False})) as sim:
        assert refused(sim, "POST", TYPEDEFS, body) == "400-029"
        sim.quirks = Quirks()
        ok(sim, "POST", TYPEDEFS, body)
        with pytest.raises(ValueError, match=name):
            switch(sim, **{quirk: False})


def test_a_scanned_type_publishes_a_name_format_that_fits_its_sample(sim):
    published = json.loads(definition(sim, "postgresql_table")["options"]["purviewEntityExtDef"])
    pattern = published["qualifiedNamePattern"].replace("(?<", "(?P<")
    assert re.match(pattern, published["qualifiedNameSample"])["Server"] == "Server:1234"
