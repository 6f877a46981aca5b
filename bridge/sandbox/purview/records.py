"""The entities and links that the store holds."""

from dataclasses import dataclass, field

from .calls import Json
from .schema import RelationshipEnd


@dataclass(eq=False, slots=True)
class StoredEntity:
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
    links: dict[str, dict["StoredLink", "StoredEntity"]] = field(default_factory=dict, repr=False)

    @property
    def qualified_name(self) -> str:
        return str(self.attributes.get("qualifiedName", ""))

    def live_links(self, name: str) -> list[tuple["StoredLink", "StoredEntity"]]:
        links = self.links.get(name, {})
        return [(link, other) for link, other in links.items() if link.is_active and other.is_active]


@dataclass(eq=False, slots=True)
class StoredLink:
    guid: str
    serial: int
    # The relationship type, as seen from `first`.
    end: RelationshipEnd
    first: StoredEntity
    second: StoredEntity
    attributes: Json
    created: int
    updated: int
    revision: int = 1
    is_active: bool = True


@dataclass
class CallEffects:
    """What one call has done so far. The dictionaries are ordered sets."""

    created: dict[StoredEntity, None] = field(default_factory=dict)
    updated: dict[StoredEntity, None] = field(default_factory=dict)
    deleted: dict[StoredEntity, None] = field(default_factory=dict)
    # The entities that gained or lost a relationship.
    neighbours: dict[StoredEntity, None] = field(default_factory=dict)
    # The entities whose lastModifiedTS has been raised, which happens once per call.
    stamped: set[StoredEntity] = field(default_factory=set)
