"""The archive of deleted assets: each one whole, as the catalog gave it just before its deletion."""

import json
from collections.abc import Collection, Iterable
from datetime import date
from pathlib import Path
from typing import NamedTuple

from bridge.errors import BridgeError
from bridge.estate import fold
from bridge.outcome import Archived, Snapshot
from bridge.runs.database import Database

FORMAT_VERSION = 1

# `planned` is the entity before the sync wrote anything, with the links that the sync then took away.
# `deleted` is the entity just before its deletion, and stays null if the sync did not get that far.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS assets (
    run TEXT NOT NULL, prefix TEXT NOT NULL, guid TEXT NOT NULL, name TEXT NOT NULL, folded_name TEXT NOT NULL,
    planned TEXT NOT NULL, deleted TEXT, curated INTEGER NOT NULL, restored INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run, guid)
);
CREATE INDEX IF NOT EXISTS assets_by_guid ON assets (guid);
CREATE INDEX IF NOT EXISTS assets_to_restore ON assets (prefix) WHERE curated AND NOT restored;
"""


class RunSummary(NamedTuple):
    run: str
    deleted: int
    restored: int
    example: str


class Archive:
    def __init__(self, state_dir: Path, prefix: str) -> None:
        self.file = state_dir / "archive.sqlite3"
        self._prefix = prefix
        self._database = Database(self.file, _SCHEMA, FORMAT_VERSION, "EXTRA", self._failure)

    def store(self, run: str, snapshots: Iterable[Snapshot], *, deleting: bool) -> None:
        """On disk when this returns."""
        rows = (
            (run, self._prefix, raw["guid"], name, fold(name), body, body if deleting else None, curated)
            for raw, curated in snapshots
            for name, body in [(raw["attributes"]["qualifiedName"], json.dumps(raw))]
        )
        with self._database.writing() as database:
            database.executemany(
                "INSERT INTO assets (run, prefix, guid, name, folded_name, planned, deleted, curated) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (run, guid) DO UPDATE SET deleted = excluded.deleted, curated = excluded.curated",
                rows,
            )

    def runs(self) -> list[RunSummary]:
        return [
            RunSummary(*row)
            for row in self._database.select(
                "SELECT run, count(*), sum(restored), min(name) FROM assets "
                "WHERE prefix = ? AND deleted IS NOT NULL GROUP BY run ORDER BY min(rowid)",
                self._prefix,
            )
        ]

    def curated(self) -> dict[str, str]:
        """By folded name, the last run that deleted an asset whose curation has not been restored."""
        query = (
            "SELECT folded_name, run FROM assets WHERE prefix = ? AND deleted IS NOT NULL AND curated AND NOT restored"
        )
        return dict(self._database.select(f"{query} ORDER BY rowid", self._prefix))

    def deletions(self, run: str) -> list[Archived]:
        """A sync that was cut off while deleting counts as one with the sync that finished its work."""
        rows = self._database.select(
            "WITH RECURSIVE related(run) AS (SELECT ? UNION SELECT other.run FROM related "
            "JOIN assets own ON own.run = related.run JOIN assets other ON other.guid = own.guid "
            "WHERE other.run IN (SELECT run FROM assets WHERE deleted IS NOT NULL)) "
            "SELECT guid, planned, CASE WHEN run IN related THEN deleted END FROM assets "
            "WHERE prefix = ? AND guid IN (SELECT guid FROM assets WHERE run IN related) ORDER BY rowid",
            run,
            self._prefix,
        )
        earlier: dict[str, list[str]] = {}
        for guid, planned, deleted in rows:
            earlier.setdefault(guid, []).extend(filter(None, (planned, deleted)))
        last = {guid: deleted for guid, _, deleted in rows if deleted}
        return [Archived(json.loads(body), [json.loads(one) for one in earlier[guid]]) for guid, body in last.items()]

    def names(self) -> dict[str, str]:
        """The qualified name that each deleted guid had."""
        return dict(
            self._database.select(
                "SELECT guid, name FROM assets WHERE prefix = ? AND deleted IS NOT NULL", self._prefix
            )
        )

    def unrestored(self) -> set[str]:
        return {
            guid
            for (guid,) in self._database.select(
                "SELECT guid FROM assets WHERE prefix = ? AND NOT restored", self._prefix
            )
        }

    def mark_restored(self, guids: Collection[str]) -> None:
        with self._database.writing() as database:
            database.executemany("UPDATE assets SET restored = 1 WHERE guid = ?", ((guid,) for guid in guids))

    def forget_before(self, day: date) -> None:
        """A run's id starts with its day."""
        if self.file.exists():
            with self._database.writing() as database:
                database.execute("DELETE FROM assets WHERE prefix = ? AND run < ?", (self._prefix, f"{day:%Y%m%d}"))

    def _failure(self, error: Exception) -> BridgeError:
        advice = "Nothing is deleted without it. Check the disk and bridge.state-dir"
        return BridgeError("archive_failed", f"The archive {self.file} cannot be used: {error}. {advice}.")
