"""Checks that an export can be read and understood."""

import threading
from collections.abc import Iterator

from bridge.mapping.rules.filters import Filters
from bridge.model.errors import BridgeError, Stopped
from bridge.model.findings import Finding, failure, split_remedy
from bridge.model.text import counted
from bridge.sources.checked_requests import Requests
from bridge.sources.source import ReadScope, Source

_MAX_GAPS_SHOWN = 20


def check_export(source: Source, requests: Requests, filters: Filters, stop: threading.Event) -> Iterator[Finding]:
    step = "Export"
    try:
        estate = source.read(ReadScope(requests.given, filters, stop))
    except Stopped:
        raise
    except BridgeError as error:
        yield failure(step, error.message)
        return
    databases = [database for database in estate.databases if requests.given.asks_for(database.name)]
    views = counted(sum(len(database.views) for database in databases), "view")
    yield Finding(step, "ok", f"The export has {views} to sync, in {counted(len(databases), 'database')}.")
    yield from requests.missing_databases(estate.visible, "The export does not hold it.")
    for gap in estate.gaps[:_MAX_GAPS_SHOWN]:
        yield Finding(step, "warning", *split_remedy(gap.message))
    if len(estate.gaps) > _MAX_GAPS_SHOWN:
        message = f"There are {len(estate.gaps) - _MAX_GAPS_SHOWN:,} more warnings."
        yield Finding(step, "warning", message, "`plan --json` lists them.")
