"""Turns the catalog's JSON for an entity into an Entity."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from sys import intern
from typing import Any

import msgspec

from bridge.catalog.custom_notes import split_notes
from bridge.model.asset import WRITTEN_NAME
from bridge.model.curation import Classification, Contact, Mark, MarkKind, MarkValue, Relation
from bridge.model.entity import Document, Entity
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.planning.ownership import identify
from metamodel import LINEAGE_ENDS, PROCESS_ENDS, Kind, Metamodel

_NO_MARKS: Mapping[Mark, MarkValue] = {}
_BOUND_TO_ITS_ENTITY = ("typeName", "entityGuid", "entityStatus", "lastModifiedTS")
"""The keys of a classification that are not among its settings."""


class _LinkDetails(msgspec.Struct):
    attributes: dict[str, Any] | None = None


class _Reference(msgspec.Struct, rename="camel"):
    guid: str | None = None
    type_name: str | None = None
    display_text: str | None = None
    entity_status: str | None = None
    relationship_type: str | None = None
    relationship_guid: str | None = None
    relationship_status: str | None = None
    relationship_attributes: _LinkDetails | None = None


class _Contact(msgspec.Struct):
    id: str
    info: str | None = None


_References = list[_Reference] | _Reference | None


class EntityJson(msgspec.Struct, rename="camel"):
    guid: str
    type_name: str
    attributes: dict[str, Any]
    status: str | None = None
    version: str | int | None = msgspec.field(default=None, name="lastModifiedTS")
    collection_id: str | None = None
    relationship_attributes: dict[str, _References] | None = None
    labels: list[str] | None = None
    classifications: list[dict[str, Any]] | None = None
    contacts: dict[str, list[_Contact] | None] | None = None
    business_attributes: dict[str, dict[str, Any]] | None = None
    custom_attributes: dict[str, Any] | None = None


class BulkJson(msgspec.Struct, rename="camel"):
    entities: list[EntityJson] | None = None
    referred_entities: dict[str, EntityJson] | None = None


class RawBulkJson(msgspec.Struct, rename="camel"):
    """The same reply, with each entity still as the catalog's bytes."""

    entities: list[msgspec.Raw] | None = None
    referred_entities: dict[str, msgspec.Raw] | None = None


@dataclass(frozen=True)
class Decoder:
    metamodel: Metamodel
    prefix: str

    def document(self, document: Document) -> Entity:
        return self.entity(msgspec.convert(document, EntityJson))

    def entity(self, json: EntityJson, *, is_lean: bool = False) -> Entity:
        """A lean entity has no Relation for a declared link, only its guid. That saves most of a sync's memory."""
        kind = self.metamodel.kind_of(json.type_name)
        if kind and kind.is_scanned and json.custom_attributes:
            notes, others = split_notes(json.custom_attributes)
            json = msgspec.structs.replace(json, attributes=json.attributes | notes, custom_attributes=others)
        ends = _ends(json)
        links: dict[str, tuple[str, ...]] = {}
        marks = dict(_marks(json))
        for end, references in ends.items():
            guids = []
            for guid, reference in _live(references):
                is_declared = self._is_declared(kind, end, reference)
                if is_declared or end in PROCESS_ENDS:
                    guids.append(intern(guid))
                type_name = reference.relationship_type or PROCESS_ENDS.get(LINEAGE_ENDS.get(end, end))
                if type_name and not (is_declared and is_lean):
                    relation = _relation(type_name, end, guid, reference, is_declared)
                    marks[relation.mark] = relation
            if guids:
                links[end] = tuple(dict.fromkeys(guids))
        # Short texts repeat from column to column, so they are made to share their memory.
        attributes = {
            intern(name): intern(value) if isinstance(value, str) and len(value) < 40 else value
            for name, value in json.attributes.items()
            if value is not None and value not in ("", []) and name not in ends
        }
        if kind and kind.is_scanned:  # Some catalogs repeat these links among the attributes, even in a bare read.
            attributes = {name: value for name, value in attributes.items() if name not in kind.ends}
        name = str(attributes.setdefault("qualifiedName", json.guid))
        return Entity(
            id=self._identify(json.type_name, name, attributes),
            guid=intern(json.guid),
            type_name=intern(json.type_name),
            version=None if json.version is None else str(json.version),
            collection=json.collection_id and intern(json.collection_id),
            attributes=attributes,
            links=links,
            marks=marks or _NO_MARKS,
        )

    def _identify(self, type_name: str, name: str, attributes: dict[str, Any]) -> AssetId:
        """An asset whose qualified name was edited keeps its id, so that the next sync repairs the name."""
        if (written_name := attributes.get(WRITTEN_NAME)) == name:
            attributes[WRITTEN_NAME] = name  # The two then share their memory.
        elif written_name and (asset_id := identify(self.metamodel, self.prefix, type_name, written_name)).is_ours:
            return asset_id
        return identify(self.metamodel, self.prefix, type_name, name)

    def _is_declared(self, kind: Kind | None, end: str, reference: _Reference) -> bool:
        if kind is None:
            return False
        if end in LINEAGE_ENDS:
            return self.metamodel.kind_of(reference.type_name or "") in (Kind.PROCESS, Kind.JOB)
        # A steward may have defined a relationship to another type, with an end of the same name.
        return end in kind.ends and (not reference.type_name or self.metamodel.kind_of(reference.type_name) is not None)


def _ends(json: EntityJson) -> Mapping[str, _References]:
    """Purview may show a process's ends only among its attributes."""
    ends = json.relationship_attributes or {}
    for end in PROCESS_ENDS:
        if end in json.attributes and end not in ends:
            try:
                ends[end] = msgspec.convert(json.attributes[end] or [], list[_Reference])
            except msgspec.ValidationError:
                continue  # Another tool's type may have a plain attribute of that name.
    return ends


def _live(references: _References) -> Iterator[tuple[str, _Reference]]:
    """A catalog that deletes softly keeps dead links, and may mark either the link or its target."""
    for reference in [references] if isinstance(references, _Reference) else references or ():
        if reference.guid and "DELETED" not in (reference.entity_status, reference.relationship_status):
            yield reference.guid, reference


def _relation(type_name: str, end: str, guid: str, reference: _Reference, is_declared: bool) -> Relation:
    details = reference.relationship_attributes
    return Relation(
        type_name,
        end,
        guid,
        attributes=(details and details.attributes) or {},
        target_type=reference.type_name or "",
        target_name=reference.display_text or "",
        guid=reference.relationship_guid,
        is_declared=is_declared,
    )


def _marks(json: EntityJson) -> Iterator[tuple[Mark, MarkValue]]:
    for label in json.labels or ():
        yield Mark(MarkKind.LABEL, fold(label)), label
    for classification in json.classifications or ():
        # A classification with another entity's guid has only propagated here.
        if classification.get("entityGuid") in (None, json.guid):
            settings = {key: value for key, value in classification.items() if key not in _BOUND_TO_ITS_ENTITY}
            name = classification["typeName"]
            yield Mark(MarkKind.CLASSIFICATION, name), Classification(name, settings)
    for role, people in (json.contacts or {}).items():
        for person in people or ():
            yield Mark(MarkKind.CONTACT, f"{role}:{fold(person.id)}"), Contact(person.id, person.info)
    for group, values in (json.business_attributes or {}).items():
        for name, value in values.items():
            if value not in (None, ""):
                yield Mark(MarkKind.ATTRIBUTE, f"{group}.{name}"), value
    for name, value in (json.custom_attributes or {}).items():
        if value is not None:
            yield Mark(MarkKind.CUSTOM, name), value
