"""The reads that cost one query for each view or data source. A failure leaves just that one unknown."""

import contextlib
import logging
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from bridge.config.denodo import DenodoSettings
from bridge.denodo import column_dependencies, dependencies, procedures, sources
from bridge.denodo.session import Refused, Session
from bridge.estate import UNKNOWN, Column, Database, DataSourceRef, Endpoint, Gap, Source, Unknown, View, ViewRef
from bridge.text import some_of

log = logging.getLogger(__name__)


@dataclass
class Details:
    """Of one database. They are added to it later, once its rights are known to have held."""

    endpoints: dict[tuple[str, str], Endpoint | Unknown] = field(default_factory=dict)
    columns: dict[str, tuple[Column, ...]] = field(default_factory=dict)
    sources: dict[str, Source | Unknown | None] = field(default_factory=dict)
    unread_columns: dict[str, str] = field(default_factory=dict)
    """Why, by name."""
    unread_sources: dict[str, str] = field(default_factory=dict)

    def added_to(self, database: Database) -> Database:
        datasources = (
            replace(one, endpoint=self.endpoints.get((one.kind, one.name), UNKNOWN)) for one in database.datasources
        )
        return replace(database, datasources=tuple(datasources), views=tuple(map(self._view, database.views)))

    def _view(self, view: View) -> View:
        columns = self.columns.get(view.name, view.columns)
        if view.kind != "base" and not view.inputs_complete:
            # Finding no origin proves nothing where Denodo may be hiding an input.
            columns = tuple(c if c.origins else replace(c, origins=UNKNOWN, expression=UNKNOWN) for c in columns)
        return replace(
            view, columns=columns, source=None if view.datasource is None else self.sources.get(view.name, UNKNOWN)
        )

    def gaps(self, database: str) -> Iterator[Gap]:
        for code, what, causes in (
            ("column_lineage_unread", "column lineage", self.unread_columns),
            ("source_unread", "source", self.unread_sources),
        ):
            if names := sorted(causes):
                message = f"The {what} of {some_of(names)} could not be read ({causes[names[0]]})."
                yield Gap(database, code, f"{message} The catalog keeps what it has.")


class LineageReader:
    def __init__(self, session: Session, settings: DenodoSettings) -> None:
        self._session = session
        self._settings = settings
        self._endpoints: dict[DataSourceRef, Endpoint | Refused] = {}
        self._column_names: dict[ViewRef, Collection[str]] = {}

    def read(self, database: Database) -> Details:
        details = Details()
        for view in database.views:
            self._column_names[ViewRef(database.name, view.name)] = [column.name for column in view.columns]
        for source in database.datasources if self._settings.sources else ():
            endpoint = self._endpoint(DataSourceRef(database.name, source.kind, source.name), details)
            details.endpoints[source.kind, source.name] = endpoint
        reported = time.monotonic()
        for number, view in enumerate(database.views):
            if time.monotonic() - reported > 10:
                reported = time.monotonic()
                log.info('Read the lineage of %d of %d views in "%s"', number, len(database.views), database.name)
            ref = ViewRef(database.name, view.name)
            if view.kind == "base":
                self._base_view(ref, view, details)
            elif self._settings.column_lineage and (view.inputs or view.inputs_complete):
                self._origins(ref, view, details)
        return details

    def _endpoint(self, datasource: DataSourceRef, details: Details) -> Endpoint | Unknown:
        if datasource not in self._endpoints:
            try:
                self._endpoints[datasource] = sources.read_endpoint(self._session, datasource)
            except Refused as error:
                self._endpoints[datasource] = error
        found = self._endpoints[datasource]
        if isinstance(found, Refused):
            details.unread_sources[datasource.name] = found.cause
            return UNKNOWN
        return found

    def _base_view(self, ref: ViewRef, view: View, details: Details) -> None:
        columns = details.columns[view.name] = tuple(replace(c, origins=(), expression=None) for c in view.columns)
        if not (self._settings.sources and isinstance(view.datasource, DataSourceRef)):
            return
        endpoint = self._endpoint(view.datasource, details)
        if endpoint is UNKNOWN:
            return
        if view.datasource.kind != "jdbc":
            details.sources[view.name] = Source(endpoint)
            details.columns[view.name] = tuple(replace(column, source_column=None) for column in columns)
            return
        try:
            details.sources[view.name] = sources.read_table(self._session, ref, endpoint)
            if self._settings.column_lineage:
                names = sources.read_source_columns(self._session, ref)
                details.columns[view.name] = tuple(
                    replace(c, source_column=names.get(c.name, UNKNOWN)) for c in columns
                )
        except Refused as error:
            details.unread_sources[view.name] = error.cause

    def _origins(self, ref: ViewRef, view: View, details: Details) -> None:
        try:
            rows = self._session.fetch(
                "SELECT * FROM COLUMN_DEPENDENCIES() "
                "WHERE input_view_database_name = ? AND input_view_name = ? AND depth = 1",
                *ref,
                labels=column_dependencies.LABELS,
                optional=dependencies.OPTIONAL_LABELS,
            )
        except Refused as error:
            # A view with no inputs has no origins to miss, and may be an interface that nothing implements.
            if view.inputs:
                details.unread_columns[view.name] = error.cause
            return
        if len(rows) == procedures.ROW_LIMIT:
            details.unread_columns[view.name] = f"the result stops at {procedures.ROW_LIMIT:,} rows"
            return
        found, inputs, columns = (
            column_dependencies.ColumnDependencies(rows, ref, self._columns_of),
            set(view.inputs),
            [],
        )
        for column in view.columns:
            origins, expression = found.of(column.name, inputs)
            if origins is UNKNOWN:
                details.unread_columns[view.name] = "Denodo hid an input, or named columns that cannot be told apart"
            columns.append(
                replace(column, origins=origins, expression=expression or (UNKNOWN if origins is UNKNOWN else None))
            )
        details.columns[view.name] = tuple(columns)

    def _columns_of(self, view: ViewRef) -> Collection[str]:
        if view not in self._column_names:
            rows = []
            with contextlib.suppress(Refused):
                rows = procedures.fetch_columns(self._session, *view)
            self._column_names[view] = [row["column_name"] or "" for row in rows if row["view_name"] == view.name]
        return self._column_names[view]
