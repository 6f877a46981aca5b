"""Sends events to a file, an HTTP endpoint, or both."""

import logging
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

from openlineage.client.serde import Serde
from openlineage.client.transport.http import HttpConfig, HttpTransport
from requests import RequestException

from bridge.config.lineage import OpenLineageSettings
from bridge.errors import BridgeError, Stopped
from bridge.openlineage.events import Event
from bridge.redaction import quote_cause

log = logging.getLogger(__name__)

_PATH = "/api/v1/lineage"


def deliver(stream: Iterable[Event], target: OpenLineageSettings, stop: threading.Event) -> int:
    """Returns the number of events."""
    events = list(stream)
    log.info("Writing %d OpenLineage events", len(events))
    if target.file:
        _write(events, target.file)
    if target.url:
        _post(events, target.url, target.api_key, stop)
    return len(events)


def _write(events: Sequence[Event], file: Path) -> None:
    """Not the client's file transport, which appends: a reader must never see half a graph, or two."""
    draft = file.with_name(f"{file.name}.{threading.get_native_id()}.new")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8") as stream:
            stream.writelines(Serde.to_json(event) + "\n" for event in events)
        draft.replace(file)
    except OSError as error:
        if draft.is_file():
            draft.unlink()
        raise BridgeError(
            "openlineage_failed", f"The OpenLineage events were not written to {file}: {error.strerror}."
        ) from None


def _post(events: Sequence[Event], url: str, api_key: str | None, stop: threading.Event) -> None:
    endpoint = url if url.endswith("/lineage") else url + _PATH
    auth = {"auth": {"type": "api_key", "apiKey": api_key}} if api_key else {}
    transport = HttpTransport(HttpConfig.from_dict({"url": url, "endpoint": endpoint, "timeout": 30, **auth}))
    try:
        for sent, event in enumerate(events):
            if stop.is_set():
                raise Stopped
            try:
                transport.emit(event)
            except RequestException as error:
                message = (
                    f"{endpoint} took {sent} of {len(events)} OpenLineage events: {quote_cause(error, [api_key])}."
                )
                raise BridgeError("openlineage_failed", f"{message} The next run sends them all again.") from None
    finally:
        transport.close()
