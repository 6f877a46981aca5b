"""Follows the renames that an export states with ALTER … RENAME."""

from collections.abc import Container, Iterable

from bridge.model.estate import Rename
from bridge.model.names import AssetId
from metamodel import Kind


class StatedRenames:
    def __init__(self, renames: Iterable[Rename], wanted: Container[AssetId]) -> None:
        """`wanted` has the folded ids of all that the export defines."""
        self._wanted = wanted
        self._next = {AssetId(*old).folded: AssetId(*new).folded for old, new in renames}

    def successor(self, old: AssetId) -> AssetId | None:
        """The folded id that the element ends up with, if the export renames this very element."""
        if not self._next:
            return None
        start = old.folded
        if old.kind is Kind.COLUMN and start.parent:
            start = start._replace(name=self._last(start.parent).name)
        end = self._last(start)
        return end if end != start and end in self._wanted else None

    def _last(self, asset_id: AssetId) -> AssetId:
        for _ in self._next:  # Renames can form a circle, so each is followed at most once.
            if asset_id in self._wanted or asset_id not in self._next:
                break
            asset_id = self._next[asset_id]
        return asset_id
