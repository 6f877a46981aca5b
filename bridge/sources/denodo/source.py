"""A running Denodo server as a `Source`."""

from collections.abc import Iterator

from bridge.config.denodo import DenodoSettings
from bridge.model.capabilities import SERVER_SOURCE
from bridge.model.estate import Estate
from bridge.model.findings import Finding
from bridge.sources.checked_requests import Requests
from bridge.sources.denodo.checks import check_server
from bridge.sources.denodo.reader import read_server_estate
from bridge.sources.source import ReadScope


class ServerSource:
    capabilities = SERVER_SOURCE

    def __init__(self, settings: DenodoSettings) -> None:
        self._settings = settings

    def read(self, scope: ReadScope) -> Estate:
        return read_server_estate(self._settings, scope)

    def check(self, requests: Requests, scope: ReadScope) -> Iterator[Finding]:
        return check_server(self._settings, requests, scope)
