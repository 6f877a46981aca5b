"""Finds the declared setting that a user's key names."""

import re
from collections.abc import Iterator
from typing import NamedTuple, get_args, get_origin

from pydantic import AliasChoices
from pydantic.fields import FieldInfo

from bridge.config.declarations import SECTIONS
from bridge.config.fields import Section, Trait, choices, relax


class Setting(NamedTuple):
    """One field of `declarations.py`."""

    section: type[Section]
    attribute: str
    field: FieldInfo

    @property
    def spellings(self) -> list[str]:
        assert isinstance(self.field.validation_alias, AliasChoices)
        return [str(spelling) for spelling in self.field.validation_alias.choices]

    @property
    def key(self) -> str:
        return self.spellings[0]

    @property
    def is_family(self) -> bool:
        return get_origin(self.field.annotation) is dict

    @property
    def allowed_values(self) -> str | None:
        """Describes the limits of a flag, a number or a choice, for the error message and for the docs."""
        if self.field.annotation is bool:
            return "true or false"
        if options := choices(self.field.annotation):
            return f"one of {', '.join(options)}"
        lows = [limit.ge for limit in self.field.metadata if hasattr(limit, "ge")]
        highs = [limit.le for limit in self.field.metadata if hasattr(limit, "le")]
        return f"a whole number from {lows[0]} to {highs[0]}" if lows else None

    def has(self, trait: Trait) -> bool:
        return trait in (*self.field.metadata, *_nested_arguments(self.field.annotation))


def _nested_arguments(annotation: object) -> Iterator[object]:
    for argument in get_args(annotation):
        yield argument
        yield from _nested_arguments(argument)


def settings_of(section: type[Section]) -> list[Setting]:
    return [Setting(section, attribute, field) for attribute, field in section.model_fields.items()]


SETTINGS = {setting.key: setting for section in SECTIONS for setting in settings_of(section)}
FAMILIES = [key for key, setting in SETTINGS.items() if setting.is_family]
KEYS_BY_RELAXED_NAME = {
    relax(spelling): key for key, setting in SETTINGS.items() if not setting.is_family for spelling in setting.spellings
}


def member_key(family: str, name: str) -> str:
    """The name ends the key, unless the family says where it goes, as `source.NAME.url` does."""
    return family.replace("NAME", name) if "NAME" in family else f"{family}.{name}"


def _member_pattern(family: str) -> re.Pattern[str]:
    start, end = (re.sub("[.-]", "[._-]?", part.strip(".")) for part in member_key(family, "NAME").split("NAME"))
    return re.compile(f"{start}[._](.+)" + (f"[._]{end}" if end else ""), re.IGNORECASE)


_MEMBER_PATTERNS = {family: _member_pattern(family) for family in FAMILIES}


class Member(NamedTuple):
    """A key of a family. `server.token.etl` has the family `server.token` and the name `etl`."""

    family: str
    name: str

    @property
    def key(self) -> str:
        """An environment variable has no dots or dashes, yet it must override the key in the file."""
        return member_key(self.family, re.sub("[_-]", ".", self.name).lower())


def known_key(name: str) -> str | None:
    return KEYS_BY_RELAXED_NAME.get(relax(name))


def family_member(name: str) -> Member | None:
    matches = ((family, pattern.fullmatch(name)) for family, pattern in _MEMBER_PATTERNS.items())
    return next((Member(family, match[1]) for family, match in matches if match), None)


def canonical_key(name: str) -> str | None:
    """Returns the same key for every spelling of a setting, or None if the name is no setting."""
    member = family_member(name)
    return member.key if member else known_key(name)
