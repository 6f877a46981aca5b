"""Finds pairs of an obsolete and a new asset that look like a rename. The bridge shows them but never applies them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from bridge.model.asset import SUGGESTED_NAME
from bridge.model.entity import Entity
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.planning.pairing import Pairs
from bridge.planning.renames import parse_renamable
from metamodel import Kind

_AttributesById = Mapping[AssetId, Mapping[str, Any]]
_MatchKeys = Callable[[_AttributesById], Iterator[tuple[Hashable, AssetId]]]
"""Gives each candidate a key. An obsolete and a new asset with the same key may be a rename."""


def suggest_renames(gone: Sequence[Entity], pairs: Pairs, prefix: str) -> dict[AssetId, str]:
    """Returns the likely new qualified name, by the id of an entity whose element is gone.

    Two views match if they are in one database and have the same columns. Two columns match if they are in one view
    and have the same type. If several columns have that type, the position or the description decides. Two
    associations match if they join the same columns.
    """
    if not gone:
        return {}
    old_assets = {entity.id: entity.attributes for entity in gone}
    new_assets = {asset.id: asset.attributes for asset, entity in pairs if entity is None}
    renames, taken = dict[AssetId, str](), set[AssetId]()
    all_keys: list[_MatchKeys] = [_view_keys, _association_keys]
    all_keys += (partial(_column_keys, attribute) for attribute in ("position", "description", None))
    for keys in all_keys:
        for old_id, new_id in _unique_matches(old_assets, new_assets, keys):
            if old_id not in renames and new_id not in taken:
                renames[old_id] = new_id.qualified(prefix)
                taken.add(new_id)
    return renames | _earlier_suggestions(gone, pairs, prefix)


def _earlier_suggestions(gone: Sequence[Entity], pairs: Pairs, prefix: str) -> dict[AssetId, str]:
    """After one sync the new asset is no longer new, so the old one keeps its name for as long as Denodo has it."""
    noted = {entity.id: entity.attributes[SUGGESTED_NAME] for entity in gone if SUGGESTED_NAME in entity.attributes}
    wanted = {asset.id for asset, _ in pairs} if noted else set()
    return {old_id: name for old_id, name in noted.items() if parse_renamable(prefix, name) in wanted}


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
