"""Reads the statements that assign tags from outside a view's own definition."""

from collections.abc import Iterator

from bridge.mapping.policies import names_tag
from bridge.model.estate import ViewRef
from bridge.sources.vql.definitions import Definitions, Place, ViewDefinition
from bridge.sources.vql.tokens import Cursor, Unreadable


def read_tag(cursor: Cursor, verb: str, cascades: bool, database: str, definitions: Definitions) -> None:
    tag = cursor.name()
    if verb == "DROP":
        definitions.tags.discard(tag)
    else:
        definitions.tags.add(tag)
    if cascades:
        for key in definitions.tagged.pop(tag, ()):
            columns = definitions.views[key].columns if key in definitions.views else ()
            for column in {None, *columns, *(column for column, _ in definitions.assignments.get(key, ()))}:
                _withdraw(tag, key, column, definitions)
    for key, column in _targets(cursor.copy(), "ADD_TO", database, definitions):
        definitions.assignments.setdefault(key, set()).add((column, tag))
        definitions.tagged.setdefault(tag, set()).add(key)
    for key, column in _targets(cursor.copy(), "REMOVE_FROM", database, definitions):
        _withdraw(tag, key, column, definitions)


def drop_policies_naming(tag: str, place: Place, definitions: Definitions) -> None:
    """An export drops each tag before creating it. That DROP must not reach the policies of other files."""
    for key, policy in list(definitions.policies.items()):
        if place.file in definitions.creations.get(("policy", key), ()) and names_tag(policy, tag):
            del definitions.policies[key]
            definitions.note_drop("policy", key, place)


def note_tags(view: ViewDefinition, definitions: Definitions) -> None:
    """Indexes the view under each of its tags, so that DROP TAG need not search all views."""
    key = view.ref.folded
    assigned = (tag for _, tag in definitions.assignments.get(key, ()))
    for tag in view.tags.union(assigned, *(column.tags for column in view.columns.values())):
        definitions.tagged.setdefault(tag, set()).add(key)


def _withdraw(tag: str, key: ViewRef, column: str | None, definitions: Definitions) -> None:
    definitions.assignments.get(key, set()).discard((column, tag))
    view = definitions.views.get(key)
    if view is None:
        return
    if column is None:
        view.tags.discard(tag)
    elif stated := view.column_named(column):
        stated.tags.discard(tag)


def _targets(
    cursor: Cursor, clause: str, database: str, definitions: Definitions
) -> Iterator[tuple[ViewRef, str | None]]:
    """Yields each (view, column) that an ADD_TO or REMOVE_FROM clause names. The column is None for a whole view."""
    lists = cursor.group() if cursor.seek(clause) else None
    while lists:
        of_columns = lists.name() == "columns"
        for item in lists.items():
            path = [database, *item.path()]
            column = path.pop() if of_columns else None
            if len(path) < 2:
                raise Unreadable("it names a column without its view")
            yield definitions.named(ViewRef(*path[-2:])).folded, column
