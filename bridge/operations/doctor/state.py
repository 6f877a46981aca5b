"""Checks the state folder, and the files in it."""

import os
from collections.abc import Iterator
from pathlib import Path

from bridge.model.errors import BridgeError
from bridge.model.findings import Finding, failure
from bridge.state.archive import Archive
from bridge.state.history import History
from bridge.state.jobs import JobStore
from bridge.state.journal import Journal
from bridge.state.write_back import WriteBackJournal


def check_state(folder: Path, prefix: str) -> Iterator[Finding]:
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        remedy = "Let this user write there, or set bridge.state-dir. It holds the locks and the deletion archive."
        yield Finding("State folder", "failed", f"{folder} cannot be written.", remedy)
        return
    yield Finding("State folder", "ok", f"{folder} can be written.")
    stores: dict[str, History | Archive | Journal | WriteBackJournal | JobStore] = {
        "History": History(folder, prefix),
        "Archive": Archive(folder, prefix),
        "Adoption journal": Journal(folder, prefix),
        "Write-back journal": WriteBackJournal(folder, prefix),
        "Jobs' store": JobStore(folder, prefix),
    }
    for step, store in stores.items():
        try:
            if store.file.exists():
                store.check()
                yield Finding(step, "ok", f"{store.file} is intact, and can be written.")
        except BridgeError as error:
            yield failure(step, error.message)
