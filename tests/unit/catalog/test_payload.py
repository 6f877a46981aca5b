"""From a Change to the exact JSON of its upsert."""

from dataclasses import replace

import pytest

from bridge.catalog.writer.payload import entity_json, managed_attributes_json
from bridge.model.asset import Asset, Link
from bridge.model.curation import Classification, Contact
from bridge.planning.change import Change
from bridge.planning.marks import Step
from metamodel import Metamodel
from tests.support.values import (
    ATLAS,
    LINEAGE,
    METAMODEL,
    ORDERS,
    ORDERS_ID,
    PURVIEW,
    REPORT,
    SALES,
    asset_id,
    foreign,
    marks,
    process,
    qualified,
    stored,
    term,
)

CREATED = {asset_id(REPORT): "-2"}
"""The guids of the assets that this batch or an earlier one creates."""


def change(name=ORDERS, entity=None, *, attributes=None, parent=None, links=None, inline=None):
    return Change(Asset(asset_id(name), {}), entity, None, attributes or {}, parent, links or {}, steps(inline or {}))


def steps(values):
    return tuple(Step(key, None, value) for key, value in marks(values).items())


def body(given, capabilities=PURVIEW, blank=None, metamodel=METAMODEL):
    return entity_json(given, "g0", CREATED, metamodel, capabilities, blank)


def marks_in(given):
    always = ("typeName", "guid", "attributes", "lastModifiedTS")
    return {key: part for key, part in body(given).items() if key not in always}


@pytest.mark.parametrize(("capabilities", "version"), [(PURVIEW, {"lastModifiedTS": "0"}), (ATLAS, {})])
def test_a_creation_has_the_type_prefix_and_a_version_that_overwrites_nothing(capabilities, version):
    given = change(attributes={"name": "orders"}, parent="db-guid")
    assert body(given, capabilities, metamodel=Metamodel("acme")) == {
        "typeName": "acme_view",
        "guid": "g0",
        "attributes": {"name": "orders"},
        "relationshipAttributes": {
            "db": {"guid": "db-guid", "typeName": "acme_db", "relationshipType": "acme_db_view"}
        },
        **version,
    }


@pytest.mark.parametrize(
    ("capabilities", "resent", "version"),
    [(PURVIEW, {"vdbName": SALES, "viewType": "base", "owner": "ann"}, {"lastModifiedTS": "7"}), (ATLAS, {}, {})],
)
def test_an_update_sends_back_what_was_read_only_if_a_version_guards_it(capabilities, resent, version):
    given = change(entity=stored(ORDERS, owner="ann", folder="/old", writtenValues=None), attributes={"folder": "/new"})
    attributes = {"qualifiedName": qualified(ORDERS), "name": "orders", "folder": "/new", **resent}
    assert body(given, capabilities) == {"typeName": "denodo_view", "guid": "g0", "attributes": attributes, **version}


@pytest.mark.parametrize("blank", [None, ""])
def test_a_value_is_cleared_with_the_blank_but_zero_and_false_are_values(blank):
    given = change(attributes={"folder": None, "a": 0, "b": False}, inline={"field owner": None, "field c": "text"})
    assert body(given, blank=blank)["attributes"] == {"folder": blank, "a": 0, "b": False, "owner": blank, "c": "text"}


def dependency(guid):
    return {"guid": guid, "typeName": "denodo_view", "relationshipType": "denodo_view_dependency"}


@pytest.mark.parametrize(
    ("end", "targets", "expected"),
    [
        (
            "datasource",
            ["g1"],
            {"guid": "g1", "typeName": "denodo_datasource", "relationshipType": "denodo_datasource_view"},
        ),
        ("datasource", [], None),
        ("dependencies", ["g1"], [dependency("g1")]),
        ("dependencies", [], []),
        ("dependencies", ["g1", asset_id(REPORT)], [dependency("g1"), dependency("-2")]),
        pytest.param("dependencies", [asset_id("hr/views/refused"), "g1"], [dependency("g1")], id="never created"),
    ],
)
def test_a_link_is_one_reference_or_a_list_as_its_end_is_declared(end, targets, expected):
    assert body(change(links={end: targets}))["relationshipAttributes"] == {end: expected}


def test_a_column_names_its_view_even_if_that_link_is_unchanged():
    given = change(ORDERS_ID, stored(ORDERS_ID), attributes={"position": 2}, parent="g1")
    assert body(given)["relationshipAttributes"] == {
        "view": {"guid": "g1", "typeName": "denodo_view", "relationshipType": "denodo_view_column"}
    }


