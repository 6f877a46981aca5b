"""Finds the views, associations and web services that work in the older of two exports but not in the newer one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, Association, ColumnRef, DataSourceRef, Published, View, ViewRef, fold
from bridge.sources.vql.columns import Columns
from bridge.sources.vql.definitions import Place
from bridge.sources.vql.diff.changes import ElementChange
from bridge.sources.vql.export import Export

_WIDER_TYPES = {"int": ("long", "decimal", "double"), "long": ("decimal",), "float": ("double",)}
"""The types that hold every value of another."""


class Break(NamedTuple):
    element: ViewRef
    place: Place
    causes: tuple[str, ...]
    columns: tuple[str, ...]
    """The columns that are made from something that is gone. The whole view fails even so."""
    kind: str = "view"


def find_breaks(old: Export, new: Export, changes: Sequence[ElementChange]) -> list[Break]:
    """Returns the broken views, each after its inputs. A fault that the older export already had does not count."""
    return _BreakFinder(old, new, changes).find()


class _BreakFinder:
    def __init__(self, old: Export, new: Export, changes: Sequence[ElementChange]) -> None:
        self._old, self._new = old, new
        self._old_views, self._new_views = _views(old), _views(new)
        self._removed = {
            (change.element.kind, *map(fold, change.element.path)) for change in changes if change.action == "removed"
        }
        self._lost_columns = {key[1:] for key in self._removed if key[0] == "column"}
        """The columns that are removed, and those found so far that are made from them."""
        self._old_users = {
            (kind, ref.folded, view.folded): columns for kind, ref, used in _users(old) for view, columns in used
        }
        self._breaks: dict[ViewRef, Break] = {}
        self._is_fully_read = None not in new.uncertain_databases and not new.has_problems_beyond(old)
        self._complete_databases = self._find_complete_databases()

    def find(self) -> list[Break]:
        for key, (definition, _) in self._new.details.items():
            ref, view = self._new_views[key]
            mismatches = dict(self._type_mismatches(key))
            causes = (*self._lost_inputs(view), *self._query_faults(key), *self._missing_inputs(key, view))
            if causes := (*causes, *mismatches.values()):
                columns = tuple(dict.fromkeys((*self._broken_columns(key, view), *mismatches)))
                self._lost_columns.update((*key, fold(name)) for name in columns)
                self._breaks[key] = Break(ref, definition.place, causes, columns)
        others = (broken for kind, ref, used in _users(self._new) for broken in self._break_of(kind, ref, used))
        return [*self._breaks.values(), *others]

    def _break_of(self, kind: str, ref: ViewRef, used: Iterable[Published]) -> Iterator[Break]:
        causes = []
        for view, columns in used:
            if ("view", *view.folded) in self._removed or view.folded in self._breaks:
                causes.append(
                    f"it uses {'.'.join(view)}, which {'breaks' if view.folded in self._breaks else 'is removed'}"
                )
            removed = (name for name in columns if ("column", *view.folded, fold(name)) in self._removed)
            causes += (f"it uses {'.'.join((*view, name))}, which is removed" for name in removed)
            if (kind, ref.folded, view.folded) not in self._old_users:
                causes += self._absent_views([view])
            elif kind == "web service":  # Denodo's own samples have fields that the view lacks, so only new ones count.
                causes += self._absent_fields(ref, view, columns)
        if causes:
            yield Break(ref, self._new.places[kind, ref.folded], tuple(dict.fromkeys(causes)), (), kind)

    def _absent_views(self, views: Iterable[ViewRef]) -> Iterator[str]:
        for ref in views:
            is_defined = ref.folded in self._old_views or ref.folded in self._new_views
            if not is_defined and fold(ref.database) in self._complete_databases:
                yield f"it reads {'.'.join(ref)}, which is not there"

    def _absent_fields(self, service: ViewRef, view: ViewRef, names: Iterable[str]) -> Iterator[str]:
        """Yields a cause for each field that the service did not publish before, and that the view lacks."""
        detail = self._new.details.get(view.folded)
        if detail and detail.columns.all_shown and detail.columns.exact:
            known = {fold(column.name) for column in detail.columns.resolved}
            known.update(map(fold, self._old_users.get(("web service", service.folded, view.folded), ())))
            yield from (f"it uses {name}, which {'.'.join(view)} lacks" for name in names if fold(name) not in known)

    def _find_complete_databases(self) -> set[str]:
        """If the older export held every view of a database that others read, the newer export should too."""
        if not self._is_fully_read:
            return set()
        understood = {fold(database.name) for database in self._old.databases if self._new.understood(database.name)}
        inputs = (ref.folded for _, view in self._old_views.values() for ref in view.inputs)
        return understood - {ref.database for ref in inputs if ref not in self._old_views}

    def _lost_inputs(self, view: View) -> Iterator[str]:
        if isinstance(view.datasource, DataSourceRef):
            database, kind, name = view.datasource
            if ("data source", fold(database), fold(name), fold(kind)) in self._removed:
                yield f"its data source {database}.{name} is removed"
        for procedure in view.procedures:
            if ("procedure", *procedure.folded) in self._removed:
                yield f"it calls {'.'.join(procedure)}, which is removed"
        for ref in view.inputs:
            if ("view", *ref.folded) in self._removed:
                yield f"it reads {'.'.join(ref)}, which is removed"
            elif ref.folded in self._breaks:
                yield f"it reads {'.'.join(ref)}, which breaks"

    def _query_faults(self, key: ViewRef) -> Iterator[str]:
        columns = self._new.details[key].columns
        old_columns = self._old.details[key].columns if key in self._old.details else None
        for name, searched_views in columns.missing.items():
            if not (old_columns and name in old_columns.missing):
                yield self._describe_missing_column(name, searched_views)
        if columns.is_uneven and not (old_columns and old_columns.is_uneven):
            yield "the branches of its union differ in width"

    def _type_mismatches(self, key: ViewRef) -> Iterator[tuple[str, str]]:
        """Yields each column of an interface view whose implementation has come to give it another type."""
        before = set(_mismatches(self._old.details[key].columns)) if key in self._old.details else set()
        for name, declared, given in _mismatches(self._new.details[key].columns):
            if (name, declared, given) not in before:
                yield name, f"it declares {name} as {declared}, but its implementation gives {given}"

    def _describe_missing_column(self, name: str, searched_views: frozenset[ViewRef]) -> str:
        for ref in sorted(searched_views):
            if ("column", *ref.folded, fold(name)) in self._removed:
                return f"it uses {'.'.join((*ref, name))}, which is removed"
        return f"it uses {name}, which its inputs lack"

    def _missing_inputs(self, key: ViewRef, view: View) -> Iterator[str]:
        """Yields the causes that no listed change explains: an input that neither export has, or a lost wrapper."""
        yield from self._absent_views(view.inputs)
        if view.kind == "base" and key in self._old_views and self._is_fully_read:
            _, old_view = self._old_views[key]
            has_lost_datasource = old_view.datasource is not UNKNOWN and view.datasource is UNKNOWN
            if has_lost_datasource and self._new.details[key].definition.wrapper is not None:
                yield "its wrapper is gone"

    def _broken_columns(self, key: ViewRef, view: View) -> Iterator[str]:
        old_columns = self._old_views[key][1].columns if key in self._old_views else ()
        old_origins = {fold(column.name): column.origins for column in old_columns}
        for column in view.columns:
            origins = old_origins.get(fold(column.name), UNKNOWN) if column.origins is UNKNOWN else column.origins
            if view.kind == "base" or origins is UNKNOWN or any(map(self._is_lost, origins)):
                yield column.name

    def _is_lost(self, origin: ColumnRef) -> bool:
        key = origin.view.folded
        return ("view", *key) in self._removed or (*key, fold(origin.name)) in self._lost_columns


def _mismatches(columns: Columns) -> Iterator[tuple[str, str, str]]:
    given_types = {fold(name): type_name for name, type_name in columns.implemented_types.items()}
    for column in columns.resolved if given_types else ():
        given = given_types.get(fold(column.name))
        if given and column.type is not UNKNOWN and column.type not in (given, *_WIDER_TYPES.get(given, ())):
            yield column.name, column.type, given


def _users(export: Export) -> Iterator[tuple[str, ViewRef, Sequence[Published]]]:
    """Yields each association and web service, with the views and columns that it needs."""
    for database in export.databases:
        for association in database.associations:
            yield (
                "association",
                ViewRef(association.home or database.name, association.name),
                _joined_columns(association),
            )
        for service in database.services:
            yield "web service", ViewRef(database.name, service.name), service.published


def _joined_columns(association: Association) -> list[Published]:
    """Each side of a mapping may be an expression, so all the names in it count."""
    mappings = association.mappings if isinstance(association.mappings, str) else ""
    sides = [pair.partition("=")[::2] for pair in re.split(r",(?![^()]*\))", mappings)]
    return [
        Published(
            end.view, tuple(name for pair in sides for name in (pair[side].strip(), *re.findall(r"\w+", pair[side])))
        )
        for side, end in enumerate((association.left, association.right))
    ]


def _views(export: Export) -> dict[ViewRef, tuple[ViewRef, View]]:
    """Returns each view with its name as spelled, keyed by its folded name."""
    return {ref.folded: (ref, view) for ref, view in export.views()}
