"""Writes for `doctor --probe`. It must see how the catalog answers each request, so it cannot go through a plan."""

from collections.abc import Sequence

from bridge.catalog.entities import url_sized
from bridge.catalog.http import Http, Json
from bridge.catalog.writer import calls


def upsert_scratch(http: Http, bodies: Sequence[Json], collection: str | None) -> None:
    http.write(calls.upsert(bodies, collection))


def delete_scratch(http: Http, guids: Sequence[str]) -> None:
    """The probe made these entities a moment ago, so they are not archived."""
    for group in url_sized(guids):
        http.write(calls.delete(group))
