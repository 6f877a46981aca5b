"""Translates between the catalog's type definitions and a snapshot's: those that stewards' marks need."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote

from bridge.catalog.http import Http, Json
from bridge.catalog.rule_types import APPLICABLE, Need, installed_kinds, opened_to
from bridge.catalog.types import stored_definition
from bridge.model.curation import Mark, MarkKind
from bridge.model.snapshot import SavedAttribute, SavedDefinition, SavedEnd, is_own_type, loaded_type, saved_type
from metamodel import Metamodel

_KINDS: dict[str, Any] = {
    "ENUM": "enum",
    "STRUCT": "struct",
    "CLASSIFICATION": "classification",
    "BUSINESS_METADATA": "attributeGroup",
    "RELATIONSHIP": "link",
}
_GROUPS = {
    "enum": "enumDefs",
    "struct": "structDefs",
    "classification": "classificationDefs",
    "attributeGroup": "businessMetadataDefs",
    "link": "relationshipDefs",
}
_PRIMITIVES = frozenset(
    (
        "array",
        "map",
        "string",
        "boolean",
        "byte",
        "short",
        "int",
        "long",
        "float",
        "double",
        "date",
        "biginteger",
        "bigdecimal",
    )
)


def read_definitions(
    http: Http, metamodel: Metamodel, marks: Iterable[Mark], link_types: Iterable[str]
) -> list[SavedDefinition]:
    """Also reads the supertypes, enums and structs that these need. A group lists only the attributes in `marks`."""
    marks = list(marks)
    attributes = {mark.key for mark in marks if mark.kind is MarkKind.ATTRIBUTE}
    groups = {name.partition(".")[0] for name in attributes}
    waiting = [*groups, *link_types, *(mark.key for mark in marks if mark.kind is MarkKind.CLASSIFICATION)]
    definitions: dict[str, SavedDefinition] = {}
    while waiting:
        name = waiting.pop()
        if name in definitions or is_own_type(name):
            continue
        stored = _stored(http, name, is_group=name in groups)
        if stored and stored.get("category") in _KINDS:
            if name in groups:
                used = [each for each in stored["attributeDefs"] if f"{name}.{each['name']}" in attributes]
                stored = stored | {"attributeDefs": used}
            definitions[name] = _saved(stored, metamodel)
            waiting += _needed_by(definitions[name])
    return [definitions[name] for name in sorted(definitions)]


def missing_definitions(
    http: Http, metamodel: Metamodel, definitions: Mapping[str, SavedDefinition]
) -> list[SavedDefinition]:
    """Those that the catalog lacks or has only in part, each after the ones that it needs."""
    ordered: dict[str, SavedDefinition] = {}
    waiting = dict(definitions)
    while waiting:
        ready = [name for name, each in waiting.items() if waiting.keys().isdisjoint(_needed_by(each) - {name})]
        ordered |= {name: waiting.pop(name) for name in ready or list(waiting)}
    return [definition for definition in ordered.values() if need_for(http, metamodel, definition)]


def need_for(http: Http, metamodel: Metamodel, definition: SavedDefinition) -> Need | None:
    """A stored definition only gains attributes and values. One of another kind is left alone."""
    own_types = list(map(metamodel.type_name, installed_kinds(partial(stored_definition, http), metamodel)))
    wanted, group = _as_json(definition, metamodel, own_types), _GROUPS[definition.kind]
    stored = _stored(http, definition.name, is_group=definition.kind == "attributeGroup")
    if stored is None:
        has_ends = all(is_own_type(end.type) or _stored(http, end.type) for end in definition.ends or ())
        return Need(group, wanted, new=True) if has_ends else None
    if _KINDS.get(stored.get("category", "")) != definition.kind or definition.kind == "link":
        return None
    completed = {key: value for key, value in stored.items() if key != "subTypes"}
    if definition.kind == "enum":
        key, held = "elementDefs", stored.get("elementDefs") or []
        known, first = {each["value"] for each in held}, 1 + max((each.get("ordinal") or 0 for each in held), default=0)
        new = (value for value in definition.values if value not in known)
        completed[key] = held + [{"value": value, "ordinal": number} for number, value in enumerate(new, first)]
    else:
        key, held = "attributeDefs", stored.get("attributeDefs") or []
        missing = {each["name"].lower(): each for each in wanted[key]}
        is_group = definition.kind == "attributeGroup"
        kept = [
            opened_to(each, own_types) if missing.pop(each["name"].lower(), None) and is_group else each
            for each in held
        ]
        completed[key] = kept + [each | {"isOptional": True} for each in missing.values()]
    return Need(group, completed, new=False) if completed[key] != held else None


def attribute_names(http: Http, type_names: Iterable[str]) -> set[str]:
    """Of these entity types and their supertypes."""
    definitions = list(filter(None, (_stored(http, name) for name in type_names)))
    names = {attribute["name"] for each in definitions for attribute in each.get("attributeDefs") or ()}
    supertypes = {name for each in definitions for name in each.get("superTypes") or ()}
    return names | attribute_names(http, supertypes) if supertypes else names


def has_type(http: Http, name: str) -> bool:
    return _stored(http, name) is not None


def _stored(http: Http, name: str, *, is_group: bool = False) -> Json | None:
    return stored_definition(http, f"{'businessmetadatadef' if is_group else 'typedef'}/name/{quote(name, safe='')}")


def _needed_by(definition: SavedDefinition) -> set[str]:
    words = {word for attribute in definition.attributes for word in re.split(r"[<>,]", attribute.type)}
    return {*definition.supertypes, *filter(None, map(str.strip, words))} - _PRIMITIVES


def _saved(stored: Json, metamodel: Metamodel) -> SavedDefinition:
    ends = tuple(
        SavedEnd(
            name=end["name"],
            type=saved_type(end["type"], metamodel),
            is_set=end.get("cardinality") != "SINGLE",
            is_container=bool(end.get("isContainer")),
        )
        for end in filter(None, (stored.get("endDef1"), stored.get("endDef2")))
    )
    values = sorted(stored.get("elementDefs") or (), key=lambda element: element.get("ordinal") or 0)
    return SavedDefinition(
        record="definition",
        name=stored["name"],
        kind=_KINDS[stored["category"]],
        # The catalog fills a missing description with the name.
        description=None if stored.get("description") == stored["name"] else stored.get("description"),
        supertypes=tuple(sorted(stored.get("superTypes") or ())),
        attributes=tuple(sorted(_saved_attributes(stored), key=lambda attribute: attribute.name)),
        options=_options(stored),
        values=tuple(element["value"] for element in values),
        ends=(ends[0], ends[1]) if ends else None,
        category=stored.get("relationshipCategory"),
    )


def _saved_attributes(stored: Json) -> Iterator[SavedAttribute]:
    for attribute in stored.get("attributeDefs") or ():
        yield SavedAttribute(
            name=attribute["name"],
            type=attribute["typeName"],
            is_required=not attribute.get("isOptional"),
            is_list=attribute.get("cardinality") == "LIST",
            description=attribute.get("description") or None,
            default=attribute.get("defaultValue") or None,
            options=_options(attribute),
        )


def _options(stored: Json) -> dict[str, str]:
    """The types to which a managed attribute applies differ from one catalog to the next."""
    options = sorted((stored.get("options") or {}).items())
    return {name: str(value) for name, value in options if name != APPLICABLE and value is not None}


def _as_json(definition: SavedDefinition, metamodel: Metamodel, own_types: list[str]) -> Json:
    body: Json = {"name": definition.name, "description": definition.description, "options": definition.options}
    if definition.kind == "enum":
        body["elementDefs"] = [{"value": value, "ordinal": number} for number, value in enumerate(definition.values)]
    else:
        applicable = {APPLICABLE: json.dumps(own_types)} if definition.kind == "attributeGroup" else {}
        body["attributeDefs"] = [_attribute_json(attribute, applicable) for attribute in definition.attributes]
    if definition.supertypes:
        body["superTypes"] = list(definition.supertypes)
    for number, end in enumerate(definition.ends or (), start=1):
        body |= {"relationshipCategory": definition.category, "propagateTags": "NONE"}
        body[f"endDef{number}"] = {
            "name": end.name,
            "type": loaded_type(end.type, metamodel),
            "cardinality": "SET" if end.is_set else "SINGLE",
            "isContainer": end.is_container,
        }
    return {key: value for key, value in body.items() if value not in (None, {})}


def _attribute_json(attribute: SavedAttribute, options: Mapping[str, str]) -> Json:
    many = "LIST" if attribute.is_list else "SET"
    body = {
        "name": attribute.name,
        "typeName": attribute.type,
        "isOptional": not attribute.is_required,
        "cardinality": many if attribute.type.startswith("array<") else "SINGLE",
        "isIndexable": True,
        "description": attribute.description,
        "defaultValue": attribute.default,
        "options": {**attribute.options, **options},
    }
    return {key: value for key, value in body.items() if value not in (None, {})}
