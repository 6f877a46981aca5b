"""Finds pairs of an obsolete and a new asset that look like a rename. The bridge shows them but never applies them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from bridge.model.asset import SUGGESTED_NAME
from bridge.model.entity import Entity
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.planning.ownership import Past
from bridge.planning.pairing import Pairs
from bridge.planning.renames import parse_renamable
from metamodel import Kind

_AttributesById = Mapping[AssetId, Mapping[str, Any]]
_MatchKeys = Callable[[_AttributesById], Iterator[tuple[Hashable, AssetId]]]
"""Gives each candidate a key. An obsolete and a new asset with the same key may be a rename."""


def suggest_renames(gone: Sequence[Entity], pairs: Pairs, pasts: Mapping[str, Past], prefix: str) -> dict[AssetId, str]:
    """Returns the likely new qualified name, by the id of an entity whose element is gone.

    Two views match if they are in one database and have the same columns. Two columns match if they are in one view
    and have the same type. If several columns have that type, the position or the description decides. Two
    associations match if they join the same columns.
    """
    if not gone:
        return {}
    # After one sync the new asset is no longer new, so an earlier suggestion stands while Denodo has that name.
    earlier = {
        entity.id: parse_renamable(prefix, name)
        for entity in gone
        if (name := entity.attributes.get(SUGGESTED_NAME) or pasts.get(entity.qualified_name, Past()).suggested_name)
    }
    wanted, gone_ids = {asset.id for asset, _ in pairs} if earlier else set(), {entity.id for entity in gone}
    renames = {old_id: new_id for old_id, new_id in earlier.items() if new_id and new_id in wanted}
    renamed_again = {old_id: new_id for old_id, new_id in earlier.items() if new_id and new_id in gone_ids}

    settled = {*renames, *renamed_again}
    unsettled = (entity for entity in gone if entity.id not in settled and entity.id.parent not in settled)
    old_assets = {entity.id: entity.attributes for entity in unsettled}
    new_assets = {asset.id: asset.attributes for asset, entity in pairs if entity is None}
    renames = _matches(old_assets, new_assets) | renames
    renames |= {old_id: renames[next_id] for old_id, next_id in renamed_again.items() if next_id in renames}
    return {old_id: new_id.qualified(prefix) for old_id, new_id in renames.items()}


def _matches(old: _AttributesById, new: _AttributesById) -> dict[AssetId, AssetId]:
    matches, taken = dict[AssetId, AssetId](), set[AssetId]()
    all_keys: list[_MatchKeys] = [_view_keys, _association_keys]
    all_keys += (partial(_column_keys, attribute) for attribute in ("position", "description", None))
    for keys in all_keys:
        for old_id, new_id in _unique_matches(old, new, keys):
            if old_id not in matches and new_id not in taken:
                matches[old_id] = new_id
                taken.add(new_id)
    return matches


def _unique_matches(old: _AttributesById, new: _AttributesById, keys: _MatchKeys) -> Iterator[tuple[AssetId, AssetId]]:
    """Yields a pair only if no other asset has the same key."""
    groups: dict[Hashable, tuple[list[AssetId], list[AssetId]]] = defaultdict(lambda: ([], []))
    for side, assets in enumerate((old, new)):
        for key, asset_id in keys(assets):
            groups[key][side].append(asset_id)
    for old_ids, new_ids in groups.values():
        if len(old_ids) == len(new_ids) == 1:
            yield old_ids[0], new_ids[0]


def _view_keys(assets: _AttributesById) -> Iterator[tuple[Hashable, AssetId]]:
    column_names = defaultdict(set)
    for asset_id in assets:
        view = asset_id.parent
        if asset_id.kind is Kind.COLUMN and view is not None and view in assets:
            column_names[view].add(fold(asset_id.detail))
    for view, names in column_names.items():
        yield (fold(view.database), frozenset(names)), view


def _association_keys(assets: _AttributesById) -> Iterator[tuple[Hashable, AssetId]]:
    for asset_id, attributes in assets.items():
        if asset_id.kind is Kind.ASSOCIATION:
            yield (fold(asset_id.database), *map(attributes.get, ("leftView", "rightView", "columnPairs"))), asset_id


def _column_keys(attribute: str | None, assets: _AttributesById) -> Iterator[tuple[Hashable, AssetId]]:
    """Covers only columns whose view stays. The key is the view, the type and the value of `attribute`."""
    for asset_id, attributes in assets.items():
        if asset_id.kind is not Kind.COLUMN or asset_id.parent in assets:
            continue
        value = attributes.get(attribute) if attribute else None
        if value or attribute is None:
            yield (asset_id.folded.parent, attributes.get("data_type"), value), asset_id
