"""Finds what flows into and out of each view. The planner turns these flows into processes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from bridge.mapping.files import file_candidates
from bridge.mapping.linking import Candidate, Linking
from bridge.mapping.tables import table_candidates, tables_behind
from bridge.model.asset import Link
from bridge.model.errors import SyncWarning
from bridge.model.estate import UNKNOWN, BaseViewSource, DataSourceRef, Estate, View, ViewRef, fold
from bridge.model.names import AssetId

MAX_INPUTS = 5000
"""A process lists its inputs in one attribute. With more, their entries would be too short to tell apart."""


class ExternalLookup(NamedTuple):
    """A wanted link to another tool's asset. Its target is the first candidate that the catalog has."""

    candidates: tuple[Candidate, ...]
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of (the external asset's column, the view's column)."""


@dataclass(frozen=True, slots=True)
class Flow:
    """One view's lineage: the views and external assets that it reads, and the external assets that read it."""

    id: AssetId
    view: View
    inputs: Link
    sources: tuple[ExternalLookup, ...]
    sources_known: bool
    consumers: tuple[ExternalLookup, ...]
    consumers_known: bool
    unplaced_consumers: frozenset[str]
    """The folded names of the assets that the consumers file lists under a view that Denodo does not show."""


def view_inputs(view: View) -> Link:
    view = _within_limit(view)
    return Link(tuple(map(AssetId.of, view.inputs)), view.inputs_complete)


def _within_limit(view: View) -> View:
    """A view with too many inputs counts as one whose inputs are unread, so the catalog keeps what it has."""
    return view if len(view.inputs) <= MAX_INPUTS else replace(view, inputs=(), inputs_complete=False)


def find_flows(estate: Estate, prefix: str, linking: Linking) -> tuple[list[Flow], list[SyncWarning]]:
    flows: list[Flow] = []
    warnings: dict[SyncWarning, None] = {}
    missing_views = _missing_consumer_views(estate, linking)
    unplaced = frozenset(fold(asset.qualified_name) for ref in missing_views for asset in linking.consumers[ref])
    for database in estate.databases:
        for view in database.views:
            ref = ViewRef(database.name, view.name)
            if len(view.inputs) > MAX_INPUTS:
                message = f"It has more than {MAX_INPUTS:,} inputs, which is the limit, so its lineage is not synced."
                warnings[SyncWarning("too_many_inputs", AssetId.of(ref).qualified(prefix), message)] = None
            lookups: list[ExternalLookup] | None = None if view.source is UNKNOWN else []
            if isinstance(view.source, BaseViewSource) and isinstance(view.datasource, DataSourceRef):
                lookups = _source_lookups(view, view.source, view.datasource, linking)
                if lookups is None:
                    message = (
                        "The bridge cannot parse this view's SQL query or its data source's URI, so its links stay."
                    )
                    warnings[SyncWarning("source_query_unread", AssetId.of(ref).qualified(prefix), message)] = None
                elif not all(lookup.candidates for lookup in lookups):
                    message = (
                        "The bridge does not know how this source's tables are named. Set lineage.template.<adapter>."
                    )
                    name = AssetId.of(view.datasource).qualified(prefix)
                    warnings[SyncWarning("source_format_unknown", name, message)] = None
            sources = tuple(lookup for lookup in lookups or () if lookup.candidates)
            consumers = tuple(map(_consumer_lookup, linking.consumers.get(ref.folded, ())))
            flows.append(
                Flow(
                    id=AssetId.of(ref),
                    view=_within_limit(view),
                    inputs=view_inputs(view),
                    sources=sources,
                    sources_known=lookups is not None,
                    consumers=consumers,
                    consumers_known=linking.has_consumers_file,
                    unplaced_consumers=unplaced,
                )
            )
    for ref in missing_views:
        message = "The consumers file names this view, but Denodo shows no such view. If it was renamed, edit the file."
        warnings[SyncWarning("consumer_view_missing", AssetId.of(ref).qualified(prefix), message)] = None
    return flows, list(warnings)


def _source_lookups(
    view: View, source: BaseViewSource, datasource: DataSourceRef, linking: Linking
) -> list[ExternalLookup] | None:
    """Returns a lookup for each table or file that a base view reads, or None if those cannot be worked out."""
    location = source.endpoint.location
    if location is None:
        return None if datasource.kind == "jdbc" else []
    if datasource.kind != "jdbc":
        # Purview does not scan local files or web services, so they get no lookup.
        candidates = file_candidates(location, linking) if location.path is not None else ()
        return [ExternalLookup(candidates)] if candidates else []
    tables = tables_behind(view, source, location)
    if tables is None:
        return None
    adapter = source.endpoint.adapter
    return [
        ExternalLookup(table_candidates(table, datasource.name, adapter, linking), table.columns) for table in tables
    ]


def _consumer_lookup(declared: Candidate) -> ExternalLookup:
    """The user may have given the type as the portal shows it, so the name is also looked up among all datasets."""
    return ExternalLookup((declared, declared._replace(type_name="DataSet")))


def _missing_consumer_views(estate: Estate, linking: Linking) -> list[ViewRef]:
    known_views: set[ViewRef] = set()
    for database in estate.databases:
        known_views.update(ViewRef(database.name, view.name).folded for view in database.views)
        known_views.update(ViewRef(database.name, name).folded for name in database.excluded)
    other_databases = set(map(fold, estate.visible)) - {fold(database.name) for database in estate.databases}
    return [ref for ref in linking.consumers if ref not in known_views and ref.database not in other_databases]
