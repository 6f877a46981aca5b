"""Merges new events with earlier ones. What the bridge has not read this time stays as it was."""

from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from bridge.mapping.linking import Linking
from bridge.mapping.openlineage_names import Name, parse_view_name, view_name
from bridge.mapping.rules.filters import Filters
from bridge.mapping.tables import tables_behind
from bridge.model.estate import UNKNOWN, BaseViewSource, Column, Estate, View, ViewRef
from bridge.model.names import AssetId
from bridge.model.request import SyncRequest
from bridge.planning.absence import Absence

Json = dict[str, Any]


class Subject(NamedTuple):
    """What an event describes. The file has one event for each."""

    view: Name
    part: Literal["dataset", "job", "consumers"]


def subject_of(event: Json) -> Subject:
    """Raises for JSON that is not one of the bridge's events."""
    if "dataset" in event:
        return Subject(_name(event["dataset"]), "dataset")
    job = _name(event["job"])
    return Subject(job, "job") if job == _name(event["outputs"][0]) else Subject(_name(event["inputs"][0]), "consumers")


class Reading:
    """How much of Denodo one run has read."""

    def __init__(self, estate: Estate, prefix: str, request: SyncRequest, filters: Filters, linking: Linking) -> None:
        self._knows_consumers = linking.has_consumers_file
        self._prefix = prefix
        self._request = request
        # The file holds no curation, so an excluded view leaves it without being asked to.
        self._absence = Absence(estate, request.model_copy(update={"prune": True}), filters)
        self._views = {
            view_name(prefix, ViewRef(database.name, view.name)): view
            for database in estate.databases
            for view in database.views
        }

    def merge(self, earlier_events: Iterable[Json], new_events: Iterable[Json]) -> Iterator[Json]:
        earlier = {subject_of(event): event for event in earlier_events}
        events = {subject: event for subject, event in earlier.items() if self._is_unread(subject)}
        events |= {subject_of(event): event for event in new_events}
        for name, view in self._views.items():
            dataset, job = Subject(name, "dataset"), events.get(Subject(name, "job"))
            # An earlier event that someone has edited out of shape gives nothing, and is replaced.
            with suppress(LookupError, TypeError, AttributeError):
                facets, earlier_facets = events[dataset]["dataset"]["facets"], earlier[dataset]["dataset"]["facets"]
                _keep_unread_columns(view, facets, earlier_facets)
                if view.description is UNKNOWN and "documentation" in earlier_facets:
                    facets["documentation"] = earlier_facets["documentation"]
                if job:
                    _keep_unread_lineage(view, facets, earlier_facets, set(map(_name, job["inputs"])))
                    job["outputs"][0]["facets"] = facets
        return (events[subject] for subject in sorted(events))

    def _is_unread(self, subject: Subject) -> bool:
        if view := self._views.get(subject.view):
            if subject.part == "consumers":
                return not self._knows_consumers
            return subject.part == "job" and not _has_known_inputs(view)
        ref = parse_view_name(subject.view.name) if subject.view.namespace == self._prefix else None
        return not (ref and self._request.reads(ref.database) and self._absence.is_proven(AssetId.of(ref)))


def _name(element: Json) -> Name:
    name = Name(element["namespace"], element["name"])
    if not all(isinstance(part, str) for part in name):
        raise TypeError("A name must be text.")
    return name


def _has_known_inputs(view: View) -> bool:
    source = view.source
    if isinstance(source, BaseViewSource) and (source.table or source.queried):
        location = source.endpoint.location
        return location is not None and tables_behind(view, source, location) is not None
    return view.inputs_complete and source is not UNKNOWN


def _keep_unread_columns(view: View, facets: Json, earlier_facets: Json) -> None:
    if not (earlier_schema := earlier_facets.get("schema")):
        return
    earlier_fields = {field["name"]: field for field in earlier_schema["fields"]}
    fields = {field["name"]: field for field in facets.get("schema", {}).get("fields", ())}
    for column in view.columns:
        for key, value in (("type", column.type), ("description", column.description)):
            if value is UNKNOWN and key in earlier_fields.get(column.name, {}):
                fields[column.name][key] = earlier_fields[column.name][key]
    if not view.columns_complete:
        facets["schema"] = earlier_schema | {"fields": list((earlier_fields | fields).values())}


def _keep_unread_lineage(view: View, facets: Json, earlier_facets: Json, inputs: Container[Name]) -> None:
    """An edge from a dataset that is no longer among the view's `inputs` is not kept."""
    if not (earlier_lineage := earlier_facets.get("columnLineage")):
        return
    columns, kept = {column.name: column for column in view.columns}, {}
    for name, field in earlier_lineage["fields"].items():
        is_unread = _has_unread_origins(view, columns[name]) if name in columns else not view.columns_complete
        if is_unread and (origins := [origin for origin in field["inputFields"] if _name(origin) in inputs]):
            kept[name] = field | {"inputFields": origins}
    if kept:
        facets["columnLineage"] = earlier_lineage | {"fields": kept | facets.get("columnLineage", {}).get("fields", {})}


def _has_unread_origins(view: View, column: Column) -> bool:
    if view.kind == "base":
        return column.source_column is UNKNOWN or view.source is UNKNOWN
    return column.origins is UNKNOWN
