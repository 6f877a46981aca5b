"""Applies a plan, in an order that is safe to stop at any point."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from bridge.catalog.entities import Entities
from bridge.catalog.types import TypePlan
from bridge.catalog.writer import calls
from bridge.catalog.writer.deletions import Deletions, Store
from bridge.catalog.writer.types import install_types
from bridge.catalog.writer.upserts import Upserts
from bridge.model.entity import Entity
from bridge.model.errors import BridgeError
from bridge.model.names import SERVER
from bridge.model.outcome import Outcome
from bridge.model.text import counted
from bridge.planning.change import Change
from bridge.planning.plan import Plan, Waves
from bridge.runtime.parallel import in_parallel

log = logging.getLogger(__name__)

ProgressCallback = Callable[[int, int], None]
"""Is told the number of assets written so far, and the number planned."""


class Writer:
    def __init__(
        self, entities: Entities, batch_size: int, archive: Store, progress: ProgressCallback | None = None
    ) -> None:
        self._entities = entities
        self._batch_size = batch_size
        self._archive = archive
        self._progress = progress

    def apply(self, plan: Plan, outcome: Outcome, types: TypePlan | None = None) -> None:
        """Fills `outcome` in as it goes, so that the caller knows what was written even if this raises."""
        http, deletions = self._entities.http, Deletions(self._entities, plan, self._archive, outcome)
        advance = self._progress_of(plan, outcome)
        try:
            deletions.prepare()
            if types:
                install_types(http, self._entities.metamodel, types)
            self._note(plan, plan.opening, outcome)
            upserts = Upserts(self._entities, plan.differ, outcome, self._batch_size)
            upserts.run(plan.changes, advance)
            _require_all_written(plan, outcome)
            self._note(plan, plan.closing, outcome)
            for move in plan.moves:
                self._in_waves(move.waves, partial(self._move, move.collection, outcome), advance)
            # A catalog that ignores case can answer an upsert with the guid of an entity that looked obsolete.
            going = (
                tuple(entity for entity in wave if entity.guid not in upserts.written) for wave in plan.deletion_waves
            )
            self._in_waves(tuple(going), deletions.delete, advance)
        finally:
            outcome.types_written, outcome.in_doubt = http.types_written, http.in_doubt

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
            uncounted = Outcome(created=dict(outcome.created), warnings=outcome.warnings, refused=outcome.refused)
            Upserts(self._entities, plan.differ, uncounted, self._batch_size).run(notes, lambda: None, reread=True)
            _require_all_written(plan, uncounted)

    def _move(self, collection: str, outcome: Outcome, batch: Sequence[Entity]) -> None:
        self._entities.http.write(calls.move([entity.guid for entity in batch], collection))
        outcome.moved.update([entity.guid for entity in batch])
        outcome.updated.update([entity.id.folded for entity in batch])

    def _in_waves(self, waves: Waves, work: Callable[[Sequence[Entity]], None], advance: Callable[[], None]) -> None:
        http, size = self._entities.http, self._batch_size
        for wave in waves:
            batches = (wave[start : start + size] for start in range(0, len(wave), size))
            for _ in in_parallel(http.or_abandon(work), batches, http.concurrency):
                advance()


def _require_all_written(plan: Plan, outcome: Outcome) -> None:
    if outcome.failed:
        first = next(warning for warning in outcome.warnings if warning.code == "asset_rejected")
        held_back = ", so nothing was moved or deleted" if plan.moves or plan.deletions else ""
        message = f"{counted(len(outcome.failed), 'asset')} could not be written{held_back}."
        raise BridgeError("assets_rejected", f"{message} The first was {first.asset}: {first.message}")
