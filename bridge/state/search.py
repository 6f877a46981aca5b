"""The search file: the assets' names and texts, in SQLite's full-text search. It is a cache that syncs fill."""

import contextlib
import json
import logging
import os
import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from bridge.model.digests import digest_of
from bridge.model.errors import BridgeError
from bridge.model.estate import fold
from bridge.model.search import (
    SOURCE,
    Entry,
    SearchQuery,
    ViewNote,
)
from bridge.state.database import Format, SqliteFile
from bridge.state.search_terms import facet, row_of, tiers_of
from metamodel import Kind

log = logging.getLogger(__name__)

MAX_HITS = 10_000

# `words` has one row for each entry, under the entry's id.
_SCHEMA = """
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, asset TEXT NOT NULL UNIQUE, database TEXT NOT NULL, view TEXT NOT NULL,
    name_length INTEGER NOT NULL, entry BLOB NOT NULL
);
CREATE INDEX entries_by_view ON entries (database, view);
CREATE VIRTUAL TABLE words USING fts5 (name, marks, text, place, facets, tokenize = ascii, columnsize = 0);
CREATE TABLE notes (asset TEXT PRIMARY KEY, note BLOB NOT NULL);
"""
_FORMAT = Format(_SCHEMA, [], "NORMAL")
_BATCH_SIZE = 5000
"""How many entries one transaction writes. It is small so that a search is not kept waiting."""
_AMONG = "IN (SELECT value FROM json_each(?))"


class Hits(NamedTuple):
    ids: list[int]
    """The best come first. There are at most MAX_HITS."""
    total: int


class SearchFile:
    """A file with a gap must not pass for a whole one. So a failed write removes it, and no later write makes it."""

    def __init__(self, state_dir: Path, prefix: str) -> None:
        self.file = state_dir / f"search-{digest_of(fold(prefix))}.sqlite3"
        self._database = SqliteFile(self.file, _FORMAT, self._failure)

    @property
    def exists(self) -> bool:
        return os.path.exists(self.file)

    def create(self) -> None:
        try:
            with self._database.writing():
                pass
        except BridgeError as error:
            log.warning("Without a search file, each sync reads every view. %s", error.message)

    def save(self, entries: Iterable[Entry]) -> None:
        entries = iter(entries)
        while self.exists and (batch := {entry.asset: entry for entry in islice(entries, _BATCH_SIZE)}):
            self._write(_save, batch)

    def save_notes(self, notes: Mapping[str, ViewNote]) -> None:
        self._write(_save_notes, notes)

    def remove(self, assets: Collection[str]) -> None:
        """Their notes stay, for a restore."""
        self._write(_remove, assets)

    def remove_unseen(self, seen: Collection[str], was_read: Callable[[str, str], bool]) -> None:
        """Removes what someone has deleted in the catalog. `was_read` is given a database's name and a view's."""
        self._write(_remove_unseen, seen, was_read)

    def find(self, query: SearchQuery, people: Mapping[str, str]) -> Hits:
        """Within a tier, other assets come before columns, and a shorter name comes first."""
        ids: dict[int, None] = {}
        tiers, columns = list(tiers_of(query, people)), facet("kind", Kind.COLUMN.noun)
        order = "name_length, asset" if query.terms else "asset"
        for expression in (f"({tier}) {word} {columns}" for tier in tiers for word in ("NOT", "AND")):
            if len(ids) < MAX_HITS:
                found = f"SELECT rowid FROM words WHERE words MATCH ? LIMIT {MAX_HITS}"
                rows = self._database.select(
                    f"SELECT id FROM entries WHERE id IN ({found}) ORDER BY {order}", expression
                )
                ids |= {id_: None for (id_,) in rows}
        if len(ids) < MAX_HITS:
            return Hits(list(ids), len(ids))
        ((total,),) = self._database.select("SELECT count(*) FROM words WHERE words MATCH ?", tiers[-1])
        return Hits(list(ids)[:MAX_HITS], total)

    def entries(self, ids: Collection[int]) -> list[Entry]:
        stored = dict(self._database.select(f"SELECT id, entry FROM entries WHERE id {_AMONG}", json.dumps(list(ids))))
        with self._database.explaining():
            return [msgspec.json.decode(stored[id_], type=Entry) for id_ in ids if id_ in stored]

    def lacks(self, database: str) -> bool:
        return not self._database.select("SELECT 1 FROM entries WHERE database = ? LIMIT 1", database)

    def notes(self, assets: Collection[str]) -> dict[str, ViewNote]:
        """A page can do without them, so a damaged file gives none."""
        query = f"SELECT asset, note FROM notes WHERE asset {_AMONG}"
        with contextlib.suppress(BridgeError), self._database.explaining():
            rows = self._database.select(query, json.dumps(list(assets)))
            return {asset: msgspec.json.decode(note, type=ViewNote) for asset, note in rows}
        return {}

    def obsolete_among(self, assets: Collection[str]) -> set[str]:
        query = f"SELECT entry FROM entries WHERE asset {_AMONG}"
        with contextlib.suppress(BridgeError), self._database.explaining():
            rows = self._database.select(query, json.dumps(list(assets)))
            entries = (msgspec.json.decode(entry, type=Entry) for (entry,) in rows)
            return {entry.asset for entry in entries if entry.is_obsolete}
        return set()

    def _write(self, change: Callable[..., None], *arguments: object) -> None:
        try:
            if self.exists:
                with self._database.writing() as database:
                    change(database, *arguments)
        except BridgeError:
            log.warning("%s could not be written, and is removed. The next sync fills a new one", self.file)
            with contextlib.suppress(OSError):
                self.file.unlink()

    def _failure(self, error: Exception) -> BridgeError:
        advice = "It is only a cache, so delete it. The next sync fills a new one"
        return BridgeError("search_failed", f"The search file {self.file} cannot be used: {error}. {advice}.")


