"""The reads that cost one query for each view or data source. A failure leaves just that one unknown."""

import contextlib
import logging
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bridge.config.denodo import DenodoSettings
from bridge.model.estate import (
    UNKNOWN,
    BaseViewSource,
    Column,
    Database,
    DataSourceRef,
    Endpoint,
    Gap,
    Unknown,
    View,
    ViewRef,
)
from bridge.model.redaction import hide_literals
from bridge.model.text import some_of
from bridge.sources.denodo import column_dependencies, dependencies, endpoints, procedures
from bridge.sources.denodo.answers import Answers, fingerprint, from_text, to_text
from bridge.sources.denodo.pool import Pool
from bridge.sources.denodo.session import Refused, Session

log = logging.getLogger(__name__)


@dataclass
class Details:
    """They are added to the databases later, once the account's rights are known to have held."""

    endpoints: dict[DataSourceRef, Endpoint | Refused] = field(default_factory=dict)
    answers: dict[ViewRef, Answers] = field(default_factory=dict)
    caches: dict[ViewRef, str | None] = field(default_factory=dict)
    overruled: set[ViewRef] = field(default_factory=set)
    """Asked about in spite of a cache. That must go even if none takes its place, or the next sync would use it."""

    def endpoint(self, datasource: object) -> Endpoint | Unknown:
        found = self.endpoints.get(datasource) if isinstance(datasource, DataSourceRef) else None
        return found if isinstance(found, Endpoint) else UNKNOWN

    def added_to(self, database: Database) -> Database:
        datasources = (
            replace(one, endpoint=self.endpoint(DataSourceRef(database.name, one.kind, one.name)))
            for one in database.datasources
        )
        views = (self._view(ViewRef(database.name, view.name), view) for view in database.views)
        return replace(database, datasources=tuple(datasources), views=tuple(views))

    def _view(self, ref: ViewRef, view: View) -> View:
        answers = self.answers.get(ref) or Answers()

        def column(own: Column) -> Column:
            if view.kind == "base":
                source_column = answers.source_columns.get(own.name, UNKNOWN)
                return own._replace(origins=(), expression=None, source_column=source_column)
            origins, expression = answers.origins.get(own.name, UNKNOWN), answers.expressions.get(own.name)
            # Finding no origin proves nothing where Denodo may be hiding an input.
            if not (origins or view.inputs_complete):
                return own
            return own._replace(origins=origins, expression=expression or (UNKNOWN if origins is UNKNOWN else None))

        return replace(
            view,
            columns=tuple(map(column, view.columns)) if ref in self.answers or view.kind == "base" else view.columns,
            source=None if view.datasource is None else answers.source,
            lineage_cache=self.caches.get(ref, None if ref in self.overruled else UNKNOWN),
        )

    def gaps(self, database: Database) -> Iterator[Gap]:
        used = {*_datasources(database)}
        of_sources = {
            ref.name: one.cause for ref, one in self.endpoints.items() if isinstance(one, Refused) and ref in used
        }
        of_columns: dict[str, str] = {}
        for view in database.views:
            if (answers := self.answers.get(ViewRef(database.name, view.name))) and answers.problem:
                (of_sources if view.kind == "base" else of_columns)[view.name] = answers.problem
        for code, what, causes in (
            ("column_lineage_unread", "column lineage", of_columns),
            ("source_unread", "source", of_sources),
        ):
            if names := sorted(causes):
                message = f"The {what} of {some_of(names)} could not be read ({causes[names[0]]})."
                yield Gap(database.name, code, f"{message} The catalog keeps what it has.")


def _datasources(database: Database) -> Iterator[DataSourceRef]:
    yield from (DataSourceRef(database.name, one.kind, one.name) for one in database.datasources)
    for view in database.views:
        if view.kind == "base" and isinstance(view.datasource, DataSourceRef):
            yield view.datasource


