"""Keeps the search file in step with what runs read from the catalog, and with what they write to it."""

from collections.abc import Callable, Sequence

from bridge.analysis.search import former_names, stored_entries, view_notes, written_entries
from bridge.model.entity import Entity
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.planning.index.entries import PlannedSync
from bridge.planning.plan import Plan
from bridge.planning.sync import SyncPlan
from bridge.state.search import SearchFile
from metamodel import Kind


def note_written(search: SearchFile, plan: Plan, outcome: Outcome) -> None:
    if search.exists and outcome.total:
        search.remove(former_names(plan, outcome))
        search.save(written_entries(plan, outcome))


def note_scan(search: SearchFile, entities: Sequence[Entity], plan: SyncPlan) -> None:
    schemas = {entity.id.database for entity in entities if entity.id.kind is Kind.SCHEMA}
    _note_read(search, entities, plan, lambda database, _: database in schemas)


def note_sync(search: SearchFile, planned: PlannedSync, *, will_write: bool) -> None:
    desired, request = planned.desired, planned.request

    def was_read(database: str, view: str) -> bool:
        is_left_out = bool(view) and desired.leaves_out(AssetId(Kind.VIEW, database, view))
        return request.asks_for(database) and not database.startswith("@") and not is_left_out

    if will_write:  # Otherwise the notes would describe lineage that the catalog does not get.
        search.save_notes(view_notes(desired.flows, planned.plan.unlinked, desired.prefix))
    is_narrow = desired.estate.has_skipped_views
    _note_read(search, planned.existing.entities, planned.plan, None if is_narrow else was_read)


def _note_read(
    search: SearchFile, entities: Sequence[Entity], plan: SyncPlan, was_read: Callable[[str, str], bool] | None
) -> None:
    """This brings stewards' edits into the search.

    Given a database and a view, `was_read` says whether `entities` has all that the catalog holds of that view.
    """
    if was_read:
        search.remove_unseen({entity.id.qualified(plan.differ.prefix) for entity in entities}, was_read)
    search.save(stored_entries(entities, plan))
