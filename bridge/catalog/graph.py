"""Walks the catalog's lineage, other tools' included, between datasets or their columns.

It reads entities, not the lineage API, which pages wide graphs and has no notion of a column.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bridge.catalog.entities import Detail, Entities
from bridge.model.entity import Entity
from bridge.model.estate import fold
from bridge.model.names import encode
from bridge.planning.column_mapping import MAPPING, NO_EDGES, Edge, read_mapping

Direction = Literal["upstream", "downstream"]

MAX_ENTITIES = 10_000

_ENDS = {
    "upstream": ("outputFromProcesses", "inputs", "sources"),
    "downstream": ("inputToProcesses", "outputs", "sinks"),
}
"""From a dataset to its processes, from those onwards, and straight to another dataset."""
_FOLLOWED = ("columns", *_ENDS["upstream"], *_ENDS["downstream"])


class Node(NamedTuple):
    guid: str
    column: str | None = None


@dataclass
class Item:
    """The little that is kept of an entity."""

    type_name: str
    qualified_name: str
    name: str
    links: dict[str, dict[str, str | None]]
    """By attribute and guid: the flat column mapping that a direct link may have."""
    edges: set[Edge]
    no_edges: bool
    expression: str | None
    columns: dict[str, "Item"] = field(default_factory=dict)


class Graph:
    def __init__(self, entities: Entities, direction: Direction) -> None:
        self._entities = entities
        self._downstream = direction == "downstream"
        self._to_process, self._onwards, self._direct = _ENDS[direction]
        self._asked: set[str] = set()
        self.items: dict[str, Item] = {}
        self.truncated = False

    def walk(self, roots: Iterable[Node], depth: int | None = None) -> Iterator[tuple[Node, Node]]:
        """Each step once, nearest first, as the near node and the far one."""
        level = list(dict.fromkeys(roots))
        seen = set(level)
        self._load(node.guid for node in level)
        while level and depth != 0:
            datasets = [self.items[node.guid] for node in level if node.guid in self.items]
            processes = [guid for item in datasets for guid in item.links[self._to_process]]
            self._load(processes)
            onwards = (self.items[guid].links[self._onwards] for guid in processes if guid in self.items)
            self._load(guid for links in (*onwards, *(item.links[self._direct] for item in datasets)) for guid in links)
            steps = [
                (node, far) for node in level if node.guid in self.items for far in dict.fromkeys(self._next(node))
            ]
            yield from steps
            level = [far for far in dict.fromkeys(far for _, far in steps) if far not in seen]
            seen.update(level)
            depth = None if depth is None else depth - 1

    def name_of(self, node: Node) -> str:
        name = self.items[node.guid].qualified_name
        return name if node.column is None else f"{name}#{encode(node.column)}"

    def _next(self, node: Node) -> Iterator[Node]:
        item = self.items[node.guid]
        for process in filter(None, map(self.items.get, item.links[self._to_process])):
            for guid in filter(self.items.__contains__, process.links[self._onwards]):
                source, sink = (item, self.items[guid]) if self._downstream else (self.items[guid], item)
                into = (
                    [edge for edge in process.edges if fold(edge.sink) == fold(sink.qualified_name)]
                    if node.column
                    else []
                )
                pairs = [edge[2:] for edge in into if fold(edge.source) in ("*", fold(source.qualified_name))]
                # An input that only filters or joins has no pairs, in a mapping that is otherwise there.
                yield from self._across(
                    node,
                    guid,
                    pairs if into or (process.no_edges and self._entities.metamodel.kind_of(sink.type_name)) else None,
                )
        for guid, mapping in item.links[self._direct].items():
            if guid in self.items:
                yield from self._across(node, guid, _flat_pairs(mapping))

    def _across(self, node: Node, guid: str, pairs: list[tuple[str, str]] | None) -> Iterator[Node]:
        """Without a mapping, all that is known is that the whole dataset is involved."""
        if node.column is None or pairs is None:
            yield Node(guid)
            return
        for near, far in sorted(pair if self._downstream else pair[::-1] for pair in pairs):
            if fold(near) == fold(node.column):
                yield Node(guid, far)

    def _load(self, guids: Iterable[str]) -> None:
        new = [guid for guid in dict.fromkeys(guids) if guid not in self._asked]
        room = MAX_ENTITIES - len(self._asked)
        self.truncated = self.truncated or len(new) > room
        wanted = set(new[:room])
        self._asked |= wanted
        entities = self._entities.by_guid(new[:room], Detail.LEAN, forbidden=set())
        found = {entity.guid: _item(entity) for entity in entities}
        for guid in wanted & found.keys():
            item = self.items[guid] = found[guid]
            item.columns = {fold(column.name): column for column in map(found.get, item.links["columns"]) if column}


def _item(entity: Entity) -> Item:
    links: dict[str, dict[str, str | None]] = {end: dict.fromkeys(entity.links.get(end, ())) for end in _FOLLOWED}
    for relation in entity.relations:
        if relation.end in links:
            links[relation.end][str(relation.target)] = relation.attributes.get(MAPPING)
    mapping = entity.attributes.get(MAPPING)
    return Item(
        entity.type_name,
        entity.qualified_name,
        entity.attributes.get("name", entity.qualified_name),
        links,
        read_mapping(mapping),
        mapping == NO_EDGES,
        entity.attributes.get("expression"),
    )


def _flat_pairs(mapping: str | None) -> list[tuple[str, str]] | None:
    try:
        return [(str(pair["Source"]), str(pair["Sink"])) for pair in json.loads(mapping or "")] or None
    except (ValueError, TypeError, KeyError):
        return None
