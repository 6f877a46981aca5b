"""One client's conversation: log-in, then simple and extended queries."""

import logging
import queue
import re
import secrets
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from bridge.sandbox.denodo import wire
from bridge.sandbox.denodo.context import ClientSession
from bridge.sandbox.denodo.errors import DropConnection, VqlError
from bridge.sandbox.denodo.results import Result, ResultField
from bridge.sandbox.denodo.vql import Query, count_placeholders, split_statements

_log = logging.getLogger(__name__)

_PROTOCOL_3, _CANCEL_REQUEST, _SSL_REQUEST, _GSS_REQUEST = 196608, 80877102, 80877103, 80877104
_AUTHENTICATED, _SEND_PASSWORD = 0, 3
_SERVER_SETTINGS = {
    "server_version": "9.6.8",  # what Denodo's own SQLAlchemy dialect assumes
    "server_encoding": "UTF8",
    "client_encoding": "UTF8",
    "DateStyle": "ISO, MDY",
    "TimeZone": "UTC",
    "integer_datetimes": "on",
    "standard_conforming_strings": "on",
}
_DRIVER_SETUP = re.compile(
    r"SET (extra_float_digits|application_name|datestyle|client_encoding) (=|TO) (\d+|'([^']|'')*')",
    re.IGNORECASE,
)


class Backend(Protocol):
    cancellations: int

    def log_in(self, user: str, password: str, database: str) -> ClientSession: ...

    def describe(self, query: Query) -> Sequence[ResultField]: ...

    def execute(self, session: ClientSession, query: Query) -> Result: ...


@dataclass
class _Prepared:
    text: str
    parameter_oids: list[int]
    described: Sequence[ResultField] | None = None  # the columns last described to the client


@dataclass
class _Portal:
    prepared: _Prepared
    query: Query
    format_codes: list[int]
    result: Result | None = None
    rows_sent: int = 0


class _StalePlan(VqlError):
    """Its error code makes the JDBC driver prepare the statement again and retry."""


