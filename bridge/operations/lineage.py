"""Answers where a view or column comes from and goes to, from what the catalog holds."""

import threading
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from bridge.catalog.entities import Entities
from bridge.catalog.graph import Direction, Graph, Node
from bridge.catalog.http import CatalogError, Http
from bridge.config.catalog import CatalogSettings
from bridge.model.errors import Rejected
from bridge.model.estate import fold
from bridge.model.names import AssetId, parse
from bridge.model.text import suggestion
from bridge.planning.existing import Entity
from metamodel import Kind, Metamodel


class LineageQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    database: str = Field(min_length=1, max_length=200)
    view: str = Field(min_length=1, max_length=200)
    column: str | None = None
    direction: Literal["upstream", "downstream", "both"] = "upstream"
    depth: int = Field(default=10, ge=1, le=100)


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class LineageNode(_Part):
    id: str
    """The asset's qualified name, and for a column `#` and its encoded name."""
    type: str
    name: str
    database: str | None
    """Set for the bridge's own views."""
    column: str | None
    expression: str | None


class LineageEdge(_Part):
    source: str = Field(serialization_alias="from")
    target: str = Field(serialization_alias="to")


class Lineage(_Part):
    root: str
    nodes: list[LineageNode]
    edges: list[LineageEdge]
    """In the direction of the data."""
    truncated: bool


def parse_query(arguments: Mapping[str, Any]) -> LineageQuery:
    try:
        return LineageQuery.model_validate(arguments)
    except ValidationError as error:
        problems = (
            f'"{str(one["loc"][0])[:80]}": {one["msg"]}.'
            + (suggestion(str(one["loc"][0]), LineageQuery.model_fields) if one["type"] == "extra_forbidden" else "")
            for one in error.errors()[:10]
        )
        raise Rejected("invalid_request", " ".join(problems)) from None


def trace(catalog: CatalogSettings, prefix: str, query: LineageQuery, stop: threading.Event) -> Lineage:
    with Http(catalog, stop) as http:
        entities = Entities(http, Metamodel(catalog.type_prefix), prefix)
        root = _root(entities, query)
        nodes: dict[str, LineageNode] = {}
        edges, truncated = [], False
        directions: tuple[Direction, ...] = (
            ("upstream", "downstream") if query.direction == "both" else (query.direction,)
        )
        for direction in directions:
            graph = Graph(entities, direction)
            steps = list(graph.walk([root], query.depth))
            for node in (root, *(far for _, far in steps)):
                nodes[graph.name_of(node)] = _describe(graph, node, prefix)
            for near, far in steps:
                source, target = (far, near) if direction == "upstream" else (near, far)
                edges.append(LineageEdge(source=graph.name_of(source), target=graph.name_of(target)))
            truncated = truncated or graph.truncated
    return Lineage(root=next(iter(nodes)), nodes=list(nodes.values()), edges=edges, truncated=truncated)


def find_view(
    catalog: CatalogSettings, prefix: str, query: LineageQuery, stop: threading.Event
) -> tuple[Entity, list[Entity]]:
    """And its columns, in order."""
    with Http(catalog, stop) as http:
        return _view(Entities(http, Metamodel(catalog.type_prefix), prefix), query)


def _view(entities: Entities, query: LineageQuery) -> tuple[Entity, list[Entity]]:
    wanted = AssetId(Kind.VIEW, query.database, query.view)
    found: list[Entity] = []
    try:
        # Denodo stores a name without quotes in lower case, however it was typed.
        found = list(entities.ours(entities.by_name({wanted, wanted.folded})))
    except CatalogError as error:
        # Before the first sync, the type does not exist. And no view has a name too long for a URL.
        if error.http_status not in (400, 404, 414):
            raise
    view = next((entity for entity in found if entity.id.kind is Kind.VIEW), None)
    if view is None:
        message = f"The catalog has no view {wanted.qualified(entities.prefix)}. Check the name, or sync its database."
        raise Rejected("unknown_asset", message)
    own = set(view.links.get("columns", ()))
    found += entities.ours(entities.by_guid(own - {entity.guid for entity in found}))
    return view, sorted((one for one in found if one.guid in own), key=lambda one: one.attributes.get("position", 0))


def _root(entities: Entities, query: LineageQuery) -> Node:
    view, columns = _view(entities, query)
    if not query.column:
        return Node(view.guid)
    names = [column.id.detail for column in columns]
    for name in names:
        if fold(name) == fold(query.column):
            return Node(view.guid, name)
    message = f'{view.qualified_name} has no column "{query.column[:200]}".{suggestion(query.column, names)}'
    raise Rejected("unknown_asset", message)


def _describe(graph: Graph, node: Node, prefix: str) -> LineageNode:
    item = graph.items[node.guid]
    own, column = parse(prefix, Kind.VIEW, item.qualified_name), item.columns.get(fold(node.column or ""))
    return LineageNode(
        id=graph.name_of(node),
        type=item.type_name,
        name=item.name,
        database=own.database if own else None,
        column=node.column,
        expression=column.expression if column else None,
    )
