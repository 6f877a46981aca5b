"""Opens one of the state folder's SQLite files, and brings it up to this release's format."""

import os
import sqlite3
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from bridge.model.errors import BridgeError
from bridge.runtime.file_lock import FileLock

Migration = Callable[[sqlite3.Connection], None]
"""Takes a file from one version to the next. It must be safe to run twice."""

_MIGRATION_SECONDS = 3600
"""How long a run waits for another that is migrating the file."""


class Format(NamedTuple):
    schema: str
    migrations: Sequence[Migration]
    """The first migration takes a file from version 1 to version 2."""
    durability: str
    """SQLite's `synchronous` setting."""

    @property
    def version(self) -> int:
        return len(self.migrations) + 1


class SqliteFile:
    """One SQLite file. `explain` turns a failure into an error message for the user."""

    def __init__(self, file: Path, format: Format, explain: Callable[[Exception], BridgeError]) -> None:
        self._file = file
        self._format = format
        self._explain = explain
        self._kept_open: sqlite3.Connection | None = None

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Runs one transaction, and creates the file if it does not exist."""
        with self.explaining():
            if not self._file.exists():
                self._create()
            with self._open() as connection, connection:
                yield connection

    def append(self, statement: str, *parameters: object) -> None:
        """Runs one statement on a connection that stays open, for one frequent caller at a time.

        SQLite refuses to write to a file that has been moved or deleted. The next call then opens a new one.
        """
        with self.explaining():
            if self._kept_open is None:
                with self.writing():  # This creates or migrates the file.
                    self._kept_open = sqlite3.connect(self._file, 60, isolation_level=None, check_same_thread=False)
                self._kept_open.execute(f"PRAGMA synchronous = {self._format.durability}")
            try:
                self._kept_open.execute(statement, parameters)
            except sqlite3.Error:
                self._kept_open.close()
                self._kept_open = None
                raise

    def select(self, query: str, *parameters: object) -> list[Any]:
        if not os.path.exists(self._file):
            return []
        with self.explaining(), self._open() as connection:
            return connection.execute(query, parameters).fetchall()

    def upgrade(self) -> None:
        """Migrates the file to the current format. Any other use of the file does that too."""
        self.select("SELECT 1")

    def check(self, json_columns: Sequence[tuple[str, str]]) -> None:
        """Raises if the file is damaged or cannot be written. It changes nothing, not even an older format."""
        with self.explaining(), closing(sqlite3.connect(self._file, timeout=60)) as connection:
            # The mode is checked too, because root may write any file, and the service seldom runs as root.
            if not (os.access(self._file, os.W_OK) and self._file.stat().st_mode & stat.S_IWUSR):
                raise sqlite3.DatabaseError("it is read-only")
            is_current = self._version(connection) == self._format.version
            if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(f"it is damaged ({' '.join(verdict.split())})")
            if is_current and (missing := self._expected_columns() - _columns(connection)):
                raise sqlite3.DatabaseError(f"it lacks the column {'.'.join(min(missing))}")
            for table, column in json_columns:
                query = f"SELECT 1 FROM {table} WHERE {column} IS NOT NULL AND NOT json_valid({column}) LIMIT 1"
                if connection.execute(query).fetchone():
                    raise sqlite3.DatabaseError(f"a text in {table}.{column} is damaged")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns failures into a BridgeError. Wrap decoding in it too, as SQLite does not notice damaged JSON."""
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise self._explain(error) from None
        except (ValueError, LookupError, TypeError, AttributeError, msgspec.DecodeError):
            raise self._explain(sqlite3.DatabaseError("a text in it is damaged")) from None

    def _create(self) -> None:
        """Builds the file under another name and renames it, so that an empty file always means damage."""
        draft = self._file.with_suffix(".new")
        with self._lock():
            if not self._file.exists():
                draft.unlink(missing_ok=True)
                with closing(sqlite3.connect(draft)) as connection:
                    version = self._format.version
                    connection.executescript(f"BEGIN; {self._format.schema} PRAGMA user_version = {version}; COMMIT;")
                draft.replace(self._file)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._file, timeout=60)) as connection:
            connection.execute(f"PRAGMA synchronous = {self._format.durability}")
            if self._version(connection) < self._format.version:
                with self._lock():
                    self._migrate(connection)
            yield connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        version = self._version(connection)
        if version == self._format.version:
            return  # Another process got there first.
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for migration in self._format.migrations[version - 1 :]:
                migration(connection)
        # Free pages still hold what a migration removed. The version is set last, so a kill cannot skip VACUUM.
        connection.execute("VACUUM")
        connection.execute(f"PRAGMA user_version = {self._format.version}")

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > self._format.version:
            raise sqlite3.DatabaseError("a newer release of the bridge wrote it")
        if not version:
            raise sqlite3.DatabaseError("it has been emptied, or is not the bridge's")
        return version

    def _lock(self) -> FileLock:
        return FileLock(self._file.parent / "locks" / f"{self._file.stem}-format", timeout=_MIGRATION_SECONDS)

    def _expected_columns(self) -> set[tuple[str, str]]:
        with closing(sqlite3.connect(":memory:")) as model:
            model.executescript(self._format.schema)
            return _columns(model)


def _columns(connection: sqlite3.Connection) -> set[tuple[str, str]]:
    query = "SELECT t.name, c.name FROM sqlite_master t JOIN pragma_table_info(t.name) c WHERE t.type = 'table'"
    return set(connection.execute(query))
