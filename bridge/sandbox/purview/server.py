"""A loopback HTTPS server with one thread per kept-alive connection."""

import json
import selectors
import socket
import ssl
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler
from typing import Any

from .calls import DropConnection, Reply

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: Message
    content: bytes


class HttpsServer:
    """Holds its port from construction, so the address can be handed out before it listens."""

    def __init__(self, context: ssl.SSLContext, respond: Callable[[Request], Reply]) -> None:
        self._context = context
        self._respond = respond
        self._listener = _bind(0)
        self.port: int = self._listener.getsockname()[1]
        self._running: tuple[threading.Thread, socket.socket] | None = None
        self._connections: dict[ssl.SSLSocket, threading.Thread] = {}
        self._lock = threading.Lock()

    def start(self) -> None:
        if self._running:
            return
        if self._listener.fileno() < 0:
            self._listener = _bind(self.port)
        self._listener.listen(socket.SOMAXCONN)
        self._listener.setblocking(False)
        # Closing one end of the pair wakes the accepting thread at once. Polling would make every stop wait.
        stop_sender, stop_receiver = socket.socketpair()
        thread = threading.Thread(target=self._accept, args=(stop_receiver,), name="purview-accept", daemon=True)
        self._running = thread, stop_sender
        thread.start()

    def stop(self) -> None:
        if self._running:
            thread, stop_sender = self._running
            self._running = None
            stop_sender.close()
            thread.join()
        self._listener.close()
        with self._lock:
            threads = list(self._connections.values())
            for connection in self._connections:
                # This bypasses the TLS layer, which the connection's own thread may be using.
                with suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)
        # A thread that is still inside OpenSSL when the interpreter exits can abort the process.
        deadline = time.monotonic() + 1
        for thread in set(threads) - {threading.current_thread()}:
            thread.join(max(0, deadline - time.monotonic()))

    def _accept(self, stop_receiver: socket.socket) -> None:
        with stop_receiver, selectors.DefaultSelector() as selector:
            selector.register(stop_receiver, selectors.EVENT_READ)
            selector.register(self._listener, selectors.EVENT_READ)
            while all(key.fileobj is not stop_receiver for key, _ in selector.select()):
                with suppress(OSError), self._listener.accept()[0] as plain:
                    plain.setblocking(True)
                    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    # A client that never starts the TLS handshake must block only its own thread.
                    secure = self._context.wrap_socket(plain, server_side=True, do_handshake_on_connect=False)
                    thread = threading.Thread(target=self._serve, args=(secure,), name="purview", daemon=True)
                    with self._lock:
                        self._connections[secure] = thread
                    thread.start()

    def _serve(self, connection: ssl.SSLSocket) -> None:
        try:
            with suppress(OSError, DropConnection):
                connection.do_handshake()
                _Handler(connection, self._respond)
        finally:
            with self._lock:
                del self._connections[connection]
                with suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)
                connection.close()


def _bind(port: int) -> socket.socket:
    listener = socket.socket()
    # Lets a restart take the port back. On Windows the option would let others share it instead.
    if not hasattr(socket, "SO_EXCLUSIVEADDRUSE"):
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.bind((HOST, port))
    return listener


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, connection: ssl.SSLSocket, respond: Callable[[Request], Reply]) -> None:
        self._respond = respond
        no_socketserver: Any = None
        super().__init__(connection, (HOST, 0), no_socketserver)

    def log_message(self, format: str, *args: Any) -> None:
        """The base class would print every request on standard error."""

    def _answer(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            self.send_error(411)
            return
        content = self.rfile.read(int(length))
        if len(content) < int(length):
            raise DropConnection
        try:
            reply = self._respond(Request(self.command, self.path, self.headers, content))
            payload, headers = _encode(reply)
        except DropConnection:
            raise
        except Exception as error:
            # Nothing is logged, so the reply is the only place where a faulty hook can show itself.
            reply = Reply(500, ascii(error).encode())
            payload, headers = _encode(reply)
        self.send_response_only(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(payload)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _answer


def _encode(reply: Reply) -> tuple[bytes, dict[str, str]]:
    headers = {"x-ms-correlation-request-id": str(uuid.uuid4())}
    if reply.body is None or isinstance(reply.body, bytes):
        payload = reply.body or b""
    else:
        payload = json.dumps(reply.body, separators=(",", ":")).encode()
        # Purview was recorded sending this error shape without a Content-Type.
        if not (isinstance(reply.body, dict) and isinstance(reply.body.get("error"), dict)):
            headers["Content-Type"] = "application/json"
    headers["Content-Length"] = str(len(payload))
    replaced = {name.lower() for name in reply.headers}
    kept = {name: value for name, value in headers.items() if name.lower() not in replaced}
    return payload, {**kept, **reply.headers}
