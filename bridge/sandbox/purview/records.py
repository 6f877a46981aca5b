"""What the store holds."""

from dataclasses import dataclass, field

from .calls import Json
from .schema import End


@dataclass(eq=False, slots=True)
class Entity:
    """Apart from `links`, a field's value is replaced and never edited.

    That is what lets the undo log, the search index and a reply still being sent hold on to old values.
    """

    guid: str
    type_name: str
    # Orders replies, which a rollback would otherwise reshuffle.
    serial: int
    attributes: Json
    collection: str
    created: int
    updated: int
    revision: int = 1
    is_active: bool = True
    contacts: Json | None = None
    custom_attributes: Json | None = None
    business_attributes: Json | None = None
    classifications: Json | None = None
    labels: tuple[str, ...] = ()
    # By relationship attribute: each link, and the entity at its other end.
    links: dict[str, dict["Link", "Entity"]] = field(default_factory=dict, repr=False)

    @property
    def qualified_name(self) -> str:
        return str(self.attributes.get("qualifiedName", ""))

    def live_links(self, name: str) -> list[tuple["Link", "Entity"]]:
        links = self.links.get(name, {})
        return [(link, other) for link, other in links.items() if link.is_active and other.is_active]


@dataclass(eq=False, slots=True)
class Link:
    guid: str
    serial: int
    # The relationship type, as seen from `first`.
    end: End
    first: Entity
    second: Entity
    attributes: Json
    created: int
    updated: int
    revision: int = 1
    is_active: bool = True


@dataclass
class Changes:
    """What one call has done so far. The dictionaries are ordered sets."""

    created: dict[Entity, None] = field(default_factory=dict)
    updated: dict[Entity, None] = field(default_factory=dict)
    deleted: dict[Entity, None] = field(default_factory=dict)
    # Those that gained or lost a relationship.
    neighbours: dict[Entity, None] = field(default_factory=dict)
    # Those whose lastModifiedTS has moved, which happens once per call.
    stamped: set[Entity] = field(default_factory=set)
