"""One signed-in connection, which tells a refused statement from a lost server."""

import contextlib
import logging
import re
import threading
import time
from collections.abc import Collection, Sequence
from functools import partial

from bridge.config.denodo import DenodoSettings
from bridge.config.transport import tls_advice
from bridge.model.errors import BridgeError, Stopped
from bridge.model.quoting import vql_name
from bridge.model.redaction import quote_cause
from bridge.runtime.calls import Call
from bridge.runtime.retry import Transient, with_retries
from bridge.sources.connection import Connection, DriverError, Row, TimedOut
from bridge.sources.denodo.grants import grant_statement
from bridge.sources.denodo.observations import MAX_TIME_OUTS, Observations

log = logging.getLogger(__name__)

_ATTEMPTS = 3
_CALL_NAME = re.compile(r"(?<=FROM )\w+|^(?!SELECT)[A-Z_ ]*[A-Z]")
_SLOW = "no answer within"


class Refused(BridgeError):
    """Denodo is there, but this statement failed or took too long."""

    def __init__(self, statement: str, cause: str) -> None:
        code = "denodo_timeout" if cause.startswith(_SLOW) else "denodo_failed"
        super().__init__(code, f"{statement} failed in Denodo: {cause}. {remedy_for(cause)}.")
        self.call = _call_name(statement)
        self.cause = cause


class MissingColumn(Refused):
    """The result lacks a column that the bridge needs. Asking about fewer views would not help."""


def remedy_for(cause: str) -> str:
    """What to do about the cause of a `Refused`."""
    if cause.startswith(_SLOW):
        return "If the server is just slow, raise denodo.query-timeout"
    return "If this lasts, check the account's grants with `doctor`, and the element in Denodo"


def _call_name(statement: str) -> str:
    """The procedure or command, without any name that the statement holds."""
    return match[0] if (match := _CALL_NAME.search(statement)) else "SELECT"


def is_about_password(cause: str) -> bool:
    """Denodo's errors carry no code, so only their words can tell."""
    return any(word in cause.lower() for word in ("password", "authentic"))


def is_about_connect(cause: str) -> bool:
    return "privilege" in cause.lower()


def connect_advice(settings: DenodoSettings) -> str:
    grant = grant_statement(settings.username, "CONNECT", settings.database)
    return f"The account needs CONNECT on the database in denodo.url, so have an administrator run: {grant}"


class SignInFailed(BridgeError):
    def __init__(self, settings: DenodoSettings, cause: str) -> None:
        advice = "Check denodo.url, denodo.username and denodo.password"
        if is_about_connect(cause):
            advice = connect_advice(settings).removesuffix(";")
        elif settings.verifies_tls and not is_about_password(cause):
            advice = f"Check denodo.url. The password goes only over verified TLS. {tls_advice('denodo')}"
        super().__init__("denodo_unreachable", f"Could not sign in to Denodo at {settings.address}: {cause}. {advice}.")
        self.cause = cause


class Session:
    def __init__(self, settings: DenodoSettings, stop: threading.Event, observations: Observations) -> None:
        self._settings = settings
        self._stop = stop
        self._observations = observations
        self._database: str | None = None
        self._connection = self._sign_in()
        self._is_broken = False

    def _sign_in(self) -> Connection:
        try:
            connection = _connect(self._settings)
        except DriverError as error:
            raise SignInFailed(self._settings, quote_cause(error, self._settings.secrets)) from None
        if not self._settings.uses_denodos_driver:
            # Port 9996 has a time limit of its own. This one also stops a query that a cancel request does not reach.
            with contextlib.suppress(DriverError):
                connection.fetch(f"SET QUERYTIMEOUT TO {(self._settings.query_timeout + 1) * 1000}", (), ())
        return connection

    def close(self) -> None:
        self._connection.close()

    def fetch(
        self,
        statement: str,
        *parameters: str,
        labels: Collection[str] | None,
        optional: Collection[str] = (),
        expected: Collection[str] = (),
    ) -> list[Row]:
        """Returns rows with these labels, or with all. A result that lacks one of `labels` counts as refused.

        An `optional` label is one that only some versions have. Where it is lacking, its cells are None.
        An `expected` label is one that every version should have. Where it is lacking, the rows lack it too, and
        the read reports that.
        """
        shown = f"{statement} with {', '.join(parameters)}" if parameters else statement
        wanted = None if labels is None or self._observations.call_log else {*labels, *optional, *expected}
        rows = self._fetch(statement, parameters, wanted, shown)
        log.debug("Denodo: %s gave %d rows", shown, len(rows))
        if not rows:
            return rows
        if missing := set(labels or ()) - set(rows[0]):
            raise MissingColumn(shown, f"the result has no column {', '.join(sorted(missing))}")
        lacking = (label for label in expected if label not in rows[0])
        self._observations.missing_columns.update((_call_name(statement), label) for label in lacking)
        blanks = dict.fromkeys(label for label in optional if label not in rows[0])
        return [row | blanks for row in rows] if blanks else rows

    def version(self) -> str | None:
        try:
            return self._connection.version()
        except DriverError:
            return None

    def use(self, database: str) -> None:
        """Each CONNECT DATABASE opens a session on the server, so the one before it is closed first."""
        if database == self._database:
            return
        if self._database is not None and not self._is_broken:
            try:
                self._connection.fetch("CLOSE", (), ())
            except DriverError:
                self._is_broken = True
        self._database = None
        self.fetch(f"CONNECT DATABASE {vql_name(database)}", labels=())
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
        time_outs, call = self._observations.time_outs, _call_name(statement)
        key = (call, parameters[0] if parameters else self._database or "", str(len(parameters)))
        too_slow = f"{_SLOW} {self._settings.query_timeout} s"
        if time_outs[key] >= MAX_TIME_OUTS:
            raise Refused(shown, f"{too_slow} to {MAX_TIME_OUTS} such queries in a row, so this one was not sent")
        started, outcome, rows = time.monotonic(), "refused", list[Row]()
        try:
            if self._is_broken:
                self._reconnect()
            rows, outcome = self._connection.fetch(statement, parameters, labels), "ok"
        except TimedOut:
            time_outs[key] += 1
            self._is_broken, outcome = True, "timed out"
            raise Refused(shown, too_slow) from None
        except DriverError as error:
            cause = quote_cause(error, self._settings.secrets)
            if self._is_connected():
                raise Refused(shown, cause) from None
            log.warning("The connection to Denodo broke during %s", shown)
            self._is_broken, outcome = True, "connection lost"
            raise Transient(cause) from None
        finally:
            if call_log := self._observations.call_log:
                columns = tuple(rows[0]) if rows else ()
                call_log.calls.append(Call("Denodo", call, outcome, time.monotonic() - started, len(rows), columns))
        time_outs.pop(key, None)
        return rows

    def _reconnect(self) -> None:
        self._connection.close()
        self._connection = self._sign_in()
        if self._database:
            self._connection.fetch(f"CONNECT DATABASE {vql_name(self._database)}", (), ())
        self._is_broken = False

    def _is_connected(self) -> bool:
        """Denodo's errors carry no code, so only a second question shows whether it is still there."""
        try:
            self._connection.fetch("LIST DATABASES", (), ())
        except DriverError:
            return False
        return True


def _connect(settings: DenodoSettings) -> Connection:
    # Imported here so that each route works without the other's native library.
    if settings.address.route == "jdbc":
        from bridge.sources.denodo.jdbc import JdbcConnection

        return JdbcConnection(settings)
    from bridge.sources.denodo.postgresql import PostgresqlConnection

    return PostgresqlConnection(settings)
