"""The journal of what write-back has proposed, so that it only ever removes what it added."""

from collections.abc import Iterable
from pathlib import Path

from bridge.model.errors import BridgeError
from bridge.model.write_back import Addition
from bridge.state.database import Format, SqliteFile

_SCHEMA = """
CREATE TABLE additions (
    prefix TEXT NOT NULL, guid TEXT NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL, cause TEXT NOT NULL,
    replaced TEXT, has_arrived INTEGER NOT NULL, PRIMARY KEY (prefix, guid, value, cause)
);
"""
_FORMAT = Format(_SCHEMA, [], "FULL")


class WriteBackJournal:
    def __init__(self, state_dir: Path, prefix: str) -> None:
        self.file = state_dir / "write-back.sqlite3"
        self._prefix = prefix
        self.database = SqliteFile(self.file, _FORMAT, self._failure)

    def additions(self) -> list[Addition]:
        query = "SELECT guid, kind, value, cause, replaced, has_arrived FROM additions WHERE prefix = ?"
        return [Addition(*row) for row in self.database.select(query, self._prefix)]

    def update(self, added: Iterable[Addition], forgotten: Iterable[Addition]) -> None:
        with self.database.writing() as database:
            database.executemany(
                "DELETE FROM additions WHERE prefix = ? AND guid = ? AND value = ? AND cause = ?",
                ((self._prefix, entry.guid, entry.value, entry.cause) for entry in forgotten),
            )
            database.executemany(
                "INSERT OR REPLACE INTO additions VALUES (?, ?, ?, ?, ?, ?, ?)",
                ((self._prefix, *entry) for entry in added),
            )

    def check(self) -> None:
        self.database.check([])

    def _failure(self, error: Exception) -> BridgeError:
        advice = "No file is written without it. Check the disk and bridge.state-dir, or put a backup in its place"
        return BridgeError("journal_failed", f"The journal {self.file} cannot be used: {error}. {advice}.")
