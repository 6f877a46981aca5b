"""Curation as a value: how it compares, merges and reads, and the form in which the journal stores it."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.model.curation import Classification, Contact, Curation, Mark, MarkKind, Relation, is_same
from bridge.model.stored_curation import load_curation, store_curation
from tests.support.values import listed, mark, marks, term

LINK = Relation("direct_lineage", "sinks", "g1", {"columnMapping": "[]"}, target_name="Orders table")
TERM = Relation("AtlasGlossarySemanticAssignment", "meanings", "t1", {"steward": "ann"}, target_name="Revenue")


def curation(values):
    return Curation(marks(values))


@pytest.mark.parametrize(
    ("name", "first", "second", "expected"),
    [
        ("field owner", "ann", "ann", True),
        ("field owner", "ann", "Ann", False),
        ("field owner", None, "", False),
        ("custom team", "red", "blue", False),
        ("attribute Denodo.Stage", "Gold", "Silver", False),
        ("label gold", "gold", "GOLD", True),
        ("label gold", "gold", None, False),
        ("label gold", None, "gold", False),
        ("label gold", None, None, True),
        ("contact Owner:ann", Contact("ann"), Contact("ann", "Mornings"), True),
        ("classification A", Classification("A", {}), Classification("A", {"propagate": True}), True),
        ("term t1", term("t1"), TERM, True),
    ],
)
def test_fields_and_attributes_compare_by_value_and_other_marks_by_presence(name, first, second, expected):
    assert is_same(mark(name), first, second) is expected


@pytest.mark.parametrize(
    ("first", "second", "are_equal"),
    [
        ({"label a": "a", "label b": "b"}, {"label b": "b", "label a": "a"}, True),
        ({"label a": "a"}, {"label a": "a", "label b": "b"}, False),
        ({"field owner": "ann"}, {"field owner": "bob"}, False),
        ({"field owner": "ann"}, {"custom owner": "ann"}, False),
        ({"term t1": TERM}, {"term t1": replace(TERM, target_name="Income", guid="r2")}, True),
        ({"term t1": TERM}, {"term t1": replace(TERM, attributes={})}, False),
    ],
)
def test_two_curations_are_equal_if_they_hold_the_same(first, second, are_equal):
    assert (curation(first) == curation(second)) is are_equal


def test_a_merge_has_the_marks_of_both_and_the_second_value_and_changes_neither():
    first, second = {"label a": "a", "field owner": "ann"}, {"label b": "b", "field owner": "bob"}
    left, right = curation(first), curation(second)
    assert listed(left | right) == {"label a": "a", "label b": "b", "field owner": "bob"}
    assert (listed(left), listed(right)) == (first, second)


def test_marks_can_be_left_out_by_name_or_by_value():
    both = curation({"label a": "a", "field owner": "ann"})
    assert listed(both.without(curation({"field owner": "bob"}))) == {"label a": "a"}
    assert listed(both.where(lambda _, value: value == "ann")) == {"field owner": "ann"}


def test_a_curation_keeps_its_values_when_its_source_changes():
    source = marks({"label a": "a"})
    copied = Curation(source)
    source.clear()
    assert listed(copied) == {"label a": "a"}


@pytest.mark.parametrize(
    ("name", "value", "line", "title"),
    [
        ("label gold", "Gold", "label: Gold", "label gold"),
        ("classification Secret", Classification("Secret", {}), "classification: Secret", "classification Secret"),
        ("term t1", TERM, "term: Revenue", "term t1"),
        ("term t1", term("t1"), "term: t1", "term t1"),
        ("contact Owner:ann", Contact("Ann", "Mornings"), "Owner: Ann (Mornings)", "contact Owner:ann"),
        ("attribute Denodo.Stage", "Gold", "Denodo.Stage: Gold", "managed attribute Denodo.Stage"),
        ("custom team", "red", "team: red", "custom attribute team"),
        ("field owner", "ann", "owner: ann", "owner"),
        ("field userDescription", "Net of tax", "userDescription: Net of tax", "description"),
        ("link direct_lineage sinks g1", LINK, "link (sinks): Orders table", "link direct_lineage"),
    ],
)
def test_each_mark_has_a_line_for_lists_and_a_title_for_sentences(name, value, line, title):
    assert (curation({name: value}).describe(), mark(name).title) == ([line], title)


@pytest.mark.parametrize(
    ("name", "value", "in_journal"),
    [
        ("field userDescription", "Net of tax", '{"field userDescription": "Net of tax"}'),
        ("label gold", "Gold", '{"label gold": "Gold"}'),
        ("custom cost centre", "7", '{"custom cost centre": "7"}'),
        ("attribute Data quality.Scores", [1, 2], '{"attribute Data quality.Scores": [1, 2]}'),
        ("contact Owner:ann", Contact("Ann"), '{"contact Owner:ann": {"id": "Ann", "info": null}}'),
        ("contact Owner:ann", Contact("Ann", "HR"), '{"contact Owner:ann": {"id": "Ann", "info": "HR"}}'),
        (
            "classification Secret",
            Classification("Secret", {"propagate": False}),
            '{"classification Secret": {"typeName": "Secret", "propagate": false}}',
        ),
        ("term t1", TERM, '{"link AtlasGlossarySemanticAssignment meanings t1": {"steward": "ann"}}'),
        ("link direct_lineage sinks g1", LINK, '{"link direct_lineage sinks g1": {"columnMapping": "[]"}}'),
    ],
)
def test_the_journals_format_does_not_change(name, value, in_journal):
    assert store_curation(curation({name: value})) == json.loads(in_journal)
    assert listed(load_curation(json.loads(in_journal))) == {name: value}


TEXTS = st.text(' :.aé"', max_size=5)
WORDS = st.sampled_from(["sinks", "meanings", "g1"])
VALUES = TEXTS | st.integers() | st.booleans() | st.lists(TEXTS, max_size=2)
DETAILS = st.dictionaries(TEXTS, VALUES | st.none(), max_size=2)
PLAIN_KINDS = st.sampled_from([MarkKind.LABEL, MarkKind.FIELD, MarkKind.CUSTOM, MarkKind.ATTRIBUTE])
MARKS = st.one_of(
    st.tuples(st.builds(Mark, PLAIN_KINDS, TEXTS), VALUES),
    st.builds(Contact, TEXTS, st.none() | TEXTS).map(lambda contact: (mark(f"contact Owner:{contact.id}"), contact)),
    st.builds(Classification, TEXTS, DETAILS).map(lambda value: (mark(f"classification {value.name}"), value)),
    st.builds(Relation, TEXTS, WORDS, WORDS, DETAILS).map(lambda link: (link.mark, link)),
)


@settings(max_examples=60)
@given(st.lists(MARKS, max_size=5).map(Curation))
def test_any_curation_comes_back_from_json_as_it_was(original):
    assert load_curation(json.loads(json.dumps(store_curation(original)))) == original
