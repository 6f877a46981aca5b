"""The simulated Purview's rules for reading, moving and deleting entities, and for relationships."""

import pytest

from tests.support.data_map import (
    BULK,
    OWNERS,
    add_table,
    entity,
    members,
    mutated,
    named,
    names,
    ok,
    read,
    refused,
    switch,
    table,
    upsert,
)

RELATIONSHIP = "/atlas/v2/relationship"


def statuses(reference):
    return reference["entityStatus"], reference["relationshipStatus"]


def edge(first, second, type_name="direct_lineage_dataset_dataset", **fields):
    return {"typeName": type_name, "end1": named(first), "end2": named(second), **fields}


def test_columns_are_referred_in_full_short_or_not_at_all(sim):
    path = f"/atlas/v2/entity/guid/{add_table(sim, 't', 'a')}"
    assert list(ok(sim, "GET", path)["referredEntities"].values()) == [read(sim, "t#a")]
    (short,) = ok(sim, "GET", f"{path}?minExtInfo=true")["referredEntities"].values()
    assert short["attributes"] == {"qualifiedName": "t#a", "name": "t#a"}
    bare = ok(sim, "GET", f"{path}?ignoreRelationships=true")
    assert "relationshipAttributes" not in bare["entity"]
    switch(sim, columns_are_referred=False)
    assert ok(sim, "GET", path)["referredEntities"] == bare["referredEntities"] == {}


@pytest.mark.parametrize("only", [False, True])
def test_a_process_shows_its_inputs_under_attributes(sim, only):
    switch(sim, inputs_only_under_attributes=only)
    guid = add_table(sim, "t")
    upsert(sim, entity("Process", "p", related={"inputs": [{"guid": guid}]}))
    assert read(sim, "p")["attributes"]["inputs"] == [{"guid": guid, "typeName": "contract_table"}]
    assert ("inputs" in read(sim, "p")["relationshipAttributes"]) is not only


@pytest.mark.parametrize(("zero", "expected"), [(True, 0), (False, None)])
def test_how_an_unset_number_reads(sim, zero, expected):
    switch(sim, unset_numbers_read_as_zero=zero)
    add_table(sim, "t")
    assert read(sim, "t")["attributes"]["createTime"] == expected


def test_editing_a_reply_does_not_edit_the_store(sim):
    upsert(sim, table("t", contacts=OWNERS))
    read(sim, "t")["contacts"].clear()
    sim.entities()[0]["contacts"].clear()
    assert read(sim, "t")["contacts"] == OWNERS


def test_an_unknown_guid_fails_a_bulk_read_or_is_skipped(sim):
    path = f"{BULK}?guid={add_table(sim, 't')}&guid=unknown"
    assert refused(sim, "GET", path) == "404-005"
    switch(sim, unknown_guid_fails_bulk_get=False)
    assert len(ok(sim, "GET", path)["entities"]) == 1


@pytest.mark.parametrize("follow", [False, True])
def test_whether_columns_follow_a_move(sim, follow):
    switch(sim, columns_follow_move=follow)
    body = {"entityGuids": [add_table(sim, "t", "a")]}
    assert refused(sim, "POST", "/entity/moveTo?collectionId=nowhere", body) == "404-CollectionNotFound"
    reply = ok(sim, "POST", f"/entity/moveTo?collectionId={sim.collection_id}", body)
    assert mutated(reply) == {"UPDATE": ["t", "t#a"] if follow else ["t"]}
    assert (read(sim, "t#a")["collectionId"] == sim.collection_id) is follow


def test_a_delete_takes_columns_leaves_processes_and_frees_the_name(sim):
    guid = add_table(sim, "t", "a")
    upsert(sim, entity("Process", "p", {"inputs": [named("t")]}))
    assert mutated(ok(sim, "DELETE", f"{BULK}?guid={guid}")) == {"DELETE": ["t", "t#a"]}
    assert refused(sim, "GET", f"/atlas/v2/entity/guid/{guid}") == "404-005"
    assert add_table(sim, "t") != guid
    assert members(sim, "p", "inputs") == []


def test_without_cascades_children_must_go_first(sim):
    switch(sim, delete_cascades=False)
    guid = add_table(sim, "t", "a")
    assert refused(sim, "DELETE", f"{BULK}?guid={guid}") == "400-01A"
    ok(sim, "DELETE", f"{BULK}?guid={read(sim, 't#a')['guid']}&guid={guid}")
    assert names(sim) == []


def test_an_unknown_guid_in_a_delete_is_skipped_or_fails_it(sim):
    path = f"{BULK}?guid={add_table(sim, 't')}&guid=unknown"
    assert refused(sim, "DELETE", BULK) == "400-01A"
    switch(sim, unknown_guid_fails_delete=True)
    assert refused(sim, "DELETE", path) == "404-005"
    switch(sim, unknown_guid_fails_delete=False)
    assert mutated(ok(sim, "DELETE", path)) == {"DELETE": ["t"]}


@pytest.mark.parametrize(("soft", "code"), [(False, "404-00C"), (True, "404-00F")])
def test_a_relationship_is_created_once_and_deleted_once(sim, soft, code):
    switch(sim, soft_delete=soft)
    upsert(sim, table("a"), table("b"))
    guid = ok(sim, "POST", RELATIONSHIP, edge("a", "b", attributes={"columnMapping": "[]"}))["guid"]
    (sink,) = read(sim, "a")["relationshipAttributes"]["sinks"]
    assert (sink["relationshipGuid"], sink["relationshipAttributes"]["attributes"]) == (
        guid,
        {"columnMapping": "[]"},
    )
    assert ok(sim, "GET", f"{RELATIONSHIP}/guid/{guid}")["relationship"]["end2"]["guid"] == sink["guid"]
    assert refused(sim, "POST", RELATIONSHIP, edge("a", "b")) == "409-004"
    assert refused(sim, "POST", RELATIONSHIP, edge("a", "b", "dataset_process_inputs")) == "400-036"
    ok(sim, "DELETE", f"{RELATIONSHIP}/guid/{guid}")
    assert refused(sim, "DELETE", f"{RELATIONSHIP}/guid/{guid}") == code


def test_lineage_follows_processes_and_direct_edges_to_the_given_depth(sim):
    upsert(sim, table("a"), table("b"), table("c"))
    upsert(sim, entity("Process", "p", {"inputs": [named("a")], "outputs": [named("b")]}))
    upsert(sim, table("b", related={"sinks": [named("c")]}))

    def edges(name, query):
        graph = ok(sim, "GET", f"/atlas/v2/lineage/{read(sim, name)['guid']}{query}")
        text = {guid: header["displayText"] for guid, header in graph["guidEntityMap"].items()}
        return sorted(text[link["fromEntityId"]] + text[link["toEntityId"]] for link in graph["relations"])

    assert edges("b", "") == edges("c", "?direction=INPUT") == ["ap", "bc", "pb"]
    assert edges("a", "?direction=OUTPUT&depth=1") == ["ap", "pb"]
    assert edges("a", "?direction=INPUT") == []
    assert edges("b", "/next?direction=OUTPUT") == ["bc"]
