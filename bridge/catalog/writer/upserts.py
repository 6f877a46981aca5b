"""Writes changes in batches, and reads and compares again whenever an entity has changed.

Several threads share one `Upserts`. No two hold the same asset, and the shared counters need not be exact.
"""

from collections.abc import Callable, Sequence, Set
from contextlib import suppress

from bridge.catalog.entities import Detail, Entities, fits_in_url
from bridge.catalog.http import CatalogError
from bridge.catalog.writer import calls
from bridge.catalog.writer.batches import Batch, creations, pack, updates
from bridge.catalog.writer.dispatch import dispatch
from bridge.catalog.writer.optional_parts import OptionalParts, Part, parts_in, with_terms_apart
from bridge.catalog.writer.payload import entity_json
from bridge.catalog.writer.refusals import Refusals, is_only_curation, with_marks_apart
from bridge.catalog.writer.steps import StepWriter, group_steps
from bridge.model.curation import MarkKind
from bridge.model.entity import Entity
from bridge.model.errors import BridgeError, Rejected, SyncWarning
from bridge.model.names import AssetId, type_name_of
from bridge.model.outcome import Outcome
from bridge.planning.change import Change, Differ

_CONFLICTS = (404, 409, 412)
_REJECTIONS = (400, 413, *_CONFLICTS)
_OVERLOADS = (None, 408, 500, 502, 504)
"""The answers to a batch that is too large, or that holds an entity which crashes the server."""
_READ_ONLY = (400, 403, 405)
_REREADS = 6
_REGROWTH = 50
"""After so many good requests in a row, a batch size that was halved doubles again."""
_MAX_REJECTED = 100
"""If so many elements are rejected, the cause is not in the elements. A view and its columns count as one."""
_NOT_KEPT = "The catalog does not keep what was written."


class UnknownCollection(Rejected):
    def __init__(self, collection: str, cause: str) -> None:
        advice = "Give an existing collection's id; a friendly name needs the Collection Admin role"
        super().__init__("unknown_collection", f"Purview said: {cause}. {advice}.")
        self.collection = collection


class _UpsertFailed(Exception):
    """Tells a failed upsert from a failure of the calls that follow it."""

    def __init__(self, error: CatalogError) -> None:
        self.error = error


