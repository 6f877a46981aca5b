"""Short digests of values, which are the same in every process."""

import dataclasses
import hashlib
import re
from collections.abc import Mapping, Set

import msgspec

from bridge.model.estate import CaseTwin


def _encode_other(value: object) -> object:
    return [str(value), value.number] if isinstance(value, CaseTwin) else ascii(value)


_encode = msgspec.json.Encoder(enc_hook=_encode_other, order="deterministic").encode


def digest_bytes(*parts: bytes | msgspec.Raw) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:24]


def digest_of(*values: object) -> str:
    """A mapping's keys must be texts. `plain` lifts that limit."""
    try:
        return digest_bytes(_encode(values))
    except UnicodeError:  # msgspec refuses half a surrogate pair.
        return digest_bytes(ascii(plain(values)).encode())


def plain(value: object) -> object:
    """Turns settings into lists and texts. A pattern's own repr would be cut short."""
    if dataclasses.is_dataclass(value):
        return [plain(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return plain(list(value.items()))
    if isinstance(value, Set):
        return sorted(map(plain, value), key=ascii)
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return [ascii(value.pattern), value.flags] if isinstance(value, re.Pattern) else ascii(value)
