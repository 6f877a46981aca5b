"""What the catalog holds, as values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bridge.mapping.linking import Candidate, ExternalLookup
from bridge.model.capabilities import Capabilities
from bridge.model.curation import Mark
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.estate import fold
from bridge.model.names import SERVER, AssetId
from bridge.planning.column_mapping import Edge
from bridge.planning.ownership import Past
from metamodel import Kind


class Schema:
    """The columns that a scan found in a table or a file."""

    def __init__(self, guids: Mapping[str, str], marks: Mapping[str, Sequence[Mark]] | None = None) -> None:
        self.guids = guids
        self.marks = marks
        """The labels and classifications of each column that has any. None if they were not all read."""
        self._spellings = {name.lower(): name for name in guids} | {name: name for name in guids}

    def spelled(self, name: str) -> str | None:
        """The column's name as the scan has it, or None if it has no such column."""
        return self._spellings.get(name) or self._spellings.get(name.lower())


@dataclass(frozen=True)
class Outside:
    """Other tools' assets that the bridge's assets link to, or should link to."""

    guids: Mapping[Candidate, str]
    names: Mapping[str, str]
    """Qualified names by guid."""
    unchecked: frozenset[Candidate]
    """The names that the catalog did not let the bridge look up."""
    schemas: Mapping[str, Schema] = field(default_factory=dict)
    """By guid, the columns of the sources for which the catalog has any."""
    unread_schemas: frozenset[str] = frozenset()
    """The guids of the sources whose columns the app could not read."""
    too_long: frozenset[Candidate] = frozenset()
    """The unchecked names that do not fit in a look-up's URL."""
    jobs: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For each dataset whose columns were asked for, the guids of the jobs that read or write it."""

    def first_of(self, candidates: Iterable[Candidate]) -> str | None:
        """Returns the guid of the first candidate that the catalog has."""
        return next(filter(None, map(self.guids.get, candidates)), None)

    def resolve(self, lookups: Sequence[ExternalLookup]) -> tuple[dict[ExternalLookup, str], bool]:
        """Returns the guid for each lookup that found an asset, and whether the catalog allowed all the others."""
        guids = {lookup: guid for lookup in lookups if (guid := self.first_of(lookup.candidates))}
        return guids, all(self.unchecked.isdisjoint(lookup.candidates) for lookup in lookups if lookup not in guids)

    def column_pairs(self, lookup: ExternalLookup, guid: str) -> list[tuple[str, str]]:
        """The lookup's pairs that hold for the asset that was found. None is from a column that it is known to lack."""
        if (schema := self.schemas.get(guid)) is None:
            return list(lookup.columns)
        pairs = (*lookup.columns, *lookup.possible)
        return [(spelling, view_column) for name, view_column in pairs if (spelling := schema.spelled(name))]

    def column_guid(self, dataset: str, name: str) -> str | None:
        schema = self.schemas.get(dataset)
        return schema.guids.get(schema.spelled(name) or "") if schema else None


class JobLineage(NamedTuple):
    """The column lineage of the jobs that lead to the views, or on from them."""

    edges: frozenset[Edge] = frozenset()
    mapped: frozenset[str] = frozenset()
    """The guids of the jobs that have column lineage."""
    tables: tuple[Outside, ...] = ()
    """The further datasets that those jobs read or write, with their columns' marks."""
    behind_unread_jobs: frozenset[str] = frozenset()
    """The names of the datasets that are linked to a job which the app may not read."""


@dataclass(frozen=True)
class Vocabulary:
    """What the catalog can do, and what it has for the rules' terms and managed attributes."""

    capabilities: Capabilities
    terms: Mapping[str, str | None] = field(default_factory=dict)
    """Each term's guid, by its name. The value is None if the term could not be looked up."""
    lengths: Mapping[str, int] = field(default_factory=dict)
    """The greatest length of each managed attribute."""


@dataclass(frozen=True)
class Existing:
    entities: tuple[Entity, ...]
    """The server, and everything in the requested databases."""
    neighbours: tuple[Entity, ...]
    """The bridge's assets in other databases that `entities` link to, or should link to. They are never written."""
    outside: Outside
    vocabulary: Vocabulary
    other_servers: Mapping[str, Mapping[str, Any]]
    """The attributes of other prefixes' server assets, by prefix. They are read only if this prefix is new."""
    collection: str | None
    """The id of the collection that the request names."""
    warnings: tuple[SyncWarning, ...] = ()
    collections_from_rules: Mapping[str, str] = field(default_factory=dict)
    """By a database's folded name, the id of the collection that the rules give it, or else `collectionForNew`."""
    collection_names: Mapping[str, str] = field(default_factory=dict)
    """Friendly names by id, if the run has listed the collections."""
    placements: Mapping[AssetId, str] = field(default_factory=dict)
    """By folded id, the collections in which missing assets belong, such as those of a database that was deleted."""
    root_collection: str | None = None
    """This and `lost_collections` are read only if an asset may need them."""
    lost_collections: frozenset[str] = frozenset()
    pasts: Mapping[str, Past] = field(default_factory=dict)
    """By qualified name, what the history shows of the entities of format 1."""
    jobs: JobLineage = field(default_factory=JobLineage)
    """It is read only where marks are followed."""
    settled: Mapping[Kind, int] = field(default_factory=dict)
    """The number of assets in settled views. The views and their processes are among `neighbours`."""

    @property
    def server(self) -> Entity | None:
        return next((entity for entity in self.entities if entity.id == SERVER), None)

    def collection_title(self, collection: str | None) -> str:
        """For messages."""
        name = self.collection_names.get(collection or "", collection)
        return f"{collection}" if name == collection else f'"{name}" ({collection})'

    def collection_for(self, database: str) -> str | None:
        """The collection that the rules give the database, or else the request."""
        return self.collections_from_rules.get(fold(database), self.collection)
