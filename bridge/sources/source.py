"""What every source of an Estate provides. To add a source, implement `Source` and list it in `registry.py`."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from bridge.mapping.rules.filters import Filters
from bridge.model.capabilities import SourceCapabilities
from bridge.model.estate import Estate, ViewRef
from bridge.model.findings import Finding
from bridge.model.request import SyncRequest
from bridge.sources.checked_requests import Requests


@dataclass(frozen=True)
class ReadScope:
    """What one read must cover, and what it may use."""

    request: SyncRequest
    filters: Filters
    stop: threading.Event
    """Once this is set, the source raises `Stopped`."""
    caches: Callable[[], Mapping[ViewRef, str]] | None = None
    """Returns each view's lineage cache. A source calls it as late as it can, because it waits for the catalog.

    It is None for a read that is not part of a sync.
    """


class Source(Protocol):
    capabilities: SourceCapabilities

    def read(self, scope: ReadScope) -> Estate:
        """Reads the databases in the scope. A list that could not be read in full must be marked incomplete."""

    def check(self, requests: Requests, filters: Filters, stop: threading.Event) -> Iterator[Finding]:
        """Yields `doctor`'s findings on whether the requests can be read. A failure is a finding, not an error."""
