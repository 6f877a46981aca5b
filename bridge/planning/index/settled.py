"""Finds the views that need no plan, because all that it would be made from is as it was when it was last empty.

Both sides are still read in full, so a steward's edit unsettles a view just as a change in Denodo does.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import replace

from bridge.mapping.desired import Desired
from bridge.mapping.flows import Flow
from bridge.model.asset import PENDING_RENAMES
from bridge.model.digests import digest_of, plain
from bridge.model.entity import Entity
from bridge.model.estate import ViewRef, fold
from bridge.model.index import Index, ViewEntry, node_of
from bridge.model.names import AssetId
from bridge.planning.aside import is_aside
from bridge.planning.existing import Existing, Outside
from bridge.planning.index.dependents import dataset_node, out_of_date, with_dependents
from metamodel import PROCESS_ENDS, Kind

_Families = Mapping[ViewRef, Sequence[Entity]]
"""Each view's own entity and its processes."""


def view_digests(desired: Desired, existing: Existing, entity_digests: Mapping[str, str]) -> dict[ViewRef, str]:
    """Returns a digest for each view whose plan depends on nothing but what the digest covers, and its inputs."""
    estate, outside, families = desired.estate, existing.outside, _families(existing)
    job_marks = sorted(_dataset_digest(table, guid) for table in existing.jobs.tables for guid in table.names)
    shared = digest_of(
        (estate.rights, estate.source, estate.partial, plain(existing.vocabulary)),
        (existing.jobs.edges, existing.jobs.behind_unread_jobs, job_marks),
    )
    homes = {entity.id.database: entity.collection for entity in existing.entities if entity.id.kind is Kind.DATABASE}
    wanted = {*(flow.id for flow in desired.all_flows), *(asset.id for asset in desired.assets)}
    orphans = {
        entity.guid
        for entity in existing.entities
        if entity.id.kind not in (Kind.COLUMN, Kind.PROCESS) and entity.id not in wanted
    }
    databases = {database.name for database in estate.databases}
    whole = {database.name for database in estate.databases if not database.skipped}
    digests = {}
    for flow in (flow for flow in desired.all_flows if flow.id.database in whole):
        ref = ViewRef(flow.id.database, flow.id.name)
        family = families.get(ref, ())
        linked = [guid for entity in family for end in _outward_ends(entity) for guid in entity.links.get(end, ())]
        # The marks on another database's columns can change without this sync noticing.
        has_unread_input = desired.rules.propagation.is_on and not databases.issuperset(
            view.database for view in flow.view.inputs
        )
        if (
            family
            and all(each.guid in entity_digests for each in family)
            and orphans.isdisjoint(linked)
            and not has_unread_input
        ):
            digests[ref] = digest_of(
                (shared, homes.get(ref.database), flow.view),
                _surroundings(flow, outside, wanted),
                sorted(entity_digests[entity.guid] for entity in family),
                sorted(_dataset_digest(outside, guid) for guid in linked if guid in outside.names),
            )
    return digests


def _outward_ends(entity: Entity) -> Collection[str]:
    return PROCESS_ENDS if entity.id.kind is Kind.PROCESS else ("datasource", "dependencies")


def _families(existing: Existing) -> _Families:
    families = defaultdict(list)
    for entity in existing.entities:
        if entity.id.kind in (Kind.VIEW, Kind.PROCESS):
            families[ViewRef(entity.id.database, entity.id.name)].append(entity)
    return families


def _surroundings(flow: Flow, outside: Outside, wanted: Set[AssetId]) -> object:
    lookups = [
        (outside.first_of(lookup.candidates), outside.unchecked.isdisjoint(lookup.candidates))
        for lookup in (*flow.sources, *flow.consumers, *flow.written)
    ]
    procedures = [procedure in wanted for procedure in flow.procedures]
    return lookups, procedures, list(flow.services.items()), flow.service_databases, flow.unplaced_consumers


def _dataset_digest(outside: Outside, guid: str) -> str:
    schema = outside.schemas.get(guid)
    columns = schema and (schema.guids, schema.marks)
    return digest_of(guid, outside.names[guid], guid in outside.unread_schemas, columns)


def settled_views(
    desired: Desired, existing: Existing, digests: Mapping[ViewRef, str], index: Index, known: Set[ViewRef]
) -> set[ViewRef]:
    """Returns those of the views that are settled. The catalog's JSON for each in `known` is as the index has it."""
    is_renaming = any(PENDING_RENAMES in entity.attributes or is_aside(entity.id) for entity in existing.entities)
    if is_renaming or desired.estate.renames:
        return set()

    def entry_of(view: ViewRef) -> ViewEntry:
        database = index.get(fold(view.database))
        return database.views.get(view.name, ViewEntry()) if database else ViewEntry()

    present = {ViewRef(flow.id.database, flow.id.name) for flow in desired.all_flows} | _families(existing).keys()
    changed = {node_of(*view) for view in present if digests.get(view) != entry_of(view).digest}
    affected = with_dependents(changed | out_of_date(index), index, _new_edges(desired, existing))
    return {view for view in known if node_of(*view) not in affected}


def _new_edges(desired: Desired, existing: Existing) -> Iterator[tuple[str, str]]:
    for source, sink in {(edge.source, edge.sink) for edge in existing.jobs.edges}:
        yield dataset_node(desired.prefix, source), dataset_node(desired.prefix, sink)


def without_settled(existing: Existing, desired: Desired) -> Existing:
    """Makes neighbours of the settled views and their processes, so that the plan can link to them."""
    if not desired.settled:
        return existing
    settled = [entity for entity in existing.entities if desired.leaves_out(entity.id)]
    counts = Counter(entity.id.kind for entity in settled)
    counts[Kind.COLUMN] = sum(len(flow.view.columns) for flow in desired.all_flows if desired.leaves_out(flow.id))
    return replace(
        existing,
        entities=tuple(entity for entity in existing.entities if not desired.leaves_out(entity.id)),
        neighbours=(*existing.neighbours, *settled),
        settled=counts,
    )
