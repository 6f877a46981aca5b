"""What flows into and out of each view. Which processes hold that depends on what the catalog has."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bridge.mapping.files import file_candidates
from bridge.mapping.linking import Candidate, Linking
from bridge.mapping.tables import table_candidates, tables_behind
from bridge.model.asset import Link
from bridge.model.errors import SyncWarning
from bridge.model.estate import UNKNOWN, BaseViewSource, DataSourceRef, Estate, View, ViewRef
from bridge.model.names import AssetId
from metamodel import Kind


class ExternalLookup(NamedTuple):
    """For a link to someone else's asset: the first of the candidates that the catalog has."""

    candidates: tuple[Candidate, ...]
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of its column and the view's."""


@dataclass(frozen=True, slots=True)
class Flow:
    id: AssetId
    view: View
    inputs: Link
    sources: tuple[ExternalLookup, ...]
    sources_known: bool
    consumers: tuple[ExternalLookup, ...]


def view_inputs(view: View) -> Link:
    return Link(tuple(map(AssetId.of, view.inputs)), view.inputs_complete)


def find_flows(estate: Estate, prefix: str, linking: Linking) -> tuple[list[Flow], list[SyncWarning]]:
    flows: list[Flow] = []
    warnings: dict[SyncWarning, None] = {}
    for database in estate.databases:
        for view in database.views:
            ref = ViewRef(database.name, view.name)
            lookups: list[ExternalLookup] | None = None if view.source is UNKNOWN else []
            if isinstance(view.source, BaseViewSource) and isinstance(view.datasource, DataSourceRef):
                lookups = _sources(view, view.source, view.datasource, linking)
                if lookups is None:
                    message = "Its SQL query or its data source's URI could not be understood, so its links stay."
                    warnings[SyncWarning("source_query_unread", AssetId.of(ref).qualified(prefix), message)] = None
                elif not all(lookup.candidates for lookup in lookups):
                    message = "No name format is known for its tables. Give one with lineage.template.<adapter>."
                    name = AssetId.of(view.datasource).qualified(prefix)
                    warnings[SyncWarning("source_format_unknown", name, message)] = None
            sources = tuple(lookup for lookup in lookups or () if lookup.candidates)
            # A type may be given as the portal shows it, so the name is also tried among all datasets.
            declared = linking.consumers.get(ref.folded, ())
            consumers = tuple(ExternalLookup((one, one._replace(type_name="DataSet"))) for one in declared)
            flows.append(Flow(AssetId.of(ref), view, view_inputs(view), sources, lookups is not None, consumers))
    return flows, [*warnings, *_unknown_views(estate, prefix, linking)]


def _sources(
    view: View, source: BaseViewSource, datasource: DataSourceRef, linking: Linking
) -> list[ExternalLookup] | None:
    location = source.endpoint.location
    if location is None:
        return None if datasource.kind == "jdbc" else []
    if datasource.kind != "jdbc":
        # A local file or a web service is nothing that Purview scans.
        candidates = file_candidates(location, linking) if location.path is not None else ()
        return [ExternalLookup(candidates)] if candidates else []
    tables = tables_behind(view, source, location)
    if tables is None:
        return None
    adapter = source.endpoint.adapter
    return [
        ExternalLookup(table_candidates(table, datasource.name, adapter, linking), table.columns) for table in tables
    ]


def _unknown_views(estate: Estate, prefix: str, linking: Linking) -> Iterator[SyncWarning]:
    read = {ViewRef(one.name, view.name).folded for one in estate.databases for view in one.views}
    read |= {ViewRef(one.name, name).folded for one in estate.databases for name in one.excluded}
    unread = {name.lower() for name in estate.visible} - {one.name.lower() for one in estate.databases}
    for view in linking.consumers:
        if view not in read and view.database not in unread:
            name = AssetId(Kind.VIEW, *view).qualified(prefix)
            yield SyncWarning(
                "consumer_view_missing", name, "The consumers file names it, but Denodo shows no such view."
            )
