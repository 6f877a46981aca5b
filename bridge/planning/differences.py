"""Describes a change for people to read, field by field."""

from collections.abc import Iterator
from typing import NamedTuple

from bridge.model.asset import EXPORTED
from bridge.model.curation import DESCRIPTION, MarkKind, MarkValue, Relation
from bridge.model.redaction import clean_attribute
from bridge.planning.change import UNSEEN, Change, Differ, linked_to
from bridge.planning.column_mapping import MAPPING, read_mapping


class Difference(NamedTuple):
    field: str
    before: object
    after: object
    cause: str = ""


def differences(change: Change, differ: Differ) -> Iterator[Difference]:
    stored = change.entity.attributes if change.entity else {}
    for name, value in change.attributes.items():
        if name == MAPPING:
            yield Difference("column lineage", _edge_lines(stored.get(name)), _edge_lines(value))
        elif name not in UNSEEN and name != EXPORTED:
            before = stored.get(name)
            shown = clean_attribute(name, before, show_literals=differ.shows_literals)
            # A steward's text that is moved there has not been through the mapping, which hides secrets.
            after = clean_attribute(name, value) if name == DESCRIPTION.key else value
            yield Difference(name, shown, after, "a secret is hidden" if shown != before else "")
    for end, targets in change.links.items():
        names_before = sorted(map(differ.name_of, linked_to(change.entity, end)))
        yield Difference(end, names_before, sorted(map(differ.name_of, targets)))
    yield from mark_differences(change, differ)


def mark_differences(change: Change, differ: Differ) -> Iterator[Difference]:
    def in_words(value: MarkValue | None) -> str | None:
        if isinstance(value, Relation) and value.target in differ.names:
            return differ.name_of(value.target)
        return None if value is None else str(value)

    for step in change.steps:
        mark = step.mark
        field = mark.key if mark.has_value else mark.role if mark.kind is MarkKind.CONTACT else mark.noun
        yield Difference(field, in_words(step.before), in_words(step.after), step.cause)


def _edge_lines(mapping: object) -> list[str]:
    return [f"{edge.sink_column} <- {edge.source}#{edge.source_column}" for edge in sorted(read_mapping(mapping))]
