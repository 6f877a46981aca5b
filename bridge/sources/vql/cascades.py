"""Removes what is built on the elements that were dropped with CASCADE."""

from bridge.model.estate import ViewRef
from bridge.sources.vql.definitions import Definitions, source_key


def follow_cascades(definitions: Definitions) -> None:
    """After the last statement. An element that was made again takes nothing along: exports that overlap do that."""
    views, cascaded = definitions.views, definitions.cascaded
    sources = cascaded.datasources - definitions.datasources.keys()
    wrappers = cascaded.wrappers - definitions.wrappers.keys()
    wrappers |= {
        key for key, one in definitions.wrappers.items() if one.datasource and source_key(one.datasource) in sources
    }
    pending = [*(cascaded.views - views.keys())]
    pending += (key for key, view in views.items() if view.wrapper and source_key(view.wrapper) in wrappers)
    if not pending:
        return
    users: dict[ViewRef, list[ViewRef]] = {}
    for key, view in views.items():
        for one in view.inputs:
            users.setdefault(definitions.current(one), []).append(key)
    gone = set(pending)
    while pending:
        above = set(users.get(pending.pop(), ())) - gone
        gone |= above
        pending += above
    for key, association in list(definitions.associations.items()):
        if any(definitions.current(end.view) in gone for end in (association.left, association.right)):
            del definitions.associations[key]
    for key in gone:
        views.pop(key, None)
