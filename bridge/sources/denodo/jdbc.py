"""Denodo over JDBC, with the user's driver jar."""

import contextlib
import time
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import jaydebeapi

from bridge.config.denodo import DenodoSettings
from bridge.sources.connection import DriverError, Row, TimedOut
from bridge.sources.java import in_java, require_class, start_java
from bridge.sources.jdbc_rows import read_rows

_CANCELLING_SECONDS = 2


class JdbcConnection:
    def __init__(self, settings: DenodoSettings) -> None:
        self._timeout = settings.query_timeout
        start_java(settings.jars, settings.jvm_options, settings.ca_file)
        require_class(settings.driver_class, settings.jars)
        self._connection = in_java(lambda: _connect(settings), settings.connect_timeout)

    def fetch(self, statement: str, parameters: Sequence[str], labels: Collection[str] | None) -> list[Row]:
        started = time.monotonic()
        try:
            # The driver's own limit comes first, because the driver then cancels the query on the server.
            return in_java(lambda: self._fetch(statement, parameters, labels), self._timeout + _CANCELLING_SECONDS)
        except DriverError as error:
            if time.monotonic() - started >= self._timeout:
                raise TimedOut(error) from None
            raise

    def _fetch(self, text: str, parameters: Sequence[str], labels: Collection[str] | None) -> list[Row]:
        # jaydebeapi's cursor is avoided: it has no time-out and no labels, and converts every cell slowly. Without
        # parameters, a plain statement is used, because it leaves a ? inside a quoted name alone.
        connection = self._connection.jconn
        with connection.prepareStatement(text) if parameters else connection.createStatement() as statement:
            statement.setQueryTimeout(self._timeout)
            for index, value in enumerate(parameters, start=1):
                statement.setString(index, value)
            if not (statement.execute() if parameters else statement.execute(text)):
                return []
            result = statement.getResultSet()
            columns = result.getMetaData()
            all_labels = ((i, columns.getColumnLabel(i).lower()) for i in range(1, columns.getColumnCount() + 1))
            wanted = [(index, label) for index, label in all_labels if labels is None or label in labels]
            return read_rows(result, wanted)

    def version(self) -> str | None:
        def ask() -> str | None:
            server = self._connection.jconn.getMetaData()
            name = str(server.getDatabaseProductName())
            return None if name == "PostgreSQL" else f"{name} {server.getDatabaseProductVersion()}"

        return in_java(ask, self._timeout)

    def close(self) -> None:
        with contextlib.suppress(DriverError):
            in_java(self._connection.close, 5)


def _connect(settings: DenodoSettings) -> Any:
    # This warning concerns jaydebeapi's use of JPype, and a user can do nothing about it.
    warnings.filterwarnings("ignore", message=".*isThreadAttachedToJVM")
    defaults = {"user": settings.username, "password": settings.password}
    if settings.uses_denodos_driver:
        # Denodo's driver would otherwise give up after its own 15 minutes.
        defaults |= {"userAgent": "denodo-purview-bridge", "queryTimeout": f"{settings.query_timeout + 1}000"}
    properties = {name: value for name, value in {**defaults, **settings.driver_properties}.items() if value}
    return jaydebeapi.connect(settings.driver_class, settings.url, properties)
