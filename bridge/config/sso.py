"""The settings for single sign-on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from bridge.config.declarations import PolicyKeys, ServerKeys, SsoKeys
from bridge.config.fields import is_loopback
from bridge.config.roles import Role
from bridge.config.values import Values


@dataclass(frozen=True)
class SsoSettings:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    public_url: str
    roles: Mapping[str, Role]
    """By app role, group id or object id, in lower case."""
    audiences: tuple[str, ...]
    scope: str
    ca_file: Path | None
    proxy: str | None = field(repr=False)


def is_safe_address(url: str) -> bool:
    """Whether a secret or a key may travel to or from it."""
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))


def read_sso(values: Values) -> SsoSettings | None:
    keys = values.section(SsoKeys)
    if not keys.issuer:
        for key in ("sso.client.id", "sso.client.secret"):
            if values.is_set(key) and not values.has_problem("sso.issuer"):
                values.problem(key, "is set, but sso.issuer is not")
        if values.section(PolicyKeys).second_person:
            values.problem("deletion.second-person", "needs single sign-on, to tell people apart. Set sso.issuer")
        return None
    if not is_safe_address(keys.issuer):
        values.problem("sso.issuer", "must start with https://")
    values.require("server.public-url", "the address at which people reach the service, as https://bridge.example.com")
    values.require("sso.client.id", "the application (client) id of the console's app registration")
    values.require("sso.client.secret", "that app registration's client secret")
    client_id = keys.client_id or ""
    return SsoSettings(
        issuer=keys.issuer.removesuffix("/.well-known/openid-configuration"),
        client_id=client_id,
        client_secret=keys.client_secret or "",
        public_url=values.section(ServerKeys).public_url or "",
        roles=_roles(values, keys),
        audiences=tuple(_items(keys.audiences or f"{client_id}, api://{client_id}")),
        scope=keys.scope,
        ca_file=keys.ca_file,
        proxy=keys.proxy,
    )


def _roles(values: Values, keys: SsoKeys) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    for name, holders in keys.roles.items():
        if (role := Role.__members__.get(name.upper())) is None:
            values.problem(f"sso.role.{name}", f"names no role. The roles are {', '.join(map(str, Role))}")
            continue
        for holder in _items(holders.lower()):
            roles[holder] = max(role, roles.get(holder, role))
    if not keys.roles:
        values.problem("sso.issuer", "is set, but nobody has a role. Set one such as sso.role.read=Bridge.Reader")
    return roles


def _items(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))
