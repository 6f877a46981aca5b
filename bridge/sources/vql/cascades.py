"""Removes what is built on the elements that were dropped with CASCADE."""

from bridge.model.estate import ViewRef
from bridge.sources.vql.definitions import Definitions, source_key


def follow_cascades(definitions: Definitions) -> None:
    """Runs after the last statement.

    An element that was dropped and then created again removes nothing, because overlapping exports do just that.
    """
    views, cascaded = definitions.views, definitions.cascaded
    dropped_datasources = cascaded.datasources - definitions.datasources.keys()
    dropped_wrappers = cascaded.wrappers - definitions.wrappers.keys()
    for key, wrapper in definitions.wrappers.items():
        if wrapper.datasource and source_key(wrapper.datasource) in dropped_datasources:
            dropped_wrappers.add(key)
    dropped_views = cascaded.views - views.keys()
    dropped_views |= {
        ref for ref, view in views.items() if view.wrapper and source_key(view.wrapper) in dropped_wrappers
    }
    if not dropped_views:
        return
    dropped_views = _with_dependents(dropped_views, definitions)
    for ref, association in list(definitions.associations.items()):
        if any(definitions.current(end.view) in dropped_views for end in (association.left, association.right)):
            del definitions.associations[ref]
    for ref in dropped_views:
        views.pop(ref, None)


def _with_dependents(views: set[ViewRef], definitions: Definitions) -> set[ViewRef]:
    """Returns the views, and all views that read them directly or indirectly."""
    readers: dict[ViewRef, set[ViewRef]] = {}
    for ref, view in definitions.views.items():
        for input_view in view.inputs:
            readers.setdefault(definitions.current(input_view), set()).add(ref)
    reached, pending = set(views), list(views)
    while pending:
        new_readers = readers.get(pending.pop(), set()) - reached
        reached |= new_readers
        pending += new_readers
    return reached
