"""What a Denodo server holds, as values.

Denodo hides what an account may not see, so each list says whether it is complete. Only absence from a
complete list means that something is gone.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from bridge.model.capabilities import SERVER_SOURCE, SourceCapabilities
from bridge.model.location import Location


class _Unknown(Enum):
    UNKNOWN = "unknown"


Unknown = Literal[_Unknown.UNKNOWN]
UNKNOWN: Unknown = _Unknown.UNKNOWN
"""A value that could not be read. None means that Denodo has no value."""


VIEW_KINDS = ("base", "derived", "interface", "materialized", "summary", "metric")
"""In the order of GET_VIEWS' `view_type` codes."""


def fold(name: str) -> str:
    """Denodo cannot hold two elements of one type whose names are equal after this."""
    return name.lower()


class ViewRef(NamedTuple):
    database: str
    name: str

    @property
    def folded(self) -> "ViewRef":
        return ViewRef(fold(self.database), fold(self.name))


class ColumnRef(NamedTuple):
    view: ViewRef
    name: str


class DataSourceRef(NamedTuple):
    database: str
    kind: str
    name: str


class Column(NamedTuple):
    name: str
    type: str | Unknown
    position: int
    nullable: bool | Unknown
    description: str | Unknown | None
    origins: tuple[ColumnRef, ...] | Unknown = UNKNOWN
    """The columns of the view's direct inputs that it is made from."""
    expression: str | Unknown | None = UNKNOWN
    source_column: str | Unknown | None = UNKNOWN
    """In a base view, its name in the source's table or query."""
    primary_key: bool | Unknown = UNKNOWN
    tags: tuple[str, ...] = ()
    inferred: frozenset[str] = frozenset()
    """The fields above that an export only implies."""

    @property
    def is_unmentioned(self) -> bool:
        """A server's lineage has no row for a constant, and perhaps none for a column that it cannot trace."""
        return self.origins == () and self.expression is None and not self.inferred


class Endpoint(NamedTuple):
    """What a data source connects to."""

    adapter: str | None
    location: Location | None
    user: str | None = None
    """Oracle's default schema."""


class QueriedTable(NamedTuple):
    catalog: str | None
    schema: str | None
    table: str
    columns: tuple[tuple[str, str], ...]
    """Pairs of its column and the query's."""


class BaseViewSource(NamedTuple):
    """What a base view reads: a table, a SQL query, or with neither the endpoint's file."""

    endpoint: Endpoint
    catalog: str | None = None
    schema: str | None = None
    table: str | None = None
    queried: tuple[QueriedTable, ...] | Unknown | None = None
    """What its query reads. The query's own text may hold a secret, so it goes no further than the reader."""


Source = BaseViewSource
"""The former name. Delete it when nothing imports it."""


@dataclass(frozen=True, slots=True)
class DataSource:
    name: str
    kind: str
    folder: str | None
    description: str | None
    endpoint: Endpoint | Unknown = UNKNOWN


@dataclass(frozen=True, slots=True)
class View:
    name: str
    kind: str
    folder: str | None
    description: str | None
    columns: tuple[Column, ...]
    columns_complete: bool
    inputs: tuple[ViewRef, ...]
    inputs_complete: bool
    datasource: DataSourceRef | Unknown | None
    source: BaseViewSource | Unknown | None = UNKNOWN
    tags: tuple[str, ...] = ()
    tags_complete: bool = False
    """For its columns' tags too."""
    modified: str | None = None
    lineage_cache: str | Unknown | None = UNKNOWN
    """What the queries for this one view gave, for the next sync to use in their place."""


class AssociationEnd(NamedTuple):
    view: ViewRef
    role: str | None
    multiplicity: str | None


@dataclass(frozen=True, slots=True)
class Association:
    name: str
    description: str | None
    left: AssociationEnd
    right: AssociationEnd
    mappings: str | None
    """The column pairs, in Denodo's own words."""
    foreign_key: bool | Unknown
    principal: ViewRef | Unknown | None


class Exclusion(NamedTuple):
    view: View
    is_decided: bool
    """False if the filter needs tags that could not be read."""


@dataclass(frozen=True, slots=True)
class Database:
    name: str
    description: str | Unknown | None
    datasources: tuple[DataSource, ...]
    views: tuple[View, ...]
    complete: bool
    """Whether `datasources` and `views` hold all that there is, apart from `excluded`."""
    associations: tuple[Association, ...] = ()
    associations_complete: bool = False
    excluded: Mapping[str, Exclusion] = field(default_factory=dict)
    """The views that a filter left out, by folded name."""
    failure: str | None = None
    """Why its read failed as a whole, though Denodo listed it."""

    @property
    def is_empty(self) -> bool:
        """Whether it is known to have no view."""
        return self.complete and not (self.views or self.excluded)


@dataclass(frozen=True, slots=True)
class Rights:
    """What the account may see. Database names are folded."""

    server_admin: bool = False
    metadata: frozenset[str] = frozenset()
    admin: frozenset[str] = frozenset()
    execute: frozenset[str] = frozenset()

    def sees_all_of(self, database: str) -> bool:
        return self.server_admin or fold(database) in self.metadata

    def executes(self, database: str) -> bool:
        return self.server_admin or fold(database) in self.execute

    def administers(self, database: str) -> bool:
        return self.server_admin or fold(database) in self.admin

    def __and__(self, other: "Rights") -> "Rights":
        if self.server_admin or other.server_admin:
            return other if self.server_admin else self
        return Rights(False, self.metadata & other.metadata, self.admin & other.admin, self.execute & other.execute)


class Address(NamedTuple):
    """Where the estate was read from."""

    route: str
    host: str
    port: int
    machine: str | None = None
    """The bridge's own name, when the host is a loopback address: that is the same on every server."""
    path: str | None = None
    """Of an export."""

    @property
    def is_export(self) -> bool:
        return self.route == "file"

    @property
    def names_server(self) -> bool:
        """Whether the address says which server the estate is from. An export's path does not."""
        return bool(self.host)

    def __str__(self) -> str:
        return self.path or f"{self.host}:{self.port}" + (f" on {self.machine}" if self.machine else "")


class Gap(NamedTuple):
    """Something that could not be read, in a database or, without one, on the server."""

    database: str | None
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Estate:
    address: Address
    rights: Rights
    visible: tuple[str, ...]
    """Every database that the account can see, read or not."""
    databases: tuple[Database, ...]
    """The requested ones among them, less those that a filter left out."""
    gaps: tuple[Gap, ...] = ()
    partial: bool = False
    """An export that nobody has declared complete. Nothing is gone for being absent from it."""
    shows_literals: bool = False
    """Whether expressions keep those of their literals that no call takes as a key."""
    source: SourceCapabilities = SERVER_SOURCE

    def is_closed(self, database: Database) -> bool:
        """Whether the account sees no view in it, and lacks the right to tell that there is none."""
        return not (database.views or database.excluded or self.rights.sees_all_of(database.name))
