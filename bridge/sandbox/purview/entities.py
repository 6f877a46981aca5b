"""The API for reading, moving and deleting entities."""

import re

from . import render
from .calls import Call, Json, a_list, an_object, atlas_error, gateway_error, invalid
from .records import StoredEntity
from .store import EntityStore

_NUMBERED_NAME = re.compile(r"attr_\w+:qualifiedName")


def addressed(store: EntityStore, call: Call, guid: str | None, type_name: str | None) -> StoredEntity:
    """The active entity that a URL names, by guid or else by type and qualified name."""
    if guid:
        return store.require(guid)
    name = call.parameter("attr:qualifiedName")
    if not name:
        raise invalid("attr:qualifiedName is missing")
    if entity := store.look_up(type_name or "", name):
        return entity
    raise atlas_error("404-009", f"there is no {type_name} with the qualifiedName {name}")


def get_one(store: EntityStore, call: Call, guid: str | None, type_name: str | None) -> Json:
    entity = store.entities.get(guid or "") or addressed(store, call, guid, type_name)
    reply = _with_referred(store, call, [entity])
    return {"entity": reply["entities"][0], "referredEntities": reply["referredEntities"]}


def get_header(store: EntityStore, call: Call, guid: str | None, type_name: str | None) -> Json:
    return render.header(store, store.entities.get(guid or "") or addressed(store, call, guid, type_name))


def get_by_guids(store: EntityStore, call: Call) -> Json:
    guids = _guids(call)
    _check_read_size(store, len(guids))
    if not store.quirks.unknown_guid_fails_bulk_get:
        guids = [guid for guid in guids if guid in store.entities]
    return _with_referred(store, call, [store.entities.get(guid) or store.require(guid) for guid in guids])


def get_by_names(store: EntityStore, call: Call, type_name: str) -> Json:
    store.schema.entity_type(type_name)
    names = [values[0] for key, values in call.query.items() if _NUMBERED_NAME.fullmatch(key)]
    _check_read_size(store, len(names))
    matches = dict.fromkeys(store.look_up(type_name, name) for name in names)
    return _with_referred(store, call, [entity for entity in matches if entity])


def delete_one(store: EntityStore, call: Call, guid: str | None, type_name: str | None) -> Json:
    return _delete(store, [guid or addressed(store, call, guid, type_name).guid])


def delete_many(store: EntityStore, call: Call) -> Json:
    return _delete(store, _guids(call))


def move(store: EntityStore, call: Call, collection: str | None = None) -> Json:
    collection = collection or call.parameter("collectionId")
    guids = a_list(an_object(call.body, "the body").get("entityGuids"), "entityGuids", str)
    if not (collection and guids):
        raise invalid("a move needs collectionId and entityGuids")
    store.collections.require(collection)
    for guid in guids:
        store.move(store.require(guid), collection)
    return render.mutations(store)


def _check_read_size(store: EntityStore, size: int) -> None:
    if store.quirks.max_read is not None and size > store.quirks.max_read:
        raise gateway_error(408, "RequestTimeout", "The request timed out")


def _guids(call: Call) -> list[str]:
    if guids := [guid for guid in dict.fromkeys(call.query.get("guid", ())) if guid]:
        return guids
    raise invalid("no guid was given")


def _delete(store: EntityStore, guids: list[str]) -> Json:
    find = store.require if store.quirks.unknown_guid_fails_delete else store.active
    # All guids are looked up first, so that an entity that a cascade deletes does not then count as unknown.
    for entity in [find(guid) for guid in guids]:
        if entity:
            store.delete(entity)
    return render.mutations(store)


def _with_referred(store: EntityStore, call: Call, entities: list[StoredEntity]) -> Json:
    if not entities:
        return {}
    relationships = not call.flag("ignoreRelationships")
    owned = _owned(store, entities) if relationships and store.quirks.columns_are_referred else []
    short = call.flag("minExtInfo")
    return {
        "entities": [render.full_entity(store, entity, relationships=relationships) for entity in entities],
        "referredEntities": {
            child.guid: render.short_entity(store, child) if short else render.full_entity(store, child)
            for child in owned
        },
    }


def _owned(store: EntityStore, parents: list[StoredEntity]) -> list[StoredEntity]:
    """Every descendant by COMPOSITION, including soft-deleted ones."""
    descendants: dict[StoredEntity, None] = {}
    queue = list(parents)
    for parent in queue:
        ends = store.schema.entity_types[parent.type_name].ends
        for name, links in parent.links.items():
            if not any(end.cascades for end in ends.get(name, ())):
                continue
            for link, child in links.items():
                if link.end.cascades and (link.is_active or not child.is_active) and child not in descendants:
                    descendants[child] = None
                    queue.append(child)
    return list(descendants)
