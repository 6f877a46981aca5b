"""Labels, classifications, business metadata and search in the simulated Purview."""

import pytest

from tests.sandbox.purview_support import (
    BULK,
    TYPEDEFS,
    add_table,
    attribute,
    by_name,
    entity,
    ok,
    read,
    refused,
    signed_in,
    switch,
    table,
    upsert,
)

SEARCH = "/search/query"
RELATIONSHIP = "/atlas/v2/relationship"
EMAIL = {"typeName": "MICROSOFT.PERSONAL.EMAIL"}


@pytest.fixture
def path(sim):
    """The path of the table `t`, in an account with the business metadata group `facts`."""
    options = {"applicableEntityTypes": '["DataSet"]', "maxStrLength": "5"}
    group = {"name": "facts", "attributeDefs": [attribute(name, options=options) for name in "ab"]}
    ok(sim, "POST", TYPEDEFS, {"businessMetadataDefs": [group]})
    return f"/atlas/v2/entity/guid/{add_table(sim, 't', 'a')}"


def hits(sim, **query):
    return [hit["qualifiedName"] for hit in ok(sim, "POST", SEARCH, query)["value"]]


def test_put_adds_labels_post_replaces_them_and_delete_removes_them(sim, path):
    for method, sent, expected in (
        ("PUT", ["a"], ["a"]),
        ("PUT", ["b"], ["a", "b"]),
        ("POST", ["c", "d"], ["c", "d"]),
        ("DELETE", ["c", "z"], ["d"]),
    ):
        assert sim.call(method, f"{path}/labels", sent) == (204, None)
        assert read(sim, "t")["labels"] == expected
    assert read(sim, "t")["lastModifiedTS"] == "5"


@pytest.mark.parametrize("labels", [["é"], ["x" * 51], [str(n) for n in range(51)]])
def test_labels_are_few_short_and_ascii(sim, path, labels):
    assert refused(sim, "PUT", f"{path}/labels", labels) == "400-01A"


def test_a_classification_is_added_once_and_removed_once(sim, path):
    ok(sim, "POST", f"{path}/classifications", [EMAIL])
    both = {"classification": EMAIL, "entityGuids": [read(sim, name)["guid"] for name in ("t#a", "t")]}
    assert refused(sim, "POST", f"{BULK}/classification", both) == "400-01A"
    assert "classifications" not in read(sim, "t#a")
    assert ok(sim, "GET", f"{path}/classifications")["list"] == read(sim, "t")["classifications"]
    ok(sim, "DELETE", f"{path}/classification/{EMAIL['typeName']}")
    assert refused(sim, "DELETE", f"{path}/classification/{EMAIL['typeName']}") == "400-01A"


def test_business_metadata_is_merged_overwritten_checked_and_removed(sim, path):
    path += "/businessmetadata"
    ok(sim, "POST", path, {"facts": {"a": "1"}})
    ok(sim, "POST", f"{path}/facts", {"b": "2"})
    assert read(sim, "t")["businessAttributes"] == {"facts": {"a": "1", "b": "2"}}
    ok(sim, "POST", f"{path}?isOverwrite=true", {"facts": {"b": "3"}})
    assert read(sim, "t")["businessAttributes"] == {"facts": {"b": "3"}}
    assert refused(sim, "POST", path, {"facts": {"a": "too long"}}) == "400-01A"
    assert refused(sim, "POST", path, {"facts": {"c": "1"}}) == "400-01A"
    ok(sim, "DELETE", path, {"facts": {"b": "3"}})
    assert "businessAttributes" not in read(sim, "t")


def test_business_metadata_has_its_own_definition_call(sim, path):
    assert refused(sim, "GET", "/atlas/v2/types/typedef/name/facts") == "404-001"
    assert ok(sim, "GET", "/atlas/v2/types/businessmetadatadef/name/facts")["name"] == "facts"


@pytest.mark.parametrize(
    ("behavior", "expected"), [(None, {"a": "1"}), ("merge", {"a": "1", "b": "2"}), ("replace", {"b": "2"})]
)
def test_an_update_takes_business_attributes_only_when_told_how(sim, path, behavior, expected):
    upsert(sim, table("u", businessAttributes={"facts": {"a": "1"}}))
    query = f"businessAttributeUpdateBehavior={behavior}" if behavior else ""
    upsert(sim, table("u", businessAttributes={"facts": {"b": "2"}}), query=query)
    assert read(sim, "u")["businessAttributes"] == {"facts": expected}


def test_search_shows_the_past_until_the_lag_is_over(sim):
    add_table(sim, "old", "column")
    assert hits(sim) == []
    switch(sim, search_lag_seconds=0)
    assert hits(sim) == ["old"]
    switch(sim, search_lag_seconds=180)
    ok(sim, "DELETE", by_name("old"))
    add_table(sim, "new")
    assert hits(sim) == ["old"]
    switch(sim, search_lag_seconds=0)
    assert hits(sim) == ["new"]


