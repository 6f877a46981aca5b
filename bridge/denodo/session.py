"""One signed-in connection, which tells a refused statement from a lost server."""

import logging
import threading
from collections.abc import Collection
from typing import Self

from bridge.config.denodo import DenodoSettings
from bridge.denodo.connection import Connection, DriverError, Row, TimedOut
from bridge.errors import BridgeError, Stopped
from bridge.redaction import quote_cause

log = logging.getLogger(__name__)


class Refused(BridgeError):
    """Denodo is there, but this statement failed."""

    def __init__(self, statement: str, cause: str) -> None:
        advice = "Check the account's grants, then run the sync again"
        super().__init__("denodo_failed", f"Denodo refused {statement}: {cause}. {advice}.")
        self.cause = cause


class Session:
    def __init__(self, settings: DenodoSettings, stop: threading.Event) -> None:
        self._settings = settings
        self._stop = stop
        try:
            self._connection = _connect(settings)
        except DriverError as error:
            raise BridgeError(
                "denodo_unreachable",
                f"Could not sign in to Denodo at {settings.address}: {quote_cause(error, settings.secrets)}. "
                "Check denodo.url, denodo.username and denodo.password.",
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def fetch(
        self, statement: str, *parameters: str, labels: Collection[str] | None, optional: Collection[str] = ()
    ) -> list[Row]:
        """Rows with these labels, or with all. An `optional` one is None where this version of Denodo lacks it."""
        if self._stop.is_set():
            raise Stopped
        shown = f"{statement} with {', '.join(parameters)}" if parameters else statement
        try:
            rows = self._connection.fetch(statement, parameters, None if labels is None else {*labels, *optional})
        except DriverError as error:
            raise self._explain(error, shown) from None
        log.debug("Denodo: %s gave %d rows", shown, len(rows))
        if rows and (missing := set(labels or ()) - set(rows[0])):
            raise Refused(shown, f"the result has no column {', '.join(sorted(missing))}")
        blanks = dict.fromkeys(label for label in optional if rows and label not in rows[0])
        return [row | blanks for row in rows] if blanks else rows

    def _explain(self, error: DriverError, statement: str) -> BridgeError:
        cause = quote_cause(error, self._settings.secrets)
        if isinstance(error, TimedOut):
            advice = "Raise denodo.query-timeout if the server is just slow"
            return BridgeError("denodo_timeout", f"Denodo gave {cause} to {statement}. {advice}.")
        try:
            # Denodo's errors carry no code, so only a second question shows whether it is still there.
            self._connection.fetch("LIST DATABASES", (), ())
        except DriverError:
            message = f"The connection to Denodo broke during {statement}: {cause}. Run the sync again."
            return BridgeError("denodo_unreachable", message)
        return Refused(statement, cause)


def identifier(name: str) -> str:
    """For DESC and CONNECT, which take no parameters."""
    return '"' + name.replace('"', '""') + '"'


def _connect(settings: DenodoSettings) -> Connection:
    # Imported here so that each route works without the other's native library.
    if settings.address.route == "jdbc":
        from bridge.denodo.jdbc import JdbcConnection

        return JdbcConnection(settings)
    from bridge.denodo.postgresql import PostgresqlConnection

    return PostgresqlConnection(settings)
