"""Reads all files of an export into databases and views."""

import gc
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from bridge.mapping.tables import read_source_query
from bridge.model.access import Access, Scope
from bridge.model.errors import Stopped
from bridge.model.estate import (
    UNKNOWN,
    Association,
    BaseViewSource,
    Database,
    DataSource,
    DataSourceRef,
    ElementName,
    Policy,
    Published,
    Rename,
    Unknown,
    View,
    ViewRef,
    WrittenTable,
    fold,
)
from bridge.model.location import Location
from bridge.sources.vql.cascades import follow_cascades
from bridge.sources.vql.columns import Columns, resolve_columns
from bridge.sources.vql.conflicts import cancel_disputed_cascades, withdraw_conflicts
from bridge.sources.vql.definitions import Definitions, ElementKey, Place, Problem, ViewDefinition, Written, source_key
from bridge.sources.vql.files import DEFAULT_ENCODING, ExportError, ExportFile, read_files
from bridge.sources.vql.queries import digest
from bridge.sources.vql.script import Script
from bridge.sources.vql.tokens import MAX_NESTING
from metamodel import Kind

DEFAULT_DATABASE = "admin"
"""The database for statements of an export that names none. A sync writes under it only if the user names it."""
_INTERPRETER_LOCK = threading.Lock()


class ResolvedView(NamedTuple):
    definition: ViewDefinition
    columns: Columns


@dataclass(frozen=True)
class Export:
    databases: tuple[Database, ...]
    """A database is `complete` if all its statements were understood. Only the user knows whether all was exported."""
    details: Mapping[ViewRef, ResolvedView]
    """The views, keyed by folded name. Each comes after its inputs."""
    problems: tuple[Problem, ...]
    assumed: Mapping[str, Place]
    uncertain_databases: Set[str | None]
    unterminated: tuple[Place, ...]
    """The statements that end their file without a semicolon. Such a file may be cut off, though it reads well."""
    policies: tuple[Policy, ...]
    policies_complete: bool
    """An export of one database holds no policies, so this is false if it holds none."""
    places: Mapping[ElementKey, Place]
    """Where each association and web service is created."""
    access: Access
    grant_problems: tuple[Problem, ...]
    tags: frozenset[str]
    """The tags that it creates."""
    folders: Mapping[str, Set[str]]
    """The folders that it creates, by their database's folded name."""
    renames: tuple[Rename, ...]
    written: Sequence[Written] = field(default=(), repr=False)
    """Its statements, if the reader was asked to keep them."""

    def views(self) -> Iterator[tuple[ViewRef, View]]:
        return ((ViewRef(database.name, view.name), view) for database in self.databases for view in database.views)

    def understood(self, database: str) -> bool:
        """Whether no unreadable statement can hide an element of the database, even if the export lacks it."""
        return self.uncertain_databases.isdisjoint((None, fold(database)))

    def has_problems_beyond(self, other: "Export") -> bool:
        """Whether this export has an unreadable statement that `other` does not have."""
        return not {problem.digest for problem in self.problems} <= {problem.digest for problem in other.problems}


def read_export(
    path: Path,
    properties: Path | None = None,
    database: str | None = None,
    *,
    encoding: str = DEFAULT_ENCODING,
    environment: str | None = None,
    keeps_statements: bool = False,
    guess: str = DEFAULT_DATABASE,
    stop: threading.Event | None = None,
) -> Export:
    """Reads a .vql file, or a folder of them.

    Statements that no CONNECT DATABASE precedes go into `database`. If that is None and the files give no hint, they go
    into `guess`.
    """

    def check_stop() -> None:
        if stop and stop.is_set():
            raise Stopped

    def run_files(definitions: Definitions, guess: str) -> Definitions:
        definitions.written = [] if keeps_statements else None
        for file in read_files(path, properties, encoding, environment):
            if file.problem:
                _doubt_file(file, file.problem, definitions)
            # In a folder, a file's place outranks the setting. For a single file, the setting comes first.
            known = (file.database or database) if path.is_dir() else (database or file.database)
            script = Script(definitions, file.name, file.properties, known or guess, assumed=not known)
            script.run(file.text, check_stop)
            if not (known or file.problem):
                guess = script.database.name
        return definitions

    with _tuned_interpreter():
        definitions = run_files(Definitions(), guess)
        # A statement can name a case twin before both are created, so an export that has any is read again.
        if twins := definitions.case_twins():
            definitions = run_files(Definitions(twins), guess)
        if not definitions.databases:
            first = f" {definitions.problems[0]}" if definitions.problems else ""
            raise ExportError(
                path, f"It defines no database, data source or view.{first} Check that it is a VQL export"
            )
        cancel_disputed_cascades(definitions)
        follow_cascades(definitions)
        withdraw_conflicts(definitions)
        details = {}
        for view, columns in resolve_columns(definitions):
            check_stop()
            details[view.ref.folded] = ResolvedView(view, columns)
        databases = tuple(_databases(definitions, details))
    return Export(
        databases,
        details,
        tuple(definitions.problems),
        definitions.assumed,
        definitions.uncertain_databases,
        tuple(definitions.unterminated),
        tuple(policy for _, policy in sorted(definitions.policies.items())),
        bool(definitions.policies) and not definitions.uncertain_databases and "policy" not in definitions.unread_nouns,
        {
            key: creation.place
            for key, by_file in definitions.creations.items()
            for creation in by_file.values()
            if key[0] in ("association", "web service")
        },
        _access(definitions),
        tuple(definitions.grant_problems),
        frozenset(definitions.tags),
        definitions.all_folders,
        (*definitions.renames, *_column_renames(definitions)),
        definitions.written or (),
    )


