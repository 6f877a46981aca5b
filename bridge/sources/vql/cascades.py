"""Removes what is built on the elements that were dropped with CASCADE."""

from collections import defaultdict

from bridge.sources.vql.definitions import Definitions, ElementKey, source_key


def follow_cascades(definitions: Definitions) -> None:
    """Runs after the last statement.

    An element that was dropped and then created again removes nothing, because overlapping exports do just that.
    """
    pending = [
        ((noun, key), place)
        for (noun, key), place in definitions.cascaded.items()
        if key not in definitions.elements(noun)
    ]
    dependents = _dependents(definitions) if pending else {}
    while pending:
        element, place = pending.pop()
        for noun, key in dependents.pop(element, ()):
            if definitions.elements(noun).pop(key, None):
                definitions.note_drop(noun, key, place)
                pending.append(((noun, key), place))


def _dependents(definitions: Definitions) -> dict[ElementKey, list[ElementKey]]:
    """Returns, for each element, those that are built directly on it."""
    dependents: dict[ElementKey, list[ElementKey]] = defaultdict(list)
    for key, wrapper in definitions.wrappers.items():
        if wrapper.datasource:
            dependents["data source", source_key(wrapper.datasource)].append(("wrapper", key))
    for ref, view in definitions.views.items():
        if view.wrapper:
            dependents["wrapper", source_key(view.wrapper)].append(("view", ref))
        for input_view in view.inputs if view.kind != "base" else ():  # A remote table outlives its inputs.
            dependents["view", definitions.current(input_view)].append(("view", ref))
    for ref, association in definitions.associations.items():
        for end in (association.left, association.right):
            dependents["view", definitions.current(end.view)].append(("association", ref))
    for ref, service in definitions.services.items():
        for view_ref, _ in service.published:
            dependents["view", definitions.current(view_ref)].append(("web service", ref))
    return dependents
