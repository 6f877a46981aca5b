"""What every catalog does about creating and updating entities."""

import pytest

from tests.support.data_map import (
    OWNERS,
    TYPEDEFS,
    add_table,
    add_term,
    attribute,
    by_name,
    column,
    entity,
    entity_def,
    members,
    mutated,
    named,
    names,
    ok,
    read,
    refused,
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
        (entity("contract_column", "x"), "404-007"),
        (column("x", {"typeName": "contract_table"}), "400-021"),
        (column("x", {"guid": "-9"}), "404-00A"),
        (column("x", {"guid": "not-stored", **named("t")}), "404-00A"),
        (column("x", named("new")), "404-00A"),
        (column("x", named("t#a", "contract_column")), "400-036"),
        (table("x", guid="not-stored"), "404-00A"),
        (table("x", labels=["two words"]), "400-090"),
        (table("x", labels=["x" * 51]), "400-08F"),
        (table("x", classifications=[{"typeName": "nothing"}]), "500"),
    ],
)
def test_one_bad_entity_undoes_the_whole_request(catalog, bad, code):
    guid = add_table(catalog, "t", "a", "b")
    before = catalog.entities()
    renamed = table("renamed", related={"columns": [named("t#b", "contract_column")]}, guid=guid)
    assert upsert_refused(catalog, table("new"), renamed, bad) == code
    assert catalog.entities() == before
    assert read(catalog, "t")["guid"] == guid


def test_an_unchanged_entity_is_assigned_but_not_mutated(catalog):
    guid = add_table(catalog, "t", "a", "b")
    before = read(catalog, "t")
    columns = [named("t#b", "contract_column"), named("t#a", "contract_column")]
    reply = upsert(catalog, table("t", {"unknown": 1}, {"columns": columns, "unknown": []}, guid="-5"))
    assert reply == {"guidAssignments": {"-5": guid}}
    assert read(catalog, "t") == before


def test_matching_is_by_type_then_subtype_and_duplicates_merge(catalog):
    reply = upsert(catalog, table("t", guid="-1"), table("t", {"owner": "x"}, guid="-2"), entity("contract_file", "t"))
    assert reply["guidAssignments"]["-1"] == reply["guidAssignments"]["-2"]
    assert mutated(reply) == {"CREATE": ["t", "t"]}
    assert mutated(upsert(catalog, entity("DataSet", "t", {"owner": "y"}))) == {"UPDATE": ["t"]}


def test_referred_entities_are_written_too_and_known_by_their_own_guids(catalog):
    body = {"entity": column("t#a", {"guid": "-1"}), "referredEntities": {"-1": table("t")}}
    assert refused(catalog, "POST", "/atlas/v2/entity", body) == "404-00A"
    body["referredEntities"]["-1"]["guid"] = "-1"
    assert mutated(ok(catalog, "POST", "/atlas/v2/entity", body)) == {"CREATE": ["t", "t#a"]}


def test_a_child_must_name_its_parent_even_when_listed_or_stored(catalog):
    add_table(catalog, "t", "a")
    listing = table("t", related={"columns": [{"guid": "-2"}]})
    assert upsert_refused(catalog, listing, entity("contract_column", "t#b", guid="-2")) == "404-007"
    assert upsert_refused(catalog, entity("contract_column", "t#a")) == "404-007"


def test_a_parents_list_replaces_the_set_and_deletes_dropped_children(catalog):
    add_table(catalog, "t", "a", "b")
    reply = upsert(catalog, table("t", {"columns": [named("t#a", "contract_column")]}))
    assert (mutated(reply)["DELETE"], names(catalog)) == (["t#b"], ["t", "t#a"])


def test_a_child_that_names_another_parent_moves_and_survives(catalog):
    add_table(catalog, "t", "a")
    add_table(catalog, "u")
    upsert(catalog, table("t", related={"columns": None}), column("t#a", named("u")))
    assert (members(catalog, "t", "columns"), members(catalog, "u", "columns")) == ([], ["t#a"])


def test_process_inputs_are_replaced_when_sent_and_kept_when_not(catalog):
    upsert(catalog, table("a"), table("b"))
    upsert(catalog, entity("Process", "p", {"inputs": [named("a")], "outputs": [named("b")]}))
    upsert(catalog, entity("Process", "p", related={"inputs": [named("b")]}))
    assert members(catalog, "p", "inputs") == members(catalog, "p", "outputs") == ["b"]
    assert members(catalog, "a", "inputToProcesses") == []
    # The plain attribute still lists the one that was removed, with nothing to tell it by.
    assert len(read(catalog, "p")["attributes"]["inputs"]) == 2


