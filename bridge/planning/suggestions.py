"""Finds pairs of an obsolete and a new asset that look like a rename. The bridge shows them but never applies them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence, Set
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


def suggest_renames(
    gone: Sequence[Entity],
    pairs: Pairs,
    pasts: Mapping[str, Past],
    stated: Mapping[AssetId, AssetId],
    prefix: str,
    is_left_out: Callable[[AssetId], bool] = lambda _: False,
) -> dict[AssetId, str]:
    """Returns the likely new qualified name, by the id of an entity whose element is gone.

    | These match  | if                                                                                        |
    |--------------|-------------------------------------------------------------------------------------------|
    | any two      | the export renames one to the other. Those are in `stated`                                |
    | databases    | more than half of all their views' names are in both                                      |
    | views        | they have the same columns. In two databases, they also need one name, or several columns |
    | columns      | they are in one view and have one type. Among several, position or description decides    |
    | associations | they are in one database and join the same columns                                        |
    """
    if not (gone or stated):
        return {}
    # After one sync the new asset is no longer new, so an earlier suggestion stands while Denodo has that name.
    earlier = {
        entity.id: parse_renamable(prefix, name)
        for entity in gone
        if (name := entity.attributes.get(SUGGESTED_NAME) or pasts.get(entity.qualified_name, Past()).suggested_name)
    }
    wanted, gone_ids = {asset.id for asset, _ in pairs} if earlier else set(), {entity.id for entity in gone}
    wanted |= set(filter(is_left_out, filter(None, earlier.values())))
    renames = {old_id: new_id for old_id, new_id in earlier.items() if new_id and new_id in wanted} | dict(stated)
    renamed_again = {old_id: new_id for old_id, new_id in earlier.items() if new_id and new_id in gone_ids}

    new_assets = {asset.id: asset.attributes for asset, entity in pairs if entity is None}
    renames = _database_matches(gone_ids, new_assets) | renames
    old_assets = _outside({*renames, *renamed_again}, {entity.id: entity.attributes for entity in gone})
    renames = _matches(old_assets, _outside(set(renames.values()), new_assets)) | renames
    renames |= {old_id: renames[next_id] for old_id, next_id in renamed_again.items() if next_id in renames}
    return {old_id: new_id.qualified(prefix) for old_id, new_id in renames.items()}


def _outside(settled: Set[AssetId], assets: _AttributesById) -> _AttributesById:
    """Leaves out the settled assets, and all that is in them."""
    return {
        asset_id: attributes
        for asset_id, attributes in assets.items()
        if settled.isdisjoint((asset_id, asset_id.parent, AssetId(Kind.DATABASE, asset_id.database)))
    }


def _database_matches(old: Collection[AssetId], new: Collection[AssetId]) -> dict[AssetId, AssetId]:
    old_views, new_views = _views_by_database(old), _views_by_database(new)
    alike = [
        (old_id, new_id)
        for old_id, before in old_views.items()
        for new_id, after in new_views.items()
        if 2 * len(before & after) > len(before | after)
    ]
    mentions = Counter(database for pair in alike for database in pair)
    return {old_id: new_id for old_id, new_id in alike if mentions[old_id] == mentions[new_id] == 1}


def _views_by_database(ids: Collection[AssetId]) -> dict[AssetId, set[str]]:
    views = {asset_id: set[str]() for asset_id in ids if asset_id.kind is Kind.DATABASE}
    for view in ids:
        if view.kind is Kind.VIEW and (database := view.parent) and database in views:
            views[database].add(fold(view.name))
    return views


def _matches(old: _AttributesById, new: _AttributesById) -> dict[AssetId, AssetId]:
    matches, taken = dict[AssetId, AssetId](), set[AssetId]()
    all_keys: list[_MatchKeys] = [_moved_view_keys, _view_keys, _moved_and_renamed_view_keys, _association_keys]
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


def _views_with_columns(assets: _AttributesById) -> Iterator[tuple[AssetId, frozenset[str]]]:
    column_names = defaultdict(set)
    for asset_id in assets:
        view = asset_id.parent
        if asset_id.kind is Kind.COLUMN and view is not None and view in assets:
            column_names[view].add(fold(asset_id.detail))
    return ((view, frozenset(names)) for view, names in column_names.items())


def _view_keys(assets: _AttributesById) -> Iterator[tuple[Hashable, AssetId]]:
    return (((fold(view.database), columns), view) for view, columns in _views_with_columns(assets))


def _moved_view_keys(assets: _AttributesById) -> Iterator[tuple[Hashable, AssetId]]:
    return (((fold(view.name), columns), view) for view, columns in _views_with_columns(assets))


def _moved_and_renamed_view_keys(assets: _AttributesById) -> Iterator[tuple[Hashable, AssetId]]:
    return ((columns, view) for view, columns in _views_with_columns(assets) if len(columns) > 1)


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
