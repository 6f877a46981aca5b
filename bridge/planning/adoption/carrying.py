"""Plans the copying of old assets' curation to their twins."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bridge.model.adoption import OLD_TYPES, Carried, is_old_structure
from bridge.model.curation import DESCRIPTION, Curation, Edits, Mark, MarkKind, MarkValue, Relation, is_same
from bridge.model.entity import Entity, RelationshipType
from bridge.model.redaction import redact_uris
from bridge.planning.ownership import curation_of
from metamodel import PROCESS_ENDS, Kind

_CARRIED_FIELDS = (Mark(MarkKind.FIELD, "owner"), Mark(MarkKind.FIELD, "displayName"))


class Offer(NamedTuple):
    """What one old asset has for its twin."""

    curation: Curation
    carried: Carried
    """What earlier runs did with it."""


class Merge(NamedTuple):
    """What comes of one offer."""

    edits: Curation
    conflicts: list[Mark]
    """The marks for which a steward has given the twin another value, which stays."""
    carried: Carried
    """With the edits noted, so that they can be undone."""


def old_curation(
    old: Entity, denodos_text: str | None, relationship_types: Mapping[str, RelationshipType], twins: Mapping[str, str]
) -> Curation:
    """`twins` has the twin's guid for an old asset's, so that a link between two old assets joins their twins."""
    curation = {mark: value for mark in _CARRIED_FIELDS if (value := old.value_of(mark))}
    if text := stewards_text(old, denodos_text):
        curation[DESCRIPTION] = text
    for mark, value in old.marks.items():
        if not isinstance(value, Relation):
            curation[mark] = value
        elif not (is_old_lineage(value) or is_old_structure(relationship_types[value.type_name])):
            relation = replace(value, target=twins.get(str(value.target), value.target))
            curation[relation.mark] = relation
    return Curation(curation)


def is_old_lineage(relation: Relation) -> bool:
    return relation.type_name in PROCESS_ENDS.values() and relation.target_type in OLD_TYPES


def stewards_text(old: Entity, denodos_text: str | None) -> str | None:
    """What an old asset's two descriptions say beyond Denodo's."""
    first, second = (old.attributes.get(name, "") for name in ("userDescription", "description"))
    # A takeover that has not yet cleared `description` has already appended it.
    texts = [first] if _plain(first) == _plain(second) or first.endswith(f"\n\n{second}") else [first, second]
    return "\n\n".join(text for text in texts if _plain(text) not in ("", _plain(denodos_text or ""))) or None


def _plain(text: str) -> str:
    """The portal's editor wraps even an unchanged text in markup."""
    return " ".join(redact_uris(html.unescape(re.sub(r"</?(?:div|p|br|span)\b[^<>]*>", " ", text))).split())


def merge_offers(offers: Sequence[Offer], twin: Entity) -> list[Merge]:
    """Several old processes may share a twin, so each offer sees what the ones before it have added."""
    stewards, merges = dict(curation_of(twin)), []
    for curation, carried in offers:
        edits: dict[Mark, MarkValue] = {}
        added, replaced, conflicts = dict(carried.added), dict(carried.replaced), []
        for mark, value in curation.items():
            held = stewards.get(mark)
            if mark == DESCRIPTION and twin.id.kind is Kind.PROCESS and held not in (None, carried.settled.get(mark)):
                value = str(held) if str(value) in str(held) else f"{held}\n\n{value}"
            elif mark.has_value and held not in (None, value, carried.settled.get(mark), carried.added.get(mark)):
                conflicts.append(mark)
                continue
            before = stewards.get(mark, twin.value_of(mark))
            if not is_same(mark, before, value):
                # An undoing must not put a rule's value back as a steward's. The next sync applies it again.
                is_rules = mark.kind is MarkKind.ATTRIBUTE and held is None
                if before is not None and mark not in added and not is_rules:
                    replaced[mark] = before
                added[mark] = value
            edits[mark] = stewards[mark] = value
        merges.append(
            Merge(Curation(edits), conflicts, carried._replace(added=Curation(added), replaced=Curation(replaced)))
        )
    return merges


def carry(offers: Sequence[Offer], twin: Entity | None) -> Edits:
    """A Curator, once it has been given the offers."""
    merges = merge_offers(offers, twin) if twin else []
    return {mark: value for merge in merges for mark, value in merge.edits.items()}


def take_off(carried: Sequence[Carried], twin: Entity | None) -> Edits:
    """A Curator that removes what was added to the twin, unless a steward has changed it since."""
    additions = [(mark, value, entry.replaced.get(mark)) for entry in carried for mark, value in entry.added.items()]
    edits: dict[Mark, MarkValue | None] = {}
    # A text that several old processes have added to is unwound from its end.
    for mark, added, before in sorted(additions, key=lambda addition: -len(str(addition[1]))):
        if twin and is_same(mark, edits.get(mark, twin.value_of(mark)), added):
            edits[mark] = before
    return edits
