"""Finds the changes that break what is published. Its readers are outside the export, so any such change counts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from bridge.model.estate import UNKNOWN, ViewRef, fold
from bridge.sources.vql.diff.breaks import Break
from bridge.sources.vql.diff.changes import ElementChange
from bridge.sources.vql.diff.statements import NotCompared
from bridge.sources.vql.export import Export


def published_views(export: Export, consumed: Collection[ViewRef]) -> dict[ViewRef, str]:
    """Returns, by folded name, how each published view is published."""
    published = {ref.folded: "the consumers file lists it" for ref in consumed}
    for database in export.databases:
        for service in database.services:
            published |= {view.folded: f"the web service {service.name} publishes it" for view, _ in service.published}
    return published | {
        ref.folded: "it is an interface view" for ref, view in export.views() if view.kind == "interface"
    }


def broken_contracts(
    old: Export, new: Export, changes: Sequence[ElementChange], published: dict[ViewRef, str]
) -> Iterator[Break]:
    by_view: dict[ViewRef, dict[str, str]] = defaultdict(dict)
    for change in changes:
        kind, path = change.element
        if kind == "web service" and (causes := tuple(_service_faults(change))):
            key = kind, ViewRef(*path).folded
            yield Break(ViewRef(*path), new.places.get(key) or old.places[key], causes, (), kind)
        elif kind in ("view", "column") and (ref := ViewRef(*path[:2])).folded in published:
            if kind == "view" and change.action == "removed":
                place = old.details[ref.folded].definition.place
                yield Break(ref, place, (f"it is removed, and {published[ref.folded]}",), ())
            elif kind == "view" and _has_lost_implementation(change, new):
                yield Break(ref, new.details[ref.folded].definition.place, ("it has lost its implementation",), ())
            elif kind == "column" and (fault := _column_fault(change)):
                by_view[ref][path[2]] = f"its column {path[2]} {fault}, and {published[ref.folded]}"
    for ref, faults in by_view.items():
        place = (new.details.get(ref.folded) or old.details[ref.folded]).definition.place
        yield Break(ref, place, tuple(faults.values()), tuple(faults))


def _has_lost_implementation(change: ElementChange, new: Export) -> bool:
    definition = new.details[ViewRef(*change.element.path).folded].definition
    return "inputs" in change.fields and definition.kind == "interface" and definition.query is None


def _service_faults(change: ElementChange) -> Iterator[str]:
    if change.action == "removed":
        yield "it is removed, and its callers are not known"
    for name in ("views", "fields"):
        before, after = change.fields.get(name, ([], []))
        if isinstance(before, list) and isinstance(after, list):
            kept = set(map(fold, after))
            yield from (f"it no longer publishes {each}" for each in before if fold(each) not in kept)


def _column_fault(change: ElementChange) -> str | None:
    if change.action == "removed":
        return "is removed"
    if "type" in change.fields:
        return "changes from {} to {}".format(*change.fields["type"])
    for name in ("size", "decimals"):
        before, after = change.fields.get(name, (None, None))
        if isinstance(before, int) and isinstance(after, int) and after < before:
            return f"is narrowed, from {name} {before} to {after}"
    return None


def unknown_types(
    old: Export, new: Export, changes: Sequence[ElementChange], published: Collection[ViewRef]
) -> Iterator[NotCompared]:
    """Yields the published columns whose type may have changed, but is one that only Denodo can work out."""
    changed = {
        tuple(map(fold, change.element.path))
        for change in changes
        if change.element.kind == "column" and change.fields.keys() & {"type", "expression", "origins"}
    }
    for key, (definition, columns) in new.details.items() if changed else ():
        before = old.details[key].columns.resolved if key in old.details else ()
        old_types = {fold(column.name): column.type for column in before}
        for column in (
            column for column in columns.resolved if UNKNOWN in (column.type, old_types.get(fold(column.name)))
        ):
            origins = () if column.origins is UNKNOWN else column.origins
            paths = [(*key, fold(column.name)), *((*origin.view.folded, fold(origin.name)) for origin in origins)]
            if not changed.isdisjoint(paths):
                changed.add(paths[0])
                if key in published and fold(column.name) in old_types:
                    name = ".".join((*definition.ref, column.name))
                    yield NotCompared(f"The type of the published column {name} may have changed.", definition.place)
