"""Makes the bridge's files readable by their owner only."""

import contextlib
import os
import stat
from pathlib import Path

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def create_files_private() -> None:
    """Applies to every file and folder that this process and its children create from now on."""
    os.umask(_OTHERS)


def make_private(path: Path) -> bool:
    """Removes other users' access to an existing file or folder, and returns whether they had any.

    A path that belongs to someone else, or a shared folder such as /tmp, is left as it is.
    """
    with contextlib.suppress(OSError):
        status = path.stat()
        is_ours = hasattr(os, "geteuid") and status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX
        if is_ours and status.st_mode & _OTHERS and (path.is_file() or path.is_dir()):
            path.chmod(stat.S_IMODE(status.st_mode) & ~_OTHERS)
            return True
    return False
