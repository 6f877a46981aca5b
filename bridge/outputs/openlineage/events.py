"""A DatasetEvent for each view, and a JobEvent for each one whose inputs are known."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from openlineage.client.event_v2 import DatasetEvent, InputDataset, Job, JobEvent, OutputDataset, StaticDataset
from openlineage.client.facet_v2 import column_lineage_dataset as column_lineage
from openlineage.client.facet_v2 import documentation_dataset, job_type_job, schema_dataset

from bridge.mapping.linking import Linking
from bridge.mapping.tables import tables_behind
from bridge.model.estate import UNKNOWN, Estate, Source, View, ViewRef
from bridge.model.redaction import redact_uris
from bridge.outputs.openlineage.names import Name, file_name, table_name, view_name

PRODUCER = "urn:denodo-purview-bridge"

Event = DatasetEvent | JobEvent
_Inputs = dict[Name, list[tuple[str, str]]]
"""With pairs of the input's column and the view's."""


def events_of(estate: Estate, prefix: str, linking: Linking) -> Iterator[Event]:
    common: dict[str, Any] = {"eventTime": datetime.now(UTC).isoformat(), "producer": PRODUCER}

    def job(name: Name, inputs: list[Name], outputs: list[OutputDataset]) -> JobEvent:
        kind = job_type_job.JobTypeJobFacet("BATCH", "DENODO", "VIEW", producer=PRODUCER)
        datasets = [InputDataset(*one) for one in inputs]
        return JobEvent(job=Job(*name, facets={"jobType": kind}), inputs=datasets, outputs=outputs, **common)

    for database in estate.databases:
        for view in database.views:
            ref = ViewRef(database.name, view.name)
            name, inputs = view_name(prefix, ref), _inputs(view, prefix)
            facets = _facets(view, inputs)
            yield DatasetEvent(dataset=StaticDataset(*name, facets=facets), **common)
            # A job's inputs replace the earlier ones, so a list that may be short is not sent.
            if inputs and view.inputs_complete:
                yield job(name, list(inputs), [OutputDataset(*name, facets=facets)])
            if consumers := linking.consumers.get(ref.folded):
                outputs = [OutputDataset("purview", one.qualified_name) for one in consumers]
                yield job(name._replace(name=f"{name.name}/consumers"), [name], outputs)


def _inputs(view: View, prefix: str) -> _Inputs:
    inputs: _Inputs = {view_name(prefix, one): [] for one in view.inputs}
    for column in view.columns:
        for origin in () if column.origins is UNKNOWN else column.origins:
            inputs[view_name(prefix, origin.view)].append((origin.name, column.name))
    if isinstance(view.source, Source) and (location := view.source.endpoint.location):
        if view.source.table or view.source.queried:
            inputs |= {table_name(one): list(one.columns) for one in tables_behind(view, view.source, location) or ()}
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
    if view.description:
        text = redact_uris(view.description)
        facets["documentation"] = documentation_dataset.DocumentationDatasetFacet(text, producer=PRODUCER)

    expressions = {one.name: one.expression for one in view.columns if isinstance(one.expression, str)}
    origins = defaultdict(list)
    for name, pairs in inputs.items():
        for its_column, own_column in pairs:
            # What a base view's query does to a column is not known.
            expression, plain = (
                expressions.get(own_column),
                not (isinstance(view.source, Source) and view.source.queried),
            )
            subtype = "TRANSFORMATION" if expression else "IDENTITY" if plain else None
            how = column_lineage.Transformation("DIRECT", subtype, expression)
            origins[own_column].append(column_lineage.InputField(*name, its_column, [how]))
    if origins:
        by_column = {name: column_lineage.Fields(found) for name, found in origins.items()}
        facets["columnLineage"] = column_lineage.ColumnLineageDatasetFacet(by_column, producer=PRODUCER)
    return facets
