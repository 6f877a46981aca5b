"""Decides which source may feed a prefix, so that two servers cannot overwrite each other's assets.

The server asset records one address for each route, and the exports that the user has paired with that server.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from bridge.model.asset import EXPORTED, Asset, Value
from bridge.model.entity import Entity
from bridge.model.errors import Halted
from bridge.model.estate import Address
from bridge.model.text import some_of

_ROUTES = ("jdbc", "postgresql")
_MAX_PAIRED_EXPORTS = 1000
"""This many digests fit in one attribute. Beyond that, the export that was paired first is forgotten."""

ServerAttributes = Mapping[str, Any]
"""The attributes of a server asset in the catalog."""


def refuse_new_prefix(
    prefix: str, address: Address, other_servers: Mapping[str, ServerAttributes], *, is_default: bool
) -> Halted | None:
    """Returns the refusal, if a first sync under `prefix` might duplicate a server that the catalog already has.

    The default prefix comes from the host's name, so the bridge cannot tell a renamed host from a second server.
    """
    duplicates = [name for name, server in sorted(other_servers.items()) if _is_fed_by(server, address)]
    if duplicates:
        return Halted(
            "prefix_changed",
            f"The catalog already holds Denodo at {address} as {some_of(duplicates)}, "
            'so this prefix would duplicate it. Set prefix.qualified.name back, or send "newPrefix": true.',
        )
    if is_default and other_servers:
        return Halted(
            "prefix_changed",
            f"No prefix is set, and the default, {prefix}, is new to a catalog that has "
            f"{some_of(sorted(other_servers))}. Set prefix.qualified.name: to the old prefix if Denodo's host has a "
            f"new name, or to {prefix} if this is another server.",
        )
    return None


def refuse_other_source(prefix: str, address: Address, server: ServerAttributes) -> Halted | None:
    """Returns the refusal, if another source than `address` feeds the prefix."""
    if recorded := _conflicting_address(server, address):
        return Halted(
            "server_changed",
            f'{prefix} is fed by Denodo at {recorded}, not {address}. If the server has moved, send "rebind": true; '
            "if this is another server, give it its own prefix.qualified.name.",
        )
    if _is_unpaired_export(server, address):
        return Halted(
            "export_unpaired",
            f"{prefix} is fed by Denodo at {min(_recorded_addresses(server).values())}, "
            "and an export does not say which server it came from. "
            f'If {address} is from that server, send "rebind": true once to pair the two; '
            "if not, give it its own prefix.qualified.name.",
        )
    return None


def is_bound(server: Entity | None, address: Address) -> bool:
    """Whether the catalog already records `address` as the source of this prefix.

    An address that names no server always counts as bound: the user vouches for an export by calling it complete.
    """
    if not address.names_server:
        return True
    return server is not None and _recorded_addresses(server.attributes).get(address.route) == str(address)


def rebound(asset: Asset, server: Entity, address: Address) -> Asset:
    """Returns the server asset with the attributes that record `address` as an accepted source."""
    attributes: dict[str, Value] = {}
    if _is_unpaired_export(server.attributes, address):
        paired = [*_paired_exports(server.attributes), _digest(address)]
        attributes = {EXPORTED: " ".join(paired[-_MAX_PAIRED_EXPORTS:])}
    elif _conflicting_address(server.attributes, address):
        # The old server must not get back in through the other route, or through its exports.
        attributes = dict.fromkeys((EXPORTED, *(f"{route}Address" for route in _ROUTES)))
    return asset._replace(attributes=attributes | dict(asset.attributes))


def _recorded_addresses(server: ServerAttributes) -> dict[str, str]:
    return {route: text for route in _ROUTES if (text := server.get(f"{route}Address"))}


def _is_fed_by(server: ServerAttributes, address: Address) -> bool:
    return address.names_server and bool(_recorded_addresses(server)) and not _conflicting_address(server, address)


def _conflicting_address(server: ServerAttributes, address: Address) -> str | None:
    """Returns the recorded address if it belongs to another server than `address`.

    Each route has its own port, so only the hosts are compared for a route that is not recorded yet.
    """
    recorded = _recorded_addresses(server) if address.names_server else {}
    if address.route in recorded:
        return recorded[address.route] if recorded[address.route] != str(address) else None
    return next((text for text in recorded.values() if _host(text) != _host(str(address))), None)


def _host(address: str) -> str:
    return re.sub(r":\d+(?= on |$)", "", address)


def _is_unpaired_export(server: ServerAttributes, address: Address) -> bool:
    return (
        not address.names_server
        and bool(_recorded_addresses(server))
        and _digest(address) not in _paired_exports(server)
    )


def _paired_exports(server: ServerAttributes) -> list[str]:
    return str(server.get(EXPORTED) or "").split()


def _digest(address: Address) -> str:
    """Identifies an export by its path. Only a digest is stored, so that the catalog does not publish the path."""
    return hashlib.sha256(str(address).encode(errors="replace")).hexdigest()[:12]
