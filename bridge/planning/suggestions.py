"""Finds pairs of an obsolete and a new asset that look like a rename. The bridge shows them but never applies them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from bridge.model.asset import Asset
from bridge.model.entity import Entity
from bridge.model.estate import fold
from bridge.model.names import AssetId
from metamodel import Kind

_AttributesById = Mapping[AssetId, Mapping[str, Any]]
_MatchKeys = Callable[[_AttributesById], Iterator[tuple[Hashable, AssetId]]]
"""Gives each candidate a key. An obsolete and a new asset with the same key may be a rename."""


def suggest_renames(obsolete: Sequence[Entity], new: Sequence[Asset], prefix: str) -> list[tuple[str, str]]:
    """Returns (old, new) pairs of qualified names.

    Two views match if they are in one database and have the same columns. Two columns match if they are in one view
    and have the same type. If several columns have that type, the position or the description decides.
    """
    if not obsolete:
        return []
    old_assets = {entity.id: entity.attributes for entity in obsolete}
    new_assets = {asset.id: asset.attributes for asset in new}
    renames = dict(_unique_matches(old_assets, new_assets, _view_keys))
    for attribute in ("position", "description", None):
        for old_id, new_id in _unique_matches(old_assets, new_assets, partial(_column_keys, attribute)):
            if old_id not in renames and new_id not in renames.values():
                renames[old_id] = new_id
    return sorted((old_id.qualified(prefix), new_id.qualified(prefix)) for old_id, new_id in renames.items())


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


def _column_keys(attribute: str | None, assets: _AttributesById) -> Iterator[tuple[Hashable, AssetId]]:
    """Covers only columns whose view stays. The key is the view, the type and the value of `attribute`."""
    for asset_id, attributes in assets.items():
        if asset_id.kind is not Kind.COLUMN or asset_id.parent in assets:
            continue
        value = attributes.get(attribute) if attribute else None
        if value or attribute is None:
            yield (asset_id.folded.parent, attributes.get("data_type"), value), asset_id
