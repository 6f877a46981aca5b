"""Reads a Java properties file, forgiving what editors and people do to one."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import javaproperties

from bridge.config.keys import KEYS, Form, known_key
from bridge.model.errors import SettingsError
from bridge.model.text import decode

_KEY_AND_VALUE = re.compile(r"\s*([\w.-]+)\s*[=:\s]\s*(.*)")
_LONE_BACKSLASH = re.compile(r"(?<!\\)\\(?![\\:= ]|u[0-9a-fA-F]{4}|$)")
_MAX_BYTES = 1024 * 1024


class Property(NamedTuple):
    name: str
    value: str
    line: int


def read_properties(file: Path) -> tuple[list[Property], list[str]]:
    """The file's entries in order, and the problems that kept others from being read."""
    try:
        with file.open("rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        advice = "Name the file with --config, or make one with `denodo-purview-bridge init DIR`"
        raise SettingsError(file, [f"{error.strerror}. {advice}."]) from None
    text = decode(data)
    if len(data) > _MAX_BYTES or "\0" in text:
        raise SettingsError(file, ["It is not a properties file. Save it as plain text, under 1 MB."])
    found, problems = [], []
    for number, entry in _entries(text):
        try:
            found += [Property(name, value, number) for name, value in javaproperties.loads(entry).items()]
        except ValueError:
            problems.append(rf"Line {number} has a \u that is no Unicode escape. Write a backslash as \\.")
    return found, problems


def escape_value(value: str) -> str:
    """For a UTF-8 file that people will edit: only what must be escaped is."""
    return value.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")


def _entries(text: str) -> Iterator[tuple[int, str]]:
    """Each entry with its first line's number, continuation lines included."""
    lines: list[str] = []
    start = 0
    for number, raw in enumerate(re.split(r"\r\n|\r|\n", text), start=1):
        line = raw.strip(" \t\f\xa0\ufeff")
        if not lines:
            if not line or line[0] in "#!":
                continue
            start, line = number, _keep_backslashes(line)
        escaped_end = (len(line) - len(line.rstrip("\\"))) % 2 == 1
        if escaped_end and raw.endswith("\\ "):
            line, escaped_end = line + " ", False
        lines.append(line)
        if not escaped_end:
            yield start, "\n".join(lines)
            lines = []
    if lines:
        yield start, "\n".join(lines)


def _keep_backslashes(line: str) -> str:
    r"""Takes C:\denodo\lib to the letter. Java would read it as C:denodolib."""
    match = _KEY_AND_VALUE.fullmatch(line)
    key = known_key(match[1]) if match else None
    if not (match and key and KEYS[key].form is Form.PATH and _LONE_BACKSLASH.search(match[2])):
        return line
    continued = match[2].endswith(" \\")
    value = match[2].removesuffix("\\") if continued else match[2]
    return f"{match[1]}=" + value.replace("\\", "\\\\") + ("\\" if continued else "")
