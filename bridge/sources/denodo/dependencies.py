"""Turns the rows of Denodo's procedures for view lineage into each view's direct inputs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bridge.model.estate import DataSourceRef, ViewRef
from bridge.sources.connection import Row, as_number, is_true

LABELS = (
    "view_database_name",
    "view_name",
    "dependency_database_name",
    "dependency_name",
    "dependency_type",
    "depth",
)
OPTIONAL_LABELS = ("view_identifier", "dependency_identifier")


def is_view(dependency_type: str) -> bool:
    kind = dependency_type.lower()
    return not (kind.endswith("datasource") or "procedure" in kind)


def is_private(row: Row) -> bool:
    """Whether the row is about one of Denodo's private views. Only their names may start with an underscore."""
    return is_true(row["private_view"]) if "private_view" in row else (row["view_name"] or "").startswith("_")


class Inputs(NamedTuple):
    views: tuple[ViewRef, ...]
    datasources: tuple[DataSourceRef, ...]
    complete: bool
    """False when Denodo hid an input, or a private view could not be followed."""
    procedures: tuple[ViewRef, ...] = ()


class Dependencies:
    """The direct inputs of each view.

    Only rows of depth 1 are used, because they mean the same however Denodo counts the hops through private views.
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self._direct: dict[ViewRef, set[tuple[ViewRef, str]]] = defaultdict(set)
        self._private: set[ViewRef] = set()
        self._public: set[ViewRef] = set()
        database_of = dependency_databases(rows)
        for row in rows:
            view = ViewRef(row["view_database_name"] or "", row["view_name"] or "")
            (self._private if is_private(row) else self._public).add(view)
            if as_number(row["depth"]) == 1:
                target = ViewRef(database_of(row), row["dependency_name"] or "")
                self._direct[view].add((target, (row["dependency_type"] or "").lower()))

    def of(self, view: ViewRef) -> Inputs:
        """Returns the view's inputs, looking through the private views that Denodo puts between them."""
        views, datasources, procedures, complete = set(), set(), set[ViewRef](), True
        pending, seen = [view], {view}
        while pending:
            for target, kind in self._direct.get(pending.pop(), ()):
                if kind == "no privileges" or not target.name:
                    complete = False
                elif kind.endswith("datasource"):
                    source_kind = kind.removesuffix("datasource").replace(" ", "")
                    datasources.add(DataSourceRef(target.database, source_kind, target.name))
                elif "procedure" in kind:
                    procedures.update(() if "predefined" in kind else [target])
                elif not self._is_private(target):
                    views.add(target)
                elif target not in self._direct:
                    complete = False
                elif target not in seen:
                    seen.add(target)
                    pending.append(target)
        complete = complete and view not in views
        return Inputs(tuple(sorted(views - {view})), tuple(sorted(datasources)), complete, tuple(sorted(procedures)))

    def _is_private(self, view: ViewRef) -> bool:
        # Denodo sets `private_view` only on a view's own rows. For a view without rows, a leading underscore decides.
        return view in self._private or (view not in self._public and view.name.startswith("_"))


def dependency_databases(rows: Sequence[Row]) -> Callable[[Row], str]:
    """Returns a function that gives the database of a row's dependency.

    The 7.0 manual says that Denodo always reports the view's database there, but clients see the dependency's own. If
    any row shows two different databases, the stated value is trusted. Otherwise the dependency's own rows decide,
    found by its identifier.
    """

    def stated(row: Row) -> str:
        return row["dependency_database_name"] or row["view_database_name"] or ""

    if any(stated(row) != row["view_database_name"] for row in rows):
        return stated
    databases_by_view = defaultdict(set)
    for row in rows:
        databases_by_view[row["view_identifier"], row["view_name"]].add(stated(row))

    def looked_up(row: Row) -> str:
        databases = databases_by_view.get((row["dependency_identifier"], row["dependency_name"]), set())
        return min(databases) if row["dependency_identifier"] and len(databases) == 1 else stated(row)

    return looked_up
