"""Stores the problems that people have been told of. If the file is lost, they are only told again."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from bridge.model.alerts import StandingProblem
from bridge.model.digests import digest_of
from bridge.model.estate import fold
from bridge.runtime.file_lock import FileLock, LockHeld
from bridge.runtime.files import replace_file

_FOLDER = "alerts-1"
"""The number is the format's version."""
_LOCK_SECONDS = 60


@contextmanager
def standing_problems(state_dir: Path, prefix: str) -> Iterator[list[StandingProblem]]:
    """Yields the list, and stores what becomes of it. Other runs wait meanwhile."""
    file, problems = state_dir / _FOLDER / f"{digest_of(fold(prefix))}.json", list[StandingProblem]()
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(state_dir / "locks" / "alerts", timeout=_LOCK_SECONDS))
        except (OSError, LockHeld):
            yield problems
            return
        with suppress(OSError, ValueError, msgspec.DecodeError):
            problems = msgspec.json.decode(file.read_bytes(), type=list[StandingProblem])
        before = list(problems)
        yield problems
        if problems != before:
            with suppress(OSError, UnicodeError):
                file.parent.mkdir(mode=0o700, exist_ok=True)
                replace_file(file, [msgspec.json.encode(problems).decode()])
