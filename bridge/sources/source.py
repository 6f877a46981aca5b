"""What every source of an Estate provides. To add a source, implement `Source` and list it in `registry.py`."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from bridge.mapping.rules.filters import Filters
from bridge.model.capabilities import SourceCapabilities
from bridge.model.estate import Estate, Listing, ViewRef
from bridge.model.findings import Finding
from bridge.model.request import SyncRequest
from bridge.runtime.calls import CallLog
from bridge.sources.checked_requests import Requests

Extra = Literal["access", "tags"]
"""A field of the Estate that a sync does not need."""


ChooseSkipped = Callable[[Listing], Mapping[str, Collection[str]]]
"""Returns the views that need not be read, by database. It may raise to end the read."""


class StoredView(NamedTuple):
    """What the catalog shows of the earlier syncs of a view."""

    cache: str
    """The lineage cache. It is empty if the view has none."""
    had_tags: bool
    had_inputs: bool


@dataclass(frozen=True)
class ReadScope:
    """What one read must cover, and what it may use."""

    request: SyncRequest
    filters: Filters
    stop: threading.Event
    """Once this is set, the source raises `Stopped`."""
    stored_views: Callable[[], Mapping[ViewRef, StoredView]] | None = None
    """Returns the catalog's views. A source calls it as late as it can, because it waits for the catalog.

    It is None for a read that is not part of a sync.
    """
    sample: int | None = None
    """If set, the queries for a single view are made for only so many base views and other views of each database."""
    call_log: CallLog | None = None
    extras: Collection[Extra] = ()
    choose_skipped: ChooseSkipped | None = None
    """For a quick sync. A source that has no Listing reads everything instead."""


class Source(Protocol):
    capabilities: SourceCapabilities

    def read(self, scope: ReadScope) -> Estate:
        """Reads the databases in the scope. A list that could not be read in full must be marked incomplete."""

    def check(self, requests: Requests, scope: ReadScope) -> Iterator[Finding]:
        """Yields `doctor`'s findings on whether the requests can be read. A failure is a finding, not an error."""
