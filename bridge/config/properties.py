"""Reads a Java properties file. It tolerates stray spaces, any line ends and unescaped Windows paths."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import javaproperties

from bridge.config.decoding import decode
from bridge.config.fields import Trait
from bridge.config.keys import SETTINGS, family_member, known_key
from bridge.model.errors import SettingsError

_KEY_AND_VALUE = re.compile(r"\s*([\w.-]+)\s*[=:\s]\s*(.*)")
_LONE_BACKSLASH = re.compile(r"(?<!\\)\\(?![\\:= ]|u[0-9a-fA-F]{4}|$)")
_FROM_FILE = re.compile(r"""["']?FILE\(""")
_WINDOWS_PATH = re.compile(r"""["']?([A-Za-z]:|\.\.?|\\\\[\w.-]+)\\""")
_MAX_BYTES = 1024 * 1024


class Property(NamedTuple):
    name: str
    value: str
    line: int


def read_properties(file: Path) -> tuple[list[Property], list[str]]:
    """Returns the file's entries in order, and a problem for each entry that cannot be read."""
    try:
        with file.open("rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        advice = "Name the file with --config, or make one with `denodo-purview-bridge init DIR`"
        raise SettingsError(file, [f"{error.strerror}. {advice}."]) from None
    if len(data) > _MAX_BYTES:
        raise SettingsError(file, ["It is larger than 1 MB. Check that --config names a properties file."])
    try:
        text = decode(data).text
    except ValueError as error:
        raise SettingsError(file, [f"It {error}."]) from None
    properties, problems = [], []
    for number, entry in _entries(text):
        try:
            properties += [Property(name, value, number) for name, value in javaproperties.loads(entry).items()]
        except ValueError:
            problems.append(rf"Line {number} has a \u that is not a Unicode escape. Write a backslash as \\.")
    return properties, problems


def escape_value(value: str) -> str:
    """Escapes as little as possible, because people will edit the file."""
    return value.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")


def _entries(text: str) -> Iterator[tuple[int, str]]:
    """Yields each entry, and the number of its first line.

    Continuation lines are joined here, because javaproperties takes quadratic time over them.
    """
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
        lines.append(line[:-1] if escaped_end else line)
        if not escaped_end:
            yield start, "".join(lines)
            lines = []
    if lines:
        yield start, "".join(lines)


def _keep_backslashes(line: str) -> str:
    r"""Escapes the backslashes in a path such as C:\denodo\lib, which Java would read as C:denodolib."""
    match = _KEY_AND_VALUE.fullmatch(line)
    if not (match and _LONE_BACKSLASH.search(match[2]) and _holds_path(*match.groups())):
        return line
    continued = match[2].endswith(" \\")
    value = match[2].removesuffix("\\") if continued else match[2]
    return f"{match[1]}=" + value.replace("\\", "\\\\") + ("\\" if continued else "")


def _holds_path(name: str, value: str) -> bool:
    member = family_member(name)
    setting = SETTINGS.get(member.family if member else known_key(name) or "")
    if _FROM_FILE.match(value) or (setting and setting.has(Trait.HOLDS_PATH)):
        return True
    # JSON has backslashes of its own.
    if setting and setting.key == "schedule.request":
        return not value.startswith("{")
    return bool(_WINDOWS_PATH.match(value)) and not (setting and setting.has(Trait.SECRET) and not member)
