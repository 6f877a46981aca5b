"""Makes the metadata calls for one database. A result that Denodo may have cut short is read again in parts."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from bridge.model.estate import VIEW_KINDS
from bridge.sources.denodo import dependencies
from bridge.sources.denodo.connection import Row
from bridge.sources.denodo.elements import Elements, read_elements
from bridge.sources.denodo.parts import ROW_LIMIT, view_by_view
from bridge.sources.denodo.session import Refused, Session
from bridge.sources.denodo.view_lineage import Fetch, read_view_lineage


@dataclass(frozen=True)
class DatabaseRows:
    elements: Elements
    views: dict[str, Row]
    is_cut: bool
    complete: bool
    columns: dict[str, list[Row]]
    dependencies: dependencies.Dependencies
    unread_columns: dict[str, str]
    """Why a view's columns could not be read, keyed by the view's name. `unread_dependencies` is the same for inputs.
    """
    unread_dependencies: dict[str, str]
    fetch_dependencies: Fetch
    doubted_dependencies: dict[str, str] = field(default_factory=dict)
    """Why the inputs that Denodo gave for a view are not believed to be all."""
    refusal: Refused | None = None
    """If Denodo would not list the database's elements, all the rest is empty."""


class Listing(NamedTuple):
    elements: Elements
    views: dict[str, Row]
    is_cut: bool


def unlisted(refusal: Refused) -> DatabaseRows:
    """Stands for a database whose elements Denodo would not list."""
    return DatabaseRows(
        elements=Elements([], {}, set(), {}, has_all_views=False, has_all_datasources=False),
        views={},
        is_cut=False,
        complete=False,
        columns={},
        dependencies=dependencies.Dependencies([]),
        unread_columns={},
        unread_dependencies={},
        fetch_dependencies=lambda *_: [],
        refusal=refusal,
    )


def read_listing(session: Session, database: str) -> Listing:
    elements = read_elements(session, database, ROW_LIMIT)
    views, views_complete = _views(session, database)
    by_name = {row["name"]: row for row in _within(database, views) if row["name"]}
    return Listing(elements, by_name, is_cut=not (views_complete and elements.has_all_datasources))


def read_rows(session: Session, database: str, listing: Listing) -> DatabaseRows:
    elements, by_name, is_cut = listing
    names = list(by_name)
    lineage = read_view_lineage(session, database, by_name)
    # Columns come last. A view that is dropped during the read then has none, which marks it as unread.
    column_rows, unread_columns = read_columns(session, database, names)
    columns = defaultdict(list)
    for row in _within(database, column_rows):
        columns[row["view_name"] or ""].append(row)
    # A view that was being replaced during the listing has columns but is not listed. It must not count as gone.
    complete = not is_cut and columns.keys() <= by_name.keys() and elements.agree_with(by_name)
    direct_inputs = dependencies.Dependencies(lineage.rows)
    return DatabaseRows(
        elements, by_name, is_cut, complete, columns, direct_inputs, unread_columns, lineage.unread, lineage.fetch
    )


def _within(database: str, rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["database_name"] == database]


def _views(session: Session, database: str) -> tuple[list[Row], bool]:
    def fetch(condition: str = "") -> list[Row]:
        return session.fetch(
            f"SELECT * FROM GET_VIEWS() WHERE input_database_name = ?{condition}",
            database,
            labels=("database_name", "name", "view_type"),
            optional=("view_status",),
            expected=("folder", "description", "last_modification_date"),
        )

    rows = fetch()
    if len(rows) != ROW_LIMIT:
        return rows, True
    # The list cannot be read view by view, because the names are what is missing. It is read by view type instead.
    try:
        parts = [fetch(f" AND input_view_type = {code}") for code in range(len(VIEW_KINDS))]
    except Refused:
        return rows, False
    merged = {row["name"]: row for part in (rows, *parts) for row in part}
    return list(merged.values()), all(len(part) != ROW_LIMIT for part in parts)


def _fetch_columns(session: Session, database: str, view: str | None = None) -> list[Row]:
    """Denodo takes `view` as a pattern, so the result may also hold the columns of other views."""
    return session.fetch(
        "SELECT * FROM GET_VIEW_COLUMNS() WHERE input_database_name = ?" + (" AND input_view_name = ?" if view else ""),
        database,
        # Denodo may or may not take $ as the pattern's escape character. The wildcard _ matches it either way.
        *([view.replace("$", "_")] if view else []),
        labels=("database_name", "view_name", "column_name"),
        optional=("ordinal_position",),
        expected=("column_vdp_type", "column_is_nullable", "column_is_primary_key", "column_remarks"),
    )


def read_columns(session: Session, database: str, views: Sequence[str]) -> tuple[list[Row], dict[str, str]]:
    """Returns the rows, and the reason for each view whose columns could not be read."""
    with contextlib.suppress(Refused):  # One broken or slow view may fail the call for the whole database.
        rows = _fetch_columns(session, database)
        if len(rows) != ROW_LIMIT:
            return rows, {}
    return view_by_view(views, partial(_fetch_columns, session, database), name_is_pattern=True)
