"""Decides which source may feed a prefix, so that two servers cannot overwrite each other's assets.

The server asset records the server's address, and the exports that the user has paired with that server.
It has an attribute for each route. Only one is set, unless an earlier release wrote both.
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
from metamodel import FORMAT_VERSION

_ROUTES = {"jdbc": "JDBC", "postgresql": "PostgreSQL's protocol"}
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
    duplicates = [name for name, server in sorted(other_servers.items()) if _is_recorded(server, address)]
    for name in duplicates:
        if other := other_address(other_servers[name], address):
            return Halted(
                "prefix_changed",
                f"The catalog records that {name} is fed both from {_described(address)} and from {other}. "
                f'If those are two servers, sync {name} from its own server with "rebind": true, and then run this '
                'again. If they are one, set prefix.qualified.name back, or send "newPrefix": true for a duplicate.',
            )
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


def refuse_newer_format(server: Entity) -> Halted | None:
    if server.attributes.get("formatVersion", 0) > FORMAT_VERSION:
        return Halted("newer_format", f"A newer release of the bridge wrote {server.qualified_name}. Upgrade this one.")
    return None


def refuse_other_source(prefix: str, address: Address, server: ServerAttributes) -> Halted | None:
    """Returns the refusal, if another source than `address` feeds the prefix."""
    if _is_other_route(server, address):
        return Halted(
            "server_changed",
            f"{prefix} is fed by Denodo at {other_address(server, address)}, and the bridge cannot tell whether "
            f'{_described(address)} is the same server. If it is, send "rebind": true once to switch to it; '
            "if this is another server, give it its own prefix.qualified.name.",
        )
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
    return server is not None and _is_recorded(server.attributes, address)


def other_address(server: ServerAttributes, address: Address) -> str | None:
    """Describes the address that is recorded for another route than that of `address`, if there is one."""
    recorded = _recorded_addresses(server) if address.names_server else {}
    return next((f"{text} over {_ROUTES[route]}" for route, text in recorded.items() if route != address.route), None)


def rebound(asset: Asset, server: Entity, address: Address, *, is_asked: bool) -> Asset:
    """Returns the server asset with the attributes that record `address` as an accepted source.

    `is_asked` says that the request has `rebind`. That clears a second address even if `address` is recorded already.
    """
    attributes: dict[str, Value] = {}
    if _is_unpaired_export(server.attributes, address):
        paired = [*_paired_exports(server.attributes), _digest(address)]
        attributes = {EXPORTED: " ".join(paired[-_MAX_PAIRED_EXPORTS:])}
    elif address.names_server:
        is_changed = bool(_conflicting_address(server.attributes, address))
        # The old server must not get back in through the other route, or through its exports.
        if is_changed or is_asked:
            attributes = dict.fromkeys(f"{route}Address" for route in _ROUTES)
        if is_changed and not _is_other_route(server.attributes, address):
            attributes[EXPORTED] = None
    return asset._replace(attributes=attributes | dict(asset.attributes))


def _recorded_addresses(server: ServerAttributes) -> dict[str, str]:
    return {route: text for route in _ROUTES if (text := server.get(f"{route}Address"))}


def _is_recorded(server: ServerAttributes, address: Address) -> bool:
    return _recorded_addresses(server).get(address.route) == str(address)


def _conflicting_address(server: ServerAttributes, address: Address) -> str | None:
    """Returns a recorded address, unless `address` is recorded itself."""
    if not address.names_server or _is_recorded(server, address):
        return None
    recorded = _recorded_addresses(server)
    return recorded.get(address.route) or next(iter(recorded.values()), None)


def _is_other_route(server: ServerAttributes, address: Address) -> bool:
    """Whether `address` is a new route to the recorded host. A host can run several servers, so it may be another."""
    recorded = _recorded_addresses(server)
    is_new_route = address.names_server and address.route not in recorded
    return is_new_route and _host(str(address)) in map(_host, recorded.values())


def _described(address: Address) -> str:
    return f"{address} over {_ROUTES[address.route]}"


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
