"""An export, read whole."""

import gc
import sys
import threading
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.mapping.tables import queried_tables
from bridge.model.errors import Stopped
from bridge.model.estate import (
    UNKNOWN,
    Association,
    BaseViewSource,
    Database,
    DataSource,
    DataSourceRef,
    View,
    ViewRef,
    fold,
)
from bridge.sources.vql.cascades import follow_cascades
from bridge.sources.vql.columns import Columns, resolve_columns
from bridge.sources.vql.definitions import Definitions, Place, Problem, ViewDefinition, source_key
from bridge.sources.vql.files import ExportError, read_files
from bridge.sources.vql.queries import digest
from bridge.sources.vql.script import Script
from bridge.sources.vql.tokens import MAX_NESTING

DEFAULT_DATABASE = "admin"
"""Stands in for a database that the export does not name. No sync writes under it unasked."""
_ONE_READER = threading.Lock()


@dataclass(frozen=True)
class Export:
    databases: tuple[Database, ...]
    """One is complete if all of it was understood. Whether all of it was exported, only the user can say."""
    details: Mapping[ViewRef, tuple[ViewDefinition, Columns]]
    """By folded name, inputs first."""
    problems: tuple[Problem, ...]
    assumed: Mapping[str, Place]
    doubted: Set[str | None]

    def understood(self, database: str) -> bool:
        """Whether the export surely has no more in it, which is so too for one that it does not hold."""
        return self.doubted.isdisjoint((None, fold(database)))

    def has_problems_beyond(self, other: "Export") -> bool:
        return not {one.digest for one in self.problems} <= {one.digest for one in other.problems}


def read_export(
    path: Path,
    properties: Path | None = None,
    database: str | None = None,
    *,
    guess: str = DEFAULT_DATABASE,
    stop: threading.Event | None = None,
) -> Export:
    """`database` is where statements go that no CONNECT DATABASE precedes. Without it, `guess` is the last resort."""

    def check_stop() -> None:
        if stop and stop.is_set():
            raise Stopped

    definitions = Definitions()
    with _tuned_interpreter():
        for file in read_files(path, properties):
            known = file.database if path.is_dir() and file.database else database or file.database
            script = Script(definitions, file.name, file.properties, known or guess, assumed=not known)
            script.run(file.text, check_stop)
            guess = guess if known else script.database[0]
        if not definitions.databases:
            first = f" {definitions.problems[0]}" if definitions.problems else ""
            raise ExportError(
                path, f"It defines no database, data source or view.{first} Check that it is a VQL export"
            )
        follow_cascades(definitions)
        details = {}
        for view, columns in resolve_columns(definitions):
            check_stop()
            details[view.ref.folded] = view, columns
        databases = tuple(_databases(definitions, details))
    return Export(databases, details, tuple(definitions.problems), definitions.assumed, definitions.doubted)


@contextmanager
def _tuned_interpreter() -> Iterator[None]:
    with _ONE_READER:
        limit, thresholds = sys.getrecursionlimit(), gc.get_threshold()
        # sqlglot needs some thirty frames for each bracket, and Denodo writes one for each join or AND.
        sys.setrecursionlimit(limit + 40 * MAX_NESTING)
        # Its trees die young, and are quickest to collect while in the processor's cache. All else stays, and going
        # through that again would make a large export slow.
        gc.set_threshold(1500, 3, 10**9)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
            gc.set_threshold(*thresholds)


def _databases(
    definitions: Definitions, details: Mapping[ViewRef, tuple[ViewDefinition, Columns]]
) -> Iterator[Database]:
    views: dict[str, list[View]] = {key: [] for key in definitions.databases}
    datasources: dict[str, list[DataSource]] = {key: [] for key in definitions.databases}
    associations: dict[str, list[Association]] = {key: [] for key in definitions.databases}
    for key, (view, columns) in sorted(details.items()):
        views[key.database].append(_view(view, columns, definitions))
    for ref, datasource in sorted(definitions.datasources.items()):
        datasources[ref.database].append(datasource)
    for key, one in sorted(definitions.associations.items()):
        left, right = (end._replace(view=definitions.spelled(end.view)) for end in (one.left, one.right))
        principal = definitions.spelled(one.principal) if isinstance(one.principal, ViewRef) else one.principal
        # As on a server, it is listed under the database of its left view.
        home = associations.get(fold(left.view.database), associations[key.database])
        home.append(replace(one, left=left, right=right, principal=principal))
    for own, (name, description) in sorted(definitions.databases.items()):
        whole = definitions.doubted.isdisjoint((None, own))
        yield Database(
            name, description, tuple(datasources[own]), tuple(views[own]), whole, tuple(associations[own]), whole
        )


def _view(definition: ViewDefinition, columns: Columns, definitions: Definitions) -> View:
    ref = definition.ref.folded
    assigned = {tag for column, tag in definitions.assignments.get(ref, ()) if column is None}
    view = View(
        name=definition.ref.name,
        kind=definition.kind,
        folder=definition.folder,
        description=definition.description,
        columns=columns.found,
        columns_complete=columns.all_shown and columns.exact,
        inputs=tuple(sorted(set(map(definitions.spelled, definition.inputs)))),
        # A materialized table does not record what filled it.
        inputs_complete=definition.query is not UNKNOWN and bool(definition.query or definition.kind != "materialized"),
        datasource=None if definition.kind in ("derived", "interface", "metric") else UNKNOWN,
        source=None if definition.kind in ("derived", "interface", "metric") else UNKNOWN,
        tags=tuple(sorted(definition.tags | assigned)),
        tags_complete=columns.all_shown and definitions.doubted.isdisjoint([None]),
    )
    return _with_source(view, definition, definitions) if definition.kind == "base" else view


def _with_source(view: View, definition: ViewDefinition, definitions: Definitions) -> View:
    wrapper = definition.wrapper and definitions.wrappers.get(source_key(definition.wrapper))
    if not (wrapper and wrapper.datasource):
        return view
    definition.digest = digest((wrapper.sql or "").split())
    named, found = wrapper.datasource, definitions.datasources.get(source_key(wrapper.datasource))
    database = definitions.databases.get(fold(named.database), named)[0]
    view = replace(view, datasource=DataSourceRef(database, named.kind, found.name if found else named.name))
    if found is None or found.endpoint is UNKNOWN or wrapper.table is UNKNOWN:
        return view
    if named.kind != "jdbc":
        columns = tuple(column._replace(source_column=None) for column in view.columns)
        return replace(view, columns=columns, source=BaseViewSource(found.endpoint))
    columns = tuple(
        column._replace(source_column=wrapper.columns.get(fold(stated.wrapper_field or stated.name), UNKNOWN))
        for column, stated in zip(view.columns, definition.columns.values(), strict=True)
    )
    if wrapper.is_procedure:
        return replace(view, columns=columns, source=None)
    outputs = {column.source_column for column in columns if isinstance(column.source_column, str)}
    queried = queried_tables(wrapper.sql or "", found.endpoint.location, outputs) if not wrapper.table[2] else None
    return replace(view, columns=columns, source=BaseViewSource(found.endpoint, *wrapper.table, queried))
