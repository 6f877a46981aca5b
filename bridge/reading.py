"""Reads the estate from where `denodo.url` says: a server or an export."""

import threading
from collections.abc import Callable, Mapping

from bridge.config.denodo import DenodoSettings
from bridge.denodo.reader import read_served_estate
from bridge.estate import Estate, ViewRef
from bridge.request import SyncRequest
from bridge.rules.filters import Filters


def read_estate(
    settings: DenodoSettings,
    request: SyncRequest,
    filters: Filters,
    stop: threading.Event,
    caches: Callable[[], Mapping[ViewRef, str]] = dict,
) -> Estate:
    if settings.export is None:
        return read_served_estate(settings, request.asks_for, filters, stop, caches, full=request.full)
    # Imported here because sqlglot is slow to load.
    from bridge.vql.reader import read_exported_estate

    return read_exported_estate(settings, settings.export, request, filters, stop)
