"""What a Denodo server holds, as values.

Denodo hides what an account may not see, so each list says whether it is complete. Only absence from a
complete list means that something is gone.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from bridge.model.access import Access
from bridge.model.capabilities import SERVER_SOURCE, SourceCapabilities
from bridge.model.location import Location
from bridge.model.reasons import Reason
from metamodel import Kind


class _Unknown(Enum):
    UNKNOWN = "unknown"


Unknown = Literal[_Unknown.UNKNOWN]
UNKNOWN: Unknown = _Unknown.UNKNOWN
"""Stands for a value that could not be read. In contrast, None means that Denodo has no value."""


def or_none(text: str | Unknown | None) -> str | None:
    return None if text is UNKNOWN else text


VIEW_KINDS = ("base", "derived", "interface", "materialized", "summary", "metric")
"""The index of each kind is its `view_type` code in GET_VIEWS."""


class CaseTwin(str):
    """A name that differs from a sibling's only in case, with the number that tells the two apart.

    It reads and compares as the name itself. Only its folded form and its qualified name show the number.
    """

    number: int


def numbered(name: str, number: int) -> str:
    """The first of a set of case twins keeps its plain name."""
    if number == 1:
        return str(name)
    twin = CaseTwin(name)
    twin.number = number
    return twin


def number_of(name: str) -> int:
    return name.number if isinstance(name, CaseTwin) else 1


def fold(name: str) -> str:
    """Returns the name as Denodo compares it. Case twins, once they are numbered, stay distinct."""
    return f"{name.lower()}@{name.number}" if type(name) is CaseTwin else name.lower()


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
    """The columns of the view's direct inputs from which this column is made."""
    expression: str | Unknown | None = UNKNOWN
    source_column: str | Unknown | None = UNKNOWN
    """For a column of a base view, its name in the underlying table or query."""
    primary_key: bool | Unknown = UNKNOWN
    tags: tuple[str, ...] = ()
    inferred: frozenset[str] = frozenset()
    """The names of the fields above that the bridge inferred, because an export does not state them."""
    reason: Reason | None = None
    """Why it has no origins, or why they are unknown, if the source can tell."""

    def with_lineage(
        self,
        origins: tuple[ColumnRef, ...] | Unknown,
        expression: str | Unknown | None,
        source_column: str | Unknown | None = UNKNOWN,
    ) -> "Column":
        """Every column goes through this, and it is several times quicker than `_replace`."""
        name, type_, position, nullable, description, _, _, _, is_key, tags, inferred, reason = self
        return Column(
            name,
            type_,
            position,
            nullable,
            description,
            origins,
            expression,
            source_column,
            is_key,
            tags,
            inferred,
            reason,
        )

    @property
    def is_unmentioned(self) -> bool:
        """Whether the server's column lineage has no row for this column.

        Denodo gives no row for a constant, and perhaps none for a column that it cannot trace.
        """
        return self.origins == () and self.expression is None and not self.inferred


class Endpoint(NamedTuple):
    """What a data source connects to."""

    adapter: str | None
    location: Location | None
    user: str | None = None
    """The user that Denodo signs in as. In Oracle, it is also the default schema."""


class QueriedTable(NamedTuple):
    """A table that a base view's SQL query reads."""

    catalog: str | None
    schema: str | None
    table: str
    columns: tuple[tuple[str, str], ...]
    """Pairs of (the table's column, the query's output column)."""
    possible: tuple[tuple[str, str], ...] = ()
    """More such pairs, which hold only if the table has that column. The query alone does not show that."""


class SourceQuery(NamedTuple):
    """What a base view's SQL query reads. The query's text is not kept, because it may hold a secret."""

    tables: tuple[QueriedTable, ...]
    untraced: tuple[tuple[str, Reason], ...] = ()
    """The output columns that may have more origins than `tables` shows, each with the reason."""
    has_hidden_source: bool = False
    """Whether it also reads a function's result, another server, or a table that is named only at run time."""


class BaseViewSource(NamedTuple):
    """What a base view reads: a table or a SQL query. If it has neither, it reads the endpoint's file."""

    endpoint: Endpoint
    catalog: str | None = None
    schema: str | None = None
    table: str | None = None
    queried: SourceQuery | Unknown | None = None

    def table_names(self) -> list[str] | Unknown:
        if self.queried is UNKNOWN:
            return UNKNOWN
        tables = [self] if self.queried is None else self.queried.tables
        return [".".join(filter(None, (table.catalog, table.schema, table.table))) for table in tables if table.table]


