"""All that the rules file says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.mapping.rules.filters import Filters
from bridge.mapping.rules.match import Match
from bridge.mapping.rules.template import Lookup

LABEL = re.compile(r"[A-Za-z0-9_-]{1,50}")
OBJECT_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
MAX_ATTRIBUTE_LENGTH = 2000


class TagMapping(NamedTuple):
    label: str | bool = True
    classification: str | None = None
    term: str | None = None
    """A qualified name, such as Email@Glossary."""


@dataclass(frozen=True)
class Rule:
    title: str
    match: Match
    attributes: Mapping[str, str]
    """Templates, by `Group.Name`. Stakeholders and links are among them."""
    links: frozenset[str]
    contacts: tuple[tuple[str, str], ...]
    """Owner or Expert, and a template."""


@dataclass(frozen=True)
class Rules:
    tags: Mapping[str, TagMapping] = field(default_factory=dict)
    """By folded tag."""
    rules: tuple[Rule, ...] = ()
    lookups: Mapping[str, Lookup] = field(default_factory=dict)
    filters: Filters = field(default_factory=Filters)
    environment: str | None = None
    """A label for every asset."""

    @property
    def classifications(self) -> set[str]:
        return {mapping.classification for mapping in self.tags.values() if mapping.classification}

    @property
    def terms(self) -> set[str]:
        return {mapping.term for mapping in self.tags.values() if mapping.term}

    @property
    def attributes(self) -> set[str]:
        return {name for rule in self.rules for name in rule.attributes}
