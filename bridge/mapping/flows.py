"""Finds what flows into and out of each view. The planner turns these flows into processes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from bridge.mapping.linking import Candidate, ExternalLookup, Linking
from bridge.mapping.sources import sources_of
from bridge.mapping.tables import table_candidates, written_table
from bridge.model.asset import Link
from bridge.model.errors import SyncWarning
from bridge.model.estate import Estate, View, ViewRef, WrittenTable, fold
from bridge.model.names import AssetId
from bridge.model.reasons import Reason
from metamodel import Kind

MAX_INPUTS = 5000
"""A process lists its inputs in one attribute. With more, their entries would be too short to tell apart."""


@dataclass(frozen=True, slots=True)
class Flow:
    """One view's lineage: the views and external assets that it reads, and the external assets that read it."""

    id: AssetId
    view: View
    inputs: Link
    sources: tuple[ExternalLookup, ...]
    sources_known: bool
    source_reason: Reason | None
    """Why a base view has a source that is not among `sources`, or has none."""
    consumers: tuple[ExternalLookup, ...]
    consumers_known: bool
    unplaced_consumers: frozenset[str]
    """The folded names of the assets that the consumers file lists under a view that Denodo does not show."""
    procedures: tuple[AssetId, ...]
    services: Mapping[AssetId, tuple[str, ...]]
    """The web services that publish the view, each with the columns. It has none if those are not known."""
    service_databases: frozenset[str]
    """The folded names of the databases whose web services were all read."""
    written: tuple[ExternalLookup, ...]
    """The table in which a summary stores its rows."""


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
    services = _services_by_view(estate)
    service_databases = frozenset(fold(database.name) for database in estate.databases if database.services_complete)
    for database in estate.databases:
        for view in database.views:
            ref = ViewRef(database.name, view.name)
            if len(view.inputs) > MAX_INPUTS:
                message = f"It has more than {MAX_INPUTS:,} inputs, which is the limit, so its lineage is not synced."
                warnings[SyncWarning("too_many_inputs", AssetId.of(ref).qualified(prefix), message)] = None
            sources = sources_of(ref, view, linking)
            if problem := sources.problem:
                warnings[SyncWarning(problem.code, problem.asset.qualified(prefix), problem.message)] = None
            consumers = tuple(map(_consumer_lookup, linking.consumers.get(ref.folded, ())))
            flows.append(
                Flow(
                    id=AssetId.of(ref),
                    view=_within_limit(view),
                    inputs=view_inputs(view),
                    sources=sources.lookups,
                    sources_known=sources.are_known,
                    source_reason=sources.reason,
                    consumers=consumers,
                    consumers_known=linking.has_consumers_file,
                    unplaced_consumers=unplaced,
                    procedures=tuple(AssetId(Kind.PROCEDURE, *procedure) for procedure in view.procedures),
                    services=_with_known_columns(services.get(ViewRef(fold(database.name), str(view.name)), {}), view),
                    service_databases=service_databases,
                    written=_written_lookups(view, linking),
                )
            )
    for ref in missing_views:
        message = "The consumers file names this view, but Denodo shows no such view. If it was renamed, edit the file."
        warnings[SyncWarning("consumer_view_missing", AssetId.of(ref).qualified(prefix), message)] = None
    return flows, list(warnings)


def _services_by_view(estate: Estate) -> dict[ViewRef, dict[AssetId, tuple[str, ...]]]:
    """The key has the database's folded name, and the view's name as spelled."""
    services: dict[ViewRef, dict[AssetId, tuple[str, ...]]] = defaultdict(dict)
    for database in estate.databases:
        for service in database.services:
            for view, columns in service.published:
                key = ViewRef(fold(view.database), str(view.name))
                services[key][AssetId(Kind.WEBSERVICE, database.name, service.name)] = columns
    return services


def _with_known_columns(services: Mapping[AssetId, tuple[str, ...]], view: View) -> dict[AssetId, tuple[str, ...]]:
    """A name that the view lacks may be a renamed column, so it is then not known which columns are published."""
    names = {column.name for column in view.columns} if services else set()
    return {service: columns if names.issuperset(columns) else () for service, columns in services.items()}


def _written_lookups(view: View, linking: Linking) -> tuple[ExternalLookup, ...]:
    if not isinstance(view.writes, WrittenTable) or not (table := written_table(view.writes)):
        return ()
    candidates = table_candidates(table, view.writes.datasource.name, view.writes.endpoint.adapter, linking)
    return (ExternalLookup(candidates, table.columns),) if candidates else ()


def _consumer_lookup(declared: Candidate) -> ExternalLookup:
    """The user may have given the type as the portal shows it, so the name is also looked up among all datasets."""
    return ExternalLookup((declared, declared._replace(type_name="DataSet")))


def _missing_consumer_views(estate: Estate, linking: Linking) -> list[ViewRef]:
    known_views: set[ViewRef] = set()
    for database in estate.databases:
        known_views.update(ViewRef(database.name, view.name).folded for view in database.views)
        known_views.update(ViewRef(database.name, name).folded for name in (*database.excluded, *database.skipped))
    other_databases = set(map(fold, estate.visible)) - {fold(database.name) for database in estate.databases}
    return [ref for ref in linking.consumers if ref not in known_views and ref.database not in other_databases]
