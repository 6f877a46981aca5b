"""Creates entities through Kafka, and reads through REST to learn which of them arrived.

| The entity                                                      | is created through   |
|-----------------------------------------------------------------|----------------------|
| belongs in a collection other than the root, or its parent does | REST                 |
| is a process that links to one of those                         | REST                 |
| is too large for a message                                      | REST                 |
| was in a message that the catalog refused, or depends on one    | REST, which says why |
| any other                                                       | Kafka                |
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from bridge.catalog.collections import list_collections
from bridge.catalog.entities import Detail, Entities, fits_in_url
from bridge.catalog.writer.hook_messages import hook_messages, is_first_of_prefix
from bridge.catalog.writer.kafka import Publisher
from bridge.catalog.writer.upserts import Upserts
from bridge.config.kafka import KafkaSettings
from bridge.model.entity import Entity
from bridge.model.errors import BridgeError, Stopped
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.model.text import counted
from bridge.planning.change import Change, Differ
from metamodel import Kind

log = logging.getLogger(__name__)

_WATCHED = 20
"""While it waits, each request looks for so many of the oldest outstanding messages, and for the newest."""
_PAUSE_SECONDS = 0.5


class Hook:
    def __init__(
        self,
        entities: Entities,
        settings: KafkaSettings,
        differ: Differ,
        outcome: Outcome,
        batch_size: int,
        rest: Upserts,
    ) -> None:
        self._entities, self._settings, self._outcome, self._batch_size = entities, settings, outcome, batch_size
        self._differ = differ.knowing(outcome.created)
        self._rest = rest
        self._sent_by_rest: set[AssetId] = set()

    def create(self, changes: Sequence[Change], advance: Callable[[], None]) -> list[Change]:
        """Returns what is left for REST, which includes whatever a created entity still lacks."""
        new = [change for change in changes if change.entity is None and self._can_be_read_back(change)]
        root = self._root_collection() if any(change.collection for change in new) else None
        if not (new := [change for change in new if change.collection in (None, root)]):
            return list(changes)
        created = self._outcome.created
        with closing(Publisher(self._settings, self._entities.http.stop)) as publisher:
            arrived = self._publish(publisher, [each for each in new if not each.asset.id.kind.is_process], advance)
            # A process records the guids of its inputs, so it waits until they are known.
            processes = [each for each in new if each.asset.id.kind.is_process and each.awaits <= created.keys()]
            arrived |= self._publish(publisher, processes, advance)
        left = (
            self._differ.change(each.asset, arrived[each.asset.id]) if each.asset.id in arrived else each
            for each in changes
            if each.asset.id not in self._sent_by_rest
        )
        return list(filter(None, left))

    def _can_be_read_back(self, change: Change) -> bool:
        return change.asset.id.is_ours and fits_in_url(change.asset.id.qualified(self._entities.prefix))

    def _root_collection(self) -> str | None:
        http = self._entities.http
        roots = (collection.id for collection in list_collections(http) or () if collection.is_root)
        return next(roots, None) or http.adapter.guess_root(http.endpoint, None)

    def _publish(
        self, publisher: Publisher, changes: Sequence[Change], advance: Callable[[], None]
    ) -> dict[AssetId, Entity]:
        """Returns the entities that arrived. Raises if the catalog has not got through the messages."""
        sent: list[Sequence[Change]] = []

        def bodies() -> Iterator[bytes]:
            for message in hook_messages(changes, self._outcome.created, self._entities, self._batch_size):
                sent.append(message.changes)
                yield message.body

        if not changes:
            return {}
        log.info("Publishing %s through Kafka", counted(len(changes), "asset"))
        try:
            publisher.publish(bodies())
            self._wait_for([message[-1].asset.id for message in sent])
            arrived = self._read([change.asset.id for message in sent for change in message])
        except BridgeError:
            self._entities.http.in_doubt |= publisher.delivered > 0
            raise
        self._outcome.created.update({asset_id: entity.guid for asset_id, entity in arrived.items()})
        advance()
        has_arrived = [any(change.asset.id in arrived for change in message) for message in sent]
        if not all(has_arrived):
            first_lost = has_arrived.index(False)
            if not any(has_arrived[first_lost:]):
                self._require_refusal(sent[first_lost:], advance)
        return arrived

    def _require_refusal(self, lost: Sequence[Sequence[Change]], advance: Callable[[], None]) -> None:
        """Sends the first lost message through REST, and raises unless the catalog refuses an asset in it.

        A refused message takes all that depends on it along, and so looks just like a consumer that has stopped.
        """
        failures = len(self._outcome.failed)
        if not is_first_of_prefix(lost[0][0]):
            self._rest.run(lost[0], advance)
            self._sent_by_rest.update(change.asset.id for change in lost[0])
        if len(self._outcome.failed) == failures:
            self._entities.http.in_doubt = True
            raise self._unconfirmed(len(lost))

    def _wait_for(self, markers: Sequence[AssetId]) -> None:
        """Each marker is one message's last entity. It gives up when none has come for the length of the time-out."""
        deadline, stop = time.monotonic() + self._settings.timeout, self._entities.http.stop
        while markers and time.monotonic() < deadline:
            found = {each.id.folded for each in self._entities.by_name({*markers[:_WATCHED], markers[-1]}, Detail.BARE)}
            if arrived := max((number for number, each in enumerate(markers, 1) if each.folded in found), default=0):
                markers, deadline = markers[arrived:], time.monotonic() + self._settings.timeout
            if markers and arrived < _WATCHED and stop.wait(_PAUSE_SECONDS):
                raise Stopped

    def _read(self, ids: Sequence[AssetId]) -> dict[AssetId, Entity]:
        """A view or a table may bring its parts along, so those are asked for last."""
        found: dict[AssetId, Entity] = {}
        for parts in (False, True):
            wanted = (
                each for each in ids if (each.kind.parent in (Kind.VIEW, Kind.TABLE)) == parts and each not in found
            )
            found |= {entity.id: entity for entity in self._entities.by_name(list(wanted), Detail.LEAN)}
        return {asset_id: found[asset_id] for asset_id in ids if asset_id in found}

    def _unconfirmed(self, messages: int) -> BridgeError:
        settings, catalog = self._settings, self._entities.http.capabilities.name
        problem = f"Kafka took {counted(messages, 'message')} that {catalog} has not read after {settings.timeout} s"
        advice = f"Check that {catalog} reads the topic {settings.topic}, and run this again"
        return BridgeError("kafka_unconfirmed", f"{problem}. {advice}.")
