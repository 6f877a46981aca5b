"""Reads the tags of one database's views and columns."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from bridge.model.estate import Database, View
from bridge.sources.connection import Row
from bridge.sources.denodo.parts import ROW_LIMIT, view_by_view
from bridge.sources.denodo.session import Refused, Session


@dataclass(frozen=True)
class Tags:
    names: dict[tuple[str, str | None], set[str]] = field(default_factory=dict)
    """The tags, keyed by (view, column). The column is None for the view's own tags."""
    complete_views: Collection[str] = ()
    """The views whose tags were all read."""

    def doubting(self, views: Collection[str]) -> "Tags":
        return replace(self, complete_views=set(self.complete_views).difference(views))

    def added_to(self, database: Database) -> Database:
        return replace(database, views=tuple(map(self._view, database.views)))

    def _view(self, view: View) -> View:
        def tags_of(column: str | None) -> tuple[str, ...]:
            return tuple(sorted(self.names.get((view.name, column), ())))

        columns = tuple(
            column._replace(tags=tags) if (tags := tags_of(column.name)) else column for column in view.columns
        )
        return replace(
            view,
            tags=tags_of(None),
            columns=columns,
            tags_complete=view.columns_complete and view.name in self.complete_views,
        )


def is_untagged(session: Session, database: str) -> bool:
    """Whether other answers confirm that the database has no tags: the server has none, or they are all elsewhere."""
    if rows := session.fetch("SELECT * FROM GET_VIEW_TAGS()", labels=("database_name",)):
        return all(row["database_name"] != database for row in rows)
    return not session.fetch("LIST TAGS", labels=())


def list_tags(session: Session) -> frozenset[str] | None:
    """Returns None if Denodo refuses, as it does without the licence for tags."""
    try:
        return frozenset(filter(None, (row["name"] for row in session.fetch("LIST TAGS", labels=("name",)))))
    except Refused:
        return None


def read_tags(session: Session, database: str, views: Collection[str]) -> Tags:
    def fetch(*view: str) -> list[Row]:
        statement = "SELECT * FROM GET_VIEW_TAGS() WHERE input_database_name = ?"
        if view:
            statement += " AND input_view_name = ?"
        return session.fetch(
            statement, database, *view, labels=("database_name", "view_name", "column_name", "tag_name")
        )

    rows, complete_views = fetch(), set(views)
    if len(rows) == ROW_LIMIT:
        rows, unread = view_by_view(views, fetch, name_is_pattern=True)
        # Denodo may take the name as a pattern with $ as its escape, so a name with $ may have matched nothing.
        complete_views = {view for view in views if view not in unread and "$" not in view}
    names = defaultdict(set)
    for row in rows:
        if row["database_name"] == database and row["tag_name"]:
            names[row["view_name"] or "", row["column_name"]].add(row["tag_name"])
    return Tags(names, complete_views)
