"""The kinds as Atlas type definitions, under the type prefix of the settings."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from metamodel.declaration import Relationship
from metamodel.kinds import BOOKKEEPING, DENODO_KINDS, Kind

FORMAT_VERSION = 2
"""The version of the types and the qualified names together. The server asset stores it."""

SERVICE_TYPE = "Denodo Platform Database"
"""Denodo's recipe for importing tags from Purview searches for this."""

OPTIONAL_SUPERTYPES = ("azure_resource", "Purview_Table")
"""Some catalogs lack these."""

USER_DESCRIPTION = "userDescription"
"""Where `Asset` lacks this attribute, as in accounts of 2021, the bridge's own types declare it."""

_COMMON = {"serviceType": SERVICE_TYPE, "typeVersion": "1.0"}


@dataclass(frozen=True)
class Metamodel:
    prefix: str = "denodo"
    kinds: tuple[Kind, ...] = DENODO_KINDS
    """The kinds that count as the bridge's. A sync of Denodo treats a scanned table or a job as any other tool's."""

    def without_jobs(self) -> "Metamodel":
        """For installing types. That of jobs is left until there is one."""
        return Metamodel(self.prefix, tuple(kind for kind in self.kinds if kind is not Kind.JOB))

    def type_name(self, kind: Kind) -> str:
        return kind.value if kind.is_scanned else f"{self.prefix}_{kind}"

    def relationship_name(self, relationship: Relationship) -> str:
        return relationship.name if Kind(relationship.target).is_scanned else f"{self.prefix}_{relationship.name}"

    def kind_of(self, type_name: str) -> Kind | None:
        return self._kinds.get(type_name)

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        return {self.type_name(kind): kind for kind in self.kinds}

    def definitions(self, lacking: Collection[str] = ()) -> dict[str, list[dict[str, Any]]]:
        """A body for POST /types/typedefs, for a catalog that lacks these supertypes or attributes."""
        kinds = [kind for kind in self.kinds if not kind.is_scanned]
        return {
            "entityDefs": [self._entity_type(kind, lacking) for kind in kinds],
            "relationshipDefs": [self._relationship_type(kind, link) for kind in kinds for link in kind.relationships],
        }

    def _entity_type(self, kind: Kind, lacking: Collection[str]) -> dict[str, Any]:
        # Imported here because it loads a spreadsheet library.
        from pyapacheatlas.core.typedef import AtlasAttributeDef, EntityTypeDef

        declared = kind.declared
        attributes = {**declared.attributes, **BOOKKEEPING}
        if USER_DESCRIPTION in lacking:
            attributes[USER_DESCRIPTION] = "string"
        definition = EntityTypeDef(
            self.type_name(kind),
            description=declared.description,
            superTypes=[name for name in declared.supertypes if name not in lacking] or ["Asset"],
            attributeDefs=[AtlasAttributeDef(name, typeName=type_name) for name, type_name in attributes.items()],
            options=dict(declared.options) or None,
            **_COMMON,
        )
        return dict(definition.to_json())

    def _relationship_type(self, kind: Kind, link: Relationship) -> dict[str, Any]:
        from pyapacheatlas.core.typedef import AtlasRelationshipEndDef, Cardinality, RelationshipTypeDef

        is_container = link.category != "ASSOCIATION"
        target = AtlasRelationshipEndDef(
            link.other_end, self.type_name(Kind(link.target)), Cardinality.SET, is_container
        )
        own = AtlasRelationshipEndDef(
            link.end, self.type_name(kind), Cardinality.SET if link.many else Cardinality.SINGLE
        )
        ends = (own, target) if link.is_first_end else (target, own)
        return dict(RelationshipTypeDef(self.relationship_name(link), *ends, link.category, **_COMMON).to_json())
