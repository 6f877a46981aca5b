"""Looks settings up in the -D arguments, the environment and the file, and collects every problem."""

import copy
import os
import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from pydantic import ValidationError

from bridge.config import jasypt
from bridge.config.declarations import JasyptKeys, VaultKeys
from bridge.config.decoding import decode
from bridge.config.fields import Section, Trait, relax
from bridge.config.keys import (
    SETTINGS,
    Member,
    Setting,
    canonical_key,
    family_member,
    known_key,
    member_key,
    settings_of,
)
from bridge.config.near_misses import intended_key, replacement_of
from bridge.config.placeholders import Placeholders
from bridge.config.properties import read_properties
from bridge.model.errors import SettingsError
from bridge.model.redaction import holds_credential

if TYPE_CHECKING:
    from bridge.config.vault import Vault

SectionT = TypeVar("SectionT", bound=Section)

_JAVA_PROPERTY = ("java.", "javax.", "jdk.", "sun.")
_SECRET_NAME = re.compile(r"password$|secret$|token$|\.token\.|api.?key$|webhook.url", re.IGNORECASE)
_REFERENCE_TO_SECRET = re.compile(r"""["']?(ENC\(|FILE\(|VAULT\(|\$\{[^:]*\}$)""")
_FROM_FILE = re.compile(r"FILE\((.+)\)", re.DOTALL)
_FROM_VAULT = re.compile(r"VAULT\((.*)\)", re.DOTALL)
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_MAX_SECRET_BYTES = 2**16


class _Layer(Enum):
    FILE = auto()
    ENVIRONMENT = auto()
    ARGUMENT = auto()


class _Entry(NamedTuple):
    name: str
    """The key as the user spelled it."""
    value: str
    origin: str
    layer: _Layer


class _LazySection:
    """Stands in for an instance of a section, and validates each setting when its attribute is read."""

    def __init__(self, section: type[Section], read: Callable[[Setting], object]) -> None:
        self._settings = {setting.attribute: setting for setting in settings_of(section)}
        self._read = read

    def __getattr__(self, attribute: str) -> object:
        return self._read(self._settings[attribute])


