"""Where one export's tagged data goes, and who can read it there."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from functools import cache
from typing import NamedTuple

from bridge.mapping.policies import may_bind, policies_by_column
from bridge.mapping.rules.propagation import Propagation, Trait
from bridge.model.access import Holder, Route, Scope
from bridge.model.column_graph import ColumnGraph
from bridge.model.estate import UNKNOWN, Column, View, ViewRef, fold
from bridge.sources.vql.export import Export

Limits = frozenset[tuple[str, str]]
"""What holds a reader back on one route. Each is a name, with a text that changes if the limit does."""
READ_ONLY = ("read only", "")


class Located(NamedTuple):
    ref: ViewRef
    view: View
    column: Column

    def __str__(self) -> str:
        return ".".join((*self.ref, self.column.name))


def key_of(view: ViewRef, column: str) -> str:
    """The same column has the same key in both exports. No name holds a line break."""
    return "\n".join((*view.folded, fold(column)))


def tagged_columns(export: Export, rules: Propagation) -> dict[str, set[str]]:
    """Returns the keys of the columns that have each tag. If the rules name no tag, all count."""
    keys = defaultdict(set)
    for ref, view in export.views():
        for column in view.columns:
            for tag in map(fold, column.tags):
                if not rules.tags or rules.covers(Trait("tag", tag)):
                    keys[tag].add(key_of(ref, column.name))
    return keys


class TaggedData:
    def __init__(self, export: Export, starts: Mapping[str, Set[str]], rules: Propagation) -> None:
        self.export, self._rules = export, rules
        views = list(export.views())
        self.columns = {
            key_of(ref, column.name): Located(ref, view, column) for ref, view in views for column in view.columns
        }
        graph = ColumnGraph(self._is_stopped if rules.stops else None)
        for key, (_, _, column) in self.columns.items():
            for origin in () if column.origins is UNKNOWN else column.origins:
                graph.add(key_of(*origin), key)
        self.reached: dict[str, dict[str, str]] = {}
        """For each tag, the columns that hold its data, each with the column from which it comes."""
        for tag, keys in sorted(starts.items()):
            own = {key: key for key in keys if key in self.columns}
            self.reached[tag] = own | {key: arrival.origin for key, arrival in graph.arrivals(own).items()}
        self.holding = {key for keys in self.reached.values() for key in keys}
        self.policies = policies_by_column(
            export.policies,
            [(ref.database, view) for ref, view in views],
            lambda database, view, column: key_of(ViewRef(database, view.name), column),
            graph,
        )
        self._routes = cache(lambda ref: list(export.access.routes_to(*ref)))
        self.readers = cache(self._readers)
        self._by_scope: dict[Scope, list[str]] = defaultdict(list)
        for key in self.holding:
            database, view = (name.lower() for name in self.columns[key].ref)
            for scope in (Scope(), Scope(database), Scope(database, view)):
                self._by_scope[scope].append(key)

    def holding_in(self, scope: Scope) -> list[str]:
        return self._by_scope.get(scope, [])

    def _is_stopped(self, source: str, sink: str) -> bool:
        ref, view, column = self.columns[sink]
        names = {key_of(*origin): origin.name for origin in (() if column.origins is UNKNOWN else column.origins)}
        return self._rules.stop_for(ref.database, view, column, names[source], list(names.values())) is not None

    def _readers(self, key: str) -> dict[Holder, set[Limits]]:
        """Returns who can read the column, with the limits on each of their routes."""
        ref, _, column = self.columns[key]
        readers = defaultdict(set)
        for route in self._routes(ref):
            if route.can_read and (route.is_admin or route.grant.covers(column.name)):
                readers[route.holder].add(frozenset(() if route.is_admin else self._limits(key, route)))
        return readers

    def _limits(self, key: str, route: Route) -> Iterator[tuple[str, str]]:
        if "WRITE" not in route.grant.privileges:
            yield READ_ONLY
        yield from ((f'the restriction "{each.text}"', each.digest) for each in route.grant.restrictions)
        for policy in self.policies.get(key, ()):
            if may_bind(policy, route):
                yield f"the policy {policy.name}", policy.restriction_text

    def published(self) -> set[tuple[ViewRef, str]]:
        """Returns each web service's folded name with each column that it publishes and that holds tagged data."""
        pairs = set[tuple[ViewRef, str]]()
        for database in self.export.databases:
            for service in database.services:
                for view, names in service.published:
                    detail = self.export.details.get(view.folded)
                    keys = {key_of(view, name) for name in names}
                    # A name that the view lacks may be a renamed column, so it is not known which are published.
                    if detail and not (keys and keys <= self.columns.keys()):
                        keys = {key_of(view, column.name) for column in detail.columns.resolved}
                    pairs.update((ViewRef(database.name, service.name).folded, key) for key in keys & self.holding)
        return pairs
