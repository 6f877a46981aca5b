"""Stores jobs' events until the catalog has them, and what they add up to.

An event waits in `queue`, and is then merged into its run and into a step for each output. A step is `due` when the
catalog should next be compared with it. Many rows go in one statement, because each call into SQLite must wait for
Python's lock again, which is slow while a sync runs.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection
from typing import TypeVar

import msgspec

from bridge.mapping.jobs import process_id
from bridge.model.errors import BridgeError, Busy
from bridge.model.job_backlog import TrackedStep
from bridge.model.jobs import JobRun
from bridge.model.names import AssetId
from bridge.runtime.file_lock import FileLock, LockHeld
from bridge.state.database import Format, SqliteFile

T = TypeVar("T")

_SCHEMA = """
CREATE TABLE queue (id INTEGER PRIMARY KEY AUTOINCREMENT, prefix TEXT, size INTEGER NOT NULL, body TEXT NOT NULL);
CREATE TABLE runs (prefix TEXT, key TEXT, body TEXT NOT NULL, time REAL NOT NULL, PRIMARY KEY (prefix, key));
CREATE TABLE plans (prefix TEXT, key TEXT, body TEXT NOT NULL, time REAL NOT NULL, PRIMARY KEY (prefix, key));
CREATE TABLE steps (prefix TEXT, key TEXT, body TEXT NOT NULL, time REAL, PRIMARY KEY (prefix, key));
CREATE TABLE placeholders (prefix TEXT, key TEXT, PRIMARY KEY (prefix, key));
CREATE INDEX runs_by_time ON runs (time);
CREATE INDEX steps_by_time ON steps (prefix, time);
"""
"""A run's or a plan's `time` is when it was last heard of. A step's is when it is due, or null."""
_FORMAT = Format(_SCHEMA, [], "FULL")
_KEPT_SECONDS = 7 * 24 * 3600
"""How long a run waits for its further events, and a plan for its runs."""
_QUEUE_ROWS_AT_ONCE = 2000


def step_key(tracked: TrackedStep) -> str:
    return process_id(tracked.step.job, tracked.step.output).qualified("")


def run_key(run: JobRun) -> str:
    return json.dumps([*run.job, run.id])


