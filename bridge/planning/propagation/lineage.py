"""The column lineage that the catalog has after a sync, with what is known about each column on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from bridge.mapping.desired import Desired
from bridge.mapping.flows import Flow
from bridge.mapping.rules.propagation import Stop
from bridge.model.column_graph import ColumnGraph
from bridge.model.curation import Mark
from bridge.model.entity import Entity
from bridge.model.estate import UNKNOWN, Column, fold
from bridge.model.names import encode
from bridge.model.reasons import Reason
from bridge.planning.change import Differ
from bridge.planning.column_mapping import Edge
from bridge.planning.existing import Existing, Outside
from bridge.planning.pairing import Pairs
from bridge.planning.processes import Process
from metamodel import Kind

_NOT_READ = (None, Reason.UNREAD, Reason.NOT_UNDERSTOOD)
"""For any other reason, the definition was read and does not say. No later sync would know more."""


class DenodoColumn(NamedTuple):
    flow: Flow
    column: Column
    entity: Entity | None


class ColumnLineage:
    """A column goes by its qualified name. A scanned one has its table's, with `#` and its own name after it."""

    def __init__(
        self, desired: Desired, existing: Existing, pairs: Pairs, processes: Iterable[Process], differ: Differ
    ) -> None:
        self.rules = desired.rules
        listing = desired.estate.listing
        self.tags = {tag for flow in desired.all_flows for column in flow.view.columns for tag in column.tags}
        self.tags |= listing.tags if listing else set()
        self.graph = ColumnGraph(self._is_stopped if self.rules.propagation.stops else None)
        self.columns: dict[str, DenodoColumn] = {}
        """The columns that Denodo showed."""
        self.unread_columns: dict[str, Entity] = {}
        """The bridge's other columns: those that are hidden or excluded, or in a database that was not read."""
        self.scanned: dict[str, Sequence[Mark]] = {}
        """Other tools' columns that have a label or a classification."""
        self.unread_sources: dict[str, str] = {}
        """Each column that is made from one whose marks could not be read, with that one."""
        self._names: dict[str, dict[str, str]] = defaultdict(dict)
        """The columns of each dataset, by its folded name and then by their own names."""
        self._fully_read: set[str] = set()
        self._sources: dict[str, dict[str, str]] = defaultdict(dict)
        """Only for the stops: the columns that each column is made from, with their own names."""
        self._add_denodos_columns(desired, existing, pairs)
        for outside in (existing.outside, *existing.jobs.tables):
            self._add_scanned_columns(outside)
        self._fully_read -= set(map(fold, existing.jobs.behind_unread_jobs))
        for process in (process for process in processes if not process.asset.id.makes_column):
            self._add_edges(process.edges(differ))
        self._add_edges(existing.jobs.edges)

    def columns_of(self, dataset: str) -> Mapping[str, str]:
        """Returns the columns of a view, by their own names."""
        return self._names.get(fold(dataset), {})

    def stop_between(self, source: str, sink: str) -> Stop | None:
        if not (self.rules.propagation.stops and sink in self.columns):
            return None
        (flow, column, entity), sources = self.columns[sink], self._sources[sink]
        if column.expression is UNKNOWN and entity:
            column = column._replace(expression=entity.attributes.get("expression"))
        return self.rules.propagation.stop_for(
            flow.id.database, flow.view, column, sources[source], list(sources.values())
        )

    def in_doubt(self) -> set[str]:
        """The columns that may be made from more than the graph shows, because something could not be read."""
        unread = (
            name
            for name, (flow, column, _) in self.columns.items()
            if flow.view.kind != "base"
            and (column.reason in _NOT_READ if column.origins is UNKNOWN else not flow.view.inputs_complete)
        )
        return self.graph.downstream((*unread, *self.unread_sources))

    def _is_stopped(self, source: str, sink: str) -> bool:
        return self.stop_between(source, sink) is not None

    def _add_denodos_columns(self, desired: Desired, existing: Existing, pairs: Pairs) -> None:
        entities = {asset.id[1:]: entity for asset, entity in pairs if entity and asset.id.kind is Kind.COLUMN}
        for flow in desired.flows:
            view = flow.id.qualified(desired.prefix)
            names = self._names[fold(view)]
            if flow.view.columns_complete:
                self._fully_read.add(fold(view))
            for column in flow.view.columns:
                names[column.name] = name = f"{view}#{encode(column.name)}"
                entity = entities.pop((flow.id.database, flow.id.name, column.name), None)
                self.columns[name] = DenodoColumn(flow, column, entity)
        paired = {entity.guid for _, entity in pairs if entity}
        for entity in (*existing.entities, *existing.neighbours):
            if entity.guid not in paired and entity.id.kind is Kind.COLUMN:
                name = entity.id.qualified(desired.prefix)
                if name not in self.columns:
                    self._names[fold(name.rpartition("#")[0])].setdefault(entity.id.detail, name)
                    self.unread_columns[name] = entity

    def _add_scanned_columns(self, outside: Outside) -> None:
        for guid, table in outside.names.items():
            schema = outside.schemas.get(guid)
            if guid not in outside.unread_schemas and (schema is None or schema.marks is not None):
                self._fully_read.add(fold(table))
            for column, marks in schema.marks.items() if schema and schema.marks else ():
                self.scanned[f"{table}#{encode(column)}"] = marks

    def _add_edges(self, edges: Iterable[Edge]) -> None:
        # They are sorted, so that a report shows the same path each time.
        for edge in sorted(edges):
            source, sink = self._find(edge.source, edge.source_column), self._find(edge.sink, edge.sink_column)
            self.graph.add(source, sink)
            if self.rules.propagation.stops:
                self._sources[sink][source] = edge.source_column
            if not (source in self.columns or source in self.unread_columns or fold(edge.source) in self._fully_read):
                self.unread_sources[sink] = source

    def _find(self, dataset: str, column: str) -> str:
        """A steward's edge may spell a name in another case."""
        if not (names := self._names.get(fold(dataset))):
            return f"{dataset}#{encode(column)}"
        alike = (name for own_name, name in names.items() if own_name.lower() == column.lower())
        return names.get(column) or next(alike, f"{dataset}#{encode(column)}")
