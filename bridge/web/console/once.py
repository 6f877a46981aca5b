"""Makes a form that is sent twice, as by a double click, start its work only once."""

import threading
from collections.abc import Callable
from weakref import WeakValueDictionary

from flask import g, request

from bridge.model.digests import digest_of

_MAX_REMEMBERED = 1000


class Once:
    def __init__(self, status_of: Callable[[str], str | None]) -> None:
        self._status_of = status_of
        self._started: dict[str, str] = {}
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def start(self, begin: Callable[[], str]) -> str:
        """Returns the id of the work that `begin` starts, or that the same form has started already.

        Each rendering of a form has its own `once` value. A form without one is a repeat only while its work runs.
        Work that came to nothing may be tried again.
        """
        with self._lock:
            turn = self._turns.setdefault(request.path, threading.Lock())
        key = digest_of(g.session.caller.name, request.path, list(request.form.items(multi=True)))
        with turn:
            work = self._started.get(key)
            status = work and self._status_of(work)
            is_repeat = status == "running" or ("once" in request.form and status not in (None, "busy", "failed"))
            if not (work and is_repeat):
                work = begin()
            with self._lock:
                self._started[key] = work
                if len(self._started) > _MAX_REMEMBERED:
                    del self._started[next(iter(self._started))]
            return work
