"""What every catalog does about reading and deleting entities, relationships and lineage."""

import pytest

from tests.support.data_map import (
    BULK,
    TYPEDEFS,
    add_table,
    by_name,
    entity,
    library,
    members,
    mutated,
    named,
    names,
    ok,
    read,
    refused,
    relationship_def,
    table,
    upsert,
)

RELATIONSHIP = "/atlas/v2/relationship"


def statuses(reference):
    return reference["entityStatus"], reference["relationshipStatus"]


def test_a_reference_has_the_recorded_keys_and_no_qualified_name(catalog):
    add_table(catalog, "t", "a")
    related = read(catalog, "t#a")["relationshipAttributes"]
    assert related["table"].keys() == {
        *("guid", "typeName", "displayText", "entityStatus"),
        *("relationshipType", "relationshipGuid", "relationshipStatus", "relationshipAttributes"),
    }


def test_a_bulk_read_by_name_skips_misses(catalog):
    add_table(catalog, "t")
    path = f"{BULK}/uniqueAttribute/type/contract_table?attr_0:qualifiedName=missing"
    assert "entities" not in ok(catalog, "GET", path)
    assert ok(catalog, "GET", f"{path}&attr_1:qualifiedName=t")["entities"] == [read(catalog, "t")]
    assert refused(catalog, "GET", by_name("t", "nothing")) == "400-014"


@pytest.mark.parametrize("category", ["AGGREGATION", "COMPOSITION"])
def test_only_a_composition_with_its_container_first_cascades(catalog, category):
    sent = relationship_def(category)
    if category == "COMPOSITION":
        sent["endDef1"], sent["endDef2"] = sent["endDef2"], sent["endDef1"]
    ok(catalog, "POST", TYPEDEFS, library(sent))
    upsert(catalog, entity("shelf", "s", guid="-1"), entity("book", "b", related={"shelf": {"guid": "-1"}}))
    ok(catalog, "DELETE", by_name("s"))
    assert names(catalog) == ["b"]


def test_a_softly_deleted_column_stays_in_its_tables_replies(catalog):
    add_table(catalog, "t", "a")
    guid = read(catalog, "t#a")["guid"]
    ok(catalog, "DELETE", by_name("t#a"))
    reply = ok(catalog, "GET", by_name("t"))
    assert statuses(reply["entity"]["relationshipAttributes"]["columns"][0]) == ("DELETED", "DELETED")
    assert reply["referredEntities"][guid]["status"] == "DELETED"
    assert ok(catalog, "GET", f"{BULK}?guid={guid}")["entities"][0]["status"] == "DELETED"
    assert refused(catalog, "GET", by_name("t#a")) == "404-009"
    assert (names(catalog), ok(catalog, "DELETE", f"{BULK}?guid={guid}")) == (["t"], {})
    assert mutated(upsert(catalog, table("t", related={"columns": []}))) == {"UPDATE": ["t"]}


def test_under_soft_delete_a_client_must_check_both_statuses(catalog):
    ok(catalog, "POST", TYPEDEFS, library(relationship_def("ASSOCIATION")))
    upsert(catalog, entity("shelf", "s"))
    upsert(catalog, *(entity("book", name, related={"shelf": named("s", "shelf")}) for name in "ab"))
    upsert(catalog, entity("book", "a", related={"shelf": None}))
    assert statuses(read(catalog, "a")["relationshipAttributes"]["shelf"]) == ("ACTIVE", "DELETED")
    ok(catalog, "DELETE", by_name("s"))
    assert statuses(read(catalog, "b")["relationshipAttributes"]["shelf"]) == ("DELETED", "ACTIVE")


def test_columns_are_referred_unless_relationships_are_ignored(catalog):
    path = f"/atlas/v2/entity/guid/{add_table(catalog, 't', 'a')}"
    assert list(ok(catalog, "GET", path)["referredEntities"].values()) == [read(catalog, "t#a")]
    bare = ok(catalog, "GET", f"{path}?ignoreRelationships=true")
    assert (bare["entity"].get("relationshipAttributes"), bare["referredEntities"]) == (None, {})


def test_an_unknown_guid_fails_a_bulk_read_but_not_a_delete(catalog):
    path = f"{BULK}?guid={add_table(catalog, 't')}&guid=unknown"
    assert (refused(catalog, "GET", path), refused(catalog, "DELETE", BULK)) == ("404-005", "400-01A")
    assert mutated(ok(catalog, "DELETE", path)) == {"DELETE": ["t"]}


def test_a_delete_takes_columns_leaves_processes_and_frees_the_name(catalog):
    guid = add_table(catalog, "t", "a")
    upsert(catalog, entity("Process", "p", {"inputs": [named("t")]}))
    assert mutated(ok(catalog, "DELETE", f"{BULK}?guid={guid}")) == {"DELETE": ["t", "t#a"]}
    assert add_table(catalog, "t") != guid
    assert members(catalog, "p", "inputs") == []


def test_a_relationship_is_created_once_and_deleted_once(catalog):
    upsert(catalog, table("a"), entity("Process", "p"))
    link = {"typeName": "process_dataset_outputs", "end1": named("p", "Process"), "end2": named("a")}
    path = f"{RELATIONSHIP}/guid/{ok(catalog, 'POST', RELATIONSHIP, link)['guid']}"
    assert members(catalog, "p", "outputs") == ["a"]
    assert refused(catalog, "POST", RELATIONSHIP, link) == "409-004"
    assert refused(catalog, "POST", RELATIONSHIP, link | {"end1": named("a")}) == "400-036"
    assert refused(catalog, "POST", RELATIONSHIP, link | {"typeName": "nothing"}) == "400-028"
    ok(catalog, "DELETE", path)
    assert refused(catalog, "DELETE", path) == "404-00F"


def test_lineage_follows_processes_to_the_given_depth(catalog):
    upsert(catalog, table("a"), table("b"), table("c"))
    for name, source, sink in ("pab", "qbc"):
        upsert(catalog, entity("Process", name, {"inputs": [named(source)], "outputs": [named(sink)]}))

    def edges(name, query):
        graph = ok(catalog, "GET", f"/atlas/v2/lineage/{read(catalog, name)['guid']}{query}")
        text = {guid: header["displayText"] for guid, header in graph["guidEntityMap"].items()}
        return sorted(text[link["fromEntityId"]] + text[link["toEntityId"]] for link in graph["relations"])

    assert edges("b", "") == edges("c", "?direction=INPUT") == ["ap", "bq", "pb", "qc"]
    assert edges("a", "?direction=OUTPUT&depth=1") == ["ap", "pb"]
    assert edges("a", "?direction=INPUT") == []
    upsert(catalog, entity("Process", "p", {"inputs": []}))
    assert edges("b", "?direction=INPUT") == ["ap", "pb"]  # A softly removed link is still drawn.


def test_atlas_search_finds_deleted_entities_unless_told_not_to(atlas):
    guids = [add_table(atlas, name) for name in "ab"]
    ok(atlas, "DELETE", by_name("b"))
    for exclude, expected in ((True, guids[:1]), (False, guids)):
        query = {"typeName": "contract_table", "excludeDeletedEntities": exclude, "limit": 10_000}
        found = {hit["guid"] for hit in ok(atlas, "POST", "/atlas/v2/search/basic", query)["entities"]}
        assert [guid for guid in guids if guid in found] == expected
