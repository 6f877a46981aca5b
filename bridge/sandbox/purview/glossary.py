"""The API for creating glossaries and terms. Both are stored as entities."""

from dataclasses import replace

from . import upsert
from .calls import Call, Json, an_object, atlas_error, invalid
from .store import EntityStore


def create_glossary(store: EntityStore, call: Call) -> Json:
    body = an_object(call.body, "the body")
    return _create(store, call, "AtlasGlossary", body.get("qualifiedName") or _name(body), {})


def create_term(store: EntityStore, call: Call) -> Json:
    body = an_object(call.body, "the body")
    if not (anchor := an_object(body.get("anchor"), "anchor").get("glossaryGuid")):
        raise atlas_error("400-072", "a term needs the anchor of a glossary")
    glossary = store.require(anchor)
    links = {"anchor": {"guid": glossary.guid, "typeName": glossary.type_name}}
    parent = an_object(body.get("parentTerm"), "parentTerm").get("termGuid")
    if parent and call.flag("includeTermHierarchy") and not store.quirks.is_atlas:
        links["parentTerm"] = {"guid": store.require(parent).guid, "typeName": "AtlasGlossaryTerm"}
    return _create(store, call, "AtlasGlossaryTerm", f"{_name(body)}@{glossary.qualified_name}", links)


def _name(body: Json) -> str:
    if not (isinstance(name := body.get("name"), str) and name) or "@" in name:
        raise invalid("the name must be a text without @")
    return name


def _create(store: EntityStore, call: Call, type_name: str, qualified_name: str, links: Json) -> Json:
    if store.named(type_name, qualified_name):
        raise atlas_error("409-009", f"{qualified_name} already exists")
    declared = store.schema.attributes_of(type_name)
    attributes = {name: value for name, value in call.body.items() if name in declared} | {
        "qualifiedName": qualified_name
    }
    entity = {"typeName": type_name, "guid": "-1", "attributes": attributes, "relationshipAttributes": links}
    reply = upsert.upsert_one(store, replace(call, body={"entity": entity}))
    return attributes | {"guid": reply["guidAssignments"]["-1"]}
