"""Deletes old assets whose twins have all their curation, through the archive."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence

from bridge.catalog.curation import PROCESS_ENDS, relations
from bridge.catalog.entities import Entities, url_sized
from bridge.catalog.http import Json
from bridge.catalog.old_assets import Old
from bridge.catalog.other_bridge import OLD_TYPES
from bridge.catalog.relationships import Relationships
from bridge.catalog.writer.deletions import Store, delete_archived
from bridge.model.names import AssetId
from bridge.model.outcome import Snapshot
from bridge.planning.adoption.matching import Matching
from metamodel import Kind

log = logging.getLogger(__name__)


class Retirement:
    def __init__(self, entities: Entities, relationships: Relationships, matching: Matching) -> None:
        self._entities, self._relationships = entities, relationships
        self._going = {match.old.guid: match.old for match in matching.matched if not match.in_place}
        self._others = [*matching.unmatched, *(old for old, _ in matching.ambiguous)]
        self.kept: list[tuple[Old, str]] = []
        self.retired: list[Old] = []

    def plan(self, is_carried: Callable[[Json], bool]) -> list[Old]:
        for old in [old for old in self._going.values() if not is_carried(old.raw)]:
            self._keep(old, "not all of its curation is on its twin")
        self._keep_containers()
        return list(self._going.values())

    def _keep(self, old: Old, reason: str) -> None:
        del self._going[old.guid]
        self.kept.append((old, reason))

    def _contents(self, raw: Json) -> Iterator[str]:
        """What a catalog may delete along with it, or refuse to leave behind."""
        for link in relations(raw):
            category = None if link.attribute in PROCESS_ENDS else self._relationships.containment(link)
            if category == "COMPOSITION" or (category and link.reference.get("typeName") in OLD_TYPES):
                yield link.reference["guid"]

    def _keep_containers(self) -> None:
        before = -1
        while before != len(self.kept):
            before = len(self.kept)
            staying = [
                old.id.folded
                for old in (*self._others, *(old for old, _ in self.kept))
                if old.id.kind is not Kind.PROCESS
            ]
            parents = {parent for one in staying for parent in (one.parent, AssetId(Kind.DATABASE, one.database))}
            for old in list(self._going.values()):
                if old.id.folded in parents or any(guid not in self._going for guid in self._contents(old.raw)):
                    self._keep(old, "it holds an asset that stays")

    def run(self, store: Store, is_carried: Callable[[Json], bool]) -> None:
        """All are archived first, with the links that the first deletions take from the later ones."""
        log.info("Retiring %d assets", len(self._going))
        for guids in url_sized(self._going):
            store.store([Snapshot(raw, curated=False) for raw in self._read(guids).values()], deleting=False)
        contents = {guid: set(self._contents(old.raw)) for guid, old in self._going.items()}
        while self._going:
            # A set's own isdisjoint would go through the whole of a dict.
            free = [old for guid, old in self._going.items() if self._going.keys().isdisjoint(contents[guid])]
            last = max((old.id.kind.rank for old in free), default=None)
            due = [old for old in free if old.id.kind.rank == last]
            for old in () if due else list(self._going.values()):
                self._keep(old, "it and another hold each other")
            for guids in url_sized(old.guid for old in due):
                self._delete(self._read(guids), guids, store, is_carried)
            self._keep_containers_of_kept(contents)

    def _keep_containers_of_kept(self, contents: Mapping[str, set[str]]) -> None:
        kept = {old.guid for old, _ in self.kept}
        while holders := [old for guid, old in self._going.items() if not contents[guid].isdisjoint(kept)]:
            for old in holders:
                self._keep(old, "it holds an asset that stays")
                kept.add(old.guid)

    def _read(self, guids: Sequence[str]) -> dict[str, Json]:
        return {raw["guid"]: raw for raw in self._entities.by_guid(guids) if raw["guid"] in guids}

    def _delete(
        self, current: dict[str, Json], guids: Sequence[str], store: Store, is_carried: Callable[[Json], bool]
    ) -> None:
        for guid, raw in list(current.items()):
            if any(self._contents(raw)) or not is_carried(raw):
                self._keep(self._going[guid], "it was changed during the run")
                del current[guid]
        store.store([Snapshot(raw, curated=False) for raw in current.values()], deleting=True)
        delete_archived(self._entities, store, list(current))
        gone = [self._going.pop(guid) for guid in guids if guid in self._going]
        self.retired += (old for old in gone if old.guid in current)
