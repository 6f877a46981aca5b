"""Which old assets `adopt --retire` deletes, in which order, and why it keeps the others."""

from itertools import pairwise

import pytest

from bridge.model.curation import Relation
from bridge.model.entity import RelationshipType
from bridge.planning.adoption.matching import Matching, Pair
from bridge.planning.adoption.retirement import plan_retirement
from bridge.planning.change import Differ
from bridge.planning.existing import Vocabulary
from tests.support.values import LINEAGE, ORDERS, PREFIX, PURVIEW, REPORT, REPORT_ID, SALES, names, old_asset

HOLDS, NOT_CARRIED = "it holds an asset that stays", "not all of its curation is on its twin"
TYPES = {
    name: RelationshipType(name, (end, "back"), ("Asset", "Asset"), container_end, is_composition)
    for name, end, container_end, is_composition in [
        ("composition", "contents", "contents", True),
        ("aggregation", "contents", "contents", False),
        ("association", "contents", None, False),
        ("dataset_process_inputs", "inputs", "inputs", False),
    ]
}


def holding(target, type_name="composition", target_type="Denodo_view"):
    return Relation(type_name, TYPES[type_name].ends[0], target, target_type=target_type)


def retire(*going, in_place=(), unmatched=(), ambiguous=(), not_carried=()):
    pairs = [Pair(old, old.element, old in in_place, None) for old in (*going, *in_place)]
    matching = Matching(pairs, [(old, "a reason") for old in ambiguous], list(unmatched))
    differ = Differ(PREFIX, Vocabulary(PURVIEW))
    return plan_retirement(matching, lambda entity: entity.guid not in not_carried, TYPES, differ)


def outcome(plan):
    """The waves of deletions, and the reason for each matched asset that is kept."""
    return list(map(names, plan.deletion_waves)), {old.name: reason for old, reason in plan.kept}


DB, VIEW, COLUMN = old_asset("db", SALES), old_asset("view", REPORT), old_asset("column", REPORT_ID)
PROCESS, OTHER_VIEW = old_asset("process", LINEAGE), old_asset("other", ORDERS)


def test_children_go_before_their_parents_and_nothing_is_written():
    plan = retire(DB, VIEW, OTHER_VIEW, COLUMN, PROCESS)
    assert outcome(plan) == ([["process"], ["column"], ["other"], ["view"], ["db"]], {})
    assert plan.changes == ()


def test_contents_go_before_their_container_whatever_their_kinds():
    # In the manual's definition, a column owns its view.
    column_with_view = old_asset("column", REPORT_ID, relations=[holding("view")])
    assert outcome(retire(VIEW, column_with_view)) == ([["view"], ["column"]], {})


def test_an_asset_that_was_adopted_in_place_is_not_deleted():
    assert outcome(retire(OTHER_VIEW, in_place=[VIEW])) == ([["other"]], {})


@pytest.mark.parametrize(
    ("going", "staying", "kept"),
    [
        pytest.param([], {"unmatched": [COLUMN]}, {}, id="no twin"),
        pytest.param([], {"ambiguous": [COLUMN]}, {}, id="ambiguous"),
        pytest.param([], {"unmatched": [old_asset("column", "SALES/views/REPORT#id")]}, {}, id="in another case"),
        pytest.param([COLUMN], {"not_carried": ["column"]}, {"column": NOT_CARRIED}, id="curation was refused"),
    ],
)
def test_a_column_that_stays_keeps_its_view_and_its_database(going, staying, kept):
    plan = retire(DB, VIEW, OTHER_VIEW, *going, **staying)
    assert outcome(plan) == ([["other"]], {"db": HOLDS, "view": HOLDS, **kept})


def test_a_process_that_stays_keeps_nothing():
    assert outcome(retire(DB, VIEW, unmatched=[PROCESS])) == ([["view"], ["db"]], {})


@pytest.mark.parametrize(
    ("link", "is_kept"),
    [
        pytest.param(holding("stays", "composition", "azure_sql_table"), True, id="a composition"),
        pytest.param(holding("stays", "aggregation"), True, id="an aggregation of old assets"),
        pytest.param(holding("stays", "aggregation", "azure_sql_table"), False, id="an aggregation of other assets"),
        pytest.param(holding("stays", "association"), False, id="an association"),
        pytest.param(holding("stays", "dataset_process_inputs"), False, id="lineage"),
        pytest.param(Relation("composition", "back", "stays"), False, id="its own container"),
    ],
)
def test_a_link_keeps_an_asset_only_if_its_deletion_could_take_the_target_along(link, is_kept):
    plan = retire(old_asset("view", REPORT, relations=[link]))
    assert outcome(plan) == (([], {"view": HOLDS}) if is_kept else ([["view"]], {}))


def chain(*guids):
    """Views of which each contains the next. The last guid gets no view."""
    return [old_asset(guid, f"sales/views/{guid}", relations=[holding(held)]) for guid, held in pairwise(guids)]


def test_an_asset_is_kept_however_indirectly_it_holds_one_that_stays():
    assert outcome(retire(*chain("a", "b", "c", "stays"), VIEW)) == ([["view"]], dict.fromkeys("abc", HOLDS))


def test_assets_that_hold_each_other_are_kept_and_the_rest_go():
    plan = retire(*chain("a", "b", "a"), VIEW)
    assert outcome(plan) == ([["view"]], dict.fromkeys("ab", HOLDS))


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        pytest.param(VIEW, None, id="unchanged"),
        pytest.param(old_asset("curated", REPORT), "it was changed during the run", id="new curation"),
        pytest.param(
            old_asset("view", REPORT, relations=[Relation("new_type", "end", "table")]),
            "it was changed during the run",
            id="a link of a new type",
        ),
        pytest.param(old_asset("view", REPORT, relations=[holding("column")]), HOLDS, id="it still has contents"),
    ],
)
def test_an_asset_is_checked_again_just_before_its_deletion(current, expected):
    assert retire(VIEW, not_carried=["curated"]).reason_to_spare(current.entity) == expected


@pytest.mark.parametrize(("shape", "deleted"), [("flat", 1000), ("a chain that goes", 1000), ("a chain that stays", 0)])
def test_retiring_takes_steps_in_proportion_to_the_catalog(shape, deleted):
    """It counts the lookups of guids in sets and dictionaries, because a time would depend on the machine."""

    class Guid(str):
        lookups = 0

        def __str__(self):
            return self

        def __hash__(self):
            Guid.lookups += 1
            return super().__hash__()

    guids = [Guid(number) for number in range(1000)]
    if shape == "flat":
        going = [old_asset(guid, f"{REPORT}#{guid}") for guid in guids]
    else:
        going = [*chain(*guids), old_asset(guids[-1], REPORT)]
    Guid.lookups = 0
    plan = retire(*going, not_carried=guids[-1:] if shape == "a chain that stays" else ())
    assert len(plan.deletions) == deleted
    assert len(guids) <= Guid.lookups < 50 * len(guids)
