"""One run for each database at a time, across threads and processes.

The locks are the operating system's, so a holder that dies leaves none behind.
"""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bridge.model.errors import BridgeError, Busy
from bridge.model.estate import fold


@contextmanager
def hold_databases(state_dir: Path, prefix: str, databases: Collection[str] | None) -> Iterator[None]:
    """None holds them all."""
    folder = state_dir / "locks" / _digest(prefix)
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Taking turns here means that of two runs that start together, one always wins.
            with FileLock(folder / "turn", timeout=30), ExitStack() as taking:
                _take(folder, databases, taking)
                held.push(taking.pop_all())
        except Timeout:
            raise _busy("one of these databases") from None
        except OSError as error:
            advice = "Change bridge.state-dir, or let the bridge write there"
            raise BridgeError("state_unwritable", f"Cannot lock in {folder}: {error.strerror}. {advice}.") from None
        yield


def _take(folder: Path, databases: Collection[str] | None, held: ExitStack) -> None:
    """A sync of all databases does not know their names yet, so it has a lock of its own."""
    everything = folder / "all"
    if databases is None:
        held.enter_context(_lock(everything, "every database"))
        for path in folder.glob("*.database"):
            with _lock(path, "one of these databases"):
                pass
    else:
        with _lock(everything, "every database"):
            for file_name, name in {_digest(name): name for name in databases}.items():
                held.enter_context(_lock(folder / f"{file_name}.database", f'"{name[:200]}"'))


@contextmanager
def _lock(path: Path, what: str) -> Iterator[None]:
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise _busy(what) from None
    try:
        yield
    finally:
        lock.release()


def _busy(what: str) -> Busy:
    return Busy("busy", f"Another run holds {what}. Try again when it has finished.")


def _digest(name: str) -> str:
    return hashlib.sha256(fold(name).encode(errors="replace")).hexdigest()[:24]
