"""Each row of the table in restore.py: from archived entities and what the catalog has now to the exact plan."""

import pytest

from bridge.model.curation import Classification, Contact, Relation
from bridge.model.entity import RelationshipType
from bridge.model.errors import Rejected
from bridge.planning.existing import Vocabulary
from bridge.planning.restore import Surroundings, plan_restore
from bridge.planning.survivors import Survivors
from tests.support.values import (
    CATALOG,
    LINEAGE,
    ORDERS,
    ORDERS_ID,
    PREFIX,
    PURVIEW,
    REPORT,
    REPORT_ID,
    SALES,
    asset_id,
    catalog,
    creations,
    foreign,
    mapping,
    mark,
    names,
    process,
    qualified,
    short_name,
    stored,
    term,
    updates,
)

TODAY = "2026-01-14T02:00:00+00:00"
DATABASE = stored(SALES)
GLOSSARY_TERM = foreign("t1", "AtlasGlossaryTerm")
OLD_COLUMNS = RelationshipType("old_columns", ("columns", "view"), ("Denodo_view", "Denodo_column"), "columns", True)


def restore(chosen, present, *, before=(), undefined=(), lost=()):
    """`before` are the archived entities that an earlier restore brought back."""
    archived = [*chosen, *before]
    survivors = Survivors(archived, {entity.guid: entity.id for entity in archived})
    survivors.add(present)
    types = {OLD_COLUMNS.name: OLD_COLUMNS}
    surroundings = Surroundings(survivors, Vocabulary(PURVIEW), types, set(map(mark, undefined)), set(lost))
    return plan_restore(chosen, before, surroundings, PREFIX, TODAY)


def warnings(plan):
    return [(warning.code, warning.asset) for warning in plan.warnings]


# The entity is missing


def test_a_missing_view_comes_back_with_all_that_it_had_but_the_time_when_it_became_obsolete():
    marked = {
        "label pii": "PII",
        "classification Secret": Classification("Secret", {"propagate": True}),
        "term t1": term("t1"),
        "contact Owner:ann": Contact("ann", "Mornings"),
        "attribute Denodo.Stage": "Gold",
        "custom team": "red",
    }
    attributes = {"owner": "ann", "appliedMarks": '{"label":{"pii":""}}'}
    link = Relation("direct_lineage", "sinks", "table", {"columnMapping": "[]"})
    old = stored(ORDERS, marked=marked, relations=[link], collection="finance", obsoleteSince="2026", **attributes)
    plan = restore([old], [DATABASE, GLOSSARY_TERM, foreign("table")])
    assert creations(plan) == {
        ORDERS: {
            "qualifiedName": qualified(ORDERS),
            "name": "orders",
            "vdbName": SALES,
            "viewType": "base",
            "restoredAt": TODAY,
            "db": [SALES],
            "link direct_lineage sinks table": link,
            **attributes,
            **marked,
        }
    }
    assert ([change.collection for change in plan.changes], plan.ids) == (["finance"], {ORDERS: asset_id(ORDERS)})
    assert (plan.warnings, any(plan.owed.values()), plan.deletions) == ((), False, ())


def test_entities_that_come_back_together_are_linked_to_each_other_and_to_survivors():
    report = stored(REPORT, links={"dependencies": [ORDERS], "columns": [REPORT_ID], "outputFromProcesses": [LINEAGE]})
    chosen = [process(LINEAGE, [ORDERS], [REPORT]), stored(REPORT_ID), report]
    plan = restore(chosen, [DATABASE, stored(ORDERS)])
    assert [(short_name(change.asset.id), change.links) for change in plan.changes] == [
        (REPORT, {"db": (SALES,), "dependencies": (ORDERS,)}),
        (REPORT_ID, {"view": (asset_id(REPORT),)}),
        (LINEAGE, {"inputs": (ORDERS,), "outputs": (asset_id(REPORT),)}),
    ]


def test_an_entity_that_was_never_deleted_is_left_alone():
    assert restore([stored(ORDERS, owner="ann")], [DATABASE, stored(ORDERS)]).changes == ()


def test_a_link_to_something_that_is_gone_is_reported_and_left_out():
    plan = restore([stored(ORDERS, relations=[term("t1")])], [DATABASE])
    assert [change.steps for change in plan.changes] == [()]
    assert warnings(plan) == [("link_not_restored", qualified(ORDERS))]


