"""Each row of the table in marks.py, and what the catalog's capabilities and limits add to it."""

import json

import pytest

from bridge.model.asset import Given, Marks
from bridge.model.curation import Classification, Contact, MarkKind
from bridge.planning.existing import Vocabulary
from bridge.planning.marks import Step, edit_steps, is_inline, mark_steps
from tests.support.values import ATLAS, ORDERS, PURVIEW, listed, mark, marks, stored, term

STAGE = "attribute Denodo.Stage"
PII, GOLD, SILVER, BRONZE = {"label pii": "pii"}, {STAGE: "Gold"}, {STAGE: "Silver"}, {STAGE: "Bronze"}
PII_RECORD = {"label": {"pii": ""}}
GOLD_RECORD = {"attribute": {"Denodo.Stage": "6249df4367d0"}}
SILVER_RECORD = {"attribute": {"Denodo.Stage": "a0b43df06f52"}}
BOTH_RECORD = {"attribute": {"Denodo.Stage": "6249df4367d0 a0b43df06f52"}}


def plan(wanted, present=None, record=None, *, undecided=(), capabilities=PURVIEW, terms=None):
    given = {key: Given(text, "a rule") for key, text in marks(wanted).items()}
    entity = stored(ORDERS, marked=present, appliedMarks=record and json.dumps(record))
    vocabulary = Vocabulary(capabilities, terms or {}, {"Denodo.Stage": 6})
    return mark_steps(Marks(given, frozenset(undecided)), entity, vocabulary)


def outcome(planned):
    """The marks to write, of which None is a removal, and the new record."""
    return listed({step.mark: step.after for step in planned.steps}), planned.record and json.loads(planned.record)


@pytest.mark.parametrize(
    ("wanted", "present", "record", "steps", "new_record"),
    [
        pytest.param(PII, {}, None, PII, PII_RECORD, id="new: apply it"),
        pytest.param(PII, {}, PII_RECORD, PII, PII_RECORD, id="a steward removed it: put it back"),
        pytest.param(PII, PII, PII_RECORD, {}, PII_RECORD, id="applied already"),
        pytest.param(PII, PII, None, {}, None, id="a steward set it first: leave it"),
        pytest.param({}, PII, PII_RECORD, {"label pii": None}, PII_RECORD, id="unwanted: remove it, but remember it"),
        pytest.param({}, {}, PII_RECORD, {}, None, id="removed: forget it"),
        pytest.param({}, PII, None, {}, None, id="a steward's own"),
        pytest.param(GOLD, {}, None, GOLD, GOLD_RECORD, id="a new value"),
        pytest.param(GOLD, GOLD, GOLD_RECORD, {}, GOLD_RECORD, id="the same value"),
        pytest.param(SILVER, GOLD, GOLD_RECORD, SILVER, SILVER_RECORD, id="the rule's value changed"),
        pytest.param(GOLD, BRONZE, None, {}, None, id="a steward set a value first"),
        pytest.param(GOLD, BRONZE, GOLD_RECORD, {}, None, id="a steward changed a wanted value: forget it"),
        pytest.param({}, BRONZE, GOLD_RECORD, {}, None, id="a steward changed an unwanted value: forget it"),
        pytest.param({}, GOLD, GOLD_RECORD, {STAGE: None}, GOLD_RECORD, id="an unwanted value"),
    ],
)
def test_the_bridge_changes_only_the_marks_that_it_applied(wanted, present, record, steps, new_record):
    assert outcome(plan(wanted, present, record)) == (steps, new_record)


@pytest.mark.parametrize(
    ("present", "record", "steps", "new_record"),
    [
        pytest.param(GOLD, GOLD_RECORD, SILVER, BOTH_RECORD, id="first sync"),
        pytest.param(GOLD, BOTH_RECORD, SILVER, BOTH_RECORD, id="cut off before the value was written"),
        pytest.param(SILVER, BOTH_RECORD, {}, SILVER_RECORD, id="after the value was written"),
    ],
)
def test_a_value_that_is_replaced_in_its_own_call_has_both_seals_meanwhile(present, record, steps, new_record):
    assert outcome(plan(SILVER, present, record, capabilities=ATLAS)) == (steps, new_record)


def test_a_contact_leaves_the_record_in_the_write_that_removes_it():
    planned = plan({}, {"contact Owner:ann": Contact("ann")}, {"contact": {"Owner:ann": ""}})
    assert outcome(planned) == ({"contact Owner:ann": None}, None)


