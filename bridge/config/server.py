"""The settings of the HTTPS service."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bridge.config.console import ConsoleSettings, read_console
from bridge.config.declarations import ServerKeys
from bridge.config.key_store import KeyPair, read_key_pair
from bridge.config.keys import Member
from bridge.config.roles import Caller, Role
from bridge.config.sso import SsoSettings, read_sso
from bridge.config.values import Values


@dataclass(frozen=True)
class ServerSettings:
    address: str
    port: int
    api_token: str | None = field(repr=False)
    tls: bool
    key_pair: KeyPair | None = field(repr=False)
    """If this is None, the service makes its own certificate."""
    named_tokens: Mapping[str, Caller] = field(default_factory=dict, repr=False)
    client_ca: Path | None = None
    is_open: bool = False
    """If true, callers need no token. Only server.allow-unauthenticated can make it true."""
    sso: SsoSettings | None = None
    console: ConsoleSettings = field(default_factory=ConsoleSettings)

    @property
    def needs_own_token(self) -> bool:
        return not (self.callers or self.is_open)

    @property
    def callers(self) -> dict[str, Caller]:
        """Maps each token to its caller."""
        return {**self.named_tokens, **({self.api_token: Caller("api-token", Role.DELETE)} if self.api_token else {})}

    @property
    def url(self) -> str:
        """The address at which a client on this machine reaches the service."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.address, self.address)
        return f"{'https' if self.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{self.port}"


def read_server(values: Values) -> ServerSettings:
    keys = values.section(ServerKeys)
    named_tokens, sso = _named_tokens(values, keys), read_sso(values)
    if keys.client_ca and not keys.tls:
        values.problem("server.ssl.client-ca", "is set, but server.ssl.enabled=false. Nothing would be checked")
    return ServerSettings(
        address=keys.address.strip("[]"),
        port=keys.port,
        api_token=keys.api_token,
        tls=keys.tls,
        key_pair=read_key_pair(values) if keys.tls else None,
        named_tokens=named_tokens,
        client_ca=keys.client_ca,
        is_open=keys.allow_unauthenticated and not (keys.api_token or named_tokens or sso),
        sso=sso,
        console=read_console(values),
    )


def _named_tokens(values: Values, keys: ServerKeys) -> dict[str, Caller]:
    roles = {}
    for name, role in keys.roles.items():
        roles[Member("server.token", name).key] = Role[role.upper()]
        if not values.is_set(f"server.token.{name}"):
            values.problem(f"server.role.{name}", f"is set, but server.token.{name} is not")
    callers: dict[str, Caller] = {}
    for name, token in keys.tokens.items():
        if token in (keys.api_token, *callers):
            values.problem(f"server.token.{name}", "is the same as another token. Give each caller its own")
        callers[token] = Caller(name, roles.get(Member("server.token", name).key, Role.READ))
    return callers
