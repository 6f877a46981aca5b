"""The API for lineage."""

from collections.abc import Iterator

from . import render
from .calls import Call, Json, invalid
from .entities import addressed
from .records import StoredEntity, StoredLink
from .store import EntityStore

_RELATIONSHIPS = ("dataset_process_inputs", "process_dataset_outputs", "direct_lineage_dataset_dataset")
_ATTRIBUTES = {
    "INPUT": ("outputFromProcesses", "inputs", "sources"),
    "OUTPUT": ("inputToProcesses", "outputs", "sinks"),
}


def get(store: EntityStore, call: Call, guid: str | None, type_name: str | None) -> Json:
    start = _start(store, addressed(store, call, guid, type_name))
    depth = _number(call, "depth", 3)
    links = [link for direction in _directions(call) for link in _walk(store, start, direction, depth)]
    return _graph(store, call, start, links) | {"lineageDepth": depth}


def get_next(store: EntityStore, call: Call, guid: str) -> Json:
    """One page of an entity's immediate neighbours."""
    start = _start(store, store.require(guid))
    links = [link for direction in _directions(call) for link, _ in _steps(start, direction)]
    offset, limit = max(_number(call, "offset", 0), 0), _number(call, "limit", -1)
    return _graph(store, call, start, links[offset : offset + limit if limit >= 0 else None])


def _start(store: EntityStore, entity: StoredEntity) -> StoredEntity:
    if not any(store.schema.is_a(entity.type_name, kind) for kind in ("DataSet", "Process")):
        raise invalid(f"{entity.type_name} is neither a DataSet nor a Process, so it has no lineage")
    return entity


def _directions(call: Call) -> list[str]:
    direction = call.parameter("direction", "BOTH")
    if direction != "BOTH" and direction not in _ATTRIBUTES:
        raise invalid("direction must be INPUT, OUTPUT or BOTH")
    return list(_ATTRIBUTES) if direction == "BOTH" else [direction]


def _number(call: Call, name: str, default: int) -> int:
    try:
        return int(call.parameter(name, str(default)))
    except ValueError:
        raise invalid(f"{name} must be a whole number") from None


def _steps(entity: StoredEntity, direction: str) -> Iterator[tuple[StoredLink, StoredEntity]]:
    for name in _ATTRIBUTES[direction]:
        # Soft-deleted links and entities are included.
        yield from (step for step in entity.links.get(name, {}).items() if step[0].end.relationship in _RELATIONSHIPS)


def _walk(store: EntityStore, start: StoredEntity, direction: str, depth: int) -> Iterator[StoredLink]:
    """Depth counts data sets: passing through a process is part of one step. Below 1 there is no limit."""
    seen, level, taken = {start}, [start], 0
    while level and (depth < 1 or taken < depth):
        following: list[StoredEntity] = []
        for entity in level:
            for link, other in _steps(entity, direction):
                yield link
                if other not in seen:
                    seen.add(other)
                    (level if store.schema.is_a(other.type_name, "Process") else following).append(other)
        level, taken = following, taken + 1


def _graph(store: EntityStore, call: Call, start: StoredEntity, links: list[StoredLink]) -> Json:
    entities = dict.fromkeys(end for link in links for end in (link.first, link.second))
    return {
        "baseEntityGuid": start.guid,
        "lineageDirection": call.parameter("direction", "BOTH"),
        "guidEntityMap": {entity.guid: render.header(store, entity) for entity in entities},
        "parentRelations": [],
        "relations": [
            {"fromEntityId": source.guid, "toEntityId": target.guid, "relationshipId": link.guid}
            for link in dict.fromkeys(links)
            for source, target in [
                (link.second, link.first) if link.end.name == "inputs" else (link.first, link.second)
            ]
        ],
    }