def test_search_filters_combine_and_ignore_case(sim):
    switch(sim, search_lag_seconds=0)
    upsert(sim, table("x://a"), table("X://b"), query=f"collectionId={sim.collection_id}")
    upsert(sim, entity("Process", "x://p", {"description": "Nightly load"}))
    prefix = {"attributeName": "qualifiedName", "operator": "startswith", "attributeValue": "x://"}
    data_sets = {"entityType": "DataSet", "includeSubTypes": True}
    recent = {"attributeName": "updateTime", "operator": "timerange", "attributeValue": "LAST_24H"}
    assert hits(sim, filter={"and": [prefix, data_sets, recent]}) == ["x://a", "X://b"]
    assert hits(sim, filter={"or": [{"entityType": "DataSet"}, {"entityType": "Process"}]}) == ["x://p"]
    assert hits(sim, filter={"not": {"collectionId": sim.collection_id}}) == ["x://p"]
    assert hits(sim, keywords="nightly") == ["x://p"]
    assert hits(sim, orderby=[{"name": "DESC"}]) == ["x://p", "X://b", "x://a"]
    assert refused(sim, "POST", SEARCH, {"filter": {"colour": "red"}}) == "400-01A"


def test_a_continuation_token_pages_only_the_request_it_came_from(sim):
    switch(sim, search_lag_seconds=0)
    upsert(sim, *(table(str(number)) for number in range(60)))
    first = ok(sim, "POST", SEARCH, {"keywords": None})
    token = first["continuationToken"]
    last = ok(sim, "POST", SEARCH, {"keywords": None, "continuationToken": token})
    assert [hit["name"] for hit in first["value"] + last["value"]] == [str(number) for number in range(60)]
    assert (len(first["value"]), "continuationToken" in last) == (50, False)
    assert refused(sim, "POST", SEARCH, {"keywords": "1", "continuationToken": token}) == "400-01A"
    assert refused(sim, "POST", SEARCH, {"limit": 1001}) == "400-01A"
    old = signed_in(sim)("POST", f"/catalog/api{SEARCH}", json={"offset": 59}).json()
    assert [hit["name"] for hit in old["value"]] == ["59"]


def test_deleting_a_business_attribute_by_an_empty_value_keeps_the_others(sim, path):
    ok(sim, "POST", f"{path}/businessmetadata", {"facts": {"a": "1", "b": "2"}})
    reply = signed_in(sim)("DELETE", f"/datamap/api{path}/businessmetadata", json={"facts": {"a": ""}})
    assert reply.status_code == 204
    assert read(sim, "t")["businessAttributes"] == {"facts": {"b": "2"}}


def test_a_business_metadata_definition_can_gain_an_attribute_but_not_lose_one(sim, path):
    definition = "/atlas/v2/types/businessmetadatadef/name/facts"
    held = ok(sim, "GET", definition)["attributeDefs"]
    grown = {"name": "facts", "attributeDefs": [*held, attribute("c", options=held[0]["options"])]}
    ok(sim, "PUT", TYPEDEFS, {"businessMetadataDefs": [grown]})
    assert [item["name"] for item in ok(sim, "GET", definition)["attributeDefs"]] == ["a", "b", "c"]
    ok(sim, "POST", f"{path}/businessmetadata", {"facts": {"c": "1"}})
    assert refused(sim, "PUT", TYPEDEFS, {"businessMetadataDefs": [{"name": "facts", "attributeDefs": held}]})


def test_a_custom_classification_can_be_used_once_it_is_defined(sim, path):
    assert refused(sim, "POST", f"{path}/classifications", [{"typeName": "denodo_pii"}])
    ok(sim, "POST", TYPEDEFS, {"classificationDefs": [{"name": "denodo_pii"}]})
    assert ok(sim, "GET", "/atlas/v2/types/classificationdef/name/denodo_pii")["category"] == "CLASSIFICATION"
    ok(sim, "POST", f"{path}/classifications", [{"typeName": "denodo_pii"}])
    assert [found["typeName"] for found in read(sim, "t")["classifications"]] == ["denodo_pii"]


def test_a_term_is_assigned_once_and_only_from_the_first_end(sim, path):
    upsert(sim, entity("AtlasGlossaryTerm", "Revenue@Glossary"))
    term, asset = ({"guid": read(sim, name)["guid"]} for name in ("Revenue@Glossary", "t"))
    link = {"typeName": "AtlasGlossarySemanticAssignment", "end1": term, "end2": asset}
    assert refused(sim, "POST", RELATIONSHIP, link | {"end1": asset, "end2": term}) == "400-036"
    guid = ok(sim, "POST", RELATIONSHIP, link)["guid"]
    [meaning] = read(sim, "t")["relationshipAttributes"]["meanings"]
    assert (meaning["guid"], meaning["relationshipGuid"]) == (term["guid"], guid)
    assert refused(sim, "POST", RELATIONSHIP, link) == "409-004"


def test_references_at_both_ends_show_the_relationships_own_attributes(sim):
    first, second = ({"guid": add_table(sim, name)} for name in "ab")
    details = {"typeName": "direct_lineage_dataset_dataset", "attributes": {"columnMapping": "[]"}}
    ok(sim, "POST", RELATIONSHIP, details | {"end1": first, "end2": second})
    for name, end in (("a", "sinks"), ("b", "sources")):
        [reference] = read(sim, name)["relationshipAttributes"][end]
        assert reference["relationshipAttributes"] == details
