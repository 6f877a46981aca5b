"""Keeps the bridge's files to their owner."""

import contextlib
import os
import stat
from pathlib import Path

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def create_files_private() -> None:
    """Holds for every file and folder that this process and its children make from now on."""
    os.umask(_OTHERS)


def make_private(path: Path) -> bool:
    """Closes an existing file or folder to other users, and says whether it was open.

    One that belongs to someone else, or a shared folder such as /tmp, is not ours to close.
    """
    with contextlib.suppress(OSError):
        status = path.stat()
        is_ours = hasattr(os, "geteuid") and status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX
        if is_ours and status.st_mode & _OTHERS and (path.is_file() or path.is_dir()):
            path.chmod(stat.S_IMODE(status.st_mode) & ~_OTHERS)
            return True
    return False
