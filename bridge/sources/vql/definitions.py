"""What an export's statements have defined so far. Elements are kept by their folded names, and columns as spelled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from bridge.model.estate import (
    UNKNOWN,
    Association,
    DataSource,
    DataSourceRef,
    ElementName,
    Policy,
    Procedure,
    QueriedTable,
    Rename,
    Unknown,
    ViewRef,
    WebService,
    fold,
    numbered,
)
from bridge.model.location import Location
from bridge.sources.vql.grants import Grants
from bridge.sources.vql.queries import Pairing, Query
from bridge.sources.vql.types import Compound
from metamodel import Kind

Ref = TypeVar("Ref", ViewRef, DataSourceRef)


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


class Problem(NamedTuple):
    """A statement that affects the catalog, and could not be understood or cannot be trusted."""

    place: Place
    database: str | None
    element: str
    cause: str
    digest: str
    """A digest of the statement, which identifies the same problem in another export."""
    is_understood: bool = False

    def __str__(self) -> str:
        if self.is_understood:
            return f"{self.place}: {self.element} is not read, because {self.cause}."
        return f"{self.place}: {self.element} could not be understood, as {self.cause}."


class Written(NamedTuple):
    """A statement as it was written. It may hold secrets."""

    database: str
    text: str
    values: tuple[str | None, ...]
    """The value of each of its placeholders."""
    place: Place


@dataclass(slots=True)
class StatedColumn:
    name: str
    type: str | None = None
    nullable: bool = True
    description: str | None = None
    tags: set[str] = field(default_factory=set)
    wrapper_field: str | None = None
    """The column's name in the wrapper, if ALTER TABLE has renamed the column."""
    size: int | None = None
    """Its length or precision."""
    decimals: int | None = None


@dataclass(slots=True)
class ViewDefinition:
    ref: ViewRef
    kind: str
    place: Place
    plain_unions: Pairing
    """How a plain UNION pairs its columns."""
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
    procedures: tuple[ViewRef, ...] = ()
    wrapper: DataSourceRef | None = None
    renamed_columns: list[tuple[str, str]] = field(default_factory=list)
    load_query: str | None = None
    """The query that fills a remote table, until it has been read."""

    def column_named(self, name: str) -> StatedColumn | None:
        """An exact match wins. Case is ignored only if the view lists all its columns, and so has no hidden twin."""
        if name in self.columns or not self.lists_columns:
            return self.columns.get(name)
        return next((column for column in self.columns.values() if fold(column.name) == fold(name)), None)


class Wrapper(NamedTuple):
    datasource: DataSourceRef | None
    table: tuple[str | None, str | None, str | None] | Unknown
    """The catalog, schema and name of the table that the wrapper reads."""
    sql: str | None
    is_procedure: bool
    columns: Mapping[str, str]
    """The name of each column in the source, keyed by its name in the view, both as spelled and folded."""
    file: Location | None = None
    """The file that a custom wrapper's parameters name. It may be a path in its data source's file system."""

    def source_column(self, name: str) -> str | Unknown:
        return self.columns.get(name, self.columns.get(fold(name), UNKNOWN))

    def table_of(self, view: ViewDefinition) -> QueriedTable | None:
        """The table that the wrapper names, with the pairs of its columns and the view's."""
        if self.table is UNKNOWN or not self.table[2]:
            return None
        pairs = ((self.source_column(name), name) for name in view.columns)
        known = tuple((column, name) for column, name in pairs if column is not UNKNOWN)
        return QueriedTable(self.table[0], self.table[1], self.table[2], known)


def source_key(ref: DataSourceRef) -> DataSourceRef:
    """Returns the folded name under which a data source or a wrapper is kept."""
    return DataSourceRef(fold(ref.database), ref.kind, fold(ref.name))


class Creation(NamedTuple):
    """One file's CREATE of an element."""

    ref: ViewRef
    place: Place
    content: str = ""
    """A digest of the definition. It is empty if the statement was not understood."""


ElementKey = tuple[str, ViewRef | DataSourceRef]
"""An element's type in words, and the key under which it is kept."""


