"""The entities and their relationships, with indexes and an undo log. The caller does the locking."""

import itertools
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from .account import Collections
from .calls import Json, atlas_error, crash, invalid
from .index import SearchIndex
from .names import normalized
from .quirks import Quirks
from .records import CallEffects, StoredEntity, StoredLink
from .schema import RelationshipEnd, Schema

_ABSENT: Any = object()


class EntityStore:
    def __init__(self, schema: Schema, collections: Collections, quirks: Quirks) -> None:
        self.schema = schema
        self.collections = collections
        self.quirks = quirks
        self.entities: dict[str, StoredEntity] = {}
        self.links: dict[str, StoredLink] = {}
        self.index = SearchIndex()
        self.changes = CallEffects()
        # Keyed by the case-folded name, so that the quirk about case can be switched at any time.
        self._named: dict[str, tuple[StoredEntity, ...]] = {}
        self._active_links: dict[tuple[str, StoredEntity, StoredEntity], StoredLink] = {}
        self._undo: list[tuple[Any, Any, Any]] = []
        self._serials = itertools.count()
        self._now = 0

    def copy_from(self, source: "EntityStore") -> None:
        """Replaces the types and the content. The stores share only values that are never edited."""
        entities = {entity: replace(entity) for entity in source.entities.values()}
        links = {
            link: replace(link, first=entities[link.first], second=entities[link.second])
            for link in source.links.values()
        }
        for original, entity in entities.items():
            entity.links = {
                attribute: {links[link]: entities[other] for link, other in linked.items()}
                for attribute, linked in original.links.items()
            }
        self.schema = source.schema
        self.entities = {entity.guid: entity for entity in entities.values()}
        self.links = {link.guid: link for link in links.values()}
        self._named = {name: tuple(entities[entity] for entity in named) for name, named in source._named.items()}
        self._active_links = {
            (relationship, entities[first], entities[second]): links[link]
            for (relationship, first, second), link in source._active_links.items()
        }
        self._serials = itertools.count(next(source._serials))
        self.index = SearchIndex()
        self.index.submit(self.entities.values())
        self.index.catch_up(0)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._now = int(time.time() * 1000)
        try:
            yield
        except BaseException:
            for holder, key, value in reversed(self._undo):
                _write(holder, key, value)
            raise
        else:
            changes = self.changes
            self.index.submit(changes.created | changes.updated | changes.neighbours | changes.deleted)
            self.index.catch_up(self.quirks.search_lag_seconds)
        finally:
            self._undo, self.changes = [], CallEffects()

    def _set(self, holder: StoredEntity | StoredLink | dict[Any, Any], key: Any, value: Any) -> None:
        """Every change goes through here, to be undone if the call fails."""
        old = holder.get(key, _ABSENT) if isinstance(holder, dict) else getattr(holder, key)
        self._undo.append((holder, key, old))
        _write(holder, key, value)

    def active(self, guid: str) -> StoredEntity | None:
        entity = self.entities.get(guid)
        return entity if entity and entity.is_active else None

    def require(self, guid: str) -> StoredEntity:
        if entity := self.active(guid):
            return entity
        raise atlas_error("404-005", f"there is no entity with the guid {guid}")

    def named(self, type_name: str, name: str) -> StoredEntity | None:
        """The active entity of this type, or else of a subtype, that is stored under this name."""
        matches = [
            entity
            for entity in self._named.get(name.casefold(), ())
            if self.schema.is_a(entity.type_name, type_name)
            and (self.quirks.names_ignore_case or entity.qualified_name == name)
        ]
        return min(matches, key=lambda e: (e.type_name != type_name, e.qualified_name != name), default=None)

    def look_up(self, type_name: str, name: str) -> StoredEntity | None:
        """Like `named`, but for a name that a client gives in a read or a reference."""
        self.schema.entity_type(type_name)
        if self.quirks.lookups_are_normalized:
            return self.named(type_name, name) or self.named(type_name, normalized(type_name, name))
        return self.named(type_name, name)

    def types_in_use(self) -> set[str]:
        used = {link.end.relationship for link in self.links.values()}
        for entity in self.entities.values():
            used.update([entity.type_name], entity.classifications or (), entity.business_attributes or ())
        return used

    def create(self, type_name: str, attributes: Json, collection: str) -> StoredEntity:
        guid, serial = str(uuid.uuid4()), next(self._serials)
        entity = StoredEntity(guid, type_name, serial, attributes, collection, self._now, self._now)
        self._set(self.entities, guid, entity)
        self._claim_name(entity)
        self.changes.created[entity] = None
        self.changes.stamped.add(entity)
        return entity

    def update(self, entity: StoredEntity, **fields: Any) -> None:
        renamed = "attributes" in fields and (fields["attributes"].get("qualifiedName", "") != entity.qualified_name)
        if renamed:
            self._release_name(entity)
        for name, value in fields.items():
            self._set(entity, name, value)
        if renamed:
            self._claim_name(entity)
        self.changes.updated[entity] = None
        self._stamp(entity)

    def move(self, entity: StoredEntity, collection: str) -> None:
        if entity.collection != collection:
            self.update(entity, collection=collection)
            if self.quirks.columns_follow_move:
                for child in self.children(entity):
                    self.move(child, collection)

    def children(self, entity: StoredEntity) -> list[StoredEntity]:
        """The active entities that this one owns directly."""
        ends = self.schema.entity_types[entity.type_name].ends
        owning = [name for name in entity.links if any(end.cascades for end in ends.get(name, ()))]
        links = (link for name in owning for link, _ in entity.live_links(name))
        return [link.second for link in links if link.end.cascades and link.first is entity]

    def delete(self, entity: StoredEntity) -> None:
        if not entity.is_active:
            return
        children = self.children(entity)
        if children and not self.quirks.delete_cascades:
            raise invalid(f"{entity.qualified_name} cannot be deleted while it has children")
        self._set(entity, "is_active", False)
        self._release_name(entity)
        self.changes.deleted[entity] = None
        for child in children:
            self.delete(child)
        soft = self.quirks.soft_delete
        for link in {link: None for links in entity.links.values() for link in links}:
            # Atlas leaves a deleted entity's outgoing edges ACTIVE, unless an attribute declares them.
            if not soft or link.second is entity or link.end.has_legacy_end:
                self.unlink(link, quietly=link.end.has_legacy_end)
        if not soft:
            self._set(self.entities, entity.guid, _ABSENT)

    def link_between(self, entity: StoredEntity, end: RelationshipEnd, other: StoredEntity) -> StoredLink | None:
        first, second = (entity, other) if end.is_first else (other, entity)
        return self._active_links.get((end.relationship, first, second))

    def link(self, entity: StoredEntity, end: RelationshipEnd, other: StoredEntity, attributes: Json) -> StoredLink:
        first, second = (entity, other) if end.is_first else (other, entity)
        forward = self.schema.relationships[end.relationship][0]
        guid, serial = str(uuid.uuid4()), next(self._serials)
        link = StoredLink(guid, serial, forward, first, second, attributes, self._now, self._now)
        self._set(self.links, guid, link)
        self._set(self._active_links, (end.relationship, first, second), link)
        self._set(first.links.setdefault(forward.name, {}), link, second)
        self._set(second.links.setdefault(forward.other_name, {}), link, first)
        self._notify_ends(link)
        return link

    def update_link(self, link: StoredLink, attributes: Json) -> None:
        if link.attributes != attributes:
            self._set(link, "attributes", attributes)
            self._set(link, "revision", link.revision + 1)
            self._set(link, "updated", self._now)
            self._notify_ends(link)

    def unlink(self, link: StoredLink, *, quietly: bool = False) -> None:
        if link.is_active:
            self._set(link, "is_active", False)
            self._set(self._active_links, (link.end.relationship, link.first, link.second), _ABSENT)
            self._notify_ends(link, quietly=quietly)
        if not self.quirks.soft_delete:
            self._set(self.links, link.guid, _ABSENT)
            self._set(link.first.links[link.end.name], link, _ABSENT)
            self._set(link.second.links[link.end.other_name], link, _ABSENT)

    def _notify_ends(self, link: StoredLink, *, quietly: bool = False) -> None:
        """Records that both ends of the link changed. With `quietly`, the reply does not list them."""
        for entity in (link.first, link.second):
            if entity.is_active:
                if not quietly:
                    self.changes.neighbours[entity] = None
                if self.quirks.links_bump_neighbours:
                    self._stamp(entity)

    def _stamp(self, entity: StoredEntity) -> None:
        if entity not in self.changes.stamped:
            self.changes.stamped.add(entity)
            self._set(entity, "revision", entity.revision + 1)
            self._set(entity, "updated", self._now)

    def _claim_name(self, entity: StoredEntity) -> None:
        # A type outside the Referenceable hierarchy has no qualified name.
        if not (name := entity.qualified_name):
            return
        holder = self.named(entity.type_name, name)
        if holder and holder.type_name == entity.type_name:
            raise crash()
        self._set(self._named, name.casefold(), (*self._named.get(name.casefold(), ()), entity))

    def _release_name(self, entity: StoredEntity) -> None:
        key = entity.qualified_name.casefold()
        others = tuple(other for other in self._named.get(key, ()) if other is not entity)
        self._set(self._named, key, others or _ABSENT)


def _write(holder: Any, key: Any, value: Any) -> None:
    if not isinstance(holder, dict):
        setattr(holder, key, value)
    elif value is _ABSENT:
        holder.pop(key, None)
    else:
        holder[key] = value
