"""Applies a plan in an order that is safe to stop at any point."""

import logging
from collections.abc import Callable, Sequence
from itertools import groupby

from bridge.catalog.entities import Entities
from bridge.catalog.http import API_VERSION, Http
from bridge.catalog.types import TypePlan, install_types
from bridge.catalog.writer.deletions import Deletions, Store
from bridge.catalog.writer.upserts import Upserts
from bridge.model.errors import BridgeError
from bridge.model.names import SERVER
from bridge.model.outcome import Outcome
from bridge.model.text import counted
from bridge.planning.change import Change
from bridge.planning.existing import Entity
from bridge.planning.sync import Plan
from bridge.runtime.parallel import in_parallel

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]
"""Told the assets written so far, and the number planned."""


class Writer:
    def __init__(self, entities: Entities, outcome: Outcome, batch_size: int, progress: Progress | None) -> None:
        self._entities = entities
        self._outcome = outcome
        self._batch_size = batch_size
        self._progress = progress
        self._planned = 0

    def apply(self, types: TypePlan, plan: Plan, store: Store) -> None:
        http, deletions = self._entities.http, Deletions(self._entities, store, self._outcome)
        touched = {one.entity.id if one.entity else one.asset.id for one in plan.visible_changes}
        self._planned = len((touched | {entity.id for entity in plan.moves}) - {SERVER}) + len(plan.deletions)
        try:
            deletions.prepare(plan.deletions)
            install_types(http, self._entities.metamodel, types)
            if self._planned:
                log.info("Writing to the catalog")
            written = self._upsert(plan)
            self._by_kind(plan.moves, lambda batch: self._move(batch, plan.collection or ""))
            # A catalog that ignores case can answer an upsert with the guid of an entity that looked obsolete.
            going, stale = [one for one in plan.deletions if one.guid not in written], {one.guid for one in plan.stale}
            self._by_kind(going, lambda batch: deletions.delete(batch, stale))
        finally:
            self._outcome.types_written, self._outcome.in_doubt = http.types_written, http.in_doubt

    def _upsert(self, plan: Plan) -> set[str]:
        """Returns the guids that it wrote."""
        self._note(plan, plan.opening)
        upserts = Upserts(self._entities, plan.differ, self._outcome, self._batch_size)
        upserts.run(plan.changes, self._advance)
        _require_all_written(self._outcome)
        self._note(plan, plan.closing)
        return upserts.written

    def _note(self, plan: Plan, notes: Sequence[Change]) -> None:
        """The bridge's own bookkeeping, which the counts leave out."""
        if not notes:
            return
        apart = Outcome(created=dict(self._outcome.created))
        Upserts(self._entities, plan.differ, apart, self._batch_size).run(notes, reread=True)
        _require_all_written(apart)

    def _advance(self) -> None:
        if self._progress and self._planned:
            self._progress(min(self._outcome.total, self._planned), self._planned)

    def _move(self, batch: Sequence[Entity], collection: str) -> None:
        move(self._entities.http, [entity.guid for entity in batch], collection)
        self._outcome.moved.update([entity.guid for entity in batch])
        self._outcome.updated.update([entity.id.folded for entity in batch])

    def _by_kind(self, entities: Sequence[Entity], work: Callable[[Sequence[Entity]], None]) -> None:
        """A kind is finished before the next starts, so no parent goes with or before its children."""
        for _, group in groupby(entities, key=lambda entity: entity.id.kind):
            same = list(group)
            batches = (same[start : start + self._batch_size] for start in range(0, len(same), self._batch_size))
            for _ in in_parallel(self._entities.http.or_abandon(work), batches, self._entities.http.concurrency):
                self._advance()


def move(http: Http, guids: Sequence[str], collection: str) -> None:
    query = [API_VERSION, ("collectionId", collection)]
    http.call("POST", "/entity/moveTo", query, {"entityGuids": guids}, operations=len(guids))


def _require_all_written(outcome: Outcome) -> None:
    if outcome.failed:
        first = next(warning for warning in outcome.warnings if warning.code == "asset_rejected")
        message = f"{counted(len(outcome.failed), 'asset')} could not be written, so nothing was moved or deleted."
        raise BridgeError("assets_rejected", f"{message} The first was {first.asset}: {first.message}")
