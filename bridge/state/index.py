"""Stores the index: one file for each database. No failure is raised, because a lost entry costs only time."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec

from bridge.model.digests import digest_bytes, digest_of
from bridge.model.estate import fold
from bridge.model.index import DatabaseEntry

FOLDER = "index-1"
"""The number is the format's version. A file is a checksum, a line break, and a DatabaseEntry as JSON."""


class IndexStore:
    def __init__(self, state_dir: Path, prefix: str, context: str = "") -> None:
        """`context` is a digest of the release and the settings. It is part of each checksum, so a change voids all."""
        self._folder = state_dir / FOLDER / digest_of(fold(prefix))
        self._context = context.encode()

    def load(self) -> dict[str, DatabaseEntry]:
        index = {}
        with contextlib.suppress(OSError):
            for file in self._folder.glob("*.json"):
                with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
                    checksum, _, text = file.read_bytes().partition(b"\n")
                    if checksum == self._checksum(text):
                        entry = msgspec.json.decode(text, type=DatabaseEntry)
                        index[fold(entry.name)] = entry
        return index

    def save(self, entries: Mapping[str, DatabaseEntry | None]) -> None:
        """The keys are folded names. An entry that cannot be saved is removed, so that no outdated one stays."""
        for name, entry in entries.items():
            file = self._folder / f"{digest_of(name)}.json"
            with contextlib.suppress(OSError, UnicodeError):
                file.unlink(missing_ok=True)
                if entry:
                    self._write(file, msgspec.json.encode(entry))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _write(self, file: Path, text: bytes) -> None:
        for folder in (self._folder.parent, self._folder):
            folder.mkdir(mode=0o700, exist_ok=True)
        with NamedTemporaryFile(dir=self._folder, delete=False) as draft:
            draft.write(self._checksum(text) + b"\n" + text)
        os.replace(draft.name, file)

    def _checksum(self, text: bytes) -> bytes:
        return digest_bytes(self._context, text).encode()
