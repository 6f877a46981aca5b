"""Creates the state folder, makes it private, and migrates its files."""

import contextlib
from pathlib import Path

from bridge.model.errors import BridgeError
from bridge.runtime.private import make_private
from bridge.state.archive import Archive
from bridge.state.history import History
from bridge.state.journal import Journal

_OWN_FILES = (
    "history.sqlite3*",
    "archive.sqlite3*",
    "adoption.sqlite3*",
    "write-back.sqlite3*",
    "api-token",
    "schedule-paused",
)
_OWN_FOLDERS = ("locks", "running", "prefixes-1", "renewals-1", "tls", "log")
"""These and the state folder itself are made private. Any other file in it keeps its mode."""


def prepare_state_folder(folder: Path) -> None:
    """Never raises. The code that next needs the folder reports what is wrong with it."""
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        make_private(folder)
        for pattern in (*_OWN_FILES, *_OWN_FOLDERS, *(f"{name}/**/*" for name in _OWN_FOLDERS)):
            for path in folder.glob(pattern):
                make_private(path)
    # A migration removes secrets, so every file is migrated now, even one that this run will not open.
    for store in (History, Archive, Journal):
        with contextlib.suppress(BridgeError):
            store(folder, "").database.upgrade()
