"""Makes the metadata calls for one database. A result that Denodo may have cut short is read again in parts."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, VIEW_KINDS, Column
from bridge.sources.connection import Row, as_flag, as_number
from bridge.sources.denodo import dependencies
from bridge.sources.denodo.elements import Elements, read_elements
from bridge.sources.denodo.parts import ROW_LIMIT, are_few, view_by_view
from bridge.sources.denodo.session import Refused, Session
from bridge.sources.denodo.view_lineage import Fetch, read_view_lineage


@dataclass(frozen=True)
class DatabaseRows:
    elements: Elements
    views: dict[str, Row]
    is_cut: bool
    complete: bool
    columns: dict[str, tuple[Column, ...]]
    """They are built at once, while the catalog is still being read. Their rows would also take far more memory."""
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
    skipped: Collection[str] = ()
    """The listed views that were not read. They are not in `views`."""

    def lists(self, view: str) -> bool:
        return view in self.views or view in self.skipped


class Lists(NamedTuple):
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


def read_lists(session: Session, database: str) -> Lists:
    elements = read_elements(session, database, ROW_LIMIT)
    views, views_complete = _views(session, database)
    by_name = {row["name"]: row for row in _within(database, views) if row["name"]}
    return Lists(elements, by_name, is_cut=not (views_complete and elements.has_all_datasources))


def read_rows(session: Session, database: str, lists: Lists, skipped: Collection[str] = ()) -> DatabaseRows:
    elements, listed, is_cut = lists
    views = {name: row for name, row in listed.items() if name not in skipped}
    names = list(views)
    one_by_one = bool(skipped) and are_few(names, among=listed)
    lineage = read_view_lineage(session, database, listed, only=names if one_by_one else None)
    # Columns come last. A view that is dropped during the read then has none, which marks it as unread.
    column_rows, unread_columns = read_columns(session, database, names, one_by_one=one_by_one)
    columns = defaultdict(list)
    for row in _within(database, column_rows):
        if row["view_name"] not in skipped:
            columns[row["view_name"] or ""].append(row)
    return DatabaseRows(
        elements=elements,
        views=views,
        is_cut=is_cut,
        # A view that was being replaced during the listing has columns but is not listed. It must not count as gone.
        complete=not is_cut and columns.keys() <= listed.keys() and elements.agree_with(listed),
        columns={view: _columns(rows) for view, rows in columns.items()},
        dependencies=dependencies.Dependencies(lineage.rows),
        unread_columns=unread_columns,
        unread_dependencies={name: cause for name, cause in lineage.unread.items() if name in views},
        fetch_dependencies=lineage.fetch,
        skipped=skipped,
    )


def _columns(rows: Sequence[Row]) -> tuple[Column, ...]:
    # Positions are counted here: Denodo 7 gives none, and later versions may start at 0 or at 1.
    ordered = sorted(rows, key=lambda row: as_number(row["ordinal_position"]) or 0)
    by_name = {row["column_name"]: row for row in ordered if row["column_name"]}
    return tuple(
        Column(
            name=name,
            type=row.get("column_vdp_type") or UNKNOWN,
            position=position,
            nullable=as_flag(row.get("column_is_nullable")),
            description=row.get("column_remarks", UNKNOWN),
            primary_key=as_flag(row.get("column_is_primary_key")),
        )
        for position, (name, row) in enumerate(by_name.items(), start=1)
    )


def _within(database: str, rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["database_name"] == database]


def _views(session: Session, database: str) -> tuple[list[Row], bool]:
    def fetch(condition: str = "") -> list[Row]:
        return session.fetch(
            f"SELECT * FROM GET_VIEWS() WHERE input_database_name = ?{condition}",
            database,
            labels=("database_name", "name", "view_type"),
            optional=("view_status", "last_user_modifier"),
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


def read_columns(
    session: Session, database: str, views: Sequence[str], *, one_by_one: bool = False
) -> tuple[list[Row], dict[str, str]]:
    """Returns the rows, and the reason for each view whose columns could not be read."""
    with contextlib.suppress(Refused):  # One broken or slow view may fail the call for the whole database.
        if not one_by_one and len(rows := _fetch_columns(session, database)) != ROW_LIMIT:
            return rows, {}
    return view_by_view(views, partial(_fetch_columns, session, database), name_is_pattern=True)
