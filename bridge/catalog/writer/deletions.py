"""Deletes entities, each only after it has been read again and archived."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from bridge.catalog.curation import is_curated, relations, stewards_attributes
from bridge.catalog.entities import BULK, Entities, url_sized
from bridge.catalog.http import CatalogError, Json
from bridge.catalog.relationships import Relationships
from bridge.model.asset import KEPT_BY
from bridge.model.errors import BridgeError, SyncWarning
from bridge.model.outcome import Outcome, Snapshot
from bridge.model.redaction import clean_stored_attributes
from bridge.planning.existing import Entity
from bridge.planning.marks import stewards_marks
from bridge.runtime.parallel import in_parallel


class Store(Protocol):
    def store(self, snapshots: list[Snapshot], *, deleting: bool) -> None:
        """Archives them durably, or raises."""

    def confirm(self, guids: Iterable[str], *, deleted: bool) -> None:
        """Notes whether the catalog did delete them."""


def delete_archived(entities: Entities, store: Store, guids: list[str], along: Iterable[str] = ()) -> None:
    """`along` are archived entities that the catalog deletes with these. Without a clear answer, all stay in doubt."""
    try:
        delete_entities(entities, guids)
    except BridgeError:
        if not entities.http.in_doubt:
            store.confirm({*guids, *along}, deleted=False)
        raise
    store.confirm({*guids, *along}, deleted=True)


def delete_entities(entities: Entities, guids: list[str]) -> None:
    """One call, so `guids` must fit in a URL."""
    for attempts_left in range(3, -1, -1):
        try:
            if guids:
                entities.http.call("DELETE", BULK, [("guid", guid) for guid in guids], operations=len(guids))
            return
        except CatalogError as error:
            if error.http_status != 404 or not attempts_left:
                raise
        # Some are gone already, perhaps by an attempt whose reply was lost.
        guids = [raw["guid"] for raw in entities.by_guid(guids, links=False)]


class Deletions:
    def __init__(self, entities: Entities, store: Store, outcome: Outcome) -> None:
        self._entities = entities
        self._store = store
        self._outcome = outcome
        self._storing = threading.Lock()

    def prepare(self, planned: Sequence[Entity]) -> None:
        """Before the sync writes anything: it will unlink these, and an archive that fails should stop it early."""
        groups = url_sized(entity.guid for entity in planned)
        for read in in_parallel(lambda guids: list(self._read(guids)), groups, self._entities.http.concurrency):
            self._store.store([snapshot for snapshot, _ in read], deleting=False)

    def delete(self, batch: Sequence[Entity], stale: set[str]) -> None:
        planned = {entity.guid: entity for entity in batch}
        for guids in url_sized(planned):
            current = {}
            for snapshot, entity in self._read(guids):
                if entity.guid in stale and self._was_edited(planned[entity.guid], entity):
                    message = "Someone curated it or drew lineage through it during the sync, so it is not tidied away."
                    self._outcome.warnings.append(SyncWarning("process_kept", entity.qualified_name, message))
                else:
                    current[entity.guid] = snapshot
            with self._storing:
                self._store.store(list(current.values()), deleting=True)
            # One that could not be read again is gone already, or could not be archived.
            archived = [guid for guid in guids if guid in current]
            self._spare_strangers(current.values())
            delete_archived(self._entities, self._store, archived, along=current)
            self._outcome.deleted += [planned[guid] for guid in archived]

    def _read(self, guids: Sequence[str]) -> Iterator[tuple[Snapshot, Entity]]:
        """With any column that a view has gained, which would be deleted with it."""
        entities = self._entities
        found = {raw["guid"]: raw for raw in entities.by_guid(guids)}
        columns = [guid for view in entities.ours(found.values()) for guid in view.links.get("columns", ())]
        found |= {raw["guid"]: raw for raw in entities.by_guid(guid for guid in columns if guid not in found)}
        wanted = {*guids, *columns}
        for entity in self._deletable(raw for guid, raw in found.items() if guid in wanted):
            raw = found[entity.guid]
            # A sync deletes an asset without first cleaning what an earlier release wrote to it.
            attributes = raw["attributes"] | clean_stored_attributes(entity.id.kind, raw["attributes"])
            yield Snapshot(raw | {"attributes": attributes}, is_curated(raw, entity, entities.metamodel)), entity

    def _deletable(self, raws: Iterable[Json]) -> Iterator[Entity]:
        return (entity for entity in self._entities.ours(raws) if KEPT_BY not in entity.attributes)

    def _spare_strangers(self, snapshots: Iterable[Snapshot]) -> None:
        """A view that was taken over may hold old columns with no twin, which would be deleted along with it."""
        entities = self._entities
        columns = [
            (raw["guid"], link) for raw, _ in snapshots for link in relations(raw) if link.attribute == "columns"
        ]
        found = list(entities.by_guid((link.reference["guid"] for _, link in columns), links=False))
        strangers = {raw["guid"] for raw in found} - {entity.guid for entity in self._deletable(found)}
        for guid, link in columns:
            if link.reference["guid"] in strangers:
                Relationships(entities.http).remove(guid, link)

    def _was_edited(self, planned: Entity, current: Entity) -> bool:
        before, now = (
            (stewards_marks(one), stewards_attributes(one, self._entities.metamodel)) for one in (planned, current)
        )
        gained = (set(current.links.get(end, ())) - set(planned.links.get(end, ())) for end in ("inputs", "outputs"))
        return before != now or any(gained)
