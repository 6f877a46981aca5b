"""Says what curation would be lost with an entity, and stops a deletion that would take curation unasked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from bridge.model.curation import Curation, Relation
from bridge.model.entity import Entity
from bridge.planning.aside import without_aside
from bridge.planning.change import Differ
from bridge.planning.ownership import curation_of, drawn_by_hand, has_made_link
from bridge.planning.survivors import parent_guid
from metamodel import LINEAGE_ENDS, PROCESS_ENDS, Kind, Metamodel


def owners_of(entity: Entity) -> set[str]:
    """The guids of the entities without which it cannot stay."""
    end = "views" if entity.id.kind is Kind.ASSOCIATION else "outputs" if entity.id.makes_column else ""
    return {*filter(None, [parent_guid(entity)]), *entity.links.get(end, ())}


def drawn_lineage(entities: Iterable[Entity]) -> dict[str, list[Relation]]:
    """By a dataset's guid, the links that stewards have drawn between it and the bridge's processes."""
    links = defaultdict(list)
    for process in (entity for entity in entities if entity.id.kind.is_process):
        for dataset_end, end in LINEAGE_ENDS.items():
            for guid in drawn_by_hand(process, end):
                link = Relation(PROCESS_ENDS[end], dataset_end, process.guid, target_name=process.qualified_name)
                links[guid].append(link)
    return dict(links)


def drawn_links(entities: Sequence[Entity]) -> dict[str, list[Relation]]:
    """By guid, the drawn links that `curation_of` cannot tell from the bridge's: lineage, and the metamodel's."""
    links = defaultdict(list, drawn_lineage(entities))
    by_guid = {entity.guid: entity for entity in entities if entity.id.kind is not Kind.COLUMN}
    processes = {entity.id: entity for entity in by_guid.values() if entity.id.kind is Kind.PROCESS}
    for entity in by_guid.values():
        kind = entity.id.kind
        process = processes.get(entity.id.process) if kind is Kind.VIEW else None
        for declared in kind.declared.links:
            for target in filter(None, map(by_guid.get, entity.links.get(declared.end, ()))):
                if not has_made_link(entity, declared.end, target.guid, without_aside(target.id), process):
                    type_name = Metamodel(entity.type_name.removesuffix(f"_{kind}")).relationship_name(declared)
                    for near, end, far in ((entity, declared.end, target), (target, declared.other_end, entity)):
                        links[near.guid].append(Relation(type_name, end, far.guid, target_name=far.qualified_name))
    return dict(links)


class AtRisk:
    def __init__(self, entities: Sequence[Entity], neighbours: Sequence[Entity], differ: Differ) -> None:
        self._entities, self._neighbours, self._differ = entities, neighbours, differ

    def curation(self, entity: Entity) -> Curation:
        """It includes the links that stewards drew to the entity, and old texts that may be theirs."""
        drawn = {link.mark: link for link in self._drawn_links.get(entity.guid, ())}
        return self._differ.curation_by_evidence(entity) | drawn

    def holds_curation(self, entity: Entity) -> bool:
        """Whether it has curation, or anything that would go with it has."""
        return bool(self.curation(entity)) or any(map(self.holds_curation, self._dependents.get(entity.guid, ())))

    @cached_property
    def _drawn_links(self) -> Mapping[str, list[Relation]]:
        return drawn_links((*self._entities, *self._neighbours))

    @cached_property
    def _dependents(self) -> Mapping[str, list[Entity]]:
        dependents = defaultdict(list)
        for entity in self._entities:
            for guid in owners_of(entity):
                dependents[guid].append(entity)
        return dependents


class LastCheck:
    """Spares an entity that someone has just curated, if nobody asked for that work to go. Its owners stay with it."""

    def __init__(self, watched: Iterable[Entity]) -> None:
        self._watched = {entity.guid: entity for entity in watched}
        self._owners_of_spared: set[str] = set()

    def __call__(self, current: Entity) -> str | None:
        """The writer deletes children first, so it asks about an entity before it asks about its owners."""
        if (planned := self._watched.get(current.guid)) is None:
            return None
        if current.guid in self._owners_of_spared:
            reason = "Someone curated a part of it during the run, so it is not deleted."
        elif any(curation_of(planned).get(mark) != value for mark, value in curation_of(current).items()):
            reason = "Someone curated it or drew lineage through it during the run, so it is not deleted."
        else:
            return None
        self._owners_of_spared |= owners_of(planned)
        return reason