def _column_renames(definitions: Definitions) -> Iterator[Rename]:
    for view in definitions.views.values():
        for old, new in view.renamed_columns:
            yield Rename(ElementName(Kind.COLUMN, *view.ref, old), ElementName(Kind.COLUMN, *view.ref, new))


def _access(definitions: Definitions) -> Access:
    def renamed(scope: Scope) -> Scope:
        return Scope(*definitions.current(ViewRef(*scope))) if ViewRef(*scope) in definitions.renamed else scope

    grants = {
        holder: {renamed(scope): grant for scope, grant in by_scope.items()}
        for holder, by_scope in definitions.grants.by_holder.items()
    }
    problems = [str(problem) for problem in definitions.grant_problems]
    if None in definitions.uncertain_databases:
        problems.append("Part of the export could not be read, and may hold grants.")
    if not grants:
        problems.append("The export holds no role or user. Export the whole server, with its users and privileges.")
    return Access(grants, definitions.grants.roles, tuple(problems))


def _doubt_file(file: ExportFile, cause: str, definitions: Definitions) -> None:
    """The file may have lost its statements, so the database that it belongs to may hold more than the export shows."""
    definitions.uncertain_databases.add(file.database and fold(file.database))
    definitions.problems.append(
        Problem(Place(file.name, 1), file.database, "the file", cause, digest([file.name]), is_understood=True)
    )


@contextmanager
def _tuned_interpreter() -> Iterator[None]:
    """Raises the recursion limit and tunes the garbage collector. Both are process-wide, so one export is read at a
    time.
    """
    with _INTERPRETER_LOCK:
        limit, thresholds = sys.getrecursionlimit(), gc.get_threshold()
        # sqlglot needs some thirty frames for each bracket, and Denodo writes one for each join or AND.
        sys.setrecursionlimit(limit + 40 * MAX_NESTING)
        # sqlglot's trees are short-lived, so young collections are frequent and cheap. All other objects stay, and full
        # collections would scan them again and again, which makes a large export slow.
        gc.set_threshold(1500, 3, 10**9)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
            gc.set_threshold(*thresholds)


def _databases(definitions: Definitions, details: Mapping[ViewRef, ResolvedView]) -> Iterator[Database]:
    views: dict[str, list[View]] = {key: [] for key in definitions.databases}
    datasources: dict[str, list[DataSource]] = {key: [] for key in definitions.databases}
    associations: dict[str, list[Association]] = {key: [] for key in definitions.databases}
    for key, (view, columns) in sorted(details.items()):
        views[key.database].append(_view(view, columns, definitions))
    for ref, datasource in sorted(definitions.datasources.items()):
        datasources[ref.database].append(datasource)
    for key, association in sorted(definitions.associations.items()):
        left, right = (
            end._replace(view=definitions.spelled(end.view)) for end in (association.left, association.right)
        )
        principal = (
            definitions.spelled(association.principal)
            if isinstance(association.principal, ViewRef)
            else association.principal
        )
        # As on a server, an association is listed under the database of its left view.
        listed = associations.get(fold(left.view.database), associations[key.database])
        home = definitions.databases[key.database][0]
        listed.append(replace(association, left=left, right=right, principal=principal, home=home))
    services, procedures = defaultdict(list), defaultdict(list)
    for key, service in sorted(definitions.services.items()):
        published = tuple(_as_spelled(each, definitions, details) for each in service.published)
        services[key.database].append(replace(service, published=published))
    for key, procedure in sorted(definitions.procedures.items()):
        procedures[key.database].append(procedure)
    for database_key, (name, description) in sorted(definitions.databases.items()):
        is_complete = definitions.uncertain_databases.isdisjoint((None, database_key))
        yield Database(
            name,
            description,
            tuple(datasources[database_key]),
            tuple(views[database_key]),
            is_complete,
            tuple(associations[database_key]),
            is_complete,
            services=tuple(services[database_key]),
            services_complete=is_complete and "web service" not in definitions.unread_nouns,
            procedures=tuple(procedures[database_key]),
            procedures_complete=is_complete and "procedure" not in definitions.unread_nouns,
            modifiers=definitions.modifiers.get(database_key, {}),
        )


