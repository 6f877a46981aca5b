"""The contents of the rules file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.mapping.rules.filters import Filters
from bridge.mapping.rules.match import Match
from bridge.mapping.rules.propagation import Propagation
from bridge.mapping.rules.template import Lookup

LABEL = re.compile(r"[A-Za-z0-9_-]{1,50}")
OBJECT_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
MAX_ATTRIBUTE_LENGTH = 2000


class TagMapping(NamedTuple):
    """What a Denodo tag becomes in the catalog. A `label` of True means a label that is named after the tag."""

    label: str | bool = True
    classification: str | None = None
    term: str | None = None
    """A qualified name, such as Email@Glossary."""


@dataclass(frozen=True)
class Rule:
    title: str
    match: Match
    attributes: Mapping[str, str]
    """A template for each managed attribute, keyed by `Group.Name`. This includes stakeholders and links."""
    links: frozenset[str]
    contacts: tuple[tuple[str, str], ...]
    """Pairs of (role, template). The role is Owner or Expert."""


@dataclass(frozen=True)
class Rules:
    tags: Mapping[str, TagMapping] = field(default_factory=dict)
    """The mapping for each tag, keyed by the tag's folded name."""
    rules: tuple[Rule, ...] = ()
    lookups: Mapping[str, Lookup] = field(default_factory=dict)
    filters: Filters = field(default_factory=Filters)
    propagation: Propagation = field(default_factory=Propagation)
    collections: tuple[tuple[tuple[re.Pattern[str], ...], str], ...] = ()
    """Pairs of the patterns for some databases, and their collection's id or friendly name."""
    environment: str | None = None
    """A label that every asset gets."""
    has_file: bool = False
    """Without a rules file, it is unknown which marks the rules give. An empty file says that they give none."""

    def collection_of(self, database: str) -> str | None:
        matching = (name for patterns, name in self.collections if any(each.fullmatch(database) for each in patterns))
        return next(matching, None)

    @property
    def classifications(self) -> set[str]:
        return {mapping.classification for mapping in self.tags.values() if mapping.classification}

    @property
    def terms(self) -> set[str]:
        return {mapping.term for mapping in self.tags.values() if mapping.term}

    @property
    def attributes(self) -> set[str]:
        return {name for rule in self.rules for name in rule.attributes}
