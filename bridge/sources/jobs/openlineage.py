"""Reads an OpenLineage event. All but the fields below is dropped, so no other facet is ever stored."""

from collections.abc import Callable, Iterator, Set
from datetime import datetime
from functools import cache, partial
from typing import Annotated, Any

import msgspec

from bridge.model.jobs import NO_COUNT, UNCONFIRMED, ColumnEdge, Dataset, JobRun, Output, RunStatus, sortable_time
from bridge.model.text import one_line
from bridge.sources.jobs.documents import MAX_NAME_LENGTH, Name, checked, invalid, plausible
from bridge.sources.jobs.names import dataset_named, job_named

_STATUSES = {
    **dict.fromkeys(("START", "RUNNING", "OTHER"), RunStatus.RUNNING),
    "COMPLETE": RunStatus.COMPLETE,
    "ABORT": RunStatus.ABORTED,
    "FAIL": RunStatus.FAILED,
}


_MAX_LINKS = 100_000
"""Each output gets all of the event's inputs."""

_Text = Annotated[str, msgspec.Meta(max_length=MAX_NAME_LENGTH)]


class _Json(msgspec.Struct, rename="camel"):
    pass


class _Named(_Json):
    namespace: Name
    name: Name


class _Transformation(_Json):
    type: str | None = None


class _InputField(_Json):
    """Airflow leaves the name empty where it cannot tell the column's table."""

    namespace: _Text
    name: _Text
    field: _Text
    transformations: list[_Transformation] | None = None


class _Field(_Json):
    input_fields: list[_InputField] | None = None


class _ColumnLineage(_Json):
    fields: dict[str, _Field] | None = None


class _Statistics(_Json):
    row_count: Any = None


class _JobType(_Json):
    processing_type: str | None = None


class _Facets(_Json):
    column_lineage: _ColumnLineage | None = None
    output_statistics: _Statistics | None = None
    job_type: _JobType | None = None


class _WithFacets(_Named):
    facets: _Facets | None = None
    output_facets: _Facets | None = None


class _Run(_Json):
    run_id: Name


class _Event(_Json):
    event_time: str
    job: _WithFacets
    event_type: str | None = None
    run: _Run | None = None
    inputs: list[_Named] | None = None
    outputs: list[_WithFacets] | None = None


def read_event(document: Any) -> JobRun | None:
    """None for an event that is only about a dataset."""
    if isinstance(document, dict) and "dataset" in document and document.keys().isdisjoint(("job", "run")):
        return None
    event = checked(document, _Event)
    if event.event_type and event.run is None:
        raise invalid("Object missing required field `run`")
    # An event without a run states a job's lineage, as a successful run would.
    status = _STATUSES.get((event.event_type or "OTHER").upper()) if event.run else RunStatus.COMPLETE
    if status is None:
        raise invalid(f"Expected one of {', '.join(_STATUSES)} - at `$.eventType`")
    try:
        time = sortable_time(datetime.fromisoformat(event.event_time.upper()))
    except (ValueError, OverflowError):
        raise invalid("Expected a time such as 2026-01-14T02:00:00Z - at `$.eventTime`") from None
    job_type = event.job.facets and event.job.facets.job_type
    # A stream never completes.
    is_stream = bool(job_type and job_type.processing_type == "STREAMING") and status is RunStatus.RUNNING
    inputs = frozenset(dataset_named(each.namespace, each.name) for each in event.inputs or ())
    if len(inputs) * len(event.outputs or ()) > _MAX_LINKS:
        raise invalid(f"Its inputs times its outputs exceed {_MAX_LINKS:,} - at `$.outputs`")
    declared = cache(partial(_declared, inputs))
    return JobRun(
        job=job_named(event.job.namespace, event.job.name),
        id=one_line(event.run.run_id) if event.run else time,
        time=plausible(time, "eventTime"),
        status=status,
        confirmed_at=time if status is RunStatus.COMPLETE or is_stream else UNCONFIRMED,
        inputs=inputs,
        outputs=tuple(_output(each, declared) for each in event.outputs or ()),
    )


def _declared(inputs: Set[Dataset], source: Dataset) -> Dataset:
    """In column lineage, Airflow leaves an input's database out, and dbt its host."""
    if source in inputs:
        return source
    ending = f".{source.name.lower()}"
    alike = [
        each
        for each in inputs
        if f".{each.name.lower()}".endswith(ending)
        and source.namespace in (each.namespace, each.namespace.split(":")[0])
    ]
    return alike[0] if len(alike) == 1 else source


def _output(output: _WithFacets, declared: Callable[[Dataset], Dataset]) -> Output:
    facets = [each for each in (output.facets, output.output_facets) if each]
    sent = (edge for each in facets if each.column_lineage for edge in _edges(each.column_lineage))
    edges = (edge._replace(source=declared(edge.source)) for edge in sent)
    counts = (row_count(each.output_statistics.row_count) for each in facets if each.output_statistics)
    return Output(dataset_named(output.namespace, output.name), frozenset(edges), max(counts, default=NO_COUNT))


def row_count(value: object) -> int:
    if isinstance(value, str) and value.isdecimal() and len(value) < 20:
        value = int(value)
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**63 else NO_COUNT


def _edges(lineage: _ColumnLineage) -> Iterator[ColumnEdge]:
    """An indirect input only joins, filters, sorts or decides a condition. None of its data is in the column."""
    for column, field in (lineage.fields or {}).items():
        for source in field.input_fields or ():
            is_indirect = {each.type for each in source.transformations or ()} == {"INDIRECT"}
            if source.namespace and source.name and not is_indirect:
                dataset = dataset_named(source.namespace, source.name)
                yield ColumnEdge(dataset, one_line(source.field), one_line(column))
