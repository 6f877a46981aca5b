"""Procedures that describe web services and stored procedures."""

from collections.abc import Iterator

from bridge.sandbox.denodo.privileges import Level
from bridge.sandbox.denodo.procedure import Procedure, ProcedureCall
from bridge.sandbox.denodo.results import Row, booleans, texts


def _web_service_columns(call: ProcedureCall) -> Iterator[Row]:
    context = call.context
    for database in context.visible_databases(call.text("input_database_name")):
        services = database.services.values() if context.privileges.has(Level.METADATA, database.name) else ()
        for service in (service for service in services if call.text("input_ws_name") in (None, service.name)):
            for view_database, view, column in service.columns:
                if context.privileges.sees_view(view_database, view):
                    yield service.name, service.kind.upper(), view, column, False, True, view_database, view, "view"


def _procedure_columns(call: ProcedureCall) -> Iterator[Row]:
    """It gives the procedures of the session's database."""
    context = call.context
    for database in context.visible_databases(context.session.database):
        if context.privileges.has(Level.METADATA, database.name):
            for procedure in database.procedures.values():
                yield from ((procedure.name, *parameter) for parameter in procedure.parameters)


PROCEDURES = [
    Procedure(
        "GET_CATALOG_METADATA_WS",
        _web_service_columns,
        inputs=texts("input_database_name", "input_ws_name"),
        outputs=[
            *texts("ws_name", "ws_type", "operation_name", "column_name"),
            *booleans("input", "output"),
            *texts("schema_database", "schema_name", "schema_type"),
        ],
    ),
    Procedure(
        "GET_PROCEDURE_COLUMNS",
        _procedure_columns,
        inputs=[],
        outputs=texts("procedure_name", "column_name", "column_type", "column_vdp_type"),
    ),
]
