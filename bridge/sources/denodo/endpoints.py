"""Asks what a data source connects to, and what a base view reads there."""

from collections.abc import Mapping

from bridge.mapping.tables import read_source_query
from bridge.model.estate import BaseViewSource, DataSourceRef, Endpoint, ViewRef
from bridge.model.location import locate
from bridge.model.quoting import vql_name
from bridge.sources.connection import Row, as_number, is_true
from bridge.sources.denodo.session import Refused, Session

_FILE_KINDS = ("df", "json", "xml")
_SOURCE_TABLE = "SELECT * FROM GET_SOURCE_TABLE() WHERE input_database_name = ? AND input_view_name = ?"
_TABLE_LABELS = ("source_catalog_name", "source_schema_name", "source_table_name")


def read_endpoint(session: Session, datasource: DataSourceRef) -> Endpoint:
    if datasource.kind not in ("jdbc", *_FILE_KINDS):
        return Endpoint(None, None)
    # DESC may not accept a qualified name, so the session switches database. DESC VQL is avoided, because its result
    # holds the password.
    session.use(datasource.database)
    statement = f"DESC DATASOURCE {datasource.kind.upper()} {vql_name(datasource.name)}"
    for row in session.fetch(statement, labels=None):
        if datasource.kind in _FILE_KINDS:
            if routes := [cell for label, cell in row.items() if "route" in label]:
                location = locate(routes[0] or "")
                if routes[0] and location is None:
                    raise Refused(statement, "its route has a form that the bridge does not know")
                return Endpoint(None, location)
        elif len(row) > 5:
            # The manual documents the order of these columns, but not their labels.
            _, uri, _, user, _, adapter, *_ = row.values()
            if not uri or uri.lower().startswith("jdbc:"):
                return Endpoint(adapter, locate(uri or ""), user)
    raise Refused(statement, "the result has an unknown shape")


def read_source(
    session: Session, view: ViewRef, endpoint: Endpoint, columns: Mapping[str, str | None]
) -> tuple[BaseViewSource | None, str | None]:
    """Returns the source, which is None for a stored procedure, and the name of the view's wrapper.

    `columns` is the result of `read_source_columns`.
    """
    row = _source_row(session, view)
    if is_true(row["is_procedure"]):
        return None, row["view_wrapper_name"]
    catalog, schema, table = (row[label] for label in _TABLE_LABELS)
    if not (table or row["sqlsentence"]):
        raise Refused(_SOURCE_TABLE, "the result gives neither a table nor a query")
    outputs = set(filter(None, columns.values()))
    queried = None if table else read_source_query(row["sqlsentence"] or "", endpoint.location, outputs)
    return BaseViewSource(endpoint, catalog, schema, table, queried), row["view_wrapper_name"]


def read_wrapper_name(session: Session, view: ViewRef) -> str:
    """Denodo tells this only of a JDBC base view."""
    if name := _source_row(session, view)["view_wrapper_name"]:
        return name
    raise Refused(_SOURCE_TABLE, "the result names no wrapper")


def _source_row(session: Session, view: ViewRef) -> Row:
    optional = ("is_procedure", "view_wrapper_name", "sqlsentence")
    for row in session.fetch(_SOURCE_TABLE, *view, labels=_TABLE_LABELS, optional=optional):
        return row
    raise Refused(_SOURCE_TABLE, "the result is empty")


def read_source_columns(session: Session, view: ViewRef) -> dict[str, str | None]:
    statement = "SELECT * FROM GET_SOURCE_COLUMNS() WHERE input_database_name = ? AND input_view_name = ?"
    # Denodo 7 prints the label as columns_name.
    optional = ("column_name", "columns_name", "column_depth")
    rows = session.fetch(statement, *view, labels=("source_column_name",), optional=optional)
    top_level = [row for row in rows if as_number(row["column_depth"]) in (None, 1)]
    if not top_level:
        raise Refused(statement, "the result is empty")
    return {row["column_name"] or row["columns_name"] or "": row["source_column_name"] for row in top_level}
