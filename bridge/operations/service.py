"""What the API, the console and the schedule share: the runs of this process, and who may start which."""

import logging
import os
import threading
from collections.abc import Sequence

from bridge.catalog.restoration import Restored
from bridge.config.schedule import Job, ScheduleSettings
from bridge.config.server import Caller, Role
from bridge.config.settings import Settings
from bridge.model.errors import BridgeError, Busy, Rejected
from bridge.model.request import SyncRequest
from bridge.operations.restore import restore
from bridge.operations.run import SCHEDULE, Run
from bridge.operations.sync import sync
from bridge.outputs.reply import Reply
from bridge.state.history import History
from bridge.state.records import RunRecord
from bridge.state.schedule import Schedule

log = logging.getLogger(__name__)

_AT_ONCE = 8
"""Dry runs take no lock, so nothing else would stop a caller from filling the memory with them."""


def require(caller: Caller, role: Role) -> None:
    if caller.role < role:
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
        self._running: dict[str, Run] = {}
        # Apart, so that a caller who may only read cannot keep an approved sync from starting.
        self._dry_runs, self._background_syncs = threading.Semaphore(_AT_ONCE), threading.Semaphore(_AT_ONCE)

    def stop(self) -> None:
        self.stopping.set()
        self.schedule.stop()
        for run in list(self._running.values()):
            run.stop.set()

    def check_ready(self) -> None:
        """It calls neither Denodo nor the catalog: their outage is no reason to take the service away."""
        if self.stopping.is_set():
            raise BridgeError("stopped", "The service is stopping.")
        if not os.access(self.settings.state_dir, os.W_OK | os.X_OK):
            raise BridgeError("state_unwritable", "The state folder cannot be written. Check bridge.state-dir.")
        self.history.totals()

    def sync(self, request: SyncRequest, caller: Caller) -> Reply:
        require(caller, role_for(request))
        if not request.dry_run:
            return self._finish(self._enter(request, caller.name))
        places = self._take_place(request)
        try:
            return self._finish(self._enter(request, caller.name))
        finally:
            places.release()

    def _take_place(self, request: SyncRequest) -> threading.Semaphore:
        places = self._dry_runs if request.dry_run else self._background_syncs
        if not places.acquire(blocking=False):
            runs = "dry runs" if request.dry_run else "syncs"
            raise Busy("busy", f"{_AT_ONCE} {runs} are under way. Try again when one has ended.")
        return places

    def start(self, request: SyncRequest, caller: Caller) -> RunRecord:
        require(caller, role_for(request))
        places = self._take_place(request)
        run = self._enter(request, caller.name)

        def work() -> None:
            try:
                self._finish(run)
            finally:
                places.release()

        # No daemon, so that the process lets it end after the requests in hand.
        threading.Thread(target=work, daemon=False).start()
        run.recorded.wait(120)
        try:
            if record := self.history.run(run.id):
                return record
            raise BridgeError("history_failed", f"{self.history.file} cannot be written. Check bridge.state-dir.")
        except BridgeError:
            run.stop.set()  # Nobody could follow it.
            raise

    def find(self, run: str) -> RunRecord:
        if record := self.history.run(run):
            return record
        raise Rejected("unknown_run", f'The history has no run "{run[:80]}". It may be older than the retention.')

    def cancel(self, run: str, caller: Caller) -> RunRecord:
        record = self.find(run)
        require(caller, Role.READ if record.kind == "plan" else Role.SYNC)
        if not (running := self._running.get(run)):
            advice = "Stop the process that runs it" if record.status == "running" else f"It is {record.status}"
            raise Rejected("not_running", f"This service is not running that sync. {advice}.")
        log.info("%s cancelled run %s", caller.name, run)
        running.stop.set()
        return record

    def restore(self, run: str, names: Sequence[str], caller: Caller) -> Restored:
        require(caller, Role.DELETE)
        settings = self.settings
        return restore(settings.catalog, settings.prefix, settings.state_dir, run, names, caller.name)

    def set_paused(self, paused: bool, caller: Caller) -> None:
        require(caller, Role.SYNC)
        self.schedule.set_paused(paused)
        log.info("%s %s the schedule", caller.name, "paused" if paused else "resumed")

    def _run_job(self, job: Job) -> None:
        if not self.stopping.is_set():
            self._finish(self._enter(job.request, SCHEDULE + job.name))

    def _enter(self, request: SyncRequest, caller: str) -> Run:
        run = Run(self.settings, request, caller=caller)
        self._running[run.id] = run
        if self.stopping.is_set():
            run.stop.set()
        return run

    def _finish(self, run: Run) -> Reply:
        try:
            return sync(run)
        finally:
            del self._running[run.id]
