"""Looks a setting up in the arguments, the environment and the file, and collects what is wrong."""

import os
import re
import ssl
from collections.abc import Collection, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from bridge.config import jasypt
from bridge.config.keys import KEYS, Form, family_member, known_key, nearly_ours, relax
from bridge.config.properties import read_properties
from bridge.model.errors import SettingsError
from bridge.model.redaction import holds_credential
from bridge.model.text import decode

_JAVA_PROPERTY = ("java.", "javax.", "jdk.", "sun.")
_PLACEHOLDER_MARK = re.compile(r"\$\{|\{|\}")
_PLACEHOLDER_NAME = re.compile(r"\$\{([^:{}]+)")
_SECRET_KEY = re.compile(r"password$|secret$|token$|\.token\.|api.?key$|webhook.url", re.IGNORECASE)
_INDIRECT = re.compile(r"""["']?(ENC\(|FILE\(|\$\{[^:]*\}$)""")
_MAX_NESTING = 10
_IN_FILE = re.compile(r"FILE\((.+)\)", re.DOTALL)


class Layer(Enum):
    FILE = auto()
    ENVIRONMENT = auto()
    ARGUMENT = auto()


class _Entry(NamedTuple):
    name: str
    """As the user spelled it."""
    value: str
    origin: str
    layer: Layer


