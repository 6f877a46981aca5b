"""Labels, classifications, business metadata and search in the simulated Purview."""

import pytest

from tests.support.data_map import (
    add_table,
    add_term,
    by_name,
    entity,
    ok,
    read,
    refused,
    signed_in,
    switch,
    table,
    table_with_facts,
    upsert,
)

SEARCH = "/search/query"
RELATIONSHIP = "/atlas/v2/relationship"
EMAIL = {"typeName": "MICROSOFT.PERSONAL.EMAIL"}


@pytest.fixture
def path(sim):
    return table_with_facts(sim)


def hits(sim, **query):
    return [hit["qualifiedName"] for hit in ok(sim, "POST", SEARCH, query)["value"]]


def test_each_call_on_labels_gives_a_new_version(sim, path):
    ok(sim, "PUT", f"{path}/labels", ["a"])
    assert read(sim, "t")["lastModifiedTS"] == "2"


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


def test_references_at_both_ends_show_the_relationships_own_attributes(sim):
    first, second = ({"guid": add_table(sim, name)} for name in "ab")
    details = {"typeName": "direct_lineage_dataset_dataset", "attributes": {"columnMapping": "[]"}}
    ok(sim, "POST", RELATIONSHIP, details | {"end1": first, "end2": second})
    for name, end in (("a", "sinks"), ("b", "sources")):
        [reference] = read(sim, name)["relationshipAttributes"][end]
        assert reference["relationshipAttributes"] == details


def test_a_term_at_the_wrong_end_is_accepted_and_never_shown(sim):
    """As Atlas 2.1.0 does."""
    ends = {"end1": {"guid": add_table(sim, "t")}, "end2": {"guid": add_term(sim, "Revenue@Glossary")}}
    ok(sim, "POST", RELATIONSHIP, {"typeName": "AtlasGlossarySemanticAssignment", **ends})
    assert read(sim, "t")["relationshipAttributes"]["meanings"] == []
