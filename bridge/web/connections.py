"""Serves the app within fixed limits, so that no number of slow clients can use up the files or the threads.

One event loop does all the waiting on clients. A request gets a thread only once it has arrived whole.
"""

import asyncio
import logging
import math
import os
import ssl
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, cast
from wsgiref.types import WSGIApplication

from tornado import httputil
from tornado.http1connection import HTTP1Connection, HTTP1ServerConnection
from tornado.httpserver import HTTPServer
from tornado.iostream import IOStream
from tornado.wsgi import WSGIContainer
from werkzeug import Response

from bridge.model.errors import Busy
from bridge.model.request import MAX_BYTES
from bridge.outputs.reply import report_error
from bridge.web.api import respond

log = logging.getLogger(__name__)

_PROBES = ("/health", "/ready")
"""These never wait behind other requests, or a busy service would be restarted as a dead one."""
_MAX_HEAD_BYTES = 256 * 1024
_MAX_DISCARDED_BYTES = 8 * MAX_BYTES
"""So much of a body that is too long is read, because a client that is still sending would not see the refusal."""
_WARNING_SECONDS = 60


class Limits(NamedTuple):
    connections: int = 400
    """This leaves most of 1,024 open files to the syncs. Python on Windows can watch only 512 sockets."""
    working: int = 64
    """The requests that are worked on at once. Further ones wait their turn."""
    request_seconds: float = 30
    """For the TLS handshake and the headers, and again for the body."""
    reply_seconds: float = 120

    @property
    def requests(self) -> int:
        """The requests that are worked on or waiting. The other connections stay free for health checks."""
        return self.connections // 2

    def within_open_files(self) -> "Limits":
        open_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
        return self._replace(connections=min(self.connections, open_files * 2 // 5)) if open_files > 0 else self


class LimitedServer(HTTPServer):
    """Each open connection is either waiting for its client, with a deadline, or has a request in hand."""

    def initialize(  # type: ignore[override]
        self,
        app: WSGIApplication,
        tls: ssl.SSLContext | None,
        limits: Limits,
        max_body: Callable[[httputil.HTTPServerRequest], int] = lambda _: MAX_BYTES,
    ) -> None:
        self.max_body = max_body
        self._app = app
        self._threads = ThreadPoolExecutor(limits.connections)
        self._limits = limits
        self._turns = asyncio.Semaphore(limits.working)
        self._deadlines: dict[IOStream, asyncio.TimerHandle] = {}
        """The connections that are waiting for their client. The one that has waited longest comes first."""
        self._in_hand: set[asyncio.Task[None]] = set()
        self._last_warning = -math.inf
        # `_Request` limits the body instead of Tornado, whose refusal would be a bare 400.
        super().initialize(
            WSGIContainer(app),
            ssl_options=tls,
            max_header_size=_MAX_HEAD_BYTES,
            max_buffer_size=MAX_BYTES,
            max_body_size=2**63,
        )

    def handle_stream(self, stream: IOStream, address: tuple[Any, ...]) -> None:
        self.wait_for_request(stream)
        super().handle_stream(stream, address)
        if len(self._deadlines) + len(self._in_hand) > self._limits.connections:
            self._warn_of_crowding()
            self._hang_up(next(iter(self._deadlines)))

    def start_request(self, server_conn: object, request_conn: httputil.HTTPConnection) -> httputil.HTTPMessageDelegate:
        connection = cast(HTTP1Connection, request_conn)
        self.wait_for_request(connection.stream)
        return _Request(self, connection)

    def on_close(self, server_conn: object) -> None:
        self._hang_up(cast(HTTP1ServerConnection, server_conn).stream)
        super().on_close(server_conn)

    def wait_for_request(self, stream: IOStream) -> None:
        self._set_deadline(stream, self._limits.request_seconds)

    def take(self, request: httputil.HTTPServerRequest, stream: IOStream) -> None:
        self._clear_deadline(stream)
        task = asyncio.create_task(self._answer(request, stream, is_full=len(self._in_hand) >= self._limits.requests))
        self._in_hand.add(task)
        task.add_done_callback(self._in_hand.discard)

    async def drain(self) -> None:
        """Takes no more connections, and returns once the requests in hand have their replies."""
        self.stop()
        while self._in_hand or any(stream.writing() for stream in self._deadlines):
            await asyncio.sleep(0.05)
        await self.close_all_connections()

    async def _answer(self, request: httputil.HTTPServerRequest, stream: IOStream, *, is_full: bool) -> None:
        try:
            if request.path in _PROBES:
                response = await self._call_app(request)
            elif is_full:
                message = f"{self._limits.requests} requests are under way. Try again when some have ended."
                response = respond(report_error(Busy("busy", message)))
            else:
                async with self._turns:
                    response = await self._call_app(request)
            # A finished response is a WSGI app too, and one that is quick enough for the event loop.
            await WSGIContainer(response).handle_request(request)
        except Exception:
            log.exception("A request from %s could not be answered", request.remote_ip)
            stream.close()
        if stream.writing():
            self._set_deadline(stream, self._limits.reply_seconds)

    async def _call_app(self, request: httputil.HTTPServerRequest) -> Response:
        # Without `input_terminated`, Flask takes a chunked body for an empty one.
        environ = WSGIContainer(self._app).environ(request) | {"wsgi.input_terminated": True, "wsgi.multithread": True}
        call = partial(Response.from_app, self._app, environ, buffered=True)
        return await asyncio.get_running_loop().run_in_executor(self._threads, call)

    def _set_deadline(self, stream: IOStream, seconds: float) -> None:
        self._clear_deadline(stream)
        if not stream.closed():
            self._deadlines[stream] = asyncio.get_running_loop().call_later(seconds, self._hang_up, stream)

    def _clear_deadline(self, stream: IOStream) -> None:
        if deadline := self._deadlines.pop(stream, None):
            deadline.cancel()

    def _hang_up(self, stream: IOStream) -> None:
        self._clear_deadline(stream)
        stream.close()

    def _warn_of_crowding(self) -> None:
        if time.monotonic() - self._last_warning > _WARNING_SECONDS:
            self._last_warning = time.monotonic()
            log.warning(
                "%d connections are open, so those that have waited longest are closed", self._limits.connections
            )


class _Request(httputil.HTTPMessageDelegate):
    """Collects one request. Of a body that is too long, it keeps just enough for the app to refuse it."""

    def __init__(self, server: LimitedServer, connection: HTTP1Connection) -> None:
        self._server = server
        self._connection = connection
        self._request: httputil.HTTPServerRequest | None = None
        self._body = bytearray()
        self._max_bytes, self._discarded_bytes = MAX_BYTES, 0

    def headers_received(
        self, start_line: httputil.RequestStartLine | httputil.ResponseStartLine, headers: httputil.HTTPHeaders
    ) -> None:
        self._server.wait_for_request(self._connection.stream)
        request_line = cast(httputil.RequestStartLine, start_line)
        self._request = httputil.HTTPServerRequest(
            connection=self._connection, start_line=request_line, headers=headers
        )
        self._max_bytes = self._server.max_body(self._request)

    def data_received(self, chunk: bytes) -> None:
        if len(self._body) <= self._max_bytes:
            self._body += chunk
            return
        self._discarded_bytes += len(chunk)
        if self._discarded_bytes > _MAX_DISCARDED_BYTES:
            self.finish()

    def finish(self) -> None:
        request, self._request = self._request, None
        if request:
            request.body = bytes(self._body)
            self._server.take(request, self._connection.stream)

    def on_connection_close(self) -> None:
        # The garbage collector may not get to this object for a long time.
        self._request, self._body = None, bytearray()
