"""A lock between threads and processes, which the operating system frees when its holder dies.

It is an SQLite transaction, so it works wherever the state files do. Some network shares lack `flock`, and libraries
then fall back to marker files, which outlive a dead holder.
"""

import sqlite3
from pathlib import Path
from typing import Self


class LockHeld(TimeoutError):
    """Someone else has held the lock for the whole time-out."""


class FileLock:
    def __init__(self, file: Path, *, timeout: float) -> None:
        self.file = file
        self._timeout = timeout
        self._connection: sqlite3.Connection | None = None

    def acquire(self) -> None:
        """Raises LockHeld, or OSError."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._connection = sqlite3.connect(self.file, self._timeout, isolation_level=None, check_same_thread=False)
            self._connection.execute("PRAGMA journal_mode = MEMORY")
            self._connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            self.release()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise LockHeld from None
            raise OSError(None, str(error), str(self.file)) from None

    def release(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()

    def __enter__(self) -> Self:
        self.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
