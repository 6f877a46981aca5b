"""Builds a Database from its rows, and decides which of its lists can be trusted."""

from collections.abc import Iterator, Sequence

from bridge.model.estate import (
    UNKNOWN,
    VIEW_KINDS,
    Database,
    DataSource,
    DataSourceRef,
    Gap,
    Rights,
    Unknown,
    View,
    ViewRef,
)
from bridge.model.text import some_of
from bridge.sources.connection import Row, as_number
from bridge.sources.denodo.parts import ROW_LIMIT
from bridge.sources.denodo.procedures import DatabaseRows
from bridge.sources.denodo.session import remedy_for
from metamodel import Kind

_WITHOUT_LINEAGE = ("materialized", "summary")


def build_database(name: str, description: str | Unknown | None, rows: DatabaseRows, rights: Rights) -> Database:
    datasources = tuple(
        DataSource(
            row["name"],
            (row["subtype"] or "unknown").lower(),
            row.get("folder", UNKNOWN),
            row.get("description", UNKNOWN),
        )
        for row in rows.elements.datasources
        if row["name"]
    )
    views = tuple(_view(ViewRef(name, view), rows, datasources, rights) for view in rows.views)
    complete = rows.complete and rights.sees_all_of(name)
    skipped = frozenset(map(str.lower, rows.skipped))
    modifiers = {
        (Kind.VIEW, view.lower()): user for view, row in rows.views.items() if (user := row["last_user_modifier"])
    }
    modifiers |= rows.elements.modifiers
    return Database(
        name, description, datasources, views, complete, failure=_failure(rows), modifiers=modifiers, skipped=skipped
    )


def _failure(rows: DatabaseRows) -> str | None:
    if rows.refusal:
        return f"{rows.refusal.call} failed: {rows.refusal.cause}"
    if rows.is_cut:
        return "Denodo cut its list of views or data sources short"
    if rows.views and not rows.columns:
        return "Denodo gave the columns of no view"
    if rows.views and rows.views.keys() <= rows.unread_dependencies.keys():
        return "Denodo refused to give the inputs of any view"
    return None


def kind_of(row: Row) -> str:
    code = as_number(row["view_type"])
    return VIEW_KINDS[code] if code is not None and 0 <= code < len(VIEW_KINDS) else "unknown"


def reports_inputs(row: Row) -> bool:
    """Whether Denodo gives the inputs of the view that has this row in GET_VIEWS."""
    return kind_of(row) not in (*_WITHOUT_LINEAGE, "unknown") and (row["view_status"] or "").upper() != "INVALID"


def _view(view: ViewRef, rows: DatabaseRows, datasources: Sequence[DataSource], rights: Rights) -> View:
    row = rows.views[view.name]
    kind = kind_of(row)
    columns = rows.columns.get(view.name, ())
    inputs = rows.dependencies.of(view)
    is_fully_visible = rights.sees_all_of(view.database) and bool(columns)
    inputs_complete = (
        is_fully_visible
        and inputs.complete
        and all(rows.lists(other.name) for other in inputs.views if other.database == view.database)
        and view.name not in rows.unread_dependencies
        and view.name not in rows.doubted_dependencies
        and reports_inputs(row)
        # Before Denodo 9 there is no status. The only sign of an invalid view may then be that it has no dependency
        # rows.
        and bool(row["view_status"] or inputs.views or inputs.datasources or inputs.procedures)
    )
    datasource: DataSourceRef | Unknown | None
    # A base view with alternative wrappers may have several. Its own wrapper then says which one is its own.
    if len(inputs.datasources) == 1:
        datasource = _datasource(inputs.datasources[0], view.database, datasources)
    elif kind == "base":
        # A view with a wrapper has a data source, whatever the dependency rows say.
        has_no_wrapper = rows.elements.views.get(view.name, UNKNOWN) is None and not inputs.datasources
        datasource = None if has_no_wrapper and inputs_complete else UNKNOWN
    else:
        datasource = None if kind in ("derived", "interface", "metric") else UNKNOWN
    return View(
        name=view.name,
        kind=kind,
        folder=row.get("folder", UNKNOWN),
        description=row.get("description", UNKNOWN),
        columns=columns,
        columns_complete=is_fully_visible and view.name not in rows.unread_columns,
        inputs=inputs.views,
        inputs_complete=inputs_complete,
        datasource=datasource,
        modified=row.get("last_modification_date"),
        procedures=inputs.procedures,
        writes=UNKNOWN if kind == "summary" else None,
    )


def _datasource(named: DataSourceRef, database: str, listed: Sequence[DataSource]) -> DataSourceRef | Unknown:
    """Finds the listed data source that a dependency row names.

    Dependency rows spell kinds differently from the listing, so the name decides, unless two kinds share that name.
    """
    if named.database != database:
        return named
    kinds = [source.kind for source in listed if source.name == named.name]
    if named.kind in kinds:
        return named
    return named._replace(kind=kinds[0]) if len(kinds) == 1 else UNKNOWN


def find_gaps(database: Database, rows: DatabaseRows, rights: Rights) -> Iterator[Gap]:
    name = database.name
    if refusal := rows.refusal:
        message = f'"{name}" could not be read, because {refusal.call} failed ({refusal.cause}). It stays as it is.'
        yield Gap(name, "database_unread", f"{message} {remedy_for(refusal.cause)}.")
        return
    if rights.is_known and not rights.sees_all_of(name):
        message = f'The account lacks METADATA on all of "{name}", so the bridge deletes nothing there.'
        yield Gap(name, "limited_rights", f"{message} Grant METADATA on the database.")
    if not rows.complete:
        message = (
            f'The lists of "{name}" disagree, as after a change during the read, or were cut at {ROW_LIMIT:,} rows.'
        )
        yield Gap(name, "list_incomplete", f"{message} The bridge deletes nothing that is missing from them.")
    no_columns = {view.name: "Denodo listed none" for view in database.views if not view.columns}
    hidden_inputs = {
        view.name: "the account may not see one of them"
        for view in database.views
        if not rows.dependencies.of(ViewRef(name, view.name)).complete
    }
    for noun, causes in (
        ("columns", no_columns | rows.unread_columns),
        ("inputs", hidden_inputs | rows.doubted_dependencies | rows.unread_dependencies),
    ):
        if causes:
            views = sorted(causes)
            message = f"The {noun} of {some_of(views)} could not all be read ({causes[views[0]]})."
            yield Gap(
                name,
                f"{noun}_unread",
                f"{message} The catalog keeps those that it has. {remedy_for(causes[views[0]])}.",
                tuple(views),
            )
