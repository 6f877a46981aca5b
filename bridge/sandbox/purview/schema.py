"""All of an account's types, checked against each other and resolved for quick use."""

import re
from dataclasses import dataclass, field

from .calls import Json, atlas_error

BUILT_IN = "ServiceAdmin"
"""The author of the types that an account comes with."""

WHOLE_NUMBER_BITS = {"byte": 8, "short": 16, "int": 32, "long": 64, "biginteger": 4096}
FRACTIONS = ("float", "double", "bigdecimal")
_PRIMITIVES = {"string", "boolean", "date", *WHOLE_NUMBER_BITS, *FRACTIONS}


@dataclass(frozen=True)
class RelationshipEnd:
    """A relationship type as seen from one of its ends, where it is the attribute `name`."""

    relationship: str
    is_first: bool
    name: str
    is_set: bool
    other_type: str
    other_name: str
    other_is_set: bool
    # The container's end and the child's end of a COMPOSITION.
    is_owner: bool
    is_owned: bool
    # Whether this end, or either end, doubles as a declared attribute, as Process.inputs does.
    is_legacy: bool
    has_legacy_end: bool

    @property
    def cascades(self) -> bool:
        """Atlas follows ownership only from the first end to the second."""
        return self.is_owner and self.is_first


@dataclass
class EntityType:
    name: str
    # The type itself and everything it inherits from.
    ancestry: set[str]
    # Includes inherited attributes. Those that are also relationship ends are in `legacy` instead.
    attributes: dict[str, Json]
    legacy: list[str] = field(default_factory=list)
    # One name may serve several relationship types.
    ends: dict[str, list[RelationshipEnd]] = field(default_factory=dict)

    def needs(self, end: RelationshipEnd) -> bool:
        return end.is_owned and end.name not in self.legacy


