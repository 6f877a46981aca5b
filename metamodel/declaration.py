"""The words in which kinds.py declares a kind."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Relationship:
    """A link that assets of the declaring kind hold, and that the bridge writes from their side."""

    name: str
    """The end of the relationship type's name, after the type prefix. A scanned kind's has the whole name."""
    end: str
    """The attribute in which the declaring kind shows the link."""
    target: str
    """The value of the kind at the other end."""
    other_end: str
    """The attribute in which that kind shows all the assets that link to it."""
    category: Literal["ASSOCIATION", "AGGREGATION", "COMPOSITION"] = "ASSOCIATION"
    """In an aggregation or a composition, the target contains the asset."""
    many: bool = False
    """Whether one asset can have several targets."""
    is_first_end: bool = False
    """Whether the declaring kind is end 1 of the stored type. Usually the target is."""


@dataclass(frozen=True, kw_only=True)
class Declaration:
    noun: str
    """For messages."""
    plural: str
    """The key of its counts in a sync's reply."""
    description: str
    name_format: str
    """Its qualified name after the prefix. It may use `{database}`, `{name}` and `{detail}`."""
    parent: Relationship | str | None
    """A kind's value alone means that no relationship leads to the parent."""
    attributes: Mapping[str, str]
    """The type of each, by name. A name and a description are inherited."""
    links: tuple[Relationship, ...] = ()
    supertypes: tuple[str, ...] = ("Asset",)
    options: Mapping[str, str] = field(default_factory=dict)
    is_described: bool = True
    """Whether the bridge writes its `description`. If not, that field is the stewards'."""
    is_scanned: bool = False
    """Whether `scan` writes it. Its type is then the catalog's own, and `attributes` lists those written."""
    is_rare: bool = False
    """Whether many estates have none. A sync of such an estate then spares the request that checks the type."""
