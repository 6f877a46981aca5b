"""One signed-in connection, which tells a refused statement from a lost server."""

import logging
import threading
from collections.abc import Collection, Sequence
from functools import partial

from bridge.config.denodo import DenodoSettings
from bridge.config.transport import tls_advice
from bridge.model.errors import BridgeError, Stopped
from bridge.model.redaction import quote_cause
from bridge.runtime.retry import Transient, with_retries
from bridge.sources.denodo.connection import Connection, DriverError, Row, TimedOut

log = logging.getLogger(__name__)

_ATTEMPTS = 3


class Refused(BridgeError):
    """Denodo is there, but this statement failed."""

    def __init__(self, statement: str, cause: str) -> None:
        advice = "Check the account's grants, then run the sync again"
        super().__init__("denodo_failed", f"Denodo refused {statement}: {cause}. {advice}.")
        self.cause = cause


def is_about_password(cause: str) -> bool:
    """Denodo's errors carry no code, so only their words can tell."""
    return any(word in cause.lower() for word in ("password", "authentic"))


class SignInFailed(BridgeError):
    def __init__(self, settings: DenodoSettings, cause: str) -> None:
        advice = "Check denodo.url, denodo.username and denodo.password"
        if settings.verifies_tls and not is_about_password(cause):
            advice = f"Check denodo.url. The password goes only over verified TLS. {tls_advice('denodo')}"
        super().__init__("denodo_unreachable", f"Could not sign in to Denodo at {settings.address}: {cause}. {advice}.")
        self.cause = cause


class Session:
    def __init__(self, settings: DenodoSettings, stop: threading.Event) -> None:
        self._settings = settings
        self._stop = stop
        self._database: str | None = None
        self._connection = self._sign_in()
        self._is_broken = False

    def _sign_in(self) -> Connection:
        try:
            return _connect(self._settings)
        except DriverError as error:
            raise SignInFailed(self._settings, quote_cause(error, self._settings.secrets)) from None

    def close(self) -> None:
        self._connection.close()

    def fetch(
        self, statement: str, *parameters: str, labels: Collection[str] | None, optional: Collection[str] = ()
    ) -> list[Row]:
        """Rows with these labels, or with all. An `optional` one is None where this version of Denodo lacks it."""
        shown = f"{statement} with {', '.join(parameters)}" if parameters else statement
        rows = self._fetch(statement, parameters, None if labels is None else {*labels, *optional}, shown)
        log.debug("Denodo: %s gave %d rows", shown, len(rows))
        if rows and (missing := set(labels or ()) - set(rows[0])):
            raise Refused(shown, f"the result has no column {', '.join(sorted(missing))}")
        blanks = dict.fromkeys(label for label in optional if rows and label not in rows[0])
        return [row | blanks for row in rows] if blanks else rows

    def version(self) -> str | None:
        try:
            return self._connection.version()
        except DriverError:
            return None

    def use(self, database: str) -> None:
        self.fetch(f"CONNECT DATABASE {identifier(database)}", labels=())
        self._database = database

    def _fetch(self, statement: str, parameters: Sequence[str], labels: set[str] | None, shown: str) -> list[Row]:
        """A result that breaks off is never used in part. The statement is sent again, on a new connection."""
        attempt = partial(self._attempt, statement, parameters, labels, shown)
        try:
            # There is no pause, because only a lost connection is retried, and a failed sign-in ends the retries.
            return with_retries(attempt, max_attempts=_ATTEMPTS, sleep=lambda seconds: None)
        except Transient as failure:
            message = f"Denodo keeps breaking off {shown}: {failure.cause}. Run the sync again."
            raise BridgeError("denodo_unreachable", message) from None

    def _attempt(self, statement: str, parameters: Sequence[str], labels: set[str] | None, shown: str) -> list[Row]:
        if self._stop.is_set():
            raise Stopped
        try:
            if self._is_broken:
                self._reconnect()
            return self._connection.fetch(statement, parameters, labels)
        except DriverError as error:
            cause = quote_cause(error, self._settings.secrets)
            if isinstance(error, TimedOut):
                advice = "Raise denodo.query-timeout if the server is just slow"
                raise BridgeError("denodo_timeout", f"Denodo gave {cause} to {shown}. {advice}.") from None
            if self._is_connected():
                raise Refused(shown, cause) from None
            log.warning("The connection to Denodo broke during %s", shown)
            self._is_broken = True
            raise Transient(cause) from None

    def _reconnect(self) -> None:
        self._connection.close()
        self._connection, self._is_broken = self._sign_in(), False
        if self._database:
            self._connection.fetch(f"CONNECT DATABASE {identifier(self._database)}", (), ())

    def _is_connected(self) -> bool:
        """Denodo's errors carry no code, so only a second question shows whether it is still there."""
        try:
            self._connection.fetch("LIST DATABASES", (), ())
        except DriverError:
            return False
        return True


def identifier(name: str) -> str:
    """For DESC and CONNECT, which take no parameters."""
    return '"' + name.replace('"', '""') + '"'


def _connect(settings: DenodoSettings) -> Connection:
    # Imported here so that each route works without the other's native library.
    if settings.address.route == "jdbc":
        from bridge.sources.denodo.jdbc import JdbcConnection

        return JdbcConnection(settings)
    from bridge.sources.denodo.postgresql import PostgresqlConnection

    return PostgresqlConnection(settings)
