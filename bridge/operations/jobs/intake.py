"""Accepts the events that jobs send to the service. Each is on disk before its call returns."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from bridge.model.errors import Busy, Rejected
from bridge.model.jobs import JobRun
from bridge.model.text import counted
from bridge.sources.jobs.documents import invalid
from bridge.sources.jobs.openlineage import read_event
from bridge.sources.jobs.spline import read_execution, read_plan
from bridge.state.jobs import JobStore


class Intake:
    def __init__(self, store: JobStore, max_queue: int) -> None:
        self._store, self._max_queue = store, max_queue
        self._storing, self._batching = threading.Lock(), threading.Lock()
        """One call at a time stores a batch. Meanwhile the others add their events to the next."""
        self._events: list[JobRun] = []
        self._stored: Future[None] = Future()
        self._backlog = 0

    def take_openlineage(self, document: Any) -> int:
        """Returns the number of events."""
        return self._take(document, read_event)

    def take_spline_plan(self, document: Any) -> str:
        """Returns the plan's id."""
        plan = read_plan(document)
        self._require_room(1)
        self._store.add_plan(plan, time.time())
        return plan.id

    def take_spline_events(self, document: Any) -> int:
        if not isinstance(document, list):
            raise invalid("Expected `array` - at `$`")
        return self._take(document, lambda each: read_execution(each, self._store.plan))

    def count_backlog(self) -> None:
        with self._storing:
            self._backlog = self._store.backlog()

    def _take(self, document: Any, read: Callable[[Any], JobRun | None]) -> int:
        """In a list, a bad event does not keep the others out."""
        if not isinstance(document, list):
            self._enqueue(list(filter(None, [read(document)])))
            return 1
        self._require_room(len(document))
        events, problems = list[JobRun](), []
        for index, each in enumerate(document):
            try:
                events += filter(None, [read(each)])
            except Rejected as error:
                problems.append(f"Event {index}: {error.message}")
        self._enqueue(events)
        if problems:
            accepted = counted(len(document) - len(problems), "other event")
            raise Rejected("invalid_event", f"{' '.join(problems[:10])} The bridge has accepted {accepted}.")
        return len(document)

    def _require_room(self, events: int) -> None:
        if self._backlog + len(self._events) + events > self._max_queue:
            advice = "Send this again later. GET /api/jobs says why they wait"
            raise Busy("queue_full", f"The queue holds at most {counted(self._max_queue, 'event')}. {advice}.")

    def _enqueue(self, events: Sequence[JobRun]) -> None:
        """The events of all the calls that are waiting go in one transaction, so the disk does not limit the rate."""
        if not events:
            return
        with self._batching:
            self._require_room(len(events))
            self._events += events
            stored = self._stored
        with self._storing:
            if not stored.done():
                with self._batching:
                    batch, self._events, self._stored = self._events, [], Future()
                    self._backlog += len(batch)
                try:
                    self._store.enqueue(batch)
                    stored.set_result(None)
                except Exception as error:
                    stored.set_exception(error)
        stored.result()
