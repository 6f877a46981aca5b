"""Copies the state folder while runs write to it."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.model.errors import BridgeError, Rejected
from bridge.state.folder import BACKED_UP, DATABASES


def back_up(state_dir: Path, target: Path) -> list[str]:
    """Returns the names of what it copied. The target appears whole or not at all.

    Each database is copied as it is at one moment. The history comes before the archive, and an asset is archived
    before it is deleted, so the copy can restore every deletion that it lists.
    """
    names = [name for name in (*DATABASES, *BACKED_UP) if (state_dir / name).exists()]
    if not names:
        raise Rejected("invalid_request", f"{state_dir} holds nothing to back up. Check bridge.state-dir.")
    place = target
    try:
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise Rejected("exists", f"{target} is not an empty folder. Nothing was written. Name a new one.")
        if target.is_symlink() or os.path.ismount(target):
            raise Rejected("exists", f"{target} is a link or a mount point. Name a new folder inside it.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=f"{target.name}.unfinished-") as scratch:
            draft = Path(scratch, "state")
            draft.mkdir(mode=0o700)
            for name in names:
                place = state_dir / name
                _copy(place, draft / name)
            place = target
            if target.exists():
                target.rmdir()
            draft.rename(target)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        advice = "No backup was made. Check both folders and their disks, and run doctor"
        raise BridgeError("backup_failed", f"The backup stopped at {place}: {cause}. {advice}.") from None
    return names


def _copy(source: Path, copy: Path) -> None:
    if source.name in DATABASES:
        _copy_database(source, copy)
    elif source.is_dir():
        # A file that is being replaced has one of these names for a moment.
        shutil.copytree(source, copy, ignore=shutil.ignore_patterns("tmp*", "*.new"))
    else:
        shutil.copy2(source, copy)


def _copy_database(source: Path, copy: Path) -> None:
    with closing(sqlite3.connect(source, timeout=60)) as live, closing(sqlite3.connect(copy)) as copied:
        # The read takes the lock, or fails after the time-out. `backup` itself would wait for a lock without end.
        live.execute("BEGIN")
        live.execute("SELECT count(*) FROM sqlite_master").fetchone()
        live.backup(copied)
        live.rollback()
        (verdict,), (version,) = (
            copied.execute(f"PRAGMA {name}").fetchone() for name in ("quick_check(1)", "user_version")
        )
        if verdict != "ok" or not version:
            raise sqlite3.DatabaseError("it is damaged")
