"""Sends events to a file, an HTTP endpoint, or both."""

import logging
import shutil
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

from openlineage.client.serde import Serde

from bridge.config.lineage import OpenLineageSettings
from bridge.config.transport import Receiver
from bridge.model.errors import BridgeError, Stopped
from bridge.model.redaction import redact_uri
from bridge.outputs.openlineage.events import Event
from bridge.outputs.posting import NotDelivered, Poster

log = logging.getLogger(__name__)


def deliver(stream: Iterable[Event], target: OpenLineageSettings, stop: threading.Event) -> int:
    """Returns the number of events."""
    events = list(stream)
    log.info("Writing %d OpenLineage events", len(events))
    if target.file:
        _write(events, target.file)
    if target.receiver:
        _post(events, target.receiver, target.api_key, stop)
    return len(events)


def _write(events: Sequence[Event], file: Path) -> None:
    """Replaces the file at once. The client's file transport appends, so a reader could see half a graph, or two."""
    draft = file.with_name(f"{file.name}.{threading.get_native_id()}.new")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8") as stream:
            stream.writelines(Serde.to_json(event) + "\n" for event in events)
        if file.exists():
            shutil.copymode(file, draft)  # Whoever could read the old file can read the new one.
        draft.replace(file)
    except OSError as error:
        if draft.is_file():
            draft.unlink()
        raise BridgeError(
            "openlineage_failed", f"The OpenLineage events were not written to {file}: {error.strerror}."
        ) from None


def _post(events: Sequence[Event], receiver: Receiver, api_key: str | None, stop: threading.Event) -> None:
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    with Poster(receiver, retries=5, timeout=30, stop=stop) as poster:
        for sent, event in enumerate(events):
            if stop.is_set():
                raise Stopped
            try:
                poster.post(Serde.to_json(event), headers)
            except NotDelivered as error:
                raise BridgeError(
                    "openlineage_failed",
                    f"{redact_uri(receiver.url)} took {sent} of {len(events)} OpenLineage events, and then {error}. "
                    "Check the openlineage.* settings and the network. The next run sends them all again.",
                ) from None
