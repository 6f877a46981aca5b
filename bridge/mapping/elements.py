"""Maps each Denodo element to its asset's id, attributes and links."""

from collections.abc import Container, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from bridge.mapping.flows import view_inputs
from bridge.mapping.policies import has_all_tags, reach_of
from bridge.mapping.rules.filters import view_subject
from bridge.mapping.rules.match import Subject
from bridge.model.asset import LINEAGE_CACHE, Link, Value
from bridge.model.estate import (
    UNKNOWN,
    Association,
    Column,
    Database,
    DataSource,
    Estate,
    Policy,
    Procedure,
    Unknown,
    View,
    ViewRef,
    WebService,
    fold,
)
from bridge.model.names import SERVER, AssetId, encode
from metamodel import FORMAT_VERSION, Kind

_Attributes = dict[str, Value | Unknown]
_SPELLED_BY_SERVER = frozenset(("columnPairs", "leftMultiplicity", "rightMultiplicity", "address", "parameters"))
"""Denodo does not document how a server spells these, so an export's values count as inferred.

A JDBC data source's address is the exception: it is the same in both.
"""


class Draft(NamedTuple):
    """An asset before it is cleaned and given its marks. An UNKNOWN attribute keeps its value in the catalog."""

    id: AssetId
    subject: Subject
    """The facts that the rules can match."""
    attributes: Mapping[str, Value | Unknown]
    links: Mapping[str, Link] = {}
    inferred: frozenset[str] | None = None
    unconfirmed: tuple[str, ...] = ()


def drafts(estate: Estate, prefix: str, catalog_url: str | None, settled: Container[ViewRef] = ()) -> Iterator[Draft]:
    """Yields a draft for each element but the settled views. docs/design.md shows how to add a kind."""
    inferred = _SPELLED_BY_SERVER if estate.source.infers_values else None
    yield _server(estate, prefix)
    for database in estate.databases:
        yield _database(database)
        for datasource in database.datasources:
            yield _datasource(database.name, datasource, inferred)
        for view in database.views:
            if ViewRef(database.name, view.name) not in settled:
                yield from _view_and_columns(database.name, view, catalog_url)
        for association in database.associations:
            if not is_left_out(database, association):
                yield _association(database.name, association, inferred)
        yield from (_service(database.name, service, inferred) for service in database.services)
        yield from (_procedure(database.name, procedure, inferred) for procedure in database.procedures)
        if not database.skipped:
            yield from filter(None, (_policy(database, policy) for policy in estate.policies))
        # A new kind's drafts go here.


def is_left_out(database: Database, association: Association) -> bool:
    """Whether a filter excludes one of the association's views. The association then gets no asset."""
    ends = (association.left.view, association.right.view)
    return any(view.database == database.name and fold(view.name) in database.excluded for view in ends)


def server_name(prefix: str) -> str:
    return prefix.partition("://")[2] or prefix


def _server(estate: Estate, prefix: str) -> Draft:
    attributes: _Attributes = {"name": server_name(prefix), "formatVersion": FORMAT_VERSION}
    if estate.source.identifies_server:
        attributes[f"{estate.address.route}Address"] = str(estate.address)
    return Draft(SERVER, Subject((), "", ""), attributes)


def _database(database: Database) -> Draft:
    name = database.name
    attributes: _Attributes = {"name": name, "vdbname": name, "description": database.description}
    return Draft(AssetId(Kind.DATABASE, name), Subject(("database",), name, name), attributes)


def _datasource(database: str, datasource: DataSource, inferred: frozenset[str] | None) -> Draft:
    attributes: _Attributes = {
        "name": datasource.name,
        "vdbName": database,
        "datasourceType": datasource.kind,
        "folder": datasource.folder,
        "description": datasource.description,
    }
    if datasource.endpoint is not UNKNOWN:
        location = datasource.endpoint.location
        attributes |= {"adapter": datasource.endpoint.adapter, "address": str(location) if location else None}
    datasource_id = AssetId(Kind.DATASOURCE, database, datasource.name, datasource.kind)
    subject = Subject(("datasource",), database, datasource.name, datasource.folder or "/")
    return Draft(datasource_id, subject, attributes, inferred=None if datasource.kind == "jdbc" else inferred)