def test_a_column_whose_view_is_gone_is_rejected():
    with pytest.raises(Rejected, match="restore that first") as raised:
        restore([stored(ORDERS_ID)], [DATABASE])
    assert raised.value.code == "parent_missing"


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("classification Secret", Classification("Secret", {}), "classification_not_restored"),
        ("attribute Denodo.Stage", "Gold", "attribute_not_restored"),
    ],
)
@pytest.mark.parametrize("successors", [[], [stored(ORDERS, guid="new")]], ids=["missing", "with a successor"])
def test_a_mark_without_a_definition_is_reported_and_left_for_a_later_restore(name, value, code, successors):
    old = stored(ORDERS, marked={name: value, "label gold": "gold"})
    plan = restore([old], [DATABASE, *successors], undefined=[name])
    assert [step.mark for change in plan.changes for step in change.steps] == [mark("label gold")]
    assert (warnings(plan), list(map(len, plan.owed.values()))) == ([(code, qualified(ORDERS))], [1])


@pytest.mark.parametrize(
    ("present", "expected", "place"),
    [([DATABASE], "main", 'the collection "main"'), ([], None, "the root collection")],
)
def test_assets_of_a_lost_collection_go_to_their_parents_with_one_warning(present, expected, place):
    chosen = [stored(ORDERS, collection="lost", links={"db": names(present)}), stored(ORDERS_ID, collection="lost")]
    plan = restore(chosen, present, lost=["lost"])
    assert [change.collection for change in plan.changes] == [expected, expected]
    assert warnings(plan) == [("collection_missing", None)]
    assert f'"lost" is gone, so its assets go to {place}.' in plan.warnings[0].message


def test_a_column_follows_a_view_that_was_renamed_since():
    plan = restore([stored(ORDERS_ID)], [DATABASE, stored("sales/views/purchases", guid=ORDERS)])
    (change,) = plan.changes
    assert change.attributes["qualifiedName"] == "denodo://prod/sales/views/purchases#id"
    assert (change.links, plan.ids) == ({"view": (ORDERS,)}, {ORDERS_ID: asset_id("sales/views/purchases#id")})


# The entity has a successor


@pytest.mark.parametrize(
    ("name", "archived", "successor", "expected"),
    [
        pytest.param(ORDERS, {"owner": "ann"}, {}, {"field owner": "ann"}, id="a field"),
        pytest.param(ORDERS, {"owner": "ann"}, {"owner": "bob"}, None, id="newer curation wins"),
        pytest.param(ORDERS, {"relations": [term("t1")]}, {}, {"term t1": term("t1")}, id="a term"),
        pytest.param(
            ORDERS,
            {"marked": {"label gold": "gold", "label raw": "raw"}},
            {"marked": {"label gold": "gold", "label new": "new"}},
            {"label raw": "raw"},
            id="labels add up",
        ),
        pytest.param(ORDERS, {"folder": "/old", "description": "Old"}, {}, None, id="not the bridge's fields"),
        pytest.param(ORDERS, {"links": {"dependencies": [REPORT]}}, {}, None, id="not the bridge's links"),
        pytest.param(
            ORDERS,
            {"marked": {"label pii": "pii"}, "appliedMarks": '{"label":{"pii":""}}'},
            {},
            None,
            id="not the bridge's labels",
        ),
        pytest.param(
            ORDERS,
            {"marked": {"attribute Denodo.Stage": "Bronze"}},
            {
                "marked": {"attribute Denodo.Stage": "Gold"},
                "appliedMarks": '{"attribute":{"Denodo.Stage":"6249df4367d0"}}',
            },
            {"attribute Denodo.Stage": "Bronze", "appliedMarks": None},
            id="a steward's value replaces a rule's",
        ),
        pytest.param(
            ORDERS_ID,
            {"userDescription": "Ann's"},
            {"description": "Key", "userDescription": "Key"},
            {"field userDescription": "Ann's"},
            id="a steward's description replaces Denodo's",
        ),
    ],
)
def test_a_successor_gets_the_stewards_part_where_it_has_nothing_from_a_steward(name, archived, successor, expected):
    present = catalog(stored(name, **successor), GLOSSARY_TERM)
    plan = restore([stored(name, guid="old", **archived)], present)
    assert (creations(plan), updates(plan)) == ({}, {name: expected} if expected else {})
    assert plan.ids == {"old": asset_id(name)}


# The entity was restored before


def restored(name):
    return stored(name, guid="restored", restoredAt="2026-01-01")


