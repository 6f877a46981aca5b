"""Walks the catalog's lineage, other tools' included, between datasets or their columns.

The walk reads entities instead of calling the lineage API, which pages wide graphs and knows nothing of columns.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bridge.catalog.entities import Detail, Entities
from bridge.model.entity import Entity
from bridge.model.estate import fold
from bridge.model.names import AssetId, encode
from bridge.model.redaction import hide_credentials
from bridge.model.text import well_formed
from bridge.planning.column_mapping import MAPPING, NO_EDGES, read_mapping
from bridge.planning.column_uses import USES, StoredUse, read_uses
from metamodel import Kind

Direction = Literal["upstream", "downstream"]

MAX_ENTITIES = 10_000

_ENDS = {
    "upstream": ("outputFromProcesses", "inputs", "sources"),
    "downstream": ("inputToProcesses", "outputs", "sinks"),
}
"""For each direction, the ends that lead from a dataset to a process, on from there, and straight to a dataset."""
_FOLLOWED = ("columns", *_ENDS["upstream"], *_ENDS["downstream"])

_Pairs = list[tuple[str, str]]
"""A source column and a sink column."""


class Node(NamedTuple):
    """A dataset, or one of its columns."""

    guid: str
    column: str | None = None


@dataclass
class EntitySummary:
    """The few facts about an entity that a walk needs."""

    id: AssetId
    type_name: str
    qualified_name: str
    shown_name: str
    """The qualified name without any credential that another tool has put into it."""
    name: str
    links: dict[str, dict[str, str | None]]
    """For each end, the linked guids. A guid's value is the column mapping on that link, if it has one."""
    pairs: dict[str, dict[str, _Pairs]]
    """A process's column mapping, by the folded names of the sink and then of the source."""
    has_empty_mapping: bool
    """Whether the process states that no column comes from its inputs."""
    expression: str | None
    own_column: str | None
    """If the entity is one of the bridge's columns, its name as its id spells it."""
    uses: list[StoredUse]
    has_unknown_uses: bool
    """Whether it is the main process of one of the bridge's views, and may lack some of the view's uses."""
    columns: dict[str, "EntitySummary"] = field(default_factory=dict)
    """By name, and by the name in lower case unless another column has that name."""

    def column(self, name: str) -> "EntitySummary | None":
        return self.columns.get(name) or self.columns.get(name.lower())

    def spelling(self, name: str) -> str:
        """A mapping has only a column's plain name. The id's spelling also tells case twins apart."""
        column = self.column(name)
        return (column and column.own_column) or name


class ColumnUse(NamedTuple):
    """A column by which a view joins, filters, groups or orders its rows."""

    column: Node
    view: Node
    role: str


class _Neighbours(NamedTuple):
    """One dataset's neighbours. They are indexed, so that a wide view's mappings are not searched for each column."""

    datasets: list[Node]
    unmapped: list[Node]
    """Where a link has no column mapping, all that is known is that the whole dataset is involved."""
    by_column: dict[str, list[Node]]
    uses: dict[str | None, list[ColumnUse]]
    """Downstream, by the folded name of the column that is used. All of them are also under None."""
    passes_columns: dict[str, bool | None]
    """By the neighbour's guid."""

    def of(self, column: str | None) -> Iterable[Node]:
        return dict.fromkeys(self.datasets if column is None else self.by_column.get(fold(column), []) + self.unmapped)