@dataclass
class Definitions:
    twins: Mapping[ViewRef, str] = field(default_factory=dict)
    """The numbered name of each case twin, keyed by its folded database and its name as spelled."""
    spellings: dict[tuple[str, ViewRef], set[str]] = field(default_factory=dict)
    """The names under which elements were created, keyed by their type and their folded name."""
    creations: dict[ElementKey, dict[str, Creation]] = field(default_factory=dict)
    """For each element, its last CREATE in each file."""
    drops: dict[ElementKey, dict[str, Place]] = field(default_factory=dict)
    """For each element, its DROP in each file that does not create it again."""
    modifiers: dict[str, dict[tuple[Kind, str], str]] = field(default_factory=dict)
    """By folded database, who last modified each element."""
    wiped: dict[ElementKey, Place] = field(default_factory=dict)
    """The elements that a DROP DATABASE in another file removed."""
    databases: dict[str, tuple[str, str | Unknown | None]] = field(default_factory=dict)
    """The name and description of each database that is created or that holds an element."""
    datasources: dict[DataSourceRef, DataSource] = field(default_factory=dict)
    file_systems: dict[DataSourceRef, Location | None] = field(default_factory=dict)
    """The store that each custom data source's parameters name."""
    wrappers: dict[DataSourceRef, Wrapper] = field(default_factory=dict)
    compounds: dict[tuple[str, str], Compound] = field(default_factory=dict)
    views: dict[ViewRef, ViewDefinition] = field(default_factory=dict)
    associations: dict[ViewRef, Association] = field(default_factory=dict)
    services: dict[ViewRef, WebService] = field(default_factory=dict)
    procedures: dict[ViewRef, Procedure] = field(default_factory=dict)
    policies: dict[ViewRef, Policy] = field(default_factory=dict)
    """A policy belongs to no database, so that part of its key is empty."""
    unread_nouns: set[str] = field(default_factory=set)
    """The kinds among these three of which a statement was not understood."""
    assignments: dict[ViewRef, set[tuple[str | None, str]]] = field(default_factory=dict)
    """The (column, tag) pairs that ADD_TO gives each view. In a folder export, they can come before the view."""
    renamed: dict[ViewRef, ViewRef] = field(default_factory=dict)
    renames: list[Rename] = field(default_factory=list)
    """Of every kind of element but columns."""
    tagged: dict[str, set[ViewRef]] = field(default_factory=dict)
    """For each tag, the views that the current file has given it, on themselves or on a column."""
    folders: dict[str, set[str]] = field(default_factory=dict)
    """The folders that the current file has created, keyed by database."""
    all_folders: dict[str, set[str]] = field(default_factory=dict)
    """The same for the files that came before it."""
    tags: set[str] = field(default_factory=set)
    """The tags that are created."""
    grants: Grants = field(default_factory=Grants)
    grant_problems: list[Problem] = field(default_factory=list)
    """The statements on grants that were not understood. They do not affect the catalog."""
    cascaded: dict[ElementKey, Place] = field(default_factory=dict)
    """The elements that were dropped with CASCADE, which also drops all that is built on them."""
    unterminated: list[Place] = field(default_factory=list)
    """The statements that end their file without a semicolon."""
    written: list[Written] | None = None
    """Every statement, if they are to be kept."""
    problems: list[Problem] = field(default_factory=list)
    uncertain_databases: set[str | None] = field(default_factory=set)
    """The databases in which a statement was not understood, so they may hold more elements. None means all."""
    assumed: dict[str, Place] = field(default_factory=dict)
    """The databases that the bridge had to guess, because no CONNECT DATABASE came before a statement."""

    def note_database(self, name: str) -> None:
        self.databases.setdefault(fold(name), (name, UNKNOWN))

    def elements(self, noun: str) -> dict[Any, Any]:
        by_noun: dict[str, dict[Any, Any]] = {
            "view": self.views,
            "data source": self.datasources,
            "wrapper": self.wrappers,
            "association": self.associations,
            "type": self.compounds,
            "web service": self.services,
            "procedure": self.procedures,
            "policy": self.policies,
        }
        return by_noun[noun]

    def note_creation(self, noun: str, key: ViewRef | DataSourceRef, creation: Creation) -> None:
        self.creations.setdefault((noun, key), {})[creation.place.file] = creation
        self.drops.get((noun, key), {}).pop(creation.place.file, None)
        self.note_spelling(noun, creation.ref)

    def note_drop(self, noun: str, key: ViewRef | DataSourceRef, place: Place, *, cascades: bool = False) -> None:
        self.drops.setdefault((noun, key), {})[place.file] = place
        if cascades:
            self.cascaded[noun, key] = place

    def note_rename(self, noun: str, old: ViewRef | DataSourceRef, new: ViewRef | DataSourceRef) -> None:
        """The files that created the element now define it under its new name."""
        self.renames.append(Rename(_element_name(noun, old), _element_name(noun, new)))
        if creations := self.creations.get((noun, old)):
            self.creations.setdefault((noun, new), dict(creations))

    def note_spelling(self, noun: str, ref: ViewRef) -> None:
        self.spellings.setdefault((noun, ref.folded), set()).add(ref.name)

    def case_twins(self) -> dict[ViewRef, str]:
        """Returns the value for `twins` that keeps apart the elements which were created so far."""
        groups: dict[ViewRef, set[str]] = {}
        for (_, key), names in self.spellings.items():
            if len(names) > 1:
                groups.setdefault(key, set()).update(names)
        return {
            ViewRef(key.database, name): numbered(name, number)
            for key, names in groups.items()
            for number, name in enumerate(sorted(names, key=lambda name: (name != key.name, name)), start=1)
        }

    def named(self, ref: Ref) -> Ref:
        """Returns the reference with its number, if it names a case twin."""
        name = self.twins.get(ViewRef(fold(ref.database), ref.name)) if self.twins else None
        return ref._replace(name=name) if name else ref

    def drop_database(self, name: str, place: Place) -> None:
        # An export drops each database before creating it. That DROP must not remove tags that an earlier file
        # assigned.
        if not self.databases.pop(fold(name), None):
            return
        self.folders.pop(fold(name), None)
        for noun in ("view", "data source", "association"):
            for key in (key for key in self.elements(noun) if key.database == fold(name)):
                if place.file not in self.creations.get((noun, key), [place.file]):
                    self.wiped[noun, key] = place
        collections: list[dict[Any, Any]] = [
            self.views,
            self.associations,
            self.datasources,
            self.wrappers,
            self.services,
            self.procedures,
            self.assignments,
        ]
        for elements in collections:
            for key in [key for key in elements if key.database == fold(name)]:
                del elements[key]

    def current(self, ref: ViewRef) -> ViewRef:
        """Returns the view's folded name after any renames."""
        key = self.named(ref).folded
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


def _element_name(noun: str, ref: ViewRef | DataSourceRef) -> ElementName:
    kind = next(kind for kind in Kind if kind.noun == noun)
    return ElementName(kind, ref.database, ref.name, ref.kind if isinstance(ref, DataSourceRef) else "")
