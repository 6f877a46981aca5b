"""Reads view by view what Denodo will not give at once."""

import random
from collections.abc import Callable, Iterable, Sized

from bridge.model.estate import ViewRef
from bridge.sources.connection import Row
from bridge.sources.denodo.session import Refused

ROW_LIMIT = 10_000
"""Denodo Express cuts a result at this many rows, perhaps without saying so."""


def are_few(views: Sized, *, among: Sized) -> bool:
    """Whether a query for each of these views is likely to cost less than one for their whole database."""
    return len(views) <= max(5, len(among) // 50)


def view_by_view(
    views: Iterable[str], fetch: Callable[[str], list[Row]], *, name_is_pattern: bool = False
) -> tuple[list[Row], dict[str, str]]:
    """Calls `fetch` for each view. Returns the rows, and the reason for each view that could not be read.

    Where Denodo takes the name as a pattern, the rows of the other views that it matches are left out.
    """
    rows: list[Row] = []
    unread = {}
    for view in views:
        try:
            part = fetch(view)
        except Refused as error:
            unread[view] = error.cause
            continue
        if len(part) == ROW_LIMIT:
            unread[view] = f"the result stops at {ROW_LIMIT:,} rows"
        rows += (row for row in part if not name_is_pattern or row["view_name"] == view)
    return rows, unread


def failures_last(views: Iterable[ViewRef], has_failed: Callable[[ViewRef], bool]) -> list[ViewRef]:
    """A call that keeps failing is given up on. In this order, the same views cannot block the others at every sync."""
    return sorted(views, key=lambda view: (view.database, random.random() if has_failed(view) else -1))