class ClientConnection:
    def __init__(self, client: socket.socket, backend: Backend, cancel: Callable[[bytes], None]) -> None:
        self.cancel_key = secrets.token_bytes(8)
        self._socket = client
        self._channel = wire.Channel(client)
        self._backend = backend
        self._cancel_by_key = cancel
        self._session = ClientSession("", "")
        self._prepared: dict[str, _Prepared] = {}
        self._portals: dict[str, _Portal] = {}
        self._outcome: queue.SimpleQueue[Result | Exception] = queue.SimpleQueue()
        self._aborted = False

    def serve(self) -> None:
        try:
            with suppress(DropConnection, OSError):
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._log_in()
                self._answer_messages()
        finally:
            self._channel.close()

    def cancel(self) -> None:
        """Fails the running statement, if there is one. Another thread may call this."""
        self._backend.cancellations += 1
        self._outcome.put(VqlError("The query was canceled"))

    def abort(self) -> None:
        """Makes `serve` return, whatever it waits for. Another thread may call this."""
        self._aborted = True
        self._outcome.put(DropConnection())
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _log_in(self) -> None:
        options = self._startup_options()
        self._channel.send(b"R", _SEND_PASSWORD.to_bytes(4))
        self._channel.flush()
        kind, payload = self._channel.receive()
        if kind != b"p":
            raise DropConnection
        user = options.get("user", "")
        try:
            self._session = self._backend.log_in(user, payload.text(), options.get("database", user))
        except VqlError as error:
            self._channel.send(b"E", wire.error_body(str(error), severity="FATAL"))
            self._channel.flush()
            raise DropConnection from None
        self._channel.send(b"R", _AUTHENTICATED.to_bytes(4))
        for name, value in _SERVER_SETTINGS.items():
            self._channel.send(b"S", wire.strings(name, value))
        self._channel.send(b"K", self.cancel_key)
        self._ready()

    def _startup_options(self) -> dict[str, str]:
        payload = self._channel.receive_untyped()
        while (code := payload.integer(4)) in (_SSL_REQUEST, _GSS_REQUEST):
            self._channel.send_raw(b"N")
            self._channel.flush()
            payload = self._channel.receive_untyped()
        if code == _CANCEL_REQUEST:
            self._cancel_by_key(payload.take(8))
        if code != _PROTOCOL_3:
            raise DropConnection
        return {name: payload.text() for name in iter(payload.text, "")}

    def _answer_messages(self) -> None:
        handlers: dict[bytes, Callable[[wire.Payload], None]] = {
            b"Q": self._simple_query,
            b"P": self._parse,
            b"B": self._bind,
            b"D": self._describe,
            b"E": self._execute,
            b"C": self._close,
            b"H": lambda _: self._channel.flush(),
            b"S": lambda _: self._portals.clear(),
        }
        failed = False
        while True:
            kind, payload = self._channel.receive()
            if kind not in handlers:  # The client's Terminate message ends up here too.
                return
            # After an error, the protocol discards the rest of the batch.
            if not failed or kind == b"S":
                try:
                    handlers[kind](payload)
                except VqlError as error:
                    code = "26000" if isinstance(error, _StalePlan) else wire.GENERAL_ERROR
                    self._channel.send(b"E", wire.error_body(str(error), code=code))
                    failed = True
            if kind in (b"Q", b"S"):
                failed = False
                self._ready()

    def _ready(self) -> None:
        self._channel.send(b"Z", b"I")
        self._channel.flush()

    def _simple_query(self, payload: wire.Payload) -> None:
        for text in split_statements(payload.text()) or [""]:
            portal = _Portal(_Prepared(text, []), Query(text), [])
            if fields := self._result(portal).fields:
                self._send_fields(fields, [])
            self._send_rows(portal, 0)

    def _parse(self, payload: wire.Payload) -> None:
        # The text is checked only when run, so that a rejected statement is recorded like any other.
        name, text, oids = payload.text(), payload.text(), payload.integers(4)
        self._prepared[name] = _Prepared(text, oids + [0] * (count_placeholders(text) - len(oids)))
        self._channel.send(b"1")

    def _bind(self, payload: wire.Payload) -> None:
        name, prepared = payload.text(), self._find_prepared(payload.text())
        parameter_codes, values, result_codes = payload.integers(2), payload.values(), payload.integers(2)
        oids = prepared.parameter_oids
        if len(values) != len(oids):
            raise VqlError(f"The statement takes {len(oids)} parameters, not {len(values)}")
        flags = wire.binary_flags(parameter_codes, len(values))
        query = Query(prepared.text, tuple(map(wire.decode_parameter, values, oids, flags)))
        # The driver remembers a named statement's columns, which new quirks can change.
        if prepared.described and prepared.described != self._fields(query):
            raise _StalePlan("The columns of the prepared statement have changed")
        self._portals[name] = _Portal(prepared, query, result_codes)
        self._channel.send(b"2")

    def _describe(self, payload: wire.Payload) -> None:
        if payload.take(1) == b"S":
            prepared = self._find_prepared(payload.text())
            fields = self._fields(Query(prepared.text, (None,) * len(prepared.parameter_oids)))
            self._channel.send(b"t", wire.parameter_description(prepared.parameter_oids))
            self._send_fields(fields, [])
        else:
            portal = self._find_portal(payload.text())
            prepared, fields = portal.prepared, self._result(portal).fields
            self._send_fields(fields, portal.format_codes)
        prepared.described = fields

    def _execute(self, payload: wire.Payload) -> None:
        self._send_rows(self._find_portal(payload.text()), payload.integer(4))

    def _close(self, payload: wire.Payload) -> None:
        (self._prepared if payload.take(1) == b"S" else self._portals).pop(payload.text(), None)
        self._channel.send(b"3")

    def _find_prepared(self, name: str) -> _Prepared:
        if name not in self._prepared:
            raise VqlError(f"The prepared statement '{name}' does not exist")
        return self._prepared[name]

    def _find_portal(self, name: str) -> _Portal:
        if name not in self._portals:
            raise VqlError(f"The portal '{name}' does not exist")
        return self._portals[name]

    def _send_fields(self, fields: Sequence[ResultField], format_codes: list[int]) -> None:
        if fields:
            self._channel.send(b"T", wire.row_description(fields, format_codes))
        else:
            self._channel.send(b"n")

    def _send_rows(self, portal: _Portal, limit: int) -> None:
        fields, rows, drop_after = self._result(portal)
        batch = rows[portal.rows_sent : portal.rows_sent + limit if limit > 0 else None]
        if drop_after is not None and portal.rows_sent + len(batch) >= drop_after:
            last = rows[portal.rows_sent : drop_after]
            self._channel.send_raw(wire.data_rows(fields, last, portal.format_codes))
            self._channel.flush()
            raise DropConnection
        portal.rows_sent += len(batch)
        self._channel.send_raw(wire.data_rows(fields, batch, portal.format_codes))
        if not portal.query.text.strip():
            self._channel.send(b"I")
        elif portal.rows_sent < len(rows):
            self._channel.send(b"s")
        else:
            self._channel.send(b"C", wire.strings(f"SELECT {len(batch)}" if fields else "SET"))

    def _fields(self, query: Query) -> Sequence[ResultField]:
        return [] if _is_driver_setup(query) else self._backend.describe(query)

    def _result(self, portal: _Portal) -> Result:
        if portal.result is None:
            portal.result = Result([], []) if _is_driver_setup(portal.query) else self._run(portal.query)
        return portal.result

    def _run(self, query: Query) -> Result:
        """Runs the statement on a thread of its own, so that a cancel or a stop need not wait for it."""
        outcome: queue.SimpleQueue[Result | Exception] = queue.SimpleQueue()
        self._outcome = outcome
        if self._aborted:
            raise DropConnection

        def work() -> None:
            try:
                outcome.put(self._backend.execute(self._session, query))
            except (VqlError, DropConnection) as error:
                outcome.put(error)
            except Exception as error:
                _log.exception("The Denodo simulator failed on a statement")
                outcome.put(VqlError(f"The simulator failed: {error!r}"))

        threading.Thread(target=work, name="denodo-simulator-query", daemon=True).start()
        try:
            first = outcome.get(timeout=self._session.query_timeout_seconds or None)
        except queue.Empty:
            first = VqlError("The query timed out")
        if isinstance(first, Exception):
            raise first
        return first


def _is_driver_setup(query: Query) -> bool:
    """An empty statement counts, because that is how the JDBC driver tests a connection."""
    return not query.text.strip() or bool(_DRIVER_SETUP.fullmatch(query.text))
