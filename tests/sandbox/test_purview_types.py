"""The simulated Purview's rules for type definitions."""

import json
import re

import pytest

from bridge.sandbox.purview import PurviewSimulator, Quirks
from tests.support.data_map import (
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


def test_a_type_can_be_deleted_once_its_last_entity_is(sim):
    ok(sim, "POST", TYPEDEFS, library(relationship_def("ASSOCIATION")))
    upsert(sim, entity("book", "b"))
    assert refused(sim, "DELETE", "/atlas/v2/types/typedef/name/shelf") == "409-005"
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


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (entity_def("x", attribute("userDescription")), "400-09E"),  # Atlas 2.1.0 allows it, and 2.4.0 does not.
        (entity_def("x", options={"schemaAttributes": "data_type"}), "400-01A"),
    ],
)
def test_a_repeated_attribute_and_a_bare_schema_attribute_are_refused(sim, sent, code):
    assert refused(sim, "POST", TYPEDEFS, {"entityDefs": [sent]}) == code


def test_a_data_set_inherits_purviews_relationships(sim):
    ends = {end["name"] for end in definition(sim, "contract_table")["relationshipAttributeDefs"]}
    assert {"sources", "sinks", "schema", "model"} < ends


def test_an_end_without_a_type_is_refused(sim):
    """As in Atlas 2.4.0. 2.1.0 answers 500."""
    assert refused(sim, "POST", TYPEDEFS, library(relationship_def("ASSOCIATION", {}, {"type": None}))) == "400-02B"
