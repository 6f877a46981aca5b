"""Lets a server and its export feed one catalog in turns, without undoing each other's work.

An export leaves some values to be inferred, and a server may put them differently. So an entity keeps a digest of each
value that an export gave it, and an inferred value takes the place of a blank or of such a value only.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

from bridge.model.asset import EXPORTED, Asset, Value
from metamodel import Kind

_ALWAYS_NOTED = ("data_type", "nullable", "isPrimaryKey", "position", "description")
"""Stated today, but the next export may only imply them."""
_OF_A_PROCESS = ("name", "columnMapping")
"""A digest of either shows that an export made the process, or drew lineage in it."""


def reconciled(asset: Asset, stored: Mapping[str, Any]) -> dict[str, Value]:
    """The asset's attributes, less those that must give way, and with the digests brought up to date."""
    wanted = dict(asset.attributes)
    noted = _read_digests(stored)
    for name in asset.unconfirmed:
        if noted.get(name) == _digest(stored.get(name)):
            del wanted[name]
    if asset.inferred is None:
        return wanted
    always = _OF_A_PROCESS if asset.id.kind is Kind.PROCESS else _ALWAYS_NOTED
    for name, value in asset.attributes.items():
        if value == stored.get(name) or not (name in asset.inferred or name in always):
            continue
        is_free = name not in stored or noted.get(name) == _digest(stored[name])
        # The same value is not offered twice: a server has emptied it since.
        if name in asset.inferred and (not is_free or noted.get(name) == _digest(value)):
            del wanted[name]
        else:
            noted[name] = _digest(value)
            wanted[EXPORTED] = _write_digests(noted)
    return wanted


def renewed_digests(stored: Mapping[str, Any], cleaned: Mapping[str, Value]) -> dict[str, Value]:
    """A value that loses a secret is still the export's, and its old digest would help to guess the secret."""
    noted = _read_digests(stored)
    renewed = {name: _digest(value) for name, value in cleaned.items() if noted.get(name) == _digest(stored.get(name))}
    return {EXPORTED: _write_digests(noted | renewed)} if renewed else {}


def _read_digests(attributes: Mapping[str, Any]) -> dict[str, str]:
    return dict(entry.partition(":")[::2] for entry in str(attributes.get(EXPORTED, "")).split())


def _write_digests(digests: Mapping[str, str]) -> str:
    return " ".join(f"{name}:{digest}" for name, digest in sorted(digests.items()))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]
