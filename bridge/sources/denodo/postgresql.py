"""Denodo over its PostgreSQL port, with psycopg2 and no Java."""

import contextlib
import ctypes
import os
import selectors
import ssl
import threading
import time
from collections.abc import Collection, Sequence

import certifi
import psycopg2
from psycopg2 import _psycopg, extensions

from bridge.config.denodo import DenodoSettings
from bridge.sources.connection import DriverError, Row, TimedOut, as_cell


class _Text:
    """A parameter quoted as VQL. psycopg2 would double backslashes or write E'', and VQL has neither."""

    def __init__(self, value: str) -> None:
        self._value = value

    def __conform__(self, _protocol: object) -> "_Text":
        return self

    def getquoted(self) -> bytes:
        return ("'" + self._value.replace("'", "''") + "'").encode()


class PostgresqlConnection:
    """It is asynchronous, because psycopg2 has no other way to time out a server without statement_timeout."""

    def __init__(self, settings: DenodoSettings) -> None:
        self._timeout = settings.query_timeout
        from_settings = {"user": settings.username, "password": settings.password, **settings.driver_properties}
        try:
            from_url = extensions.parse_dsn("postgresql://" + settings.url.partition("://")[2])
        except (psycopg2.Error, ValueError):
            # libpq's own message would quote the part that it choked on, which is usually the password.
            raise DriverError("denodo.url has an unknown parameter, or a % or & that is not encoded") from None
        try:
            options = {
                "dbname": "admin",
                "hostaddr": "",  # Otherwise PGHOSTADDR could send the password to a host that the settings do not name.
                **_trusted_roots(settings),
                **from_url,
                **{name: value for name, value in from_settings.items() if value},
                "port": settings.address.port,
                "client_encoding": "UTF8",
            }
            self._connection = psycopg2.connect(extensions.make_dsn(**options), async_=True)
            self._wait(settings.connect_timeout)
        except psycopg2.Error as error:
            raise DriverError(error) from None

    def fetch(self, statement: str, parameters: Sequence[str], labels: Collection[str] | None) -> list[Row]:
        try:
            with self._connection.cursor() as cursor:
                if parameters:
                    cursor.execute(statement.replace("?", "%s"), [_Text(value) for value in parameters])
                else:
                    cursor.execute(statement)
                self._wait(self._timeout)
                if cursor.description is None:
                    return []
                all_labels = enumerate(column.name.lower() for column in cursor.description)
                wanted = [(index, label) for index, label in all_labels if labels is None or label in labels]
                return [{label: _cell(row[index]) for index, label in wanted} for row in cursor]
        except psycopg2.Error as error:
            raise DriverError(error) from None

    def version(self) -> None:
        return None

    def close(self) -> None:
        self._connection.close()

    def _wait(self, seconds: int) -> None:
        deadline = time.monotonic() + seconds
        while (state := self._connection.poll()) != extensions.POLL_OK:
            event = selectors.EVENT_READ if state == extensions.POLL_READ else selectors.EVENT_WRITE
            with selectors.DefaultSelector() as selector:
                selector.register(self._connection.fileno(), event)
                if time.monotonic() > deadline or not selector.select(deadline - time.monotonic()):
                    if self._connection.status == extensions.STATUS_READY:
                        self._cancel_query()
                    self.close()
                    raise TimedOut(f"no answer within {seconds} s")

    def _cancel_query(self) -> None:
        """Calls libpq itself, because psycopg2's `cancel` would freeze every thread until the server has answered."""
        with contextlib.suppress(OSError, AttributeError):  # On Windows, psycopg2 does not expose libpq.
            libpq = ctypes.CDLL(_psycopg.__file__)
            libpq.PQgetCancel.restype = ctypes.c_void_p
            request = ctypes.c_void_p(libpq.PQgetCancel(ctypes.c_void_p(self._connection.pgconn_ptr)))

            def send() -> None:
                libpq.PQcancel(request, ctypes.create_string_buffer(256), 256)
                libpq.PQfreeCancel(request)

            sender = threading.Thread(target=send, daemon=True)
            sender.start()
            sender.join(2)


def _trusted_roots(settings: DenodoSettings) -> dict[str, str]:
    """Names the CAs to trust. By itself, libpq trusts only those in the user's own root.crt."""
    if settings.ca_file:
        return {"sslrootcert": str(settings.ca_file)}
    user_has_roots = "PGSSLROOTCERT" in os.environ or os.path.exists(os.path.expanduser("~/.postgresql/root.crt"))
    if user_has_roots or not settings.verifies_tls:
        return {}
    return {"sslrootcert": ssl.get_default_verify_paths().cafile or certifi.where()}


def _cell(value: object) -> str | None:
    return None if value is None else as_cell(str(value))
