"""Which views of the newer of two exports no longer work, and which of their columns that starts from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, ColumnRef, DataSourceRef, View, ViewRef, fold
from bridge.sources.vql.changes import Change
from bridge.sources.vql.definitions import Place
from bridge.sources.vql.export import Export


class Break(NamedTuple):
    view: ViewRef
    place: Place
    causes: tuple[str, ...]
    columns: tuple[str, ...]
    """Those that are made from something that is gone. The view fails as a whole all the same."""


def find_breaks(old: Export, new: Export, changes: Sequence[Change]) -> list[Break]:
    """Inputs first. What was as broken before does not count."""
    removed = {(one.element.kind, *map(fold, one.element.path)) for one in changes if one.action == "removed"}
    before, after = _views(old), _views(new)
    breaks: dict[ViewRef, Break] = {}
    all_read = None not in new.doubted and not new.has_problems_beyond(old)
    # Where the older export held every view that was read, the newer one should too.
    lacking = {fold(one.database) for _, view in before.values() for one in view.inputs if one.folded not in before}
    whole = {fold(one.name) for one in old.databases if all_read and new.understood(one.name)} - lacking
    lost_columns = {key[1:] for key in removed if key[0] == "column"}

    def is_lost(origin: ColumnRef) -> bool:
        key = origin.view.folded
        return ("view", *key) in removed or (*key, fold(origin.name)) in lost_columns

    for key, (definition, columns) in new.details.items():
        ref, view = after[key]
        known = old.details[key][1].missing if key in old.details else {}
        causes = list(_lost_inputs(view, removed, breaks))
        causes += (_lost_column(name, columns.missing[name], removed) for name in columns.missing if name not in known)
        if columns.is_uneven and not (key in old.details and old.details[key][1].is_uneven):
            causes.append("the branches of its union differ in width")
        unknown = (one for one in view.inputs if one.folded not in before and one.folded not in after)
        causes += (f"it reads {'.'.join(one)}, which is not there" for one in unknown if fold(one.database) in whole)
        if view.kind == "base" and key in before and before[key][1].datasource is not UNKNOWN is view.datasource:
            causes += ["its wrapper is gone"] * (definition.wrapper is not None and all_read)
        if causes:
            was = {fold(one.name): one.origins for one in before[key][1].columns} if key in before else {}
            names = []
            for column in view.columns:
                origins = was.get(fold(column.name), UNKNOWN) if column.origins is UNKNOWN else column.origins
                if view.kind == "base" or origins is UNKNOWN or any(map(is_lost, origins)):
                    names.append(column.name)
            lost_columns.update((*key, fold(name)) for name in names)
            breaks[key] = Break(ref, definition.place, tuple(causes), tuple(names))
    return list(breaks.values())


def _views(export: Export) -> dict[ViewRef, tuple[ViewRef, View]]:
    named = ((ViewRef(one.name, view.name), view) for one in export.databases for view in one.views)
    return {ref.folded: (ref, view) for ref, view in named}


def _lost_inputs(view: View, removed: set[tuple[str, ...]], breaks: Mapping[ViewRef, Break]) -> Iterator[str]:
    source = view.datasource
    if isinstance(source, DataSourceRef) and ("data source", *map(fold, (source[0], source[2], source[1]))) in removed:
        yield f"its data source {source.database}.{source.name} is removed"
    for one in view.inputs:
        if ("view", *one.folded) in removed:
            yield f"it reads {'.'.join(one)}, which is removed"
        elif one.folded in breaks:
            yield f"it reads {'.'.join(one)}, which breaks"


def _lost_column(name: str, views: frozenset[ViewRef], removed: set[tuple[str, ...]]) -> str:
    for view in sorted(views):
        if ("column", *view.folded, fold(name)) in removed:
            return f"it uses {'.'.join((*view, name))}, which is removed"
    return f"it uses {name}, which its inputs lack"
