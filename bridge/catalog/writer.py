"""Applies a plan in an order that is safe to stop at any point."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from bridge.assets.names import SERVER
from bridge.catalog.entities import BULK, Entities, url_sized
from bridge.catalog.http import API_VERSION, CatalogError
from bridge.catalog.types import TypePlan, install_types
from bridge.catalog.upserts import Upserts
from bridge.errors import BridgeError
from bridge.outcome import Outcome
from bridge.plan.existing import Entity
from bridge.plan.plan import Plan
from bridge.text import counted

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

    def apply(self, types: TypePlan, plan: Plan) -> None:
        http = self._entities.http
        try:
            install_types(http, self._entities.metamodel, types)
            self._apply(plan)
        finally:
            self._outcome.types_written, self._outcome.in_doubt = http.types_written, http.in_doubt

    def _apply(self, plan: Plan) -> None:
        touched = {change.asset.id.folded for change in plan.changes} | {entity.id.folded for entity in plan.moves}
        self._planned = len(touched - {SERVER}) + len(plan.deletions)
        if self._planned:
            log.info("Writing to the catalog")
        upserts = Upserts(self._entities, plan.differ, self._outcome, self._batch_size)
        upserts.run(plan.changes, self._advance)
        if failed := self._outcome.failed:
            cause = self._outcome.warnings[0].message
            message = f"{counted(len(failed), 'asset')} could not be written, so nothing was moved or deleted."
            raise BridgeError("assets_rejected", f"{message} The first was {failed[0]}: {cause}")
        for batch in _by_kind(plan.moves, self._batch_size):
            self._move(batch, plan.collection or "")
        # A catalog that ignores case can answer an upsert with the guid of an entity that looked obsolete.
        deletions = [entity for entity in plan.deletions if entity.guid not in upserts.written]
        for batch in _by_kind(deletions, self._batch_size):
            self._delete(batch)

    def _advance(self) -> None:
        if self._progress:
            self._progress(min(self._outcome.total, self._planned), self._planned)

    def _move(self, batch: Sequence[Entity], collection: str) -> None:
        guids = [entity.guid for entity in batch]
        self._entities.http.call(
            "POST", "/entity/moveTo", [API_VERSION, ("collectionId", collection)], {"entityGuids": guids}
        )
        self._outcome.updated.update(entity.id.folded for entity in batch)
        self._advance()

    def _delete(self, batch: Sequence[Entity]) -> None:
        by_guid = {entity.guid: entity for entity in batch}
        for guids in url_sized(by_guid):
            try:
                self._entities.http.call("DELETE", BULK, [("guid", guid) for guid in guids])
            except CatalogError as error:
                if error.http_status != 404:
                    raise
                # Some are gone already, perhaps by an attempt whose reply was lost.
                if left := [raw["guid"] for raw in self._entities.by_guid(guids, links=False)]:
                    self._entities.http.call("DELETE", BULK, [("guid", guid) for guid in left])
            self._outcome.deleted += (by_guid[guid] for guid in guids)
            self._advance()


def _by_kind(entities: Sequence[Entity], size: int) -> Iterator[Sequence[Entity]]:
    """Never a parent in one request with its children, whose order within a request is unknown."""
    for _, group in groupby(entities, key=lambda entity: entity.id.kind):
        same = list(group)
        for start in range(0, len(same), size):
            yield same[start : start + size]
