"""Orders changes so that each comes after what it links to, and packs them into requests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from bridge.assets.names import AssetId
from bridge.plan.change import Change
from metamodel import Kind


def in_order(changes: Iterable[Change]) -> list[Change]:
    """New assets first, each view followed by its columns. Updates then find every target in place."""
    ranked = sorted(changes, key=lambda change: change.asset.id.kind.rank)
    new = {change.asset.id: change for change in ranked if change.entity is None}
    columns = defaultdict(list)
    for asset_id in new:
        if asset_id.kind is Kind.COLUMN:
            columns[asset_id.parent].append(asset_id)

    ordered: dict[AssetId, Change] = {}
    entered = set()
    # A stack, not recursion: chains of views can be deeper than Python allows.
    stack = list(reversed(new))
    while stack:
        asset_id = stack[-1]
        if asset_id not in entered:
            entered.add(asset_id)
            stack += sorted(other for other in new[asset_id].awaits if other in new and other not in entered)
        else:
            stack.pop()
            if asset_id not in ordered:
                ordered |= {one: new[one] for one in (asset_id, *columns.get(asset_id, ()))}
    updates = (change for change in ranked if change.entity)
    return [*ordered.values(), *sorted(updates, key=lambda change: change.collection or "")]


def pack(changes: Sequence[Change], size: int) -> Iterator[list[Change]]:
    """Keeps a view with its columns where they fit.

    A request moves every entity in it to its one collection, so collections are never mixed. Processes
    go apart, because they record the real guids of their inputs.
    """
    for _, run in groupby(changes, key=lambda change: (change.collection, change.asset.id.kind is Kind.PROCESS)):
        batch: list[Change] = []
        for _, members in groupby(run, key=lambda change: (change.asset.id.database, change.asset.id.name)):
            family = list(members)
            if batch and len(batch) + len(family) > size >= len(family):
                yield batch
                batch = []
            for change in family:
                if len(batch) == size:
                    yield batch
                    batch = []
                batch.append(change)
        if batch:
            yield batch
