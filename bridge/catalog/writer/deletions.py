"""Deletes entities, each only after it has been read again and archived."""

import threading
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from bridge.catalog.archiving import for_archive, from_archive, read_drawn_lineage
from bridge.catalog.entities import Detail, Entities, url_sized
from bridge.catalog.http import CatalogError
from bridge.catalog.writer import calls
from bridge.catalog.writer.steps import StepWriter
from bridge.model.asset import KEPT_BY
from bridge.model.curation import Relation
from bridge.model.entity import ArchiveCopy, Document, Entity
from bridge.model.errors import BridgeError
from bridge.model.estate import fold
from bridge.model.outcome import Outcome
from bridge.planning.plan import Plan
from bridge.runtime.parallel import in_parallel


class Store(Protocol):
    def store(self, copies: list[ArchiveCopy], *, deleting: bool) -> None:
        """Archives them durably, or raises."""

    def confirm(self, guids: Iterable[str], *, deleted: bool) -> None:
        """Notes whether the catalog did delete them."""

    def pending(self, guids: Collection[str]) -> dict[str, list[Document]]:
        """The copies, oldest first, that runs took of these entities without getting to delete anything."""

    def take_over(self, guids: Collection[str]) -> None:
        """Makes the latest pending copy of each entity this run's own."""

    def postpone(self, guids: Collection[str]) -> None:
        """Makes this run's copies of these entities pending, even though it has deleted others."""


class Deletions:
    def __init__(self, entities: Entities, plan: Plan, store: Store, outcome: Outcome) -> None:
        self._entities = entities
        self._plan = plan
        self._store = store
        self._outcome = outcome
        self._storing = threading.Lock()
        self._drawn_lineage: dict[str, list[Relation]] = {}

    def prepare(self) -> None:
        """Runs before any write, as the writes unlink these entities. A failing archive then stops the run early.

        A blocked deletion may be tried every night. So an earlier copy is used again, unless it lacks a link.
        """
        self._drawn_lineage = read_drawn_lineage(self._entities, self._plan.deletions)
        guids = [entity.guid for entity in self._plan.deletions]
        pending, unchanged = self._store.pending(guids), set()
        for read in in_parallel(
            lambda group: list(self._entities.documents(group)), url_sized(guids), self._entities.http.concurrency
        ):
            copies = {entity.guid: self._copy(entity, document) for entity, document in read}
            unchanged |= {
                guid for guid, copy in copies.items() if guid in pending and not self._adds_links(copy, pending[guid])
            }
            self._store.store([copies[guid] for guid in copies if guid not in unchanged], deleting=False)
        self._store.take_over(unchanged)

    def postpone(self, held_back: Iterable[Entity]) -> None:
        """Leaves them to a later run, so that restoring that run does not also undo this one's other databases.

        If this run has deleted part of a database, the two runs stay tied, and are restored together.
        """
        if begun := {fold(entity.id.database) for entity in self._outcome.deleted}:
            self._store.postpone([entity.guid for entity in held_back if fold(entity.id.database) not in begun])

    def delete(self, batch: Sequence[Entity]) -> None:
        planned = {entity.guid: entity for entity in batch}
        for guids in url_sized(planned):
            going = []
            for current, document in self._entities.documents(guids):
                if planned[current.guid].id.is_ours and not _is_deletable(current):
                    continue
                if reason := self._plan.reason_to_spare(current):
                    self._outcome.spared.append((planned[current.guid], reason))
                else:
                    going.append(self._copy(current, document))
            copies = going + self._contents([copy.entity for copy in going])
            with self._storing:
                self._store.store(copies, deleting=True)
            self._delete([copy.entity.guid for copy in going], [copy.entity.guid for copy in copies])
            self._outcome.deleted += [planned[copy.entity.guid] for copy in going]

    def _copy(self, entity: Entity, document: Document) -> ArchiveCopy:
        drawn = self._drawn_lineage.get(entity.guid, [])
        return ArchiveCopy(entity, for_archive(entity, document, drawn), bool(drawn) or self._plan.is_curated(entity))

    def _adds_links(self, copy: ArchiveCopy, earlier: list[Document]) -> bool:
        before = from_archive(self._entities, earlier)
        return _all_links(from_archive(self._entities, [*earlier, copy.document])) != _all_links(before)

    def _contents(self, containers: Sequence[Entity]) -> list[ArchiveCopy]:
        """The catalog deletes a view's columns along with it, so a column that the view has gained is archived too.

        A view that was taken over may also hold old columns with no twin. Those are unlinked, so that they stay.
        """
        links = {
            str(link.target): (entity, link)
            for entity in containers
            for link in entity.relations
            if _is_part(entity, link)
        }
        copies = []
        for part, document in self._entities.documents(links):
            if _is_deletable(part):
                copies.append(self._copy(part, document))
            else:
                container, link = links[part.guid]
                StepWriter(self._entities).unlink(container.guid, link)
        return copies + self._contents([copy.entity for copy in copies]) if copies else []

    def _delete(self, guids: list[str], archived: Collection[str]) -> None:
        """Without a clear answer from the catalog, the archived entities stay in doubt."""
        try:
            self._delete_living(guids)
        except BridgeError:
            if not self._entities.http.in_doubt:
                self._store.confirm(archived, deleted=False)
            raise
        self._store.confirm(archived, deleted=True)

    def _delete_living(self, guids: list[str], attempts: int = 4) -> None:
        try:
            if guids:
                self._entities.http.write(calls.delete(guids))
        except CatalogError as error:
            if error.http_status != 404 or attempts == 1:
                raise
            # Some are gone already, perhaps by an attempt whose reply was lost.
            self._delete_living([entity.guid for entity in self._entities.by_guid(guids, Detail.BARE)], attempts - 1)


def _all_links(entity: Entity) -> object:
    """All that a restore takes from the copies before the last one."""
    targets = {(end, guid) for end, guids in entity.links.items() for guid in guids}
    return targets, {link.mark: (link, link.is_declared) for link in entity.relations}


def _is_deletable(entity: Entity) -> bool:
    return entity.id.is_ours and KEPT_BY not in entity.attributes


def _is_part(entity: Entity, link: Relation) -> bool:
    end = entity.id.kind.ends.get(link.end) if entity.id.is_ours else None
    return end is not None and end.relationship.category == "COMPOSITION" and not end.is_written_here