def _as_spelled(published: Published, definitions: Definitions, details: Mapping[ViewRef, ResolvedView]) -> Published:
    view = definitions.spelled(published.view)
    names = [column.name for column in details[view.folded].columns.resolved] if view.folded in details else []
    spellings = {fold(name): name for name in names} | {name: name for name in names}
    return Published(view, tuple(spellings.get(name) or spellings.get(fold(name), name) for name in published.columns))


def _view(definition: ViewDefinition, columns: Columns, definitions: Definitions) -> View:
    ref = definition.ref.folded
    assigned = {tag for column, tag in definitions.assignments.get(ref, ()) if column is None}
    has_no_source = definition.kind in ("derived", "interface", "metric")
    view = View(
        name=definition.ref.name,
        kind=definition.kind,
        folder=definition.folder,
        description=definition.description,
        columns=columns.resolved,
        columns_complete=columns.all_shown and columns.exact,
        inputs=tuple(sorted(set(map(definitions.spelled, definition.inputs)))),
        # A materialized table does not record what filled it.
        inputs_complete=definition.query is not UNKNOWN and bool(definition.query or definition.kind != "materialized"),
        datasource=None if has_no_source else UNKNOWN,
        source=None if has_no_source else UNKNOWN,
        tags=tuple(sorted(definition.tags | assigned)),
        tags_complete=columns.all_shown and None not in definitions.uncertain_databases,
        uses=columns.uses,
        procedures=definition.procedures,
        is_load_query_known=definition.query is not UNKNOWN,
    )
    if definition.kind == "summary":
        return replace(view, writes=_written_table(definition, definitions))
    return _with_source(view, definition, definitions) if definition.kind == "base" else view


def _written_table(summary: ViewDefinition, definitions: Definitions) -> WrittenTable | Unknown:
    wrapper = summary.wrapper and definitions.wrappers.get(source_key(summary.wrapper))
    table = wrapper and wrapper.table_of(summary)
    datasource = wrapper and wrapper.datasource and definitions.datasources.get(source_key(wrapper.datasource))
    if not (wrapper and wrapper.datasource and table and datasource) or datasource.endpoint is UNKNOWN:
        return UNKNOWN
    return WrittenTable(wrapper.datasource, datasource.endpoint, table)


def _with_source(view: View, definition: ViewDefinition, definitions: Definitions) -> View:
    """Adds a base view's data source and table, as far as the export holds its wrapper and its data source."""
    wrapper = definition.wrapper and definitions.wrappers.get(source_key(definition.wrapper))
    if not (wrapper and wrapper.datasource):
        return view
    definition.digest = digest([*(wrapper.sql or "").split(), *filter(None, [definition.digest])])
    ref, datasource = wrapper.datasource, definitions.datasources.get(source_key(wrapper.datasource))
    database = definitions.databases.get(fold(ref.database), ref)[0]
    view = replace(view, datasource=DataSourceRef(database, ref.kind, datasource.name if datasource else ref.name))
    if datasource is None or datasource.endpoint is UNKNOWN or wrapper.table is UNKNOWN:
        return view
    if ref.kind != "jdbc":
        columns = tuple(column._replace(source_column=None) for column in view.columns)
        file = _custom_file(wrapper.file, definitions.file_systems.get(source_key(ref)))
        endpoint = datasource.endpoint._replace(location=file) if file else datasource.endpoint
        return replace(view, columns=columns, source=BaseViewSource(endpoint))
    columns = tuple(
        column._replace(source_column=wrapper.source_column(stated.wrapper_field or stated.name))
        for column, stated in zip(view.columns, definition.columns.values(), strict=True)
    )
    if wrapper.is_procedure:
        return replace(view, columns=columns, source=None)
    outputs = {column.source_column for column in columns if isinstance(column.source_column, str)}
    queried = (
        read_source_query(wrapper.sql or "", datasource.endpoint.location, outputs) if not wrapper.table[2] else None
    )
    return replace(view, columns=columns, source=BaseViewSource(datasource.endpoint, *wrapper.table, queried))


def _custom_file(file: Location | None, file_system: Location | None) -> Location | None:
    """A plain path is in the data source's file system, if it names one."""
    if file and file_system and file.scheme == "file":
        return replace(file_system, path=file.path)
    return file
