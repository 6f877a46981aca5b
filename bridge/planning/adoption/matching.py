"""Pairs old assets with their twins."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.mapping.desired import Desired
from bridge.model.adoption import Adopted, OldAsset, OldKey
from bridge.model.estate import fold
from bridge.model.names import AssetId, parse
from metamodel import Kind, Metamodel


class Pair(NamedTuple):
    old: OldAsset
    twin: AssetId
    in_place: bool
    """Whether the old entity becomes the twin. Otherwise its curation is copied."""
    denodos_text: str | None
    """The element's description in Denodo."""


@dataclass
class Matching:
    pairs: list[Pair] = field(default_factory=list)
    ambiguous: list[tuple[OldAsset, str]] = field(default_factory=list)
    """Each with the reason."""
    unmatched: list[OldAsset] = field(default_factory=list)


def match_twins(
    old_assets: Sequence[OldAsset],
    desired: Desired,
    journal: Mapping[OldKey, Adopted],
    metamodel: Metamodel | None,
    can_take_over: Mapping[str, bool],
) -> Matching:
    """`old_assets` has parents first. `metamodel` is None if the catalog's types clash with the bridge's.

    `can_take_over` says by folded name whether a database can be adopted in place.
    """
    texts = {asset.id: asset.attributes.get("description") for asset in desired.assets}
    twins = _Twins([*texts, *(flow.id.process for flow in desired.flows if flow.inputs.targets)])
    claimants: dict[str, set[OldKey]] = defaultdict(set)
    for entry in journal.values():
        claimants[entry.twin].add(entry.key)
    for old in old_assets:
        for twin in twins.of(old.element):
            claimants[twin.qualified(desired.prefix)].add(old.key)

    matching, in_doubt, taken_over = Matching(), set[AssetId](), set[AssetId | None]()
    for old in old_assets:
        candidates = twins.of(old.element)
        if not candidates:
            matching.unmatched.append(old)
            continue
        twin, earlier = candidates[0], journal.get(old.key)
        rivals = sorted(name for _, name in claimants[twin.qualified(desired.prefix)] - {old.key})
        if not earlier and (reason := _ambiguity(candidates, rivals, in_doubt)):
            matching.ambiguous.append((old, reason))
            in_doubt.add(twin)
            continue
        if earlier:
            # A sync that came before a takeover was finished has made twins for the rest.
            is_waiting = earlier.twin != old.name == old.entity.qualified_name
            in_place = earlier.original is not None and (can_take_over[fold(twin.database)] or not is_waiting)
        else:
            has_our_type = metamodel is not None and metamodel.type_name(twin.kind) == old.entity.type_name
            follows_its_view = twin.kind.parent is not Kind.VIEW or twin.parent in taken_over
            # A sync takes an asset with one of the bridge's names for its own, so retiring it would delete the twin.
            has_our_name = parse(desired.prefix, twin.kind, old.name) is not None
            is_free = can_take_over[fold(twin.database)] and follows_its_view and not rivals
            in_place = has_our_type and (has_our_name or is_free)
        if in_place:
            taken_over.add(twin)
        text = texts.get(twin)
        matching.pairs.append(Pair(old, twin, in_place, text if isinstance(text, str) else None))
    return matching


def _ambiguity(candidates: Sequence[AssetId], rivals: Sequence[str], in_doubt: set[AssetId]) -> str | None:
    twin = candidates[0]
    if len(candidates) > 1:
        return f"Denodo has {len(candidates)} elements of that name"
    if rivals and twin.kind is not Kind.PROCESS:  # A view may have one old process for each input.
        return f"{rivals[0]} stands for the same element"
    for ancestor in (twin.parent, AssetId(Kind.DATABASE, twin.database)):
        if ancestor and ancestor in in_doubt:
            return f"its {ancestor.kind.noun} is ambiguous"
    return None


class _Twins:
    def __init__(self, ids: Iterable[AssetId]) -> None:
        self._by_folded_element: dict[AssetId, list[AssetId]] = defaultdict(list)
        for twin in ids:
            self._by_folded_element[_in_lower_case(_as_element(twin))].append(twin)

    def of(self, element: AssetId) -> list[AssetId]:
        """The twins whose names have the same case, if there are any. Otherwise those in any case."""
        twins = self._by_folded_element.get(_in_lower_case(element), [])
        return [twin for twin in twins if _as_element(twin) == element] or twins


def _in_lower_case(element: AssetId) -> AssetId:
    """Unlike a folded id, this leaves out a case twin's number, which Denodo's bridge does not know."""
    return AssetId(element.kind, *(part.lower() for part in element[1:]))


def _as_element(twin: AssetId) -> AssetId:
    """Denodo's bridge records no kind for a data source."""
    return twin._replace(detail="") if twin.kind is Kind.DATASOURCE else twin
