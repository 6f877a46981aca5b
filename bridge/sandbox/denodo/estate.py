"""What the simulated server holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from bridge.sandbox.denodo.privileges import Privileges

# In the order of their view_type codes.
VIEW_KINDS = ("base", "derived", "interface", "materialized", "summary", "metric")


class ViewRef(NamedTuple):
    database: str
    name: str


class ColumnRef(NamedTuple):
    view: ViewRef
    name: str


class DataSourceRef(NamedTuple):
    database: str
    name: str
    kind: str | None


class SourceTable(NamedTuple):
    catalog: str | None
    schema: str | None
    table: str | None
    sql: str | None


class Column(NamedTuple):
    name: str
    type: str
    nullable: bool
    description: str | None
    tags: tuple[str, ...]
    source_column: str
    origins: tuple[ColumnRef, ...] | None
    expression: str | None


@dataclass(kw_only=True)
class EstateElement:
    """Equality ignores the dates, because it is used to decide whether the modification date changes."""

    database: str
    name: str
    folder: str
    description: str | None
    created: datetime = field(default=datetime.min, compare=False)
    modified: datetime = field(default=datetime.min, compare=False)


@dataclass(kw_only=True)
class DataSource(EstateElement):
    kind: str
    adapter: str | None
    uri: str | None


@dataclass(kw_only=True)
class View(EstateElement):
    kind: str
    status: str
    tags: tuple[str, ...]
    primary_key: tuple[str, ...]
    columns: Mapping[str, Column]
    datasource: DataSourceRef | None
    wrapper: str
    # The data sources of its alternative wrappers.
    alternatives: tuple[DataSourceRef, ...]
    # The table belongs to the wrapper, so pointing the view at another one moves only the wrapper's date.
    source: SourceTable = field(compare=False)
    wrapper_modified: datetime = field(default=datetime.min, compare=False)
    depends_on: tuple[ViewRef, ...]
    calls: tuple[ViewRef, ...]
    vql: str | None

    @property
    def ref(self) -> ViewRef:
        return ViewRef(self.database, self.name)


class AssociationEnd(NamedTuple):
    view: ViewRef
    role: str | None
    principal: bool
    multiplicity: str | None


@dataclass(kw_only=True)
class Association(EstateElement):
    referential: bool
    is_valid: bool
    left: AssociationEnd
    right: AssociationEnd
    mappings: tuple[tuple[str, ...], ...]


@dataclass(kw_only=True)
class WebService(EstateElement):
    kind: str
    # Each is a database, a view and a column.
    columns: tuple[tuple[str, ...], ...]


@dataclass(kw_only=True)
class StoredProcedure(EstateElement):
    # Each is a name, IN, OUT or INOUT, and a type.
    parameters: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Database:
    name: str
    description: str | None
    datasources: Mapping[tuple[str, str], DataSource]  # by kind and name
    views: Mapping[str, View]
    associations: Mapping[str, Association]
    services: Mapping[str, WebService] = field(default_factory=dict)
    procedures: Mapping[str, StoredProcedure] = field(default_factory=dict)


class Grant(NamedTuple):
    database: str
    view: str | None
    privileges: tuple[str, ...]
    columns: tuple[str, ...]
    rows: str | None


class Grantee(NamedTuple):
    """A role or a user, other than the one account that can sign in."""

    is_admin: bool
    roles: tuple[str, ...]
    grants: tuple[Grant, ...]


@dataclass(frozen=True, eq=False)
class Estate:
    databases: Mapping[str, Database]
    tags: Mapping[str, str | None]
    privileges: Privileges | None  # None when the file says nothing about grants
    policies: Mapping[str, str] = field(default_factory=dict)  # each one's VQL, by name
    roles: Mapping[str, Grantee] = field(default_factory=dict)
    users: Mapping[str, Grantee] = field(default_factory=dict)

    def view(self, ref: ViewRef) -> View | None:
        database = self.databases.get(ref.database)
        return database.views.get(ref.name) if database else None

    def datasource(self, ref: DataSourceRef | None) -> DataSource | None:
        if ref is None or ref.database not in self.databases:
            return None
        sources = self.databases[ref.database].datasources
        if ref.kind:
            return sources.get((ref.kind, ref.name))
        return next((source for source in sources.values() if source.name == ref.name), None)

    def wrapper_kind(self, view: View) -> str | None:
        if source := self.datasource(view.datasource):
            return source.kind
        return view.datasource.kind if view.datasource else None

    @cached_property
    def associations(self) -> list[Association]:
        """Returns the associations whose views both exist, because dropping a view drops its associations."""
        return [
            association
            for database in self.databases.values()
            for association in database.associations.values()
            if self.view(association.left.view) and self.view(association.right.view)
        ]