class Values:
    """The settings that a command was given. Read those that the command needs, and then call `check`."""

    def __init__(
        self, file: Path, defines: Mapping[str, str] | None = None, environ: Mapping[str, str] | None = None
    ) -> None:
        self.file = file.absolute()
        self.warnings: list[str] = []
        self._defines = dict(defines or {})
        self._entries: dict[str, _Entry] = {}
        self._members: dict[str, Member] = {}
        self._faulty_keys: set[str] = set()
        self._validated: dict[str, object] = {}
        self._vault: Vault | None = None
        self._being_fetched: set[str] = set()
        environ = dict(os.environ if environ is None else environ)
        environ = jasypt.key_in_java_options(environ) | environ
        properties, self._problems = read_properties(file)
        self._properties = {name: value for name, value, _ in properties}
        self._placeholders = Placeholders(self._defines, environ, self._properties)
        for name, value, line in properties:
            earlier = self._entries.get(known_key(name) or "")
            if earlier and earlier.value != value:
                self.warnings.append(f"{name} is set on {earlier.origin} and line {line}. The later one counts.")
            self._add(_Entry(name, value, f"line {line}", _Layer.FILE))
        for name, value in environ.items():
            self._add(_Entry(name, value, f"environment variable {name}", _Layer.ENVIRONMENT))
        for name, value in self._defines.items():
            self._add(_Entry(name, value, f"argument -D{name}", _Layer.ARGUMENT))

    def section(self, section: type[SectionT]) -> SectionT:
        """Returns the section's typed settings. A bad one is noted as a problem, and reads as its default.

        Only the attributes that are read get validated. So `restore`, for example, runs without Denodo's password.
        """
        return cast(SectionT, _LazySection(section, self._read))

    @property
    def uses_vault(self) -> bool:
        """Whether a setting that has been read came from Key Vault."""
        return self._vault is not None

    @property
    def is_vault_down(self) -> bool:
        return self._vault is not None and self._vault.outage is not None

    def afresh(self) -> "Values":
        """The same settings, without reading their file again. What they refer to is read anew."""
        if self._vault:
            self._vault.close()
        fresh = copy.copy(self)
        fresh.warnings, fresh._problems, fresh._faulty_keys, fresh._validated, fresh._vault = [], [], set(), {}, None
        return fresh

    def member_names(self, family: str) -> list[str]:
        """Reads no value, so it needs no key to decrypt one."""
        return [member.name for member in self._members.values() if member.family == family]

    def check(self) -> None:
        if self._problems:
            raise SettingsError(self.file, self._problems)

    def require(self, key: str, what_to_give: str) -> None:
        if not self.is_set(key):
            self.problem(key, f"is not set. Give {what_to_give}")

    def problem(self, key: str, text: str) -> None:
        """Notes only the first problem of each key, because later ones follow from it."""
        canonical = canonical_key(key) or key
        if canonical in self._faulty_keys:
            return
        self._faulty_keys.add(canonical)
        if entry := self._entries.get(canonical):
            spellings = SETTINGS[key].spellings if key in SETTINGS else []
            spelled = next((spelling for spelling in spellings if relax(spelling) == relax(entry.name)), key)
            key = f"{spelled} ({entry.origin})"
        self.file_problem(f"{key} {text}")

    def file_problem(self, text: str) -> None:
        """Notes a problem whose text says where it is, such as one in the rules file."""
        self._problems.append(text if text.endswith(("?", ".")) else f"{text}.")

    def is_set(self, key: str) -> bool:
        """Tells whether the key has a value, valid or not."""
        return self.text(key) is not None or self.has_problem(key)

    def has_problem(self, key: str) -> bool:
        return canonical_key(key) in self._faulty_keys

    def is_from_environment(self, key: str) -> bool:
        entry = self._entries.get(canonical_key(key) or key)
        return entry is not None and entry.layer is _Layer.ENVIRONMENT

    @property
    def has_plain_secret(self) -> bool:
        """Tells whether the file itself holds a secret, and not just a reference to one."""
        return any(
            (_SECRET_NAME.search(name) and not _REFERENCE_TO_SECRET.match(value)) or holds_credential(value)
            for name, value in self._properties.items()
            if value
        )

    def java_defines(self) -> list[str]:
        return [f"-D{name}={value}" for name, value in self._defines.items() if name.startswith(_JAVA_PROPERTY)]

    def text(self, key: str) -> str | None:
        """Returns the user's text for a key, before validation. An empty value counts as not set."""
        entry = self._entries.get(canonical_key(key) or key)
        try:
            return (self._expand(key, entry) or None) if entry else None
        except ValueError as error:
            self.problem(key, str(error))
            return None

    def _add(self, entry: _Entry) -> None:
        key = canonical_key(entry.name)
        if key is None:
            self._note_unknown(entry)
            return
        if member := family_member(entry.name):
            first_name = self._members.setdefault(key, member).name
            earlier = self._entries.get(key)
            # An environment variable cannot spell a name with dots or dashes, so its spelling may differ.
            is_override = earlier and (earlier.layer is _Layer.ENVIRONMENT) != (entry.layer is _Layer.ENVIRONMENT)
            if earlier and member.name != first_name and not is_override:
                self._problems.append(
                    f"{entry.name} ({entry.origin}) clashes with {earlier.name} ({earlier.origin}), because case and "
                    "punctuation in a key do not count. Rename one of them."
                )
        self._entries[key] = entry

    def _note_unknown(self, entry: _Entry) -> None:
        """A removed or mistyped key is an error, because ignoring it could lift a limit that the user relies on."""
        name, in_environment = entry.name, entry.layer is _Layer.ENVIRONMENT
        is_for_java = entry.layer is _Layer.ARGUMENT and name.startswith(_JAVA_PROPERTY)
        if replacement := replacement_of(name):
            variable = f" ({re.sub('[.-]', '_', replacement).upper()})" if in_environment else ""
            advice = f'Rename it to "{replacement}"{variable}'
            self._problems.append(f"{name} ({entry.origin}) is no longer a setting. {advice}.")
        elif is_for_java or name == jasypt.KEY_NAME or self._placeholders.is_used(name):
            return
        elif intended := intended_key(name, in_environment=in_environment):
            advice = f'Did you mean "{intended}"? If not, remove it'
            self._problems.append(f"{name} ({entry.origin}) is not a setting. {advice}.")
        elif not in_environment:
            # A line with no value is often the tail of a password that was wrapped by mistake, so it is not shown.
            shown = f'key "{name}"' if entry.value else "text"
            self.warnings.append(f"Unknown {shown} ({entry.origin}) is ignored.")

    def _read(self, setting: Setting) -> object:
        if setting.key not in self._validated:
            self._validated[setting.key] = self._read_family(setting) if setting.is_family else self._read_key(setting)
        return self._validated[setting.key]

    def _read_key(self, setting: Setting) -> object:
        text, default = self.text(setting.key), setting.field.default
        value = None if text is None else self._validate(setting, setting.key, text)
        return self._validate(setting, setting.key, default) if value is None and default is not None else value

    def _read_family(self, setting: Setting) -> dict[str, object]:
        members: dict[str, object] = {}
        for family, name in self._members.values():
            if family == setting.key and (text := self.text(member_key(family, name))):
                members |= self._validate(setting, member_key(family, name), {name: text}) or {}
        return members

    def _validate(self, setting: Setting, key: str, given: object) -> Any:
        """Returns the typed value, or notes a problem and returns None."""
        try:
            section = setting.section.model_validate({setting.key: given}, context=self.file.parent)
        except ValidationError as error:
            own_wording = error.errors()[0].get("ctx", {}).get("error")
            self.problem(key, str(own_wording or f"must be {setting.allowed_values}"))
            return None
        return getattr(section, setting.attribute)

    def _expand(self, key: str, entry: _Entry) -> str:
        """Fills placeholders, drops quotes, reads FILE(...) and VAULT(...), and decrypts ENC(...)."""
        member = family_member(key)
        is_secret = SETTINGS[member.family if member else key].has(Trait.SECRET)
        value = self._placeholders.fill(entry.value, is_secret=is_secret) if entry.layer is _Layer.FILE else entry.value
        bare = value.strip()
        if _QUOTED.fullmatch(bare):
            bare = bare[1:-1]
            if is_secret and not any(form.fullmatch(bare) for form in (jasypt.ENCRYPTED, _FROM_FILE, _FROM_VAULT)):
                self.warnings.append(f"{key} ({entry.origin}) is in quotes, which count as part of it.")
        if reference := _FROM_FILE.fullmatch(bare):
            value = _read_value_file(self.file.parent / os.path.expanduser(reference[1].strip()))
            # The command `echo secret > file` on Windows leaves a space, but a password can end with one too.
            if is_secret and value != value.strip() and not jasypt.ENCRYPTED.fullmatch(value.strip()):
                oddity = "starts or ends with a space in its file, which counts as part of it"
                self.warnings.append(f"{key} ({entry.origin}) {oddity}.")
            bare = value.strip()
        elif reference := _FROM_VAULT.fullmatch(bare):
            value = self._read_from_vault(key, reference[1].strip())
            bare = value.strip()
        elif bare.startswith("VAULT("):
            raise ValueError("starts with VAULT( but does not end with its closing bracket")
        if encrypted := jasypt.ENCRYPTED.fullmatch(bare):
            value = self._decrypt(key, encrypted[1])
        elif bare.startswith("ENC("):
            raise ValueError("starts with ENC( but does not end with its closing bracket")
        elif not is_secret:
            value = bare
        if re.search("[\0\ud800-\udfff]", value):
            raise ValueError("holds a character that is not text")
        return value

    def _read_from_vault(self, key: str, reference: str) -> str:
        if key.startswith("vault."):
            raise ValueError("cannot itself be in the vault")
        if self._vault is None:
            try:
                from bridge.config.vault import Vault
            except ImportError:
                raise ValueError("refers to Key Vault. For that, install denodo-purview-bridge[vault]") from None
            self._vault = Vault(self.section(VaultKeys))
        if key in self._being_fetched:
            raise ValueError("is needed to sign in to the vault, so it cannot be in the vault")
        self._being_fetched.add(key)
        try:
            return self._vault.read(reference)
        finally:
            self._being_fetched.remove(key)

    def _decrypt(self, key: str, encoded: str) -> str:
        if key.startswith("jasypt."):
            raise ValueError("cannot itself be encrypted")
        keys = self.section(JasyptKeys)
        password = self._placeholders.variable(jasypt.KEY_NAME) or keys.password
        if not password:
            raise ValueError(f"is encrypted, but there is no key. Set {jasypt.KEY_NAME}")
        return jasypt.decrypt(encoded, password, keys.algorithm, keys.iterations)


def _read_value_file(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(_MAX_SECRET_BYTES + 1)
        if len(data) > _MAX_SECRET_BYTES:
            raise ValueError("is larger than 64 KB. Name a file that holds only the value")
        lines = decode(data).text.splitlines(keepends=True)
    except OSError as error:
        raise ValueError(f"refers to {path}, which cannot be read: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"refers to {path}, which {error}") from None
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if not filled:
        raise ValueError(f"refers to {path}, which is empty")
    return "".join(lines[filled[0] : filled[-1] + 1]).rstrip("\r\n")
