"""The settings of the HTTPS service."""

import ipaddress
import re
from dataclasses import dataclass, field

from bridge.config.key_store import KeyPair, read_key_pair
from bridge.config.values import Values


@dataclass(frozen=True)
class ServerSettings:
    address: str
    port: int
    api_token: str | None = field(repr=False)
    tls: bool
    key_pair: KeyPair | None = field(repr=False)
    """None when the service is to make its own."""

    @property
    def url(self) -> str:
        """Where a client on this machine reaches the service."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.address, self.address)
        return f"{'https' if self.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{self.port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def read_server(values: Values) -> ServerSettings:
    address = values.required("server.address", "the address to listen on").strip("[]")
    if not re.fullmatch(r"[A-Za-z0-9.:_-]{1,200}", address):
        values.problem("server.address", "must be an IP address or a host name")
    token = values.text("server.api-token")
    if token and not re.fullmatch(r"[!-~]+", token):
        values.problem("server.api-token", "must be ASCII without spaces, because it travels in a header")
    open_to_all = values.flag("server.allow-unauthenticated")
    if not (token or open_to_all or is_loopback(address)):
        values.problem(
            "server.api-token",
            "is not set, but server.address lets other machines in. "
            "Set a token, or accept that with server.allow-unauthenticated=true",
        )
    tls = values.flag("server.ssl.enabled")
    port = values.number("server.port", 1, 65535)
    return ServerSettings(address, port, token, tls, read_key_pair(values) if tls else None)