@pytest.mark.parametrize(
    ("wanted", "present", "record", "undecided", "steps"),
    [
        pytest.param({}, PII, PII_RECORD, MarkKind.LABEL, {}, id="no removal"),
        pytest.param(SILVER, GOLD, GOLD_RECORD, MarkKind.ATTRIBUTE, {}, id="no replacement"),
        pytest.param(PII, {}, PII_RECORD, MarkKind.LABEL, PII, id="an addition"),
        pytest.param({}, PII, PII_RECORD, MarkKind.TERM, {"label pii": None}, id="another kind"),
    ],
)
def test_unread_tags_withdraw_nothing_that_may_depend_on_them(wanted, present, record, undecided, steps):
    assert outcome(plan(wanted, present, record, undecided=[undecided])) == (steps, record)


@pytest.mark.parametrize(
    ("terms", "steps"),
    [
        pytest.param({"Personal@Glossary": "t1"}, {}, id="the same term"),
        pytest.param({"Personal@Glossary": "t2"}, {"term t1": None, "term t2": term("t2")}, id="another term"),
        pytest.param({}, {"term t1": None}, id="no such term"),
        pytest.param({"Personal@Glossary": None}, {}, id="the lookup failed"),
    ],
)
def test_a_term_is_assigned_by_its_guid(terms, steps):
    wanted = {"term Personal@Glossary": "Personal@Glossary"}
    assert outcome(plan(wanted, {"term t1": term("t1")}, {"term": {"t1": ""}}, terms=terms))[0] == steps


@pytest.mark.parametrize(
    ("name", "text", "capabilities", "expected"),
    [
        ("classification Secret", "Secret", PURVIEW, [Classification("Secret", {"propagate": False})]),
        ("contact Owner:ann", "ann", PURVIEW, [Contact("ann")]),
        ("contact Owner:ann", "ann", ATLAS, []),
        (STAGE, "Platinum", PURVIEW, ["Platin"]),
    ],
)
def test_a_mark_is_made_fit_for_the_catalog(name, text, capabilities, expected):
    assert [step.after for step in plan({name: text}, capabilities=capabilities).steps] == expected


def labels(count):
    return {f"label l{number}": f"l{number}" for number in range(count)}


def contacts(role, count):
    return {f"contact {role}:p{number}": Contact(f"p{number}") for number in range(count)}


@pytest.mark.parametrize(
    ("name", "present", "record", "fits"),
    [
        pytest.param("label new", labels(49), None, True, id="the 50th label"),
        pytest.param("label new", labels(50), None, False, id="the 51st label"),
        pytest.param("label new", labels(50), {"label": {"l0": ""}}, True, id="a removal makes room"),
        pytest.param("contact Owner:new", contacts("Owner", 19), None, True, id="the 20th owner"),
        pytest.param("contact Owner:new", contacts("Owner", 20), None, False, id="the 21st owner"),
        pytest.param("contact Owner:new", contacts("Expert", 20), None, True, id="each role has its own limit"),
    ],
)
def test_a_mark_over_the_limit_is_reported_and_not_applied(name, present, record, fits):
    planned = plan({name: "new"}, present, record)
    assert (name in outcome(planned)[0], planned.no_room) == ((True, ()) if fits else (False, ("new",)))


@pytest.mark.parametrize(
    ("name", "after", "expected"),
    [
        ("field owner", "ann", []),
        ("field owner", "bob", [("ann", "bob")]),
        ("field owner", None, [("ann", None)]),
        ("label pii", "PII", []),
        ("label raw", "raw", [(None, "raw")]),
        ("label raw", None, []),
    ],
)
def test_an_edit_for_the_stewards_takes_a_step_only_if_it_changes_something(name, after, expected):
    steps = edit_steps(marks({name: after}), stored(ORDERS, marked=PII, owner="ann"))
    assert steps == tuple(Step(mark(name), *values, for_stewards=True) for values in expected)


@pytest.mark.parametrize(
    ("step", "in_creation", "in_purview_update", "in_atlas_update"),
    [
        (Step(mark("label pii"), None, "pii"), True, False, False),
        (Step(mark("classification Secret"), None, Classification("Secret", {})), True, False, False),
        (Step(mark("term t1"), None, term("t1")), True, False, False),
        (Step(mark("link type end g1"), None, "g1"), False, False, False),
        (Step(mark("field owner"), None, "ann"), True, True, True),
        (Step(mark("custom team"), None, "red"), True, True, True),
        (Step(mark("contact Owner:ann"), None, Contact("ann")), True, True, True),
        (Step(mark(STAGE), None, "Gold"), True, True, False),
        (Step(mark(STAGE), "Gold", None), True, False, False),
        (Step(mark(STAGE), None, "Gold", for_stewards=True), True, False, False),
    ],
)
def test_an_upsert_carries_only_the_steps_that_the_catalog_takes_there(
    step, in_creation, in_purview_update, in_atlas_update
):
    assert is_inline(step, PURVIEW, creating=True) is in_creation
    assert is_inline(step, PURVIEW, creating=False) is in_purview_update
    assert is_inline(step, ATLAS, creating=False) is in_atlas_update
