"""The simulated Purview's rules for creating and updating entities."""

import pytest

from tests.sandbox.purview_support import (
    OWNERS,
    TYPEDEFS,
    add_table,
    attribute,
    by_name,
    column,
    entity,
    entity_def,
    library,
    members,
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


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (entity("nothing", "x"), "400-014"),
        (table("x", {"name": None}), "404-007"),
        (table("x", {"createTime": "soon"}), "404-007"),
        (entity("hive_column", "x"), "404-007"),
        (column("x", {"typeName": "hive_table"}), "400-021"),
        (column("x", {"guid": "-9"}), "404-00A"),
        (column("x", {"guid": "not-stored", **named("t")}), "404-00A"),
        (column("x", named("new")), "404-00A"),
        (column("x", named("t#a", "hive_column")), "400-036"),
        (table("x", guid="not-stored"), "404-00A"),
        (table("x", {"description": "é" * 16_385}), "400-01A"),
        (table("x", {"name": "n" * 4097}), "400-01A"),
        (table("x", customAttributes={str(n): "v" * 32_000 for n in range(70)}), "400-01A"),
        (table("x", labels=["two words"]), "400-01A"),
        (table("x", contacts={"Owner": [{"id": "ann@example.com"}]}), "400-01A"),
        (table("x", classifications=[{"typeName": "nothing"}]), "404-001"),
        (table("x", lastModifiedTS="3"), "412-PreConditionCheckFailed"),
    ],
)
def test_one_bad_entity_undoes_the_whole_request(sim, bad, code):
    guid = add_table(sim, "t", "a", "b")
    before = sim.entities()
    renamed = table("renamed", related={"columns": [named("t#b", "hive_column")]}, guid=guid)
    assert upsert_refused(sim, table("new"), renamed, bad) == code
    assert sim.entities() == before
    assert read(sim, "t")["guid"] == guid


def test_a_failure_after_links_were_changed_restores_them(sim):
    add_table(sim, "t", "a", "b")
    ok(sim, "POST", TYPEDEFS, library(relationship_def("COMPOSITION", {"type": "hive_column"})))
    upsert(sim, entity("book", "b", related={"shelf": named("t#b", "hive_column")}))
    switch(sim, delete_cascades=False)
    before = sim.entities()
    assert upsert_refused(sim, table("t", related={"columns": []})) == "400-01A"
    assert sim.entities() == before


def test_a_batch_is_neither_empty_nor_over_the_limit(sim):
    switch(sim, max_batch=2)
    assert upsert_refused(sim) == upsert_refused(sim, table("a"), table("b"), table("c")) == "400-01A"
    assert mutated(upsert(sim, table("a"), table("b"))) == {"CREATE": ["a", "b"]}


def test_an_unchanged_entity_is_assigned_but_not_mutated(sim):
    guid = add_table(sim, "t", "a", "b")
    columns = [named("t#b", "hive_column"), named("t#a", "hive_column")]
    reply = upsert(sim, table("t", {"unknown": 1}, {"columns": columns, "unknown": []}, guid="-5"))
    assert reply == {"guidAssignments": {"-5": guid}}
    assert read(sim, "t")["lastModifiedTS"] == "1"


def test_matching_is_by_type_then_subtype_and_duplicates_merge(sim):
    reply = upsert(sim, table("t", guid="-1"), table("t", {"owner": "x"}, guid="-2"), entity("mssql_table", "t"))
    assert reply["guidAssignments"]["-1"] == reply["guidAssignments"]["-2"]
    assert mutated(reply) == {"CREATE": ["t", "t"]}
    assert mutated(upsert(sim, entity("DataSet", "t", {"owner": "y"}))) == {"UPDATE": ["t"]}


def test_referred_entities_are_written_too(sim):
    body = {"entity": column("t#a", {"guid": "-1"}), "referredEntities": {"-1": table("t")}}
    assert mutated(ok(sim, "POST", "/atlas/v2/entity", body)) == {"CREATE": ["t", "t#a"]}


@pytest.mark.parametrize(("bumps", "stamp"), [(True, "3"), (False, "1")])
def test_a_child_adds_itself_and_its_parent_is_reported_unless_sent_unchanged(sim, bumps, stamp):
    switch(sim, links_bump_neighbours=bumps)
    add_table(sim, "t", "a")
    assert mutated(upsert(sim, column("t#b", named("t")))) == {"CREATE": ["t#b"], "UPDATE": ["t"]}
    assert mutated(upsert(sim, table("t"), column("t#c", named("t")))) == {"CREATE": ["t#c"]}
    assert members(sim, "t", "columns") == ["t#a", "t#b", "t#c"]
    assert read(sim, "t")["lastModifiedTS"] == stamp


def test_a_child_must_name_its_parent_even_when_listed_or_stored(sim):
    add_table(sim, "t", "a")
    listing = table("t", related={"columns": [{"guid": "-2"}]})
    assert upsert_refused(sim, listing, entity("hive_column", "t#b", guid="-2")) == "404-007"
    assert upsert_refused(sim, entity("hive_column", "t#a")) == "404-007"


