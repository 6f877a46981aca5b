"""Reads jobs' processes, and the datasets around them."""

from collections.abc import Collection, Iterable, Mapping
from itertools import count

from bridge.catalog.entities import Detail, Entities
from bridge.catalog.outside import find_outside
from bridge.catalog.schemas import linked_jobs, with_schemas
from bridge.mapping.jobs import overflow_id
from bridge.mapping.linking import Candidate, ExternalLookup
from bridge.model.asset import MAX_VALUE_BYTES
from bridge.model.entity import Entity
from bridge.model.jobs import Dataset
from bridge.model.names import AssetId
from bridge.planning.column_mapping import MAPPING, Edge, read_mapping
from bridge.planning.existing import JobLineage, Outside
from bridge.planning.jobs import Datasets
from metamodel import PROCESS_ENDS


def read_processes(entities: Entities, ids: Iterable[AssetId]) -> dict[AssetId, Entity]:
    """Also reads their overflows. Only a process with a large mapping can have one."""
    found = {entity.id: entity for entity in entities.by_name(ids, Detail.FULL)}
    large = [id_ for id_, each in found.items() if len(each.attributes.get(MAPPING, "").encode()) > MAX_VALUE_BYTES / 4]
    for number in count(2):
        if not large:
            break
        overflows = entities.by_name([overflow_id(id_, number) for id_ in large], Detail.FULL)
        found |= {entity.id: entity for entity in overflows}
        large = [id_ for id_ in large if overflow_id(id_, number) in found]
    return found


def read_datasets(
    entities: Entities, lookups: Mapping[Dataset, ExternalLookup], processes: Iterable[Entity]
) -> Datasets:
    guids = {guid for process in processes for end in PROCESS_ENDS for guid in process.links.get(end, ())}
    linked = entities.by_guid(sorted(guids), Detail.BARE, forbidden=set())
    names = {entity.guid: Candidate(entity.type_name, entity.qualified_name) for entity in linked}
    outside = find_outside(entities, lookups.values(), names)
    found = {guid for lookup in lookups.values() if (guid := outside.first_of(lookup.candidates))}
    return Datasets(lookups, with_schemas(entities, outside, found, with_marks=False))


def read_job_lineage(entities: Entities, views: Collection[Entity], outside: Outside) -> JobLineage:
    """Follows jobs both ways, from these views and from the tables in `outside`, as far as they lead."""
    links = {view.guid: linked_jobs(entities, view) for view in views} | dict(outside.jobs)
    names = {view.guid: view.qualified_name for view in views} | dict(outside.names)
    edges, mapped, seen, unread = set[Edge](), set[str](), set[str](), set[str]()
    known, tables = set(links), []
    while new := {job for jobs in links.values() for job in jobs} - seen:
        seen |= new
        forbidden: set[str] = set()
        jobs = list(entities.by_guid(sorted(new), Detail.LEAN, forbidden=forbidden))
        unread |= {names[guid] for guid, linked in links.items() if not forbidden.isdisjoint(linked)}
        mappings = {job.guid: read_mapping(job.attributes.get(MAPPING)) for job in jobs}
        edges.update(*mappings.values())
        mapped |= {guid for guid, mapping in mappings.items() if mapping}
        ends = {guid for job in jobs if mappings[job.guid] for end in PROCESS_ENDS for guid in job.links.get(end, ())}
        further = entities.by_guid(sorted(ends - known), Detail.BARE, forbidden=set())
        further_names = {entity.guid: entity.qualified_name for entity in further}
        tables.append(
            with_schemas(entities, Outside({}, further_names, frozenset()), set(further_names), with_marks=True)
        )
        known, names = known | ends, names | further_names
        links = dict(tables[-1].jobs)
    return JobLineage(frozenset(edges), frozenset(mapped), tuple(tables), frozenset(unread))
