"""The history of runs, with their changes, and each database's state after its last sync."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from bridge.model.errors import BridgeError
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.runtime.file_lock import FileLock, LockHeld
from bridge.state.database import Format, SqliteFile
from bridge.state.migrations import HISTORY_INDEXES, history_to_version_2
from bridge.state.records import Action, ChangeRecord, DatabaseState, FieldChange, RunRecord
from metamodel import Kind

# `totals` outlives the runs that it counts, so that a metric never falls.
# `views` has rows only from format 1. They show which descriptions the bridge wrote to assets of format 1.
_SCHEMA = """
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, prefix TEXT NOT NULL, started TEXT NOT NULL,
    record TEXT NOT NULL, reply TEXT
);
CREATE TABLE changes (
    run TEXT NOT NULL, number INTEGER NOT NULL, asset TEXT NOT NULL, kind TEXT NOT NULL, action TEXT NOT NULL,
    details TEXT NOT NULL, applied INTEGER, PRIMARY KEY (run, number)
);
CREATE TABLE databases (
    prefix TEXT NOT NULL, folded TEXT NOT NULL, state TEXT NOT NULL, PRIMARY KEY (prefix, folded)
);
CREATE TABLE views (
    prefix TEXT NOT NULL, folded TEXT NOT NULL, database TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL,
    folder TEXT, description TEXT, words TEXT NOT NULL
);
CREATE TABLE totals (
    prefix TEXT NOT NULL, name TEXT NOT NULL, value INTEGER NOT NULL, PRIMARY KEY (prefix, name)
);
"""
_FORMAT = Format(_SCHEMA + ";".join(HISTORY_INDEXES) + ";", [history_to_version_2], "NORMAL")
_BATCH_SIZE = 2000
"""How many changes one transaction writes. It is small so that other runs are not kept waiting."""
_CHANGE_COLUMNS = "asset, kind, action, applied, details"


class NewChange(NamedTuple):
    asset: str
    kind: str
    action: Action
    details: str
    """A JSON object with any of these keys: `before` and `after`, which map field names to values; `fields`, which
    lists the four values of each FieldChange; `curation`; and `modifier`."""


class ChangeHeading(NamedTuple):
    number: int
    asset: str
    action: Action
    is_curated: bool


class History:
    def __init__(self, state_dir: Path, prefix: str) -> None:
        self.file = state_dir / "history.sqlite3"
        self._prefix = prefix
        self.database = SqliteFile(self.file, _FORMAT, self._failure)

    def heartbeat(self, run: str) -> FileLock:
        """A lock that the run holds while it is running. The operating system releases it if the process dies."""
        return FileLock(self.file.with_name("running") / run, timeout=0)

    def save(self, record: RunRecord, reply: str | None = None, totals: Mapping[str, int] = {}) -> None:
        with self.database.writing() as database:
            database.execute(
                "INSERT INTO runs (id, prefix, started, record, reply) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET record = excluded.record, reply = excluded.reply",
                (record.id, self._prefix, record.started, json.dumps(record.model_dump(by_alias=True)), reply),
            )
            database.executemany(
                "INSERT INTO totals VALUES (?, ?, ?) "
                "ON CONFLICT (prefix, name) DO UPDATE SET value = value + excluded.value",
                ((self._prefix, *total) for total in totals.items()),
            )

    def add_changes(self, run: str, changes: Iterable[NewChange]) -> None:
        rows = ((run, number, *change) for number, change in enumerate(changes))
        while batch := list(islice(rows, _BATCH_SIZE)):
            with self.database.writing() as database:
                database.executemany("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, NULL)", batch)

    def mark_applied(self, run: str, usual: bool, exceptions: Iterable[int]) -> None:
        """Sets `applied` to `usual` on every change, except those whose zero-based positions are in `exceptions`."""
        with self.database.writing() as database:
            database.execute("UPDATE changes SET applied = ? WHERE run = ?", (usual, run))
            rows = ((not usual, run, number) for number in exceptions)
            database.executemany("UPDATE changes SET applied = ? WHERE run = ? AND number = ?", rows)

    def mark_deleted(self, run: str, names: Iterable[str]) -> None:
        """Records the deletions of a run that was interrupted before it could record them itself."""
        with self.database.writing() as database:
            database.execute(
                "UPDATE changes SET applied = asset IN (SELECT value FROM json_each(?)) "
                "WHERE run = ? AND action = 'delete'",
                (json.dumps(list(names)), run),
            )

    def save_database(self, state: DatabaseState) -> None:
        with self.database.writing() as database:
            row = (self._prefix, fold(state.name), state.model_dump_json(by_alias=True))
            database.execute("REPLACE INTO databases VALUES (?, ?, ?)", row)

    def forget_database(self, name: str) -> None:
        with self.database.writing() as database:
            for table in ("databases", "views"):
                database.execute(f"DELETE FROM {table} WHERE prefix = ? AND folded = ?", (self._prefix, fold(name)))

    def forget_before(self, moment: str) -> None:
        with self.database.writing() as database:
            old = "FROM runs WHERE prefix = ? AND started < ?"
            database.execute(f"DELETE FROM changes WHERE run IN (SELECT id {old})", (self._prefix, moment))
            database.execute(f"DELETE {old}", (self._prefix, moment))

    def runs(self, limit: int, before: str | None = None, since: str = "") -> list[RunRecord]:
        """Returns the newest runs first. `before` is a run's id."""
        rows = self.database.select(
            "SELECT record FROM runs WHERE prefix = ? AND started >= ? "
            "AND (?3 IS NULL OR number < (SELECT number FROM runs WHERE id = ?3)) ORDER BY number DESC LIMIT ?4",
            *(self._prefix, since, before, limit),
        )
        return [self._current(text) for (text,) in rows]

    def last_like(
        self, run: str, caller: str, request: Mapping[str, Any], *, is_busy: bool = False
    ) -> RunRecord | None:
        """This caller's latest other run with this request, among the last 200. Busy runs are looked at apart."""
        rows = self.database.select(
            "SELECT record FROM (SELECT id, prefix, record FROM runs ORDER BY number DESC LIMIT 200) "
            "WHERE prefix = ? AND id != ? AND json_extract(record, '$.caller') = ?",
            *(self._prefix, run, caller),
        )
        records = (self._record(text) for (text,) in rows)
        return next((each for each in records if each.request == request and (each.status == "busy") == is_busy), None)

    def approvals_of(self, plan_id: str, since: str) -> list[RunRecord]:
        """The runs in which a person approved this plan's deletions."""
        rows = self.database.select(
            "SELECT record FROM runs WHERE prefix = ? AND started >= ? "
            "AND json_extract(record, '$.approverId') NOT NULL "
            "AND json_extract(record, '$.request.planId') = ? ORDER BY number",
            *(self._prefix, since, plan_id),
        )
        return [self._record(text) for (text,) in rows]

    def runs_with_plan(self, plan_id: str) -> list[RunRecord]:
        """The runs that made this plan, or were sent to apply it. The oldest comes first."""
        rows = self.database.select(
            "SELECT record FROM runs WHERE prefix = ?1 AND instr(record, ?2) "
            "AND ?2 IN (json_extract(record, '$.planId'), json_extract(record, '$.request.planId')) ORDER BY number",
            *(self._prefix, plan_id),
        )
        return [self._current(text) for (text,) in rows]

    def later_writer(self, run: str) -> RunRecord | None:
        """The first later sync that wrote an asset which this run would have written, or deleted one that it would."""
        # The + makes SQLite look each asset up by its name, and not go through the whole run for it.
        rows = self.database.select(
            "SELECT record FROM runs WHERE prefix = ?1 AND number > (SELECT number FROM runs WHERE id = ?2) "
            "AND json_extract(record, '$.status') IN ('synced', 'partial') AND EXISTS ("
            "SELECT 1 FROM changes later CROSS JOIN changes own "
            "WHERE later.run = runs.id AND later.applied AND lower(own.asset) = lower(later.asset) AND +own.run = ?2 "
            "AND own.action != 'keep' AND (own.action != 'delete' OR later.action = 'delete')"
            ") ORDER BY number LIMIT 1",
            *(self._prefix, run),
        )
        return self._record(rows[0][0]) if rows else None

    def forget_repeat(self, record: RunRecord) -> None:
        """A database whose last run it was then points to the run that it repeats."""
        run = record.id
        with self.database.writing() as database:
            database.execute(
                "UPDATE databases SET state = json_set(state, '$.lastRun', ?) "
                "WHERE json_extract(state, '$.lastRun') = ?",
                (record.repeats, run),
            )
            database.execute("DELETE FROM changes WHERE run = ?", (run,))
            database.execute("DELETE FROM runs WHERE id = ?", (run,))

    def cut_off_runs(self) -> list[RunRecord]:
        """Returns the runs whose process died, and that are still stored as running."""
        query = (
            """SELECT record FROM runs WHERE prefix = ? AND reply IS NULL AND instr(record, '"status": "running"')"""
        )
        records = (self._current(text) for (text,) in self.database.select(query, self._prefix))
        return [record for record in records if record.status == "interrupted"]

    def run(self, run: str) -> RunRecord | None:
        rows = self.database.select("SELECT record FROM runs WHERE prefix = ? AND id = ?", self._prefix, run)
        return self._current(rows[0][0]) if rows else None

    def reply(self, run: str) -> str | None:
        rows = self.database.select("SELECT reply FROM runs WHERE prefix = ? AND id = ?", self._prefix, run)
        text: str | None = rows[0][0] if rows else None
        with self.database.explaining():
            json.loads(text or "null")  # A damaged text fails here, where the error can name the file.
        return text

    def changes(self, run: str, limit: int, offset: int = 0, action: str = "") -> list[ChangeRecord]:
        query = f"SELECT {_CHANGE_COLUMNS} FROM changes WHERE run = ? AND ? IN (action, '') ORDER BY number"
        return self._changes(f"{query} LIMIT ? OFFSET ?", run, action, limit, offset)

    def change_headings(self, run: str) -> list[ChangeHeading]:
        query = """SELECT number, asset, action, instr(details, '"curation":["') > 0 FROM changes WHERE run = ?"""
        return list(map(ChangeHeading._make, self.database.select(f"{query} ORDER BY number", run)))

    def changes_at(self, run: str, numbers: Sequence[int]) -> list[ChangeRecord]:
        query = f"SELECT {_CHANGE_COLUMNS} FROM changes WHERE run = ? AND number IN (SELECT value FROM json_each(?))"
        return self._changes(f"{query} ORDER BY number", run, json.dumps(numbers))

    def changes_not_in(self, run: str, other_run: str) -> list[ChangeRecord]:
        query = "SELECT asset, kind, action, NULL, details FROM changes WHERE run = ? AND action != 'keep'"
        return self._changes(f"{query} EXCEPT {query}", run, other_run)

    def all_changes(self, run: str) -> Iterator[ChangeRecord]:
        query = f"SELECT {_CHANGE_COLUMNS} FROM changes WHERE run = ? AND number >= ? ORDER BY number LIMIT ?"
        start = 0
        while changes := self._changes(query, run, start, _BATCH_SIZE):
            yield from changes
            start += len(changes)

    def _changes(self, query: str, *parameters: object) -> list[ChangeRecord]:
        with self.database.explaining():
            return [decode_change(*row) for row in self.database.select(query, *parameters)]

    def written_values(self, assets: Sequence[str]) -> tuple[dict[str, dict[str, list[Any]]], set[str]]:
        """By qualified name and field, the values that syncs wrote to these assets. Then those that they created."""
        query = (
            "SELECT asset, action, details FROM changes WHERE action IN ('create', 'update') AND applied IS NOT 0 "
            "AND asset IN (SELECT value FROM json_each(?))"
        )
        values: dict[str, dict[str, list[Any]]] = {}
        created = set()
        with self.database.explaining():
            for asset, action, text in self.database.select(query, json.dumps(assets)):
                if action == "create":
                    created.add(asset)
                details = json.loads(text)
                changed = ((field, after) for field, _, after, _ in details.get("fields", ()))
                for field, value in (*details.get("after", {}).items(), *changed):
                    values.setdefault(asset, {}).setdefault(field, []).append(value)
        # Format 1 also kept each view's description, for longer than its runs.
        for database, name, text in self.database.select(
            "SELECT database, name, description FROM views WHERE prefix = ? AND description NOT NULL", self._prefix
        ):
            asset = AssetId(Kind.VIEW, database, name).qualified(self._prefix)
            values.setdefault(asset, {}).setdefault("description", []).append(text)
        return values, created

    def suggested_names(self) -> dict[str, str]:
        """By an asset's qualified name, the new name that a reply last suggested for it."""
        query = (
            "SELECT json_extract(pair.value, '$.from'), json_extract(pair.value, '$.to') "
            "FROM runs, json_each(runs.reply, '$.renameSuggestions') pair "
            """WHERE prefix = ? AND instr(reply, '"from"') ORDER BY number"""
        )
        return dict(self.database.select(query, self._prefix))

    def count_changes(self, run: str) -> dict[str, int]:
        """Returns the number of changes for each action."""
        return dict(self.database.select("SELECT action, count(*) FROM changes WHERE run = ? GROUP BY action", run))

    def databases(self) -> list[DatabaseState]:
        rows = self.database.select("SELECT state FROM databases WHERE prefix = ? ORDER BY folded", self._prefix)
        with self.database.explaining():
            states = [DatabaseState.model_validate_json(text) for (text,) in rows]
        for state in states:
            if state.last_status == "running" and not self.is_alive(state.last_run):
                state.last_status = "interrupted"
        return states

    def totals(self) -> dict[str, int]:
        return dict(self.database.select("SELECT name, value FROM totals WHERE prefix = ?", self._prefix))

    def _current(self, text: str) -> RunRecord:
        record = self._record(text)
        if record.status != "running" or self.is_alive(record.id):
            return record
        # The run may have ended since its record was read.
        ((text,),) = self.database.select("SELECT record FROM runs WHERE id = ?", record.id)
        record = self._record(text)
        if record.status == "running":
            record.status, record.message = "interrupted", "The process died during this run. Run it again to finish."
        return record

    def _record(self, text: str) -> RunRecord:
        with self.database.explaining():
            return RunRecord.model_validate(json.loads(text))

    def is_alive(self, run: str) -> bool:
        try:
            with self.heartbeat(run):
                return False
        except (LockHeld, OSError):
            return True

    def check(self) -> None:
        self.database.check([("runs", "record"), ("runs", "reply"), ("changes", "details"), ("databases", "state")])

    def _failure(self, error: Exception) -> BridgeError:
        advice = "Check the disk and bridge.state-dir, or put a backup in its place"
        return BridgeError("history_failed", f"The history {self.file} cannot be used: {error}. {advice}.")


def decode_change(asset: str, kind: str, action: Action, applied: int | None, text: str) -> ChangeRecord:
    details = json.loads(text)
    before, after = details.get("before", {}), details.get("after", {})
    fields = [FieldChange(field=name, before=before.get(name), after=after.get(name)) for name in before | after]
    fields += (
        FieldChange(**dict(zip(FieldChange.model_fields, values, strict=True))) for values in details.get("fields", ())
    )
    return ChangeRecord(
        asset=asset,
        kind=kind,
        action=action,
        applied=None if applied is None else bool(applied),
        fields=fields,
        curation=details.get("curation", []),
        modifier=details.get("modifier"),
    )
