"""Opens one of the state folder's SQLite files."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any


class Database:
    """`schema` must be safe to run twice. Errors are left to the caller, who knows what they mean."""

    def __init__(self, file: Path, schema: str, version: int, durability: str) -> None:
        self._file = file
        self._schema = f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {version}; COMMIT;"
        self._version = version
        self._durability = durability

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        with self._open() as (connection, started):
            if not started:
                connection.executescript(self._schema)
            with connection:
                yield connection

    def select(self, query: str, *parameters: object) -> list[Any]:
        if not self._file.exists():
            return []
        with self._open() as (connection, started):
            return connection.execute(query, parameters).fetchall() if started else []

    @contextmanager
    def _open(self) -> Iterator[tuple[sqlite3.Connection, bool]]:
        with closing(sqlite3.connect(self._file, timeout=60)) as connection:
            connection.execute(f"PRAGMA synchronous = {self._durability}")
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > self._version:
                raise sqlite3.DatabaseError("a newer release of the bridge wrote it")
            yield connection, bool(version)
