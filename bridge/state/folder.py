"""Creates the state folder, makes it private, and migrates its files."""

import contextlib
from pathlib import Path

from bridge.model.errors import BridgeError
from bridge.runtime.private import make_private
from bridge.state.archive import Archive
from bridge.state.history import History
from bridge.state.journal import Journal

DATABASES = ("history.sqlite3", "archive.sqlite3", "adoption.sqlite3", "write-back.sqlite3", "jobs.sqlite3")
BACKED_UP = ("api-token", "schedule-paused", "tls", "prefixes-1", "renewals-1", "alerts-1")
"""Besides the databases."""
_NOT_BACKED_UP = ("locks", "running", "log", "index-1", "search-*.sqlite3")
"""The index and the search files are among these, because an old copy would no longer describe the catalog."""


def prepare_state_folder(folder: Path) -> None:
    """Never raises. The code that next needs the folder reports what is wrong with it."""
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        make_private(folder)
        # A file that is not the bridge's keeps its mode.
        others = (*BACKED_UP, *_NOT_BACKED_UP)
        for pattern in (*(f"{name}*" for name in DATABASES), *others, *(f"{name}/**/*" for name in others)):
            for path in folder.glob(pattern):
                make_private(path)
    # A migration removes secrets, so every file is migrated now, even one that this run will not open.
    for store in (History, Archive, Journal):
        with contextlib.suppress(BridgeError):
            store(folder, "").database.upgrade()