def test_a_parents_list_replaces_the_set_and_deletes_dropped_children(sim):
    add_table(sim, "t", "a", "b")
    reply = upsert(sim, table("t", {"columns": [named("t#a", "hive_column")]}))
    assert mutated(reply) == {"UPDATE": ["t"], "DELETE": ["t#b"]}


def test_a_child_that_names_another_parent_moves_and_survives(sim):
    add_table(sim, "t", "a")
    add_table(sim, "u")
    upsert(sim, table("t", related={"columns": None}), column("t#a", named("u")))
    assert (members(sim, "t", "columns"), members(sim, "u", "columns")) == ([], ["t#a"])


def test_process_inputs_are_replaced_when_sent_and_kept_when_not(sim):
    upsert(sim, table("a"), table("b"))
    upsert(sim, entity("Process", "p", {"inputs": [named("a")], "outputs": [named("b")]}))
    upsert(sim, entity("Process", "p", related={"inputs": [named("b")]}))
    assert members(sim, "p", "inputs") == members(sim, "p", "outputs") == ["b"]
    assert members(sim, "a", "inputToProcesses") == []


def test_a_reference_by_supertype_is_reported_as_an_update_every_time(sim):
    add_table(sim, "t", "a")
    assert mutated(upsert(sim, column("t#a", named("t", "DataSet")))) == {"UPDATE": ["t#a"]}


def test_terms_survive_omission_but_not_an_empty_list(sim):
    upsert(
        sim,
        entity("AtlasGlossaryTerm", "term", guid="-1"),
        table("t", related={"meanings": [{"guid": "-1"}]}),
    )
    upsert(sim, table("t", {"owner": "x"}))
    assert members(sim, "t", "meanings") == ["term"]
    upsert(sim, table("t", related={"meanings": []}))
    assert members(sim, "t", "meanings") == []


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


def test_values_take_their_declared_types_and_defaults(sim):
    declared = [
        attribute("text"),
        attribute("count", "int"),
        attribute("kind", defaultValue="plain"),
        attribute("keys", "array<string>", cardinality="SET"),
    ]
    ok(sim, "POST", TYPEDEFS, {"entityDefs": [entity_def("x", *declared)]})
    upsert(sim, entity("x", "x", {"text": True, "count": "7", "keys": ["a", "b"]}))
    attributes = read(sim, "x")["attributes"]
    assert (attributes["text"], attributes["count"], attributes["kind"]) == ("true", 7, "plain")
    assert mutated(upsert(sim, entity("x", "x", {"keys": ["b", "a"], "kind": None}))) == {}
    assert upsert_refused(sim, entity("x", "x", {"count": 2**31})) == "404-007"


@pytest.mark.parametrize(("survive", "expected"), [(True, OWNERS), (False, None)])
def test_what_becomes_of_omitted_contacts(sim, survive, expected):
    switch(sim, omitted_contacts_survive=survive)
    upsert(sim, table("t", contacts=OWNERS))
    assert mutated(upsert(sim, table("t", contacts=OWNERS))) == {}
    upsert(sim, table("t", {"owner": "x"}))
    assert read(sim, "t").get("contacts") == expected


def test_labels_and_classifications_count_only_on_create_and_custom_attributes_are_replaced(sim):
    for label, kind in (("one", "NAME"), ("two", "EMAIL")):
        classifications = [{"typeName": f"MICROSOFT.PERSONAL.{kind}"}]
        upsert(sim, table("t", labels=[label], classifications=classifications, customAttributes={label: "x"}))
    found = read(sim, "t")
    assert (found["labels"], found["customAttributes"]) == (["one"], {"two": "x"})
    assert [item["typeName"] for item in found["classifications"]] == ["MICROSOFT.PERSONAL.NAME"]


def test_a_stale_or_create_only_stamp_is_refused(sim):
    upsert(sim, table("t", lastModifiedTS="0"))
    upsert(sim, table("t", {"owner": "x"}, lastModifiedTS="1"))
    for stamp in ("0", "1"):
        assert upsert_refused(sim, table("t", lastModifiedTS=stamp)) == "412-PreConditionCheckFailed"


def test_a_real_guid_renames_but_not_onto_a_taken_name(sim):
    guid = add_table(sim, "t")
    add_table(sim, "u")
    assert upsert_refused(sim, table("u", guid=guid)) == "409-DuplicateQualifiedName"
    upsert(sim, table("v", guid=guid))
    assert read(sim, "v")["guid"] == guid
    assert refused(sim, "GET", by_name("t")) == "404-009"


@pytest.mark.parametrize(("ignore", "expected"), [(False, ["T", "t"]), (True, ["T"])])
def test_whether_case_tells_names_apart(sim, ignore, expected):
    add_table(sim, "t")
    switch(sim, names_ignore_case=ignore)
    add_table(sim, "T")
    assert names(sim) == expected


@pytest.mark.parametrize(
    ("type_name", "sent", "stored"),
    [
        ("hive_table", "X://Host//{a}", "X://Host//%7Ba%7D"),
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
