"""A few connections, opened only when there is work for them."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from queue import Empty, LifoQueue
from typing import Self, TypeVar

from bridge.config.denodo import DenodoSettings
from bridge.model.errors import BridgeError
from bridge.runtime.calls import CallLog
from bridge.runtime.parallel import in_parallel
from bridge.sources.denodo.observations import Observations
from bridge.sources.denodo.session import Session, SignInFailed

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")


class Pool:
    def __init__(self, settings: DenodoSettings, stop: threading.Event, call_log: CallLog | None = None) -> None:
        self._settings = settings
        self._stop = stop
        self.observations = Observations(call_log)
        self.first = Session(settings, stop, self.observations)
        """For use while no `map` runs."""
        self._idle: LifoQueue[Session] = LifoQueue()
        self._idle.put(self.first)
        self._unopened = threading.Semaphore(settings.connections - 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def map(self, work: Callable[[Session, T], R], items: Iterable[T]) -> Iterator[R]:
        failures: list[BridgeError] = []

        def run(item: T) -> R:
            if failures:
                raise failures[0]
            session = self._take()
            try:
                return work(session, item)
            except BridgeError as error:
                failures.append(error)
                raise
            finally:
                self._idle.put(session)

        # Far ahead, so that one view that takes seconds does not leave the other connections idle.
        return in_parallel(run, items, self._settings.connections, lead=200)

    def _take(self) -> Session:
        try:
            return self._idle.get_nowait()
        except Empty:
            if self._unopened.acquire(blocking=False):
                try:
                    return Session(self._settings, self._stop, self.observations)
                except SignInFailed as error:
                    log.info("Denodo refused a further connection (%s), so fewer are used", error.cause)
        return self._idle.get()
