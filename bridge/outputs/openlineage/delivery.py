"""Sends events to a file, an HTTP endpoint, or both."""

import logging
import threading
from collections.abc import Iterable, Sequence

from openlineage.client.serde import Serde

from bridge.config.lineage import OpenLineageSettings
from bridge.config.transport import Receiver
from bridge.model.errors import BridgeError, Stopped
from bridge.model.redaction import redact_uri
from bridge.outputs.openlineage.events import Event
from bridge.outputs.openlineage.file import write_events
from bridge.outputs.openlineage.merging import Reading
from bridge.outputs.posting import NotDelivered, Poster

log = logging.getLogger(__name__)


def deliver(
    stream: Iterable[Event], target: OpenLineageSettings, reading: Reading | None, stop: threading.Event
) -> int:
    """Returns the number of events. With a `reading`, a file keeps the events that it did not cover."""
    events = list(stream)
    log.info("Writing %d OpenLineage events", len(events))
    if target.file:
        write_events(target.file, map(Serde.to_dict, events), reading)
    if target.receiver:
        _post(events, target.receiver, target.api_key, stop)
    return len(events)


def _post(events: Sequence[Event], receiver: Receiver, api_key: str | None, stop: threading.Event) -> None:
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    sent = 0
    try:
        with Poster(receiver, retries=5, timeout=30, stop=stop) as poster:
            for event in events:
                if stop.is_set():
                    raise Stopped
                poster.post(Serde.to_json(event), headers)
                sent += 1
    except NotDelivered as error:
        raise BridgeError(
            "openlineage_failed",
            f"{redact_uri(receiver.url)} took {sent} of {len(events)} OpenLineage events, and then {error}. "
            "Check the openlineage.* settings and the network. The next run sends them all again.",
        ) from None
