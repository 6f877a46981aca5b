"""Each row of the table in orphans.py: what becomes of an entity for which Denodo calls for no asset."""

import pytest

from bridge.model.policy import DeletionPolicy
from tests.support.values import (
    DENODO,
    ORDERS,
    ORDERS_VIEW,
    REPORT,
    REPORT_VIEW,
    catalog,
    database,
    estate,
    excluding,
    names,
    process,
    stored,
    sync_plan,
    updates,
    view,
)

OLD, OLD_ID, PLACED_BY = "sales/views/old", "sales/views/old#id", "sales/associations/placed_by"
TODAY, A_WEEK_AGO = "2026-01-14T02:00:00+00:00", "2026-01-07T02:00:00+00:00"
STAMPED = {"obsoleteSince": TODAY}
HIDING = estate(database(ORDERS_VIEW, REPORT_VIEW, complete=False, associations_complete=False))
EXCLUDING_OLD = {"given": estate(database(ORDERS_VIEW, REPORT_VIEW, view("old"))), "filters": excluding(view="old")}


def plan(*entities, given=DENODO, **options):
    return sync_plan(given, catalog(*entities), **options)


def decisions(planned):
    """Each orphan is `due`, `waiting` (obsolete, but not due), `stale` or `retained`."""
    waiting = [entity for entity in planned.obsolete if entity not in planned.due]
    groups = {"due": planned.due, "waiting": waiting, "stale": planned.stale, "retained": planned.retained}
    return {entity.guid: decision for decision, entities in groups.items() for entity in entities}


@pytest.mark.parametrize(
    ("attributes", "options", "expected"),
    [
        pytest.param({}, {}, "due", id="gone"),
        pytest.param({}, {"onObsolete": "keep"}, "waiting", id="gone and kept"),
        pytest.param({}, {"graceDays": 7}, "waiting", id="gone and in its grace period"),
        pytest.param({"keptBy": "adopt"}, {}, "retained", id="kept by an adoption"),
        pytest.param({"keptBy": "adopt"}, {"prune": True}, "retained", id="kept by an adoption, and pruned"),
        pytest.param({}, {"given": HIDING}, "retained", id="hidden"),
        pytest.param({}, {"given": HIDING, "prune": True}, "retained", id="hidden and pruned"),
        pytest.param({}, EXCLUDING_OLD, "retained", id="excluded"),
        pytest.param({}, EXCLUDING_OLD | {"prune": True}, "due", id="excluded and pruned"),
        pytest.param({"restoredAt": TODAY}, {}, "retained", id="restored"),
        pytest.param({"restoredAt": TODAY}, {"prune": True}, "due", id="restored and pruned"),
    ],
)
def test_a_view_and_its_column_are_deleted_only_if_they_are_gone_and_nothing_keeps_them(attributes, options, expected):
    planned = plan(stored(OLD, **attributes), stored(OLD_ID, **attributes), **options)
    assert decisions(planned) == {OLD: expected, OLD_ID: expected}
    assert names(planned.deletions) == ([OLD_ID, OLD] if expected == "due" else [])


@pytest.mark.parametrize(
    ("since", "expected", "write"),
    [
        pytest.param(None, "waiting", STAMPED, id="first missed now"),
        pytest.param("2026-01-07T02:00:01+00:00", "waiting", None, id="a second short"),
        pytest.param(A_WEEK_AGO, "due", None, id="exactly over"),
        pytest.param("2026-01-07T02:00:00", "due", None, id="no zone means UTC"),
        pytest.param("2026-01-07T02:00:00-01:00", "waiting", None, id="another zone"),
        pytest.param("last year", "waiting", STAMPED, id="a spoiled time starts anew"),
    ],
)
def test_a_grace_period_runs_from_the_time_on_the_asset(since, expected, write):
    planned = plan(stored(OLD, obsoleteSince=since), graceDays=7)
    assert (decisions(planned), updates(planned)) == ({OLD: expected}, {OLD: write} if write else {})


@pytest.mark.parametrize(
    ("attributes", "options", "is_cleared"),
    [
        pytest.param({}, {"given": EXCLUDING_OLD["given"]}, True, id="back in Denodo"),
        pytest.param({}, EXCLUDING_OLD, True, id="back, but excluded"),
        pytest.param({"restoredAt": TODAY}, {}, True, id="restored"),
        pytest.param({}, {"given": HIDING}, False, id="hidden"),
    ],
)
def test_the_time_is_cleared_once_the_asset_is_wanted_again(attributes, options, is_cleared):
    planned = plan(stored(OLD, obsoleteSince=A_WEEK_AGO, **attributes), **options)
    assert updates(planned) == ({OLD: {"obsoleteSince": None}} if is_cleared else {})


@pytest.mark.parametrize(("since", "expected"), [(A_WEEK_AGO, "due"), (TODAY, "waiting")])
@pytest.mark.parametrize(
    "part",
    [
        pytest.param(stored(OLD_ID), id="column"),
        pytest.param(stored(OLD_ID, restoredAt=TODAY), id="restored column"),
        pytest.param(stored(OLD_ID, obsoleteSince="2020-01-01T00:00:00+00:00"), id="long gone column"),
        pytest.param(process(f"{OLD}/lineage", [ORDERS], [OLD]), id="process"),
        pytest.param(stored(PLACED_BY, links={"views": [ORDERS, OLD]}), id="association"),
    ],
)
def test_what_belongs_to_an_obsolete_view_is_due_when_the_view_is(part, since, expected):
    planned = plan(stored(OLD, obsoleteSince=since), part, graceDays=7)
    assert decisions(planned) == {OLD: expected, part.guid: expected}


