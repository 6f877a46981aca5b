"""Works out which marks to put on an entity and which to take off it.

The bridge records each of its own marks before it applies it, and forgets it after it has removed it. So a sync that
is cut off in between loses track of none.

| Wanted | On the entity      | Recorded | Step                       |
|--------|--------------------|----------|----------------------------|
| yes    | no                 | either   | record it, then apply it   |
| yes    | yes                | no       | a steward's: leave it      |
| no     | yes                | yes      | remove it, if that is sure |
| no     | no                 | yes      | forget it                  |
| either | with another value | yes      | a steward's now: forget it |
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from bridge.model.asset import Given, Marks
from bridge.model.capabilities import Capabilities
from bridge.model.curation import (
    TERM_END,
    TERM_RELATIONSHIP,
    Classification,
    Contact,
    Edits,
    Mark,
    MarkKind,
    MarkValue,
    Relation,
    is_same,
)
from bridge.model.entity import Entity
from bridge.planning.existing import Vocabulary
from bridge.planning.ownership import (
    digest_of,
    is_recorded,
    propagated_marks,
    read_record,
    setting_behind,
    write_record,
)

_LIMITS = {MarkKind.LABEL: 50, MarkKind.CONTACT: 20}
"""Purview's limits: labels for an asset, and contacts for a role."""

_ONLY_INLINE = (MarkKind.FIELD, MarkKind.CUSTOM, MarkKind.CONTACT)
"""The kinds that only an upsert can write."""


class Step(NamedTuple):
    """One change to one mark. None stands for its absence."""

    mark: Mark
    before: MarkValue | None
    after: MarkValue | None
    cause: str = ""
    for_stewards: bool = False


class MarkSteps(NamedTuple):
    steps: tuple[Step, ...]
    record: str | None
    origins: str | None = None
    """The origins of the propagated marks in the record. Each is noted for just as long as its mark is."""
    no_room: tuple[str, ...] = ()


def mark_steps(marks: Marks, entity: Entity | None, vocabulary: Vocabulary) -> MarkSteps:
    """The steps on the bridge's own marks."""
    present, stored_record = entity.marks if entity else {}, read_record(entity)
    if not (marks.given or stored_record):
        return MarkSteps((), None)
    wanted = dict(_wanted(marks, vocabulary))
    undecided = set(marks.undecided)
    if any(mark.kind is MarkKind.TERM and vocabulary.terms.get(mark.key, "") is None for mark in marks.given):
        undecided.add(MarkKind.TERM)
    record = {
        mark: digest_of(mark, value) for mark, value in present.items() if is_recorded(mark, value, stored_record)
    }

    stored_origins = propagated_marks(entity)
    steps, no_room = [], []
    for mark in sorted(record.keys() - wanted.keys()):
        if mark.kind is MarkKind.LABEL:
            record[mark] = stored_record[mark]
        is_sure = mark.kind not in undecided and not (marks.keeps_propagated and mark in stored_origins)
        if is_sure and setting_behind(mark, stored_record) not in marks.unset:
            origin = stored_origins.get(mark)
            cause = f"it no longer comes from {origin}" if origin else "no tag or rule gives it any more"
            steps.append(Step(mark, present[mark], None, cause))
            if mark.kind is MarkKind.CONTACT:
                del record[mark]  # A contact goes in the same write as the record.

    counts = Counter(map(_limit_group, present.keys() - {step.mark for step in steps}))
    for mark, (value, given) in sorted(wanted.items()):
        digest = digest_of(mark, value)
        if mark not in present:
            counts[_limit_group(mark)] += 1
            if mark.kind in _LIMITS and counts[_limit_group(mark)] > _LIMITS[mark.kind]:
                no_room.append(str(value))
                continue
        elif record.get(mark, digest) == digest or mark.kind in undecided:
            continue
        step = Step(mark, present.get(mark), value, given.cause)
        steps.append(step)
        # If the value is written after the record, the record must keep both digests until then.
        is_later = mark in record and not is_inline(step, vocabulary.capabilities, creating=False)
        record[mark] = f"{record[mark]} {digest}" if is_later else digest
    for mark, given in marks.given.items():
        if mark.kind is MarkKind.LABEL and given.setting and mark in record:
            record[mark] = f" {given.setting}"
    origins = stored_origins | {mark: given.origin for mark, (_, given) in wanted.items()}
    recorded_origins = {mark: origin for mark, origin in origins.items() if origin and mark in record}
    return MarkSteps(tuple(steps), write_record(record), write_record(recorded_origins), tuple(no_room))


def edit_steps(edits: Edits, entity: Entity | None) -> tuple[Step, ...]:
    """The steps on stewards' marks."""
    steps = (
        Step(mark, entity.value_of(mark) if entity else None, value, for_stewards=True) for mark, value in edits.items()
    )
    return tuple(step for step in steps if not is_same(step.mark, step.before, step.after))


def is_inline(step: Step, capabilities: Capabilities, *, creating: bool) -> bool:
    """Whether the upsert carries the step. Otherwise it gets a call of its own, after the upsert."""
    kind = step.mark.kind
    if creating:
        # Atlas silently drops the attributes of a term's assignment that comes with its entity.
        has_details = isinstance(step.after, Relation) and any(step.after.attributes.values())
        return kind is not MarkKind.LINK and not has_details
    if kind is MarkKind.ATTRIBUTE:
        # A steward's value may not fit the definition any more, and then only its own call is refused.
        return capabilities.updates_managed_attributes and step.after is not None and not step.for_stewards
    return kind in _ONLY_INLINE


def _wanted(marks: Marks, vocabulary: Vocabulary) -> Iterator[tuple[Mark, tuple[MarkValue, Given]]]:
    """The given marks that this catalog can hold, each with its value."""
    for mark, given in marks.given.items():
        text = given.value
        if mark.kind is MarkKind.LABEL:
            yield mark, (text, given)
        elif mark.kind is MarkKind.ATTRIBUTE:
            yield mark, (text[: vocabulary.lengths[mark.key]], given)
        elif mark.kind is MarkKind.CLASSIFICATION:
            # The catalog's own propagation would ignore the rules' stops, and mark whole views and processes.
            yield mark, (Classification(text, {"propagate": False}), given)
        elif mark.kind is MarkKind.CONTACT and vocabulary.capabilities.has_contacts:
            yield mark, (Contact(text), given)
        elif mark.kind is MarkKind.TERM and (guid := vocabulary.terms.get(mark.key)):
            assignment = Relation(TERM_RELATIONSHIP, TERM_END, guid, target_name=text)
            yield assignment.mark, (assignment, given)


def _limit_group(mark: Mark) -> tuple[MarkKind, str]:
    return mark.kind, mark.role if mark.kind is MarkKind.CONTACT else ""
