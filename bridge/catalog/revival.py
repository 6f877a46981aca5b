"""Makes archived entities again, or puts their curation on the ones that have taken their place."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from bridge.catalog.curation import stewards_attributes
from bridge.catalog.entities import Entities
from bridge.catalog.http import Json
from bridge.catalog.writer.payload import resent_attributes
from bridge.model.asset import OBSOLETE_SINCE, PARENT_LINK, RESTORED_AT, Mark, MarkKind
from bridge.model.estate import fold
from bridge.planning.change import CLAIMS, claim
from bridge.planning.existing import Entity
from bridge.planning.marks import stewards_marks
from metamodel import Kind

WHOLE = ("contacts", "labels", "businessAttributes", "customAttributes")
BATCH = 50


def recreate(
    entities: Entities, lost: Sequence[tuple[Json, Entity, str | None]], guids: Mapping[str, str], now: str
) -> None:
    """Each is given as archived, as a value, and with its parent's guid. `guids` has the new guid for an old one."""
    tails = {claim(old): claim(new) for old, new in guids.items()}
    for collection, group in groupby(
        sorted(lost, key=lambda one: one[1].collection or ""), key=lambda one: one[1].collection
    ):
        bodies = []
        for number, (raw, entity, parent) in enumerate(group, start=1):
            attributes = {name: value for name, value in entity.attributes.items() if name != OBSOLETE_SINCE}
            for record in set(CLAIMS.values()) & attributes.keys():
                attributes[record] = " ".join(tails.get(tail, tail) for tail in attributes[record].split())
            body = {key: raw[key] for key in ("typeName", *WHOLE) if raw.get(key)}
            body |= {"guid": f"-{number}", "lastModifiedTS": "0", "attributes": attributes | {RESTORED_AT: now}}
            body |= {"classifications": classifications_of(raw, entity.marks)} | _parent(entity.id.kind, parent)
            bodies.append(body)
        for start in range(0, len(bodies), BATCH):
            entities.upsert(bodies[start : start + BATCH], collection)


def merge(entities: Entities, old_raw: Json, old: Entity, raw: Json, entity: Entity) -> bool:
    """Adds the stewards' part of the old entity wherever the new one has nothing. Says whether there was any."""
    # A steward's value for a managed attribute replaces a rule's, as it did before.
    held = stewards_marks(entity).keys() | {mark for mark in entity.marks if mark.kind is not MarkKind.ATTRIBUTE}
    marks = {mark: value for mark, value in stewards_marks(old).items() if mark not in held}
    taken = stewards_attributes(entity, entities.metamodel)
    attributes = {
        name: value for name, value in stewards_attributes(old, entities.metamodel).items() if name not in taken
    }
    contacts = {role: list(people) for role, people in (entity.contacts or {}).items()}
    for role, people in (old.contacts or {}).items():
        contacts.setdefault(role, []).extend(
            p for p in people if Mark(MarkKind.CONTACT, f"{role}:{fold(p['id'])}") in marks
        )
    managed = {
        group: {name: value for name, value in values.items() if Mark(MarkKind.ATTRIBUTE, f"{group}.{name}") in marks}
        for group, values in (old_raw.get("businessAttributes") or {}).items()
    }
    custom = (old_raw.get("customAttributes") or {}) | (raw.get("customAttributes") or {})
    managed = {group: values for group, values in managed.items() if values}
    inline = {MarkKind.CONTACT, MarkKind.ATTRIBUTE} & {mark.kind for mark in marks}
    if changed := bool(attributes or inline or custom != (raw.get("customAttributes") or {})):
        extras = {"contacts": contacts, "businessAttributes": managed, "customAttributes": custom}
        amend(entities, entity, attributes, {key: value for key, value in extras.items() if value})
    path = f"/atlas/v2/entity/guid/{entity.guid}"
    if labels := [value for mark, value in marks.items() if mark.kind is MarkKind.LABEL]:
        entities.http.call("PUT", f"{path}/labels", body=labels)
    if classifications := classifications_of(old_raw, marks):
        entities.http.call("POST", f"{path}/classifications", body=classifications)
    return changed or bool(labels or classifications)


def amendment(entities: Entities, entity: Entity, attributes: Mapping[str, Any], extras: Json) -> Json:
    """The upsert that changes just these."""
    kind = entity.id.kind
    body: Json = {"typeName": entities.metamodel.type_name(kind), "guid": entity.guid, "lastModifiedTS": entity.version}
    parent = next(iter(entity.links.get(PARENT_LINK.get(kind, ""), ())), None)
    kept = {"contacts": entity.contacts} if entity.contacts else {}
    body |= {"attributes": resent_attributes(entity, entities.http.capabilities) | dict(attributes)}
    return body | kept | _parent(kind, parent) | extras


def amend(entities: Entities, entity: Entity, attributes: Mapping[str, Any], extras: Json) -> None:
    entities.upsert([amendment(entities, entity, attributes, extras)], entity.collection)
    if "businessAttributes" in extras and not entities.http.capabilities.updates_managed_attributes:
        path = f"/atlas/v2/entity/guid/{entity.guid}/businessmetadata"
        entities.http.call("POST", path, body=extras["businessAttributes"])


def _parent(kind: Kind, guid: str | None) -> Json:
    return {"relationshipAttributes": {PARENT_LINK[kind]: {"guid": guid}}} if guid and kind in PARENT_LINK else {}


def classifications_of(raw: Json, marks: Mapping[Mark, str]) -> list[Json]:
    return [
        {key: value for key, value in one.items() if key not in ("entityGuid", "entityStatus", "lastModifiedTS")}
        for one in raw.get("classifications") or ()
        if Mark(MarkKind.CLASSIFICATION, one["typeName"]) in marks and one.get("entityGuid") in (None, raw["guid"])
    ]