class Graph:
    def __init__(self, entities: Entities, direction: Direction, *, follows_columns: bool) -> None:
        self._entities = entities
        self._follows_columns = follows_columns
        self._downstream = direction == "downstream"
        self._to_process, self._onwards, self._direct = _ENDS[direction]
        self._asked: set[str] = set()
        self.items: dict[str, EntitySummary] = {}
        self.truncated = False
        self.are_uses_complete = True
        self._neighbours: dict[str, _Neighbours] = {}

    def walk(self, roots: Iterable[Node], depth: int) -> Iterator[tuple[Node, Node]]:
        """Yields each step once, as a pair of the near node and the far node. The nearest steps come first."""
        level = list(dict.fromkeys(roots))
        seen = set(level)
        for _ in range(depth):
            steps = self.steps(level)
            yield from steps
            level = [far for far in dict.fromkeys(far for _, far in steps) if far not in seen]
            seen.update(level)

    def steps(self, nodes: Collection[Node]) -> list[tuple[Node, Node]]:
        """Returns each step from one of the nodes to a neighbour. The entities that this needs are read in bulk."""
        guids = [guid for guid in dict.fromkeys(node.guid for node in nodes) if guid not in self._neighbours]
        self._load(guids)
        datasets = {guid: self.items[guid] for guid in guids if guid in self.items}
        processes = dict.fromkeys(guid for dataset in datasets.values() for guid in dataset.links[self._to_process])
        self._load(processes)
        onwards = (self.items[guid].links[self._onwards] for guid in processes if guid in self.items)
        direct = (dataset.links[self._direct] for dataset in datasets.values())
        self._load(guid for links in (*onwards, *direct) for guid in links)
        self._neighbours |= {guid: self._find_neighbours(guid) for guid in datasets}
        return [
            (node, far)
            for node in nodes
            if node.guid in self._neighbours
            for far in self._neighbours[node.guid].of(node.column)
        ]

    def uses_at(self, node: Node) -> list[ColumnUse]:
        """Downstream, the views that use the node. Upstream, the columns that its view uses. Call `steps` first."""
        if node.guid not in self._neighbours:
            return []
        key = fold(node.column) if node.column is not None and self._downstream else None
        return self._neighbours[node.guid].uses.get(key, [])

    def passes_columns(self, near: Node, far: Node) -> bool | None:
        """Whether any column flows along this step. None if the catalog does not say. Call `steps` first."""
        return self._neighbours[near.guid].passes_columns[far.guid]

    def name_of(self, node: Node) -> str:
        name = self.items[node.guid].shown_name
        return name if node.column is None else f"{name}#{encode(node.column)}"

    def _find_neighbours(self, dataset_guid: str) -> _Neighbours:
        neighbours = _Neighbours([], [], defaultdict(list), defaultdict(list), {})
        for use in self._find_uses(dataset_guid):
            neighbours.uses[None].append(use)
            neighbours.uses[fold(use.column.column or "")].append(use)
        for guid, pairs in self._links_of(dataset_guid):
            neighbours.datasets.append(Node(guid))
            answers = (neighbours.passes_columns.get(guid, False), None if pairs is None else bool(pairs))
            neighbours.passes_columns[guid] = True if True in answers else None if None in answers else False
            if pairs is None:
                neighbours.unmapped.append(Node(guid))
            for near, far in sorted(pair if self._downstream else pair[::-1] for pair in pairs or ()):
                near_column = self.items[dataset_guid].spelling(near)
                neighbours.by_column[fold(near_column)].append(Node(guid, self.items[guid].spelling(far)))
        return neighbours

    def _find_uses(self, dataset_guid: str) -> Iterator[ColumnUse]:
        dataset = self.items[dataset_guid]
        for process in filter(None, map(self.items.get, dataset.links[self._to_process])):
            self.are_uses_complete &= not process.has_unknown_uses
            others = [guid for guid in process.links[self._onwards] if guid in self.items] if process.uses else []
            sources = [dataset_guid] if self._downstream else others
            by_name = {fold(self.items[guid].qualified_name): guid for guid in sources}
            # A steward may have drawn further outputs. The process is named after its own view.
            is_own = (guid for guid in others if process.qualified_name == f"{self.items[guid].qualified_name}/lineage")
            view = next(is_own, None) if self._downstream else dataset_guid
            for name, column, role in process.uses if view else ():
                if view and (source := by_name.get(fold(name))):
                    yield ColumnUse(Node(source, self.items[source].spelling(column)), Node(view), role)

    def _links_of(self, dataset_guid: str) -> Iterator[tuple[str, _Pairs | None]]:
        """Yields each neighbouring dataset, with the pairs of columns that join the two."""
        dataset = self.items[dataset_guid]
        for process in filter(None, map(self.items.get, dataset.links[self._to_process])):
            for guid in filter(self.items.__contains__, process.links[self._onwards]):
                source, sink = (dataset, self.items[guid]) if self._downstream else (self.items[guid], dataset)
                by_source = process.pairs.get(fold(sink.qualified_name), {})
                pairs = by_source.get(fold(source.qualified_name), []) + by_source.get("*", [])
                # If the sink has a mapping but this input has no pairs in it, the input only filters or joins.
                is_ours = self._entities.metamodel.kind_of(sink.type_name)
                yield guid, pairs if by_source or (process.has_empty_mapping and is_ours) else None
        for guid, mapping in dataset.links[self._direct].items():
            if guid in self.items:
                yield guid, _flat_pairs(mapping)

    def _load(self, guids: Iterable[str]) -> None:
        new = [guid for guid in dict.fromkeys(guids) if guid not in self._asked]
        room = MAX_ENTITIES - len(self._asked)
        self.truncated = self.truncated or len(new) > room
        wanted = set(new[:room])
        self._asked |= wanted
        entities = self._entities.by_guid(new[:room], Detail.LEAN, forbidden=set())
        summaries = {entity.guid: _summarise(entity) for entity in entities}
        self.items |= {guid: summaries[guid] for guid in wanted & summaries.keys()}
        if self._follows_columns:
            self._add_columns([summaries[guid] for guid in wanted & summaries.keys()], summaries)

    def _add_columns(self, datasets: list[EntitySummary], read: dict[str, EntitySummary]) -> None:
        """A catalog may or may not send a view's columns along with it."""
        views = (dataset for dataset in datasets if self._entities.metamodel.kind_of(dataset.type_name))
        unread = [guid for view in views for guid in view.links["columns"] if guid not in read]
        entities = self._entities.by_guid(unread, Detail.BARE, forbidden=set())
        read = read | {entity.guid: _summarise(entity) for entity in entities}
        for dataset in datasets:
            # A steward may have edited a column's name, but a mapping still has Denodo's.
            columns = filter(None, map(read.get, dataset.links["columns"]))
            by_name = {str(column.own_column or column.name): column for column in columns}
            dataset.columns = {name.lower(): column for name, column in by_name.items()} | by_name


