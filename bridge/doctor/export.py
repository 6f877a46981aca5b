"""Checks that an export can be read and understood."""

import threading
from collections.abc import Iterator

from bridge.config.denodo import DenodoSettings
from bridge.doctor.findings import Finding, split_remedy
from bridge.errors import BridgeError, Stopped
from bridge.estate import fold
from bridge.reading import read_estate
from bridge.request import SyncRequest
from bridge.rules.filters import Filters
from bridge.text import counted, suggestion

_LISTED = 20


def check_export(
    settings: DenodoSettings, request: SyncRequest, filters: Filters, stop: threading.Event
) -> Iterator[Finding]:
    step = "Export"
    try:
        estate = read_estate(settings, request, filters, stop)
    except Stopped:
        raise
    except BridgeError as error:
        yield Finding(step, "failed", *split_remedy(error.message))
        return
    views = sum(len(database.views) for database in estate.databases)
    yield Finding(
        step, "ok", f"It has {counted(views, 'view')} to sync, in {counted(len(estate.databases), 'database')}."
    )
    for name in request.databases if not request.everything else ():
        if fold(name) not in map(fold, estate.visible):
            remedy = f"Check the spelling.{suggestion(name, estate.visible)}"
            yield Finding(f'Database "{name}"', "failed", "The export does not hold it.", remedy)
    for gap in estate.gaps[:_LISTED]:
        yield Finding(step, "warning", *split_remedy(gap.message))
    if len(estate.gaps) > _LISTED:
        yield Finding(step, "warning", f"There are {len(estate.gaps) - _LISTED:,} more.", "`plan --json` lists them.")
