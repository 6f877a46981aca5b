"""Which attributes and links each Denodo element gives its asset."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from bridge.mapping.flows import view_inputs
from bridge.mapping.rules.filters import view_subject
from bridge.mapping.rules.match import Subject
from bridge.model.asset import LINEAGE_CACHE, Link, Value
from bridge.model.estate import UNKNOWN, Association, Column, Database, Estate, Unknown, View, ViewRef, fold
from bridge.model.names import SERVER, AssetId, encode
from metamodel import FORMAT_VERSION, Kind

_Attributes = dict[str, Value | Unknown]
_IN_DENODOS_WORDS = frozenset(("columnPairs", "leftMultiplicity", "rightMultiplicity", "address"))
"""How a server spells these is not documented. That goes for a file's address, but not for a JDBC one."""


class Draft(NamedTuple):
    id: AssetId
    subject: Subject
    attributes: Mapping[str, Value | Unknown]
    links: Mapping[str, Link] = {}
    inferred: frozenset[str] | None = None
    unconfirmed: tuple[str, ...] = ()


def drafts(estate: Estate, prefix: str, catalog_url: str | None) -> Iterator[Draft]:
    attributes: _Attributes = {
        "name": prefix.partition("://")[2] or prefix,
        "formatVersion": FORMAT_VERSION,
    }
    if estate.source.identifies_server:
        attributes[f"{estate.address.route}Address"] = str(estate.address)
    yield Draft(SERVER, Subject((), "", ""), attributes)
    for database in estate.databases:
        name = database.name
        attributes = {"name": name, "vdbname": name, "description": database.description}
        yield Draft(AssetId(Kind.DATABASE, name), Subject(("database",), name, name), attributes)
        for source in database.datasources:
            attributes = {
                "name": source.name,
                "vdbName": name,
                "datasourceType": source.kind,
                "folder": source.folder,
                "description": source.description,
            }
            if source.endpoint is not UNKNOWN:
                location = source.endpoint.location
                attributes |= {"adapter": source.endpoint.adapter, "address": str(location) if location else None}
            subject = Subject(("datasource",), name, source.name, source.folder or "/")
            inferred = _IN_DENODOS_WORDS if estate.source.infers_values and source.kind != "jdbc" else None
            yield Draft(AssetId(Kind.DATASOURCE, name, source.name, source.kind), subject, attributes, {}, inferred)
        for view in database.views:
            yield from _view(name, view, catalog_url)
        inferred = _IN_DENODOS_WORDS if estate.source.infers_values else None
        for association in database.associations:
            if not is_left_out(database, association):
                yield _association(name, association)._replace(inferred=inferred)


def is_left_out(database: Database, association: Association) -> bool:
    ends = (association.left.view, association.right.view)
    return any(view.database == database.name and fold(view.name) in database.excluded for view in ends)


def _view(database: str, view: View, catalog_url: str | None) -> Iterator[Draft]:
    view_id, subject, source = AssetId(Kind.VIEW, database, view.name), view_subject(database, view), view.datasource
    datasource = Link(() if source is UNKNOWN or source is None else (AssetId.of(source),), source is not UNKNOWN)
    attributes: _Attributes = {
        "name": view.name,
        "vdbName": database,
        "viewType": view.kind,
        "folder": view.folder,
        "catalogURL": catalog_url and f"{catalog_url}/#/view/{encode(database)}/{encode(view.name)}",
        "description": view.description,
        LINEAGE_CACHE: view.lineage_cache,
    }
    yield Draft(view_id, subject, attributes, {"datasource": datasource, "dependencies": view_inputs(view)})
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
        own = subject._replace(kinds=("column",), name=column.name, tags=column.tags)
        unconfirmed = ("expression",) if _may_lack_expression(view, column) else ()
        column_id = AssetId(Kind.COLUMN, database, view.name, column.name)
        yield Draft(column_id, own, attributes, {}, _attribute_names(column.inferred), unconfirmed)


def _may_lack_expression(view: View, column: Column) -> bool:
    if view.kind == "interface":
        return column.expression is None and not column.inferred
    return view.kind != "base" and column.is_unmentioned


@cache
def _attribute_names(fields: frozenset[str]) -> frozenset[str] | None:
    return frozenset({"type": "data_type", "primary_key": "isPrimaryKey"}.get(name, name) for name in fields) or None


def _association(database: str, association: Association) -> Draft:
    principal = association.principal
    attributes: _Attributes = {
        "name": association.name,
        "vdbName": database,
        "description": association.description,
        "columnPairs": association.mappings,
        "isForeignKey": association.foreign_key,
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
    return Draft(AssetId(Kind.ASSOCIATION, database, association.name), subject, attributes, {"views": views})