class JobStore:
    def __init__(self, state_dir: Path, prefix: str) -> None:
        self.file = state_dir / "jobs.sqlite3"
        self._prefix = prefix
        self.database = SqliteFile(self.file, _FORMAT, self._failure)

    @contextmanager
    def lock(self, seconds: float = 120) -> Iterator[None]:
        """For whoever changes the steps. Events can be added meanwhile, and syncs are not held up."""
        lock = FileLock(self.file.parent / "locks" / "jobs", timeout=seconds)
        with self.database.explaining():
            try:
                lock.acquire()
            except LockHeld:
                raise Busy("busy", "Another run is writing jobs' lineage. Try again when it has finished.") from None
        try:
            yield
        finally:
            lock.release()

    def enqueue(self, events: Sequence[JobRun]) -> None:
        row = (self._prefix, len(events), msgspec.json.encode(events).decode())
        self.database.append("INSERT INTO queue (prefix, size, body) VALUES (?, ?, ?)", *row)

    def add_plan(self, plan: JobRun, now: float) -> None:
        with self.database.writing() as database:
            self._put(database, "plans", [(plan.id, plan, now)])

    def plan(self, plan_id: str) -> JobRun | None:
        return self._get("plans", [plan_id], JobRun).get(plan_id)

    def queued(self) -> tuple[list[JobRun], int]:
        """The oldest events, and the id that `merge` takes to remove them."""
        query = "SELECT max(id), json_group_array(body) FROM (SELECT * FROM queue WHERE prefix = ? ORDER BY id LIMIT ?)"
        last, bodies = next(iter(self.database.select(query, self._prefix, _QUEUE_ROWS_AT_ONCE)), (0, "[]"))
        with self.database.explaining():
            return [
                run for body in json.loads(bodies) for run in msgspec.json.decode(body, type=list[JobRun])
            ], last or 0

    def runs(self, keys: Collection[str]) -> dict[str, JobRun]:
        return self._get("runs", keys, JobRun)

    def steps(self, keys: Collection[str]) -> dict[str, TrackedStep]:
        return self._get("steps", keys, TrackedStep)

    def all_steps(self) -> list[TrackedStep]:
        return self.due_steps(None, -1)

    def due_steps(self, now: float | None, limit: int) -> list[TrackedStep]:
        query = "SELECT key FROM steps WHERE prefix = ?1 AND (?2 IS NULL OR time <= ?2) ORDER BY time, key LIMIT ?3"
        return list(self.steps([key for (key,) in self.database.select(query, self._prefix, now, limit)]).values())

    def process_ids(self) -> list[AssetId]:
        return [process_id(each.step.job, each.step.output) for each in self.all_steps()]

    def merge(self, last_queued: int, runs: Mapping[str, JobRun], steps: Iterable[TrackedStep], now: float) -> None:
        """Replaces queued events by what they add up to, in one transaction."""
        with self.database.writing() as database:
            self._put(database, "runs", [(key, run, now) for key, run in runs.items()])
            self._put(database, "steps", [(step_key(each), each, each.due) for each in steps])
            database.execute("DELETE FROM queue WHERE prefix = ? AND id <= ?", (self._prefix, last_queued))
            for table in ("runs", "plans"):
                database.execute(f"DELETE FROM {table} WHERE time < ?", (now - _KEPT_SECONDS,))

    def update(self, steps: Iterable[TrackedStep]) -> None:
        with self.database.writing() as database:
            self._put(database, "steps", [(step_key(each), each, each.due) for each in steps])

    def make_all_due(self, now: float) -> None:
        if self.file.exists():
            with self.database.writing() as database:
                database.execute(
                    "UPDATE steps SET time = min(?1, coalesce(time, ?1)) WHERE prefix = ?2", (now, self._prefix)
                )

    def placeholders(self) -> set[str]:
        return {key for (key,) in self.database.select("SELECT key FROM placeholders WHERE prefix = ?", self._prefix)}

    def add_placeholders(self, names: Iterable[str]) -> None:
        with self.database.writing() as database:
            rows = ((self._prefix, name) for name in names)
            database.executemany("INSERT OR IGNORE INTO placeholders VALUES (?, ?)", rows)

    def forget(self, steps: Iterable[TrackedStep], placeholders: Iterable[str]) -> None:
        """After a purge, so that they do not come back before their jobs run again."""
        if self.file.exists():
            with self.database.writing() as database:
                for table, keys in (("steps", map(step_key, steps)), ("placeholders", placeholders)):
                    rows = ((self._prefix, key) for key in keys)
                    database.executemany(f"DELETE FROM {table} WHERE prefix = ? AND key = ?", rows)

    def backlog(self) -> int:
        """The events in the queue, and the steps with news that the catalog does not have yet."""
        query = (
            "SELECT (SELECT coalesce(sum(size), 0) FROM queue WHERE prefix = ?1) + (SELECT count(*) FROM steps "
            "WHERE prefix = ?1 AND time IS NOT NULL AND json_extract(body, '$.is_waiting'))"
        )
        return sum(size for (size,) in self.database.select(query, self._prefix))

    def check(self) -> None:
        self.database.check([(table, "body") for table in ("queue", "runs", "plans", "steps")])

    def _get(self, table: str, keys: Collection[str], shape: type[T]) -> dict[str, T]:
        query = (
            f"SELECT json_group_object(key, body) FROM {table} "
            "WHERE prefix = ? AND key IN (SELECT value FROM json_each(?))"
        )
        rows = self.database.select(query, self._prefix, json.dumps(list(keys))) if keys else ()
        with self.database.explaining():
            return {
                key: msgspec.json.decode(body, type=shape) for (row,) in rows for key, body in json.loads(row).items()
            }

    def _put(self, database: Connection, table: str, rows: Iterable[tuple[str, object, float | None]]) -> None:
        values = json.dumps([(key, msgspec.json.encode(body).decode(), time) for key, body, time in rows])
        parts = ", ".join(f"json_extract(value, '$[{index}]')" for index in range(3))
        database.execute(f"INSERT OR REPLACE INTO {table} SELECT ?, {parts} FROM json_each(?)", (self._prefix, values))

    def _failure(self, error: Exception) -> BridgeError:
        advice = "Check the disk and bridge.state-dir. Without that file, jobs get their lineage again as they run"
        return BridgeError("state_unwritable", f"The jobs' store {self.file} cannot be used: {error}. {advice}.")
