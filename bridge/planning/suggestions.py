"""Pairs of an obsolete and a new asset that look like a rename. They are only ever shown."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from bridge.model.asset import Asset
from bridge.model.estate import fold
from bridge.model.names import AssetId
from bridge.planning.existing import Entity
from metamodel import Kind

_Side = Mapping[AssetId, Mapping[str, Any]]


def suggest_renames(obsolete: Sequence[Entity], new: Sequence[Asset], prefix: str) -> list[tuple[str, str]]:
    """Views of one database with the same columns; columns of one view with the same type, and place or text."""
    if not obsolete:
        return []
    sides = ({one.id: one.attributes for one in obsolete}, {one.id: one.attributes for one in new})
    found = dict(_only_matches(sides, _by_columns))
    for attribute in ("position", "description", None):
        for old, match in _only_matches(sides, _by_attribute(attribute)):
            if old not in found and match not in found.values():
                found[old] = match
    return sorted((old.qualified(prefix), match.qualified(prefix)) for old, match in found.items())


_Keys = Callable[[_Side], Iterator[tuple[Hashable, AssetId]]]


def _only_matches(sides: tuple[_Side, _Side], keys: _Keys) -> Iterator[tuple[AssetId, AssetId]]:
    """Where two could be meant, neither is suggested."""
    groups: dict[Hashable, tuple[list[AssetId], list[AssetId]]] = defaultdict(lambda: ([], []))
    for index, side in enumerate(sides):
        for key, asset_id in keys(side):
            groups[key][index].append(asset_id)
    return ((old[0], new[0]) for old, new in groups.values() if len(old) == len(new) == 1)


def _by_columns(side: _Side) -> Iterator[tuple[Hashable, AssetId]]:
    columns = defaultdict(set)
    for one in side:
        if one.kind is Kind.COLUMN and one.parent in side:
            columns[one.parent].add(fold(one.detail))
    return (((fold(view.database), frozenset(names)), view) for view, names in columns.items() if view)


def _by_attribute(name: str | None) -> _Keys:
    def keys(side: _Side) -> Iterator[tuple[Hashable, AssetId]]:
        for one, attributes in side.items():
            if one.kind is Kind.COLUMN and one.parent not in side and (name is None or attributes.get(name)):
                yield (one.folded.parent, attributes.get("data_type"), attributes.get(name or "")), one

    return keys
