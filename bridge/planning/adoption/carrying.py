"""Plans the copying of old assets' curation to their twins."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

from bridge.model.adoption import OLD_TYPES, Carried, is_old_structure
from bridge.model.curation import DESCRIPTION, Curation, Edits, Mark, MarkKind, MarkValue, Relation, is_same
from bridge.model.entity import Entity, RelationshipType
from bridge.model.redaction import redact_uris
from bridge.planning.marks import edit_steps
from bridge.planning.merging import Merge, join_texts, merge
from bridge.planning.ownership import curation_of
from metamodel import PROCESS_ENDS, Kind

_CARRIED_FIELDS = (Mark(MarkKind.FIELD, "owner"), Mark(MarkKind.FIELD, "displayName"))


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
    texts = {_plain(text): text for name in ("description", "userDescription") if (text := old.attributes.get(name))}
    own = (text for plain, text in reversed(texts.items()) if plain not in ("", _plain(denodos_text or "")))
    return reduce(join_texts, own, "") or None


def _plain(text: str) -> str:
    """The portal's editor wraps even an unchanged text in markup."""
    return " ".join(redact_uris(html.unescape(re.sub(r"</?(?:div|p|br|span)\b[^<>]*>", " ", text))).split())


def offer(curation: Curation, carried: Carried, twin: Entity) -> Merge:
    """A value that an earlier run carried over gives way to the old asset's new one. A process joins all the texts."""
    earlier = [*carried.settled.items(), *(carried.added.items() if twin.id.kind is not Kind.PROCESS else ())]
    held = curation_of(twin).where(lambda mark, value: (mark, value) not in earlier)
    return merge(curation, held, twin, joined=[DESCRIPTION] if twin.id.kind is Kind.PROCESS else [])


def with_additions(carried: Carried, edits: Edits, twin: Entity) -> Carried:
    """Notes what the edits change in the twin, so that they can be undone."""
    steps, stewards = edit_steps(edits, twin), curation_of(twin)
    # An undoing must not put a rule's value back as a steward's. The next sync applies it again.
    kept = (step for step in steps if step.mark in stewards or step.mark.kind is not MarkKind.ATTRIBUTE)
    replaced = {step.mark: step.before for step in kept if step.before is not None and step.mark not in carried.added}
    added = {step.mark: step.after for step in steps if step.after is not None}
    return carried._replace(added=carried.added | added, replaced=carried.replaced | replaced)


def take_off(carried: Sequence[Carried], twin: Entity | None) -> Edits:
    """A Curator that removes what was added to the twin, unless a steward has changed it since."""
    additions = [(mark, value, entry.replaced.get(mark)) for entry in carried for mark, value in entry.added.items()]
    edits: dict[Mark, MarkValue | None] = {}
    # A text that several old processes have added to is unwound from its end.
    for mark, added, before in sorted(additions, key=lambda addition: -len(str(addition[1]))):
        if twin and is_same(mark, edits.get(mark, twin.value_of(mark)), added):
            edits[mark] = before
    return edits
