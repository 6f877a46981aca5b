"""Chooses the source that `denodo.url` names."""

from collections.abc import Callable, Mapping

from bridge.config.denodo import DenodoSettings
from bridge.sources.denodo.source import ServerSource
from bridge.sources.source import Source
from bridge.sources.vql.source import ExportSource

_SOURCES_BY_ROUTE: Mapping[str, Callable[[DenodoSettings], Source]] = {
    "jdbc": ServerSource,
    "postgresql": ServerSource,
    "file": ExportSource,
}


def source_for(settings: DenodoSettings) -> Source:
    return _SOURCES_BY_ROUTE[settings.address.route](settings)
