"""Procedures that list keys and associations."""

from collections.abc import Iterator

from bridge.sandbox.denodo.errors import VqlError
from bridge.sandbox.denodo.estate import AssociationEnd
from bridge.sandbox.denodo.privileges import Level
from bridge.sandbox.denodo.procedure import Procedure, ProcedureCall
from bridge.sandbox.denodo.results import ResultField, ResultType, Row, booleans, texts


def _get_primary_keys(call: ProcedureCall) -> Iterator[Row]:
    name = call.text("input_view_name")
    for database in call.context.required_databases(call.text("input_database_name")):
        for view in database.views.values() if name is None else [database.views.get(name)]:
            if view and call.context.privileges.sees_view(database.name, view.name):
                for column in view.primary_key:
                    yield database.name, view.name, column, "PRIMARY"


def _get_foreign_keys(call: ProcedureCall) -> Iterator[Row]:
    context, name = call.context, call.text("input_view_name")
    databases = {database.name for database in context.required_databases(call.text("input_database_name"))}
    for association in context.estate.associations:
        primary, foreign, pairs = association.left.view, association.right.view, association.mappings
        if association.right.principal:
            primary, foreign, pairs = foreign, primary, tuple(pair[::-1] for pair in pairs)
        asked = foreign.database in databases and name in (None, foreign.name)
        allowed = all(context.privileges.has(Level.EXECUTE, view.database) for view in (primary, foreign))
        if association.referential and asked and allowed:
            for primary_column, foreign_column in pairs:
                yield *primary, primary_column, "PRIMARY", *foreign, foreign_column, association.name


def _get_associations(call: ProcedureCall) -> Iterator[Row]:
    input_type = str(call.inputs["input_type"]).lower()
    if input_type == "webservices":
        return
    if input_type != "views":
        raise VqlError("input_type must be 'views' or 'webservices'")
    database, name = call.text("input_database_name"), call.text("input_name")
    for association in call.context.estate.associations:
        views = dict.fromkeys([association.left.view, association.right.view])
        if not all(call.context.privileges.sees_view(*view) for view in views):
            continue
        mappings = ",".join("=".join(pair) for pair in association.mappings)
        # `name` is a view's, so an association appears once under each of its ends.
        for view in views:
            if database in (None, view.database) and name in (None, view.name):
                yield (
                    *(view.database, view.name, association.name, association.description),
                    *(*_end(association.left), *_end(association.right)),
                    *(mappings, association.is_valid, association.referential),
                    *(association.database, association.referential and not association.right.principal),
                )


def _end(end: AssociationEnd) -> Row:
    return end.view.name, end.view.database, end.role, end.multiplicity


PROCEDURES = [
    Procedure(
        "GET_PRIMARY_KEYS",
        _get_primary_keys,
        inputs=texts("input_database_name", "input_view_name"),
        outputs=texts("database_name", "view_name", "column_name", "primary_key_name"),
    ),
    Procedure(
        "GET_FOREIGN_KEYS",
        _get_foreign_keys,
        inputs=texts("input_database_name", "input_view_name"),
        outputs=[
            *texts("pk_database_name", "pk_view_name", "pk_column_name", "pk_name"),
            *texts("fk_database_name", "fk_view_name", "fk_column_name", "fk_name"),
        ],
    ),
    Procedure(
        "GET_ASSOCIATIONS",
        _get_associations,
        inputs=texts("input_database_name", "input_name", "input_type"),
        mandatory=["input_type"],
        outputs=[
            *texts("database_name", "name", "association_name", "association_description"),
            *texts("left_view_name", "left_view_database", "left_role", "left_multiplicity"),
            *texts("right_view_name", "right_view_database", "right_role", "right_multiplicity"),
            *texts("mappings"),
            *booleans("valid"),
            ResultField("is_referential_constraint", ResultType.BOOLEAN, since=9, is_detail=True),
            ResultField("association_database", since=9, is_detail=True),
            ResultField("is_left_principal", ResultType.BOOLEAN, since=9, is_detail=True),
        ],
    ),
]
