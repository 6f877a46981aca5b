"""Answers where a view or column comes from and goes to, from what the catalog holds."""

import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bridge.catalog.entities import Detail, Entities, open_catalog, ours
from bridge.catalog.graph import Direction, Graph, Node
from bridge.catalog.http import CatalogError
from bridge.config.catalog import CatalogSettings
from bridge.mapping.desired import MAX_NAME_BYTES
from bridge.model.entity import Entity
from bridge.model.errors import Rejected
from bridge.model.estate import numbered
from bridge.model.json_model import JsonModel
from bridge.model.names import AssetId, parse
from bridge.model.text import suggestion
from metamodel import Kind

_MAX_TWINS = 4
"""A view's qualified name has a number if other views' names differ from it only in case. So many are tried."""


class LineageQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    database: str = Field(min_length=1, max_length=MAX_NAME_BYTES)
    view: str = Field(min_length=1, max_length=MAX_NAME_BYTES)
    column: str | None = None
    direction: Literal["upstream", "downstream", "both"] = "upstream"
    depth: int = Field(default=10, ge=1, le=100)


class LineageNode(JsonModel):
    id: str
    """The asset's qualified name. For a column, `#` and the column's encoded name follow."""
    type: str
    name: str
    database: str | None
    """Only the bridge's own views have a database."""
    column: str | None
    expression: str | None


class LineageEdge(JsonModel):
    source: str = Field(serialization_alias="from")
    target: str = Field(serialization_alias="to")


class LineageUse(LineageEdge):
    """From a column, to a view that joins, filters, groups or orders by it."""

    role: str


class Lineage(JsonModel):
    root: str
    nodes: list[LineageNode]
    edges: list[LineageEdge]
    """Each edge points the way that the data flows."""
    uses: list[LineageUse] = Field(default=[])
    uses_complete: bool = True
    """False if the definition of a view on the way could not be read or traced in full."""
    truncated: bool


def parse_query(arguments: Mapping[str, Any]) -> LineageQuery:
    try:
        return LineageQuery.model_validate(arguments)
    except ValidationError as error:
        problems = (
            f'"{str(problem["loc"][0])[:80]}": {problem["msg"]}.'
            + (
                suggestion(str(problem["loc"][0]), LineageQuery.model_fields)
                if problem["type"] == "extra_forbidden"
                else ""
            )
            for problem in error.errors()[:10]
        )
        raise Rejected("invalid_request", " ".join(problems)) from None


def trace(catalog: CatalogSettings, prefix: str, query: LineageQuery, stop: threading.Event) -> Lineage:
    with open_catalog(catalog, prefix, stop) as entities:
        root = root_of(*read_view(entities, query.database, query.view), query.column)
        nodes: dict[str, LineageNode] = {}
        edges, truncated, are_uses_complete = [], False, True
        uses: dict[tuple[str, str, str], None] = {}
        directions: tuple[Direction, ...] = (
            ("upstream", "downstream") if query.direction == "both" else (query.direction,)
        )
        for direction in directions:
            graph = Graph(entities, direction, follows_columns=root.column is not None)
            steps = list(graph.walk([root], query.depth))
            reached = dict.fromkeys((root, *(far for _, far in steps)))
            found = [use for node in reached for use in graph.uses_at(node)]
            uses |= {(graph.name_of(use.column), graph.name_of(use.view), use.role): None for use in found}
            are_uses_complete &= graph.are_uses_complete
            for node in (*reached, *(end for use in found for end in (use.column, use.view))):
                nodes[graph.name_of(node)] = _describe(graph, node, prefix)
            for near, far in steps:
                source, target = (far, near) if direction == "upstream" else (near, far)
                edges.append(LineageEdge(source=graph.name_of(source), target=graph.name_of(target)))
            truncated = truncated or graph.truncated
    return Lineage(
        root=next(iter(nodes)),
        nodes=list(nodes.values()),
        edges=edges,
        uses=[LineageUse(source=source, target=target, role=role) for source, target, role in uses],
        uses_complete=are_uses_complete,
        truncated=truncated,
    )


def read_view(entities: Entities, database: str, name: str) -> tuple[Entity, list[Entity]]:
    """Returns the view and its columns, in order."""
    wanted = AssetId(Kind.VIEW, database, name)
    twins = [wanted._replace(name=numbered(name, number)) for number in range(1, _MAX_TWINS + 1)]
    found: list[Entity] = []
    try:
        # Denodo stores an unquoted name in lower case, so that spelling is tried too.
        found = ours(entities.by_name([wanted.folded, *twins], Detail.LEAN))
    except CatalogError as error:
        # These mean that the type is not installed yet, so there is no such view.
        if error.http_status not in (400, 404):
            raise
    views = (entity for entity in found if entity.id.kind is Kind.VIEW)
    view = min(views, key=lambda view: _distance(view.id.name, name), default=None)
    if view is None:
        message = f"The catalog has no view {wanted.qualified(entities.prefix)}. Check the name, or sync its database."
        raise Rejected("unknown_asset", message)
    column_guids = set(view.links.get("columns", ()))
    found += ours(entities.by_guid(column_guids - {entity.guid for entity in found}, Detail.LEAN))
    columns = (entity for entity in found if entity.guid in column_guids)
    return view, sorted(columns, key=lambda column: column.attributes.get("position", 0))


def root_of(view: Entity, columns: Sequence[Entity], asked: str | None) -> Node:
    """`asked` is a column's name, in any letter case."""
    if not asked:
        return Node(view.guid)
    names = [column.id.detail for column in columns]
    if alike := [name for name in names if name.lower() == asked.lower()]:
        return Node(view.guid, min(alike, key=partial(_distance, asked=asked)))
    message = f'{view.qualified_name} has no column "{asked[:200]}".{suggestion(asked, names)}'
    raise Rejected("unknown_asset", message)


def _distance(name: str, asked: str) -> tuple[bool, bool]:
    """Of names that differ only in case, the exact one is meant, or else the one in lower case."""
    return name != asked, name != asked.lower()


def _describe(graph: Graph, node: Node, prefix: str) -> LineageNode:
    item = graph.items[node.guid]
    view_id = parse(prefix, Kind.VIEW, item.qualified_name)
    column = item.column(node.column or "")
    return LineageNode(
        id=graph.name_of(node),
        type=item.type_name,
        name=item.name,
        database=view_id.database if view_id else None,
        column=node.column,
        expression=column.expression if column else None,
    )
