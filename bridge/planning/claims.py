"""A list of claims says what the bridge wrote, in one attribute. Each claim is the end of a guid or a digest."""

import zlib
from collections.abc import Iterable
from functools import lru_cache

from bridge.model.asset import MAX_VALUE_BYTES

_LONGEST = 12


def claim_for(*parts: object) -> str:
    """The claim for a thing that has no guid. Stored lists depend on it, so it must not change."""
    text = "\0".join([str(part).strip() for part in parts])
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def write_claims(claims: Iterable[str], earlier: str | None = None) -> str | None:
    """The more claims there are, the shorter each is cut. So 5,000 of them still keep five characters each."""
    unique = list(dict.fromkeys((*(earlier or "").split(), *claims)))
    if not unique:
        return None
    length = min(_LONGEST, MAX_VALUE_BYTES // len(unique) - 1)
    return " ".join([claim[-length:] for claim in unique])


def has_claim(claims: object, claim: str) -> bool:
    listed, lengths = _read_claims(str(claims or ""))
    return any(claim[-length:] in listed for length in lengths)


@lru_cache(maxsize=64)
def _read_claims(text: str) -> tuple[frozenset[str], frozenset[int]]:
    claims = frozenset(text.split())
    return claims, frozenset(map(len, claims))
