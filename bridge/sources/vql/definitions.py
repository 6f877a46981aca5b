"""What an export's statements have defined so far. Elements are kept by their folded names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bridge.model.estate import UNKNOWN, Association, DataSource, DataSourceRef, Unknown, ViewRef, fold
from bridge.sources.vql.queries import Query
from bridge.sources.vql.types import Compound


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


class Problem(NamedTuple):
    """A statement that affects the catalog and could not be understood."""

    place: Place
    database: str | None
    element: str
    cause: str
    digest: str
    """A digest of the statement, which identifies the same problem in another export."""

    def __str__(self) -> str:
        return f"{self.place}: {self.element} could not be understood, as {self.cause}."


@dataclass(slots=True)
class StatedColumn:
    name: str
    type: str | None = None
    nullable: bool = True
    description: str | None = None
    tags: set[str] = field(default_factory=set)
    wrapper_field: str | None = None
    """The column's name in the wrapper, if ALTER TABLE has renamed the column."""


@dataclass(slots=True)
class ViewDefinition:
    ref: ViewRef
    kind: str
    place: Place
    unions_by_name: bool
    """Whether a plain UNION pairs columns by name, as it did before Denodo 8."""
    folder: str = "/"
    description: str | None = None
    tags: set[str] = field(default_factory=set)
    primary_key: frozenset[str] | None = None
    columns: dict[str, StatedColumn] = field(default_factory=dict)
    lists_columns: bool = False
    """Whether `columns` lists every column. Otherwise it only adds details to some of the query's columns."""
    parameters: tuple[StatedColumn, ...] = ()
    query: Query | Unknown | None = None
    digest: str = ""
    inputs: tuple[ViewRef, ...] = ()
    wrapper: DataSourceRef | None = None


class Wrapper(NamedTuple):
    datasource: DataSourceRef | None
    table: tuple[str | None, str | None, str | None] | Unknown
    """The catalog, schema and name of the table that the wrapper reads."""
    sql: str | None
    is_procedure: bool
    columns: Mapping[str, str]
    """The name of each column in the source, keyed by its folded name in the view."""


def source_key(ref: DataSourceRef) -> DataSourceRef:
    """Returns the folded name under which a data source or a wrapper is kept."""
    return DataSourceRef(fold(ref.database), ref.kind, fold(ref.name))


@dataclass
class Cascaded:
    """The elements that were dropped with CASCADE, which also drops all that is built on them."""

    views: set[ViewRef] = field(default_factory=set)
    wrappers: set[DataSourceRef] = field(default_factory=set)
    datasources: set[DataSourceRef] = field(default_factory=set)


@dataclass
class Definitions:
    databases: dict[str, tuple[str, str | Unknown | None]] = field(default_factory=dict)
    """The name and description of each database that is created or that holds an element."""
    datasources: dict[DataSourceRef, DataSource] = field(default_factory=dict)
    wrappers: dict[DataSourceRef, Wrapper] = field(default_factory=dict)
    compounds: dict[tuple[str, str], Compound] = field(default_factory=dict)
    views: dict[ViewRef, ViewDefinition] = field(default_factory=dict)
    associations: dict[ViewRef, Association] = field(default_factory=dict)
    assignments: dict[ViewRef, set[tuple[str | None, str]]] = field(default_factory=dict)
    """The (column, tag) pairs that ADD_TO gives each view. In a folder export, they can come before the view."""
    renamed: dict[ViewRef, ViewRef] = field(default_factory=dict)
    tagged: dict[str, set[ViewRef]] = field(default_factory=dict)
    """For each tag, the views that have had it, on themselves or on a column."""
    folders: dict[str, set[str]] = field(default_factory=dict)
    """The folders that the current file has created, keyed by database."""
    cascaded: Cascaded = field(default_factory=Cascaded)
    problems: list[Problem] = field(default_factory=list)
    uncertain_databases: set[str | None] = field(default_factory=set)
    """The databases in which a statement was not understood, so they may hold more elements. None means all."""
    assumed: dict[str, Place] = field(default_factory=dict)
    """The databases that the bridge had to guess, because no CONNECT DATABASE came before a statement."""

    def note_database(self, name: str) -> None:
        self.databases.setdefault(fold(name), (name, UNKNOWN))

    def drop_database(self, name: str) -> None:
        # An export drops each database before creating it. That DROP must not remove tags that an earlier file
        # assigned.
        if not self.databases.pop(fold(name), None):
            return
        self.folders.pop(fold(name), None)
        collections: list[dict[Any, Any]] = [
            self.views,
            self.associations,
            self.datasources,
            self.wrappers,
            self.assignments,
        ]
        for elements in collections:
            for key in [key for key in elements if key.database == fold(name)]:
                del elements[key]

    def current(self, ref: ViewRef) -> ViewRef:
        """Returns the view's folded name after any renames."""
        key = ref.folded
        for _ in range(100):
            if key in self.views or key not in self.renamed:
                break
            key = self.renamed[key]
        return key

    def spelled(self, ref: ViewRef) -> ViewRef:
        """Returns the name as the view's definition spells it, or as given if the export lacks the view."""
        key = self.current(ref)
        name = self.views[key].ref.name if key in self.views else ref.name
        return ViewRef(self.databases.get(key.database, ref)[0], name)