def test_a_reference_by_supertype_is_reported_as_an_update_every_time(catalog):
    add_table(catalog, "t", "a")
    assert mutated(upsert(catalog, column("t#a", named("t", "DataSet")))) == {"UPDATE": ["t#a"]}


def test_terms_survive_omission_but_not_an_empty_list(catalog):
    upsert(catalog, table("t", related={"meanings": [{"guid": add_term(catalog, "term@Contract")}]}))
    upsert(catalog, table("t", {"owner": "x"}))
    assert members(catalog, "t", "meanings") == ["term"]
    upsert(catalog, table("t", related={"meanings": []}))
    assert members(catalog, "t", "meanings") == []


def test_values_take_their_declared_types_and_defaults(catalog):
    declared = [
        attribute("text"),
        attribute("count", "int"),
        attribute("kind", defaultValue="plain"),
        attribute("keys", "array<string>", cardinality="SET"),
    ]
    ok(catalog, "POST", TYPEDEFS, {"entityDefs": [entity_def("x", *declared)]})
    upsert(catalog, entity("x", "x", {"text": True, "count": "7", "keys": ["a", "b"]}))
    attributes = read(catalog, "x")["attributes"]
    assert (attributes["text"], attributes["count"], attributes["kind"]) == ("true", 7, "plain")
    assert mutated(upsert(catalog, entity("x", "x", {"kind": None}))) == {"UPDATE": ["x"]}
    assert read(catalog, "x")["attributes"]["kind"] == "plain"
    assert upsert_refused(catalog, entity("x", "x", {"count": 2**31})) == "404-007"


def test_labels_and_classifications_count_only_on_create_and_custom_attributes_are_replaced(catalog):
    for label, kind in (("one", "NAME"), ("two", "EMAIL")):
        classifications = [{"typeName": f"MICROSOFT.PERSONAL.{kind}"}]
        upsert(catalog, table("t", labels=[label], classifications=classifications, customAttributes={label: "x"}))
    found = read(catalog, "t")
    assert (found["labels"], found["customAttributes"]) == (["one"], {"two": "x"})
    assert [item["typeName"] for item in found["classifications"]] == ["MICROSOFT.PERSONAL.NAME"]


def test_a_real_guid_renames_but_not_onto_a_taken_name(catalog):
    guid = add_table(catalog, "t")
    add_table(catalog, "u")
    assert upsert_refused(catalog, table("u", guid=guid)) == "500"
    upsert(catalog, table("v", guid=guid))
    assert read(catalog, "v")["guid"] == guid
    assert refused(catalog, "GET", by_name("t")) == "404-009"


def test_an_omitted_attribute_stays_and_null_clears_one(catalog):
    upsert(catalog, table("t", {"owner": "o", "description": "d"}))
    upsert(catalog, table("t", {"description": None}))
    attributes = read(catalog, "t")["attributes"]
    assert (attributes["owner"], attributes["description"], attributes["createTime"]) == ("o", None, 0)


def test_a_child_adds_itself_and_its_parent_is_reported_unless_sent_unchanged(catalog):
    add_table(catalog, "t", "a")
    assert mutated(upsert(catalog, column("t#b", named("t")))) == {"CREATE": ["t#b"], "UPDATE": ["t"]}
    assert mutated(upsert(catalog, table("t"), column("t#c", named("t")))) == {"CREATE": ["t#c"]}
    assert members(catalog, "t", "columns") == ["t#a", "t#b", "t#c"]


def test_case_tells_names_apart(catalog):
    assert mutated(upsert(catalog, table("t"), table("T"))) == {"CREATE": ["T", "t"]}


def test_a_softly_deleted_entity_ignores_an_update_but_takes_a_link_and_a_label(catalog):
    guid = add_table(catalog, "t")
    ok(catalog, "DELETE", by_name("t"))
    assert mutated(upsert(catalog, table("t", {"owner": "x"}, guid=guid))) == {}
    assert mutated(upsert(catalog, entity("Process", "p", {"inputs": [{"guid": guid}]}))) == {"CREATE": ["p"]}
    ok(catalog, "PUT", f"/atlas/v2/entity/guid/{guid}/labels", ["a"])
    assert names(catalog) == ["p"]


def test_atlas_stores_names_as_sent_and_ignores_contacts_versions_and_collections(atlas):
    upsert(atlas, table("X://{a}", contacts=OWNERS, lastModifiedTS="7"), query="collectionId=nowhere")
    assert read(atlas, "X://{a}").keys().isdisjoint({"contacts", "lastModifiedTS", "collectionId"})
