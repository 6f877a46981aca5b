"""Asks Denodo for the direct inputs of one database's views.

GET_PUBLIC_VIEW_DEPENDENCIES stops at the first level. VIEW_DEPENDENCIES builds every path before `depth = 1` filters
them, so it is used only where the first is missing, or cannot be relied on.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from bridge.sources.connection import Row
from bridge.sources.denodo import dependencies
from bridge.sources.denodo.parts import ROW_LIMIT, view_by_view
from bridge.sources.denodo.session import MissingColumn, Refused, Session

Fetch = Callable[..., list[Row]]
"""Takes a session, a database, and perhaps a view."""

_VIEWS_TO_TRY = 5
"""If Denodo refuses a procedure for a whole database and for about so many of its views, it lacks that procedure."""


class ViewLineage(NamedTuple):
    rows: list[Row]
    unread: dict[str, str]
    """Why a view's inputs could not be read, by the view's name."""
    fetch: Fetch
    """The call that this server answers, for asking again."""


def read_view_lineage(
    session: Session, database: str, views: Collection[str], only: Collection[str] | None = None
) -> ViewLineage:
    """`views` are all that the database has. If `only` names some, it first tries to ask about just those."""
    if only is not None:
        for fetch in (_fetch_first_level, _fetch_every_path):
            few = _read_view_by_view(fetch, session, database, only)
            if not (few.unread or _may_misname_databases(few.rows, views)):
                return few
    lineage = _read_first_level(session, database, views)
    if lineage and not _may_misname_databases(lineage.rows, views):
        return lineage
    with suppress(Refused):
        return _read_at_once(_fetch_every_path, session, database, views)
    return _read_view_by_view(_fetch_every_path, session, database, views)


def _read_first_level(session: Session, database: str, views: Collection[str]) -> ViewLineage | None:
    """Returns None if the server lacks the procedure, or one of its columns."""
    try:
        return _read_at_once(_fetch_first_level, session, database, views)
    except MissingColumn:
        return None
    except Refused:  # One broken or slow view may fail the call for the whole database.
        if _answers(_fetch_first_level, session, database, list(views)[:: max(1, len(views) // _VIEWS_TO_TRY)]):
            return _read_view_by_view(_fetch_first_level, session, database, views)
        return None


def _read_at_once(fetch: Fetch, session: Session, database: str, views: Collection[str]) -> ViewLineage:
    rows = fetch(session, database)
    is_cut = len(rows) == ROW_LIMIT
    return _read_view_by_view(fetch, session, database, views) if is_cut else ViewLineage(rows, {}, fetch)


def _read_view_by_view(fetch: Fetch, session: Session, database: str, views: Collection[str]) -> ViewLineage:
    return ViewLineage(*view_by_view(views, partial(fetch, session, database)), fetch)


def _answers(fetch: Fetch, session: Session, database: str, views: Collection[str]) -> bool:
    return len(_read_view_by_view(fetch, session, database, views).unread) < len(views)


def _may_misname_databases(rows: list[Row], views: Collection[str]) -> bool:
    """By the manual, a row repeats the view's database as its input's. Only the deeper rows can then correct it."""
    if any(row["dependency_database_name"] not in (None, row["view_database_name"]) for row in rows):
        return False
    inputs = (row for row in rows if row["dependency_name"] and dependencies.is_view(row["dependency_type"] or ""))
    return any(row["dependency_name"] not in views or row["dependency_name"] == row["view_name"] for row in inputs)


def _fetch_first_level(session: Session, database: str, *view: str) -> list[Row]:
    return session.fetch(
        f"SELECT * FROM GET_PUBLIC_VIEW_DEPENDENCIES() WHERE {_conditions(view)} AND input_max_depth = 1",
        database,
        *view,
        labels=dependencies.LABELS,
        optional=dependencies.OPTIONAL_LABELS,
    )


def _fetch_every_path(session: Session, database: str, *view: str) -> list[Row]:
    return session.fetch(
        f"SELECT * FROM VIEW_DEPENDENCIES() WHERE {_conditions(view)} AND depth = 1",
        database,
        *view,
        labels=dependencies.LABELS,
        optional=dependencies.OPTIONAL_LABELS,
        expected=("private_view",),
    )


def _conditions(view: tuple[str, ...]) -> str:
    return "input_view_database_name = ?" + " AND input_view_name = ?" * len(view)
