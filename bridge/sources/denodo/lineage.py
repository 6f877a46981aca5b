"""Reads the lineage that costs one query for each view or data source. A failed query affects only its own element."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence

from bridge.config.denodo import DenodoSettings
from bridge.model.estate import (
    UNKNOWN,
    BaseViewSource,
    Database,
    DataSourceRef,
    Endpoint,
    Rights,
    View,
    ViewRef,
)
from bridge.model.redaction import hide_literals
from bridge.sources.connection import Row
from bridge.sources.denodo import column_dependencies, dependencies, endpoints, procedures
from bridge.sources.denodo.answers import Answers, Wrapper, fingerprint, from_text, to_text
from bridge.sources.denodo.cache import Cache, CachedAnswers, Seen
from bridge.sources.denodo.definitions import DefinitionReader
from bridge.sources.denodo.lineage_results import LineageResults, datasources_of
from bridge.sources.denodo.parts import ROW_LIMIT, are_few, failures_last
from bridge.sources.denodo.pool import Pool
from bridge.sources.denodo.renewal import Renewals
from bridge.sources.denodo.session import Refused, Session

log = logging.getLogger(__name__)


class LineageReader:
    def __init__(
        self,
        pool: Pool,
        settings: DenodoSettings,
        caches: Mapping[ViewRef, Cache],
        seen: Mapping[ViewRef, Seen],
        wrappers: Mapping[str, Mapping[str, str | None]],
        renewals: Renewals,
        rights: Rights,
    ) -> None:
        """`wrappers` holds the modification date of each database's JDBC wrappers."""
        self._pool = pool
        self._settings = settings
        self._wrappers = wrappers
        self._renewals = renewals
        self._results = LineageResults(caches, seen)
        self._column_names: dict[ViewRef, Collection[str]] = {}
        self._definitions = DefinitionReader(rights, self._columns_of)
        self._to_confirm: dict[ViewRef, Answers] = {}
        """The cached answers of views that look unchanged, but are asked about all the same."""

    def read(self, databases: Sequence[Database], *, full: bool = False) -> LineageResults:
        """Reads the lineage of each view whose cache is not valid, or is due. With `full`, that of every view."""
        views = {ViewRef(database.name, view.name): view for database in databases for view in database.views}
        if self._settings.sources:
            refs = list(dict.fromkeys(ref for database in databases for ref in datasources_of(database)))
            self._results.endpoints = dict(zip(refs, self._pool.map(_endpoint, refs), strict=True))
        if self._settings.column_lineage:
            self._read_column_names(views, {database.name: database.skipped for database in databases})
        pending = self._answer_without_queries(views, full)
        self._query_views(views, pending)
        return self._results

    def _answer_without_queries(self, views: Mapping[ViewRef, View], full: bool) -> dict[ViewRef, str | None]:
        """Answers for the cached views and for base views outside JDBC. Returns the fingerprints of the others."""
        results = self._results
        pending: dict[ViewRef, str | None] = {}
        for ref, view in views.items():
            endpoint = self._known_endpoint(view)
            if endpoint and isinstance(view.datasource, DataSourceRef) and view.datasource.kind != "jdbc":
                source_columns = dict.fromkeys(column.name for column in view.columns)
                results.answers[ref] = Answers(source_columns=source_columns, source=BaseViewSource(endpoint))
            elif endpoint or self._has_origins(view) or (view.kind == "summary" and self._may_describe(ref)):
                scheme = endpoint.location.scheme if endpoint and endpoint.location else None
                options = self._settings.column_lineage, self._settings.show_literals, scheme
                view_fingerprint = fingerprint(ref, view, self._columns_of, options)
                cached = results.stored.get(ref, Cache()).answers
                if cached and cached.fingerprint == view_fingerprint:
                    answers = from_text(cached.text, view, endpoint)
                    has_new_right = self._may_describe(ref) and not answers.could_describe
                    if not (
                        full
                        or has_new_right
                        or self._has_new_wrapper(ref, answers)
                        or self._renewals.is_due(ref, cached)
                    ):
                        results.answers[ref], results.to_cache[ref] = answers, cached
                        continue
                    self._to_confirm[ref], results.to_cache[ref] = answers, None
                pending[ref] = view_fingerprint
        return pending

    def _may_describe(self, ref: ViewRef) -> bool:
        return self._settings.column_lineage and self._definitions.may_read(ref.database)

    def _has_new_wrapper(self, ref: ViewRef, answers: Answers) -> bool:
        # A list without any wrapper is in doubt, and shows no change.
        wrappers = self._wrappers.get(ref.database, {})
        return bool(answers.wrapper and wrappers and wrappers.get(answers.wrapper.name) != answers.wrapper.modified)

    def _query_views(self, views: Mapping[ViewRef, View], fingerprints: Mapping[ViewRef, str | None]) -> None:
        last_logged = time.monotonic()
        stored = self._results.stored
        refs = failures_last(fingerprints, lambda ref: ref in stored and not stored[ref].answers)
        all_answers = self._pool.map(lambda session, ref: self._ask(session, ref, views[ref]), refs)
        for count, (ref, answers) in enumerate(zip(refs, all_answers, strict=True), start=1):
            view, view_fingerprint = views[ref], fingerprints[ref]
            self._results.answers[ref] = answers
            # The answers are not cached if Denodo may be hiding part of the view.
            if answers.problem is None and (view.inputs_complete or view.kind == "base" or answers.definition):
                self._results.to_cache[ref] = self._cached(ref, to_text(answers, view), view_fingerprint)
            if time.monotonic() - last_logged > 10:
                last_logged = time.monotonic()
                log.info("Read the lineage of %d of %d views", count, len(fingerprints))

    def _cached(self, ref: ViewRef, text: str | None, view_fingerprint: str | None) -> CachedAnswers | None:
        if not (text and view_fingerprint):
            return None
        stored = self._results.stored.get(ref, Cache()).answers
        if stored and (stored.fingerprint, stored.text) == (view_fingerprint, text):
            return self._renewals.confirm(ref, stored)
        return CachedAnswers(view_fingerprint, text, self._renewals.now)

    def _known_endpoint(self, view: View) -> Endpoint | None:
        """Returns what a base view's data source connects to, if that could be read."""
        endpoint = self._results.endpoint(view.datasource)
        return endpoint if view.kind == "base" and endpoint is not UNKNOWN else None

    def _has_origins(self, view: View) -> bool:
        return view.kind != "base" and self._settings.column_lineage and (bool(view.inputs) or view.inputs_complete)

    def _read_column_names(self, views: Mapping[ViewRef, View], skipped: Mapping[str, Collection[str]]) -> None:
        """Collects the column names of all views and their inputs. Inputs that were not read cost one query per
        database.
        """
        self._column_names = {ref: dict.fromkeys(column.name for column in view.columns) for ref, view in views.items()}
        unread_inputs = {input_view for view in views.values() for input_view in view.inputs if input_view not in views}

        def read(session: Session, database: str) -> dict[ViewRef, dict[str, None]]:
            names = {input_view: dict[str, None]() for input_view in unread_inputs if input_view.database == database}
            wanted = [input_view.name for input_view in names]
            one_by_one = bool(skipped.get(database)) and are_few(wanted, among=skipped[database])
            for row in procedures.read_columns(session, database, wanted, one_by_one=one_by_one)[0]:
                names.get(ViewRef(database, row["view_name"] or ""), {})[row["column_name"] or ""] = None
            return names

        for names in self._pool.map(read, sorted({input_view.database for input_view in unread_inputs})):
            self._column_names |= names

    def _columns_of(self, view: ViewRef) -> Collection[str]:
        return self._column_names.get(view, ())

    def _ask(self, session: Session, ref: ViewRef, view: View) -> Answers:
        answers = self._ask_procedures(session, ref, view)
        answers.could_describe = self._may_describe(ref)
        if answers.could_describe and (not answers.problem or view.kind == "summary"):
            answers.definition = self._definitions.read(session, ref, view)
        return answers

    def _ask_procedures(self, session: Session, ref: ViewRef, view: View) -> Answers:
        endpoint = self._known_endpoint(view)
        if endpoint is None:
            return self._confirmed_origins(session, ref, view)
        answers = Answers()
        try:
            if self._settings.column_lineage:
                answers.source_columns = endpoints.read_source_columns(session, ref)
        except Refused as error:
            answers.problem = error.cause
        try:
            answers.source, wrapper = endpoints.read_source(session, ref, endpoint, answers.source_columns)
        except Refused as error:
            return Answers(problem=error.cause)
        answers.wrapper = Wrapper(wrapper, self._wrappers.get(ref.database, {}).get(wrapper)) if wrapper else None
        return answers

    def _confirmed_origins(self, session: Session, ref: ViewRef, view: View) -> Answers:
        """An input that is absent for a moment looks like one that feeds no column, so such a loss is checked."""
        answers = self._origins(session, ref, view)
        feeding, seen = answers.feeding_inputs, self._results.stored.get(ref, Cache()).seen
        silent = [input_view for input_view in view.inputs if input_view not in feeding]
        if answers.problem is not None or not silent or len(feeding) >= seen.feeding_inputs:
            return answers
        if ref in self._to_confirm and not answers.adds_to(self._to_confirm[ref]):
            return Answers(problem="Denodo left out an input, although the view has not changed")
        try:
            for input_view in silent:
                _fetch_origins(session, input_view)  # Denodo refuses this if the view does not exist.
        except Refused as error:
            return Answers(problem=error.cause)
        is_repeated = self._origins(session, ref, view) == answers
        return answers if is_repeated else Answers(problem="Denodo gave two different answers")

    def _origins(self, session: Session, ref: ViewRef, view: View) -> Answers:
        try:
            rows = _fetch_origins(session, ref)
        except Refused as error:
            # A view with no inputs has no origins to miss, and may be an interface that nothing implements.
            return Answers(problem=error.cause if view.inputs else "")
        if len(rows) == ROW_LIMIT:
            return Answers(problem=f"the result stops at {ROW_LIMIT:,} rows")
        column_lineage = column_dependencies.ColumnDependencies(rows, ref, self._columns_of)
        if view.inputs and column_lineage.is_empty:
            return Answers(problem="Denodo gave no column lineage for a view that has inputs")
        inputs = set(view.inputs)
        answers = Answers(
            lacks_expressions=column_lineage.lacks_expressions,
            names_other_input=not column_lineage.views_used() <= inputs,
        )
        for column in view.columns:
            origins, expression = column_lineage.of(column.name, inputs)
            if origins is UNKNOWN:
                answers.problem = "Denodo hid an input, or named columns that cannot be told apart"
            else:
                answers.origins[column.name] = origins
            if expression:
                # The literals are hidden this early because the answers are cached in the catalog.
                answers.expressions[column.name] = hide_literals(expression, show_harmless=self._settings.show_literals)
        answers.coarse_columns = column_dependencies.tied_to_array(
            answers.origins, answers.expressions, self._columns_of
        )
        for input_view, name in sorted(column_lineage.missing_origins)[:1]:
            answers.problem = f'Denodo names the origin "{name}", which is no column of "{input_view.name}"'
        return answers


def _fetch_origins(session: Session, view: ViewRef) -> list[Row]:
    return session.fetch(
        "SELECT * FROM COLUMN_DEPENDENCIES() WHERE input_view_database_name = ? AND input_view_name = ? AND depth = 1",
        *view,
        labels=column_dependencies.LABELS,
        optional=dependencies.OPTIONAL_LABELS,
        expected=column_dependencies.EXPECTED_LABELS,
    )


def _endpoint(session: Session, datasource: DataSourceRef) -> Endpoint | Refused:
    try:
        return endpoints.read_endpoint(session, datasource)
    except Refused as error:
        return error
