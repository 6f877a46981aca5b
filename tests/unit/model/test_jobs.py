from functools import reduce

from hypothesis import assume, given
from hypothesis import strategies as st

from bridge.model.job_backlog import RUN_INTERVAL, TrackedStep
from bridge.model.jobs import JobStep
from bridge.sources.jobs.openlineage import read_event
from tests.support.jobs import event, table

A, B, OUT = table("a"), table("b"), table("out")
EVENTS = st.builds(
    event,
    st.sampled_from([[], [A], [B], [A, B]]),
    st.sampled_from([OUT, None]),
    st.sampled_from([None, {"x": (A, "x")}, {"x": (B, "y")}]),
    day=st.integers(1, 3),
    kind=st.sampled_from(["START", "COMPLETE", "FAIL"]),
    rows=st.sampled_from([None, 1, 2]),
)


def step_after(*events):
    """Merges each event as it comes, as the store does."""
    runs, steps = {}, []
    for each in map(read_event, events):
        runs[each.id] = runs.get(each.id, each).merged(each)
        steps += runs[each.id].steps()
    return reduce(JobStep.merged, steps) if steps else None


def inputs_after(*events):
    return sorted(dataset.name[-1] for dataset in step_after(*events).inputs.items)


@given(st.lists(EVENTS, max_size=7), st.data())
def test_events_add_up_to_the_same_in_any_order_and_twice(events, data):
    ends = {(each["run"]["runId"], each["eventType"]) for each in events}
    assume(not any((run, "FAIL") in ends for run, kind in ends if kind == "COMPLETE"))
    assert step_after(*data.draw(st.permutations(events * 2))) == step_after(*events)


def test_only_a_later_successful_run_that_names_inputs_replaces_them():
    first = event([A], OUT, day=2)
    assert inputs_after(first, event([B], OUT, day=3)) == ["b"]
    for other in (event([B], OUT, day=1), event([B], OUT, day=3, kind="FAIL"), event([], OUT, day=3)):
        assert inputs_after(first, other) == ["a"]


def test_a_run_that_completes_after_it_has_failed_replaces_nothing():
    assert inputs_after(event([A], OUT), event([B], OUT, day=2, kind="FAIL"), event([B], OUT, day=2)) == ["a"]


def test_a_runs_end_need_not_repeat_its_datasets():
    step = step_after(event([A], OUT), event([B], OUT, day=2, kind="START"), event([], None, day=2))
    assert ([dataset.name for dataset in step.inputs.items], step.last_run.status.name) == ([B["name"]], "COMPLETE")


def test_new_lineage_is_due_at_once_and_another_run_after_a_minute():
    written = TrackedStep(step_after(event([A], OUT)), 100).after_writing((), None, 100)
    assert written.with_news(written.step, 101).due is None
    waiting = written.with_news(step_after(event([A], OUT, day=2)), 101)
    assert waiting.due == waiting.with_news(step_after(event([A], OUT, day=3)), 150).due == 100 + RUN_INTERVAL
    assert waiting.with_news(step_after(event([B], OUT, day=3)), 102).due == 102
