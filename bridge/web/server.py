"""Runs the app on granian: one worker process, whose threads each serve a request."""

import logging
import multiprocessing
import os
import secrets
import signal
import socket
import tempfile
import threading
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import serialization
from flask import Flask
from granian.constants import HTTPModes, Interfaces, SSLProtocols
from granian.server import MPServer

from bridge.config.key_store import KeyPair
from bridge.config.schedule import ScheduleSettings
from bridge.config.server import ServerSettings
from bridge.config.settings import Settings
from bridge.model.errors import SettingsError
from bridge.operations.recovery import close_cut_off_runs
from bridge.operations.service import Service
from bridge.runtime.log import LogSettings, start_log
from bridge.web.app import create_app
from bridge.web.certificate import own_key_pair
from bridge.web.token import with_own_token

log = logging.getLogger(__name__)

_CONNECTIONS = 2048
"""Each connection may need a thread, because a client that sends its body slowly holds one. Threads start on demand."""
_STOP_SECONDS = 25
"""How long a running sync gets to finish its current request. Kubernetes waits 30 s."""


class _Server(MPServer):
    tell_worker: Connection

    def signal_handler_interrupt(self, *args: Any, **kwargs: Any) -> None:
        # Granian would wait for a running sync to end. This makes the sync stop after its current batch.
        self.tell_worker.send_bytes(b"stop")
        super().signal_handler_interrupt(*args, **kwargs)  # type: ignore[no-untyped-call]


def serve(settings: Settings, schedule: ScheduleSettings, server: ServerSettings, log_settings: LogSettings) -> None:
    """Returns after SIGTERM or Ctrl-C."""
    address = _free_address(server)
    try:
        settings.state_dir.mkdir(parents=True, exist_ok=True)
        server = with_own_token(server, settings.state_dir)
        pair = (server.key_pair or own_key_pair(settings.state_dir, server.address)) if server.tls else None
    except OSError as error:
        problem = f"{error.strerror}. Change bridge.state-dir, or let the bridge write there."
        raise SettingsError(settings.state_dir, [problem]) from None
    from_parent, to_worker = multiprocessing.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        granian = _Server(
            "bridge",
            address=address,
            port=server.port,
            interface=Interfaces.WSGI,
            http=HTTPModes.http1,
            backlog=_CONNECTIONS,
            blocking_threads=_CONNECTIONS,
            workers_kill_timeout=_STOP_SECONDS,
            log_enabled=False,
            ssl_ca=server.client_ca,
            ssl_client_verify=server.client_ca is not None,
            **(_tls_options(pair, Path(folder)) if pair else {}),
        )
        granian.tell_worker = to_worker
        # Only the worker writes the log file: two processes cannot share its rotation.
        start_log(replace(log_settings, file=None))
        load = partial(_load_app, settings, schedule, server, log_settings, from_parent)
        granian.serve(target_loader=load, wrap_loader=False)
    log.info("Stopped")


def _free_address(server: ServerSettings) -> str:
    """Granian shares a port that is in use, so a second service would silently get half of the requests."""
    try:
        family, _, _, _, socket_address = min(socket.getaddrinfo(server.address, server.port, type=socket.SOCK_STREAM))
        socket.create_server((str(socket_address[0]), server.port), family=family).close()
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        problem = f"{cause}. Stop what is using it, or change server.address or server.port."
        raise SettingsError(f"{server.address}:{server.port}", [problem]) from None
    return str(socket_address[0])


def _tls_options(pair: KeyPair, folder: Path) -> dict[str, Any]:
    """Granian only takes files, so the key is written under a password that is never stored."""
    password = secrets.token_urlsafe()
    key = serialization.load_pem_private_key(pair.key, None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(password.encode()),
    )
    (folder / "chain.pem").write_bytes(pair.chain)
    (folder / "key.pem").write_bytes(key)
    return {
        "ssl_cert": folder / "chain.pem",
        "ssl_key": folder / "key.pem",
        "ssl_key_password": password,
        "ssl_protocol_min": SSLProtocols.tls12,
    }


def _load_app(
    settings: Settings,
    schedule: ScheduleSettings,
    server: ServerSettings,
    log_settings: LogSettings,
    parent: Connection,
) -> Flask:
    start_log(log_settings)
    service = Service(settings, schedule)
    close_cut_off_runs(settings.catalog, settings.prefix, settings.state_dir)
    log.info("Listening on %s, with the console at %s/console/", server.url, server.url)
    service.schedule.start()
    threading.Thread(target=_follow_parent, args=(parent, service), daemon=True).start()
    return create_app(service, server)


def _follow_parent(messages: Connection, service: Service) -> None:
    parent = multiprocessing.parent_process()
    ready = wait([messages, parent.sentinel] if parent else [messages])
    service.stop()
    if parent and parent.sentinel in ready:
        # The parent was killed. An orphaned worker would keep the port, and block the next start.
        os.kill(os.getpid(), signal.SIGTERM)
