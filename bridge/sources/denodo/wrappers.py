"""Finds a base view's data source through its wrapper. Denodo's lineage names it only to an administrator.

GET_SOURCE_TABLE names the wrapper of a JDBC base view. For another kind, nothing that METADATA allows names it.
Denodo names a new wrapper after its view. So if each view of a kind has a wrapper of its name, and there is no other,
the names are trusted. Otherwise a view may have been renamed, and all wrappers of that kind must name one data source.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, Database, DataSourceRef, Gap, Rights, View, ViewRef
from bridge.model.quoting import vql_name
from bridge.model.text import some_of
from bridge.sources.denodo.cache import Seen, WrapperSource, compact_json, digest
from bridge.sources.denodo.elements import Elements, datasource_in
from bridge.sources.denodo.endpoints import read_wrapper_name
from bridge.sources.denodo.parts import failures_last
from bridge.sources.denodo.pool import Pool
from bridge.sources.denodo.session import Refused, Session, remedy_for

_MAX_REFUSALS = 10
"""After this many refusals in a database, and no answer, the read stops asking there."""


class _Problem(NamedTuple):
    cause: str
    grant: str | None
    """The privilege that would solve it, if one would."""


class WrapperReader:
    def __init__(self, pool: Pool, elements: Mapping[str, Elements], rights: Rights) -> None:
        """`elements` holds those of each database that was read."""
        self._pool, self._elements, self._rights = pool, elements, rights
        self.found: dict[ViewRef, WrapperSource] = {}
        self._problems: dict[ViewRef, _Problem] = {}
        self._described: dict[str, dict[tuple[str, str], DataSourceRef]] = defaultdict(dict)
        """By database, the data source that each wrapper names."""
        self._refusals: dict[str, list[Refused]] = defaultdict(list)
        self._answers: Counter[str] = Counter()
        """By database, how often DESC WRAPPER is known to have worked."""
        self._all_datasources: list[DataSourceRef] | None = None
        views_by_kind: dict[tuple[str, str], set[str]] = defaultdict(set)
        for database, listed in elements.items():
            for view, kind in listed.views.items():
                views_by_kind[database, str(kind).lower()].add(view)
        self._named_as_views = {
            (database, kind)
            for (database, kind), views in views_by_kind.items()
            if views == elements[database].wrappers.get(kind, {}).keys()
        }
        """The databases and kinds in which the views and the wrappers have the same names."""

    def read(self, databases: Sequence[Database], seen: Mapping[ViewRef, Seen]) -> None:
        """Asks about each base view whose data source is unknown, unless what was `seen` before still holds."""
        pending = {}
        for database in databases:
            for view in (view for view in database.views if view.kind == "base" and view.datasource is UNKNOWN):
                ref = ViewRef(database.name, view.name)
                earlier = seen.get(ref, Seen()).wrapper_source
                self._answers[database.name] += bool(earlier)
                if earlier and self._still_holds(earlier, ref, view):
                    self.found[ref] = earlier
                elif self._rights.is_known and not self._rights.sees_all_of(database.name):
                    self._problems[ref] = _Problem("the account lacks METADATA on the database", "METADATA")
                else:
                    pending[ref] = view
        refs = failures_last(pending, lambda ref: ref in seen and not seen[ref].wrapper_source)
        list(self._pool.map(lambda session, ref: self._ask(session, ref, pending[ref]), refs))

    def added_to(self, database: Database) -> Database:
        def with_datasource(view: View) -> View:
            source = self.found.get(ViewRef(database.name, view.name))
            return replace(view, datasource=source.datasource) if source else view

        return replace(database, views=tuple(map(with_datasource, database.views))) if self.found else database

    def gaps(self, database: Database) -> Iterator[Gap]:
        by_grant: dict[str | None, dict[str, str]] = defaultdict(dict)
        for ref, (cause, grant) in self._problems.items():
            if ref.database == database.name:
                by_grant[None if self._rights.administers(database.name) else grant][ref.name] = cause
        for grant, causes in by_grant.items():
            views = sorted(causes)
            cause = causes[views[0]]
            message = f"Denodo did not say which data source is behind {some_of(views)} ({cause})."
            advice = f'To link them, grant {grant} on "{database.name}"' if grant else remedy_for(cause)
            code = "datasources_hidden" if grant else "datasources_unread"
            yield Gap(
                database.name, code, f"{message} The catalog keeps the links that it has. {advice}.", tuple(views)
            )

    def _still_holds(self, earlier: WrapperSource, ref: ViewRef, view: View) -> bool:
        # A data source can be renamed while its wrappers keep their dates.
        is_renamed = earlier.database in self._elements and earlier.datasource not in self._listed(earlier.database)
        wrappers = earlier.wrappers if earlier.kind == "jdbc" else self._possible_wrappers(ref, earlier.kind)
        stamp = self._stamp(ref, view, earlier.kind, wrappers)
        return bool(view.modified) and earlier.stamp == stamp and not is_renamed

    def _stamp(self, ref: ViewRef, view: View, kind: str, wrappers: list[str]) -> str:
        dates = self._elements[ref.database].wrappers.get(kind, {})
        return digest(compact_json([view.modified, [(name, dates.get(name)) for name in wrappers]]))

    def _ask(self, session: Session, ref: ViewRef, view: View) -> None:
        listed_kind = self._elements[ref.database].views.get(ref.name)
        kind = listed_kind.lower() if isinstance(listed_kind, str) else "jdbc"
        refusals = self._refusals[ref.database]
        if len(refusals) >= _MAX_REFUSALS and not self._answers[ref.database]:
            self._problems[ref] = _problem(refusals[0])
            return
        try:
            wrappers = [read_wrapper_name(session, ref)] if kind == "jdbc" else self._possible_wrappers(ref, kind)
            datasources = {self._describe(session, ref.database, kind, wrapper) for wrapper in wrappers}
        except Refused as error:
            if _is_about_wrapper(error):
                refusals.append(error)
            self._problems[ref] = _problem(error)
            return
        if len(datasources) == 1:
            stamp = self._stamp(ref, view, kind, wrappers)
            self.found[ref] = WrapperSource(*datasources.pop(), wrappers if kind == "jdbc" else [], stamp)
        else:
            self._problems[ref] = _Problem("the bridge cannot identify its wrapper", "ADMIN")

    def _possible_wrappers(self, view: ViewRef, kind: str) -> list[str]:
        wrappers = self._elements[view.database].wrappers.get(kind, {})
        return [view.name] if (view.database, kind) in self._named_as_views else sorted(wrappers)

    def _describe(self, session: Session, database: str, kind: str, wrapper: str) -> DataSourceRef:
        described = self._described[database]
        if (kind, wrapper) not in described:
            statement = f"DESC WRAPPER {re.sub('[^A-Z]', '', kind.upper())} {vql_name(wrapper)}"
            session.use(database)
            rows = session.fetch(statement, labels=None)
            self._answers[database] += 1
            # The manual documents that the third column names the data source, but not its exact label.
            cells = list(rows[0].values()) if rows else []
            name = rows and rows[0].get("data source name", cells[2] if len(cells) > 2 else None)
            matches = self._datasources_named(session, database, kind, name) if name else []
            if len(matches) != 1:
                raise Refused(statement, "its wrapper names no single data source that the account can see")
            described[kind, wrapper] = matches[0]
        return described[kind, wrapper]

    def _datasources_named(self, session: Session, database: str, kind: str, name: str) -> list[DataSourceRef]:
        """Returns the data sources that a wrapper may mean. Denodo may give the name with or without a database."""
        if (own := DataSourceRef(database, kind, name)) in self._listed(database):
            return [own]
        if self._all_datasources is None:
            statement = "SELECT * FROM GET_ELEMENTS() WHERE input_type = ?"
            rows = session.fetch(statement, "DataSources", labels=("database_name", "name", "subtype"))
            self._all_datasources = list(map(datasource_in, rows))
        spelled = (name, name.replace('"', ""))
        of_kind = (source for source in self._all_datasources if source.kind == kind)
        return [source for source in of_kind if source.name in spelled or f"{source.database}.{source.name}" in spelled]

    def _listed(self, database: str) -> Iterator[DataSourceRef]:
        return map(datasource_in, self._elements[database].datasources)


def _is_about_wrapper(error: Refused) -> bool:
    return error.call.startswith("DESC WRAPPER")


def _problem(error: Refused) -> _Problem:
    """An administrator gets the data source from Denodo's lineage, and so needs no wrapper."""
    return _Problem(error.cause, "ADMIN" if _is_about_wrapper(error) and error.code != "denodo_timeout" else None)
