"""The entities of an upsert request, checked and with their references resolved. Nothing is written here."""

import secrets
from dataclasses import dataclass
from typing import Any

from .calls import Json, Refusal, a_list, an_object, atlas_error
from .names import normalized
from .records import StoredEntity
from .schema import EntityType
from .store import EntityStore
from .values import read_attributes, require_mandatory


@dataclass(frozen=True)
class SentReference:
    # A stored entity, or the placeholder of one in the same request.
    target: StoredEntity | str
    relationship: str | None
    attributes: Json
    # True if given by qualified name under a supertype. Atlas always counts such a reference as a change.
    is_inexact: bool


@dataclass(frozen=True)
class EntityDraft:
    guid: str
    type: EntityType
    attributes: Json
    # Only the relationship attributes that were sent.
    references: dict[str, list[SentReference]]
    sent: Json


def is_placeholder(guid: str) -> bool:
    return guid.startswith("-")


def not_found(reference: object) -> Refusal:
    return atlas_error("404-00A", f"Referenced entity {reference} is not found")


def read_draft(store: EntityStore, sent: Json, *, partial: bool = False) -> EntityDraft:
    entity_type = store.schema.entity_type(sent.get("typeName"))
    plain = an_object(sent.get("attributes"), "attributes")
    attributes = read_attributes(store.schema, entity_type.attributes, plain, entity_type.name)
    if "qualifiedName" in attributes:
        # An empty name identifies nothing, so it counts as missing.
        name = attributes["qualifiedName"] or ""
        attributes["qualifiedName"] = (name if store.quirks.is_atlas else normalized(entity_type.name, name)) or None
    declared = entity_type.attributes
    checked = {name: declared[name] for name in attributes} if partial else declared
    require_mandatory(checked, attributes, entity_type.name)

    related = an_object(sent.get("relationshipAttributes"), "relationshipAttributes")
    references = {}
    for name, ends in entity_type.ends.items():
        if name in related or name in plain:
            value = plain.get(name) if related.get(name) is None else related[name]
            items = _items(value, ends[0].is_set, f"{entity_type.name}.{name}")
            references[name] = [_reference(store, item) for item in items]
        if entity_type.needs(ends[0]) and not references.get(name, partial):
            raise atlas_error("404-007", f"{entity_type.name}.{name}: mandatory attribute value missing")
    if store.quirks.is_atlas:
        sent = {key: value for key, value in sent.items() if key not in ("contacts", "lastModifiedTS")}
    guid = str(sent.get("guid") or f"-{10**15 + secrets.randbelow(10**15)}")
    return EntityDraft(guid, entity_type, attributes, references, sent)


def read_drafts(store: EntityStore, entities: list[Json], referred: Any) -> list[EntityDraft]:
    others = an_object(referred, "referredEntities")
    return [read_draft(store, sent) for sent in entities + a_list(list(others.values()), "referredEntities")]


def resolve(store: EntityStore, reference: Json) -> StoredEntity | str:
    """The stored entity that a reference points at, even a soft-deleted one, or its placeholder."""
    if guid := str(reference.get("guid") or ""):
        target = guid if is_placeholder(guid) else store.entities.get(guid)
        if not target:
            raise not_found(guid)
        return target
    type_name = reference.get("typeName")
    unique = an_object(reference.get("uniqueAttributes"), "uniqueAttributes")
    if not (type_name and unique):
        raise atlas_error("400-021", "a reference needs a guid, or a typeName with uniqueAttributes")
    name = str(unique.get("qualifiedName"))
    if entity := store.look_up(type_name, name):
        return entity
    raise not_found(f"{type_name} {name}")


def _items(value: Any, is_set: bool, what: str) -> list[Json]:
    if value is None:
        return []
    items = value if is_set else [value]
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise atlas_error("404-007", f"{what}: expected {'a list of references' if is_set else 'a reference'}")
    return items


def _reference(store: EntityStore, sent: Json) -> SentReference:
    details = an_object(sent.get("relationshipAttributes"), "relationshipAttributes")
    attributes = an_object(details.get("attributes"), "attributes")
    target = resolve(store, sent)
    is_inexact = isinstance(target, StoredEntity) and not sent.get("guid") and target.type_name != sent["typeName"]
    return SentReference(target, sent.get("relationshipType"), attributes, is_inexact)
