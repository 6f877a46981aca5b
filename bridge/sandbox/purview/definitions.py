"""One type definition: reading it from a request, and the rules for changing it."""

import json
import re
import time
import uuid
from typing import Any

from .calls import Json, a_list, an_object, atlas_error, crash, invalid
from .schema import BUILT_IN

CATEGORIES = {
    "enumDefs": "ENUM",
    "structDefs": "STRUCT",
    "classificationDefs": "CLASSIFICATION",
    "entityDefs": "ENTITY",
    "relationshipDefs": "RELATIONSHIP",
    "businessMetadataDefs": "BUSINESS_METADATA",
}
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_ ]*")
# The built-in classifications have dots in their names.
_CLASSIFICATION_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_ .]*")


def read_definitions(body: Any, *, are_built_in: bool = False) -> list[Json]:
    """The definitions of a request as they would be stored, with the server's defaults filled in."""
    groups = an_object(body, "the body")
    return [
        _read(sent, kind, are_built_in) for key, kind in CATEGORIES.items() for sent in a_list(groups.get(key), key)
    ]


def string_list(text: Any) -> list[str] | None:
    """Options hold only strings, so a list is written as JSON inside one. Returns None for any other text."""
    try:
        value = json.loads(text)
    except (TypeError, ValueError):
        return None
    return value if isinstance(value, list) and all(isinstance(item, str) for item in value) else None


def _read(sent: Json, category: str, is_built_in: bool) -> Json:
    name = sent.get("name")
    pattern = _CLASSIFICATION_NAME if category == "CLASSIFICATION" else _NAME
    # Only Atlas's internal types may start with an underscore.
    if not (isinstance(name, str) and pattern.fullmatch(name.lstrip("_") if is_built_in else name)):
        raise atlas_error("400-019", f"{name!r} is not a valid type name")
    now = int(time.time() * 1000)
    definition: Json = {
        "category": category,
        "guid": str(uuid.uuid4()),
        "name": name,
        "description": sent.get("description") or name,
        "typeVersion": sent.get("typeVersion") or "1.0",
        "createdBy": BUILT_IN if is_built_in else "admin",
        "updatedBy": "admin",
        "createTime": now,
        "updateTime": now,
        "version": 1,
        "lastModifiedTS": "1",
    }
    if sent.get("serviceType"):
        definition["serviceType"] = sent["serviceType"]
    if options := _options(sent):
        definition["options"] = options
    if "schemaAttributes" in options and string_list(options["schemaAttributes"]) is None:
        raise invalid(f"schemaAttributes of {name} must be a JSON list of strings, inside a string")

    if category == "ENUM":
        definition["elementDefs"] = [dict(item) for item in a_list(sent.get("elementDefs"), "elementDefs")]
        return definition
    attributes = [_attribute(item, name) for item in a_list(sent.get("attributeDefs"), "attributeDefs")]
    definition["attributeDefs"] = list({item["name"].lower(): item for item in attributes}.values())
    if category in ("ENTITY", "CLASSIFICATION"):
        definition["superTypes"] = list(dict.fromkeys(a_list(sent.get("superTypes"), "superTypes", str)))
    elif category == "RELATIONSHIP":
        definition["relationshipCategory"] = _choice(
            sent, "relationshipCategory", "ASSOCIATION", "AGGREGATION", "COMPOSITION"
        )
        definition["propagateTags"] = _choice(sent, "propagateTags", "NONE", "ONE_TO_TWO", "TWO_TO_ONE", "BOTH")
        definition |= {key: _end(an_object(sent.get(key), key), name) for key in ("endDef1", "endDef2")}
    elif category == "BUSINESS_METADATA":
        for attribute in attributes:
            _check_business_attribute(attribute, name)
    return definition


def _options(sent: Json) -> dict[str, str]:
    options = an_object(sent.get("options"), "options")
    if any(isinstance(value, list | dict) for value in options.values()):
        raise crash()
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in options.items()}


