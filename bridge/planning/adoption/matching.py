"""Pairs old assets with their twins: the bridge's assets for the same Denodo elements."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.catalog.old_assets import Old
from bridge.mapping.desired import Desired
from bridge.model.estate import fold
from bridge.model.names import AssetId, parse
from bridge.state.journal import Adopted
from metamodel import Kind, Metamodel


class Match(NamedTuple):
    old: Old
    twin: AssetId
    in_place: bool
    denodos_text: str | None
    """The element's description in Denodo."""


@dataclass
class Matching:
    matched: list[Match] = field(default_factory=list)
    ambiguous: list[tuple[Old, str]] = field(default_factory=list)
    """With the reason."""
    unmatched: list[Old] = field(default_factory=list)


def _key(asset_id: AssetId) -> AssetId:
    """The other bridge records no kind for a data source."""
    return asset_id._replace(detail="") if asset_id.kind is Kind.DATASOURCE else asset_id


def match_twins(
    olds: Sequence[Old],
    desired: Desired,
    journal: Iterable[Adopted],
    serving: Metamodel | None,
    can_take: Mapping[str, bool],
) -> Matching:
    """`olds` has parents first. `serving` is the bridge's types, if the catalog's can serve as those.

    `can_take` says by folded name whether a database can be taken over in place. One that is synced has its twins.
    """
    texts = {asset.id: asset.attributes.get("description") for asset in desired.assets}
    twins = _Twins([*texts, *(flow.id.process for flow in desired.flows if flow.inputs.targets)])
    earlier = {(one.type, one.name): one for one in journal}
    claims: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for one in earlier.values():
        claims[one.twin].add((one.type, one.name))
    for old in olds:
        for twin in twins.of(old.id):
            claims[twin.qualified(desired.prefix)].add(old.key)

    found, doubted, taken = Matching(), set[AssetId | None](), set[AssetId | None]()
    for old in olds:
        candidates = twins.of(old.id)
        if not candidates:
            found.unmatched.append(old)
            continue
        twin = candidates[0]
        rivals = sorted(name for _, name in claims[twin.qualified(desired.prefix)] - {old.key})
        if old.key in earlier:
            reason = None
        elif len(candidates) > 1:
            reason = f"Denodo has {len(candidates)} elements of that name"
        elif rivals and twin.kind is not Kind.PROCESS:  # A view may have one process for each input.
            reason = f"{rivals[0]} stands for the same element"
        elif parent := next(
            (one for one in (twin.parent, AssetId(Kind.DATABASE, twin.database)) if one in doubted), None
        ):
            reason = f"its {parent.kind.noun} is ambiguous"
        else:
            reason = None
        if reason:
            found.ambiguous.append((old, reason))
            doubted.add(twin)
            continue
        if entry := earlier.get(old.key):
            # A sync that came before a takeover was finished has made twins for the rest.
            is_waiting = entry.twin != entry.name == old.raw["attributes"]["qualifiedName"]
            in_place = entry.original is not None and (can_take[fold(twin.database)] or not is_waiting)
        else:
            serves = serving is not None and serving.type_name(twin.kind) == old.raw["typeName"]
            follows_its_view = twin.kind not in (Kind.COLUMN, Kind.PROCESS) or twin.parent in taken
            # A sync takes one with a name of the bridge's for its own, so retiring it would delete the twin.
            is_own = parse(desired.prefix, twin.kind, old.name) is not None
            in_place = serves and (is_own or (can_take[fold(twin.database)] and follows_its_view and not rivals))
        if in_place:
            taken.add(twin)
        text = texts.get(twin)
        found.matched.append(Match(old, twin, in_place, text if isinstance(text, str) else None))
    return found


class _Twins:
    def __init__(self, ids: Iterable[AssetId]) -> None:
        self._folded: dict[AssetId, list[AssetId]] = defaultdict(list)
        for one in ids:
            self._folded[_key(one).folded].append(one)

    def of(self, stood_for: AssetId) -> list[AssetId]:
        """In the same case if there is one, else in any."""
        found = self._folded.get(stood_for.folded, [])
        return [one for one in found if _key(one) == stood_for] or found
