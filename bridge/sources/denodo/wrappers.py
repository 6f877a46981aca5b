"""Finds a base view's data source through its wrapper. Denodo's lineage names it only to an administrator.

GET_SOURCE_TABLE names the wrapper of a JDBC base view. For any other kind, no call that METADATA allows does:

| The database has                              | The view's wrapper is                          |
|-----------------------------------------------|------------------------------------------------|
| as many wrappers of that kind as base views,  | that one                                       |
|   and one of them has the view's name         |                                                |
| as many, but none has the view's name         | one of those that have no view's name          |
| another number                                | any one of that kind                           |

Where several wrappers are left, they must all name the same data source.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bridge.model.estate import UNKNOWN, Database, DataSourceRef, Gap, Rights, View, ViewRef
from bridge.model.text import some_of
from bridge.sources.denodo.cache import Seen, WrapperSource, compact_json, digest
from bridge.sources.denodo.elements import Elements, datasource_in
from bridge.sources.denodo.endpoints import read_wrapper_name
from bridge.sources.denodo.grants import identifier
from bridge.sources.denodo.pool import Pool
from bridge.sources.denodo.session import Refused, Session, remedy_for

_MAX_REFUSALS = 10
"""If Denodo refuses so many of a database's wrappers, and describes none, it lets the account describe none."""


class WrapperReader:
    def __init__(self, pool: Pool, elements: Mapping[str, Elements], rights: Rights) -> None:
        """`elements` holds those of each database that was read."""
        self._pool, self._elements, self._rights = pool, elements, rights
        self.found: dict[ViewRef, WrapperSource] = {}
        self._problems: dict[ViewRef, str] = {}
        self._described: dict[str, dict[tuple[str, str], DataSourceRef]] = defaultdict(dict)
        """By database, the data source that each wrapper names."""
        self._refusals: dict[str, list[Refused]] = defaultdict(list)
        self._all_datasources: list[DataSourceRef] | None = None
        self._views_by_kind: dict[tuple[str, object], set[str]] = defaultdict(set)
        for database, listed in elements.items():
            for view, kind in listed.views.items():
                self._views_by_kind[database, kind and str(kind).lower()].add(view)

    def read(self, databases: Sequence[Database], seen: Mapping[ViewRef, Seen]) -> None:
        """Asks about each base view whose data source is unknown, unless what was `seen` before still holds."""
        pending = {}
        for database in databases:
            for view in (view for view in database.views if view.kind == "base" and view.datasource is UNKNOWN):
                ref = ViewRef(database.name, view.name)
                earlier = seen.get(ref, Seen()).wrapper_source
                if earlier and self._still_holds(earlier, ref, view):
                    self.found[ref] = earlier
                elif self._rights.is_known and not self._rights.sees_all_of(database.name):
                    self._problems[ref] = "the account lacks METADATA on the database"
                else:
                    pending[ref] = view
        list(self._pool.map(lambda session, ref: self._ask(session, ref, pending[ref]), pending))

    def added_to(self, database: Database) -> Database:
        def with_datasource(view: View) -> View:
            source = self.found.get(ViewRef(database.name, view.name))
            return replace(view, datasource=source.datasource) if source else view

        return replace(database, views=tuple(map(with_datasource, database.views))) if self.found else database

    def gaps(self, database: Database) -> Iterator[Gap]:
        causes = {ref.name: cause for ref, cause in self._problems.items() if ref.database == database.name}
        if views := sorted(causes):
            cause = causes[views[0]]
            message = f"Denodo did not say which data source is behind {some_of(views)} ({cause}). Their links stay."
            if self._rights.administers(database.name):
                yield Gap(database.name, "datasources_unread", f"{message} {remedy_for(cause)}.")
            else:
                advice = f'Denodo tells an administrator of "{database.name}", so to get these links, grant ADMIN.'
                yield Gap(database.name, "datasources_hidden", f"{message} {advice}")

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
        if len(refusals) >= _MAX_REFUSALS and not self._described[ref.database]:
            self._problems[ref] = refusals[0].cause
            return
        try:
            wrappers = [read_wrapper_name(session, ref)] if kind == "jdbc" else self._possible_wrappers(ref, kind)
            datasources = {self._describe(session, ref.database, kind, wrapper) for wrapper in wrappers}
        except Refused as error:
            refusals.append(error)
            self._problems[ref] = error.cause
            return
        if len(datasources) == 1:
            stamp = self._stamp(ref, view, kind, wrappers)
            self.found[ref] = WrapperSource(*datasources.pop(), wrappers if kind == "jdbc" else [], stamp)
        else:
            self._problems[ref] = "the bridge cannot tell which wrapper it has"

    def _possible_wrappers(self, view: ViewRef, kind: str) -> list[str]:
        wrappers = self._elements[view.database].wrappers.get(kind, {})
        views = self._views_by_kind[view.database, kind]
        if len(wrappers) != len(views):
            return sorted(wrappers)
        return [view.name] if view.name in wrappers else sorted(wrappers.keys() - views)

    def _describe(self, session: Session, database: str, kind: str, wrapper: str) -> DataSourceRef:
        described = self._described[database]
        if (kind, wrapper) not in described:
            statement = f"DESC WRAPPER {re.sub('[^A-Z]', '', kind.upper())} {identifier(wrapper)}"
            session.use(database)
            rows = session.fetch(statement, labels=None)
            # The manual documents that the third column names the data source, but not its exact label.
            cells = list(rows[0].values()) if rows else []
            name = rows and rows[0].get("data source name", cells[2] if len(cells) > 2 else None)
            matches = self._datasources_named(session, database, kind, name) if name else []
            if len(matches) != 1:
                raise Refused(statement, "its wrapper names no single data source that the account can see")
            described[kind, wrapper] = matches[0]
        return described[kind, wrapper]

    def _datasources_named(self, session: Session, database: str, kind: str, name: str) -> list[DataSourceRef]:
        """Whether Denodo gives the database of another database's data source is unverified."""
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
