"""Opens one of the state folder's SQLite files."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError


class Database:
    """`schema` must be safe to run twice. `explain` says what a failure means to the file's user."""

    def __init__(
        self, file: Path, schema: str, version: int, durability: str, explain: Callable[[Exception], BridgeError]
    ) -> None:
        self._explain = explain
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
        if not os.path.exists(self._file):
            return []
        with self._open() as (connection, started):
            return connection.execute(query, parameters).fetchall() if started else []

    @contextmanager
    def _open(self) -> Iterator[tuple[sqlite3.Connection, bool]]:
        try:
            with closing(sqlite3.connect(self._file, timeout=60)) as connection:
                connection.execute(f"PRAGMA synchronous = {self._durability}")
                version = connection.execute("PRAGMA user_version").fetchone()[0]
                if version > self._version:
                    raise sqlite3.DatabaseError("a newer release of the bridge wrote it")
                yield connection, bool(version)
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise self._explain(error) from None
