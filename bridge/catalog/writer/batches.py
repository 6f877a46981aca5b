"""Orders changes so that each comes after what it links to, and packs them into requests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from bridge.model.names import AssetId
from bridge.planning.change import Change
from metamodel import Kind

Batch = list[Change]


def creations(changes: Iterable[Change], size: int) -> Iterator[Batch]:
    """Database by database. A batch of views is soon followed by their columns, and then by their processes.

    Views go apart from columns because they all share one parent, and so must take turns.
    """
    new = [change for change in changes if change.entity is None]
    leading = list(pack(_linked_first([change for change in new if not _follows_its_view(change)]), size))
    steps = {_family(change): step for step, batch in enumerate(leading) for change in batch if _is_view(change)}
    columns: dict[int, Batch] = defaultdict(list)
    processes: dict[int, Batch] = defaultdict(list)
    for change in filter(_follows_its_view, new):
        if change.asset.id.kind is Kind.COLUMN:
            columns[steps.get(_family(change), -1)].append(change)
        else:
            processes[steps.get(_family(change), len(leading))].append(change)

    waiting: Batch = []
    # Each kind lags a step, so that what it awaits has been written by then.
    for step in range(len(leading) + 3):
        yield from leading[step : step + 1]
        yield from pack(sorted(columns[step - 1], key=_by_parent), size)
        waiting += processes[step - 2]
        full = len(waiting) - len(waiting) % size
        yield from pack(waiting[:full], size)
        waiting = waiting[full:]
    yield from pack(waiting, size)


def updates(changes: Iterable[Change], size: int) -> Iterator[Batch]:
    """Updates follow all creations, and so find every target in place."""
    return pack(sorted((change for change in changes if change.entity), key=_by_parent), size)


def pack(changes: Sequence[Change], size: int) -> Iterator[Batch]:
    """Keeps a view's columns together where they fit.

    A request moves every entity in it to its one collection, so collections are never mixed. A process records
    the real guids of its inputs, so it never goes with a new asset of another kind.
    """

    def group(change: Change) -> tuple[str | None, bool]:
        return change.collection, change.entity is None and not change.asset.id.kind.is_process

    for _, run in groupby(changes, key=group):
        batch: Batch = []
        for _, members in groupby(run, key=_family):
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


def _follows_its_view(change: Change) -> bool:
    """A job has no view, and so comes last."""
    return change.asset.id.is_ours and change.asset.id.kind in (Kind.COLUMN, Kind.PROCESS, Kind.JOB)


def _family(change: Change) -> tuple[str, str]:
    """The same for a view, its columns and its processes."""
    return change.asset.id.database, change.asset.id.name


def _is_view(change: Change) -> bool:
    return change.asset.id.kind is Kind.VIEW


def _by_parent(change: Change) -> tuple[str, str, str, int]:
    kind, database, name, _ = change.asset.id
    return change.collection or "", database, name, kind.rank


def _linked_first(changes: Sequence[Change]) -> list[Change]:
    ranked = sorted(changes, key=lambda change: (change.asset.id.database, change.asset.id.kind.rank))
    new = {change.asset.id: change for change in ranked}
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
            ordered.setdefault(stack.pop(), new[asset_id])
    return list(ordered.values())
