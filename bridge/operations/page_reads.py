"""Reads the catalog for a person who is waiting for a page. A sync's retries would keep them waiting for minutes."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import TypeVar

from bridge.catalog.entities import Entities, open_catalog
from bridge.config.settings import Settings
from bridge.model.errors import BridgeError

T = TypeVar("T")

PATIENCE_SECONDS = 8
_ATTEMPTS = 3


def ask_catalog(settings: Settings, read: Callable[[Entities], T], *, owns_every_kind: bool) -> T:
    """Gives up once the catalog has been silent for too long. A slow catalog that keeps answering is waited for."""
    catalog = replace(
        settings.catalog,
        timeout=min(settings.catalog.timeout, PATIENCE_SECONDS + 1),
        max_attempts=min(settings.catalog.max_attempts, _ATTEMPTS),
    )
    stop, opened, answer = threading.Event(), Future[Entities](), Future[T]()

    def work() -> None:
        try:
            with open_catalog(catalog, settings.prefix, stop, owns_every_kind=owns_every_kind) as entities:
                opened.set_result(entities)
                answer.set_result(read(entities))
        except Exception as error:
            answer.set_exception(error)

    # A request in flight cannot be interrupted, so the thread is left to end by itself.
    threading.Thread(target=work, daemon=True).start()
    while wait([answer], timeout=0.1).not_done:
        if opened.done() and (http := opened.result().http).silence() > PATIENCE_SECONDS:
            stop.set()
            problem = f"{http.capabilities.name} has not answered for {PATIENCE_SECONDS} s"
            raise BridgeError("catalog_failed", f"{problem}. Try again later, or run doctor to find the cause.")
    return answer.result()
