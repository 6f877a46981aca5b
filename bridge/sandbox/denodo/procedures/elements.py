"""Procedures that list databases and their elements."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath

from bridge.sandbox.denodo.errors import VqlError
from bridge.sandbox.denodo.estate import VIEW_KINDS, Database, EstateElement
from bridge.sandbox.denodo.privileges import Level
from bridge.sandbox.denodo.procedure import Procedure, ProcedureCall
from bridge.sandbox.denodo.results import Row, booleans, integers, texts, timestamps

_AUTHOR = "admin"

# From input_type to the `type` of the rows that it selects.
_ELEMENT_TYPES = {
    "folders": "folder",
    "datasources": "datasource",
    "storedprocedures": "storedProcedure",
    "wrappers": "wrapper",
    "views": "view",
    "webservices": "webService",
    "widgets": "widget",
    "associations": "association",
    "jmslisteners": "jmsListener",
}

_DATABASE_SETTINGS = {
    "charset": "restricted",
    "authentication": "local",
    "odbc_authentication": "normal",
    "cost_optimization": "off",
    "query_simplification": "on",
    "summary_rewrite": "on",
    "vcs": "off",
    "cache": "off",
    "check_view_restrictions": "always",
}


def _get_databases(call: ProcedureCall) -> Iterator[Row]:
    settings: Row = (*_DATABASE_SETTINGS.values(), *[True] * len(_DATABASE_SETTINGS))
    for database in call.context.visible_databases():
        yield database.name, database.description, *settings


def _get_elements(call: ProcedureCall) -> Iterator[Row]:
    asked = call.text("input_type")
    if asked is not None and asked.lower() not in _ELEMENT_TYPES:
        raise VqlError(f"'{asked}' is not a valid input_type")
    matches, names = _element_filter(call), call.like("input_name")
    for database in call.context.required_databases(call.text("input_database_name")):
        for element, type_, subtype, base_view_type in _elements(call, database):
            if asked is not None and type_ != _ELEMENT_TYPES[asked.lower()]:
                continue
            if matches(element) and (names is None or names.matches(element.name)):
                identity = database.name, element.name, type_, subtype
                yield *identity, *_history(element), element.description, element.folder, base_view_type


def _elements(call: ProcedureCall, database: Database) -> Iterator[tuple[EstateElement, str, str, str | None]]:
    """Each visible element with its type, subtype and base_view_type."""
    estate, privileges = call.context.estate, call.context.privileges
    sees_all = privileges.has(Level.METADATA, database.name)
    if sees_all:
        for folder in _folders(database):
            yield folder, "folder", "", None
        for source in database.datasources.values():
            yield source, "datasource", source.kind, None
        for service in database.services.values():
            yield service, "webService", service.kind, None
        for procedure in database.procedures.values():
            yield procedure, "storedProcedure", "user defined - vql", None
    for view in call.visible_views([database]):
        wrapper_kind = estate.wrapper_kind(view)
        if sees_all and wrapper_kind:
            # A wrapper usually has its base view's name, which misleads a client that ignores `type`.
            yield replace(view, name=view.wrapper, modified=view.wrapper_modified), "wrapper", wrapper_kind, None
        yield view, "view", view.kind, wrapper_kind
    for association in estate.associations:
        ends = association.left, association.right
        if association.database == database.name and all(privileges.sees_view(*end.view) for end in ends):
            yield association, "association", "", None


def _folders(database: Database) -> Iterator[EstateElement]:
    contents = [*database.datasources.values(), *database.views.values(), *database.associations.values()]
    dates: dict[PurePosixPath, datetime] = {}
    for folder, created in {element.folder: element.created for element in contents}.items():
        for path in (PurePosixPath(folder), *PurePosixPath(folder).parents):
            dates.setdefault(path, created)
    for path, created in dates.items():
        if path.name:
            yield EstateElement(
                database=database.name,
                name=path.name,
                folder=str(path.parent),
                description=None,
                created=created,
                modified=created,
            )


def _get_views(call: ProcedureCall) -> Iterator[Row]:
    swap_active = cache_status = 0
    if call.inputs.get("input_swap_active") or call.inputs.get("input_cache_status"):
        return
    matches = _element_filter(call)
    databases = call.context.visible_databases(call.text("input_database_name"))
    for view in call.visible_views(databases, call.like("input_name")):
        view_type = VIEW_KINDS.index(view.kind)
        if call.inputs.get("input_retrieve_invalid_views_only") and view.status == "OK":
            continue
        if call.inputs.get("input_view_type") in (None, view_type) and matches(view):
            state = view_type, swap_active, cache_status, view.folder, view.status
            yield view.database, view.name, "view", *_history(view), view.description, *state


def _history(element: EstateElement) -> Row:
    return _AUTHOR, _AUTHOR, element.created, element.modified


def _element_filter(call: ProcedureCall) -> Callable[[EstateElement], bool]:
    """Applies the inputs on authors, dates and description."""
    authors = call.like("input_user_creator"), call.like("input_last_user_modifier")
    by_author = all(pattern is None or pattern.matches(_AUTHOR) for pattern in authors)
    description = call.like("input_description", ignore_case=True)
    created, modified = _period(call, "create_date"), _period(call, "last_modification_date")
    return lambda element: (
        by_author
        and created[0] <= element.created <= created[1]
        and modified[0] <= element.modified <= modified[1]
        and (description is None or bool(description.matches(element.description or "")))
    )


def _period(call: ProcedureCall, date: str) -> tuple[datetime, datetime]:
    start, end = call.inputs.get(f"input_init_{date}"), call.inputs.get(f"input_end_{date}")
    return (
        start if isinstance(start, datetime) else datetime.min,
        end if isinstance(end, datetime) else datetime.max,
    )


_FILTER_INPUTS = [
    *texts("input_user_creator", "input_last_user_modifier"),
    *timestamps("input_init_create_date", "input_end_create_date"),
    *timestamps("input_init_last_modification_date", "input_end_last_modification_date"),
    *texts("input_description"),
]
_HISTORY = [
    *texts("user_creator", "last_user_modifier"),
    *timestamps("create_date", "last_modification_date"),
]

PROCEDURES = [
    Procedure(
        "GET_DATABASES",
        _get_databases,
        inputs=[],
        outputs=[
            *texts("db_name", "description", *_DATABASE_SETTINGS),
            *booleans(*(f"{setting}_default" for setting in _DATABASE_SETTINGS)),
        ],
        since=9,
    ),
    Procedure(
        "GET_ELEMENTS",
        _get_elements,
        inputs=[*texts("input_database_name", "input_name", "input_type"), *_FILTER_INPUTS],
        outputs=[
            *texts("database_name", "name", "type", "subtype"),
            *_HISTORY,
            *texts("description", "folder", "base_view_type"),
        ],
    ),
    Procedure(
        "GET_VIEWS",
        _get_views,
        inputs=[
            *texts("input_database_name", "input_name"),
            *_FILTER_INPUTS,
            *integers("input_view_type", "input_swap_active", "input_cache_status"),
            *booleans("input_retrieve_invalid_views_only", since=9),
        ],
        outputs=[
            *texts("database_name", "name", "type"),
            *_HISTORY,
            *texts("description"),
            *integers("view_type", "swap_active", "cache_status"),
            *texts("folder"),
            *texts("view_status", since=9),
        ],
    ),
]