class LineageReader:
    def __init__(self, pool: Pool, settings: DenodoSettings) -> None:
        self._pool = pool
        self._settings = settings
        self._details = Details()
        self._column_names: dict[ViewRef, Collection[str]] = {}

    def read(self, databases: Sequence[Database], caches: Mapping[ViewRef, str], *, full: bool = False) -> Details:
        details = self._details
        views = {ViewRef(database.name, view.name): view for database in databases for view in database.views}
        if self._settings.sources:
            refs = list(dict.fromkeys(ref for database in databases for ref in _datasources(database)))
            details.endpoints = dict(zip(refs, self._pool.map(_endpoint, refs), strict=True))
        if self._settings.column_lineage:
            self._read_column_names(views)

        pending: dict[ViewRef, str | None] = {}
        for ref, view in views.items():
            endpoint = details.endpoint(view.datasource) if view.kind == "base" else UNKNOWN
            if (
                endpoint is not UNKNOWN
                and isinstance(view.datasource, DataSourceRef)
                and view.datasource.kind != "jdbc"
            ):
                unnamed = dict.fromkeys(column.name for column in view.columns)
                details.answers[ref] = Answers(source_columns=unnamed, source=BaseViewSource(endpoint))
            elif endpoint is not UNKNOWN or self._has_origins(view):
                known = None if endpoint is UNKNOWN else endpoint
                scheme = known and known.location and known.location.scheme
                circumstances = self._settings.column_lineage, self._settings.show_literals, scheme
                mark = fingerprint(ref, view, self._columns_of, circumstances)
                answers = from_text(caches[ref], view, mark, known) if mark and ref in caches else None
                if answers and not full:
                    details.answers[ref] = answers
                    continue
                pending[ref] = mark
                if answers:
                    details.overruled.add(ref)

        reported = time.monotonic()
        asked = self._pool.map(lambda session, ref: self._ask(session, ref, views[ref]), pending)
        for number, ((ref, mark), answers) in enumerate(zip(pending.items(), asked, strict=True), start=1):
            details.answers[ref] = answers
            # What Denodo says of a view that it may be hiding part of is not worth keeping.
            if answers.problem is None and (views[ref].inputs_complete or views[ref].kind == "base"):
                details.caches[ref] = mark and to_text(answers, views[ref], mark)
            if time.monotonic() - reported > 10:
                reported = time.monotonic()
                log.info("Read the lineage of %d of %d views", number, len(pending))
        return details

    def _has_origins(self, view: View) -> bool:
        return view.kind != "base" and self._settings.column_lineage and (bool(view.inputs) or view.inputs_complete)

    def _read_column_names(self, views: Mapping[ViewRef, View]) -> None:
        """Those of inputs that were not read take one query for each database."""
        self._column_names = {ref: [column.name for column in view.columns] for ref, view in views.items()}
        others = {one for view in views.values() for one in view.inputs if one not in views}

        def read(session: Session, database: str) -> dict[ViewRef, list[str]]:
            names: dict[ViewRef, list[str]] = {one: [] for one in others if one.database == database}
            with contextlib.suppress(Refused):
                for row in procedures.read_columns(session, database, [one.name for one in names])[0]:
                    names.get(ViewRef(database, row["view_name"] or ""), []).append(row["column_name"] or "")
            return names

        for names in self._pool.map(read, sorted({one.database for one in others})):
            self._column_names |= names

    def _columns_of(self, view: ViewRef) -> Collection[str]:
        return sorted(self._column_names.get(view, ()))

    def _ask(self, session: Session, ref: ViewRef, view: View) -> Answers:
        endpoint = self._details.endpoint(view.datasource)
        if view.kind != "base" or endpoint is UNKNOWN:
            return self._origins(session, ref, view)
        answers = Answers()
        try:
            if self._settings.column_lineage:
                answers.source_columns = endpoints.read_source_columns(session, ref)
        except Refused as error:
            answers.problem = error.cause
        try:
            answers.source = endpoints.read_source(session, ref, endpoint, answers.source_columns)
        except Refused as error:
            return Answers(problem=error.cause)
        return answers

    def _origins(self, session: Session, ref: ViewRef, view: View) -> Answers:
        try:
            rows = session.fetch(
                "SELECT * FROM COLUMN_DEPENDENCIES() "
                "WHERE input_view_database_name = ? AND input_view_name = ? AND depth = 1",
                *ref,
                labels=column_dependencies.LABELS,
                optional=dependencies.OPTIONAL_LABELS,
            )
        except Refused as error:
            # A view with no inputs has no origins to miss, and may be an interface that nothing implements.
            return Answers(problem=error.cause if view.inputs else "")
        if len(rows) == procedures.ROW_LIMIT:
            return Answers(problem=f"the result stops at {procedures.ROW_LIMIT:,} rows")
        found = column_dependencies.ColumnDependencies(rows, ref, self._columns_of)
        answers, inputs = Answers(), set(view.inputs)
        for column in view.columns:
            origins, expression = found.of(column.name, inputs)
            if origins is UNKNOWN:
                answers.problem = "Denodo hid an input, or named columns that cannot be told apart"
            else:
                answers.origins[column.name] = origins
            if expression:
                # Here already, because the answers are cached in the catalog.
                answers.expressions[column.name] = hide_literals(expression, show_harmless=self._settings.show_literals)
        return answers


def _endpoint(session: Session, datasource: DataSourceRef) -> Endpoint | Refused:
    try:
        return endpoints.read_endpoint(session, datasource)
    except Refused as error:
        return error
