"""Accepts clients on a loopback port and gives each a thread."""

import selectors
import socket
import threading
from contextlib import suppress

from bridge.sandbox.denodo.connection import Backend, ClientConnection


class Listener:
    def __init__(self, backend: Backend, port: int) -> None:
        self._backend = backend
        self._socket = socket.create_server(("127.0.0.1", port), backlog=128)
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        # Closing a listening socket does not wake `accept` on every system. Closing one end of a socket pair does.
        self._stop_receiver, self._stop_sender = socket.socketpair()
        self._lock = threading.Lock()
        self._connections: dict[ClientConnection, threading.Thread] = {}
        self._thread = threading.Thread(target=self._accept, name="denodo-simulator", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop_sender.close()
        self._thread.join()
        with self._lock:
            connections = dict(self._connections)
        for connection in connections:
            connection.abort()
        for thread in connections.values():
            thread.join(timeout=1)

    def _accept(self) -> None:
        with self._socket, self._stop_receiver, selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            selector.register(self._stop_receiver, selectors.EVENT_READ)
            while all(key.fileobj is self._socket for key, _ in selector.select()):
                with suppress(BlockingIOError, ConnectionError):  # the client has already left
                    self._start(self._socket.accept()[0])

    def _start(self, client: socket.socket) -> None:
        client.setblocking(True)
        connection = ClientConnection(client, self._backend, self._cancel)
        thread = threading.Thread(target=self._serve, args=[connection], name="denodo-simulator-client", daemon=True)
        with self._lock:
            self._connections[connection] = thread
        thread.start()

    def _serve(self, connection: ClientConnection) -> None:
        try:
            connection.serve()
        finally:
            with self._lock:
                del self._connections[connection]

    def _cancel(self, key: bytes) -> None:
        with self._lock:
            for connection in self._connections:
                if connection.cancel_key == key:
                    connection.cancel()
