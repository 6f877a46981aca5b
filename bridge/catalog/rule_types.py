"""The definitions that the rules and an adoption need: classifications, and groups of managed attributes."""

import json
from collections.abc import Callable, Collection
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from bridge.catalog.http import Json
from bridge.mapping.rules.rules import MAX_ATTRIBUTE_LENGTH, Rules
from bridge.model.errors import Halted
from metamodel import Kind, Metamodel

APPLICABLE = "applicableEntityTypes"

Openings = Collection[tuple[str, Kind]]
"""Managed attributes as `Group.Name`, each with a kind that must be able to have it."""


class Need(NamedTuple):
    group: str
    """Its key in a body of type definitions."""
    definition: Json
    new: bool


def rule_types(
    stored: Callable[[str], Json | None], metamodel: Metamodel, rules: Rules
) -> tuple[list[Need], dict[str, int]]:
    """Also gives each managed attribute's greatest length. `stored` fetches a definition by the end of its path."""
    needs, lengths = [], {}
    for name in sorted(rules.classifications):
        found = stored(f"typedef/name/{quote(name)}")
        if found is None and "." not in name:
            definition: Json = {"name": name, "description": "From a Denodo tag", "attributeDefs": []}
            needs.append(Need("classificationDefs", definition, new=True))
        elif found is None or found.get("category") != "CLASSIFICATION":
            advice = "Correct it in the rules file. The bridge defines a name without dots itself"
            raise Halted("unknown_classification", f"The catalog has no classification {name}. {advice}.")

    kinds = installed_kinds(stored, metamodel) if rules.attributes else ()
    types = [metamodel.type_name(kind) for kind in kinds if kind is not Kind.SERVER]
    for group, names in groupby(sorted(name.split(".") for name in rules.attributes), key=lambda parts: parts[0]):
        found = stored(f"businessmetadatadef/name/{quote(group)}")
        attributes = {attribute["name"].lower(): attribute for attribute in (found or {}).get("attributeDefs") or ()}
        needed = {name.lower(): _attribute(group, name, attributes.get(name.lower()), types) for _, name in names}
        for attribute in needed.values():
            limit = str((attribute.get("options") or {}).get("maxStrLength"))
            lengths[f"{group}.{attribute['name']}"] = int(limit) if limit.isdecimal() else MAX_ATTRIBUTE_LENGTH
        if attributes | needed != attributes:
            definition = found or {"name": group, "description": "Set by the rules of denodo-purview-bridge"}
            definition = definition | {"attributeDefs": [*(attributes | needed).values()]}
            needs.append(Need("businessMetadataDefs", definition, new=not found))
    return needs, lengths


def installed_kinds(stored: Callable[[str], Json | None], metamodel: Metamodel) -> list[Kind]:
    """The bridge installs its own types, but an Atlas may lack those that a scan writes."""
    has_rdbms = Kind.TABLE in metamodel.kinds and stored(f"typedef/name/{Kind.TABLE}") is not None
    return [kind for kind in metamodel.kinds if has_rdbms or not kind.is_scanned]


def opening_needs(stored: Callable[[str], Json | None], metamodel: Metamodel, openings: Openings) -> list[Need]:
    """A steward's definition may apply only to the types that there were at the time."""
    needs = []
    for group in sorted({name.partition(".")[0] for name, _ in openings}):
        definition = stored(f"businessmetadatadef/name/{quote(group)}") or {}
        attributes, opened = definition.get("attributeDefs") or [], []
        for attribute in attributes:
            kinds = {kind for name, kind in openings if name == f"{group}.{attribute['name']}"}
            opened.append(opened_to(attribute, sorted(map(metamodel.type_name, kinds))))
        if opened != attributes:
            needs.append(Need("businessMetadataDefs", definition | {"attributeDefs": opened}, new=False))
    return needs


def _attribute(group: str, name: str, stored: Json | None, types: list[str]) -> Json:
    """A stored attribute is only opened to the bridge's types."""
    if stored is None:
        options = {APPLICABLE: json.dumps(types), "maxStrLength": str(MAX_ATTRIBUTE_LENGTH)}
        return {
            "name": name,
            "typeName": "string",
            "isOptional": True,
            "cardinality": "SINGLE",
            "isIndexable": True,
            "options": options,
        }
    if (stored["name"], stored["typeName"]) != (name, "string"):
        found = f"{stored['name']} ({stored['typeName']})"
        raise Halted(
            "type_clash", f"The group {group} has {found}, not {name} (string). Use another name in the rules file."
        )
    return opened_to(stored, types)


def opened_to(stored: Json, types: list[str]) -> Json:
    """A managed attribute's definition, applying to these types too."""
    options = stored.get("options") or {}
    applicable = json.loads(options.get(APPLICABLE) or "[]")
    if set(types) <= set(applicable) or {"Referenceable", "Asset"} & set(applicable):
        return stored
    return stored | {"options": options | {APPLICABLE: json.dumps(list(dict.fromkeys(applicable + types)))}}
