"""The API for creating and updating entities."""

from typing import Any

from . import render
from .calls import Call, Json, a_list, an_object, atlas_error, crash, data_map_error, invalid
from .curation import checked_labels, merged_business_attributes, read_classifications, read_contacts
from .drafts import EntityDraft, SentReference, is_placeholder, not_found, read_draft, read_drafts
from .entities import addressed
from .records import StoredEntity
from .relationships import link_attributes, wrong_ends
from .schema import RelationshipEnd
from .store import EntityStore
from .values import MAX_ASSET_BYTES, MAX_VALUE_BYTES, check_size, default_value, same_value

# The wanted members of one relationship attribute, each with the attributes sent for its link.
Members = dict[tuple[RelationshipEnd, StoredEntity], Json]


def upsert_one(store: EntityStore, call: Call, collection: str | None = None) -> Json:
    body = an_object(call.body, "the body")
    entity = an_object(body.get("entity"), "entity")
    return _upsert(store, call, collection, [entity] if entity else [], body.get("referredEntities"))


def upsert_many(store: EntityStore, call: Call, collection: str | None = None) -> Json:
    body = an_object(call.body, "the body")
    entities = a_list(body.get("entities"), "entities")
    return _upsert(store, call, collection, entities, body.get("referredEntities"))


def update_partly(store: EntityStore, call: Call, guid: str | None, type_name: str | None) -> Json:
    """By guid the body is the value of the attribute `name`; by unique attribute it is part of an entity."""
    entity = addressed(store, call, guid, type_name)
    if guid:
        name = call.parameter("name")
        if name not in store.schema.attributes_of(entity.type_name):
            raise atlas_error("400-023", f"{entity.type_name} has no attribute {name!r}")
        sent: Json = {"attributes": {name: call.body}}
    else:
        sent = an_object(an_object(call.body, "the body").get("entity"), "entity")
    draft = read_draft(store, sent | {"typeName": entity.type_name, "guid": entity.guid}, partial=True)
    return _Upsert(store, None, "ignore", partial=True).run([draft])


def _upsert(store: EntityStore, call: Call, collection: str | None, entities: list[Json], referred: Any) -> Json:
    if not entities:
        raise invalid("there are no entities to create or update")
    behavior = call.parameter("businessAttributeUpdateBehavior", "ignore")
    if behavior not in ("ignore", "replace", "merge"):
        raise invalid("businessAttributeUpdateBehavior must be ignore, replace or merge")
    if store.quirks.is_atlas:
        behavior = "ignore"
    elif collection := collection or call.parameter("collectionId"):
        store.collections.require(collection)
    elif store.quirks.upsert_without_collection_moves_to_root:
        collection = store.collections.root
    limit = store.quirks.max_batch
    if limit is not None and len(entities) + len(an_object(referred, "referredEntities")) > limit:
        raise invalid(f"a request can hold at most {limit} entities")
    return _Upsert(store, collection, behavior).run(read_drafts(store, entities, referred))


