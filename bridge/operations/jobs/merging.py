"""Adds events to what the store knows of their runs and steps."""

from collections.abc import Sequence

from bridge.model.job_backlog import TrackedStep
from bridge.model.jobs import JobRun
from bridge.state.jobs import JobStore, run_key, step_key


def merged(store: JobStore, events: Sequence[JobRun], now: float) -> tuple[dict[str, JobRun], list[TrackedStep]]:
    """Returns the runs and the steps that the events touch. It stores nothing."""
    runs = store.runs({run_key(event) for event in events})
    for event in events:
        key = run_key(event)
        runs[key] = runs.get(key, event).merged(event)
    news = [TrackedStep(step, now) for run in runs.values() for step in run.steps()]
    keys = list(map(step_key, news))
    steps = store.steps(set(keys))
    for key, new in zip(keys, news, strict=True):
        steps[key] = steps[key].with_news(new.step, now) if key in steps else new
    return runs, list(steps.values())


def merge_queue(store: JobStore, now: float) -> None:
    """The caller holds the store's lock."""
    events, last_queued = store.queued()
    if last_queued:
        store.merge(last_queued, *merged(store, events, now), now)
