"""Finds the columns from which each tag and classification starts.

| The column                                        | passes on                                                   |
|---------------------------------------------------|-------------------------------------------------------------|
| was read from Denodo                              | its tags, their classifications, and stewards' marks on it  |
| was read, but its tags were not                   | the marks that its tags gave it earlier, and stewards'      |
| is a base view's, whose source was not read       | as above, and also the marks that were propagated to it     |
| is the bridge's, and was not read in this sync    | every mark that the catalog has on it                       |
| is another tool's, such as a scanned one          | its labels and classifications                              |
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from bridge.mapping.marks import marks_of_tag
from bridge.mapping.rules.propagation import Trait
from bridge.mapping.rules.rules import Rules
from bridge.model.curation import Mark, MarkKind
from bridge.model.entity import Entity
from bridge.model.estate import UNKNOWN, fold
from bridge.planning.ownership import propagated_marks, read_record, setting_behind
from bridge.planning.propagation.lineage import ColumnLineage, DenodoColumn

Marker = Literal["denodo", "steward", "scan", "propagation"]


class Start(NamedTuple):
    origin: str
    """The column itself, unless it passes on a mark that was propagated to it."""
    marked_by: Marker


class Traits:
    """Translates between traits and the marks that stand for them in the catalog."""

    def __init__(self, rules: Rules, tags: Iterable[str]) -> None:
        """`tags` are those that Denodo or the user has named. They show which tag a label stands for."""
        self._rules = rules
        self._spellings = {fold(tag): tag for tag in (*rules.tags, *rules.propagation.tag_names, *tags)}
        self._tags_by_mark: dict[Mark, list[Trait]] = defaultdict(list)
        for name, tag in self._spellings.items():
            # A tag's first mark is its label. Only a tag that has none is known by its classification.
            if first := next(marks_of_tag(tag, rules), None):
                self._tags_by_mark[first[0]].append(Trait("tag", name))
        self.of_tag = cache(self._of_tag)
        self.of_mark = cache(self._of_mark)

    def spelled(self, trait: Trait) -> str:
        return self._spellings.get(trait.name, trait.name) if trait.kind == "tag" else trait.name

    def _of_tag(self, tag: str) -> list[Trait]:
        marks = (mark for mark, _ in marks_of_tag(tag, self._rules) if mark.kind is MarkKind.CLASSIFICATION)
        return [Trait("tag", fold(tag)), *(Trait("classification", mark.key) for mark in marks)]

    def _of_mark(self, mark: Mark) -> list[Trait]:
        tags = self._tags_by_mark.get(mark, [])
        if mark.kind is MarkKind.CLASSIFICATION:
            return [Trait("classification", mark.key), *tags]
        return tags or [Trait("tag", mark.key)] if mark.kind is MarkKind.LABEL else []


def traits_for(lineage: ColumnLineage, *named_tags: str) -> Traits:
    return Traits(lineage.rules, (*named_tags, *sorted(lineage.tags)))


def find_starts(
    lineage: ColumnLineage, traits: Traits, is_wanted: Callable[[Trait], bool]
) -> dict[Trait, dict[str, Start]]:
    starts: dict[Trait, dict[str, Start]] = defaultdict(dict)
    is_wanted = cache(is_wanted)

    def add(name: str, found: Iterable[tuple[Trait, Start]]) -> None:
        for trait, start in found:
            if is_wanted(trait):
                starts[trait].setdefault(name, start)

    for name, column in lineage.columns.items():
        if column.column.tags or (column.entity and column.entity.marks):
            add(name, _of_denodo_column(name, column, traits))
    for name, entity in lineage.unread_columns.items():
        add(name, stored_traits(name, entity, traits))
    for name, marks in lineage.scanned.items():
        add(name, ((trait, Start(name, "scan")) for mark in marks for trait in traits.of_mark(mark)))
    return dict(starts)


def origins_of(starts: dict[str, Start]) -> dict[str, str]:
    return {name: start.origin for name, start in starts.items()}


def stored_traits(name: str, entity: Entity, traits: Traits) -> Iterator[tuple[Trait, Start]]:
    """Yields what the catalog shows on one of the bridge's columns."""
    record, origins = read_record(entity), propagated_marks(entity)
    for mark in entity.marks:
        if mark in origins:
            start = Start(origins[mark], "propagation")
        elif mark in record and setting_behind(mark, record) == "environment":
            continue
        else:
            start = Start(name, "denodo" if mark in record else "steward")
        yield from ((trait, start) for trait in traits.of_mark(mark))


def _of_denodo_column(name: str, denodo_column: DenodoColumn, traits: Traits) -> Iterator[tuple[Trait, Start]]:
    flow, column, entity = denodo_column
    yield from ((trait, Start(name, "denodo")) for tag in column.tags for trait in traits.of_tag(tag))
    is_source_unread = flow.view.kind == "base" and (flow.view.source is UNKNOWN or column.source_column is UNKNOWN)
    counts = {"steward": True, "denodo": not flow.view.tags_complete, "propagation": is_source_unread}
    for trait, start in stored_traits(name, entity, traits) if entity else ():
        if counts[start.marked_by]:
            yield trait, start
