"""A change for people to read, field by field."""

from collections.abc import Iterator
from typing import NamedTuple

from bridge.model.asset import EXPORTED, LINEAGE_CACHE, MarkKind
from bridge.model.redaction import clean_attribute
from bridge.planning.change import Change, Differ, linked
from bridge.planning.column_mapping import MAPPING, read_mapping
from bridge.planning.marks import RECORD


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
        elif name not in (LINEAGE_CACHE, EXPORTED) and (name != RECORD or not (change.inline or change.calls)):
            before = stored.get(name)
            shown = clean_attribute(name, before, show_literals=differ.shows_literals)
            yield Difference(name, shown, value, "a secret is hidden" if shown != before else "")
    for name, targets in change.links.items():
        before, after = (sorted(map(differ.name_of, one)) for one in (linked(change.entity, name), targets))
        yield Difference(name, before, after)
    yield from mark_differences(change, differ)


def mark_differences(change: Change, differ: Differ) -> Iterator[Difference]:
    for (kind, key), before, after, cause in (*change.inline, *change.calls):
        field = {MarkKind.ATTRIBUTE: key, MarkKind.CONTACT: key.partition(":")[0]}.get(kind, kind.value)
        yield Difference(field, before and (differ.name_of(key) if kind is MarkKind.TERM else before), after, cause)


def _edge_lines(mapping: object) -> list[str]:
    return [f"{edge.sink_column} <- {edge.source}#{edge.source_column}" for edge in sorted(read_mapping(mapping))]
