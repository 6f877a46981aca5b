"""Turns the bytes of a settings file, a secret or a CSV file into text."""

import math
from typing import NamedTuple

import charset_normalizer

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""In order of preference. UTF-16 needs its byte order mark."""


class Decoded(NamedTuple):
    text: str
    is_unicode: bool


def decode(data: bytes) -> Decoded:
    """A ValueError's text continues a sentence that starts with the file's name."""
    # A password looks like noise in every encoding. So the library's score neither rejects a reading nor ranks it:
    # it would refuse "Größe€" in cp1252, and take "a§b" in UTF-8 for cp1252.
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    reading = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if reading is None:
        raise ValueError("is not text in an encoding that the bridge reads. Save it as UTF-8")
    text = str(reading)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"has a NUL character on line {line}, so it is not plain text. Save it as UTF-8")
    return Decoded(text, is_unicode=reading.encoding != "cp1252")
