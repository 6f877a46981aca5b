"""Keeps the bridge's notes in custom attributes, on an entity whose type the bridge must not change.

The note `writtenValues` is the custom attribute `bridge_writtenValues`. A long one goes on in `…_2` and so on.
"""

import re
from collections.abc import Mapping
from typing import Any

from bridge.planning.ownership import NOTES

_NAME = re.compile(r"bridge_([A-Za-z]+)(?:_([0-9]{1,3}))?")
_MAX_LENGTH = 250
"""Atlas allows 500 characters, and counts one outside Unicode's first plane as two."""


def as_custom_attributes(notes: Mapping[str, Any]) -> dict[str, str]:
    parts = {}
    for name, note in notes.items():
        text = str(note or "")
        for number, start in enumerate(range(0, len(text), _MAX_LENGTH), start=1):
            parts[f"bridge_{name}" + (f"_{number}" if number > 1 else "")] = text[start : start + _MAX_LENGTH]
    return parts


def split_notes(custom: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
    """Returns the notes, and the other custom attributes."""
    parts, others = [], {}
    for key, value in custom.items():
        if (match := _NAME.fullmatch(key)) and match[1] in NOTES:
            parts.append((match[1], int(match[2] or 1), str(value or "")))
        else:
            others[key] = value
    notes: dict[str, str] = {}
    for name, _, text in sorted(parts):
        notes[name] = notes.get(name, "") + text
    return notes, others
