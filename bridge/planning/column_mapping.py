"""Purview's `columnMapping`: column lineage as JSON in one attribute of a process."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple
from urllib.parse import unquote

from bridge.model.asset import MAX_VALUE_BYTES
from bridge.model.curation import Mark, MarkKind
from bridge.model.names import encode

MAPPING = "columnMapping"
MAPPING_MARK = Mark(MarkKind.FIELD, MAPPING)
"""In a Curation, it holds only the edges that stewards drew."""
NO_EDGES = "[]"


class Edge(NamedTuple):
    """One column that feeds another. `source` and `sink` are the qualified names of their datasets."""

    source: str
    sink: str
    source_column: str
    sink_column: str


def read_mapping(text: object) -> set[Edge]:
    """Other tools write mappings too, so a malformed mapping is not an error. It gives no edges."""
    try:
        return {
            Edge(
                *map(
                    str,
                    (part["DatasetMapping"]["Source"], part["DatasetMapping"]["Sink"], pair["Source"], pair["Sink"]),
                )
            )
            for part in json.loads(str(text))
            for pair in part["ColumnMapping"]
        }
    except (ValueError, TypeError, KeyError, RecursionError):
        return set()


def write_mapping(edges: Iterable[Edge]) -> str | None:
    parts = [
        {
            "DatasetMapping": {"Source": source, "Sink": sink},
            "ColumnMapping": [{"Source": edge.source_column, "Sink": edge.sink_column} for edge in group],
        }
        for (source, sink), group in groupby(sorted(edges), key=lambda edge: edge[:2])
    ]
    return _compact(parts) if parts else None


def spread(edges: Iterable[Edge], reserved: int = 0) -> Iterator[list[Edge]]:
    """Splits the edges into groups that each fit in one attribute, with `reserved` bytes to spare.

    The same edges always give the same groups.
    """
    room = MAX_VALUE_BYTES - min(reserved, MAX_VALUE_BYTES // 2)
    group: list[Edge] = []
    size = 0
    for edge in sorted(edges):
        pair_size = len(_compact({"Source": edge.source_column, "Sink": edge.sink_column}).encode()) + 1
        cost = pair_size if group and group[-1][:2] == edge[:2] else _size_alone(edge)
        if group and size + cost > room:
            yield group
            group, size, cost = [], 0, _size_alone(edge)
        group.append(edge)
        size += cost
    if group:
        yield group


def _size_alone(edge: Edge) -> int:
    return len((write_mapping([edge]) or "").encode())


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def renamed_edge(edge: Edge, renamed: Callable[[str], str]) -> Edge:
    """`renamed` gives the new qualified name of a view or a column."""

    def column(dataset: str, name: str) -> str:
        before = f"{dataset}#{encode(name)}"
        return name if (after := renamed(before)) == before else unquote(after.rpartition("#")[2])

    columns = column(edge.source, edge.source_column), column(edge.sink, edge.sink_column)
    return Edge(renamed(edge.source), renamed(edge.sink), *columns)
