"""Which Denodo server feeds a prefix. The server asset records one address for each route."""

import re
from collections.abc import Mapping
from typing import Any

from bridge.assets.asset import Asset
from bridge.estate import Address
from bridge.plan.existing import Entity

_ROUTES = ("jdbc", "postgresql")


def _recorded(server: Mapping[str, Any]) -> dict[str, str]:
    return {route: text for route in _ROUTES if (text := server.get(f"{route}Address"))}


def _host(address: str) -> str:
    return re.sub(r":\d+(?= on |$)", "", address)


def is_bound(server: Entity | None, address: Address) -> bool:
    """For an export, the request vouches when it says that it is complete."""
    return address.is_export or (server is not None and _recorded(server.attributes).get(address.route) == str(address))


def feeds(server: Mapping[str, Any], address: Address) -> bool:
    return bool(_recorded(server)) and not address.is_export and not bound_elsewhere(server, address)


def bound_elsewhere(server: Mapping[str, Any], address: Address) -> str | None:
    """The recorded address, if this is another server. Routes use different ports, so a new one compares hosts."""
    recorded = {} if address.is_export else _recorded(server)
    if address.route in recorded:
        return recorded[address.route] if recorded[address.route] != str(address) else None
    return next((text for text in recorded.values() if _host(text) != _host(str(address))), None)


def rebound(asset: Asset, server: Entity, address: Address) -> Asset:
    """On a change of server, forgets the other route too: the old server must not get back in through it."""
    if not bound_elsewhere(server.attributes, address):
        return asset
    return asset._replace(attributes={f"{route}Address": None for route in _ROUTES} | dict(asset.attributes))
