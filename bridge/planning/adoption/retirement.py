"""Plans the deletion of the old assets whose twins have all their curation."""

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

_UNCARRIED, _HOLDS = "not all of its curation is on its twin", "it holds an asset that stays"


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
        return _HOLDS if contents_of(current) else None

    going = {pair.old.entity.guid: pair.old for pair in matching.pairs if not pair.in_place}
    uncarried = {guid for guid, old in going.items() if not is_carried(old.entity)}
    staying = [*matching.unmatched, *(old for old, _ in matching.ambiguous), *(going[guid] for guid in uncarried)]
    contents = {guid: contents_of(old.entity) for guid, old in going.items()}
    guids: dict[AssetId | None, str] = {old.element.folded: guid for guid, old in going.items()}

    # An asset waits for all that it holds, by a link or by name. If one of those stays, its turn never comes.
    order = TopologicalSorter(contents)
    for old in (*going.values(), *staying):
        element, guid = old.element.folded, old.entity.guid
        parent = guids.get(element.parent) or guids.get(AssetId(Kind.DATABASE, element.database))
        # By the manual's types, a column may contain its view. Then the view must go first.
        is_inverted = guid in going and guid not in uncarried and parent in contents[guid]
        if parent and parent != guid and element.kind is not Kind.PROCESS and not is_inverted:
            order.add(parent, guid)
    with suppress(CycleError):  # The sorter still gives all that lies outside the cycles.
        order.prepare()
    waves: list[tuple[Entity, ...]] = []
    while ready := [guid for guid in order.get_ready() if guid in going and guid not in uncarried]:
        waves += children_first(going.pop(guid).entity for guid in ready)
        order.done(*ready)
    kept = [(old, _UNCARRIED if guid in uncarried else _HOLDS) for guid, old in going.items()]
    return RetirementPlan(
        differ=differ,
        deletion_waves=tuple(waves),
        reason_to_spare=reason_to_spare,
        is_curated=lambda _: False,
        kept=kept,
    )