def test_a_second_restore_does_not_bring_back_what_a_steward_has_removed_since():
    old = stored(ORDERS, owner="ann")
    assert restore([old], [DATABASE, restored(ORDERS)], before=[old]).changes == ()


def test_an_entity_that_was_restored_before_only_gets_its_links_to_what_comes_back_now():
    old_report = stored(REPORT, owner="ann", links={"dependencies": [ORDERS]}, relations=[term("t1")])
    plan = restore([stored(ORDERS)], [DATABASE, GLOSSARY_TERM, restored(REPORT)], before=[old_report])
    assert (list(creations(plan)), updates(plan)) == ([ORDERS], {"restored": {"dependencies": [asset_id(ORDERS)]}})


def test_an_entity_that_was_restored_and_is_missing_again_comes_back():
    assert list(creations(restore([stored(ORDERS)], [DATABASE], before=[stored(ORDERS)]))) == [ORDERS]


# A sync has made the parent again


@pytest.mark.parametrize(
    ("successor", "attributes", "expected"),
    [
        pytest.param(stored(ORDERS, guid="new"), {}, [], id="a plain column"),
        pytest.param(stored(ORDERS, guid="new"), {"owner": "ann"}, [ORDERS_ID], id="a curated column"),
        pytest.param(restored(ORDERS), {}, [ORDERS_ID], id="a restore made the view, not a sync"),
    ],
)
def test_a_column_that_the_new_view_lacks_comes_back_only_for_its_curation(successor, attributes, expected):
    plan = restore([stored(ORDERS), stored(ORDERS_ID, **attributes)], [DATABASE, successor])
    assert list(creations(plan)) == expected


def test_a_view_that_the_new_database_lacks_comes_back_for_the_curation_on_its_column():
    chosen = [DATABASE, stored(ORDERS), stored(ORDERS_ID, owner="ann"), stored(REPORT), stored(REPORT_ID)]
    assert list(creations(restore(chosen, [stored("server"), stored(SALES, guid="new")]))) == [ORDERS, ORDERS_ID]


# Lineage that a steward drew

STAFF = "sales/views/staff"


def test_a_view_that_a_steward_had_made_an_input_gets_that_link_back_as_theirs():
    link = Relation("dataset_process_inputs", "inputToProcesses", LINEAGE)
    plan = restore([stored(STAFF, relations=[link])], CATALOG)
    assert (creations(plan)[STAFF][f"link dataset_process_inputs inputToProcesses {LINEAGE}"], updates(plan)) == (
        link,
        {},
    )


def test_a_view_that_a_sync_had_made_an_input_gets_that_link_back_as_the_bridges():
    old = stored(STAFF, links={"inputToProcesses": [LINEAGE], "used_by": [REPORT]})
    assert updates(restore([old], CATALOG)) == {
        LINEAGE: {"inputs": [asset_id(STAFF), ORDERS]},
        REPORT: {"dependencies": [asset_id(STAFF), ORDERS]},
    }


def test_a_new_process_gets_the_input_and_the_mapping_that_a_steward_drew_on_the_old_one():
    old = process(LINEAGE, [ORDERS], [REPORT], guid="old", drawn=[STAFF], columnMapping=mapping(STAFF, REPORT))
    assert updates(restore([old], catalog(stored(STAFF)))) == {
        LINEAGE: {
            f"link dataset_process_inputs inputs {STAFF}": Relation("dataset_process_inputs", "inputs", STAFF),
            "field columnMapping": f"{mapping(ORDERS, REPORT)[:-1]},{mapping(STAFF, REPORT)[1:]}",
        }
    }


# Retired assets of Denodo's own bridge

OLD_VIEW = foreign("old-view", "Denodo_view", name="orders")
OLD_COLUMN = foreign("old-column", "Denodo_column", relations=[Relation("old_columns", "view", "old-view")])


def test_a_retired_asset_comes_back_in_its_container_without_the_bridges_attributes():
    assert creations(restore([OLD_COLUMN, OLD_VIEW], [])) == {
        "old-view": {"qualifiedName": "old-view", "name": "orders"},
        "old-column": {"qualifiedName": "old-column", "view": [OLD_VIEW.id]},
    }


def test_a_retired_asset_whose_container_is_gone_is_left_for_a_later_restore():
    plan = restore([OLD_COLUMN, stored(ORDERS)], [stored("sales")])
    assert (warnings(plan), list(plan.ids)) == ([("link_not_restored", "old-column")], [ORDERS])
