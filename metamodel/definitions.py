"""The types as Atlas type definitions.

A catalog never lets go of an attribute, a supertype or a relationship's ends and category, so a release
may only add optional attributes and new types here.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

FORMAT_VERSION = 1
"""Of the types and qualified names together. Stored on the server asset."""

SERVICE_TYPE = "Denodo Platform Database"
"""Denodo's recipe for importing tags from Purview searches for this."""

OPTIONAL_SUPERTYPES = ("azure_resource", "Purview_Table")
"""Some catalogs lack these."""


class Kind(StrEnum):
    """Parents come before their children. The value ends the type's name."""

    SERVER = "server"
    DATABASE = "db"
    DATASOURCE = "datasource"
    VIEW = "view"
    COLUMN = "column"
    PROCESS = "process"
    ASSOCIATION = "association"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def noun(self) -> str:
        return {Kind.DATABASE: "database", Kind.DATASOURCE: "data source"}.get(self, self.value)


_RANKS = {kind: rank for rank, kind in enumerate(Kind)}


class _Type(NamedTuple):
    description: str
    supertypes: tuple[str, ...]
    attributes: dict[str, str]
    options: dict[str, str] | None = None


_TYPES = {
    Kind.SERVER: _Type(
        "A Denodo server",
        ("Asset",),
        {"formatVersion": "int", "jdbcAddress": "string", "postgresqlAddress": "string"},
    ),
    Kind.DATABASE: _Type("A Denodo database", ("azure_resource",), {"vdbname": "string", "pendingRenames": "string"}),
    Kind.DATASOURCE: _Type(
        "A Denodo data source",
        ("azure_resource",),
        {"vdbName": "string", "datasourceType": "string", "folder": "string", "adapter": "string", "address": "string"},
    ),
    Kind.VIEW: _Type(
        "A Denodo view",
        ("Purview_Table", "DataSet"),
        {
            "vdbName": "string",
            "catalogURL": "string",
            "viewType": "string",
            "folder": "string",
            "lineageCache": "string",
        },
        {"schemaElementsAttribute": "columns"},
    ),
    Kind.COLUMN: _Type(
        "A column of a Denodo view",
        ("DataSet",),
        {
            "vdbName": "string",
            "viewName": "string",
            "data_type": "string",
            "position": "int",
            "nullable": "boolean",
            "isPrimaryKey": "boolean",
            "expression": "string",
        },
        {"schemaAttributes": '["data_type"]'},
    ),
    Kind.PROCESS: _Type(
        "The lineage of a Denodo view",
        ("Process",),
        {
            "vdbName": "string",
            "viewName": "string",
            "columnMapping": "string",
            "linkedInputs": "string",
            "linkedOutputs": "string",
        },
    ),
    Kind.ASSOCIATION: _Type(
        "An association or foreign key between two Denodo views",
        ("Asset",),
        {
            "vdbName": "string",
            **{side + part: "string" for side in ("left", "right") for part in ("View", "Role", "Multiplicity")},
            "columnPairs": "string",
            "isForeignKey": "boolean",
            "referencedView": "string",
        },
    ),
}
_ON_EVERY_TYPE = dict.fromkeys(("appliedMarks", "obsoleteSince", "restoredAt", "keptBy", "exportDigests"), "string")


class _Relationship(NamedTuple):
    """End 1 always holds a set. It is the container unless the category is ASSOCIATION."""

    category: str
    kind1: Kind
    name1: str
    kind2: Kind
    name2: str
    cardinality2: str = "SINGLE"


_RELATIONSHIPS = {
    "server_db": _Relationship("AGGREGATION", Kind.SERVER, "databases", Kind.DATABASE, "server"),
    "db_view": _Relationship("AGGREGATION", Kind.DATABASE, "views", Kind.VIEW, "db"),
    "view_column": _Relationship("COMPOSITION", Kind.VIEW, "columns", Kind.COLUMN, "view"),
    "db_datasource": _Relationship("ASSOCIATION", Kind.DATABASE, "datasources", Kind.DATASOURCE, "db"),
    "datasource_view": _Relationship("ASSOCIATION", Kind.DATASOURCE, "views", Kind.VIEW, "datasource"),
    "view_dependency": _Relationship("ASSOCIATION", Kind.VIEW, "dependencies", Kind.VIEW, "used_by", "SET"),
    "db_association": _Relationship("AGGREGATION", Kind.DATABASE, "associations", Kind.ASSOCIATION, "db"),
    "view_association": _Relationship("ASSOCIATION", Kind.VIEW, "associations", Kind.ASSOCIATION, "views", "SET"),
}


class End(NamedTuple):
    relationship: str
    single: bool


@dataclass(frozen=True)
class Metamodel:
    prefix: str = "denodo"

    def type_name(self, kind: Kind) -> str:
        return f"{self.prefix}_{kind}"

    def kind_of(self, type_name: str) -> Kind | None:
        return self._kinds.get(type_name)

    def own_attributes(self, kind: Kind) -> set[str]:
        """Those that the bridge writes. Any other is a steward's."""
        return {"name", "qualifiedName", "description", *_TYPES[kind].attributes, *_ON_EVERY_TYPE}

    def end(self, kind: Kind, name: str) -> End | None:
        """The relationship behind an attribute of `kind`, if it is one of ours."""
        return self._ends.get((kind, name))

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        return {self.type_name(kind): kind for kind in Kind}

    @cached_property
    def _ends(self) -> dict[tuple[Kind, str], End]:
        ends = {}
        for suffix, one in _RELATIONSHIPS.items():
            ends[one.kind1, one.name1] = End(f"{self.prefix}_{suffix}", single=False)
            ends[one.kind2, one.name2] = End(f"{self.prefix}_{suffix}", single=one.cardinality2 == "SINGLE")
        return ends

    def definitions(self, lacking: Collection[str] = ()) -> dict[str, list[dict[str, Any]]]:
        """A body for POST /types/typedefs, for a catalog that lacks the given supertypes."""
        # Imported here because it loads a spreadsheet library.
        from pyapacheatlas.core import typedef

        common = {"serviceType": SERVICE_TYPE, "typeVersion": "1.0"}
        entities = [
            typedef.EntityTypeDef(
                self.type_name(kind),
                description=declared.description,
                superTypes=[name for name in declared.supertypes if name not in lacking] or ["Asset"],
                attributeDefs=[
                    typedef.AtlasAttributeDef(name, typeName=type_name)
                    for name, type_name in (declared.attributes | _ON_EVERY_TYPE).items()
                ],
                options=dict(declared.options) if declared.options else None,
                **common,
            )
            for kind, declared in _TYPES.items()
        ]
        end, cardinality = typedef.AtlasRelationshipEndDef, typedef.Cardinality
        relationships = [
            typedef.RelationshipTypeDef(
                f"{self.prefix}_{suffix}",
                end(one.name1, self.type_name(one.kind1), cardinality.SET, one.category != "ASSOCIATION"),
                end(one.name2, self.type_name(one.kind2), cardinality(one.cardinality2)),
                one.category,
                **common,
            )
            for suffix, one in _RELATIONSHIPS.items()
        ]
        return {
            "entityDefs": [entity.to_json() for entity in entities],
            "relationshipDefs": [relationship.to_json() for relationship in relationships],
        }
