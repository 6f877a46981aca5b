"""The simulated Purview's rules for creating and updating entities."""

import pytest

from tests.support.data_map import (
    OWNERS,
    TYPEDEFS,
    add_table,
    attribute,
    by_name,
    column,
    entity,
    entity_def,
    library,
    mutated,
    named,
    names,
    ok,
    read,
    refused,
    relationship_def,
    switch,
    table,
    upsert,
    upsert_refused,
)


def test_a_failure_after_links_were_changed_restores_them(sim):
    add_table(sim, "t", "a", "b")
    ok(sim, "POST", TYPEDEFS, library(relationship_def("COMPOSITION", {"type": "contract_column"})))
    upsert(sim, entity("book", "b", related={"shelf": named("t#b", "contract_column")}))
    switch(sim, delete_cascades=False)
    before = sim.entities()
    assert upsert_refused(sim, table("t", related={"columns": []})) == "400-01A"
    assert sim.entities() == before


def test_a_batch_is_neither_empty_nor_over_the_limit(sim):
    switch(sim, max_batch=2)
    assert upsert_refused(sim) == upsert_refused(sim, table("a"), table("b"), table("c")) == "400-01A"
    assert mutated(upsert(sim, table("a"), table("b"))) == {"CREATE": ["a", "b"]}


@pytest.mark.parametrize(("bumps", "stamp"), [(True, "3"), (False, "1")])
def test_whether_a_new_child_gives_its_parent_a_new_version(sim, bumps, stamp):
    switch(sim, links_bump_neighbours=bumps)
    add_table(sim, "t", "a")
    upsert(sim, column("t#b", named("t")))
    upsert(sim, table("t"), column("t#c", named("t")))
    assert read(sim, "t")["lastModifiedTS"] == stamp


@pytest.mark.parametrize(
    ("quirks", "expected"),
    [
        ({}, ("o", None)),
        ({"omitted_attributes_survive": False}, (None, None)),
        ({"null_clears": False}, ("o", "d")),
    ],
)
def test_what_becomes_of_omitted_and_null_attributes(sim, quirks, expected):
    switch(sim, **quirks)
    upsert(sim, table("t", {"owner": "o", "description": "d"}))
    upsert(sim, table("t", {"description": None}))
    attributes = read(sim, "t")["attributes"]
    assert (attributes["owner"], attributes["description"]) == expected


@pytest.mark.parametrize(("survive", "expected"), [(True, OWNERS), (False, None)])
def test_what_becomes_of_omitted_contacts(sim, survive, expected):
    switch(sim, omitted_contacts_survive=survive)
    upsert(sim, table("t", contacts=OWNERS))
    assert mutated(upsert(sim, table("t", contacts=OWNERS))) == {}
    upsert(sim, table("t", {"owner": "x"}))
    assert read(sim, "t").get("contacts") == expected


def test_a_stale_or_create_only_stamp_is_refused(sim):
    upsert(sim, table("t", lastModifiedTS="0"))
    upsert(sim, table("t", {"owner": "x"}, lastModifiedTS="1"))
    for stamp in ("0", "1"):
        assert upsert_refused(sim, table("t", lastModifiedTS=stamp)) == "412-PreConditionCheckFailed"


@pytest.mark.parametrize(("ignore", "expected"), [(False, ["T", "t"]), (True, ["T"])])
def test_whether_case_tells_names_apart(sim, ignore, expected):
    add_table(sim, "t")
    switch(sim, names_ignore_case=ignore)
    add_table(sim, "T")
    assert names(sim) == expected


@pytest.mark.parametrize(
    ("type_name", "sent", "stored"),
    [
        ("contract_table", "X://Host//{a}", "X://Host//%7Ba%7D"),
        ("azure_blob_resource_set", "HTTPS://Host/c/{N}.CSV", "https://host/c/{N}.csv"),
        ("azure_sql_table", "mssql://Ho st//Db/ dbo /[My Table]", "mssql://host/Db/dbo/My%20Table"),
    ],
)
def test_names_are_normalized_on_writing_and_by_choice_on_reading(sim, type_name, sent, stored):
    upsert(sim, entity(type_name, sent))
    upsert(sim, entity(type_name, sent))
    assert names(sim) == [stored]
    assert refused(sim, "GET", by_name(sent, type_name)) == "404-009"
    switch(sim, lookups_are_normalized=True)
    assert sim.call("GET", by_name(sent, type_name))[0] == 200


@pytest.mark.parametrize("to_root", [False, True])
def test_a_collection_id_moves_existing_entities(sim, to_root):
    switch(sim, upsert_without_collection_moves_to_root=to_root)
    add_table(sim, "t")
    assert read(sim, "t")["collectionId"] == sim.root_collection
    assert upsert_refused(sim, table("t"), query="collectionId=Denodo") == "404-CollectionNotFound"
    assert mutated(upsert(sim, table("t"), query=f"collectionId={sim.collection_id}")) == {"UPDATE": ["t"]}
    upsert(sim, table("t"))
    assert read(sim, "t")["collectionId"] == (sim.root_collection if to_root else sim.collection_id)


@pytest.mark.parametrize(
    "bad",
    [
        table("x", {"description": "é" * 16_385}),
        table("x", {"name": "n" * 4097}),
        table("x", customAttributes={str(n): "v" * 32_000 for n in range(70)}),
        table("x", contacts={"Owner": [{"id": "ann@example.com"}]}),
        table("x", labels=[str(n) for n in range(51)]),
    ],
)
def test_an_entity_beyond_purviews_limits_undoes_the_whole_request(sim, bad):
    assert (upsert_refused(sim, table("new"), bad), names(sim)) == ("400-01A", [])


def test_the_order_of_a_set_of_values_does_not_count(sim):
    """As in Atlas 2.4.0. 2.1.0 reports an update."""
    ok(sim, "POST", TYPEDEFS, {"entityDefs": [entity_def("x", attribute("keys", "array<string>", cardinality="SET"))]})
    upsert(sim, entity("x", "x", {"keys": ["a", "b"]}))
    assert mutated(upsert(sim, entity("x", "x", {"keys": ["b", "a"]}))) == {}
