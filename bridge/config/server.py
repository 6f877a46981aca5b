"""The settings of the HTTPS service."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from bridge.config.key_store import KeyPair, read_key_pair
from bridge.config.values import Values


class Role(IntEnum):
    """Each includes those before it."""

    READ = 1
    SYNC = 2
    DELETE = 3

    def __str__(self) -> str:
        return self.name.lower()


class Caller(NamedTuple):
    name: str
    role: Role


@dataclass(frozen=True)
class ServerSettings:
    address: str
    port: int
    api_token: str | None = field(repr=False)
    tls: bool
    key_pair: KeyPair | None = field(repr=False)
    """None when the service is to make its own."""
    named_tokens: Mapping[str, Caller] = field(default_factory=dict, repr=False)
    client_ca: Path | None = None
    is_open: bool = False
    """Whether callers need no token. Only server.allow-unauthenticated makes it so."""

    @property
    def needs_own_token(self) -> bool:
        return not (self.callers or self.is_open)

    @property
    def callers(self) -> dict[str, Caller]:
        """By token."""
        return {**self.named_tokens, **({self.api_token: Caller("api-token", Role.DELETE)} if self.api_token else {})}

    @property
    def url(self) -> str:
        """Where a client on this machine reaches the service."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.address, self.address)
        return f"{'https' if self.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{self.port}"


def read_server(values: Values) -> ServerSettings:
    address = values.required("server.address", "the address to listen on").strip("[]")
    if not re.fullmatch(r"[A-Za-z0-9.:_-]{1,200}", address):
        values.problem("server.address", "must be an IP address or a host name")
    token = _token(values, "server.api-token")
    named = _named_tokens(values, token)
    is_open = values.flag("server.allow-unauthenticated") and not (token or named)
    tls = values.flag("server.ssl.enabled")
    port = values.number("server.port", 1, 65535)
    client_ca = values.ca_file("server.ssl.client-ca")
    if client_ca and not tls:
        values.problem("server.ssl.client-ca", "is set, but server.ssl.enabled=false. Nothing would be checked")
    key_pair = read_key_pair(values) if tls else None
    return ServerSettings(address, port, token, tls, key_pair, named, client_ca, is_open)


def _token(values: Values, key: str) -> str | None:
    token = values.text(key)
    if token and not re.fullmatch(r"[!-~]+", token):
        values.problem(key, "must be ASCII without spaces, because it travels in a header")
    return token


def _named_tokens(values: Values, api_token: str | None) -> dict[str, Caller]:
    roles = {key.replace(".role.", ".token.", 1): key for key, _, _ in values.members("server.role")}
    callers: dict[str, Caller] = {}
    for key, name, _ in values.members("server.token"):
        token, role_key = _token(values, key) or "", roles.pop(key, None)
        role = values.choice(role_key, list(map(str, Role))) if role_key else None
        if token in (api_token, *callers):
            values.problem(key, "is the same as another token. Give each caller its own")
        callers[token] = Caller(name, Role[(role or "read").upper()])
    for token_key, key in roles.items():
        values.problem(key, f"is set, but {token_key} is not")
    return callers
