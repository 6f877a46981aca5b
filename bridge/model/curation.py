"""Curation: all that people put on an asset, as one value that belongs to no catalog.

A mark is one piece of it, such as the label `gold` or the field `owner`. The bridge puts marks on assets too, from
tags and rules. `bridge.planning.ownership` tells the two apart.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Self

from bridge.model.names import Target

TERM_TYPE, GLOSSARY_TYPE = "AtlasGlossaryTerm", "AtlasGlossary"
TERM_RELATIONSHIP, TERM_END = "AtlasGlossarySemanticAssignment", "meanings"


class MarkKind(StrEnum):
    """The comments give the form of a mark's key."""

    LABEL = "label"  # The label, folded.
    CLASSIFICATION = "classification"  # Its name.
    TERM = "term"  # The term's guid. Until that is looked up, its name.
    CONTACT = "contact"  # Role:id
    ATTRIBUTE = "attribute"  # Group.Name, of a managed attribute.
    CUSTOM = "custom"  # The name of a custom attribute.
    FIELD = "field"  # The name of an attribute of the asset's type.
    LINK = "link"  # The relationship's type, the end and the target, with spaces between them.


class Mark(NamedTuple):
    kind: MarkKind
    key: str

    @property
    def has_value(self) -> bool:
        """Whether its value can differ, as a description's can. A label or a link is only there or not."""
        return self.kind in (MarkKind.FIELD, MarkKind.CUSTOM, MarkKind.ATTRIBUTE)

    @property
    def noun(self) -> str:
        if self.kind is MarkKind.FIELD:
            return "description" if self == DESCRIPTION else self.key
        return _NOUNS.get(self.kind, self.kind.value)

    @property
    def title(self) -> str:
        """Names it in a sentence, as in `its label gold`."""
        name = self.key.partition(" ")[0] if self.kind is MarkKind.LINK else self.key
        return self.noun if self.kind is MarkKind.FIELD else f"{self.noun} {name}"

    @property
    def role(self) -> str:
        """Of a contact."""
        return self.key.partition(":")[0]


DESCRIPTION = Mark(MarkKind.FIELD, "userDescription")
PLAIN_DESCRIPTION = Mark(MarkKind.FIELD, "description")
_NOUNS = {MarkKind.CUSTOM: "custom attribute", MarkKind.ATTRIBUTE: "managed attribute"}


@dataclass(frozen=True, slots=True)
class Contact:
    id: str
    info: str | None = None

    def __str__(self) -> str:
        return self.id


@dataclass(frozen=True, slots=True)
class Classification:
    name: str
    settings: Mapping[str, Any]
    """Its attributes, whether it propagates, and whatever else the catalog keeps with it."""

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Relation:
    """One link of an entity, seen from that entity. The assignment of a term is one too."""

    type_name: str
    end: str
    """The attribute in which the entity shows it."""
    target: Target
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """The link's own, such as a column mapping that someone drew by hand."""
    target_type: str = field(default="", compare=False)
    target_name: str = field(default="", compare=False)
    guid: str | None = field(default=None, compare=False)
    is_declared: bool = field(default=False, compare=False)
    """Whether it is of a sort that syncs make: one of the metamodel's, or lineage to one of the bridge's processes."""

    @property
    def mark(self) -> Mark:
        if self.end == TERM_END:
            return Mark(MarkKind.TERM, str(self.target))
        return Mark(MarkKind.LINK, f"{self.type_name} {self.end} {self.target}")

    def __str__(self) -> str:
        return self.target_name or str(self.target)


MarkValue = str | int | float | bool | list[Any] | dict[str, Any] | Contact | Classification | Relation

Edits = Mapping[Mark, MarkValue | None]
"""Marks to set. None takes a mark off."""


def is_same(mark: Mark, first: MarkValue | None, second: MarkValue | None) -> bool:
    """Whether an asset that has the first value needs no write to have the second. None means absent."""
    return first == second if mark.has_value else (first is None) == (second is None)


def describe(mark: Mark, value: MarkValue) -> str:
    if isinstance(value, Relation) and mark.kind is MarkKind.LINK:
        return f"link ({value.end}): {value}"
    if mark.kind is MarkKind.CONTACT:
        return f"{mark.role}: {value}" + (f" ({value.info})" if isinstance(value, Contact) and value.info else "")
    return f"{mark.key if mark.has_value else mark.noun}: {value}"


class Curation(Mapping[Mark, MarkValue]):
    """Marks with their values. It cannot be changed, and two are equal if they hold the same."""

    __slots__ = ("_values",)

    def __init__(self, values: Mapping[Mark, MarkValue] | Iterable[tuple[Mark, MarkValue]] = ()) -> None:
        self._values = dict[Mark, MarkValue](values)

    def __getitem__(self, mark: Mark) -> MarkValue:
        return self._values[mark]

    def __iter__(self) -> Iterator[Mark]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Curation({self._values})"

    def __or__(self, other: Mapping[Mark, MarkValue]) -> Self:
        """Merges the two. Where both have a mark, the other's value wins."""
        return type(self)({**self._values, **other})

    def without(self, marks: Container[Mark]) -> Self:
        return self.where(lambda mark, _: mark not in marks)

    def where(self, is_kept: Callable[[Mark, MarkValue], bool]) -> Self:
        return type(self)((mark, value) for mark, value in self._values.items() if is_kept(mark, value))

    def describe(self) -> list[str]:
        """One line for each mark, such as `label: gold`."""
        return [describe(mark, value) for mark, value in self._values.items()]


NO_CURATION = Curation()
