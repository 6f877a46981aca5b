"""Entities and relationships in the shapes that the API returns."""

from collections.abc import Collection
from typing import Any

from .calls import Json
from .records import StoredEntity, StoredLink
from .store import EntityStore
from .values import ZEROS

_AUTHOR = "ServiceAdmin"


def full_entity(store: EntityStore, entity: StoredEntity, *, relationships: bool = True) -> Json:
    entity_type = store.schema.entity_types[entity.type_name]
    zeros = ZEROS if store.quirks.unset_numbers_read_as_zero else {}
    attributes = {
        name: entity.attributes.get(name, zeros.get(declared["typeName"]))
        for name, declared in entity_type.attributes.items()
    }
    for name in entity_type.legacy:
        # Atlas lists removed links here too, and only `relationshipAttributes` tells them apart.
        links = (
            entity.live_links(name) if store.quirks.inputs_only_under_attributes else entity.links.get(name, {}).items()
        )
        ids = [{"guid": other.guid, "typeName": other.type_name} for _, other in links]
        attributes[name] = ids if entity_type.ends[name][0].is_set else next(iter(ids), None)
    shown = _identity(store, entity) | _audit(entity) | {"attributes": attributes} | _collection(store, entity)
    if relationships:
        shown["relationshipAttributes"] = _relationship_attributes(store, entity)
    extras = {
        "contacts": entity.contacts,
        "labels": list(entity.labels),
        "classifications": classifications(entity),
        "businessAttributes": entity.business_attributes,
        "customAttributes": entity.custom_attributes,
    }
    return shown | {key: value for key, value in extras.items() if value}


def short_entity(store: EntityStore, entity: StoredEntity) -> Json:
    kept = {name: entity.attributes.get(name) for name in ("qualifiedName", "name")}
    return _identity(store, entity) | {"attributes": kept}


def header(store: EntityStore, entity: StoredEntity) -> Json:
    terms = [term for _, term in entity.live_links("meanings")]
    return _identity(store, entity) | {
        "attributes": entity.attributes,
        **_collection(store, entity),
        "displayText": _display_text(entity),
        "classificationNames": list(entity.classifications or ()),
        "meaningNames": [_display_text(term) for term in terms],
        "meanings": [{"termGuid": term.guid, "displayText": _display_text(term)} for term in terms],
    }


def classifications(entity: StoredEntity) -> list[Json]:
    owner = {"entityGuid": entity.guid, "entityStatus": _status(entity), "lastModifiedTS": "1"}
    return [
        {"typeName": name, **owner, **({"attributes": attributes} if attributes else {})}
        for name, attributes in (entity.classifications or {}).items()
    ]


def relationship(link: StoredLink) -> Json:
    ends = {
        key: {"guid": end.guid, "typeName": end.type_name, "uniqueAttributes": _unique(end)}
        for key, end in (("end1", link.first), ("end2", link.second))
    }
    return {
        "guid": link.guid,
        "typeName": link.end.relationship,
        "label": f"r:{link.end.relationship}",
        "status": _status(link),
        "lastModifiedTS": str(link.revision),
        "provenanceType": 0,
        "propagatedClassifications": [],
        **({"attributes": link.attributes} if link.attributes else {}),
        **ends,
        **_audit(link),
    }


def mutations(store: EntityStore, unchanged: Collection[StoredEntity] = ()) -> Json:
    """Reports what the current call did. It leaves out `unchanged`, the entities that were sent without a change."""
    changes = store.changes
    neighbours = {entity: None for entity in changes.neighbours if entity not in unchanged}
    updated = [entity for entity in changes.updated | neighbours if entity not in changes.created]
    groups = {
        "CREATE": [_mutated(store, entity) for entity in changes.created if entity.is_active],
        "UPDATE": [_mutated(store, entity) for entity in updated if entity.is_active],
        # Purview's own example shows deleted entities as still ACTIVE.
        "DELETE": [_mutated(store, entity) | {"status": "ACTIVE"} for entity in changes.deleted],
    }
    mutated = {kind: headers for kind, headers in groups.items() if headers}
    return {"mutatedEntities": mutated} if mutated else {}


def _relationship_attributes(store: EntityStore, entity: StoredEntity) -> Json:
    entity_type = store.schema.entity_types[entity.type_name]
    hidden = entity_type.legacy if store.quirks.inputs_only_under_attributes else ()
    shown: dict[str, Any] = {}
    for name, ends in entity_type.ends.items():
        if name in hidden:
            continue
        links = entity.links.get(name)
        if ends[0].is_set:
            ordered = sorted(links, key=lambda link: link.serial) if links else []
            shown[name] = [_reference(store, link, entity) for link in ordered]
        elif links:
            latest = max(links, key=lambda link: (link.is_active, link.serial))
            shown[name] = _reference(store, latest, entity)
    return shown


def _reference(store: EntityStore, link: StoredLink, entity: StoredEntity) -> Json:
    """Recorded replies give no qualified name here, so a client has to read the other entity for it."""
    other = link.second if link.first is entity else link.first
    details: Json = {"typeName": link.end.relationship}
    if declared := store.schema.definitions[link.end.relationship]["attributeDefs"]:
        details["attributes"] = {item["name"]: link.attributes.get(item["name"]) for item in declared}
    return {
        "guid": other.guid,
        "typeName": other.type_name,
        "entityStatus": _status(other),
        "displayText": _display_text(other),
        "relationshipType": link.end.relationship,
        "relationshipGuid": link.guid,
        "relationshipStatus": _status(link),
        "relationshipAttributes": details,
    }


def _identity(store: EntityStore, entity: StoredEntity) -> Json:
    version = {} if store.quirks.is_atlas else {"lastModifiedTS": str(entity.revision)}
    return {"typeName": entity.type_name, "guid": entity.guid, "status": _status(entity), **version}


def _collection(store: EntityStore, entity: StoredEntity) -> Json:
    return {} if store.quirks.is_atlas else {"collectionId": entity.collection}


def _audit(record: StoredEntity | StoredLink) -> Json:
    return {
        "createdBy": _AUTHOR,
        "updatedBy": _AUTHOR,
        "createTime": record.created,
        "updateTime": record.updated,
        "version": 0,
    }


def _mutated(store: EntityStore, entity: StoredEntity) -> Json:
    return _identity(store, entity) | {"attributes": _unique(entity)}


def _unique(entity: StoredEntity) -> Json:
    return {"qualifiedName": entity.qualified_name}


def _display_text(entity: StoredEntity) -> str:
    return str(entity.attributes.get("name") or entity.qualified_name)


def _status(record: StoredEntity | StoredLink) -> str:
    return "ACTIVE" if record.is_active else "DELETED"