class _Upsert:
    def __init__(self, store: EntityStore, collection: str | None, behavior: str, *, partial: bool = False) -> None:
        self._store = store
        self._collection = collection
        self._behavior = behavior
        self._partial = partial
        self._placeholders: dict[str, StoredEntity] = {}
        # Children that a parent's list left out, each with the name of its attribute for that parent.
        self._dropped: list[tuple[StoredEntity, str]] = []

    def run(self, drafts: list[EntityDraft]) -> Json:
        store = self._store
        # An update of a soft-deleted entity is skipped silently.
        drafts = [draft for draft in drafts if draft.guid not in store.entities or store.active(draft.guid)]
        entities = [self._match(draft) for draft in drafts]
        work = [(draft, entity, self._members(draft)) for draft, entity in zip(drafts, entities, strict=True)]
        # Compared before any link is made, or the differences would depend on the order of the request.
        created = store.changes.created
        changed = {entity for draft, entity, wanted in work if self._differs(draft, entity, wanted)}
        for draft, entity, wanted in sorted(work, key=lambda item: item[1] not in created):
            if entity in changed:
                self._apply(draft, entity, wanted)
        for child, parent_attribute in self._dropped:
            if not child.live_links(parent_attribute):
                store.delete(child)
        reply = render.mutations(store, unchanged=set(entities) - changed)
        if self._placeholders:
            reply["guidAssignments"] = {guid: entity.guid for guid, entity in self._placeholders.items()}
        return reply

    def _match(self, draft: EntityDraft) -> StoredEntity:
        """The entity that a draft stands for, created bare if there is none."""
        store = self._store
        if is_placeholder(draft.guid):
            entity = store.named(draft.type.name, draft.attributes.get("qualifiedName", ""))
        elif not (entity := store.active(draft.guid)):
            raise not_found(draft.guid)
        elif not store.schema.is_a(entity.type_name, draft.type.name):
            raise invalid(f"{draft.guid} is a {entity.type_name}, not a {draft.type.name}")

        expected = draft.sent.get("lastModifiedTS")
        actual = entity.revision if entity and entity not in store.changes.created else 0
        if expected is not None and str(expected) != str(actual):
            name = draft.attributes.get("qualifiedName", draft.guid)
            message = f"PreConditionCheckFailed: lastModifiedTS of {name} is {actual}, not {expected}"
            raise data_map_error(412, "PreConditionCheckFailed", message)

        if not entity:
            defaults = {name: default_value(store.schema, item) for name, item in draft.type.attributes.items()}
            attributes = _without_nulls(defaults) | _without_nulls(draft.attributes)
            entity = store.create(draft.type.name, attributes, self._collection or store.collections.root)
        if is_placeholder(draft.guid) and self._placeholders.setdefault(draft.guid, entity) is not entity:
            raise invalid(f"the placeholder {draft.guid} stands for two different entities")
        return entity

    def _members(self, draft: EntityDraft) -> dict[str, Members]:
        return {
            name: {self._member(draft.type.ends[name], item): item.attributes for item in references}
            for name, references in draft.references.items()
        }

    def _member(self, ends: list[RelationshipEnd], reference: SentReference) -> tuple[RelationshipEnd, StoredEntity]:
        target = reference.target
        if isinstance(target, str):
            if target not in self._placeholders:
                raise not_found(target)
            target = self._placeholders[target]
        candidates = [end for end in ends if end.relationship == reference.relationship] or ends
        for end in candidates:
            if self._store.schema.is_a(target.type_name, end.other_type):
                return end, target
        raise wrong_ends(self._store.schema, candidates[0].relationship)

    def _differs(self, draft: EntityDraft, entity: StoredEntity, wanted: dict[str, Members]) -> bool:
        return (
            entity in self._store.changes.created
            or (self._collection or entity.collection) != entity.collection
            or bool(self._new_fields(draft, entity))
            or any(
                draft.attributes.get(name, "") is None and "defaultValue" in attribute
                for name, attribute in draft.type.attributes.items()
            )
            or any(item.is_inexact for references in draft.references.values() for item in references)
            or any(self._links_differ(entity, name, members) for name, members in wanted.items())
        )

    def _links_differ(self, entity: StoredEntity, name: str, members: Members) -> bool:
        for (end, other), sent in members.items():
            link = self._store.link_between(entity, end, other)
            if not link:
                return True
            if link_attributes(self._store.schema, end.relationship, link.attributes, sent) != link.attributes:
                return True
        # Soft-deleted members count, so such a set never again compares as equal.
        ends = self._store.schema.entity_types[entity.type_name].ends[name]
        return len(entity.links.get(name, ()) if ends[0].is_set else entity.live_links(name)) != len(members)

    def _new_fields(self, draft: EntityDraft, entity: StoredEntity) -> Json:
        """The fields of the stored entity that the draft changes, with their new values."""
        store, sent = self._store, draft.sent
        is_new = entity in store.changes.created
        fields: Json = {"attributes": self._new_attributes(draft, entity, is_new)}
        contacts_survive = is_new or self._partial or store.quirks.omitted_contacts_survive
        if sent.get("contacts") is not None or not contacts_survive:
            fields["contacts"] = read_contacts(sent.get("contacts"))
        if sent.get("customAttributes") is not None:
            fields["custom_attributes"] = _custom_attributes(sent["customAttributes"])
        if is_new and sent.get("labels"):
            fields["labels"] = checked_labels(a_list(sent["labels"], "labels", str))
        if is_new and sent.get("classifications"):
            if any(
                classification.get("typeName") not in store.schema.definitions
                for classification in a_list(sent["classifications"], "classifications")
            ):
                raise crash()
            fields["classifications"] = read_classifications(store.schema, sent["classifications"])
        if is_new or self._behavior != "ignore":
            held = None if self._behavior == "replace" else entity.business_attributes
            fields["business_attributes"] = merged_business_attributes(
                store.schema, entity.type_name, held, sent.get("businessAttributes")
            )
        return {name: value for name, value in fields.items() if value != getattr(entity, name)}

    def _new_attributes(self, draft: EntityDraft, entity: StoredEntity, is_new: bool) -> Json:
        schema, quirks = self._store.schema, self._store.quirks
        sent = draft.attributes if quirks.null_clears else _without_nulls(draft.attributes)
        if not (is_new or self._partial or quirks.omitted_attributes_survive):
            sent = sent | dict.fromkeys(draft.type.attributes.keys() - draft.attributes.keys())
        attributes = dict(entity.attributes)
        for name, value in sent.items():
            declared = draft.type.attributes[name]
            if value is None:
                value = default_value(schema, declared)
            if not same_value(declared, attributes.get(name), value):
                attributes[name] = value
        return _without_nulls(attributes)

    def _apply(self, draft: EntityDraft, entity: StoredEntity, wanted: dict[str, Members]) -> None:
        self._store.update(entity, **self._new_fields(draft, entity))
        whole = [entity.attributes, entity.custom_attributes, entity.business_attributes]
        check_size(whole, MAX_ASSET_BYTES, entity.qualified_name)
        if self._collection:
            self._store.move(entity, self._collection)
        for name, members in wanted.items():
            self._replace_links(entity, name, members)

    def _replace_links(self, entity: StoredEntity, name: str, members: Members) -> None:
        store = self._store
        kept = {store.link_between(entity, end, other) for end, other in members}
        for old, other in entity.live_links(name):
            if old not in kept:
                store.unlink(old)
                if old.end.cascades and old.first is entity:
                    self._dropped.append((other, old.end.other_name))
        for (end, other), sent in members.items():
            if link := store.link_between(entity, end, other):
                store.update_link(link, link_attributes(store.schema, end.relationship, link.attributes, sent))
                continue
            limit = store.quirks.max_children
            is_child = store.schema.definitions[end.relationship]["endDef1"]["isContainer"] and not end.is_first
            if is_child and limit is not None and len(other.live_links(end.other_name)) >= limit:
                raise invalid(f"{other.qualified_name} already has {limit} child objects")
            if not end.other_is_set:
                for displaced, _ in other.live_links(end.other_name):
                    store.unlink(displaced)
            store.link(entity, end, other, link_attributes(store.schema, end.relationship, {}, sent))


def _without_nulls(values: Json) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def _custom_attributes(sent: Any) -> Json | None:
    values = an_object(sent, "customAttributes")
    for name, value in values.items():
        if not isinstance(value, str):
            raise invalid("the values of customAttributes must be strings")
        check_size(name, MAX_VALUE_BYTES, "the name of a custom attribute")
        check_size(value, MAX_VALUE_BYTES, f"the custom attribute {name}")
    return dict(values) or None