def test_another_tools_asset_keeps_its_type_and_names_its_container():
    asset = Asset(foreign("old", "Denodo_column").id, {}, {"view": Link(("g1",), False, composition="old_columns")})
    sent = body(Change(asset, None, None, {}, "g1", {"view": ("g1",)}))
    assert sent["typeName"] == "Denodo_column"
    assert sent["relationshipAttributes"] == {
        "view": {"guid": "g1", "typeName": "Asset", "relationshipType": "old_columns"}
    }


LINKED, DRAWN, NEW = (f"0a1b2c3d-0000-4000-8000-00000000000{digit}" for digit in "abc")


@pytest.mark.parametrize(
    ("inputs", "claimed"),
    [
        ([LINKED, DRAWN, NEW], "00000000000a 00000000000c"),
        ([DRAWN, NEW], "00000000000c"),
        ([DRAWN], None),
        ([], None),
    ],
)
def test_a_process_sends_its_ends_as_attributes_and_claims_none_that_a_steward_drew(inputs, claimed):
    entity = process(LINEAGE, [LINKED], [REPORT], drawn=[DRAWN])
    assert body(change(LINEAGE, entity, links={"inputs": inputs}), ATLAS) == {
        "typeName": "denodo_process",
        "guid": "g0",
        "attributes": {
            "qualifiedName": qualified(LINEAGE),
            "name": "report",
            "inputs": [{"guid": guid, "typeName": "DataSet"} for guid in inputs],
            "linkedInputs": claimed,
        },
    }


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("label gold", "Gold", {"labels": ["Gold"]}),
        (
            "classification A",
            Classification("A", {"propagate": False}),
            {"classifications": [{"typeName": "A", "propagate": False}]},
        ),
        ("contact Owner:ann", Contact("Ann"), {"contacts": {"Owner": [{"id": "Ann"}]}}),
        ("contact Expert:ann", Contact("Ann", "HR"), {"contacts": {"Expert": [{"id": "Ann", "info": "HR"}]}}),
        ("attribute Denodo.Stage", "Gold", {"businessAttributes": {"Denodo": {"Stage": "Gold"}}}),
        ("custom team", "red", {"customAttributes": {"team": "red"}}),
        (
            "term t1",
            replace(term("t1"), attributes={"steward": None}),
            {"relationshipAttributes": {"meanings": [{"guid": "t1", "typeName": "AtlasGlossaryTerm"}]}},
        ),
    ],
)
def test_a_creation_carries_each_kind_of_mark(name, value, expected):
    assert marks_in(change(inline={name: value})) == expected


ANN = {"contacts": {"Owner": [{"id": "ann"}]}}


@pytest.mark.parametrize(
    ("inline", "expected"),
    [
        ({}, ANN),
        ({"contact Owner:bob": Contact("bob")}, {"contacts": {"Owner": [{"id": "ann"}, {"id": "bob"}]}}),
        ({"contact Owner:ann": None}, {"contacts": {"Owner": []}}),
        ({"custom site": "Vigo"}, ANN | {"customAttributes": {"team": "red", "site": "Vigo"}}),
        ({"custom team": None}, ANN | {"customAttributes": {}}),
        ({"attribute Denodo.Client": "Acme"}, ANN | {"businessAttributes": {"Denodo": {"Client": "Acme"}}}),
    ],
)
def test_an_update_sends_whole_what_the_catalog_replaces_whole_and_no_other_mark(inline, expected):
    marked = {
        "contact Owner:ann": Contact("ann"),
        "custom team": "red",
        "label gold": "gold",
        "classification A": Classification("A", {}),
        "attribute Denodo.Stage": "Gold",
        "term t1": term("t1"),
    }
    assert marks_in(change(entity=stored(ORDERS, marked=marked), inline=inline)) == expected


def test_a_step_that_needs_its_own_call_is_not_in_the_upsert():
    assert marks_in(change(entity=stored(ORDERS))._replace(calls=steps({"label gold": "gold"}))) == {}


def test_managed_attributes_are_grouped_and_a_removed_one_is_empty():
    given = steps({"attribute A.x": "1", "attribute A.y": None, "attribute B.z": 0, "label gold": "gold"})
    assert managed_attributes_json(given) == {"A": {"x": "1", "y": ""}, "B": {"z": 0}}
