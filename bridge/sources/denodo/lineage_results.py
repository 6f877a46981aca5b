"""What the lineage queries gave, and how it is added to the databases."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from bridge.model.estate import (
    UNKNOWN,
    Column,
    Database,
    DataSourceRef,
    Endpoint,
    Gap,
    Unknown,
    View,
    ViewRef,
    WrittenTable,
)
from bridge.model.reasons import Reason
from bridge.model.text import some_of
from bridge.sources.denodo.answers import Answers
from bridge.sources.denodo.cache import Cache, CachedAnswers, Seen
from bridge.sources.denodo.definitions import Definition
from bridge.sources.denodo.session import Refused, remedy_for


@dataclass
class LineageResults:
    """What the queries gave. It is added to the databases later, once the account's rights are confirmed."""

    stored: Mapping[ViewRef, Cache]
    """The caches that the catalog has."""
    seen: Mapping[ViewRef, Seen]
    """What those caches say, with what else the catalog shows."""
    endpoints: dict[DataSourceRef, Endpoint | Refused] = field(default_factory=dict)
    answers: dict[ViewRef, Answers] = field(default_factory=dict)
    to_cache: dict[ViewRef, CachedAnswers | None] = field(default_factory=dict)
    """None removes a cached answer that Denodo did not confirm, so that the next sync asks again."""
    may_cache: bool = True

    def endpoint(self, datasource: object) -> Endpoint | Unknown:
        endpoint = self.endpoints.get(datasource) if isinstance(datasource, DataSourceRef) else None
        return endpoint if isinstance(endpoint, Endpoint) else UNKNOWN

    def added_to(self, database: Database) -> Database:
        datasources = (
            replace(datasource, endpoint=self.endpoint(DataSourceRef(database.name, datasource.kind, datasource.name)))
            for datasource in database.datasources
        )
        views = (self._view(ViewRef(database.name, view.name), view) for view in database.views)
        return replace(database, datasources=tuple(datasources), views=tuple(views))

    def _view(self, ref: ViewRef, view: View) -> View:
        answers = self.answers.get(ref) or Answers()
        if answers.names_other_input:
            view = replace(view, inputs_complete=False)

        def with_lineage(column: Column) -> Column:
            if view.kind == "base":
                source_column = answers.source_columns.get(column.name, UNKNOWN)
                return column.with_lineage((), None, source_column)
            if column.name in answers.coarse_columns:
                return column._replace(reason=Reason.AMBIGUOUS)
            origins = answers.origins.get(column.name, UNKNOWN)
            # Finding no origin proves nothing if Denodo may be hiding an input.
            if not (origins or view.inputs_complete):
                return column
            is_unread = origins is UNKNOWN or answers.lacks_expressions
            expression = answers.expressions.get(column.name) or (UNKNOWN if is_unread else None)
            return column.with_lineage(origins, expression)

        has_lineage = ref in self.answers or view.kind == "base"
        view = replace(
            view,
            columns=tuple(map(with_lineage, view.columns)) if has_lineage else view.columns,
            source=None if view.datasource is None else answers.source,
            lineage_cache=self._cache_text(ref, view),
        )
        return self._with_definition(view, answers.definition) if answers.definition else view

    def _with_definition(self, view: View, definition: Definition) -> View:
        columns = tuple(
            column._replace(origins=definition.origins[column.name], reason=None)
            if column.name in definition.origins
            else column
            for column in view.columns
        )
        view = replace(view, columns=columns, uses=definition.uses or UNKNOWN, is_load_query_known=True)
        if definition.inputs:
            view = replace(view, inputs=definition.inputs, inputs_complete=view.columns_complete)
        if definition.table and (endpoint := self.endpoint(definition.table[0])) is not UNKNOWN:
            view = replace(view, writes=WrittenTable(definition.table[0], endpoint, definition.table[1]))
        return view

    def _cache_text(self, ref: ViewRef, view: View) -> str | Unknown | None:
        if not self.may_cache and ref in self.stored:
            return UNKNOWN
        stored, answers = self.stored.get(ref, Cache()), self.answers.get(ref)
        feeding_inputs, is_whole = (len(answers.feeding_inputs), answers.problem is None) if answers else (0, False)
        seen = self.seen.get(ref, Seen()).updated(view, feeding_inputs, has_all_origins=is_whole)
        if not self.may_cache:
            # A new view is linked to its inputs all the same, so a later sync must be able to tell whether it changed.
            return Cache(seen).to_text()
        if seen == stored.seen and self.to_cache.get(ref, stored.answers) == stored.answers:
            return UNKNOWN
        # Answers that this read did not check are not written again, because they may show literals now hidden.
        return Cache(seen, self.to_cache.get(ref)).to_text()

    def gaps(self, database: Database) -> Iterator[Gap]:
        used = {*datasources_of(database)}
        source_problems = {
            ref.name: endpoint.cause
            for ref, endpoint in self.endpoints.items()
            if isinstance(endpoint, Refused) and ref in used
        }
        column_problems: dict[str, str] = {}
        for view in database.views:
            if (answers := self.answers.get(ViewRef(database.name, view.name))) and answers.problem:
                (source_problems if view.kind == "base" else column_problems)[view.name] = answers.problem
        for code, noun, causes in (
            ("column_lineage_unread", "column lineage", column_problems),
            ("source_unread", "source", source_problems),
        ):
            if names := sorted(causes):
                message = f"The {noun} of {some_of(names)} could not be read ({causes[names[0]]})."
                advice = f"The catalog keeps what it has. {remedy_for(causes[names[0]])}."
                # A data source's name may be among them. The gap then concerns its whole database.
                are_views = {view.name for view in database.views}.issuperset(names)
                yield Gap(database.name, code, f"{message} {advice}", tuple(names) if are_views else ())


def datasources_of(database: Database) -> Iterator[DataSourceRef]:
    yield from (DataSourceRef(database.name, datasource.kind, datasource.name) for datasource in database.datasources)
    for view in database.views:
        if view.kind == "base" and isinstance(view.datasource, DataSourceRef):
            yield view.datasource