class WrittenTable(NamedTuple):
    """The table in which a summary stores its rows."""

    datasource: DataSourceRef
    endpoint: Endpoint
    table: QueriedTable
    """Its `columns` are pairs of (the table's column, the summary's column)."""


Role = Literal["join", "filter", "group", "order", "unknown"]


class Use(NamedTuple):
    """An input's column that decides which rows a view has, or their order. `unknown` is any other mention."""

    column: ColumnRef
    role: Role


class Uses(NamedTuple):
    found: tuple[Use, ...] = ()
    are_complete: bool = True


@dataclass(frozen=True, slots=True)
class DataSource:
    name: str
    kind: str
    folder: str | Unknown | None
    description: str | Unknown | None
    endpoint: Endpoint | Unknown = UNKNOWN


@dataclass(frozen=True, slots=True)
class View:
    name: str
    kind: str
    folder: str | Unknown | None
    description: str | Unknown | None
    columns: tuple[Column, ...]
    columns_complete: bool
    inputs: tuple[ViewRef, ...]
    inputs_complete: bool
    datasource: DataSourceRef | Unknown | None
    source: BaseViewSource | Unknown | None = UNKNOWN
    tags: tuple[str, ...] = ()
    tags_complete: bool = False
    """Whether all tags were read, both the view's and its columns'."""
    modified: str | None = None
    lineage_cache: str | Unknown | None = UNKNOWN
    """The results of the per-view lineage queries, as text. The next sync uses it to skip those queries."""
    uses: Uses | Unknown = UNKNOWN
    procedures: tuple[ViewRef, ...] = ()
    """The stored procedures that it calls."""
    writes: WrittenTable | Unknown | None = None
    is_load_query_known: bool = False
    """Whether a base view's `inputs` say which views fill it. Only its definition shows that it is a remote table."""

    @property
    def all_tags(self) -> set[str]:
        """Its own and its columns'."""
        return {*self.tags, *(tag for column in self.columns for tag in column.tags)}


class Published(NamedTuple):
    view: ViewRef
    columns: tuple[str, ...]
    """Empty if it is not known which of the view's columns are published."""


@dataclass(frozen=True, slots=True)
class WebService:
    name: str
    kind: str
    """`rest` or `soap`."""
    folder: str | Unknown | None
    description: str | Unknown | None
    published: tuple[Published, ...]
    authentication: str | None = None
    """How its callers sign in, such as `basic`. Only an export shows it, and it is not published."""


@dataclass(frozen=True, slots=True)
class Procedure:
    name: str
    folder: str | Unknown | None
    description: str | Unknown | None
    parameters: str | Unknown | None
    """Such as `id IN int, total OUT decimal`."""


class TagTest(NamedTuple):
    """How a policy chooses views or columns by their tags."""

    quantifier: Literal["any", "all", "none"]
    tags: tuple[str, ...]
    """In lower case, and sorted."""


@dataclass(frozen=True, slots=True)
class Policy:
    """A global security policy."""

    name: str
    description: str | None
    is_enabled: bool
    audience: str
    restriction: str
    """`deny`, `filter`, `mask` or `custom`."""
    databases: tuple[str, ...] = ()
    """The folded names of those to which it is limited, if it is."""
    view_test: TagTest | None = None
    column_test: TagTest | None = None
    """It applies only to the views that have such columns."""
    restricted_columns: TagTest | None = None
    """The columns that the restriction itself names."""
    audience_names: tuple[str, ...] = ()
    """The folded names of the roles or users in its audience."""
    audience_text: str = field(default="", repr=False)
    restriction_text: str = field(default="", repr=False)
    """The two clauses as written. They are compared and searched but never shown, as they may hold secrets."""


class AssociationEnd(NamedTuple):
    view: ViewRef
    role: str | Unknown | None
    multiplicity: str | Unknown | None


@dataclass(frozen=True, slots=True)
class Association:
    name: str
    description: str | Unknown | None
    left: AssociationEnd
    right: AssociationEnd
    mappings: str | Unknown | None
    """The column pairs, as Denodo spells them."""
    foreign_key: bool | Unknown
    principal: ViewRef | Unknown | None
    home: str | None = None
    """The database that defines it, if that is known. It is listed under the database of its left view."""
    is_invalid: bool | Unknown = UNKNOWN


