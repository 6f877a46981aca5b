"""What stewards attach to an entity: contacts, labels, classifications and business metadata."""

import re
from collections.abc import Iterable
from typing import Any

from . import render
from .calls import Call, Json, a_list, an_object, atlas_error, invalid
from .definitions import string_list
from .entities import addressed
from .records import StoredEntity
from .schema import Schema
from .store import EntityStore
from .values import read_attributes, require_mandatory

_LABEL = re.compile(r"[A-Za-z0-9_-]+")
_MAX_LABELS = 50
_OBJECT_ID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_MAX_CONTACTS = 20


def read_contacts(sent: Any) -> Json | None:
    contacts = {}
    for kind, value in an_object(sent, "contacts").items():
        people = a_list(value, f"contacts.{kind}")
        if kind not in ("Owner", "Expert") or len(people) > _MAX_CONTACTS:
            raise invalid(f"contacts holds at most {_MAX_CONTACTS} each of Owner and Expert")
        if not all(_OBJECT_ID.fullmatch(str(person.get("id"))) for person in people):
            raise invalid("the id of a contact must be an Entra object id, which is a guid")
        if people:
            contacts[kind] = [{key: person[key] for key in ("id", "info") if person.get(key)} for person in people]
    return contacts or None


def checked_labels(labels: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(sorted(set(labels)))
    for label in distinct:
        if len(label) > 50:
            raise atlas_error("400-08F", f"the label {label!r} is longer than 50 characters")
        if not _LABEL.fullmatch(label):
            raise atlas_error("400-090", f"the label {label!r} must be ASCII letters, digits, - or _")
    if len(distinct) > _MAX_LABELS:
        raise invalid(f"an asset can have at most {_MAX_LABELS} labels")
    return distinct


def change_labels(store: EntityStore, call: Call, guid: str | None, type_name: str | None) -> None:
    entity = store.entities.get(guid or "") or addressed(store, call, guid, type_name)
    sent, held = set(a_list(call.body, "the body", str)), set(entity.labels)
    labels = checked_labels({"PUT": held | sent, "POST": sent, "DELETE": held - sent}[call.method])
    if labels != entity.labels:
        store.update(entity, labels=labels)


def read_classifications(schema: Schema, sent: Any) -> Json:
    """The attributes of each classification, by its name."""
    classifications = {}
    for item in a_list(sent, "classifications"):
        name = str(item.get("typeName"))
        if schema.definitions.get(name, {}).get("category") != "CLASSIFICATION":
            raise atlas_error("404-008", f"there is no classification {name}")
        declared = schema.attributes_of(name)
        classifications[name] = read_attributes(schema, declared, an_object(item.get("attributes"), "attributes"), name)
        require_mandatory(declared, classifications[name], name)
    return classifications


def get_classifications(store: EntityStore, call: Call, guid: str | None, type_name: str | None) -> Json:
    items = render.classifications(addressed(store, call, guid, type_name))
    return {"list": items, "startIndex": 0, "pageSize": len(items), "totalCount": len(items)}


def get_classification(store: EntityStore, call: Call, guid: str | None, type_name: str | None, name: str) -> Json:
    for classification in render.classifications(addressed(store, call, guid, type_name)):
        if classification["typeName"] == name:
            return classification
    raise atlas_error("404-008", f"the entity has no classification {name}")


def add_classifications(store: EntityStore, call: Call, guid: str | None, type_name: str | None) -> None:
    _classify(store, addressed(store, call, guid, type_name), read_classifications(store.schema, call.body))


def classify_many(store: EntityStore, call: Call) -> None:
    body = an_object(call.body, "the body")
    added = read_classifications(store.schema, [body.get("classification")])
    guids = a_list(body.get("entityGuids"), "entityGuids", str)
    if not guids:
        raise invalid("entityGuids is empty")
    for guid in dict.fromkeys(guids):
        _classify(store, store.require(guid), added)


def update_classifications(store: EntityStore, call: Call, guid: str | None, type_name: str | None) -> None:
    entity = addressed(store, call, guid, type_name)
    sent = read_classifications(store.schema, call.body)
    store.update(entity, classifications=_holding(entity, sent) | sent)


def remove_classification(store: EntityStore, call: Call, guid: str | None, type_name: str | None, name: str) -> None:
    entity = addressed(store, call, guid, type_name)
    kept = {key: value for key, value in _holding(entity, [name]).items() if key != name}
    store.update(entity, classifications=kept)


def _classify(store: EntityStore, entity: StoredEntity, added: Json) -> None:
    held = entity.classifications or {}
    if not added:
        raise invalid("no classification was given")
    if repeated := added.keys() & held.keys():
        raise invalid(f"{entity.guid} already has the classification {min(repeated)}")
    store.update(entity, classifications=held | added)


def _holding(entity: StoredEntity, names: Iterable[str]) -> Json:
    held = entity.classifications or {}
    if not held:
        raise atlas_error("404-003", f"{entity.guid} has no classifications")
    if absent := set(names) - held.keys():
        raise atlas_error("400-06D", f"{entity.guid} does not have the classification {min(absent)}")
    return held


def merged_business_attributes(schema: Schema, type_name: str, held: Json | None, sent: Any) -> Json | None:
    """Returns `held`, updated with the sent values. A null removes that attribute."""
    groups = dict(held or {})
    for group, value in an_object(sent, "businessAttributes").items():
        is_group = schema.definitions.get(group, {}).get("category") == "BUSINESS_METADATA"
        declared = {
            name: attribute
            for name, attribute in (schema.attributes_of(group) if is_group else {}).items()
            for ancestor in string_list(attribute["options"].get("applicableEntityTypes")) or ()
            if schema.is_a(type_name, ancestor)
        }
        if not declared:
            raise atlas_error("404-007", f"{group} is no business metadata of {type_name}")
        values = read_attributes(schema, declared, an_object(value, group), group)
        for name, item in values.items():
            limit = declared[name]["options"].get("maxStrLength")
            texts = [text for text in (item if isinstance(item, list) else [item]) if isinstance(text, str)]
            if limit and any(len(text) > int(limit) for text in texts):
                raise atlas_error("404-007", f"{group}.{name} is longer than {limit} characters")
        merged = groups.get(group, {}) | values
        groups[group] = {name: item for name, item in merged.items() if item is not None}
    return {group: values for group, values in groups.items() if values} or None


def change_business_metadata(
    store: EntityStore, call: Call, guid: str | None, type_name: str | None, group: str | None
) -> None:
    entity = addressed(store, call, guid, type_name)
    sent = {group: call.body} if group else an_object(call.body, "the body")
    held = entity.business_attributes
    if call.method == "DELETE":
        # A group sent without attributes is removed whole.
        names = {key: an_object(value, key) or (held or {}).get(key, {}) for key, value in sent.items()}
        sent = {key: dict.fromkeys(value) for key, value in names.items()}
    elif call.flag("isOverwrite"):
        held = None
    merged = merged_business_attributes(store.schema, entity.type_name, held, sent)
    if merged != entity.business_attributes:
        store.update(entity, business_attributes=merged)
