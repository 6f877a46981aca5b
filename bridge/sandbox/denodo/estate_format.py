"""Turns the JSON of an estate file into an Estate."""

import json
from collections.abc import Callable
from typing import TypeVar

from bridge.sandbox.denodo.estate import (
    VIEW_KINDS,
    Association,
    AssociationEnd,
    Column,
    ColumnRef,
    Database,
    DataSource,
    DataSourceRef,
    Estate,
    Grant,
    Grantee,
    SourceTable,
    StoredProcedure,
    View,
    ViewRef,
    WebService,
)
from bridge.sandbox.denodo.json_object import JsonObject
from bridge.sandbox.denodo.privileges import Privileges

_T = TypeVar("_T")

_STATUSES = ("OK", "INVALID", "INTERFACE_NOT_IMPLEMENTED")


def parse_estate(content: bytes) -> Estate:
    """Raises a ValueError that says where the mistake is. Given bytes, `json` detects UTF-16 and a BOM by itself."""
    top = JsonObject(json.loads(content))
    databases = _by_name(top, "databases", _database)
    tags = _by_name(top, "tags", lambda tag: tag.text("description"))
    # A real server cannot assign a tag that it lacks, so using one declares it.
    for database in databases.values():
        for view in database.views.values():
            for tag in (*view.tags, *(tag for column in view.columns.values() for tag in column.tags)):
                tags.setdefault(tag, None)
    privileges = Privileges.from_grants(top.fields["grants"]) if "grants" in top.fields else None
    policies = _by_name(top, "policies", lambda policy: policy.required_text("vql"))
    return Estate(
        databases, tags, privileges, policies, _by_name(top, "roles", _grantee), _by_name(top, "users", _grantee)
    )


def _grantee(entry: JsonObject) -> Grantee:
    grants = (
        Grant(
            each.required_text("database"),
            each.text("view"),
            each.texts("privileges"),
            each.texts("columns"),
            each.text("rows"),
        )
        for each in entry.children("grants")
    )
    return Grantee(entry.flag("admin", False), entry.texts("roles"), tuple(grants))


def _by_name(parent: JsonObject, key: str, parse: Callable[[JsonObject], _T]) -> dict[str, _T]:
    parsed: dict[str, _T] = {}
    for child in parent.children(key):
        name = child.required_text("name")
        if name in parsed:
            raise child.error("name", f"repeats {name!r}")
        parsed[name] = parse(child)
    return parsed


def _database(entry: JsonObject) -> Database:
    name = entry.required_text("name")
    datasources: dict[tuple[str, str], DataSource] = {}
    for child in entry.children("datasources"):
        source = _datasource(name, child)
        if datasources.setdefault((source.kind, source.name), source) is not source:
            raise child.error("name", f"repeats {source.name!r}")
    return Database(
        name=name,
        description=entry.text("description"),
        datasources=datasources,
        views=_by_name(entry, "views", lambda view: _view(name, view)),
        associations=_by_name(entry, "associations", lambda association: _association(name, association)),
        services=_by_name(entry, "webservices", lambda service: _service(name, service)),
        procedures=_by_name(entry, "procedures", lambda procedure: _procedure(name, procedure)),
    )


def _folder(entry: JsonObject) -> str:
    return "/" + (entry.text("folder") or "").strip("/").lower()


def _datasource(database: str, entry: JsonObject) -> DataSource:
    return DataSource(
        database=database,
        name=entry.required_text("name"),
        folder=_folder(entry),
        description=entry.text("description"),
        kind=entry.required_text("kind").lower(),
        adapter=entry.text("adapter"),
        uri=entry.text("uri"),
    )


def _view(database: str, entry: JsonObject) -> View:
    kind = entry.choice("kind", VIEW_KINDS)
    columns = _by_name(entry, "columns", _column)
    unimplemented = kind == "interface" and entry.fields.get("dependsOn") == []
    source = entry.child("source")
    return View(
        database=database,
        name=entry.required_text("name"),
        folder=_folder(entry),
        description=entry.text("description"),
        kind=kind,
        status=entry.choice("status", _STATUSES, "INTERFACE_NOT_IMPLEMENTED" if unimplemented else "OK"),
        tags=entry.texts("tags"),
        primary_key=entry.texts("primaryKey"),
        columns=columns,
        datasource=_datasource_ref(database, entry.child("datasource")) if kind == "base" else None,
        wrapper=entry.text("wrapper") or entry.required_text("name"),
        alternatives=tuple(filter(None, (_datasource_ref(database, each) for each in entry.children("alternatives")))),
        source=SourceTable(*(source.text(key) for key in SourceTable._fields)),
        depends_on=_depends_on(entry, columns),
        calls=tuple(ViewRef(*names) for names in entry.records("calls", "database", "procedure")),
        vql=entry.text("vql"),
    )


def _depends_on(entry: JsonObject, columns: dict[str, Column]) -> tuple[ViewRef, ...]:
    if "dependsOn" in entry.fields:
        return tuple(ViewRef(*names) for names in entry.records("dependsOn", "database", "view"))
    # If the estate leaves the key out, the inputs are taken from the columns' origins.
    return tuple(dict.fromkeys(origin.view for column in columns.values() for origin in column.origins or ()))


def _datasource_ref(database: str, entry: JsonObject) -> DataSourceRef | None:
    if not entry.fields:
        return None
    kind = entry.text("kind")
    return DataSourceRef(entry.text("database") or database, entry.required_text("name"), kind and kind.lower())


def _column(entry: JsonObject) -> Column:
    name = entry.required_text("name")
    origins = None
    if entry.fields.get("from") is not None:
        records = entry.records("from", "database", "view", "column")
        origins = tuple(ColumnRef(ViewRef(database, view), column) for database, view, column in records)
    return Column(
        name=name,
        type=entry.text("type") or "text",
        nullable=entry.flag("nullable", True),
        description=entry.text("description"),
        tags=entry.texts("tags"),
        source_column=entry.text("sourceColumn") or name,
        origins=origins,
        expression=entry.text("expression"),
    )


def _association(database: str, entry: JsonObject) -> Association:
    return Association(
        database=database,
        name=entry.required_text("name"),
        folder=_folder(entry),
        description=entry.text("description"),
        referential=entry.flag("referential", False),
        is_valid=entry.flag("valid", True),
        left=_association_end(entry.child("left")),
        right=_association_end(entry.child("right")),
        mappings=tuple(map(tuple, entry.records("mappings", "left column", "right column"))),
    )


def _association_end(entry: JsonObject) -> AssociationEnd:
    names = entry.texts("view")
    if len(names) != 2:
        raise entry.error("view", "must be [database, view]")
    return AssociationEnd(
        ViewRef(*names), entry.text("role"), entry.flag("principal", False), entry.text("multiplicity")
    )


def _service(database: str, entry: JsonObject) -> WebService:
    return WebService(
        database=database,
        name=entry.required_text("name"),
        folder=_folder(entry),
        description=entry.text("description"),
        kind=entry.choice("kind", ("rest", "soap"), "rest"),
        columns=tuple(map(tuple, entry.records("columns", "database", "view", "column"))),
    )


def _procedure(database: str, entry: JsonObject) -> StoredProcedure:
    return StoredProcedure(
        database=database,
        name=entry.required_text("name"),
        folder=_folder(entry),
        description=entry.text("description"),
        parameters=tuple(map(tuple, entry.records("parameters", "name", "direction", "type"))),
    )
