"""Builds a DatasetEvent for each view, and a JobEvent for each view whose inputs are known."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from openlineage.client.event_v2 import DatasetEvent, InputDataset, Job, JobEvent, OutputDataset, StaticDataset
from openlineage.client.facet_v2 import column_lineage_dataset as column_lineage
from openlineage.client.facet_v2 import documentation_dataset, job_type_job, schema_dataset

from bridge.mapping.linking import Linking
from bridge.mapping.openlineage_names import Name, file_name, table_name, view_name
from bridge.mapping.tables import tables_behind
from bridge.model.estate import UNKNOWN, BaseViewSource, Estate, View, ViewRef
from bridge.model.redaction import redact_uris

PRODUCER = "urn:denodo-purview-bridge"

Event = DatasetEvent | JobEvent
_Inputs = dict[Name, list[tuple[str, str]]]
"""For each input of a view, the pairs of an input column and the view's column that it feeds."""


def events_of(estate: Estate, prefix: str, linking: Linking) -> Iterator[Event]:
    common: dict[str, Any] = {"eventTime": datetime.now(UTC).isoformat(), "producer": PRODUCER}

    def job(name: Name, inputs: list[Name], outputs: list[OutputDataset]) -> JobEvent:
        kind = job_type_job.JobTypeJobFacet("BATCH", "DENODO", "VIEW", producer=PRODUCER)
        datasets = [InputDataset(*input_name) for input_name in inputs]
        return JobEvent(job=Job(*name, facets={"jobType": kind}), inputs=datasets, outputs=outputs, **common)

    for database in estate.databases:
        for view in database.views:
            ref = ViewRef(database.name, view.name)
            name, inputs = view_name(prefix, ref), _inputs(view, prefix)
            facets = _facets(view, inputs)
            yield DatasetEvent(dataset=StaticDataset(*name, facets=facets), **common)
            # A job's inputs replace the earlier ones, so a list that may be incomplete is not sent.
            if inputs and view.inputs_complete:
                yield job(name, list(inputs), [OutputDataset(*name, facets=facets)])
            if consumers := linking.consumers.get(ref.folded):
                outputs = [OutputDataset("purview", consumer.qualified_name) for consumer in consumers]
                yield job(name._replace(name=f"{name.name}/consumers"), [name], outputs)


def _inputs(view: View, prefix: str) -> _Inputs:
    inputs: _Inputs = {view_name(prefix, ref): [] for ref in view.inputs}
    for column in view.columns:
        for origin in () if column.origins is UNKNOWN else column.origins:
            inputs[view_name(prefix, origin.view)].append((origin.name, column.name))
    if isinstance(view.source, BaseViewSource) and (location := view.source.endpoint.location):
        if view.source.table or view.source.queried:
            tables = tables_behind(view, view.source, location) or ()
            inputs |= {table_name(table): list(table.columns) for table in tables}
        elif name := file_name(location):
            inputs[name] = []
    return inputs


def _facets(view: View, inputs: _Inputs) -> dict[str, Any]:
    facets: dict[str, Any] = {}
    if view.columns:
        fields = [
            schema_dataset.SchemaDatasetFacetFields(
                column.name,
                type=None if column.type is UNKNOWN else column.type,
                description=redact_uris(column.description) if isinstance(column.description, str) else None,
                ordinal_position=column.position,
            )
            for column in view.columns
        ]
        facets["schema"] = schema_dataset.SchemaDatasetFacet(fields, producer=PRODUCER)
    if view.description and view.description is not UNKNOWN:
        text = redact_uris(view.description)
        facets["documentation"] = documentation_dataset.DocumentationDatasetFacet(text, producer=PRODUCER)

    expressions = {column.name: column.expression for column in view.columns if isinstance(column.expression, str)}
    # The bridge does not know what a base view's own query does to a column.
    has_query = isinstance(view.source, BaseViewSource) and view.source.queried
    origins = defaultdict(list)
    for name, pairs in inputs.items():
        for input_column, output_column in pairs:
            expression = expressions.get(output_column)
            subtype = "TRANSFORMATION" if expression else None if has_query else "IDENTITY"
            transformation = column_lineage.Transformation("DIRECT", subtype, expression)
            origins[output_column].append(column_lineage.InputField(*name, input_column, [transformation]))
    if origins:
        by_column = {name: column_lineage.Fields(input_fields) for name, input_fields in origins.items()}
        facets["columnLineage"] = column_lineage.ColumnLineageDatasetFacet(by_column, producer=PRODUCER)
    return facets
