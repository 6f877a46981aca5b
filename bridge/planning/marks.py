"""Which marks to put on an entity and take off it, never touching a steward's.

The entity's record lists the marks that the bridge applied. One goes on the record before it is applied
and comes off after it is removed, so a sync that is cut off in between loses track of none.

| Wanted | On the entity      | Recorded | Step                       |
|--------|--------------------|----------|----------------------------|
| yes    | no                 | either   | record it, then apply it   |
| yes    | yes                | no       | a steward's: leave it      |
| no     | yes                | yes      | remove it                  |
| no     | no                 | yes      | forget it                  |
| either | with another value | yes      | a steward's now: forget it |
"""

import hashlib
import json
from collections import Counter
from collections.abc import Container, Mapping
from typing import NamedTuple

from bridge.model.asset import Mark, MarkKind, Marks
from bridge.model.capabilities import Capabilities
from bridge.planning.existing import Entity, Vocabulary

RECORD = "appliedMarks"
_ROOM = {MarkKind.LABEL: 50, MarkKind.CONTACT: 20}
"""Purview's limits: labels for an asset, and contacts for a role."""


class Step(NamedTuple):
    mark: Mark
    before: str | None
    after: str | None
    cause: str


class MarkSteps(NamedTuple):
    steps: tuple[Step, ...]
    record: str | None
    no_room: tuple[str, ...] = ()


def mark_steps(marks: Marks, entity: Entity | None, vocabulary: Vocabulary) -> MarkSteps:
    present, record = entity.marks if entity else {}, read_record(entity)
    if not (marks.given or record):
        return MarkSteps((), None)
    undecided = set(marks.undecided)
    wanted = {}
    for mark, given in marks.given.items():
        if mark.kind is MarkKind.ATTRIBUTE:
            wanted[mark] = given._replace(value=given.value[: vocabulary.lengths[mark.key]])
        elif mark.kind is MarkKind.CONTACT and not vocabulary.capabilities.has_contacts:
            continue
        elif mark.kind is not MarkKind.TERM:
            wanted[mark] = given
        elif guid := vocabulary.terms.get(mark.key):
            wanted[Mark(MarkKind.TERM, guid)] = given
        elif mark.key in vocabulary.terms:
            undecided.add(MarkKind.TERM)

    steps, no_room = [], []
    record = {mark: _seal(mark, value) for mark, value in present.items() if _is_recorded(mark, value, record)}
    for mark in sorted(record.keys() - wanted.keys()):
        if mark.kind not in undecided:
            steps.append(Step(mark, present[mark], None, "no tag or rule gives it any more"))
            if mark.kind is MarkKind.CONTACT:
                del record[mark]  # It goes in the same write as the record.
    taken = Counter(_shelf(mark) for mark in present.keys() - {step.mark for step in steps})
    for mark, (value, cause) in sorted(wanted.items()):
        if mark not in present:
            taken[_shelf(mark)] += 1
            if taken[_shelf(mark)] > _ROOM.get(mark.kind, taken[_shelf(mark)]):
                no_room.append(value)
                continue
        elif not (mark in record and record[mark] != _seal(mark, value) and mark.kind not in undecided):
            continue
        steps.append(Step(mark, present.get(mark), value, cause))
        # A value that is written apart from the record is ours before that write and after it.
        apart = mark in record and not is_inline(steps[-1], vocabulary.capabilities, creating=False)
        record[mark] = f"{record[mark]} {_seal(mark, value)}" if apart else _seal(mark, value)
    return MarkSteps(tuple(steps), _write_record(record), tuple(no_room))


def is_inline(step: Step, capabilities: Capabilities, *, creating: bool) -> bool:
    """Whether an upsert can carry it. It takes labels, classifications and terms only for a new entity."""
    sets_value = step.mark.kind is MarkKind.ATTRIBUTE and bool(step.after) and capabilities.updates_managed_attributes
    return creating or step.mark.kind is MarkKind.CONTACT or sets_value


def stewards_marks(entity: Entity) -> dict[Mark, str]:
    record = read_record(entity)
    return {mark: value for mark, value in entity.marks.items() if not _is_recorded(mark, value, record)}


def record_without(entity: Entity, marks: Container[Mark]) -> str | None:
    """The record that makes these a steward's."""
    return _write_record({mark: seal for mark, seal in read_record(entity).items() if mark not in marks})


def read_record(entity: Entity | None) -> dict[Mark, str]:
    """A record that someone has spoiled claims nothing."""
    if entity is None or RECORD not in entity.attributes:
        return {}
    try:
        groups = json.loads(entity.attributes[RECORD])
        return {Mark(MarkKind(kind), key): str(seal) for kind, seals in groups.items() for key, seal in seals.items()}
    except (ValueError, TypeError, AttributeError):
        return {}


def _write_record(record: Mapping[Mark, str]) -> str | None:
    groups: dict[str, dict[str, str]] = {}
    for mark, seal in sorted(record.items()):
        groups.setdefault(mark.kind.value, {})[mark.key] = seal
    return json.dumps(groups, separators=(",", ":")) if groups else None


def _is_recorded(mark: Mark, value: str, record: Mapping[Mark, str]) -> bool:
    return mark in record and _seal(mark, value) in record[mark].split(" ")


def _seal(mark: Mark, value: str) -> str:
    """Only a managed attribute has a value that a steward can change."""
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:12] if mark.kind is MarkKind.ATTRIBUTE else ""


def _shelf(mark: Mark) -> tuple[MarkKind, str]:
    return mark.kind, mark.key.partition(":")[0] if mark.kind is MarkKind.CONTACT else ""
