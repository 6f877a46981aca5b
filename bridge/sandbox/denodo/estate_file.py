"""Reloads an Estate when its file changes."""

import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bridge.sandbox.denodo.errors import EstateFileError
from bridge.sandbox.denodo.estate import Estate, EstateElement, View
from bridge.sandbox.denodo.estate_format import parse_estate

# The coarsest file times in use are FAT's.
_CLOCK_TICK_SECONDS = 2.0


class EstateFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._content: bytes | None = None
        self._signature: tuple[int, ...] = ()
        self._signature_seen = 0.0
        self._signature_trusted = False
        self.last_good = Estate({}, {}, None)

    def current(self) -> Estate:
        """The estate as the file has it now. Raises EstateFileError for as long as the file is bad."""
        with self._lock:
            try:
                self._refresh()
            except OSError as error:
                raise EstateFileError(f"Cannot read the estate file {self._path}: {error.strerror}") from None
            except (ValueError, RecursionError) as error:
                raise EstateFileError(f"The estate file {self._path} is malformed: {error}") from None
            return self.last_good

    def copy_dates_from(self, source: "EstateFile") -> None:
        """Takes the source's estate as the previous one, so that equal elements get its dates."""
        with self._lock:
            self.last_good, self._content, self._signature = source.last_good, source._content, ()

    def _refresh(self) -> None:
        status = self._path.stat()
        signature = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if signature != self._signature:
            self._signature, self._signature_seen = signature, time.monotonic()
            self._signature_trusted = False
        if self._signature_trusted:
            return
        # A second write within one clock tick can leave the signature as it was,
        # so compare contents until a read has begun after that tick ended.
        tick_over = time.monotonic() - self._signature_seen > _CLOCK_TICK_SECONDS
        content = self._path.read_bytes()
        if content != self._content:
            estate = parse_estate(content)
            _set_dates(estate, self.last_good)
            self.last_good, self._content = estate, content
        self._signature_trusted = tick_over


def _set_dates(estate: Estate, previous: Estate) -> None:
    now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    before = dict(_elements(previous))
    for key, element in _elements(estate):
        old = before.get(key)
        if old is None:
            element.created = element.modified = now
        elif old == element:
            element.created, element.modified = old.created, old.modified
        else:
            element.created, element.modified = old.created, _after(old.modified, now)
        if isinstance(element, View) and isinstance(old, View):
            is_same = _wrapper(old) == _wrapper(element)
            element.wrapper_modified = old.wrapper_modified if is_same else _after(old.wrapper_modified, now)
        elif isinstance(element, View):
            element.wrapper_modified = now


def _after(modified: datetime, now: datetime) -> datetime:
    """Dates have whole seconds, and two edits in one second must still differ."""
    return max(now, modified + timedelta(seconds=1))


def _wrapper(view: View) -> object:
    return view.datasource, view.source, [column.source_column for column in view.columns.values()]


def _elements(estate: Estate) -> Iterator[tuple[object, EstateElement]]:
    for database in estate.databases.values():
        for group in (
            database.datasources,
            database.views,
            database.associations,
            database.services,
            database.procedures,
        ):
            for key, element in group.items():
                yield (database.name, type(element), key), element
