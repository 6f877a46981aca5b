"""Turns creations into the messages that Atlas's hooks send."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bridge.catalog.entities import Entities
from bridge.catalog.http import Json
from bridge.catalog.writer.batches import creations
from bridge.catalog.writer.kafka import MAX_MESSAGE_BYTES
from bridge.catalog.writer.optional_parts import Part
from bridge.catalog.writer.payload import entity_json
from bridge.model.names import AssetId
from bridge.planning.change import Change
from metamodel import Kind

_MAX_ENTITIES = 50
"""Atlas commits so many at a time."""
_USER = "denodo-purview-bridge"


class Message(NamedTuple):
    changes: Sequence[Change]
    body: bytes


def hook_messages(
    changes: Iterable[Change], created: Mapping[AssetId, str], entities: Entities, batch_size: int
) -> Iterator[Message]:
    """In order, parents first. They leave out an asset that is too large for a message, and all that is in it."""
    earlier: set[AssetId] = set()
    for batch in creations(changes, min(batch_size, _MAX_ENTITIES)):
        # The first asset of a prefix goes alone, so that no bad asset can keep it from arriving.
        alone = 1 if is_first_of_prefix(batch[0]) else 0
        for part in (batch[:alone], batch[alone:]):
            yield from _split(part, earlier, created, entities)


def is_first_of_prefix(change: Change) -> bool:
    """The server's asset, or a scanned source's."""
    return change.asset.id.kind in (Kind.SERVER, Kind.INSTANCE)


def _split(
    batch: Sequence[Change], earlier: set[AssetId], created: Mapping[AssetId, str], entities: Entities
) -> Iterator[Message]:
    """Adds what it yields to `earlier`."""
    placeholders: dict[AssetId, str] = {}
    for change in batch:
        parent = change.parent
        if not isinstance(parent, AssetId) or parent in created or parent in earlier or parent in placeholders:
            placeholders[change.asset.id] = f"-{len(placeholders) + 1}"
    batch = [change for change in batch if change.asset.id in placeholders]
    body = _envelope([_entity(change, placeholders, earlier, created, entities) for change in batch])
    if len(body) > MAX_MESSAGE_BYTES:
        for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]) if len(batch) > 1 else ():
            yield from _split(half, earlier, created, entities)
    elif batch:
        earlier.update(placeholders)
        yield Message(batch, body)


def _entity(
    change: Change,
    placeholders: Mapping[AssetId, str],
    earlier: set[AssetId],
    created: Mapping[AssetId, str],
    entities: Entities,
) -> Json:
    """An entity of an earlier message has no known guid yet, so its name stands for it."""
    guids = {target: guid for target in change.awaits if (guid := created.get(target) or placeholders.get(target))}
    by_name = {
        target: target.qualified(entities.prefix) for target in change.awaits - guids.keys() if target in earlier
    }
    guids |= by_name
    # A set of links that is not whole yet is left to REST. A repeat of this message would cut the set short again.
    links = {
        end: targets
        for end, targets in change.links.items()
        if all(isinstance(each, str) or each in guids for each in targets)
    }
    body = entity_json(
        change._replace(links=links),
        placeholders[change.asset.id],
        guids,
        entities.metamodel,
        entities.http.capabilities,
        None,
        entities.type_names.get,
        {Part.CREATE_ONLY},
    )
    body["attributes"] = {name: value for name, value in body["attributes"].items() if value is not None}
    names = set(by_name.values())
    for value in body.get("relationshipAttributes", {}).values():
        for reference in value if isinstance(value, list) else filter(None, [value]):
            if reference["guid"] in names:
                reference["uniqueAttributes"] = {"qualifiedName": reference.pop("guid")}
    return body


def _envelope(bodies: list[Json]) -> bytes:
    envelope = {
        "version": {"version": "1.0.0"},
        "msgCompressionKind": "NONE",
        "msgSplitIdx": 1,
        "msgSplitCount": 1,
        "msgCreatedBy": _USER,
        "msgCreationTime": int(1000 * time.time()),
        "message": {
            "type": "ENTITY_CREATE_V2",
            "user": _USER,
            "entities": {"entities": bodies, "referredEntities": {}},
        },
    }
    return json.dumps(envelope, separators=(",", ":")).encode()
