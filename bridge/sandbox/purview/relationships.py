"""The API for single relationships."""

from typing import Any

from . import render
from .calls import Call, Json, Refusal, an_object, atlas_error
from .drafts import not_found, resolve
from .records import StoredEntity, StoredLink
from .schema import Schema
from .store import EntityStore
from .values import read_attributes


def wrong_ends(schema: Schema, relationship: str) -> Refusal:
    first, second = schema.relationships[relationship]
    message = f"{relationship} runs from {second.other_type} to {first.other_type}; the given ends do not fit"
    return atlas_error("400-036", message)


def link_attributes(schema: Schema, relationship: str, held: Json, sent: Json) -> Json:
    if not sent:
        return held
    merged = held | read_attributes(schema, schema.attributes_of(relationship), sent, relationship)
    return {name: value for name, value in merged.items() if value is not None}


def create(store: EntityStore, call: Call) -> Json:
    body = an_object(call.body, "the body")
    name = str(body.get("typeName"))
    if name not in store.schema.relationships:
        raise atlas_error("400-028", f"unknown relationship type {name}")
    forward, backward = store.schema.relationships[name]
    first, second = _stored(store, body.get("end1")), _stored(store, body.get("end2"))

    def fit(end1: StoredEntity, end2: StoredEntity) -> bool:
        is_a = store.schema.is_a
        return is_a(end1.type_name, backward.other_type) and is_a(end2.type_name, forward.other_type)

    # Swapped ends are accepted and stored as sent, so that neither entity shows the link.
    if not (fit(first, second) or fit(second, first)):
        raise wrong_ends(store.schema, name)
    if store.link_between(first, forward, second):
        raise atlas_error("409-004", f"{name} already exists between {first.guid} and {second.guid}")
    attributes = link_attributes(store.schema, name, {}, an_object(body.get("attributes"), "attributes"))
    return render.relationship(store.link(first, forward, second, attributes))


def update(store: EntityStore, call: Call) -> Json:
    body = an_object(call.body, "the body")
    link = _active(store, str(body.get("guid")))
    sent = an_object(body.get("attributes"), "attributes")
    store.update_link(link, link_attributes(store.schema, link.end.relationship, link.attributes, sent))
    return render.relationship(link)


def get(store: EntityStore, call: Call, guid: str) -> Json:
    link = _known(store, guid)
    reply = {"relationship": render.relationship(link)}
    if call.flag("extendedInfo"):
        reply["referredEntities"] = {end.guid: render.header(store, end) for end in (link.first, link.second)}
    return reply


def delete(store: EntityStore, call: Call, guid: str) -> None:
    store.unlink(_active(store, guid))


def _stored(store: EntityStore, reference: Any) -> StoredEntity:
    target = resolve(store, an_object(reference, "each end"))
    if isinstance(target, str):
        raise not_found(target)
    return target


def _known(store: EntityStore, guid: str) -> StoredLink:
    if guid not in store.links:
        raise atlas_error("404-00C", f"there is no relationship with the guid {guid}")
    return store.links[guid]


def _active(store: EntityStore, guid: str) -> StoredLink:
    link = _known(store, guid)
    if not link.is_active:
        raise atlas_error("404-00F", f"the relationship {guid} is already deleted")
    return link
