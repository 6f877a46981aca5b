"""Reads a database's elements of all types. Besides the data sources, they are a second witness for the other lists."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, DataSourceRef, Unknown
from bridge.sources.connection import Row, as_number
from bridge.sources.denodo.session import Session
from metamodel import Kind

_LISTED_VIEW_TYPES = (0, 1, 2, 3)
"""The `view_type` codes of the views that GET_ELEMENTS is documented to list."""
_KINDS = {
    "datasource": Kind.DATASOURCE,
    "association": Kind.ASSOCIATION,
    "webservice": Kind.WEBSERVICE,
    "storedprocedure": Kind.PROCEDURE,
}


class Elements(NamedTuple):
    datasources: list[Row]
    wrappers: dict[str, dict[str, str | None]]
    """By kind and name, each wrapper's modification date."""
    associations: set[str]
    views: dict[str, str | Unknown | None]
    """For each view, the kind of its wrapper if it has one."""
    has_all_views: bool
    has_all_datasources: bool
    services: Sequence[Row] = ()
    procedures: Sequence[Row] = ()
    modifiers: Mapping[tuple[Kind, str], str] = {}
    """Of all but the views."""

    def agree_with(self, views: Mapping[str, Row]) -> bool:
        """Whether GET_VIEWS gave the same views. Private views, whose names start with _, do not count."""
        expected = (name for name, row in views.items() if as_number(row["view_type"]) in _LISTED_VIEW_TYPES)
        if self.has_all_views and any(name not in self.views for name in expected):
            return False
        return all(name in views or name.startswith("_") for name in self.views)


def datasource_in(row: Row) -> DataSourceRef:
    return DataSourceRef(row["database_name"] or "", (row["subtype"] or "unknown").lower(), row["name"] or "")


def read_elements(session: Session, database: str, row_limit: int) -> Elements:
    def fetch(*element_type: str) -> list[Row]:
        return session.fetch(
            "SELECT * FROM GET_ELEMENTS() WHERE input_database_name = ?" + " AND input_type = ?" * len(element_type),
            database,
            *element_type,
            labels=("database_name", "name", "type", "subtype"),
            optional=("last_user_modifier",),
            expected=("folder", "description", "last_modification_date", "base_view_type"),
        )

    rows = fetch()
    by_type = defaultdict(list)
    for row in rows:
        by_type[(row["type"] or "").lower()].append(row)
    is_cut = len(rows) == row_limit
    if is_cut:
        by_type.update(datasource=fetch("DataSources"), wrapper=fetch("Wrappers"), association=fetch("Associations"))
        by_type.update(webservice=fetch("WebServices"), storedprocedure=fetch("StoredProcedures"))

    def named(element_type: str) -> list[tuple[str, Row]]:
        return [(row["name"], row) for row in by_type[element_type] if row["name"] and row["database_name"] == database]

    wrappers: dict[str, dict[str, str | None]] = {}
    for name, row in named("wrapper"):
        wrappers.setdefault((row["subtype"] or "jdbc").lower(), {})[name] = row.get("last_modification_date")
    return Elements(
        datasources=[row for _, row in named("datasource")],
        wrappers=wrappers,
        associations={name for name, _ in named("association")},
        views={name: row.get("base_view_type", UNKNOWN) for name, row in named("view")},
        has_all_views=not is_cut,
        has_all_datasources=len(by_type["datasource"]) != row_limit,
        services=[row for _, row in named("webservice")],
        procedures=[row for _, row in named("storedprocedure") if "predefined" not in (row["subtype"] or "").lower()],
        modifiers={
            (kind, name.lower()): user
            for element_type, kind in _KINDS.items()
            for name, row in named(element_type)
            if (user := row["last_user_modifier"])
        },
    )
