"""What an old asset offers its twin, what the twin takes of it, and what an undo takes off again."""

import pytest

from bridge.model.adoption import Carried
from bridge.model.curation import Curation, Relation
from bridge.model.entity import RelationshipType
from bridge.planning.adoption.carrying import offer, old_curation, stewards_text, take_off, with_additions
from tests.support.values import LINEAGE, ORDERS, ORDERS_ID, foreign, listed, mark, marks, stored

TEXT = "field userDescription"
ANN, BOB, CAT = ({"field owner": name} for name in ("ann", "bob", "cat"))
GOLD = {"label gold": "gold"}


def carried(**parts):
    return Carried("twin", **{name: Curation(marks(values)) for name, values in parts.items()})


def offering(values, **earlier):
    return Curation(marks(values)), carried(**earlier)


@pytest.mark.parametrize(
    ("description", "user_description", "expected"),
    [
        ("", "", None),
        ("Net & gross", "Net & gross", None),
        ("", "<div><p>Net &amp;  gross</p></div>", None),
        ("Ann's", "", "Ann's"),
        ("Net & gross", "<p>Ann's</p>", "<p>Ann's</p>"),
        ("Ann's", "<p>Ann's</p>", "<p>Ann's</p>"),
        ("Ann's", "Bob's", "Bob's\n\nAnn's"),
    ],
)
def test_a_stewards_text_is_what_either_description_says_beyond_denodos(description, user_description, expected):
    old = foreign("old", "Denodo_view", description=description, userDescription=user_description)
    assert stewards_text(old, "Net & gross") == expected


def test_an_old_asset_offers_its_curation_but_not_its_other_attributes():
    old = foreign("old", "Denodo_view", marked=GOLD, owner="ann", displayName="Orders", description="Ann's", added="x")
    assert listed(old_curation(old, None, {}, {})) == {**ANN, "field displayName": "Orders", TEXT: "Ann's", **GOLD}


@pytest.mark.parametrize(
    ("type_name", "end_types", "target", "expected"),
    [
        pytest.param("old_columns", ("Denodo_view", "Denodo_column"), "old", [], id="the old structure"),
        pytest.param("denodo_view_dependency", ("Denodo_view", "Denodo_view"), "old", [], id="an old dependency"),
        pytest.param("see_also", ("Denodo_view", "Denodo_view"), "old", ["twin"], id="to another old asset"),
        pytest.param("direct_lineage", ("DataSet", "DataSet"), "table", ["table"], id="to another tool's asset"),
    ],
)
def test_a_stewards_link_is_offered_and_leads_to_the_twin_if_there_is_one(type_name, end_types, target, expected):
    old = foreign("view", "Denodo_view", relations=[Relation(type_name, "to", target)])
    types = {type_name: RelationshipType(type_name, ("from", "to"), end_types, None, False)}
    assert [link.target for link in old_curation(old, None, types, {"old": "twin"}).values()] == expected


@pytest.mark.parametrize(("process_type", "is_offered"), [("Denodo_process", False), ("adf_copy_operation", True)])
def test_lineage_is_offered_unless_the_old_bridge_drew_it(process_type, is_offered):
    link = Relation("dataset_process_inputs", "inputToProcesses", "process", target_type=process_type)
    types = {
        link.type_name: RelationshipType(link.type_name, ("inputs", link.end), ("Process", "DataSet"), None, False)
    }
    offered = old_curation(foreign("view", "Denodo_view", relations=[link]), None, types, {})
    assert list(offered.values()) == ([link] if is_offered else [])


