"""Decides when a cached answer must be asked for again, although its view looks unchanged.

Each view has its own moment in a six-day cycle, which spreads the queries over the syncs. A renewal that finds the same
answer is noted in the state folder, so that it costs no write to the catalog. Where that folder does not outlive a
sync, the cache gets a new date instead.
"""

import contextlib
import json
import os
import time
import zlib
from pathlib import Path
from tempfile import NamedTemporaryFile

from bridge.model.estate import ViewRef
from bridge.sources.denodo.cache import CachedAnswers, digest

_HOUR = 3600
_CYCLE = 6 * 24 * _HOUR
_SHORTEST_LIFE = 12 * _HOUR
"""A sync soon after another asks nothing. With the cycle, this keeps every answer younger than a week."""
_CLOCK_TOLERANCE = _HOUR
_FOLDER = "renewals-1"
"""The folder has one file for each database. The number is the format's version."""


class Renewals:
    def __init__(self, state_dir: Path | None, server: str) -> None:
        self.now = int(time.time())
        self._folder = state_dir / _FOLDER if state_dir else None
        self._server = server
        self._notes: dict[str, dict[str, int]] = {}
        """For each database, when each answer was last confirmed. The key "since" says when the notes began."""
        self._changed: set[str] = set()

    def is_due(self, ref: ViewRef, cached: CachedAnswers) -> bool:
        return self._due_at(ref, cached) <= self.now

    def confirm(self, ref: ViewRef, cached: CachedAnswers) -> CachedAnswers:
        """Notes that Denodo has given the cached answer again. Returns the answer as the catalog should hold it."""
        notes = self._notes_of(ref.database)
        if self._due_at(ref, cached) <= notes["since"]:
            return cached._replace(read_at=self.now)
        notes[self._key(cached)] = self.now
        self._changed.add(ref.database)
        return cached

    def save(self, databases: list[str]) -> None:
        """Never fails, because lost notes cost only queries."""
        for database in databases:
            notes = self._notes_of(database)
            if self._folder and database in self._changed:
                recent = {key: at for key, at in notes.items() if key == "since" or at > self.now - 2 * _CYCLE}
                with contextlib.suppress(OSError):
                    self._folder.mkdir(mode=0o700, exist_ok=True)
                    with NamedTemporaryFile("w", dir=self._folder, delete=False) as file:
                        json.dump(recent, file)
                    os.replace(file.name, self._folder / digest(database))

    def _due_at(self, ref: ViewRef, cached: CachedAnswers) -> int:
        moments = (cached.read_at, self._notes_of(ref.database).get(self._key(cached), 0))
        # A moment in the future comes from a clock that was wrong.
        confirmed_at = max((at for at in moments if at <= self.now + _CLOCK_TOLERANCE), default=0)
        earliest = confirmed_at + _SHORTEST_LIFE
        own_moment = zlib.crc32(ascii(tuple(ref)).encode())
        return earliest + (own_moment - earliest) % _CYCLE

    def _key(self, cached: CachedAnswers) -> str:
        return digest(f"{self._server}{cached.fingerprint}{cached.text}")

    def _notes_of(self, database: str) -> dict[str, int]:
        if database not in self._notes:
            notes = {}
            if self._folder:
                with contextlib.suppress(OSError, ValueError, TypeError, AttributeError, OverflowError, RecursionError):
                    stored = json.loads((self._folder / digest(database)).read_bytes())
                    notes = {key: int(at) for key, at in stored.items()}
            if not 0 < notes.get("since", 0) <= self.now:
                notes["since"] = self.now
                self._changed.add(database)
            self._notes[database] = notes
        return self._notes[database]