def _summarise(entity: Entity) -> EntitySummary:
    links: dict[str, dict[str, str | None]] = {end: dict.fromkeys(entity.links.get(end, ())) for end in _FOLLOWED}
    for relation in entity.relations:
        if relation.end in links:
            links[relation.end][str(relation.target)] = relation.attributes.get(MAPPING)
    mapping = entity.attributes.get(MAPPING)
    pairs: dict[str, dict[str, _Pairs]] = {}
    for edge in read_mapping(mapping):
        pairs.setdefault(fold(edge.sink), {}).setdefault(fold(edge.source), []).append(edge[2:])
    uses, are_all = read_uses(entity.attributes.get(USES))
    is_main_process = entity.id.is_ours and entity.id.kind is Kind.PROCESS and not entity.id.detail
    return EntitySummary(
        entity.id,
        entity.type_name,
        entity.qualified_name,
        entity.qualified_name if entity.id.is_ours else well_formed(hide_credentials(entity.qualified_name)),
        well_formed(hide_credentials(str(entity.attributes.get("name", entity.qualified_name)))),
        links,
        pairs,
        mapping == NO_EDGES,
        entity.attributes.get("expression"),
        entity.id.detail if entity.id.is_ours and entity.id.kind is Kind.COLUMN else None,
        uses,
        is_main_process and not are_all,
    )


def _flat_pairs(mapping: str | None) -> _Pairs | None:
    """Reads the mapping on a direct link, which is a plain list of column pairs."""
    try:
        return [(str(pair["Source"]), str(pair["Sink"])) for pair in json.loads(mapping or "")] or None
    except (ValueError, TypeError, KeyError):
        return None
