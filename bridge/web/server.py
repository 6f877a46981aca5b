"""Starts the service, and stops it at a signal."""

import asyncio
import logging
import os
import secrets
import signal
import socket
import ssl
import tempfile
import threading
from functools import partial
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from tornado.httputil import HTTPServerRequest

from bridge.config.key_store import KeyPair
from bridge.config.schedule import ScheduleSettings
from bridge.config.server import ServerSettings
from bridge.config.settings import Settings
from bridge.config.values import Values
from bridge.model.errors import SettingsError
from bridge.model.request import MAX_BYTES
from bridge.operations.recovery import close_cut_off_runs
from bridge.operations.service import Service
from bridge.sources.jobs.documents import MAX_SENT_BYTES
from bridge.web.access import Access
from bridge.web.app import create_app
from bridge.web.certificate import own_key_pair
from bridge.web.connections import LimitedServer, Limits
from bridge.web.jobs import INTAKE_PATHS
from bridge.web.rotation import keep_secrets_fresh
from bridge.web.token import with_own_token

log = logging.getLogger(__name__)

_BACKLOG = 2048
_STOP_SECONDS = 25
"""How long a running sync gets to finish its current request. Kubernetes waits 30 s."""


def serve(settings: Settings, schedule: ScheduleSettings, server: ServerSettings, values: Values) -> None:
    """Returns after SIGTERM or Ctrl-C. `values` are those from which the settings were read."""
    try:
        settings.state_dir.mkdir(parents=True, exist_ok=True)
        server = with_own_token(server, settings.state_dir)
        pair = (server.key_pair or own_key_pair(settings.state_dir, server.address)) if server.tls else None
    except OSError as error:
        problem = f"{error.strerror}. Change bridge.state-dir, or let the bridge write there."
        raise SettingsError(settings.state_dir, [problem]) from None
    tls = _tls_context(pair, server.client_ca) if pair else None
    service, access = Service(settings, schedule), Access(server)
    if access.tokens:
        threading.Thread(target=access.tokens.load_keys, daemon=True).start()
    keep_secrets_fresh(values, service, access)
    asyncio.run(_serve(service, access, tls))
    log.info("Stopped")


async def _serve(service: Service, access: Access, tls: ssl.SSLContext | None) -> None:
    stop, settings, server = _stop_at_signals(), service.settings, access.server
    with _listen(server) as listener:
        close_cut_off_runs(settings.catalog, settings.prefix, settings.state_dir)
        http = LimitedServer(create_app(service, access), tls, Limits().within_open_files(), partial(_max_body, access))
        http.add_socket(listener)
        log.info("Listening on %s, with the console at %s/console/", server.url, server.url)
        service.schedule.start()
        service.jobs.start()
        await stop.wait()

        service.stop()
        # A run ends only after its current request, and a server that hangs could hold that for minutes.
        deadline = threading.Timer(_STOP_SECONDS, _exit_now)
        deadline.daemon = True
        deadline.start()
        await http.drain()
        while service.has_runs:
            await asyncio.sleep(0.05)


def _max_body(access: Access, request: HTTPServerRequest) -> int:
    """Only a known caller may make the service hold a large body."""
    may_be_large = request.path in INTAKE_PATHS and access.knows(request.headers.get("Authorization", ""))
    return MAX_SENT_BYTES if may_be_large else MAX_BYTES


def _stop_at_signals() -> asyncio.Event:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        try:
            loop.add_signal_handler(number, stop.set)
        except NotImplementedError:  # Windows
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    if hasattr(signal, "SIGHUP"):
        # Tools that rotate logs send it, and it would end the process in the middle of a sync.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    return stop


def _exit_now() -> None:
    log.warning("Stopped without waiting for a request that took over %d s", _STOP_SECONDS)
    os._exit(0)


def _listen(server: ServerSettings) -> socket.socket:
    try:
        family, _, _, _, address = min(socket.getaddrinfo(server.address, server.port, type=socket.SOCK_STREAM))
        takes_ipv4_too = address[0] == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server(address, family=family, backlog=_BACKLOG, dualstack_ipv6=takes_ipv4_too)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        problem = f"{cause}. Stop what is using it, or change server.address or server.port."
        raise SettingsError(f"{server.address}:{server.port}", [problem]) from None
    listener.setblocking(False)
    return listener


def _tls_context(pair: KeyPair, client_ca: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.options |= ssl.OP_NO_RENEGOTIATION
    try:
        _load_key_pair(context, pair)
        if client_ca:
            context.load_verify_locations(client_ca)
            context.verify_mode = ssl.CERT_REQUIRED
    except ssl.SSLError as error:
        problem = f"TLS cannot be set up ({error.reason}). Check the certificate, its key and server.ssl.client-ca."
        raise SettingsError("server.ssl", [problem]) from None
    return context


def _load_key_pair(context: ssl.SSLContext, pair: KeyPair) -> None:
    """Python only takes files, so the key is written under a password that is never stored."""
    password = secrets.token_urlsafe()
    key = serialization.load_pem_private_key(pair.key, None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(password.encode()),
    )
    with tempfile.TemporaryDirectory() as folder:
        chain_file, key_file = Path(folder, "chain.pem"), Path(folder, "key.pem")
        chain_file.write_bytes(pair.chain)
        key_file.write_bytes(key)
        context.load_cert_chain(chain_file, key_file, password)
