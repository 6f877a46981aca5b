"""What the catalog that receives records has already."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

from bridge.model.capabilities import Capabilities
from bridge.model.curation import Mark
from bridge.model.entity import Entity
from bridge.model.names import AssetId
from bridge.planning.existing import Outside
from metamodel import Kind, Metamodel


@dataclass(frozen=True, kw_only=True)
class Destination:
    prefix: str
    metamodel: Metamodel
    capabilities: Capabilities
    entities: Mapping[AssetId, Entity]
    """By folded id: those in the records' databases, and those that the records link to."""
    outside: Outside
    terms: Mapping[str, str]
    """Guids, by the terms' names in the records."""
    undefined: Container[Mark]
    """The classifications and managed attributes that it has no definition for."""
    link_types: Container[str]
    """Those of the records' types of link that it has."""
    fields: Mapping[Kind, Container[str]]
    """The attributes that each kind has there, inherited ones included."""
