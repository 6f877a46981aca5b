"""Plans the deletion of the old assets whose twins have all their curation."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from bridge.model.adoption import OLD_TYPES, OldAsset
from bridge.model.entity import Entity, RelationshipType
from bridge.model.names import AssetId
from bridge.planning.adoption.matching import Matching
from bridge.planning.change import Differ
from bridge.planning.plan import Plan, children_first
from metamodel import Kind


@dataclass(frozen=True, kw_only=True)
class RetirementPlan(Plan):
    kept: list[tuple[OldAsset, str]]
    """The matched assets that stay, each with the reason."""


def plan_retirement(
    matching: Matching,
    is_carried: Callable[[Entity], bool],
    relationship_types: Mapping[str, RelationshipType],
    differ: Differ,
) -> RetirementPlan:
    def contents_of(entity: Entity) -> set[str]:
        """What a catalog may delete along with the entity, or refuse to leave behind."""
        links = (
            (link, relationship_types[link.type_name])
            for link in entity.relations
            if link.end not in ("inputs", "outputs")
        )
        return {
            str(link.target)
            for link, definition in links
            if definition.container_end == link.end and (definition.is_composition or link.target_type in OLD_TYPES)
        }

    def reason_to_spare(current: Entity) -> str | None:
        if any(link.type_name not in relationship_types for link in current.relations) or not is_carried(current):
            return "it was changed during the run"
        return "it holds an asset that stays" if contents_of(current) else None

    going = {pair.old.entity.guid: pair.old for pair in matching.pairs if not pair.in_place}
    contents = {guid: contents_of(old.entity) for guid, old in going.items()}
    reasons = {
        guid: "not all of its curation is on its twin" for guid, old in going.items() if not is_carried(old.entity)
    }
    staying = [*matching.unmatched, *(old for old, _ in matching.ambiguous), *map(going.__getitem__, reasons)]
    reasons = dict.fromkeys(_holders(going, contents, staying), "it holds an asset that stays") | reasons

    order = TopologicalSorter({guid: contents[guid] for guid in going if guid not in reasons})
    with suppress(CycleError):  # The sorter still gives all that lies outside the cycles.
        order.prepare()
    waves: list[tuple[Entity, ...]] = []
    while ready := order.get_ready():
        waves += children_first(going[guid].entity for guid in ready)
        order.done(*ready)
    planned = {entity.guid for wave in waves for entity in wave}
    kept = [
        (old, reasons.get(guid, "it and another hold each other")) for guid, old in going.items() if guid not in planned
    ]
    return RetirementPlan(
        differ=differ,
        deletion_waves=tuple(waves),
        reason_to_spare=reason_to_spare,
        is_curated=lambda _: False,
        kept=kept,
    )


def _holders(going: Mapping[str, OldAsset], contents: Mapping[str, set[str]], staying: list[OldAsset]) -> set[str]:
    """The guids of the assets that hold one that stays, by a link or by name, however indirectly."""
    holders_of: dict[str | AssetId | None, list[str]] = defaultdict(list)
    for guid, old in going.items():
        holders_of[old.element.folded].append(guid)
        for held in contents[guid]:
            holders_of[held].append(guid)
    holders = {guid for guid in going if not contents[guid] <= going.keys()}
    pending = [*staying, *map(going.__getitem__, holders)]
    while pending:
        old = pending.pop()
        element = old.element.folded
        ancestors = () if element.kind is Kind.PROCESS else (element.parent, AssetId(Kind.DATABASE, element.database))
        for key in (old.entity.guid, *ancestors):
            new = set(holders_of.pop(key, ())) - holders
            holders |= new
            pending += map(going.__getitem__, new)
    return holders
