"""Waits for several servers' answers at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def thread_pool(workers: int) -> ThreadPoolExecutor:
    """Its threads see the caller's context, and so log under the caller's run."""
    context = copy_context()

    def adopt() -> None:
        for variable, value in context.items():
            variable.set(value)

    return ThreadPoolExecutor(workers, initializer=adopt)


def in_parallel(work: Callable[[T], R], items: Iterable[T], workers: int, lead: int = 1) -> Iterator[R]:
    """The results in order. `lead` items for each worker run ahead of the caller, and so are held."""
    items = list(items)
    if len(items) < 2 or workers < 2:
        yield from map(work, items)
        return
    pool = thread_pool(workers)
    ahead: deque[Future[R]] = deque()
    try:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > workers * lead:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