class Exclusion(NamedTuple):
    """A view that a filter left out."""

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
    """Why the database could not be read at all, although Denodo listed it."""
    services: tuple[WebService, ...] = ()
    services_complete: bool = False
    procedures: tuple[Procedure, ...] = ()
    procedures_complete: bool = False
    modifiers: Mapping[tuple[Kind, str], str] = field(default_factory=dict, compare=False)
    """Who last modified each element in Denodo, by its kind and its name in lower case."""
    skipped: frozenset[str] = frozenset()
    """The lower-case names of the views that a quick sync did not read. If any, it plans no association or policy."""

    @property
    def has_views(self) -> bool:
        return bool(self.views or self.excluded or self.skipped)

    @property
    def is_empty(self) -> bool:
        """Whether the database is known to have no view."""
        return self.complete and not self.has_views


@dataclass(frozen=True, slots=True)
class Rights:
    """What the account may see. Database names are folded."""

    server_admin: bool = False
    metadata: frozenset[str] = frozenset()
    admin: frozenset[str] = frozenset()
    execute: frozenset[str] = frozenset()
    write: frozenset[str] = frozenset()
    is_known: bool = True
    """If not, the account counts as having no rights, but is not told that it lacks any."""

    def sees_all_of(self, database: str) -> bool:
        return self.server_admin or fold(database) in self.metadata

    def executes(self, database: str) -> bool:
        return self.server_admin or fold(database) in self.execute

    def writes(self, database: str) -> bool:
        return self.server_admin or fold(database) in self.write

    def administers(self, database: str) -> bool:
        return self.server_admin or fold(database) in self.admin

    def __and__(self, other: "Rights") -> "Rights":
        """Returns the rights that both sides have."""
        if self.server_admin or other.server_admin:
            return other if self.server_admin else self
        databases = self.metadata & other.metadata, self.admin & other.admin, self.execute & other.execute
        return Rights(False, *databases, self.write & other.write, is_known=self.is_known and other.is_known)


class Address(NamedTuple):
    """Where the estate was read from."""

    route: str
    host: str
    port: int
    machine: str | None = None
    """The name of the bridge's machine, if the host is a loopback address. It tells one localhost from another."""
    path: str | None = None
    """The path, if the source is an export."""

    @property
    def is_export(self) -> bool:
        return self.route == "file"

    @property
    def names_server(self) -> bool:
        """Whether the address says which server the estate is from. An export's path does not."""
        return bool(self.host)

    def __str__(self) -> str:
        if self.path:
            return self.path
        return f"{self.host}:{self.port}" + (f" on {self.machine}" if self.machine else "")


class Gap(NamedTuple):
    """Something that could not be read. `database` is None if the gap concerns the whole server."""

    database: str | None
    code: str
    message: str
    views: tuple[str, ...] = ()
    """If only some views could not be read: those."""


class ListedDatabase(NamedTuple):
    stamp: str
    """A digest of what Denodo lists, apart from the views. It is empty if the lists might not show a change."""
    views: Mapping[str, str]
    """For each view, a digest of its date, its tags and what else the lists say."""


class Listing(NamedTuple):
    """What a few queries for each database show. A quick sync compares it with the index."""

    visible: tuple[str, ...]
    databases: Mapping[str, ListedDatabase]
    tags: frozenset[str]
    """Those that are in use."""


class ElementName(NamedTuple):
    kind: Kind
    database: str
    name: str
    """A column has its view's."""
    detail: str = ""
    """A data source's kind, or a column's name."""


class Rename(NamedTuple):
    old: ElementName
    new: ElementName


@dataclass(frozen=True, slots=True)
class Estate:
    address: Address
    rights: Rights
    visible: tuple[str, ...]
    """Every database that the account can see, read or not."""
    databases: tuple[Database, ...]
    """The requested databases that are visible, except those that a filter left out."""
    gaps: tuple[Gap, ...] = ()
    partial: bool = False
    """Whether this is an export that nobody declared complete. Nothing is deleted for being absent from it."""
    shows_literals: bool = False
    """Whether expressions keep their text literals. A literal that a function takes as a key is always hidden."""
    source: SourceCapabilities = SERVER_SOURCE
    policies: tuple[Policy, ...] = ()
    policies_complete: bool = False
    access: Access | None = None
    """A server is asked for this and for `tags` only on request."""
    tags: frozenset[str] | None = None
    """The tags that are defined. None if they could not be listed."""
    renames: tuple[Rename, ...] = ()
    """Those that an export states. A column's has the last name of its view."""
    listing: Listing | None = None
    """An export has none."""

    @property
    def has_skipped_views(self) -> bool:
        return any(database.skipped for database in self.databases)

    def is_closed(self, database: Database) -> bool:
        """Whether the account sees no view in the database, and lacks the right to know that there is none."""
        return not (database.has_views or self.rights.sees_all_of(database.name))
