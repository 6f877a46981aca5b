"""Reads what only a view's definition shows: its uses, a FLATTEN's origins, and what fills a remote table or summary.

Denodo describes a view only to an account that may change it. The text is never stored, as it may hold secrets.
"""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from bridge.model.estate import UNKNOWN, ColumnRef, DataSourceRef, QueriedTable, Rights, Use, Uses, View, ViewRef
from bridge.model.quoting import vql_name
from bridge.sources.denodo.column_dependencies import ColumnsOf
from bridge.sources.denodo.session import Refused, Session

_MAX_REFUSALS = 10
"""After this many refusals in a database, and no answer, the read stops asking there."""
_FLATTEN = re.compile(r"\bFLATTEN\b", re.IGNORECASE)
_LOAD_QUERY = re.compile(r"\bDATA_LOAD_QUERY\b", re.IGNORECASE)


class Definition(NamedTuple):
    uses: Uses | None = None
    inputs: tuple[ViewRef, ...] | None = None
    """Given only for a base view or a summary, whose inputs Denodo's lineage may not show."""
    origins: Mapping[str, tuple[ColumnRef, ...]] = {}
    """Those that replace the origins in Denodo's lineage, by column."""
    table: tuple[DataSourceRef, QueriedTable] | None = None

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Definition":
        def column(view: list[str], name: str) -> ColumnRef:
            return ColumnRef(ViewRef(*view), name)

        uses, inputs, origins, table = stored
        return cls(
            uses and Uses(tuple(Use(column(*used), role) for used, role in uses[0]), uses[1]),
            None if inputs is None else tuple(ViewRef(*view) for view in inputs),
            {name: tuple(column(*origin) for origin in found) for name, found in origins.items()},
            table and (DataSourceRef(*table[0]), _table(*table[1])),
        )


def _table(catalog: str | None, schema: str | None, name: str, pairs: list[list[str]], _: object) -> QueriedTable:
    return QueriedTable(catalog, schema, name, tuple((column, own) for column, own in pairs))


def fetch_vql(session: Session, statement: str) -> str:
    return "\n".join(row["result"] or "" for row in session.fetch(statement, labels=("result",)))


class DefinitionReader:
    def __init__(self, rights: Rights, columns_of: ColumnsOf) -> None:
        self._rights, self._columns_of = rights, columns_of
        self._refusals: Counter[str] = Counter()
        self._answering: set[str] = set()

    def may_read(self, database: str) -> bool:
        return self._rights.writes(database)

    def read(self, session: Session, ref: ViewRef, view: View) -> Definition | None:
        """Returns None if Denodo refuses, or if the bridge does not understand the text."""
        is_given_up = self._refusals[ref.database] >= _MAX_REFUSALS and ref.database not in self._answering
        if is_given_up or not self.may_read(ref.database):
            return None
        kind = "INTERFACE VIEW" if view.kind == "interface" else "VIEW"
        # With its dependencies, the text would hold the passwords of the data sources.
        options = "('includeDependencies' = 'no', 'dropElements' = 'no')"
        try:
            text = fetch_vql(session, f"DESC VQL {kind} {vql_name(ref.database)}.{vql_name(ref.name)} {options}")
        except Refused:
            self._refusals[ref.database] += 1
            return None
        self._answering.add(ref.database)
        if view.kind == "base" and not _LOAD_QUERY.search(text):
            return Definition(inputs=()) if text else None
        return self._parse(text, ref, view)

    def _parse(self, text: str, ref: ViewRef, view: View) -> Definition | None:
        # Imported here because the parser is slow to load, and a sync with no change needs none.
        from bridge.sources.vql.described import read_described_view

        described = read_described_view(text, ref, self._columns_of)
        is_filled = view.kind in ("base", "summary")
        # If the inputs differ, the view has changed since they were read, or Denodo hides one.
        if described is None or not (is_filled or set(described.inputs) == set(view.inputs)):
            return None
        is_finer = is_filled or _FLATTEN.search(text)
        return Definition(
            None if described.uses is UNKNOWN else described.uses,
            described.inputs if is_filled else None,
            {column.name: column.origins for column in described.columns if is_finer and column.origins is not UNKNOWN},
            described.table if view.kind == "summary" else None,
        )
