"""The values of an adoption, which takes over from Denodo's own bridge.

An *old asset* is one that Denodo's bridge made. Its *twin* is this bridge's asset for the same Denodo element.
Only the vendor's manual says what old assets look like.
"""

from typing import NamedTuple

from bridge.model.curation import NO_CURATION, Curation
from bridge.model.entity import Document, Entity, RelationshipType
from bridge.model.names import AssetId
from metamodel import Kind

_TYPE_ENDINGS = {
    Kind.DATABASE: ("db", "DB"),
    Kind.DATASOURCE: ("datasource", "Datasource"),
    Kind.VIEW: ("view", "View", "Denodo_View"),
    Kind.COLUMN: ("column", "Column"),
    Kind.PROCESS: ("process", "Process"),
}
OLD_TYPES = {
    name: kind
    for kind, endings in _TYPE_ENDINGS.items()
    for name in (f"denodo_{endings[0]}", *(f"Denodo_{ending}" for ending in endings))
}
"""The manual spells them in several ways."""

OldKey = tuple[str, str]
"""An old asset's type and its first qualified name. Its guid would not do, as a restore changes that."""


class OldAsset(NamedTuple):
    element: AssetId
    """What it stands for in Denodo. A process stands for the lineage of the view that it makes."""
    name: str
    """Its qualified name before any takeover."""
    entity: Entity

    @property
    def key(self) -> OldKey:
        return self.entity.type_name, self.name


class Carried(NamedTuple):
    """What was copied from an old asset to its twin."""

    twin: str
    """The twin's guid."""
    added: Curation = NO_CURATION
    """What the twin did not have before."""
    replaced: Curation = NO_CURATION
    """The values that those marks had before, if any."""
    settled: Curation = NO_CURATION
    """What was seen on the twin. It is not carried again, so a mark that a steward then removes stays removed."""


class Adopted(NamedTuple):
    """An old asset's entry in the journal."""

    key: OldKey
    database: str
    twin: str
    """The twin's qualified name."""
    original: Document | None = None
    """The entity as it was, if it is taken over in place."""
    denodos_text: str | None = None
    """The element's description in Denodo at that time."""
    carried: Carried | None = None


def stated(entity: Entity, attribute: str) -> str:
    """An attribute as text, whatever the case of its name."""
    values = (value for name, value in entity.attributes.items() if name.lower() == attribute.lower())
    return str(next(values, ""))


def element_of(entity: Entity) -> AssetId:
    """The Denodo element that an old asset's attributes name. A process has no such attributes."""
    kind, database, name = OLD_TYPES[entity.type_name], stated(entity, "vdbName"), stated(entity, "name")
    if kind is Kind.DATABASE:
        return AssetId(kind, database or name)
    if kind is Kind.COLUMN:
        return AssetId(kind, database, stated(entity, "viewName"), name)
    return AssetId(kind, database, name)


def is_old_structure(relationship: RelationshipType) -> bool:
    """Whether Denodo's bridge defined the type. A steward may have defined one too, as from column to column."""
    kinds = set(map(OLD_TYPES.get, relationship.end_types))
    is_named_so = relationship.name.lower().startswith("denodo_") or "used_by" in relationship.ends
    return None not in kinds and (len(kinds) == 2 or is_named_so)
