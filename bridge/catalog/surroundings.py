"""Reads what the catalog has now of all that archived entities mention."""

from collections.abc import Iterable, Mapping, Sequence

from bridge.catalog.collections import list_collections, lost_collections
from bridge.catalog.entities import Detail, Entities
from bridge.catalog.types import undefined_marks
from bridge.model.entity import Deleted, Entity, Receipt
from bridge.planning.existing import Vocabulary
from bridge.planning.ownership import identify
from bridge.planning.restore import Surroundings
from bridge.planning.survivors import Survivors
from metamodel import LINEAGE_ENDS, Kind


def read_surroundings(
    entities: Entities,
    archived: Sequence[Entity],
    restored_before: Sequence[Entity],
    deleted: Mapping[str, Deleted],
    receipts: Mapping[str, Receipt],
) -> Surroundings:
    return Surroundings(
        survivors=read_survivors(entities, [*archived, *restored_before], deleted),
        vocabulary=Vocabulary(entities.http.capabilities),
        relationship_types=entities.relationship_types(entity for entity in archived if not entity.id.is_ours),
        undefined=undefined_marks(entities.http, {mark for entity in archived for mark in entity.marks}),
        lost_collections=lost_collections(list_collections(entities.http), (entity.collection for entity in archived)),
        # If the bridge has deleted a restored entity again, its later copy has the newer curation.
        receipts={
            guid: Receipt(None, owed) if new in deleted else Receipt(new, owed)
            for guid, (new, owed) in receipts.items()
        },
    )


def read_survivors(entities: Entities, archived: Sequence[Entity], deleted: Mapping[str, Deleted]) -> Survivors:
    """`deleted` has every guid in the archive."""
    types = {str(link.target): link.target_type for entity in archived for link in entity.relations}
    types |= {entity.guid: entity.type_name for entity in archived}
    ids = {
        guid: identify(entities.metamodel, entities.prefix, type_name, deleted[guid].name)
        for guid, type_name in types.items()
        if guid in deleted and type_name
    }
    survivors = Survivors(archived, ids)
    # One deleted guid can fail a whole read, so what is known to be deleted is looked up by name alone.
    survivors.add(
        entities.readable(guid for guid in types if not (guid in deleted and deleted[guid].is_confirmed)).values()
    )
    # Columns are found through their view instead, to save look-ups.
    columns = {entity.id for entity in archived if entity.id.is_ours and entity.id.kind is Kind.COLUMN}
    names = {asset_id for guid, asset_id in ids.items() if guid not in survivors.by_guid} - columns
    names |= {parent for entity in archived if (parent := entity.id.parent) and not survivors.named(parent)} - columns
    survivors.add(entities.by_name(names, Detail.FULL))
    for kind in Kind:
        missing = [entity for entity in archived if entity.id.kind is kind and not survivors.successor(entity.guid)]
        survivors.add(_among_siblings(entities, survivors, kind, missing))
    return survivors


def _among_siblings(
    entities: Entities, survivors: Survivors, kind: Kind, missing: Sequence[Entity]
) -> Iterable[Entity]:
    """This also finds an asset that has come back in another case, or under a parent that was renamed."""
    ends = [kind.parent_link.other_end] if kind.parent_link else LINEAGE_ENDS
    parents = {parent.guid: parent for entity in missing if (parent := survivors.named(survivors.parent_id(entity)))}
    siblings = {guid for parent in parents.values() for end in ends for guid in parent.links.get(end, ())}
    wanted = {asset_id.folded for entity in missing if (asset_id := survivors.current_id(entity.guid))}
    found = entities.by_guid(sorted(siblings - survivors.by_guid.keys()), Detail.BARE, forbidden=set())
    return entities.current([sibling.guid for sibling in found if sibling.id.folded in wanted]).values()