def test_a_view_that_a_tag_excludes_takes_its_column_along():
    given = estate(database(ORDERS_VIEW, REPORT_VIEW, view("old", tags=("internal",))))
    planned = plan(stored(OLD), stored(OLD_ID), given=given, filters=excluding(tag="internal"))
    assert decisions(planned) == {OLD: "due", OLD_ID: "due"}


def unreported_process(**details):
    return process(f"{ORDERS}/lineage", [REPORT], [ORDERS], **details)


def unreported_association(**details):
    return stored(PLACED_BY, links={"views": [ORDERS, REPORT]}, **details)


@pytest.mark.parametrize("build", [unreported_process, unreported_association])
@pytest.mark.parametrize(
    ("attributes", "options", "expected"),
    [
        pytest.param({}, {}, "stale", id="plain"),
        pytest.param({}, {"onObsolete": "keep"}, "stale", id="keep"),
        pytest.param({}, {"graceDays": 7}, "stale", id="a grace period"),
        pytest.param({}, {"settings": DeletionPolicy(allowed=False)}, "retained", id="deletion is forbidden"),
        pytest.param({"restoredAt": TODAY}, {}, "retained", id="restored"),
        pytest.param({"keptBy": "adopt"}, {}, "retained", id="kept by an adoption"),
    ],
)
def test_a_process_or_association_with_nothing_to_link_is_stale(build, attributes, options, expected):
    entity = build(**attributes)
    planned = plan(entity, **options)
    assert decisions(planned) == {entity.guid: expected}
    assert planned.deletions == ((entity,) if expected == "stale" else ())


WITHOUT_INPUTS = estate(database(view("orders", kind="derived"), REPORT_VIEW))


@pytest.mark.parametrize("build", [unreported_process, unreported_association])
@pytest.mark.parametrize(
    ("options", "expected"), [({}, "due"), ({"onObsolete": "keep"}, "waiting"), ({"graceDays": 7}, "waiting")]
)
def test_a_curated_process_or_association_is_obsolete_as_a_view_is(build, options, expected):
    entity = build(owner="ann")
    assert decisions(plan(entity, given=WITHOUT_INPUTS, **options)) == {entity.guid: expected}


def test_a_base_views_curated_process_waits_for_its_source():
    assert decisions(plan(unreported_process(owner="ann"), forceDeletion=True)) == {f"{ORDERS}/lineage": "retained"}


@pytest.mark.parametrize(
    "curated",
    [
        pytest.param(stored(OLD, obsoleteSince=A_WEEK_AGO, owner="ann"), id="the view"),
        pytest.param(stored(OLD_ID, description="Ann's", edited=["description"]), id="a column"),
        pytest.param(stored(OLD_ID, description="Whose?", writtenValues=None), id="a text of format 1"),
        pytest.param(process(f"{OLD}/lineage", [ORDERS], [OLD], owner="ann"), id="its process"),
        pytest.param(stored(PLACED_BY, links={"views": [ORDERS, OLD]}, owner="ann"), id="an association"),
        pytest.param(process(f"{REPORT}/lineage", [ORDERS], [REPORT], drawn=[OLD]), id="drawn lineage"),
    ],
)
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"forceDeletion": True, "graceDays": 7}, "waiting"),
        ({"forceDeletion": True, "graceDays": 7, "planId": "approved"}, "due"),
        ({"forceDeletion": True, "graceDays": 7, "dryRun": True}, "due"),
        ({"forceDeletion": True}, "due"),
    ],
)
def test_a_grace_period_runs_out_on_curated_work_only_for_a_plan_that_someone_approves(curated, options, expected):
    assert decisions(plan(stored(OLD, obsoleteSince=A_WEEK_AGO), curated, **options))[OLD] == expected


@pytest.mark.parametrize(
    ("entity", "given"),
    [
        (unreported_process(), estate(database(view("orders", inputs_complete=False), REPORT_VIEW))),
        (unreported_association(), HIDING),
    ],
)
def test_a_process_or_association_that_denodo_may_be_hiding_is_left_as_it_is(entity, given):
    planned = plan(entity, given=given)
    assert (decisions(planned), updates(planned)) == ({entity.guid: "retained"}, {})


def test_a_process_with_a_drawn_input_stays_and_loses_only_the_bridges_input():
    planned = plan(unreported_process(drawn=["a-stewards-table"]))
    assert decisions(planned) == {f"{ORDERS}/lineage": "retained"}
    assert updates(planned) == {f"{ORDERS}/lineage": {"inputs": ["a-stewards-table"]}}


@pytest.mark.parametrize(
    ("changes", "is_spared"), [({}, False), ({"owner": "ann"}, True), ({"drawn": ["a-stewards-table"]}, True)]
)
def test_a_stale_process_is_spared_if_a_steward_works_on_it_during_the_sync(changes, is_spared):
    assert bool(plan(unreported_process()).reason_to_spare(unreported_process(**changes))) is is_spared
