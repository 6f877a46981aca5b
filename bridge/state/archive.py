"""The archive of deleted assets: each one whole, as the catalog gave it just before its deletion."""

import json
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import NamedTuple

from bridge.model.curation import Mark, MarkKind
from bridge.model.entity import ArchiveCopy, Deleted, Document, Receipt
from bridge.model.errors import BridgeError
from bridge.model.estate import fold
from bridge.state.database import Format, SqliteFile
from bridge.state.migrations import archive_to_version_2

# `planned` is the entity before the sync wrote anything, with the links that the sync then took away.
# `deleted` is the entity just before its deletion, and stays null if the sync did not get that far.
# `confirmed` says whether the catalog did delete it. It stays null if the sync was cut off before it knew.
# `receipt` says what a restore did: {"guid": the new guid, "owed": [[kind, key] of each mark that is still missing]}.
_SCHEMA = """
CREATE TABLE assets (
    run TEXT NOT NULL, prefix TEXT NOT NULL, guid TEXT NOT NULL, name TEXT NOT NULL, folded_name TEXT NOT NULL,
    planned TEXT NOT NULL, deleted TEXT, curated INTEGER NOT NULL, restored INTEGER NOT NULL DEFAULT 0,
    confirmed INTEGER, receipt TEXT, PRIMARY KEY (run, guid)
);
CREATE INDEX assets_by_guid ON assets (guid);
CREATE INDEX assets_to_restore ON assets (prefix) WHERE curated AND NOT restored;
CREATE INDEX assets_in_doubt ON assets (prefix) WHERE deleted IS NOT NULL AND confirmed IS NULL;
"""
_FORMAT = Format(_SCHEMA, [archive_to_version_2], "EXTRA")

_AMONG_GUIDS = "guid IN (SELECT value FROM json_each(?))"
_PENDING = (
    f"{_AMONG_GUIDS} AND prefix = ? "
    "AND run NOT IN (SELECT run FROM assets WHERE deleted IS NOT NULL AND confirmed IS NOT 0)"
)
"""Matches the rows that runs which deleted nothing have stored for some guids."""


class RunSummary(NamedTuple):
    run: str
    deleted: int
    restored: int
    in_doubt: int
    """Their deletion was under way when the run was cut off, and the catalog has not been asked about them since."""
    example: str


