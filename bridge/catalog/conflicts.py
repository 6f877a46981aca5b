"""Runs work again after someone wrote in between, or after we did and the reply was lost."""

from collections.abc import Callable

from bridge.catalog.http import CatalogError

_REPEATS = 10


def outlasting_conflicts(work: Callable[[], None]) -> None:
    """`work` must start by reading the catalog, and be safe to repeat."""
    for _ in range(_REPEATS):
        try:
            return work()
        except CatalogError as error:
            if error.http_status not in (400, 409, 412):
                raise
    return work()
