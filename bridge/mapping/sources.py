"""Works out which tables or files to look up for a base view, or why there are none."""

from typing import NamedTuple

from bridge.mapping.files import file_candidates
from bridge.mapping.linking import ExternalLookup, Linking
from bridge.mapping.tables import missing_parts, table_candidates, tables_behind
from bridge.model.estate import UNKNOWN, BaseViewSource, DataSourceRef, SourceQuery, View, ViewRef
from bridge.model.location import Location
from bridge.model.names import AssetId
from bridge.model.reasons import Reason

_IGNORE_CASE = ("sqlserver",)
_DATA_LAKES = ("abfs", "wasb", "adl", "s3", "gs", "hdfs", "dbfs")
"""The schemes of the stores that a catalog may scan."""


class SourceProblem(NamedTuple):
    code: str
    asset: AssetId
    message: str


class Sources(NamedTuple):
    lookups: tuple[ExternalLookup, ...] = ()
    are_known: bool = True
    """If not, the links that the catalog has stay."""
    reason: Reason | None = None
    problem: SourceProblem | None = None


def sources_of(ref: ViewRef, view: View, linking: Linking) -> Sources:
    source, datasource = view.source, view.datasource
    if source is UNKNOWN:
        return Sources(are_known=False, reason=Reason.UNREAD)
    if not (source and isinstance(datasource, DataSourceRef)):
        return Sources(reason=Reason.PROCEDURE if datasource else Reason.NO_SOURCE)
    location = source.endpoint.location
    if location is None and datasource.kind == "jdbc":
        return _unnamed(datasource, "The bridge finds no server in this data source's URI")._replace(are_known=False)
    if location is None and datasource.kind == "custom":
        # Only an export shows a custom wrapper's parameters, so a server must not undo the link that it gave.
        return Sources(are_known=False, reason=Reason.HIDDEN_SOURCE)
    if location is None:
        return Sources(reason=Reason.NOT_SCANNABLE)
    if datasource.kind == "jdbc":
        return _tables(ref, view, source, datasource, location, linking)
    return _file(view, datasource, location, linking)


def _unnamed(datasource: DataSourceRef, problem: str, advice: str = "") -> Sources:
    message = f"{problem}, so its views are not linked. {advice}".strip()
    return Sources(
        (), True, Reason.NAME_UNKNOWN, SourceProblem("source_format_unknown", AssetId.of(datasource), message)
    )


def _file(view: View, datasource: DataSourceRef, location: Location, linking: Linking) -> Sources:
    if candidates := file_candidates(location, linking) if location.path is not None else ():
        # Denodo does not report a file's columns, so they are matched by name with those of the scan.
        by_name = tuple((str(column.name), column.name) for column in view.columns)
        return Sources((ExternalLookup(candidates, possible=by_name),))
    if location.scheme.startswith(_DATA_LAKES):
        if not location.path:  # The route names only a bucket. A variable or a pattern chooses the files.
            return Sources(reason=Reason.HIDDEN_SOURCE)
        return _unnamed(datasource, "The bridge cannot tell the name of this data source's file in the catalog")
    return Sources(reason=Reason.NOT_SCANNABLE)


def _tables(
    ref: ViewRef, view: View, source: BaseViewSource, datasource: DataSourceRef, location: Location, linking: Linking
) -> Sources:
    tables = tables_behind(view, source, location)
    if tables is None:
        message = "The bridge cannot parse this view's SQL query, so its links stay."
        return Sources((), False, Reason.NOT_UNDERSTOOD, SourceProblem("source_query_unread", AssetId.of(ref), message))
    lookups = [
        ExternalLookup(
            table_candidates(table, datasource.name, source.endpoint.adapter, linking),
            table.columns,
            table.possible,
            table.name if source.queried and location.scheme in _IGNORE_CASE else None,
            ".".join(filter(None, (table.database, table.schema, table.name))),
        )
        for table in tables
    ]
    named = tuple(lookup for lookup in lookups if lookup.candidates)
    if isinstance(source.queried, SourceQuery) and source.queried.has_hidden_source:
        message = (
            "Its SQL query reads a function's result, another server, or a table that is named only at run time. "
            "The bridge cannot link that source."
        )
        return Sources(
            named, False, Reason.HIDDEN_SOURCE, SourceProblem("source_query_unread", AssetId.of(ref), message)
        )
    for table in (table for table, lookup in zip(tables, lookups, strict=True) if not lookup.candidates):
        if missing := missing_parts(table):
            problem = f"Neither this data source's URI nor the wrapper names a {' or a '.join(missing)}"
        else:
            problem = "The bridge does not know how the catalog names this data source's tables"
        return _unnamed(datasource, problem, "Give the names in lineage.template.<adapter>.")._replace(lookups=named)
    return Sources(named, reason=None if named else Reason.CONSTANT)
