"""Writes changes in batches, reading and diffing again whenever an entity has moved on."""

from collections.abc import Callable, Sequence

from bridge.assets.names import AssetId
from bridge.catalog.batches import in_order, pack
from bridge.catalog.entities import BULK, Entities
from bridge.catalog.http import API_VERSION, CatalogError
from bridge.catalog.payload import entity_json
from bridge.errors import BridgeError, Rejected, SyncWarning
from bridge.outcome import Outcome
from bridge.plan.change import Change, Differ

_CONFLICTS = (404, 409, 412)
_REJECTIONS = (400, 413, *_CONFLICTS)
_REREADS = 3
_MAX_REJECTED = 100
"""So many single entities refused means that the cause is not in the entities."""


class Upserts:
    def __init__(self, entities: Entities, differ: Differ, outcome: Outcome, batch_size: int) -> None:
        self._entities = entities
        self._differ = differ.knowing(outcome.created)
        self._outcome = outcome
        self._batch_size = batch_size
        self._touched: set[str] = set()
        self._unsure: list[Change] = []
        self._blank: str | None = None
        self._rejected = 0
        self.written: set[str] = set()

    def run(self, changes: Sequence[Change], advance: Callable[[], None]) -> None:
        for batch in pack(in_order(changes), self._batch_size):
            # Linking to an entity may give it a new version. Reading it again is cheaper than a refused write.
            self._send(
                self._refreshed(batch, lambda change: bool(change.entity and change.entity.guid in self._touched))
            )
            advance()
        # A link within a cycle had to wait for its target, and whether null clears a value is unverified.
        unsure, self._blank = self._unsure, ""
        self._unsure = []
        self._send(self._refreshed(unsure, lambda change: True))

    def _send(self, changes: Sequence[Change], rereads: int = _REREADS) -> None:
        for batch in pack(changes, self._batch_size):
            batch = self._with_parents(batch)
            try:
                if batch:
                    self._upsert(batch)
            except CatalogError as error:
                if error.http_status not in _REJECTIONS:
                    raise
                if (
                    (collection := batch[0].collection)
                    and f" {collection}" in error.cause
                    and "ollection" in error.cause
                ):
                    advice = "Give an existing collection's id; a friendly name needs the Collection Admin role"
                    raise Rejected("unknown_collection", f"Purview said: {error.cause}. {advice}.") from None
                if error.http_status in _CONFLICTS and rereads:
                    fresh = self._refreshed(batch, lambda change: True)
                    # A 404 that a fresh read does not explain is the catalog's word for a bad entity.
                    if error.http_status != 404 or fresh != batch:
                        self._send(fresh, rereads - 1)
                        continue
                self._isolate(batch, error)

    def _isolate(self, batch: Sequence[Change], error: CatalogError) -> None:
        """A request is one transaction, so halving it lets everything but the culprit through."""
        if len(batch) > 1:
            self._send(batch[: len(batch) // 2], rereads=1)
            self._send(batch[len(batch) // 2 :], rereads=1)
            return
        name = batch[0].asset.id.qualified(self._entities.prefix)
        self._outcome.failed.append(name)
        self._outcome.warnings.append(SyncWarning("asset_rejected", name, error.message))
        self._rejected += 1
        if self._rejected >= _MAX_REJECTED:
            raise error

    def _with_parents(self, batch: Sequence[Change]) -> list[Change]:
        """Fails each change whose parent could not be created."""
        kept: dict[AssetId, Change] = {}
        for change in batch:
            parent = change.parent
            if isinstance(parent, AssetId) and parent not in self._outcome.created and parent not in kept:
                self._outcome.failed.append(change.asset.id.qualified(self._entities.prefix))
            else:
                kept[change.asset.id] = change
        return list(kept.values())

    def _upsert(self, batch: Sequence[Change]) -> None:
        created = self._outcome.created
        own = {c.asset.id: c.entity.guid if c.entity else f"-{number}" for number, c in enumerate(batch, start=1)}
        guids = own | {one: created[one] for change in batch for one in change.awaits if one in created}
        metamodel, collection = self._entities.metamodel, batch[0].collection
        body = [entity_json(change, own[change.asset.id], guids, metamodel, self._blank) for change in batch]
        query = [API_VERSION, *([("collectionId", collection)] if collection else [])]
        reply = self._entities.http.call("POST", BULK, query, {"entities": body})

        headers = [header for group in (reply.get("mutatedEntities") or {}).values() for header in group]
        self._touched.update(header["guid"] for header in headers)
        assigned = reply.get("guidAssignments") or {}
        unassigned = []
        for change in batch:
            guid = assigned.get(own[change.asset.id], change.entity and change.entity.guid)
            if guid:
                self._done(change, guid)
            else:
                unassigned.append(change)
            if None in change.attributes.values() or not change.awaits <= guids.keys():
                self._unsure.append(change)
        # Every key of the reply is optional.
        if lost := [change for change in self._refreshed(unassigned, lambda change: True) if not change.entity]:
            name = lost[0].asset.id.qualified(self._entities.prefix)
            raise BridgeError("catalog_failed", f"Purview accepted {name} but does not hold it. Run the sync again.")

    def _done(self, change: Change, guid: str) -> None:
        self.written.add(guid)
        if change.entity is None:
            self._outcome.created[change.asset.id] = guid
        elif change.asset.id not in self._outcome.created:
            self._outcome.updated.add(change.asset.id.folded)

    def _refreshed(self, changes: Sequence[Change], outdated: Callable[[Change], bool]) -> list[Change]:
        """The changes, with the outdated ones worked out again from what the catalog holds now."""
        entities, stale = self._entities, list(filter(outdated, changes))
        by_guid = entities.by_guid(change.entity.guid for change in stale if change.entity)
        by_name = entities.by_name(change.asset.id for change in stale if not change.entity)
        current = {entity.id.folded: entity for entity in entities.ours([*by_guid, *by_name])}
        for change in stale:
            # It is there after all: a write whose reply was lost, or another sync's.
            if not change.entity and (entity := current.get(change.asset.id.folded)):
                self._done(change, entity.guid)
        fresh, stale_ids = [], {change.asset.id for change in stale}
        for change in changes:
            entity = current.get(change.asset.id.folded)
            if change.asset.id not in stale_ids:
                fresh.append(change)
            elif revised := self._differ.change(change.asset, entity):
                fresh.append(revised)
            elif entity:
                self._done(change, entity.guid)
        return fresh
