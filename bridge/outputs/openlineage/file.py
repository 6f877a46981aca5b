"""The file of events, with one on each line. It is replaced at once, so a reader never sees half of it."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bridge.model.errors import BridgeError
from bridge.outputs.openlineage.merging import Json, Reading, subject_of
from bridge.runtime.file_lock import FileLock, LockHeld
from bridge.runtime.files import replace_file

log = logging.getLogger(__name__)

_LOCK_SECONDS = 120


def write_events(file: Path, events: Iterable[Json], reading: Reading | None) -> None:
    """With a `reading`, the file keeps what that did not cover. Without one, it holds only `events`."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        # Syncs of different databases may end together, and each must see what the other has written.
        with FileLock(file.with_name(f".{file.name}.lock"), timeout=_LOCK_SECONDS):
            merged = reading.merge(_read(file), events) if reading else events
            # The client's own file transport appends, so a reader could see half a graph, or two.
            replace_file(file, (json.dumps(event, sort_keys=True) for event in merged))
    except OSError as error:
        cause = "another run is still writing it" if isinstance(error, LockHeld) else error.strerror
        message = f"The OpenLineage events were not written to {file}: {cause}."
        raise BridgeError("openlineage_failed", message) from None


def _read(file: Path) -> Iterator[Json]:
    damaged_lines = 0
    with suppress(FileNotFoundError), file.open("rb") as stream:
        for line in filter(bytes.strip, stream):
            try:
                subject_of(event := json.loads(line))
            except (ValueError, LookupError, TypeError, RecursionError):
                damaged_lines += 1
            else:
                yield event
    if damaged_lines:
        log.warning("Lines of %s that are not the bridge's events are left out: %d", file, damaged_lines)
