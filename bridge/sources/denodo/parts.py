"""Reads in parts what Denodo will not give at once."""

from collections.abc import Callable, Iterable

from bridge.sources.denodo.connection import Row
from bridge.sources.denodo.session import Refused

ROW_LIMIT = 10_000
"""Denodo Express cuts a result at this many rows, perhaps without saying so."""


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