class Archive:
    def __init__(self, state_dir: Path, prefix: str) -> None:
        self.file = state_dir / "archive.sqlite3"
        self._prefix = prefix
        self.database = SqliteFile(self.file, _FORMAT, self._failure)

    def store(self, run: str, copies: Iterable[ArchiveCopy], *, deleting: bool) -> None:
        """The copies are on disk when this returns."""
        rows = (
            (run, self._prefix, entity.guid, name, fold(name), body, body if deleting else None, is_curated)
            for entity, document, is_curated in copies
            for name, body in [(entity.qualified_name, json.dumps(document))]
        )
        with self.database.writing() as database:
            database.executemany(
                "INSERT INTO assets (run, prefix, guid, name, folded_name, planned, deleted, curated) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (run, guid) DO UPDATE SET name = excluded.name, folded_name = excluded.folded_name, "
                "deleted = excluded.deleted, curated = excluded.curated, confirmed = nullif(confirmed, 0)",
                rows,
            )

    def pending(self, guids: Collection[str]) -> dict[str, list[Document]]:
        """The copies, oldest first, that runs took of these entities without getting to delete anything."""
        query = f"SELECT guid, planned FROM assets WHERE {_PENDING} ORDER BY rowid"
        copies: dict[str, list[Document]] = {}
        with self.database.explaining():
            for guid, planned in self.database.select(query, json.dumps(list(guids)), self._prefix) if guids else ():
                copies.setdefault(guid, []).append(json.loads(planned))
        return copies

    def take_over(self, run: str, guids: Collection[str]) -> None:
        """Gives the latest pending copy of each entity to `run`. It is then retained for as long as that run."""
        if guids:
            latest = f"SELECT max(rowid) FROM assets WHERE {_PENDING} GROUP BY guid"
            with self.database.writing() as database:
                query = f"UPDATE OR IGNORE assets SET run = ? WHERE rowid IN ({latest})"
                database.execute(query, (run, json.dumps(list(guids)), self._prefix))

    def postpone(self, run: str, guids: Collection[str]) -> None:
        """Files the run's copies of these entities under a run of their own, which has deleted nothing."""
        if guids:
            with self.database.writing() as database:
                query = f"UPDATE OR IGNORE assets SET run = ? WHERE run = ? AND {_AMONG_GUIDS}"
                database.execute(query, (f"{run}-postponed", run, json.dumps(list(guids))))

    def confirm(self, run: str, guids: Iterable[str], *, deleted: bool) -> None:
        """The copies stay either way: a request that seemed lost may still be applied."""
        with self.database.writing() as database:
            rows = ((deleted, run, guid) for guid in guids)
            query = "UPDATE assets SET confirmed = ? WHERE run = ? AND guid = ? AND confirmed IS NOT 1"
            database.executemany(query, rows)

    def in_doubt(self) -> dict[str, dict[str, str]]:
        """By run and guid, the names of the assets whose deletion is not confirmed either way."""
        query = "SELECT run, guid, name FROM assets WHERE prefix = ? AND deleted IS NOT NULL AND confirmed IS NULL"
        by_run: dict[str, dict[str, str]] = {}
        for run, guid, name in self.database.select(query, self._prefix):
            by_run.setdefault(run, {})[guid] = name
        return by_run

    def deleted_names(self, run: str) -> list[str]:
        query = "SELECT name FROM assets WHERE prefix = ? AND run = ? AND confirmed ORDER BY name"
        return [name for (name,) in self.database.select(query, self._prefix, run)]

    def restored_names(self, run: str) -> set[str]:
        query = "SELECT name FROM assets WHERE prefix = ? AND run = ? AND restored"
        return {name for (name,) in self.database.select(query, self._prefix, run)}

    def runs(self) -> list[RunSummary]:
        return [
            RunSummary(*row)
            for row in self.database.select(
                "SELECT run, sum(confirmed IS 1), sum(restored AND confirmed IS 1), sum(confirmed IS NULL), min(name) "
                "FROM assets WHERE prefix = ? AND deleted IS NOT NULL AND confirmed IS NOT 0 "
                "GROUP BY run ORDER BY min(rowid)",
                self._prefix,
            )
        ]

    def curated(self) -> dict[str, str]:
        """By folded name, the last run that deleted an asset whose curation has not been restored."""
        query = (
            "SELECT folded_name, run FROM assets WHERE prefix = ? AND deleted IS NOT NULL AND curated AND NOT restored"
        )
        return dict(self.database.select(f"{query} ORDER BY rowid", self._prefix))

    def last_deletion_of(self, name: str) -> str | None:
        """The run that last deleted the asset with this qualified name."""
        query = (
            "SELECT run FROM assets WHERE prefix = ? AND folded_name = ? AND deleted IS NOT NULL ORDER BY rowid DESC"
        )
        return next((run for (run,) in self.database.select(query, self._prefix, fold(name))), None)

    def deletions(self, run: str) -> list[list[Document]]:
        """The copies of each entity that the run deleted, oldest first.

        A sync that was cut off while deleting counts as one with the sync that finished its work.
        """
        return self._histories(
            "WITH RECURSIVE related(run) AS (SELECT ? UNION SELECT other.run FROM related "
            "JOIN assets own ON own.run = related.run JOIN assets other ON other.guid = own.guid "
            "WHERE other.run IN (SELECT run FROM assets WHERE deleted IS NOT NULL)) "
            "SELECT guid, planned, CASE WHEN run IN related THEN deleted END FROM assets "
            "WHERE prefix = ? AND guid IN (SELECT guid FROM assets WHERE run IN related) ORDER BY rowid",
            run,
            self._prefix,
        )

    def restored(self) -> list[list[Document]]:
        """The copies of each entity that has been restored."""
        query = "SELECT guid, planned, deleted FROM assets WHERE prefix = ? AND restored ORDER BY rowid"
        return self._histories(query, self._prefix)

    def _histories(self, query: str, *parameters: str) -> list[list[Document]]:
        planned_bodies: dict[str, list[str]] = {}
        deleted_bodies: dict[str, list[str]] = {}
        for guid, planned, deleted in self.database.select(query, *parameters):
            planned_bodies.setdefault(guid, []).append(planned)
            if deleted:
                deleted_bodies.setdefault(guid, []).append(deleted)
        with self.database.explaining():
            return [list(map(json.loads, planned_bodies[guid] + bodies)) for guid, bodies in deleted_bodies.items()]

    def deleted_guids(self) -> dict[str, Deleted]:
        query = (
            "SELECT guid, name, max(confirmed IS 1) FROM assets WHERE prefix = ? AND deleted IS NOT NULL GROUP BY guid"
        )
        return {
            guid: Deleted(name, bool(confirmed)) for guid, name, confirmed in self.database.select(query, self._prefix)
        }

    def receipts(self) -> dict[str, Receipt]:
        rows = self.database.select(
            "SELECT guid, receipt FROM assets WHERE prefix = ? AND receipt NOT NULL", self._prefix
        )
        with self.database.explaining():
            stored = {guid: json.loads(text) for guid, text in rows}
            return {
                guid: Receipt(receipt["guid"], frozenset(Mark(MarkKind(kind), key) for kind, key in receipt["owed"]))
                for guid, receipt in stored.items()
            }

    def mark_restored(self, receipts: Mapping[str, Receipt]) -> None:
        rows = ((json.dumps({"guid": new, "owed": sorted(owed)}), guid) for guid, (new, owed) in receipts.items())
        with self.database.writing() as database:
            database.executemany("UPDATE assets SET restored = 1, receipt = ? WHERE guid = ?", rows)

    def forget_before(self, day: date) -> None:
        """A run's id starts with its day."""
        if self.file.exists():
            with self.database.writing() as database:
                database.execute("DELETE FROM assets WHERE prefix = ? AND run < ?", (self._prefix, f"{day:%Y%m%d}"))

    def check(self) -> None:
        self.database.check([("assets", "planned"), ("assets", "deleted")])

    def _failure(self, error: Exception) -> BridgeError:
        advice = "Nothing is deleted without it. Check the disk and bridge.state-dir, or put a backup in its place"
        return BridgeError("archive_failed", f"The archive {self.file} cannot be used: {error}. {advice}.")


class RunArchive(NamedTuple):
    """The archive as one run writes to it."""

    archive: Archive
    run: str

    def store(self, copies: list[ArchiveCopy], *, deleting: bool) -> None:
        self.archive.store(self.run, copies, deleting=deleting)

    def confirm(self, guids: Iterable[str], *, deleted: bool) -> None:
        self.archive.confirm(self.run, guids, deleted=deleted)

    def pending(self, guids: Collection[str]) -> dict[str, list[Document]]:
        return self.archive.pending(guids)

    def take_over(self, guids: Collection[str]) -> None:
        self.archive.take_over(self.run, guids)

    def postpone(self, guids: Collection[str]) -> None:
        self.archive.postpone(self.run, guids)
