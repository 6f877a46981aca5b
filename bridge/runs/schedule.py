"""Starts the scheduled syncs, one at a time."""

import logging
from collections.abc import Callable
from datetime import datetime, tzinfo
from pathlib import Path

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger
from cronsim import CronSim

from bridge.config.schedule import Job, ScheduleSettings
from bridge.errors import BridgeError, Rejected
from bridge.runs.records import JobState, ScheduleState

log = logging.getLogger(__name__)


def _next_due(expression: str, now: datetime) -> datetime | None:
    """In the hour that autumn repeats, the first that CronSim gives can be past."""
    return next((due for due in CronSim(expression, now) if due.timestamp() > now.timestamp()), None)


class _Cron(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own cron counts weekdays from Monday, and so would run a crontab's line a day late."""

    def __init__(self, expression: str, zone: tzinfo) -> None:
        self._expression = expression
        self._zone = zone

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime | None:
        return _next_due(self._expression, now.astimezone(self._zone))


class Schedule:
    def __init__(self, settings: ScheduleSettings, state_dir: Path, run: Callable[[Job], None]) -> None:
        self._settings = settings
        self._switch = state_dir / "schedule-paused"
        self._run = run
        # One thread: a job that is due waits for the one that runs, and a job's own next turn is skipped.
        self._scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(1)},
            job_defaults={"max_instances": 1, "coalesce": True, "misfire_grace_time": None},
            timezone=settings.time_zone,
        )

    def start(self) -> None:
        for job in self._settings.jobs:
            self._scheduler.add_job(self._fire, _Cron(job.cron, self._settings.time_zone), [job])
        if self._settings.jobs:
            self._scheduler.start()
        for one in self.state().jobs:
            log.info('Schedule "%s" is next due at %s', one.name, one.next_run)

    def stop(self) -> None:
        if self._scheduler.running:
            self._scheduler.shutdown(wait=False)

    def state(self) -> ScheduleState:
        zone = self._settings.time_zone
        jobs = [
            JobState(name=job.name, cron=job.cron, request=job.request.as_sent(), next_run=due.isoformat())
            for job in self._settings.jobs
            if (due := _next_due(job.cron, datetime.now(zone)))
        ]
        return ScheduleState(paused=self._is_paused(), time_zone=str(zone), jobs=jobs)

    def set_paused(self, paused: bool) -> None:
        """A file, so that it outlasts a restart."""
        if self._settings.paused and not paused:
            raise Rejected("paused_in_settings", "The settings say schedule.paused=true. Change that, and restart.")
        try:
            self._switch.touch() if paused else self._switch.unlink(missing_ok=True)
        except OSError as error:
            raise BridgeError("state_unwritable", f"Cannot write {self._switch}: {error.strerror}.") from None

    def _is_paused(self) -> bool:
        return self._settings.paused or self._switch.exists()

    def _fire(self, job: Job) -> None:
        if self._is_paused():
            log.info('Schedule "%s" is due, but the schedule is paused', job.name)
        else:
            self._run(job)
