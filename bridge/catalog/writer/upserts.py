"""Writes changes in batches, reading and diffing again whenever an entity has moved on.

Several threads share one `Upserts`. No two hold the same asset, and each step on what they share is atomic.
"""

from collections.abc import Callable, Sequence

from bridge.catalog.entities import Entities
from bridge.catalog.http import CatalogError
from bridge.catalog.writer.batches import Batch, creations, pack, updates
from bridge.catalog.writer.dispatch import dispatch
from bridge.catalog.writer.marks import call_steps
from bridge.catalog.writer.payload import entity_json
from bridge.model.errors import BridgeError, Rejected, SyncWarning
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.planning.change import Change, Differ

_CONFLICTS = (404, 409, 412)
_REJECTIONS = (400, 413, *_CONFLICTS)
_OVERLOADS = (None, 408, 500, 502, 504)
"""What a batch that is too large, or holds an entity that crashes the server, may be answered with."""
_REREADS = 6
_REGROWTH = 50
"""After so many good requests in a row, a batch size that was halved doubles again."""
_MAX_REJECTED = 100
"""So many single entities refused means that the cause is not in the entities."""


class Upserts:
    def __init__(self, entities: Entities, differ: Differ, outcome: Outcome, batch_size: int) -> None:
        self._entities = entities
        self._differ = differ.knowing(outcome.created)
        self._outcome = outcome
        self._batch_size = self._full_size = batch_size
        self._streak = 0
        # The extra ones make the next request ready while the others wait for their replies.
        self._workers = entities.http.concurrency * 5 // 4
        self._touched: set[str] = set()
        self._unsure: dict[AssetId, Change] = {}
        self._refusals: dict[AssetId, str] = {}
        self._blank: str | None = None
        self._rejected = 0
        self._overloaded_singles = 0
        self.written: set[str] = set()

    def run(
        self, changes: Sequence[Change], advance: Callable[[], None] = lambda: None, *, reread: bool = False
    ) -> None:
        if reread:
            self._touched.update(change.entity.guid for change in changes if change.entity)
        self._dispatch(changes, self._send_current, advance)
        # These are checked: a link within a cycle had to wait for its target, a removed mark must still be
        # forgotten, and whether null clears a value is unverified.
        self._blank = ""
        for passes_left in range(_REREADS, -1, -1):
            unsure, self._unsure = list(self._unsure.values()), {}
            left = self._refreshed(unsure, unsure)
            if passes_left:
                left = [change for change in left if not (self._outcome.failed and change.awaits)]
                self._dispatch(left, self._send, advance)
            else:
                for change in left:
                    self._fail(
                        change, self._refusals.get(change.asset.id, "The catalog does not keep what was written.")
                    )

    def _dispatch(self, changes: Sequence[Change], send: Callable[[Batch], None], advance: Callable[[], None]) -> None:
        for batches in (creations, updates):
            dispatch(batches(changes, self._full_size), self._entities.http.or_abandon(send), self._workers, advance)

    def _send_current(self, batch: Batch) -> None:
        """Reads again first what may be outdated.

        Linking to an entity may give it a new version, and a read is cheaper than a refused write. A call on
        marks carries no version, and on Atlas nothing does.
        """
        blind = not self._entities.http.capabilities.has_versions
        outdated = [c for c in batch if c.entity and (blind or c.entity.guid in self._touched or not c.needs_upsert)]
        self._send(self._refreshed(batch, outdated))

    def _send(self, changes: Sequence[Change], rereads: int = _REREADS) -> None:
        for packed in pack(changes, self._batch_size):
            batch = self._with_parents(packed)
            try:
                guids = self._upsert([change for change in batch if change.needs_upsert])
            except CatalogError as error:
                self._recover(batch, error, rereads)
                continue
            for change in batch:
                if change.calls and change.entity:
                    self._call(change, change.entity.guid)
                if change.calls or None in change.attributes.values() or not change.awaits <= guids.keys():
                    self._unsure[change.asset.id] = change

    def _recover(self, batch: list[Change], error: CatalogError, rereads: int) -> None:
        status, collection = error.http_status, batch[0].collection
        if status not in (*_REJECTIONS, *_OVERLOADS):
            raise error
        if status in _REJECTIONS and collection and collection in error.cause and "collection" in error.cause.lower():
            advice = "Give an existing collection's id; a friendly name needs the Collection Admin role"
            raise Rejected("unknown_collection", f"Purview said: {error.cause}. {advice}.") from None
        if status in _OVERLOADS or (status in _CONFLICTS and rereads):
            # In an outage this read fails too, and ends the sync.
            fresh = self._refreshed(batch, batch)
            # A 404 that a fresh read does not explain is the catalog's word for a bad entity.
            if rereads and (fresh != batch or status in (409, 412)):
                self._send(fresh, rereads - 1)
                return
        if len(batch) > 1:
            # A request is one transaction, so halving it lets everything but the culprit through.
            half = (len(batch) + 1) // 2
            rejected = self._rejected
            if status in (408, 413, 504, None):
                self._shrink(half)
            self._send(batch[:half])
            self._send(batch[half:])
            if status == 400 and rejected == self._rejected:
                self._shrink(half)  # No entity was to blame, so its size was.
            return
        self._fail(batch[0], error.message)
        self._rejected += 1
        self._overloaded_singles += status in _OVERLOADS
        if self._rejected >= _MAX_REJECTED or self._overloaded_singles >= 3:
            raise error

    def _shrink(self, size: int) -> None:
        self._batch_size, self._streak = min(self._batch_size, size), 0

    def _fail(self, change: Change, reason: str) -> None:
        name = change.asset.id.qualified(self._entities.prefix)
        self._outcome.failed.append(name)
        self._outcome.warnings.append(SyncWarning("asset_rejected", name, reason))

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

    def _upsert(self, batch: Sequence[Change]) -> dict[AssetId, str]:
        """Returns the assets that the batch could link to."""
        created = self._outcome.created
        own = {c.asset.id: c.entity.guid if c.entity else f"-{number}" for number, c in enumerate(batch, start=1)}
        guids = own | {one: created[one] for change in batch for one in change.awaits if one in created}
        if not batch:
            return guids
        metamodel, capabilities = self._entities.metamodel, self._entities.http.capabilities
        bodies = [entity_json(one, own[one.asset.id], guids, metamodel, capabilities, self._blank) for one in batch]
        reply = self._entities.upsert(bodies, batch[0].collection)
        self._overloaded_singles, self._streak = 0, self._streak + 1
        if self._streak >= _REGROWTH:
            self._batch_size, self._streak = min(self._full_size, 2 * self._batch_size), 0

        mutated = {one["guid"] for group in (reply.get("mutatedEntities") or {}).values() for one in group}
        self._touched |= mutated
        # An update of an entity that was softly deleted meanwhile is accepted, and does nothing.
        self._unsure |= {one.asset.id: one for one in batch if one.entity and one.entity.guid not in mutated}
        assigned, unassigned = reply.get("guidAssignments") or {}, []
        for change in batch:
            if guid := assigned.get(own[change.asset.id], change.entity and change.entity.guid):
                self._done(change, guid)
            else:
                unassigned.append(change)
        # Every key of the reply is optional.
        if lost := [change for change in self._refreshed(unassigned, unassigned) if not change.entity]:
            name = lost[0].asset.id.qualified(self._entities.prefix)
            raise BridgeError(
                "catalog_failed", f"The catalog accepted {name} but does not hold it. Run the sync again."
            )
        return guids

    def _call(self, change: Change, guid: str) -> None:
        try:
            call_steps(self._entities.http, guid, change.calls)
            self._done(change, guid)
        except CatalogError as error:
            if error.http_status not in _REJECTIONS:
                raise
            # "Already there" after a lost reply is a refusal too. The next read shows which it was.
            self._refusals[change.asset.id] = error.message

    def _done(self, change: Change, guid: str) -> None:
        self.written.add(guid)
        if change.entity is None:
            self._outcome.created[change.asset.id] = guid
        elif not change.is_visible:
            self._outcome.caches_written = True
        elif change.asset.id not in self._outcome.created:
            self._outcome.updated.add(change.asset.id.folded)

    def _refreshed(self, changes: Sequence[Change], outdated: Sequence[Change]) -> list[Change]:
        """The changes, with the outdated ones worked out again from what the catalog holds now."""
        if not outdated:
            return list(changes)
        entities = self._entities
        by_guid = {
            one.guid: one for one in entities.ours(entities.by_guid(c.entity.guid for c in outdated if c.entity))
        }
        by_name = {
            one.id.folded: one for one in entities.ours(entities.by_name(c.asset.id for c in outdated if not c.entity))
        }
        current = {
            c.asset.id: by_guid.get(c.entity.guid) if c.entity else by_name.get(c.asset.id.folded) for c in outdated
        }
        for change in outdated:
            # It is there after all: a write whose reply was lost, or another sync's.
            if not change.entity and (entity := current[change.asset.id]):
                self._done(change, entity.guid)
        fresh = []
        for change in changes:
            entity = current.get(change.asset.id)
            if change.asset.id not in current:
                fresh.append(change)
            elif (entity or change.asset.marks) and (revised := self._differ.change(change.asset, entity)):
                fresh.append(revised)
            elif entity:
                self._done(change, entity.guid)
        return fresh