class Values:
    """A getter notes a bad value and returns a harmless one, so that `check` can list every problem."""

    def __init__(
        self, file: Path, defines: Mapping[str, str] | None = None, environ: Mapping[str, str] | None = None
    ) -> None:
        self.file = file.absolute()
        self.warnings: list[str] = []
        self._defines = dict(defines or {})
        self._environ = dict(os.environ if environ is None else environ)
        self._entries: dict[str, _Entry] = {}
        self._members: dict[str, tuple[str, str]] = {}
        self._faulty: set[str] = set()
        properties, self._problems = read_properties(file)
        self._variables = {entry.name: entry.value for entry in properties}
        self._placeholders = {name for value in self._variables.values() for name in _PLACEHOLDER_NAME.findall(value)}
        for name, value, line in properties:
            earlier = self._entries.get(known_key(name) or "")
            if earlier and earlier.value != value:
                self.warnings.append(f"{name} is set on {earlier.origin} and line {line}. The later one counts.")
            self._add(_Entry(name, value, f"line {line}", Layer.FILE))
        for name, value in self._environ.items():
            self._add(_Entry(name, value, f"environment variable {name}", Layer.ENVIRONMENT))
        for name, value in self._defines.items():
            self._add(_Entry(name, value, f"argument -D{name}", Layer.ARGUMENT))

    def _add(self, entry: _Entry) -> None:
        key = known_key(entry.name)
        if member := family_member(entry.name):
            # A variable's name cannot hold dots or dashes, but must still override the file's key.
            family, own_name = member
            key = f"{family}.{re.sub('[_-]', '.', own_name).lower()}"
            first_name = self._members.setdefault(key, member)[1]
            earlier = self._entries.get(key)
            is_override = earlier and Layer.ENVIRONMENT in {earlier.layer} ^ {entry.layer}
            if earlier and own_name != first_name and not is_override:
                self._problems.append(
                    f"{entry.name} ({entry.origin}) clashes with {earlier.name} ({earlier.origin}), because case and "
                    "punctuation in a key do not count. Rename one of them."
                )
        if key:
            self._entries[key] = entry
        else:
            self._note_unknown(entry)

    def _note_unknown(self, entry: _Entry) -> None:
        name, in_environment = entry.name, entry.layer is Layer.ENVIRONMENT
        is_for_java = entry.layer is Layer.ARGUMENT and name.startswith(_JAVA_PROPERTY)
        if is_for_java or name == jasypt.KEY_NAME or relax(name) in map(relax, self._placeholders):
            return
        if meant := nearly_ours(name, in_environment=in_environment):
            # Ignoring it could lift a limit that the user believes to be in force.
            self._problems.append(f'{name} ({entry.origin}) is no setting. Did you mean "{meant}"? If not, remove it.')
        elif not in_environment:
            # A line with no value is often the tail of a password that was wrapped by mistake.
            shown = f'key "{name}"' if entry.value else "text"
            self.warnings.append(f"Unknown {shown} ({entry.origin}) is ignored.")

    @property
    def has_plain_secret(self) -> bool:
        """Whether the file itself holds a secret, and not just where to find one."""
        return any(
            (_SECRET_KEY.search(name) and not _INDIRECT.match(value)) or holds_credential(value)
            for name, value in self._variables.items()
            if value
        )

    def problem(self, key: str, text: str) -> None:
        """Notes the first problem of each key; later ones only follow from it."""
        if key not in self._faulty:
            self._faulty.add(key)
            origin = f" ({self._entries[key].origin})" if key in self._entries else ""
            spelled = self._entries[key].name if key in self._entries else ""
            shown = key.replace("purview.", "atlas.") if relax(spelled).startswith("atlas") else key
            self._problems.append(f"{shown}{origin} {text}.")

    def file_problem(self, text: str) -> None:
        """One in a file that a setting names."""
        self._problems.append(text if text.endswith("?") else f"{text}.")

    def check(self) -> None:
        if self._problems:
            raise SettingsError(self.file, self._problems)

    def text(self, key: str) -> str | None:
        """The value with placeholders filled, FILE(...) read and ENC(...) opened. An empty value counts as not set."""
        default, form = KEYS.get(key, (None, Form.SECRET))
        entry = self._entries.get(key)
        if entry is None:
            return default
        try:
            value = self._fill(entry.value, form) if entry.layer is Layer.FILE else entry.value
            bare = value.strip()
            if len(bare) > 1 and bare[0] == bare[-1] and bare[0] in "\"'" and bare[0] not in bare[1:-1]:
                bare = bare[1:-1]
                if form is Form.SECRET and not (jasypt.ENCRYPTED.fullmatch(bare) or _IN_FILE.fullmatch(bare)):
                    self.warnings.append(f"{key} ({entry.origin}) is in quotes, which count as part of it.")
            if in_file := _IN_FILE.fullmatch(bare):
                value = bare = self._read_secret(in_file[1])
            if encrypted := jasypt.ENCRYPTED.fullmatch(bare):
                value = self._decrypt(key, encrypted[1])
            elif bare.startswith("ENC("):
                raise ValueError("starts with ENC( but does not end with its closing bracket")
            elif form is not Form.SECRET:
                value = bare
            if "\0" in value or re.search("[\ud800-\udfff]", value):
                raise ValueError("holds a character that is not text")
        except ValueError as error:
            self.problem(key, str(error))
            return default
        return value or default

    def required(self, key: str, meaning: str) -> str:
        value = self.text(key)
        if value is None:
            self.problem(key, f"is not set. Give {meaning}")
        return value or ""

    def number(self, key: str, low: int, high: int) -> int:
        value = self.text(key) or ""
        if not (re.fullmatch(r"[0-9]{1,9}", value) and low <= int(value) <= high):
            self.problem(key, f"must be a whole number from {low} to {high}")
            return low
        return int(value)

    def choice(self, key: str, options: Collection[str]) -> str | None:
        value = self.text(key)
        chosen = next((option for option in options if relax(option) == relax(value or "")), None)
        if value and not chosen:
            self.problem(key, f"must be one of {', '.join(options)}")
        return chosen

    def flag(self, key: str) -> bool:
        return self.choice(key, ("true", "false")) == "true"

    def url(self, key: str, schemes: Collection[str] = ("https",), *, credentials: bool = False) -> str | None:
        """An address without its query, fragment and last slash."""
        value = self.text(key)
        if value is None:
            return None
        try:
            parts = urlsplit(value)
            valid = parts.scheme in schemes and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"[\s<>]", value):
            self.problem(key, f"must be an address that starts with {' or '.join(s + '://' for s in schemes)}")
            return None
        host = parts.netloc if credentials else parts.netloc.rpartition("@")[2]
        return f"{parts.scheme}://{host}{parts.path}".rstrip("/")

    def ca_file(self, key: str) -> Path | None:
        path = self.existing_file(key)
        if path:
            try:
                ssl.create_default_context(cafile=path)
            except OSError:
                self.problem(key, f"names {path}, which holds no PEM certificate")
        return path

    def path(self, key: str) -> Path | None:
        value = self.text(key)
        if value is None:
            return None
        # Spring's prefixes. There is no class path here, so both mean a file beside the settings.
        value = re.sub(r"^(classpath:/?|file:(//(?=/))?)", "", value)
        return Path(os.path.normpath(self.file.parent / os.path.expanduser(value)))

    def existing_file(self, key: str) -> Path | None:
        path = self.path(key)
        if path and not (os.path.isfile(path) and os.access(path, os.R_OK)):
            self.problem(key, f"names {path}, which is not a file that the bridge can read")
            return None
        return path

    def members(self, family: str) -> list[tuple[str, str, str]]:
        """Each key of the family that is set, with the user's own name and the value."""
        keys = ((key, name) for key, (its_family, name) in self._members.items() if its_family == family)
        return [(key, name, value) for key, name in keys if (value := self.text(key))]

    def is_from_environment(self, key: str) -> bool:
        return key in self._entries and self._entries[key].layer is Layer.ENVIRONMENT

    def java_defines(self) -> list[str]:
        return [f"-D{name}={value}" for name, value in self._defines.items() if name.startswith(_JAVA_PROPERTY)]

    def _read_secret(self, name: str) -> str:
        path = self.file.parent / os.path.expanduser(name.strip())
        try:
            with path.open("rb") as stream:
                text = decode(stream.read(2**16)).rstrip("\r\n")
        except OSError as error:
            raise ValueError(f"is to come from {path}, which cannot be read: {error.strerror}") from None
        if not text:
            raise ValueError(f"is to come from {path}, which is empty")
        return text

    def _decrypt(self, key: str, encoded: str) -> str:
        if key.startswith("jasypt."):
            raise ValueError("cannot itself be encrypted")
        secret = self._variable(jasypt.KEY_NAME) or self.text("jasypt.encryptor.password")
        if not secret:
            raise ValueError(f"is encrypted, but there is no key. Set {jasypt.KEY_NAME}")
        algorithm = self.choice("jasypt.encryptor.algorithm", jasypt.ALGORITHMS)
        iterations = self.number("jasypt.encryptor.key-obtention-iterations", 1, 10_000_000)
        return jasypt.decrypt(encoded, secret, algorithm, iterations)

    def _variable(self, name: str) -> str | None:
        spellings = (name, re.sub(r"\W", "_", name).upper())
        return next((s[n] for s in (self._defines, self._environ) for n in spellings if n in s), None)

    def _fill(self, text: str, form: Form, depth: int = 0) -> str:
        """Replaces each ${NAME} and ${NAME:default}, as Spring does."""
        if depth > _MAX_NESTING:
            raise ValueError("has a ${...} placeholder that refers to itself")
        filled = ""
        while span := _first_placeholder(text):
            start, end = span
            name, has_default, default = text[start + 2 : end - 1].partition(":")
            value = self._variable(name)
            if value is None:
                source = self._variables.get(name, default if has_default else None)
                if source is None:
                    shown = "a ${...} placeholder" if form is Form.SECRET else f"${{{name}}}"
                    raise ValueError(f"uses {shown}, which is not set. Set it, or write ${{NAME:default}}")
                value = self._fill(source, form, depth + 1)
            filled, text = filled + text[:start] + value, text[end:]
        return filled + text


def _first_placeholder(text: str) -> tuple[int, int] | None:
    start, open_braces = text.find("${"), 0
    for mark in _PLACEHOLDER_MARK.finditer(text, start) if start >= 0 else ():
        open_braces += -1 if mark[0] == "}" else 1
        if open_braces == 0:
            return start, mark.end()
    return None