def _choice(sent: Json, key: str, default: str, *others: str) -> str:
    value = str(sent.get(key) or default)
    if value != default and value not in others:
        raise invalid(f"{value} is not a known {key}")
    return value


def _attribute(sent: Json, owner: str) -> Json:
    name, type_name = sent.get("name"), sent.get("typeName")
    if not (name and isinstance(name, str) and isinstance(type_name, str)):
        raise invalid(f"every attribute of {owner} needs a name and a typeName")
    cardinality = _choice(sent, "cardinality", "SINGLE", "SET", "LIST")
    if cardinality != "SINGLE" and not type_name.startswith("array<"):
        raise atlas_error("400-012", f"{owner}.{name} is a {cardinality}, so its type must be an array")
    flags = ("isOptional", "isUnique", "isIndexable", "includeInNotification")
    attribute = {
        "name": name,
        "typeName": type_name,
        "cardinality": cardinality,
        **{flag: bool(sent.get(flag)) for flag in flags},
        "valuesMinCount": 0 if sent.get("isOptional") else 1,
        "valuesMaxCount": 1 if cardinality == "SINGLE" else 2**31 - 1,
        **{key: sent[key] for key in ("description", "defaultValue") if sent.get(key) is not None},
    }
    if options := _options(sent):
        attribute["options"] = options
    return attribute


def _check_business_attribute(attribute: Json, owner: str) -> None:
    options, label = attribute.get("options", {}), f"{owner}.{attribute['name']}"
    if string_list(options.get("applicableEntityTypes", "[]")) is None:
        raise invalid(f"applicableEntityTypes of {label} must be a JSON list of strings, inside a string")
    if "string" in attribute["typeName"] and not options.get("maxStrLength", "").isdecimal():
        raise invalid(f"{label} needs the option maxStrLength")


def _end(sent: Json, owner: str) -> Json:
    if not all(sent.get(key) and isinstance(sent[key], str) for key in ("type", "name")):
        raise atlas_error("400-02B", f"each end of {owner} needs a type and a name")
    return {
        "type": sent["type"],
        "name": sent["name"],
        "isContainer": bool(sent.get("isContainer")),
        "cardinality": _choice(sent, "cardinality", "SINGLE", "SET", "LIST"),
        "isLegacyAttribute": bool(sent.get("isLegacyAttribute")),
    }


def revised(old: Json, new: Json) -> Json:
    """The definition to store for an update, if the change is one that Atlas allows."""
    name = old["name"]
    before = {attribute["name"]: attribute for attribute in old.get("attributeDefs", ())}
    after = {attribute["name"]: attribute for attribute in new.get("attributeDefs", ())}
    if dropped := before.keys() - after.keys():
        raise atlas_error("400-00D", f"{name}.{min(dropped)} cannot be removed")
    for key, attribute in after.items():
        if not attribute["isOptional"] and (key not in before or before[key]["isOptional"]):
            raise atlas_error("400-00C", f"{name}.{key} cannot be added as a mandatory attribute")
        if key in before and before[key]["typeName"] != attribute["typeName"]:
            raise atlas_error("400-029", f"the type of {name}.{key} cannot change")
    if dropped := set(old.get("superTypes", ())) - set(new.get("superTypes", ())):
        raise atlas_error("400-00E", f"{name} cannot lose its supertype {min(dropped)}")
    if old["category"] == "RELATIONSHIP":
        if old["relationshipCategory"] != new["relationshipCategory"]:
            raise atlas_error("400-039", f"the category of {name} cannot change")
        for end, code in (("endDef1", "400-037"), ("endDef2", "400-038")):
            if any(old[end][key] != new[end][key] for key in ("type", "name", "isContainer", "cardinality")):
                raise atlas_error(code, f"{end} of {name} cannot change")
    version = old["version"] + 1
    kept = {key: old[key] for key in ("guid", "createTime")}
    return new | kept | {"version": version, "lastModifiedTS": str(version)}
