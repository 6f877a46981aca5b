"""The prefixes that this installation has synced. They are only hints, and are checked against the catalog."""

import contextlib
import hashlib
from pathlib import Path

_FOLDER = "prefixes-1"
"""The folder has one file for each prefix, with the prefix as its text. The number is the format's version."""


def remembered_prefixes(state_dir: Path) -> list[str]:
    try:
        return sorted(filter(None, (file.read_text("utf-8") for file in (state_dir / _FOLDER).glob("*"))))
    except (OSError, ValueError):
        return []


def remember_prefix(state_dir: Path, prefix: str) -> None:
    file = state_dir / _FOLDER / hashlib.sha256(prefix.encode()).hexdigest()[:24]
    with contextlib.suppress(OSError):
        file.parent.mkdir(exist_ok=True)
        file.write_text(prefix, "utf-8")
