"""Checks the answers by which a view would lose an input or its tags.

Denodo gives no error if a view is absent for a moment, only fewer rows. So a loss counts only if Denodo gives the same
answer again, and if nothing else that it said contradicts that answer.
"""

from collections.abc import Callable, Collection, Iterator, Mapping

from bridge.model.estate import ViewRef
from bridge.sources.denodo.cache import Cache, Seen
from bridge.sources.denodo.database import kind_of, reports_inputs
from bridge.sources.denodo.dependencies import Dependencies, Inputs
from bridge.sources.denodo.procedures import DatabaseRows
from bridge.sources.denodo.session import Refused, Session
from bridge.sources.denodo.tags import Tags, is_untagged, read_tags
from bridge.sources.source import StoredView

SeenOf = Callable[[ViewRef], Seen]
_NO_INPUTS = Inputs((), (), complete=True)


def with_catalogs_evidence(cache: Cache, stored: StoredView, view: ViewRef, rows: DatabaseRows, tags: Tags) -> Seen:
    """Adds what the catalog shows and the cache does not, as when the cache is missing or of an older format.

    The view is taken to have had those tags or inputs at its present date. Its cache keeps that date, so an edit ends
    the doubt.
    """
    row, seen = rows.views[view.name], cache.seen
    date = row.get("last_modification_date") or ""
    if stored.had_tags and seen.tags_date is None and view.name in tags.complete_views:
        seen = seen._replace(tags_date=date)
    is_unrecorded = stored.had_inputs and not (cache.answers or seen.inputs) and seen.inputs_date is None
    # Only an empty answer is doubted. A view that has other inputs now may well have been edited.
    if is_unrecorded and reports_inputs(row) and kind_of(row) != "base" and rows.dependencies.of(view) == _NO_INPUTS:
        seen = seen._replace(inputs_date=date, has_unnamed_inputs=True)
    return seen


def doubted_inputs(
    session: Session, database: str, all_rows: Mapping[str, DatabaseRows], visible: Collection[str], seen_of: SeenOf
) -> Iterator[tuple[str, str]]:
    """Yields each view whose lost inputs are in doubt, and the reason. `all_rows` holds each database that was read."""
    rows = all_rows[database]

    def may_exist(view: ViewRef) -> bool:
        if other := all_rows.get(view.database):
            return other.lists(view.name) or not other.complete
        return view.database in visible

    def is_in_flux(view: ViewRef) -> bool:
        other = all_rows.get(view.database)
        if other is None or view.name in other.skipped:
            return False
        return not (view.name in other.views and view.name in other.columns)

    for name, row in rows.views.items():
        view = ViewRef(database, name)
        seen = seen_of(view)
        if not (seen.inputs or seen.has_unnamed_inputs) or not reports_inputs(row) or name in rows.unread_dependencies:
            continue
        inputs = rows.dependencies.of(view)
        lost = list(filter(may_exist, set(seen.inputs).difference(inputs.views)))
        if not (lost or (seen.has_unnamed_inputs and inputs == _NO_INPUTS)) or not inputs.complete:
            continue
        is_unchanged = seen.inputs_date is not None and seen.inputs_date == row.get("last_modification_date")
        if is_unchanged and set(inputs.views) <= set(seen.inputs):
            yield name, "Denodo left out an input, although the view has not changed"
        elif any(map(is_in_flux, lost)):
            yield name, "an input was dropped or replaced during the read"
        else:
            try:
                if Dependencies(rows.fetch_dependencies(session, database, name)).of(view) != inputs:
                    yield name, "Denodo gave two different answers"
            except Refused as error:
                yield name, error.cause


def doubted_tags(session: Session, database: str, rows: DatabaseRows, tags: Tags, seen_of: SeenOf) -> Collection[str]:
    """Returns the views whose tags are in doubt. Raises Refused."""
    tagged = {view for view, _ in tags.names}
    dates = {name: seen_of(ViewRef(database, name)).tags_date for name in rows.views if name not in tagged}
    stripped = [name for name, date in dates.items() if date is not None]
    # An empty answer is always checked, because it would let through a view that a filter excludes by its tag.
    if not rows.views or (tagged and not stripped):
        return ()
    again = read_tags(session, database, rows.views)
    if tagged and again.names:
        return {view for view, _ in again.names} & dates.keys()
    if again.names:
        return rows.views
    if tagged:
        return stripped
    has_unchanged_view = any(dates[name] == rows.views[name].get("last_modification_date") for name in stripped)
    return rows.views if has_unchanged_view and not is_untagged(session, database) else ()
