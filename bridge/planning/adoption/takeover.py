"""The assets that take old entities over in place, and the assets that give them back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bridge.model.asset import KEPT_BY, Asset, Marks
from bridge.model.curation import DESCRIPTION, Edits, Mark, MarkKind, MarkValue, Relation
from bridge.model.entity import Entity
from bridge.planning.adoption.carrying import is_old_lineage, stewards_text
from bridge.planning.adoption.matching import Pair
from bridge.planning.claims import write_claims
from bridge.planning.ownership import CLAIMS, bridges_fields, is_bridges_link
from bridge.planning.survivors import Survivors
from metamodel import LINEAGE_ENDS, Kind


def take_over(pair: Pair) -> Asset:
    """Gives the old entity its twin's name. The sync that follows fills in the rest."""

    def move_texts_and_claim_lineage(old: Entity | None) -> Edits:
        if old is None:
            return {}
        # A column whose two descriptions are the same has the bridge's, and follows Denodo from now on.
        default_text = pair.denodos_text if pair.twin.kind is Kind.COLUMN else None
        edits: dict[Mark, MarkValue | None] = {DESCRIPTION: stewards_text(old, pair.denodos_text) or default_text}
        for end, claims in CLAIMS.items() if pair.twin.kind is Kind.PROCESS else ():
            guids = (str(link.target) for link in old.relations if link.end == end and is_old_lineage(link))
            edits[Mark(MarkKind.FIELD, claims)] = write_claims(guids)
        return edits

    return Asset(pair.twin, {"description": pair.denodos_text}, curator=move_texts_and_claim_lineage)


def keep(namesake: Entity) -> Asset:
    """Syncs take an old asset with one of the bridge's names for their own, so they are told not to delete it."""
    return Asset(namesake.id, {KEPT_BY: "adopt"})


def is_writable(entity: Entity) -> bool:
    """The catalog refuses to write a column that has outlived its view."""
    return entity.id.kind is not Kind.COLUMN or "view" in entity.links


class Original(NamedTuple):
    """An entity as it was before the takeover."""

    entity: Entity
    denodos_text: str | None


def _remove_marks_and_links(original: Original, survivors: Survivors, current: Entity) -> Asset:
    links = partial(_original_links, original.entity, survivors, lambda end: end not in ("view", "columns"))
    return Asset(current.id, {}, marks=Marks({}) if is_writable(current) else None, curator=links)


def _rename(original: Original, survivors: Survivors, current: Entity) -> Asset:
    if not is_writable(current):
        return Asset(current.id, {})
    fields = {name: original.entity.attributes.get(name) for name in bridges_fields(original.entity.id.kind)}
    return Asset(original.entity.id, fields, curator=partial(_original_texts, original))


def _return_to_view(original: Original, survivors: Survivors, current: Entity) -> Asset:
    return Asset(
        current.id, {}, curator=partial(_original_links, original.entity, survivors, lambda end: end == "view")
    )


GIVING_BACK = (_remove_marks_and_links, _rename, _return_to_view)
"""Three plans undo what the takeover and the syncs wrote. What stewards have done since stays.

Marks and a process's ends go first, while the entity still records which of them are the bridge's. The link to a
column's view goes last, because the column can be written only while it has one.
"""


def _original_texts(original: Original, current: Entity | None) -> Edits:
    if current is None:
        return {}
    # A process's description is the stewards', so one that was written since stays.
    names = ["description"] if current.id.kind is Kind.PROCESS and "description" not in current.attributes else []
    written = (None, current.attributes.get("description"), stewards_text(original.entity, original.denodos_text))
    if current.value_of(DESCRIPTION) in written:
        names.append(DESCRIPTION.key)
    return {Mark(MarkKind.FIELD, name): original.entity.attributes.get(name) for name in names}


def _original_links(
    original: Entity, survivors: Survivors, is_due: Callable[[str], bool], current: Entity | None
) -> Edits:
    """Draws again the links that syncs removed, and removes those that they added."""
    if current is None:
        return {}
    had: dict[Mark, Relation] = {}
    for link in original.relations:
        if target := survivors.successor(str(link.target)):
            relation = replace(link, target=target.guid)
            had[relation.mark] = relation
    removed = (link for link in had.values() if link.is_declared or (link.end in CLAIMS and is_old_lineage(link)))
    added = (link for link in current.relations if is_bridges_link(current, link) and link.mark not in had)
    steps = (*((link, link) for link in removed), *((link, None) for link in added))
    # A link to a process is left to that process.
    return {link.mark: value for link, value in steps if is_due(link.end) and link.end not in LINEAGE_ENDS}
