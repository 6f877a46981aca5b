"""Procedures that describe a view's columns, its tags and its source table."""

from collections.abc import Iterator
from typing import NamedTuple

from bridge.sandbox.denodo.errors import VqlError
from bridge.sandbox.denodo.estate import View, ViewRef
from bridge.sandbox.denodo.privileges import Level
from bridge.sandbox.denodo.procedure import Procedure, ProcedureCall
from bridge.sandbox.denodo.results import ResultField, ResultType, Row, booleans, integers, texts


class _SqlType(NamedTuple):
    name: str
    code: int
    size: int | None = None
    decimals: int | None = None
    radix: int | None = None


_SQL_TYPES = {
    "blob": _SqlType("BLOB", 2004),
    "boolean": _SqlType("BOOLEAN", 16, 1),
    "date": _SqlType("TIMESTAMP", 93),
    "decimal": _SqlType("DECIMAL", 3, 38, 20, 10),
    "double": _SqlType("DOUBLE", 8, 17, 17, 10),
    "float": _SqlType("FLOAT", 6, 8, 8, 10),
    "int": _SqlType("INTEGER", 4, 10, 0, 10),
    "intervaldaysecond": _SqlType("INTERVAL_DAY_SECOND", 2021),
    "intervalyearmonth": _SqlType("INTERVAL_YEAR_MONTH", 2020),
    "localdate": _SqlType("DATE", 91),
    "long": _SqlType("BIGINT", -5, 19, 0, 10),
    "text": _SqlType("VARCHAR", 12, 65536),
    "time": _SqlType("TIME", 92),
    "timestamp": _SqlType("TIMESTAMP", 93),
    "timestamptz": _SqlType("TIMESTAMP_WITH_TIMEZONE", 2014),
    "xml": _SqlType("VARCHAR", 12, 65536),
}
_ARRAY, _STRUCT = _SqlType("ARRAY", 2003), _SqlType("STRUCT", 2002)


def _sql_type(vdp_type: str) -> _SqlType:
    # An estate does not define its compound types, so only the name can tell an array from a register.
    return _SQL_TYPES.get(vdp_type) or (_ARRAY if "array" in vdp_type.lower() else _STRUCT)


def _matching_views(call: ProcedureCall) -> Iterator[View]:
    databases = call.context.visible_databases(call.text("input_database_name"))
    return call.visible_views(databases, call.like("input_view_name"))


def _get_view_columns(call: ProcedureCall) -> Iterator[Row]:
    quirks, privileges = call.context.quirks, call.context.privileges
    for view in _matching_views(call):
        if not (quirks.view_grant_shows_columns or privileges.has(Level.METADATA, view.database)):
            continue
        for position, column in enumerate(view.columns.values(), quirks.first_position):
            yield (
                *(view.database, view.name, column.name, column.type, *_sql_type(column.type)),
                *(column.name in view.primary_key, column.nullable, column.description),
                *(position, False, False),
            )


def _get_view_tags(call: ProcedureCall) -> Iterator[Row]:
    call.context.check_tags()
    columns = call.like("input_column_name")
    for view in _matching_views(call):
        if columns is None:
            yield from ((view.database, view.name, None, tag) for tag in view.tags)
        for column in columns.pick(view.columns) if columns else view.columns.values():
            for tag in column.tags:
                yield view.database, view.name, column.name, tag


def _jdbc_base_view(call: ProcedureCall) -> View:
    ref = ViewRef(str(call.inputs["input_database_name"]), str(call.inputs["input_view_name"]))
    view = call.context.estate.view(ref)
    if view is None:
        raise VqlError(f"The view '{ref.name}' does not exist")
    if not call.context.privileges.sees_view(*ref):
        raise VqlError(f"The user does not have METADATA privileges on the view '{ref.name}'")
    if call.context.estate.wrapper_kind(view) != "jdbc":
        raise VqlError("The view has to be a JDBC base view")
    return view


def _source(view: View) -> Row:
    """The wrapper's name, then the catalog, schema, table and SQL."""
    return (view.wrapper, None, None, None, view.source.sql) if view.source.sql else (view.wrapper, *view.source)


def _get_source_table(call: ProcedureCall) -> Iterator[Row]:
    view = _jdbc_base_view(call)
    yield view.database, view.name, "BASE", *_source(view), False, None, None


def _get_source_columns(call: ProcedureCall) -> Iterator[Row]:
    view = _jdbc_base_view(call)
    for column in view.columns.values():
        sql_type = _sql_type(column.type)
        source_column = column.source_column, sql_type.name, sql_type.code, sql_type.size, sql_type.decimals
        yield view.database, view.name, column.name, 1, *_source(view), *source_column, None, 0


_VIEW_INPUTS = ("input_database_name", "input_view_name")
_SOURCE = texts("view_wrapper_name", "source_catalog_name", "source_schema_name", "source_table_name", "sqlsentence")

PROCEDURES = [
    Procedure(
        "GET_VIEW_COLUMNS",
        _get_view_columns,
        inputs=texts(*_VIEW_INPUTS),
        outputs=[
            *texts("database_name", "view_name", "column_name", "column_vdp_type", "column_sql_type"),
            *integers("column_sql_type_code", "column_size", "column_decimals", "column_radix"),
            *booleans("column_is_primary_key", "column_is_nullable"),
            *texts("column_remarks"),
            *integers("ordinal_position", since=8),
            *booleans("column_is_autoincrement", "column_is_generated", since=8),
        ],
    ),
    Procedure(
        "GET_VIEW_TAGS",
        _get_view_tags,
        inputs=[*texts(*_VIEW_INPUTS, "input_column_name"), ResultField("input_tag_names", ResultType.ARRAY)],
        outputs=texts("database_name", "view_name", "column_name", "tag_name"),
        since=9,
    ),
    Procedure(
        "GET_SOURCE_TABLE",
        _get_source_table,
        inputs=texts(*_VIEW_INPUTS),
        mandatory=_VIEW_INPUTS,
        outputs=[
            *texts("database_name", "view_name", "view_type"),
            *_SOURCE,
            *booleans("is_procedure"),
            *texts("source_package_name", "specific_name"),
        ],
    ),
    Procedure(
        "GET_SOURCE_COLUMNS",
        _get_source_columns,
        inputs=texts(*_VIEW_INPUTS),
        mandatory=_VIEW_INPUTS,
        outputs=[
            *texts("database_name", "view_name"),
            ResultField("column_name", label_in_7="columns_name"),
            *integers("column_depth"),
            *_SOURCE,
            *texts("source_column_name", "source_column_type_name"),
            *integers("source_column_type_id", "source_column_type_size", "source_column_type_decimals"),
            *texts("source_package_name"),
            *integers("source_column_parameter_type"),
        ],
    ),
]
