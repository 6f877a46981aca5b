"""Starts the scheduled syncs, one at a time."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bridge.config.cron import Cron
from bridge.config.schedule import Job, ScheduleSettings
from bridge.model.errors import BridgeError, Rejected
from bridge.state.records import JobState, ScheduleState

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_SMALL_CORRECTION = timedelta(minutes=1)


class Timetable:
    """Says which jobs have come due. It stores no future time, so setting the clock back cannot stall it."""

    def __init__(self, settings: ScheduleSettings, now: datetime) -> None:
        self._settings = settings
        self._crons = {job.name: Cron(job.cron) for job in settings.jobs}
        self._checked = now

    def due_jobs(self, now: datetime) -> Iterator[Job]:
        """Yields each due job once, however many of its turns have passed since the last call."""
        since = self._checked
        # A small correction of the clock must not repeat a turn that has just been taken.
        if not since - _SMALL_CORRECTION < now < since:
            self._checked = now
        for job in self._settings.jobs:
            due = self._crons[job.name].next_after(since.astimezone(self._settings.time_zone))
            if due and due.timestamp() <= now.timestamp():
                yield job


class Schedule:
    def __init__(self, settings: ScheduleSettings, state_dir: Path, run: Callable[[Job], None]) -> None:
        self._settings = settings
        self._pause_file = state_dir / "schedule-paused"
        self.is_paused_in_settings = settings.paused
        self._run = run
        self._stopped = threading.Event()

    def start(self) -> None:
        if self._settings.jobs:
            threading.Thread(target=self._watch_the_clock, daemon=True).start()
        for job in self.state().jobs:
            log.info('Schedule "%s" is next due at %s', job.name, job.next_run)

    def stop(self) -> None:
        self._stopped.set()

    def _watch_the_clock(self) -> None:
        timetable = Timetable(self._settings, datetime.now(UTC))
        # With one worker, a due job waits for the running one. A job that is waiting or running skips its next turn.
        worker = ThreadPoolExecutor(1)
        turns: dict[str, Future[None]] = {}
        while not self._stopped.wait(_TICK_SECONDS):
            for job in timetable.due_jobs(datetime.now(UTC)):
                if job.name not in turns or turns[job.name].done():
                    turns[job.name] = worker.submit(self._fire, job)
        worker.shutdown(wait=False, cancel_futures=True)

    def state(self) -> ScheduleState:
        zone = self._settings.time_zone
        jobs = [
            JobState(name=job.name, cron=job.cron, request=job.request.as_sent(), next_run=due.isoformat())
            for job in self._settings.jobs
            if (due := Cron(job.cron).next_after(datetime.now(zone)))
        ]
        return ScheduleState(paused=self._is_paused(), time_zone=str(zone), jobs=jobs)

    def set_paused(self, paused: bool) -> None:
        """The pause is stored as a file, so that it survives a restart."""
        if self._settings.paused and not paused:
            raise Rejected("paused_in_settings", "The settings say schedule.paused=true. Change that, and restart.")
        try:
            self._pause_file.touch() if paused else self._pause_file.unlink(missing_ok=True)
        except OSError as error:
            raise BridgeError("state_unwritable", f"Cannot write {self._pause_file}: {error.strerror}.") from None

    def _is_paused(self) -> bool:
        return self._settings.paused or self._pause_file.exists()

    def _fire(self, job: Job) -> None:
        if self._is_paused():
            log.info('Schedule "%s" is due, but the schedule is paused', job.name)
        else:
            self._run(job)
