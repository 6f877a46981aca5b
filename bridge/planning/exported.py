"""Lets a server and its export feed one catalog in turns, without undoing each other's work.

The bridge has to infer some values from an export, and a server may spell them differently. So an entity keeps a digest
of each value that came from an export. An inferred value may replace only a blank, or a value from an earlier export.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

from bridge.model.asset import EXPORTED, Asset, Value
from metamodel import Kind

_ALWAYS_DIGESTED = ("data_type", "nullable", "isPrimaryKey", "position", "description")
"""These get a digest even if the export states them, because the next export may only imply them."""
_DIGESTED_IN_A_PROCESS = ("name", "columnMapping", "columnUses")
"""A digest of any of these shows that an export made the process, or drew lineage in it."""


def reconciled(asset: Asset, stored: Mapping[str, Any]) -> dict[str, Value]:
    """Returns the attributes to write, with new digests. It leaves out those that must not replace a stored value."""
    wanted = dict(asset.attributes)
    digests = _read_digests(stored)
    for name in asset.unconfirmed:
        if digests.get(name) == _digest(stored.get(name)):
            del wanted[name]
    if asset.inferred is None:
        return wanted
    always_digested = _DIGESTED_IN_A_PROCESS if asset.id.kind is Kind.PROCESS else _ALWAYS_DIGESTED
    for name, value in asset.attributes.items():
        if value == stored.get(name) or not (name in asset.inferred or name in always_digested):
            continue
        is_replaceable = name not in stored or digests.get(name) == _digest(stored[name])
        # If this very value has a digest but is no longer stored, a server has emptied it. It is not written again.
        if name in asset.inferred and (not is_replaceable or digests.get(name) == _digest(value)):
            del wanted[name]
        else:
            digests[name] = _digest(value)
            wanted[EXPORTED] = _write_digests(digests)
    return wanted


def renewed_digests(stored: Mapping[str, Any], cleaned: Mapping[str, Value]) -> dict[str, Value]:
    """Returns new digests for the values that were cleaned of a secret.

    Such a value still came from the export, and its old digest would help someone to guess the secret.
    """
    digests = _read_digests(stored)
    renewed = {
        name: _digest(value) for name, value in cleaned.items() if digests.get(name) == _digest(stored.get(name))
    }
    return {EXPORTED: _write_digests(digests | renewed)} if renewed else {}


def _read_digests(attributes: Mapping[str, Any]) -> dict[str, str]:
    return dict(entry.partition(":")[::2] for entry in str(attributes.get(EXPORTED, "")).split())


def _write_digests(digests: Mapping[str, str]) -> str:
    return " ".join(f"{name}:{digest}" for name, digest in sorted(digests.items()))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]