class Schema:
    """A schema never changes once it is built, so a refused set of definitions leaves nothing behind."""

    def __init__(self, definitions: dict[str, Json]) -> None:
        self.definitions = definitions
        self.entity_types: dict[str, EntityType] = {}
        self.relationships: dict[str, tuple[RelationshipEnd, RelationshipEnd]] = {}
        self._ancestries: dict[str, list[str]] = {}
        for name, definition in definitions.items():
            if unknown := mentioned_types(definition) - definitions.keys():
                raise atlas_error("400-029", f"{name} refers to the unknown type {min(unknown)}")
        for name, definition in definitions.items():
            attributes = self.attributes_of(name)
            if definition["category"] == "ENTITY":
                self.entity_types[name] = EntityType(name, set(self._ancestry(name)), attributes)
        for name, definition in definitions.items():
            if definition["category"] == "RELATIONSHIP":
                self._check_relationship(definition)
                self.relationships[name] = _end(definition, is_first=True), _end(definition, is_first=False)
        self._attach_ends()

    def entity_type(self, name: object) -> EntityType:
        if not isinstance(name, str) or name not in self.entity_types:
            raise atlas_error("400-014", f"{name} is not an entity type")
        return self.entity_types[name]

    def definition(self, name: object, category: str) -> Json:
        definition = self.definitions.get(str(name))
        if not definition or definition["category"] != category:
            raise atlas_error("404-001", f"there is no {category.lower()} type named {name}")
        return definition

    def is_a(self, type_name: str, ancestor: str) -> bool:
        return ancestor in self.entity_types[type_name].ancestry

    def attributes_of(self, name: str) -> dict[str, Json]:
        attributes = {}
        for ancestor in self._ancestry(name):
            for attribute in self.definitions[ancestor].get("attributeDefs", ()):
                # Some of a real account's own types repeat an attribute, which a client's may not.
                if attribute["name"] in attributes and self.definitions[ancestor]["createdBy"] != BUILT_IN:
                    raise atlas_error("400-09E", f"{name} gets the attribute {attribute['name']} twice")
                attributes[attribute["name"]] = attribute
        return attributes

    def _ancestry(self, name: str, descendants: tuple[str, ...] = ()) -> list[str]:
        if name in descendants:
            raise atlas_error("400-002", f"{name} inherits from itself")
        if name not in self._ancestries:
            definition = self.definitions[name]
            ancestors = []
            for parent in definition.get("superTypes", ()):
                if self.definitions[parent]["category"] != definition["category"]:
                    raise atlas_error("400-003", f"{parent} cannot be a supertype of {name}")
                ancestors += self._ancestry(parent, (*descendants, name))
            self._ancestries[name] = [*dict.fromkeys(ancestors), name]
        return self._ancestries[name]

    def _check_relationship(self, definition: Json) -> None:
        ends = definition["endDef1"], definition["endDef2"]
        category = definition["relationshipCategory"]
        containers = sum(end["isContainer"] for end in ends)
        shared_child = any(end["cardinality"] == "SET" and not end["isContainer"] for end in ends)
        for broken, code, problem in (
            (
                any(end["type"] not in self.entity_types for end in ends),
                "400-035",
                "an end is no entity type",
            ),
            (any(end["cardinality"] == "LIST" for end in ends), "400-034", "an end cannot be a LIST"),
            (containers == 2, "400-02D", "only one end can be a container"),
            (category == "ASSOCIATION" and containers, "400-030", "an ASSOCIATION has no container"),
            (category == "COMPOSITION" and not containers, "400-031", "a COMPOSITION needs a container"),
            (category == "AGGREGATION" and not containers, "400-032", "an AGGREGATION needs a container"),
            (category == "COMPOSITION" and shared_child, "400-033", "a child can have only one parent"),
        ):
            if broken:
                raise atlas_error(code, f"{definition['name']}: {problem}")

    def _attach_ends(self) -> None:
        declared_on: dict[str, list[RelationshipEnd]] = {}
        for first, second in self.relationships.values():
            declared_on.setdefault(second.other_type, []).append(first)
            declared_on.setdefault(first.other_type, []).append(second)
        for entity_type in self.entity_types.values():
            for ancestor in self._ancestry(entity_type.name):
                for end in declared_on.get(ancestor, ()):
                    entity_type.ends.setdefault(end.name, []).append(end)
                    if entity_type.attributes.pop(end.name, None):
                        entity_type.legacy.append(end.name)


def mentioned_types(definition: Json) -> set[str]:
    """The other definitions that this one cannot exist without."""
    names = set(definition.get("superTypes", ()))
    names |= {definition[end]["type"] for end in ("endDef1", "endDef2") if end in definition}
    for attribute in definition.get("attributeDefs", ()):
        names |= _leaf_types(attribute["typeName"]) - _PRIMITIVES
    return names


def element_types(type_name: str) -> list[str]:
    """Returns T for `array<T>`, K and V for `map<K,V>`, and nothing for any other type."""
    match = re.fullmatch(r"array<(.+)>|map<([^,]+),(.+)>", type_name)
    return [part.strip() for part in match.groups() if part] if match else []


def _leaf_types(type_name: str) -> set[str]:
    return {leaf for element in element_types(type_name) for leaf in _leaf_types(element)} or {type_name}


def _end(definition: Json, *, is_first: bool) -> RelationshipEnd:
    near, far = definition["endDef1"], definition["endDef2"]
    if not is_first:
        near, far = far, near
    composition = definition["relationshipCategory"] == "COMPOSITION"
    return RelationshipEnd(
        relationship=definition["name"],
        is_first=is_first,
        name=near["name"],
        is_set=near["cardinality"] == "SET",
        other_type=far["type"],
        other_name=far["name"],
        other_is_set=far["cardinality"] == "SET",
        is_owner=composition and near["isContainer"],
        is_owned=composition and far["isContainer"],
        is_legacy=near["isLegacyAttribute"],
        has_legacy_end=near["isLegacyAttribute"] or far["isLegacyAttribute"],
    )