def _view_and_columns(database: str, view: View, catalog_url: str | None) -> Iterator[Draft]:
    view_id, subject, source = AssetId(Kind.VIEW, database, view.name), view_subject(database, view), view.datasource
    datasource = Link(() if source is UNKNOWN or source is None else (AssetId.of(source),), source is not UNKNOWN)
    attributes: _Attributes = {
        "name": view.name,
        "vdbName": database,
        "viewType": view.kind,
        "folder": view.folder,
        "catalogURL": _catalog_page(catalog_url, database, view.name),
        "description": view.description,
        LINEAGE_CACHE: view.lineage_cache,
    }
    # A remote table is filled from its inputs, but Denodo does not count it as depending on them.
    dependencies = view_inputs(view)._replace(targets=()) if view.kind == "base" else view_inputs(view)
    yield Draft(view_id, subject, attributes, {"datasource": datasource, "dependencies": dependencies})
    for column in view.columns:
        attributes = {
            "name": column.name,
            "vdbName": database,
            "viewName": view.name,
            "data_type": column.type,
            "position": column.position,
            "nullable": column.nullable,
            "isPrimaryKey": column.primary_key,
            "description": column.description,
            "expression": column.expression,
        }
        column_subject = subject._replace(kinds=("column",), name=column.name, tags=column.tags)
        unconfirmed = ("expression",) if _may_lack_expression(view, column) else ()
        column_id = AssetId(Kind.COLUMN, database, view.name, column.name)
        yield Draft(column_id, column_subject, attributes, {}, _attribute_names(column.inferred), unconfirmed)


def _catalog_page(catalog_url: str | None, database: str, view: str) -> str | Unknown:
    """A setting that is not given removes nothing."""
    return f"{catalog_url}/#/view/{encode(database)}/{encode(str(view))}" if catalog_url else UNKNOWN


def _may_lack_expression(view: View, column: Column) -> bool:
    """Whether a server gave no expression for a column for which an export may have given one."""
    if view.kind == "interface":
        return column.expression is None and not column.inferred
    return view.kind != "base" and column.is_unmentioned


@cache
def _attribute_names(fields: frozenset[str]) -> frozenset[str] | None:
    """Translates the names of a `Column`'s fields into the names of its asset's attributes."""
    return frozenset({"type": "data_type", "primary_key": "isPrimaryKey"}.get(name, name) for name in fields) or None


def _association(database: str, association: Association, inferred: frozenset[str] | None) -> Draft:
    principal = association.principal
    attributes: _Attributes = {
        "name": association.name,
        "vdbName": database,
        "description": association.description,
        "columnPairs": association.mappings,
        "isForeignKey": association.foreign_key,
        "isInvalid": association.is_invalid,
        "referencedView": ".".join(principal) if isinstance(principal, ViewRef) else principal,
    }
    for side, end in (("left", association.left), ("right", association.right)):
        attributes |= {
            f"{side}View": ".".join(end.view),
            f"{side}Role": end.role,
            f"{side}Multiplicity": end.multiplicity,
        }
    views = Link((AssetId.of(association.left.view), AssetId.of(association.right.view)), complete=True)
    subject = Subject(("association",), database, association.name, view=association.left.view.name)
    return Draft(AssetId(Kind.ASSOCIATION, database, association.name), subject, attributes, {"views": views}, inferred)


def _service(database: str, service: WebService, inferred: frozenset[str] | None) -> Draft:
    attributes: _Attributes = {
        "name": service.name,
        "vdbName": database,
        "serviceType": service.kind,
        "folder": service.folder,
        "description": service.description,
    }
    subject = Subject(("webservice",), database, service.name, service.folder or "/")
    return Draft(AssetId(Kind.WEBSERVICE, database, service.name), subject, attributes, inferred=inferred)


def _procedure(database: str, procedure: Procedure, inferred: frozenset[str] | None) -> Draft:
    attributes: _Attributes = {
        "name": procedure.name,
        "vdbName": database,
        "folder": procedure.folder,
        "description": procedure.description,
        "parameters": procedure.parameters,
    }
    subject = Subject(("procedure",), database, procedure.name, procedure.folder or "/")
    return Draft(AssetId(Kind.PROCEDURE, database, procedure.name), subject, attributes, inferred=inferred)


def _policy(database: Database, policy: Policy) -> Draft | None:
    """A policy belongs to the server. It gets an asset in each database that it reaches, in that one's collection."""
    reach, is_complete = reach_of(policy, database), has_all_tags(database)
    if not reach.views:
        return None
    attributes: _Attributes = {
        "name": policy.name,
        "vdbName": database.name,
        "description": policy.description,
        "state": "enabled" if policy.is_enabled else "disabled",
        "audience": policy.audience,
        "restriction": policy.restriction,
    }
    links = {"mayRestrictViews": Link(reach.views, is_complete), "mayRestrictColumns": Link(reach.columns, is_complete)}
    subject = Subject(("policy",), database.name, policy.name)
    return Draft(AssetId(Kind.POLICY, database.name, policy.name), subject, attributes, links)
