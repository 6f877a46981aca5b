"""One run's entry in the history. A history that fails costs a warning, and never the run."""

import contextlib
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from bridge.model.errors import STOPPED, BridgeError, SyncWarning
from bridge.operations.run import RunControl
from bridge.state.history import History
from bridge.state.records import Progress, RunKind, RunRecord


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).isoformat(timespec="seconds")


class Entry:
    def __init__(self, history: History, run: RunControl, kind: RunKind, request: dict[str, Any]) -> None:
        self.history = history
        self.record = RunRecord(
            id=run.id,
            kind=kind,
            status="running",
            caller=run.caller,
            ticket=request.get("ticket"),
            request=request,
            started=timestamp(run.started),
        )
        self._run = run
        self.warnings: list[SyncWarning] = []
        self._heartbeat = history.heartbeat(run.id)
        self._step_started = self._saved = time.monotonic()
        self.attempt(self._heartbeat.acquire)
        self._save()
        run.recorded.set()

    def attempt(self, write: Callable[[], object], *, always: bool = False) -> None:
        """After one failure the later writes are skipped, because on a locked file each would wait for its time-out."""
        try:
            if always or not self.warnings:
                write()
        except (BridgeError, OSError) as error:
            message = f"This run is not recorded in full. {error}"
            self.warnings = self.warnings or [SyncWarning("history_failed", None, message)]

    def step(self, name: str) -> None:
        self._end_step()
        self.record.progress = Progress(step=name)
        self._save()

    def advance(self, done: int, planned: int) -> None:
        """Records the progress, and passes it on to the front."""
        if self._run.progress:
            self._run.progress(done, planned)
        is_first = not self.record.progress.planned
        self.record.progress.done, self.record.progress.planned = done, planned
        if is_first or time.monotonic() - self._saved > 1:
            self._save()

    def end(self, reply: str, totals: Mapping[str, int]) -> None:
        self._end_step()
        self.record.ended, self.record.progress.step = timestamp(), "ended"
        self.record.cancelled_by = self._run.cancelled_by if self.record.code == STOPPED else None
        self.attempt(lambda: self.history.save(self.record, reply, totals), always=True)
        self._heartbeat.release()
        with contextlib.suppress(OSError):
            self._heartbeat.file.unlink()

    def _end_step(self) -> None:
        now = time.monotonic()
        if self.record.progress.step != Progress().step:
            self.record.seconds[self.record.progress.step] = round(now - self._step_started, 2)
        self._step_started = now

    def _save(self) -> None:
        self._saved = time.monotonic()
        self.attempt(lambda: self.history.save(self.record))
