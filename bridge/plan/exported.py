"""Lets a server and its export feed one catalog in turns, without undoing each other's work.

An export leaves some values to be inferred, and a server may put them differently. So an entity keeps a digest of each
value that an export gave it, and an inferred value takes the place of a blank or of such a value only.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

from bridge.assets.asset import EXPORTED, Asset, Value
from metamodel import Kind

_ALWAYS_NOTED = ("data_type", "nullable", "isPrimaryKey", "position", "description")
"""Stated today, but the next export may only imply them."""
_OF_A_PROCESS = ("name", "columnMapping")
"""A digest of either shows that an export made the process, or drew lineage in it."""


def reconciled(asset: Asset, stored: Mapping[str, Any]) -> dict[str, Value]:
    """The asset's attributes, less those that must give way, and with the digests brought up to date."""
    wanted = dict(asset.attributes)
    noted = dict(one.partition(":")[::2] for one in str(stored.get(EXPORTED, "")).split())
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
            wanted[EXPORTED] = " ".join(f"{key}:{digest}" for key, digest in sorted(noted.items()))
    return wanted


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]
