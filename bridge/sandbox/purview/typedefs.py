"""The API for type definitions."""

from collections.abc import Iterable

from .calls import Call, Json, atlas_error
from .definitions import CATEGORIES, read_definitions, revised
from .schema import EntityType, RelationshipEnd, Schema, mentioned_types
from .store import EntityStore


def get_one(store: EntityStore, call: Call, kind: str, key: str, value: str) -> Json | bytes:
    """`kind` is the category in the URL, or `type` for any category."""
    for definition in store.schema.definitions.values():
        if definition[key] == value:
            category = definition["category"].replace("_", "").lower()
            if (kind, category) == ("type", "businessmetadata") and not store.quirks.is_atlas:
                return b"null"
            if kind in (category, "type"):
                return _described(store.schema, definition)
    if store.quirks.missing_type_is_null:
        return b"null"
    raise atlas_error("404-001", f"there is no type with the {key} {value}")


def get_all(store: EntityStore, call: Call) -> Json:
    return _grouped(store.schema, _selected(store, call))


def get_headers(store: EntityStore, call: Call) -> list[Json]:
    keys = ("guid", "name", "category", "serviceType")
    return [{key: definition[key] for key in keys if key in definition} for definition in _selected(store, call)]


def create(store: EntityStore, call: Call) -> Json:
    definitions = dict(store.schema.definitions)
    sent = read_definitions(call.body)
    for definition in sent:
        if definition["name"] in definitions:
            raise atlas_error("409-001", f"the type {definition['name']} already exists")
        definitions[definition["name"]] = definition
    store.schema = Schema(definitions)
    return _grouped(store.schema, sent)


def update(store: EntityStore, call: Call) -> Json:
    changed = {
        new["name"]: revised(store.schema.definition(new["name"], new["category"]), new)
        for new in read_definitions(call.body)
    }
    store.schema = Schema(store.schema.definitions | changed)
    return _grouped(store.schema, changed.values())


def delete_one(store: EntityStore, call: Call, name: str) -> None:
    _delete(store, {name})


def delete_many(store: EntityStore, call: Call) -> None:
    _delete(store, {definition["name"] for definition in read_definitions(call.body)})


def _delete(store: EntityStore, names: set[str]) -> None:
    if unknown := names - store.schema.definitions.keys():
        raise atlas_error("404-001", f"there is no type with the name {min(unknown)}")
    kept = {name: definition for name, definition in store.schema.definitions.items() if name not in names}
    end_types = {
        definition[end]["type"] for definition in kept.values() for end in ("endDef1", "endDef2") if end in definition
    }
    if ends := names & end_types:
        raise atlas_error("409-005", f"the type {min(ends)} is an end of a relationship")
    needed = store.types_in_use().union(*map(mentioned_types, kept.values()))
    if used := names & needed:
        raise atlas_error("409-002", f"the type {min(used)} is still in use")
    store.schema = Schema(kept)


def _selected(store: EntityStore, call: Call) -> list[Json]:
    category = call.parameter("type").upper()
    return [definition for definition in store.schema.definitions.values() if category in ("", definition["category"])]


def _grouped(schema: Schema, definitions: Iterable[Json]) -> Json:
    described = [_described(schema, definition) for definition in definitions]
    return {key: [item for item in described if item["category"] == kind] for key, kind in CATEGORIES.items()}


def _described(schema: Schema, definition: Json) -> Json:
    name = definition["name"]
    described = dict(definition)
    if "superTypes" in definition:
        others = schema.definitions.values()
        described["subTypes"] = [other["name"] for other in others if name in other.get("superTypes", ())]
    if entity_type := schema.entity_types.get(name):
        described["relationshipAttributeDefs"] = [
            _relationship_attribute(entity_type, end) for ends in entity_type.ends.values() for end in ends
        ]
    return described


def _relationship_attribute(entity_type: EntityType, end: RelationshipEnd) -> Json:
    return {
        "name": end.name,
        "typeName": f"array<{end.other_type}>" if end.is_set else end.other_type,
        "cardinality": "SET" if end.is_set else "SINGLE",
        "isOptional": not entity_type.needs(end),
        "isUnique": False,
        "isIndexable": False,
        "includeInNotification": False,
        "valuesMinCount": -1,
        "valuesMaxCount": -1,
        "relationshipTypeName": end.relationship,
        "isLegacyAttribute": end.is_legacy,
        **({"constraints": [{"type": "ownedRef"}]} if end.is_owner else {}),
    }
