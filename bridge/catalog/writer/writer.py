"""Applies a plan, in an order that is safe to stop at any point."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from bridge.catalog.entities import Entities
from bridge.catalog.http import CatalogError
from bridge.catalog.types import TypePlan
from bridge.catalog.writer import calls
from bridge.catalog.writer.additions import make_additions
from bridge.catalog.writer.deletions import Deletions, Store
from bridge.catalog.writer.held_back import HeldBack
from bridge.catalog.writer.hook import Hook
from bridge.catalog.writer.optional_parts import OptionalParts
from bridge.catalog.writer.types import install_types
from bridge.catalog.writer.upserts import Upserts
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.names import SERVER
from bridge.model.outcome import Outcome
from bridge.planning.change import Change
from bridge.planning.plan import Plan, Waves
from bridge.runtime.parallel import in_parallel

log = logging.getLogger(__name__)

ProgressCallback = Callable[[int, int], None]
"""Is told the number of assets written so far, and the number planned."""
_Work = Callable[[Sequence[Entity]], None]
"""Moves or deletes one batch."""


class Writer:
    def __init__(
        self, entities: Entities, batch_size: int, archive: Store, progress: ProgressCallback | None = None
    ) -> None:
        self._entities = entities
        self._batch_size = batch_size
        self._archive = archive
        self._progress = progress
        self._parts = OptionalParts()

    def apply(self, plan: Plan, outcome: Outcome, types: TypePlan | None = None) -> None:
        """Fills `outcome` in as it goes, so that the caller knows what was written even if this raises.

        If the catalog refuses an asset, the later steps leave its database out. The error is raised at the end.
        """
        http, deletions = self._entities.http, Deletions(self._entities, plan, self._archive, outcome)
        advance = self._progress_of(plan, outcome)
        try:
            deletions.prepare()
            if types:
                install_types(http, self._entities.metamodel, types)
            if plan.additions:
                make_additions(self._entities, plan.additions, outcome)
            self._note(plan, plan.opening, outcome)
            self._note(plan, _going_ahead(plan.set_aside, HeldBack(plan, outcome)), outcome)
            upserts = Upserts(self._entities, plan.differ, outcome, self._batch_size, self._parts)
            changes = _going_ahead(plan.changes, HeldBack(plan, outcome))
            if http.kafka:
                hook = Hook(self._entities, http.kafka, plan.differ, outcome, self._batch_size, upserts)
                changes = hook.create(changes, advance)
            upserts.run(changes, advance)
            self._note(plan, _going_ahead(plan.closing, HeldBack(plan, outcome)), outcome)
            for move in plan.moves:
                self._in_waves(plan, outcome, move.waves, partial(self._move, move.collection, outcome), advance)
            # A catalog that ignores case can answer an upsert with the guid of an entity that looked obsolete.
            going = (
                tuple(entity for entity in wave if entity.guid not in upserts.written) for wave in plan.deletion_waves
            )
            self._in_waves(plan, outcome, tuple(going), deletions.delete, advance)
            held_back = HeldBack(plan, outcome)
            deletions.postpone(entity for entity in plan.deletions if entity.id in held_back)
            held_back.raise_if_any()
        finally:
            outcome.types_written, outcome.in_doubt = http.types_written, http.in_doubt
            outcome.warnings += self._parts.warnings()

    def _progress_of(self, plan: Plan, outcome: Outcome) -> Callable[[], None]:
        changed = {change.entity.id if change.entity else change.asset.id for change in plan.visible_changes}
        planned = len((changed | {entity.id for entity, _ in plan.moved}) - {SERVER}) + len(plan.deletions)
        if planned:
            log.info("Writing to the catalog")

        def advance() -> None:
            if self._progress and planned:
                self._progress(min(outcome.total, planned), planned)

        return advance

    def _note(self, plan: Plan, notes: Sequence[Change], outcome: Outcome) -> None:
        """Writes the bridge's own bookkeeping, which the counts leave out. Its warnings and refusals are reported."""
        if notes:
            uncounted = Outcome(
                created=dict(outcome.created), failed=outcome.failed, refused=outcome.refused, warnings=outcome.warnings
            )
            upserts = Upserts(self._entities, plan.differ, uncounted, self._batch_size, self._parts)
            upserts.run(notes, lambda: None, reread=True)

    def _move(self, collection: str, outcome: Outcome, batch: Sequence[Entity]) -> None:
        self._entities.http.write(calls.move([entity.guid for entity in batch], collection))
        outcome.moved.update([entity.guid for entity in batch])
        outcome.updated.update([entity.id.folded for entity in batch])

    def _in_waves(self, plan: Plan, outcome: Outcome, waves: Waves, work: _Work, advance: Callable[[], None]) -> None:
        http, size = self._entities.http, self._batch_size
        for wave in waves:
            held_back = HeldBack(plan, outcome)
            send = partial(_isolating_refusals, work, outcome, held_back)
            going = [entity for entity in wave if entity.id not in held_back]
            batches = (going[start : start + size] for start in range(0, len(going), size))
            for _ in in_parallel(http.or_abandon(send), batches, http.concurrency):
                advance()


def _going_ahead(changes: Sequence[Change], held_back: HeldBack) -> list[Change]:
    return [change for change in changes if change.asset.id not in held_back]


def _isolating_refusals(work: _Work, outcome: Outcome, held_back: HeldBack, batch: Sequence[Entity]) -> None:
    """Halves a batch that the catalog refuses, until the entity to blame is found."""
    if not (going := [entity for entity in batch if entity.id not in held_back]):
        return
    try:
        work(going)
    except CatalogError as error:
        if error.http_status != 400:
            raise
        if len(going) > 1:
            for half in (going[: len(going) // 2], going[len(going) // 2 :]):
                _isolating_refusals(work, outcome, held_back, half)
        else:
            outcome.failed.append(going[0].qualified_name)
            outcome.warnings.append(SyncWarning("asset_rejected", going[0].qualified_name, error.message))
            held_back.add(going[0].id)
