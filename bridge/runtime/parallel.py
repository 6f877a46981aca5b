"""Runs calls to servers in parallel threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def thread_pool(workers: int) -> ThreadPoolExecutor:
    """The pool's threads inherit the caller's context, so their log lines carry the caller's run id."""
    context = copy_context()

    def inherit_context() -> None:
        for variable, value in context.items():
            variable.set(value)

    return ThreadPoolExecutor(workers, initializer=inherit_context)


def in_parallel(work: Callable[[T], R], items: Iterable[T], workers: int, lead: int = 1) -> Iterator[R]:
    """Yields the results in order. Each worker may run `lead` items ahead, whose results are held in memory."""
    items = list(items)
    if len(items) < 2 or workers < 2:
        yield from map(work, items)
        return
    pool = thread_pool(workers)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers * lead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