def _save(database: sqlite3.Connection, entries: Mapping[str, Entry]) -> None:
    stored = dict(database.execute(f"SELECT asset, entry FROM entries WHERE asset {_AMONG}", (json.dumps([*entries]),)))
    views = json.dumps([entry.asset for entry in entries.values() if entry.kind == Kind.VIEW])
    notes = dict(database.execute(f"SELECT asset, note FROM notes WHERE asset {_AMONG}", (views,)))
    whole = (_with_sources(entry, notes[asset]) if asset in notes else entry for asset, entry in entries.items())
    encoded = ((entry, msgspec.json.encode(entry)) for entry in whole)
    changed = [(entry, text) for entry, text in encoded if stored.get(entry.asset) != text]
    _remove(database, [entry.asset for entry, _ in changed if entry.asset in stored])
    (first,) = database.execute("SELECT ifnull(max(id), 0) + 1 FROM entries").fetchone()
    database.executemany(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)",
        (
            (id_, entry.asset, entry.database, entry.view, len(entry.name), text)
            for id_, (entry, text) in enumerate(changed, first)
        ),
    )
    database.executemany(
        "INSERT INTO words (rowid, name, marks, text, place, facets) VALUES (?, ?, ?, ?, ?, ?)",
        ((id_, *row_of(entry)) for id_, (entry, _) in enumerate(changed, first)),
    )


def _with_sources(entry: Entry, note: bytes) -> Entry:
    sources = ((SOURCE, source) for source in msgspec.json.decode(note, type=ViewNote).sources or ())
    return msgspec.structs.replace(entry, fields=(*entry.fields, *sources))


def _save_notes(database: sqlite3.Connection, notes: Mapping[str, ViewNote]) -> None:
    """A view whose sources could not be read keeps those that an earlier sync noted."""
    unread = json.dumps([asset for asset, note in notes.items() if note.sources is None])
    kept = {
        asset: msgspec.structs.replace(notes[asset], sources=msgspec.json.decode(stored, type=ViewNote).sources)
        for asset, stored in database.execute(f"SELECT asset, note FROM notes WHERE asset {_AMONG}", (unread,))
    }
    rows = ((asset, msgspec.json.encode(note)) for asset, note in {**notes, **kept}.items())
    database.executemany("REPLACE INTO notes VALUES (?, ?)", rows)


def _remove_unseen(database: sqlite3.Connection, seen: Collection[str], was_read: Callable[[str, str], bool]) -> None:
    places = [place for place in database.execute("SELECT DISTINCT database, view FROM entries") if was_read(*place)]
    query = "SELECT asset FROM entries WHERE database = ? AND view = ?"
    _remove(database, [asset for place in places for (asset,) in database.execute(query, place) if asset not in seen])


def _remove(database: sqlite3.Connection, assets: Collection[str]) -> None:
    names = (json.dumps(list(assets)),)
    database.execute(f"DELETE FROM words WHERE rowid IN (SELECT id FROM entries WHERE asset {_AMONG})", names)
    database.execute(f"DELETE FROM entries WHERE asset {_AMONG}", names)
