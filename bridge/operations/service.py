"""What the API, the console and the schedule share: the runs of this process, and who may start which."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from bridge.analysis.report import Report, ReportQuery
from bridge.config.roles import Caller, Role
from bridge.config.schedule import Job, ScheduleSettings
from bridge.config.settings import Settings
from bridge.model.errors import BridgeError, Busy, Rejected
from bridge.model.request import SyncRequest
from bridge.operations.jobs.worker import JobWorker
from bridge.operations.reports import make_report
from bridge.operations.restore import RestoreRun, restore
from bridge.operations.run import SCHEDULE, Run, RunControl
from bridge.operations.sync import sync
from bridge.outputs.reply import Reply
from bridge.outputs.restore_report import RestoreReport
from bridge.state.history import History
from bridge.state.records import RunRecord
from bridge.state.schedule import Schedule

log = logging.getLogger(__name__)

R = TypeVar("R", bound=RunControl)
T = TypeVar("T")

_AT_ONCE = 8
"""Dry runs take no lock, so nothing else would stop a caller from filling the memory with them."""


def require(caller: Caller, role: Role) -> None:
    if not caller.role.includes(role):
        if caller.is_from_provider:
            raise Rejected("forbidden", f'This needs the role "{role}", and {caller.name} has "{caller.role}".')
        message = f'This needs the role "{role}", and the token "{caller.name}" has "{caller.role}".'
        raise Rejected("forbidden", f"{message} Use another token, or change server.role.{caller.name}.")


def role_for(request: SyncRequest) -> Role:
    if request.dry_run:
        return Role.READ
    return Role.DELETE if request.force_deletion or request.rebind else Role.SYNC


class Service:
    def __init__(self, settings: Settings, schedule: ScheduleSettings) -> None:
        self.settings = settings
        self.history = History(settings.state_dir, settings.prefix)
        self.schedule = Schedule(schedule, settings.state_dir, self._run_job)
        self.stopping = threading.Event()
        self.jobs = JobWorker(settings, self.stopping)
        self._running: dict[str, RunControl] = {}
        # They are counted apart, so that a caller who may only read cannot keep an approved sync from starting.
        self._dry_runs, self._background_runs = threading.Semaphore(_AT_ONCE), threading.Semaphore(_AT_ONCE)

    def stop(self) -> None:
        self.stopping.set()
        self.schedule.stop()
        for run in list(self._running.values()):
            run.stop.set()

    @property
    def has_runs(self) -> bool:
        return bool(self._running)

    def check_ready(self) -> None:
        """It calls neither Denodo nor the catalog: their outage is no reason to take the service away."""
        if self.stopping.is_set():
            raise BridgeError("stopped", "The service is stopping.")
        if not os.access(self.settings.state_dir, os.W_OK | os.X_OK):
            raise BridgeError("state_unwritable", "The state folder cannot be written. Check bridge.state-dir.")
        self.history.totals()

    def sync(self, request: SyncRequest, caller: Caller) -> Reply:
        require(caller, role_for(request))
        run = Run(self.settings, request, caller=caller.name, person_id=caller.person_id)
        return self._perform(sync, run, self._acquire_slot(dry_run=True) if request.dry_run else None)

    def start(self, request: SyncRequest, caller: Caller) -> RunRecord:
        """Starts a sync in the background."""
        require(caller, role_for(request))
        return self._start(
            sync, Run(self.settings, request, caller=caller.name, person_id=caller.person_id), dry_run=request.dry_run
        )

    def restore(self, deleting_run: str, caller: Caller, *, dry_run: bool = False) -> RestoreReport:
        run = self._restore_run(deleting_run, (), caller, dry_run=dry_run)
        return self._perform(restore, run, self._acquire_slot(dry_run=True) if dry_run else None)

    def start_restore(self, deleting_run: str, names: Sequence[str], caller: Caller) -> RunRecord:
        return self._start(restore, self._restore_run(deleting_run, names, caller, dry_run=False), dry_run=False)

    def report(self, name: str, query: ReportQuery, run: RunControl | None = None) -> Report:
        """It costs as much as a dry run, and so counts as one."""
        slot = self._acquire_slot(dry_run=True)
        return self._perform(partial(make_report, self.settings, name, query), run or RunControl(), slot)

    def _restore_run(self, deleting_run: str, names: Sequence[str], caller: Caller, *, dry_run: bool) -> RestoreRun:
        require(caller, Role.READ if dry_run else Role.DELETE)
        catalog, prefix, state_dir = self.settings.catalog, self.settings.prefix, self.settings.state_dir
        return RestoreRun(catalog, prefix, state_dir, deleting_run, names, dry_run, caller=caller.name)

    def _acquire_slot(self, *, dry_run: bool) -> threading.Semaphore:
        slots = self._dry_runs if dry_run else self._background_runs
        if not slots.acquire(blocking=False):
            raise Busy(
                "busy", f"{_AT_ONCE} {'dry runs' if dry_run else 'runs'} are under way. Try again when one has ended."
            )
        return slots

    def _perform(self, operation: Callable[[R], T], run: R, slot: threading.Semaphore | None = None) -> T:
        """While it runs, `cancel` and `stop` can reach it."""
        self._running[run.id] = run
        if self.stopping.is_set():
            run.stop.set()
        try:
            return operation(run)
        finally:
            del self._running[run.id]
            if slot:
                slot.release()

    def _start(self, operation: Callable[[R], object], run: R, *, dry_run: bool) -> RunRecord:
        """Returns once the history has the run. A refusal that comes before that is raised here."""
        slot, refusals = self._acquire_slot(dry_run=dry_run), []

        def work() -> None:
            try:
                self._perform(operation, run, slot)
            except BridgeError as error:
                refusals.append(error)
            finally:
                run.recorded.set()

        # It is no daemon, so that the process waits for the requests in hand.
        threading.Thread(target=work, daemon=False).start()
        run.recorded.wait(120)
        try:
            if record := self.history.run(run.id):
                return record
            unwritable = f"{self.history.file} cannot be written. Check bridge.state-dir."
            raise refusals[0] if refusals else BridgeError("history_failed", unwritable)
        except BridgeError:
            run.stop.set()  # Nobody could follow it.
            raise

    def find(self, run: str) -> RunRecord:
        if record := self.history.run(run):
            if record.status == "running" and (running := self._running.get(run)):
                record.cancelled_by = running.cancelled_by
            return record
        raise Rejected("unknown_run", f'The history has no run "{run[:80]}". It may be older than the retention.')

    def cancel(self, run: str, caller: Caller) -> RunRecord:
        record = self.find(run)
        require(caller, Role.READ if record.kind == "plan" else Role.SYNC)
        if not (running := self._running.get(run)):
            advice = "Stop the process that runs it" if record.status == "running" else f"It is {record.status}"
            raise Rejected("not_running", f"This service is not running that run. {advice}.")
        log.info("%s cancelled run %s", caller.name, run)
        record.cancelled_by = running.cancelled_by = running.cancelled_by or caller.name
        running.stop.set()
        return record

    def catalog_silence(self, run: str) -> float:
        running = self._running.get(run)
        return running.catalog_silence() if running else 0.0

    def set_paused(self, paused: bool, caller: Caller) -> None:
        require(caller, Role.SYNC)
        self.schedule.set_paused(paused)
        log.info("%s %s the schedule", caller.name, "paused" if paused else "resumed")

    def _run_job(self, job: Job) -> None:
        if not self.stopping.is_set():
            self._perform(sync, Run(self.settings, job.request, caller=SCHEDULE + job.name))
