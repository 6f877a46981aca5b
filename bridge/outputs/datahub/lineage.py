"""A view's upstream lineage: its inputs, its table or file, and the edges between their columns."""

from collections import defaultdict
from collections.abc import Mapping

from datahub.emitter.mce_builder import make_schema_field_urn
from datahub.metadata import schema_classes as aspects

from bridge.mapping.tables import tables_behind
from bridge.model.estate import UNKNOWN, BaseViewSource, DataSourceRef, View, ViewRef
from bridge.model.snapshot import Reference, SavedMarks, id_of
from bridge.outputs.datahub.annotations import NO_TIME
from bridge.outputs.datahub.urns import Urns, column_name
from metamodel import Kind

_UPSTREAM_ENDS = ("inputs", "sources", "dependencies")
_MIRRORED_ENDS = ("inputToProcesses", "sinks", "used_by")
"""The other view has the same link, at one of the upstream ends."""


class Upstreams:
    def __init__(self, ref: ViewRef, view: View, urns: Urns) -> None:
        self._ref, self._view, self._urns = ref, view, urns
        self._edges: dict[str, set[tuple[str, str]]] = {urns.view(input_view): set() for input_view in view.inputs}
        """By each upstream dataset, the pairs of its column and the view's."""
        self.problem: str | None = None
        """Why a table or a file is not among the upstreams."""
        for column in view.columns:
            for origin in () if column.origins is UNKNOWN else column.origins:
                self._edges.setdefault(urns.view(origin.view), set()).add((origin.name, column.name))
        if isinstance(view.source, BaseViewSource) and isinstance(view.datasource, DataSourceRef):
            self._add_source(view.source, view.datasource.name)

    def _add_source(self, source: BaseViewSource, datasource: str) -> None:
        location = source.endpoint.location
        if location and not (source.table or source.queried):
            if urn := self._urns.file(location, datasource):
                self._edges[urn] = set()
            else:
                self.problem = f"DataHub has no name for {location}"
        elif location is None or (tables := tables_behind(self._view, source, location)) is None:
            self.problem = "the bridge cannot tell what it reads"
        else:
            for table in tables:
                if urn := self._urns.table(table, datasource):
                    self._edges.setdefault(urn, set()).update(
                        (column_name(table, own), to) for own, to in table.columns
                    )
                else:
                    self.problem = f"the name that DataHub gives the table {table.name} at {location} is not known"

    def add_drawn(self, curation: SavedMarks, views: Mapping[ViewRef, ViewRef]) -> SavedMarks:
        """Adds the lineage that stewards drew from one of `views`, which are by folded name. Returns the rest."""

        def view_of(reference: Reference) -> ViewRef | None:
            asset_id = id_of(reference) if isinstance(reference, str) else None
            is_view = asset_id is not None and asset_id.kind is Kind.VIEW
            return views.get(ViewRef(asset_id.database, asset_id.name).folded) if asset_id and is_view else None

        links, edges = [], []
        for link in curation.links:
            if link.end in _UPSTREAM_ENDS and (source := view_of(link.target)):
                self._edges.setdefault(self._urns.view(source), set())
            elif not (link.end in _MIRRORED_ENDS and isinstance(link.target, str)):
                links.append(link)
        for edge in curation.edges:
            if view_of(edge.sink) == self._ref and (source := view_of(edge.source)):
                self._edges.setdefault(self._urns.view(source), set()).add((edge.source_column, edge.sink_column))
            else:
                edges.append(edge)
        return curation.model_copy(update={"links": tuple(links), "edges": tuple(edges)})

    def aspect(self, expressions: Mapping[str, object]) -> aspects.UpstreamLineageClass | None:
        """`expressions` has each column's, with its secrets hidden."""
        if not self._edges:
            return None
        origins = defaultdict(list)
        for urn, pairs in sorted(self._edges.items()):
            for source_column, column in sorted(pairs):
                origins[column].append(make_schema_field_urn(urn, source_column))
        return aspects.UpstreamLineageClass(
            [aspects.UpstreamClass(urn, aspects.DatasetLineageTypeClass.VIEW, NO_TIME) for urn in sorted(self._edges)],
            [
                aspects.FineGrainedLineageClass(
                    upstreamType=aspects.FineGrainedLineageUpstreamTypeClass.FIELD_SET,
                    downstreamType=aspects.FineGrainedLineageDownstreamTypeClass.FIELD,
                    upstreams=fields,
                    downstreams=[make_schema_field_urn(self._urns.view(self._ref), column)],
                    transformOperation=str(expressions[column]) if expressions.get(column) else None,
                )
                for column, fields in sorted(origins.items())
            ],
        )