class Upserts:
    def __init__(
        self, entities: Entities, differ: Differ, outcome: Outcome, batch_size: int, parts: OptionalParts
    ) -> None:
        self._entities = entities
        self._differ = differ.knowing(outcome.created)
        self._outcome = outcome
        self._steps = StepWriter(entities, parts)
        self._parts = parts
        self._refusals = Refusals(outcome, entities.prefix)
        self._batch_size = self._full_size = batch_size
        self._streak = 0
        # The extra workers make the next request ready while the others wait for their replies.
        self._workers = entities.http.concurrency * 5 // 4
        self._touched: set[str] = set()
        """The guids whose version may have changed since the plan read them."""
        self._unsure: dict[AssetId, Change] = {}
        """The changes that a fresh read must confirm."""
        self._last_errors: dict[AssetId, str] = {}
        self._clearing_value: str | None = None
        """What clears a value: null at first, and an empty text if that has not worked."""
        self._rejected = 0
        """The single entities that were rejected at first, whatever came of them."""
        self._failed_elements: set[tuple[str, str]] = set()
        self._overloaded_singles = 0
        self.written: set[str] = set()

    def run(self, changes: Sequence[Change], advance: Callable[[], None], *, reread: bool = False) -> None:
        if reread:
            self._touched.update(change.entity.guid for change in changes if change.entity)
        self._dispatch(changes, self._send_current, advance)
        # Some changes are checked: a link within a cycle had to wait for its target, a removed mark must still be
        # forgotten, and whether null clears a value is unverified.
        self._clearing_value = ""
        for _ in range(_REREADS):
            unfinished = [change for change in self._unfinished() if not (self._outcome.failed and change.awaits)]
            self._dispatch(unfinished, self._send, advance)
        for change in self._unfinished():
            self._give_up(change, self._last_errors.get(change.asset.id, _NOT_KEPT))

    def _unfinished(self) -> list[Change]:
        unsure, self._unsure = list(self._unsure.values()), {}
        return list(filter(None, map(_without_unclearable, self._refreshed(unsure, unsure))))

    def _dispatch(self, changes: Sequence[Change], send: Callable[[Batch], None], advance: Callable[[], None]) -> None:
        # A caller can recover from an unknown collection, so that must leave the connection usable.
        guarded = self._entities.http.or_abandon(send, unless=UnknownCollection)
        for batches in (creations, updates):
            dispatch(batches(changes, self._full_size), guarded, self._workers, advance)

    def _send_current(self, batch: Batch) -> None:
        """First reads again what may be outdated.

        Linking to an entity may give it a new version, and a read is cheaper than a refused write. A call on marks
        carries no version, and on Atlas nothing does.
        """
        is_blind = not self._entities.http.capabilities.has_versions
        outdated = [
            change
            for change in batch
            if change.entity and (is_blind or change.entity.guid in self._touched or not change.needs_upsert)
        ]
        self._send(self._refreshed(batch, outdated))

    def _send(self, changes: Sequence[Change], rereads: int = _REREADS) -> None:
        for packed in pack(changes, self._batch_size):
            batch, omitted = self._with_parents(packed), self._parts.refused
            try:
                self._write(batch, omitted)
            except _UpsertFailed as failure:
                self._recover(batch, failure.error, rereads, omitted)

    def _write(self, batch: list[Change], omitted: Set[Part]) -> None:
        used = self._parts_in(batch)
        if Part.INLINE_TERMS in omitted & used:
            batch = list(map(with_terms_apart, batch))
        try:
            guids = self._upsert([change for change in batch if change.needs_upsert], omitted)
        except CatalogError as error:
            raise _UpsertFailed(error) from None
        self._parts.note_success(used, omitted)
        for change in batch:
            if change.entity:
                self._call(change, change.entity.guid)
            clears = None in change.attributes.values() or any(step.after is None for step in change.inline)
            if change.calls or clears or not change.awaits <= guids.keys():
                self._unsure[change.asset.id] = change

    def _parts_in(self, batch: list[Change]) -> set[Part]:
        return parts_in(batch, has_versions=self._entities.http.capabilities.has_versions)

    def _passes_with_fewer_parts(self, batch: list[Change], status: int | None, omitted: Set[Part]) -> bool:
        used = self._parts_in(batch)
        # If a name is too long to look up, a conflict may be real although a fresh read has found nothing.
        if not all(fits_in_url(change.asset.id.qualified(self._entities.prefix)) for change in batch):
            used.discard(Part.CREATE_ONLY)
        for fewer in self._parts.to_omit_after(status, used, omitted):
            with suppress(_UpsertFailed):
                self._write(batch, fewer)
                return True
        return False

    def _recover(self, batch: list[Change], error: CatalogError, rereads: int, omitted: Set[Part]) -> None:
        status, collection = error.http_status, batch[0].collection
        if status not in (*_REJECTIONS, *_OVERLOADS):
            if self._passes_with_fewer_parts(batch, status, omitted):
                return
            raise error
        if status in _REJECTIONS and collection and collection in error.cause and "collection" in error.cause.lower():
            raise UnknownCollection(collection, error.cause) from None
        if status in _OVERLOADS or (status in _CONFLICTS and rereads):
            # In an outage this read fails too, and ends the run.
            fresh = self._refreshed(batch, batch)
            # A 404 that a fresh read does not explain is the catalog's word for a bad entity.
            if rereads and (_versions(fresh) != _versions(batch) or status in (409, 412)):
                self._send(fresh, rereads - 1)
                return
        if self._passes_with_fewer_parts(batch, status, omitted):
            return
        if len(batch) > 1:
            self._halve(batch, status)
        elif batch[0].entity is None and (bare := with_marks_apart(batch[0])):
            self._rejected += 1
            self._send([bare], rereads=0)
        elif batch[0].inline and is_only_curation(batch[0]):
            self._rejected += 1
            self._one_step_at_a_time(batch[0])
        else:
            self._fail(batch[0], error.message)
            self._rejected += 1
            self._overloaded_singles += status in _OVERLOADS
            if len(self._failed_elements) >= _MAX_REJECTED or self._overloaded_singles >= 3:
                raise error

    def _one_step_at_a_time(self, change: Change) -> None:
        """Finds out which of the marks in a rejected upsert are to blame, and writes the others."""
        for mark in [step.mark for step in change.inline]:
            for fresh in self._refreshed([change], [change]):
                steps = tuple(step for step in fresh.inline if step.mark == mark)
                try:
                    self._upsert([fresh._replace(inline=steps)] if steps else [], self._parts.refused)
                except CatalogError as error:
                    if error.http_status not in _REJECTIONS:
                        raise
                    if error.http_status not in (409, 412):
                        self._refusals.note(change, steps, error.cause)
        self._unsure[change.asset.id] = change

    def _halve(self, batch: list[Change], status: int | None) -> None:
        """A request is one transaction, so halving it lets everything but the culprit through."""
        half, rejected = (len(batch) + 1) // 2, self._rejected
        if status in (408, 413, 504, None):
            self._shrink(half)
        self._send(batch[:half])
        self._send(batch[half:])
        if status == 400 and rejected == self._rejected:
            self._shrink(half)  # No entity was to blame, so the batch's size was.

    def _shrink(self, size: int) -> None:
        self._batch_size, self._streak = min(self._batch_size, size), 0

    def _give_up(self, change: Change, reason: str) -> None:
        if is_only_curation(change):
            for step in change.steps:
                self._refusals.report(change.asset.id, step.mark, reason)
        else:
            self._fail(change, reason)

    def _fail(self, change: Change, reason: str) -> None:
        name = change.asset.id.qualified(self._entities.prefix)
        self._failed_elements.add((change.asset.id.database, change.asset.id.name))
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

    def _upsert(self, batch: Sequence[Change], omitted: Set[Part]) -> dict[AssetId, str]:
        """Returns the guids of the assets that the batch could link to. A new asset has a placeholder."""
        created, http = self._outcome.created, self._entities.http
        guids = {asset_id: created[asset_id] for change in batch for asset_id in change.awaits if asset_id in created}
        if not batch:
            return guids
        sent_as = [change.entity.guid if change.entity else f"-{number}" for number, change in enumerate(batch, 1)]
        guids = dict(zip((change.asset.id for change in batch), sent_as, strict=True)) | guids
        metamodel, blank = self._entities.metamodel, self._clearing_value
        bodies = [
            entity_json(change, guid, guids, metamodel, http.capabilities, blank, self._type_of, omitted)
            for change, guid in zip(batch, sent_as, strict=True)
        ]
        merges = http.capabilities.updates_managed_attributes
        reply = http.write(calls.upsert(bodies, batch[0].collection, merges_managed_attributes=merges))
        self._overloaded_singles, self._streak = 0, self._streak + 1
        if self._streak >= _REGROWTH:
            self._batch_size, self._streak = min(self._full_size, 2 * self._batch_size), 0

        mutated = {header["guid"] for headers in (reply.get("mutatedEntities") or {}).values() for header in headers}
        self._touched |= mutated
        assigned, unassigned = reply.get("guidAssignments") or {}, []
        for change, placeholder in zip(batch, sent_as, strict=True):
            # An update of an entity that was softly deleted meanwhile is accepted, and does nothing.
            if change.entity and change.entity.guid not in mutated:
                self._unsure[change.asset.id] = change
            if guid := assigned.get(placeholder, change.entity and change.entity.guid):
                self._done(change, guid)
            else:
                unassigned.append(change)
        # Every key of the reply is optional.
        if lost := [change for change in self._refreshed(unassigned, unassigned) if not change.entity]:
            name = lost[0].asset.id.qualified(self._entities.prefix)
            raise BridgeError("catalog_failed", f"The catalog accepted {name} but does not hold it. Run this again.")
        return guids

    def _type_of(self, guid: str) -> str | None:
        if asset_id := self._differ.ids.get(guid):
            return type_name_of(asset_id, self._entities.metamodel)
        return self._entities.type_names.get(guid)

    def _call(self, change: Change, guid: str) -> None:
        asset_id = change.asset.id
        for group in group_steps(step for step in change.calls if not self._refusals.is_refused_term(asset_id, step)):
            try:
                self._steps.write(guid, group)
                self._done(change, guid)
            except CatalogError as error:
                is_rules_term = group[0].mark.kind is MarkKind.TERM and not group[0].for_stewards
                if is_rules_term and error.http_status in _READ_ONLY:
                    self._refusals.note_term(asset_id, group[0].mark, error.cause)
                    continue
                if error.http_status not in _REJECTIONS and not (error.http_status == 403 and group[0].for_stewards):
                    raise
                self._last_errors[change.asset.id] = error.message
                if error.http_status not in (409, 412):
                    self._refusals.note(change, group, error.cause)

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
        current = self._read_again(outdated)
        fresh = []
        for change in changes:
            if change.asset.id not in current:
                fresh.append(change)
                continue
            entity = current[change.asset.id]
            if entity and not change.entity:
                self._done(change, entity.guid)  # A write whose reply was lost made it, or another sync did.
            if change.entity and not entity and not change.asset.marks:
                continue  # It was deleted meanwhile, and only an asset from Denodo says enough to make it again.
            if revised := self._differ.change(change.asset, entity):
                fresh += filter(None, [self._refusals.without_refused(revised)])
            elif entity:
                self._done(change, entity.guid)
        return fresh

    def _read_again(self, changes: Sequence[Change]) -> dict[AssetId, Entity | None]:
        if not changes:
            return {}
        created = self._outcome.created
        guids = {
            change.asset.id: change.entity.guid if change.entity else created.get(change.asset.id) for change in changes
        }
        by_guid = self._entities.current(filter(None, guids.values()))
        unknown = (asset_id for asset_id, guid in guids.items() if not guid)
        by_name = {entity.id.folded: entity for entity in self._entities.by_name(unknown, Detail.FULL)}
        return {
            asset_id: by_guid.get(guid) if guid else by_name.get(asset_id.folded) for asset_id, guid in guids.items()
        }


def _versions(batch: Sequence[Change]) -> list[tuple[object, ...]]:
    """What tells whether a fresh read has found anything new."""
    return [
        (change.entity and change.entity.version, change.attributes, change.links, change.steps) for change in batch
    ]


def _without_unclearable(change: Change) -> Change | None:
    """Where null does not clear a value, an empty text does. But nothing clears a number or a flag."""
    if not (change.asset.curator and change.entity):
        return change
    stored = change.entity.attributes
    attributes = {
        name: value for name, value in change.attributes.items() if value is not None or isinstance(stored[name], str)
    }
    rest = change._replace(attributes=attributes)
    return rest if rest.needs_upsert or rest.calls else None