@pytest.mark.parametrize(
    ("offered", "twin", "expected"),
    [
        pytest.param(
            offering(ANN | GOLD), stored(ORDERS), {"edits": ANN | GOLD, "added": ANN | GOLD}, id="a bare twin"
        ),
        pytest.param(offering(ANN), stored(ORDERS, owner="ann"), {"edits": ANN}, id="the twin has it already"),
        pytest.param(
            offering(ANN | GOLD),
            stored(ORDERS, owner="bob"),
            {"edits": GOLD, "added": GOLD, "conflicts": ["owner"]},
            id="a steward gave the twin another value",
        ),
        pytest.param(
            offering({TEXT: "Ann's"}),
            stored(ORDERS, userDescription="Bob's"),
            {"conflicts": ["userDescription"]},
            id="a view's texts are not joined",
        ),
        pytest.param(
            offering({TEXT: "Ann's"}),
            stored(ORDERS_ID, description="Key", userDescription="Key"),
            {"edits": {TEXT: "Ann's"}, "added": {TEXT: "Ann's"}, "replaced": {TEXT: "Key"}},
            id="the bridge's own value gives way",
        ),
        pytest.param(
            offering(BOB, added=ANN, settled=ANN),
            stored(ORDERS, owner="ann"),
            {"edits": BOB, "added": BOB},
            id="the old asset was edited since the last run",
        ),
        pytest.param(
            offering(BOB, added=ANN, settled=ANN),
            stored(ORDERS, owner="cat"),
            {"added": ANN, "conflicts": ["owner"]},
            id="both were edited since the last run",
        ),
        pytest.param(
            offering({TEXT: "A"}),
            stored(LINEAGE, userDescription="A\n\nB"),
            {"edits": {TEXT: "A\n\nB"}},
            id="a process does not get a text twice",
        ),
    ],
)
def test_a_twin_takes_an_offer_wherever_no_steward_has_decided_otherwise(offered, twin, expected):
    merge = offer(*offered, twin)
    noted = with_additions(offered[1], merge.edits, twin)
    parts = {
        "edits": listed(merge.edits),
        "added": listed(noted.added),
        "replaced": listed(noted.replaced),
        "conflicts": [conflict.key for conflict in merge.conflicts],
    }
    assert {name: part for name, part in parts.items() if part} == expected


def test_a_process_gets_the_texts_of_all_old_processes_and_the_first_of_other_values():
    merge = offer(*offering({TEXT: "B", **BOB}), stored(LINEAGE, userDescription="A", owner="ann"))
    assert (listed(merge.edits), merge.conflicts) == ({TEXT: "A\n\nB"}, {mark("field owner"): "bob"})


@pytest.mark.parametrize("order", [1, -1])
def test_an_undo_unwinds_the_texts_of_several_old_processes_in_any_order(order):
    entries = [carried(added={TEXT: "A", **ANN}), carried(added={TEXT: "A\n\nB"}, replaced={TEXT: "A"})][::order]
    twin = stored(LINEAGE, userDescription="A\n\nB", owner="ann")
    assert listed(take_off(entries, twin)) == {TEXT: None, "field owner": None}


@pytest.mark.parametrize(
    ("entry", "twin", "expected"),
    [
        pytest.param(carried(added=GOLD), {"marked": GOLD}, {"label gold": None}, id="a label"),
        pytest.param(carried(added=ANN), {"owner": "ann"}, {"field owner": None}, id="a field"),
        pytest.param(carried(added=ANN, replaced=CAT), {"owner": "ann"}, CAT, id="a replaced value comes back"),
        pytest.param(carried(added=ANN, replaced=CAT), {"owner": "bob"}, {}, id="a steward changed it since"),
        pytest.param(carried(added=ANN, replaced=CAT), {}, {}, id="a steward removed it since"),
        pytest.param(carried(settled=GOLD), {"marked": GOLD}, {}, id="the twin had it before"),
    ],
)
def test_an_undo_takes_off_only_what_was_added_and_is_unchanged(entry, twin, expected):
    assert listed(take_off([entry], stored(ORDERS, **twin))) == expected


def test_a_missing_twin_gets_no_edits():
    assert take_off([carried(added=GOLD)], None) == {}
