"""A VQL export as a `Source`."""

from collections.abc import Iterator

from bridge.config.denodo import DenodoSettings
from bridge.model.capabilities import EXPORT_SOURCE
from bridge.model.estate import Estate
from bridge.model.findings import Finding
from bridge.sources.checked_requests import Requests
from bridge.sources.source import ReadScope
from bridge.sources.vql.checks import check_export


class ExportSource:
    capabilities = EXPORT_SOURCE

    def __init__(self, settings: DenodoSettings) -> None:
        assert settings.export is not None, "the registry chooses this source only for a file: URL"
        self._settings = settings
        self._export = settings.export

    def read(self, scope: ReadScope) -> Estate:
        # The reader is imported late because it needs sqlglot, which is slow to load.
        from bridge.sources.vql.reader import read_export_estate

        return read_export_estate(self._settings, self._export, scope)

    def check(self, requests: Requests, scope: ReadScope) -> Iterator[Finding]:
        return check_export(self, requests, scope.filters, scope.stop)
