"""Sends batches side by side: each after those that it links to, and never two under one parent at once."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import NamedTuple

from bridge.catalog.writer.batches import Batch
from bridge.model.names import AssetId, Target
from bridge.runtime.parallel import thread_pool

_LOOK_AHEAD = 200


class _Task(NamedTuple):
    number: int
    batch: Batch
    after: set[int]
    parents: set[Target]


def dispatch(
    batches: Iterable[Batch], send: Callable[[Batch], None], workers: int, advance: Callable[[], None]
) -> None:
    """After a failure it starts no more, lets those in hand finish, and raises."""
    tasks = _tasks(batches)
    waiting: dict[int, _Task] = {}
    running: dict[Future[None], _Task] = {}
    done: set[int] = set()
    with thread_pool(workers) as pool:
        while True:
            waiting |= {task.number: task for task in islice(tasks, _LOOK_AHEAD - len(waiting))}
            busy = {parent for task in running.values() for parent in task.parents}
            for task in list(waiting.values()):
                if len(running) == workers:
                    break
                if task.after <= done and busy.isdisjoint(task.parents):
                    running[pool.submit(send, task.batch)] = waiting.pop(task.number)
                    busy |= task.parents
            if not running:
                return
            # With a time-out, because Windows cannot interrupt an endless wait.
            for future in wait(running, 0.5, FIRST_COMPLETED).done:
                future.result()
                done.add(running.pop(future).number)
                advance()


def _tasks(batches: Iterable[Batch]) -> Iterator[_Task]:
    """A task waits only for earlier ones, so the first that is waiting can always start in the end."""
    made_by: dict[AssetId, int] = {}
    for number, batch in enumerate(batches):
        after = {made_by[target] for change in batch for target in change.awaits if target in made_by}
        made_by |= {change.asset.id: number for change in batch}
        yield _Task(number, batch, after, {change.parent for change in batch if change.parent})
