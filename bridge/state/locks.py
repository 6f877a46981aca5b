"""One run for each database at a time, across threads and processes.

A run holds one lock, `RUN.lock`, so it keeps one file open however many databases it names. It claims each database
with an empty file, `RUN.DATABASE`. The lock is the operating system's, so the claims of a run that has died lapse.
"""

import hashlib
import secrets
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bridge.model.errors import BridgeError, Busy
from bridge.model.estate import fold
from bridge.runtime.file_lock import FileLock, LockHeld

_EVERY_DATABASE = "all"
"""The claim of a run that does not know the databases' names yet."""


@contextmanager
def hold_databases(state_dir: Path, prefix: str, databases: Collection[str] | None) -> Iterator[None]:
    """None holds them all."""
    folder = state_dir / "locks" / _digest(prefix)
    claims = {_EVERY_DATABASE: "*"} if databases is None else {_digest(name): name for name in databases}
    own_lock = folder / f"{secrets.token_hex(8)}.lock"
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Taking turns here means that of two runs that start together, one always wins.
            with FileLock(folder / "turn", timeout=30):
                _require_free(claims, set(_live_claims(folder)))
                held.callback(_remove_run, own_lock)
                held.enter_context(FileLock(own_lock, timeout=0))
                for claim in claims:
                    own_lock.with_suffix(f".{claim}").touch()
        except LockHeld:
            raise _busy("one of these databases") from None
        except OSError as error:
            advice = "Change bridge.state-dir, or let the bridge write there"
            raise BridgeError("state_unwritable", f"Cannot lock in {folder}: {error.strerror}. {advice}.") from None
        yield


def _live_claims(folder: Path) -> Iterator[str]:
    """Also clears away the files of the runs that have died."""
    for lock in list(folder.glob("*.lock")):
        try:
            with FileLock(lock, timeout=0):
                pass
        except LockHeld:
            yield from (path.suffix[1:] for path in _claim_files(lock))
        else:
            _remove_run(lock)


def _require_free(wanted: Mapping[str, str], taken: Collection[str]) -> None:
    """`wanted` has the name of the database that each claim is for."""
    if _EVERY_DATABASE in taken:
        raise _busy("every database")
    if _EVERY_DATABASE in wanted and taken:
        raise _busy("one of these databases")
    for claim, name in wanted.items():
        if claim in taken:
            raise _busy(f'"{name[:200]}"')


def _claim_files(lock: Path) -> list[Path]:
    return [path for path in lock.parent.glob(f"{lock.stem}.*") if path != lock]


def _remove_run(lock: Path) -> None:
    """A file that cannot be removed does no harm, because a claim counts only while its lock is held."""
    with suppress(OSError):
        for path in (*_claim_files(lock), lock):
            path.unlink(missing_ok=True)


def _busy(what: str) -> Busy:
    return Busy("busy", f"Another run holds {what}. Try again when it has finished.")


def _digest(name: str) -> str:
    return hashlib.sha256(fold(name).encode(errors="replace")).hexdigest()[:24]
