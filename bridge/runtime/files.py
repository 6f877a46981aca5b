"""Writes a file so that a reader never sees half of it."""

import errno
import os
import shutil
from collections.abc import Iterable
from pathlib import Path


def replace_file(file: Path, lines: Iterable[str]) -> None:
    if file.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder", str(file))
    draft = file.with_name(f"{file.name}.new")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as stream:
            stream.writelines(f"{line}\n" for line in lines)
            stream.flush()
            os.fsync(stream.fileno())
        if file.exists():
            shutil.copymode(file, draft)  # Whoever could read the old file can read the new one.
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
