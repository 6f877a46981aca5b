"""Where one export's tagged data goes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import NamedTuple

from bridge.mapping.policies import policies_by_column
from bridge.mapping.rules.propagation import Propagation, Trait
from bridge.model.access import Scope
from bridge.model.column_graph import ColumnGraph
from bridge.model.estate import UNKNOWN, BaseViewSource, Column, Policy, View, ViewRef, WebService, fold
from bridge.sources.vql.diff.readers import Audiences
from bridge.sources.vql.export import Export


class ViewColumn(NamedTuple):
    ref: ViewRef
    view: View
    column: Column

    def __str__(self) -> str:
        return ".".join((*self.ref, self.column.name))

    @property
    def source(self) -> object:
        """Identifies the table's column that a base view's column reads. None for any other column."""
        source, name = self.view.source, self.column.source_column
        if not (isinstance(source, BaseViewSource) and source.table and isinstance(name, str)):
            return None
        return source.endpoint.location, source.catalog, source.schema, source.table.lower(), name.lower()


def key_of(view: ViewRef, column: str) -> str:
    """The same column has the same key in both exports. No name holds a line break."""
    return "\n".join((*view.folded, fold(column)))


def columns_of(export: Export) -> dict[str, ViewColumn]:
    views = export.views()
    return {key_of(ref, column.name): ViewColumn(ref, view, column) for ref, view in views for column in view.columns}


def tagged_columns(columns: Mapping[str, ViewColumn], rules: Propagation) -> dict[str, set[str]]:
    """Returns the keys of the columns that have each tag. If the rules name no tag, all columns' tags count.

    A whole view's tag often says something else, such as `verified`. So it counts only if the rules name it.
    """
    keys = defaultdict(set)
    for key, (_, view, column) in columns.items():
        for tag in map(fold, (*column.tags, *(view.tags if rules.tags else ()))):
            if not rules.tags or rules.covers(Trait("tag", tag)):
                keys[tag].add(key)
    return keys


class TaggedData:
    def __init__(
        self,
        export: Export,
        columns: Mapping[str, ViewColumn],
        starts: Mapping[str, Set[str]],
        rules: Propagation,
        policies: Iterable[Policy],
    ) -> None:
        self.export, self.columns, self._rules = export, columns, rules
        graph = ColumnGraph(self._is_stopped if rules.stops else None)
        for key, (_, _, column) in columns.items():
            for origin in () if column.origins is UNKNOWN else column.origins:
                graph.add(key_of(*origin), key)
        self.reached: dict[str, dict[str, str]] = {}
        """For each tag, the columns that hold its data, each with the column from which it comes."""
        for tag, keys in sorted(starts.items()):
            own = {key: key for key in keys if key in columns}
            self.reached[tag] = own | {key: arrival.origin for key, arrival in graph.arrivals(own).items()}
        self.sensitive = {key for keys in self.reached.values() for key in keys}
        """The columns that hold any tag's data."""
        self.policies = policies_by_column(
            policies,
            [(ref.database, view) for ref, view in export.views()],
            lambda database, view, column: key_of(ViewRef(database, view.name), column),
            graph,
        )
        self.audiences = Audiences(export.access)
        self.audience_of: dict[str, int] = {}
        self.by_scope: dict[Scope, list[str]] = defaultdict(list)
        """The sensitive columns that a grant on each scope is about."""
        for key in self.sensitive:
            ref, _, column = columns[key]
            self.audience_of[key] = self.audiences.number_for(ref, column.name, self.policies.get(key, ()))
            database, view = (name.lower() for name in ref)
            for scope in (Scope(), Scope(database), Scope(database, view)):
                self.by_scope[scope].append(key)
        self.services = {
            ViewRef(database.name, service.name).folded: (service, set(self._published(service)) & self.sensitive)
            for database in export.databases
            for service in database.services
        }
        """Each web service, with the sensitive columns that it publishes."""
        for ref, (_, keys) in self.services.items():
            self.by_scope[service_scope(ref)] += keys

    def _is_stopped(self, source: str, sink: str) -> bool:
        ref, view, column = self.columns[sink]
        names = {key_of(*origin): origin.name for origin in (() if column.origins is UNKNOWN else column.origins)}
        return self._rules.stop_for(ref.database, view, column, names[source], list(names.values())) is not None

    def _published(self, service: WebService) -> Iterator[str]:
        for view, names in service.published:
            keys, detail = {key_of(view, name) for name in names}, self.export.details.get(view.folded)
            # A name that the view lacks may be a renamed column, so it is not known which are published.
            if detail and not (keys and keys <= self.columns.keys()):
                keys = {key_of(view, column.name) for column in detail.columns.resolved}
            yield from keys


def service_scope(service: ViewRef) -> Scope:
    return Scope(service.database, f"webservice {service.name}")
