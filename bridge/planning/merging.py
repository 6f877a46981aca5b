"""Adds curation from elsewhere to an entity that may have its own."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from bridge.model.asset import MAX_VALUE_BYTES
from bridge.model.curation import DESCRIPTION, PLAIN_DESCRIPTION, Curation, Mark, MarkValue
from bridge.model.entity import Entity
from bridge.planning.column_mapping import MAPPING, MAPPING_MARK, read_mapping, write_mapping


class Merge(NamedTuple):
    edits: Curation
    conflicts: dict[Mark, MarkValue]
    """The offered values for which the entity has another from a steward, which stays."""


def merge(
    offered: Mapping[Mark, MarkValue],
    held: Mapping[Mark, MarkValue],
    entity: Entity | None,
    joined: Container[Mark] = (),
) -> Merge:
    """`held` is the entity's curation. Where both have a text for one of the marks in `joined`, both texts stay."""
    edits, conflicts = {}, {}
    for mark, value in _beside_denodos_description(offered, held, entity).items():
        if mark == MAPPING_MARK and entity:
            stored, drawn = read_mapping(entity.attributes.get(MAPPING)), read_mapping(value)
            if not drawn <= stored:
                edits[mark] = write_mapping(stored | drawn) or value
        elif not mark.has_value or held.get(mark, value) == value:
            edits[mark] = value
        elif (
            mark in joined
            and len((text := join_texts(str(held[mark]), str(value))).encode(errors="replace")) <= MAX_VALUE_BYTES
        ):
            edits[mark] = text
        else:
            conflicts[mark] = value
    return Merge(Curation(edits), conflicts)


def _beside_denodos_description(
    offered: Mapping[Mark, MarkValue], held: Container[Mark], entity: Entity | None
) -> Mapping[Mark, MarkValue]:
    """Where Denodo's text fills `description`, a steward's goes to `userDescription`, as it would in a sync."""
    if (
        not (entity and PLAIN_DESCRIPTION in offered and entity.value_of(PLAIN_DESCRIPTION))
        or PLAIN_DESCRIPTION in held
    ):
        return offered
    text = join_texts(str(offered.get(DESCRIPTION, "")), str(offered[PLAIN_DESCRIPTION]))
    return Curation(offered).without([PLAIN_DESCRIPTION]) | {DESCRIPTION: text}


def join_texts(first: str | None, second: str) -> str:
    """Joining the same text again changes nothing, so an operation that was cut off can be repeated."""
    if not first:
        return second
    return first if f"\n\n{second}\n\n" in f"\n\n{first}\n\n" else f"{first}\n\n{second}"
