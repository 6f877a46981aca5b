"""The journal of an adoption. Each step is written here before it is taken, so that it can be finished or undone."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bridge.model.adoption import Adopted, Carried, OldKey
from bridge.model.errors import BridgeError
from bridge.model.estate import fold
from bridge.model.stored_curation import load_curation, store_curation
from bridge.state.database import Format, SqliteFile
from bridge.state.migrations import journal_to_version_2, without_denodos_secrets

_SCHEMA = """
CREATE TABLE databases (
    prefix TEXT NOT NULL, name TEXT NOT NULL, was_new INTEGER NOT NULL, PRIMARY KEY (prefix, name)
);
CREATE TABLE assets (
    prefix TEXT NOT NULL, type TEXT NOT NULL, name TEXT NOT NULL, database TEXT NOT NULL, twin TEXT NOT NULL,
    original TEXT, carried TEXT NOT NULL DEFAULT '{}', PRIMARY KEY (prefix, type, name)
);
CREATE TABLE retirements (prefix TEXT NOT NULL, run TEXT NOT NULL, PRIMARY KEY (prefix, run));
"""
_FORMAT = Format(_SCHEMA, [journal_to_version_2], "FULL")


class Journal:
    def __init__(self, state_dir: Path, prefix: str) -> None:
        self.file = state_dir / "adoption.sqlite3"
        self._prefix = prefix
        self.database = SqliteFile(self.file, _FORMAT, self._failure)

    def begin(self, databases: dict[str, bool], assets: Iterable[Adopted]) -> None:
        """`databases` says which had no assets of the bridge.

        What an earlier run noted stands, except that a takeover which never happened can give way to a copy.
        """
        rows = (
            (self._prefix, *asset.key, fold(asset.database), asset.twin, _store_original(asset)) for asset in assets
        )
        with self.database.writing() as database:
            database.executemany(
                "INSERT OR IGNORE INTO databases VALUES (?, ?, ?)",
                ((self._prefix, fold(name), was_new) for name, was_new in databases.items()),
            )
            database.executemany(
                "INSERT INTO assets (prefix, type, name, database, twin, original) VALUES (?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (prefix, type, name) DO UPDATE SET original = NULL WHERE excluded.original IS NULL",
                rows,
            )

    def databases(self) -> dict[str, bool]:
        return {name: bool(new) for name, new in self._select("SELECT name, was_new FROM databases WHERE prefix = ?")}

    def assets(self) -> dict[OldKey, Adopted]:
        rows = self._select("SELECT type, name, database, twin, original, carried FROM assets WHERE prefix = ?")
        with self.database.explaining():
            return {(row[0], row[1]): _load(*row) for row in rows}

    def note_carried(self, carried: Mapping[OldKey, Carried]) -> None:
        with self.database.writing() as database:
            database.executemany(
                "UPDATE assets SET carried = ? WHERE prefix = ? AND type = ? AND name = ?",
                ((_store_carried(value), self._prefix, *key) for key, value in carried.items()),
            )

    def note_retirement(self, run: str) -> None:
        with self.database.writing() as database:
            database.execute("INSERT OR IGNORE INTO retirements VALUES (?, ?)", (self._prefix, run))

    def retirements(self) -> list[str]:
        return [run for (run,) in self._select("SELECT run FROM retirements WHERE prefix = ? ORDER BY rowid")]

    def forget(self, databases: Iterable[str]) -> None:
        with self.database.writing() as database:
            for name in databases:
                database.execute("DELETE FROM assets WHERE prefix = ? AND database = ?", (self._prefix, name))
                database.execute("DELETE FROM databases WHERE prefix = ? AND name = ?", (self._prefix, name))

    def check(self) -> None:
        self.database.check([("assets", "original"), ("assets", "carried")])

    def _select(self, query: str) -> list[Any]:
        return self.database.select(query, self._prefix)

    def _failure(self, error: Exception) -> BridgeError:
        advice = "Nothing is adopted without it. Check the disk and bridge.state-dir, or put a backup in its place"
        return BridgeError("journal_failed", f"The journal {self.file} cannot be used: {error}. {advice}.")


def _store_original(asset: Adopted) -> str | None:
    if asset.original is None:
        return None
    return json.dumps(without_denodos_secrets(asset.original | {"denodosText": asset.denodos_text}))


def _store_carried(carried: Carried) -> str:
    """`added` holds each mark's value before and after."""
    replaced = store_curation(carried.replaced)
    added = {key: [replaced.get(key), value] for key, value in store_curation(carried.added).items()}
    return json.dumps({"twin": carried.twin, "added": added, "settled": store_curation(carried.settled)})


def _load(type_name: str, name: str, database: str, twin: str, original_text: str | None, carried_text: str) -> Adopted:
    original, stored = json.loads(original_text or "null"), json.loads(carried_text)
    carried = None
    if stored:
        added = load_curation({key: after for key, (_, after) in stored["added"].items()})
        replaced = load_curation({key: before for key, (before, _) in stored["added"].items() if before is not None})
        carried = Carried(stored["twin"], added, replaced, load_curation(stored["settled"]))
    return Adopted((type_name, name), database, twin, original, original and original.get("denodosText"), carried)
