"""Makes copies for the archive, and turns archived copies back into entities.

A copy is the entity as the catalog gave it, with secrets from Denodo hidden. It may have one more key,
`drawnLineage`. That lists "END GUID" for each link that a steward drew, and that would pass for the bridge's.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from bridge.catalog.entities import Entities
from bridge.model.curation import Mark, MarkValue, Relation
from bridge.model.entity import Document, Entity
from bridge.planning.at_risk import drawn_links
from bridge.planning.fields import without_secrets
from metamodel import LINEAGE_ENDS, Kind

_DRAWN = "drawnLineage"


def read_drawn_lineage(entities: Entities, going: Iterable[Entity]) -> dict[str, list[Relation]]:
    """By guid. Only the entity that holds a link knows who drew it, and it forgets that when the target goes."""
    ours = {
        entity.guid: entity
        for entity in going
        if entity.id.is_ours and entity.id.kind not in (Kind.COLUMN, Kind.TABLE_COLUMN)
    }
    linked = {guid for entity in ours.values() for end in _drawable_ends(entity) for guid in entity.links.get(end, ())}
    others = entities.readable(linked - ours.keys()).values()
    return drawn_links([*ours.values(), *(other for other in others if other.id.is_ours)])


def _drawable_ends(entity: Entity) -> list[str]:
    declared = {link for kind in Kind for link in kind.declared.links}
    return [*LINEAGE_ENDS, *(name for name, end in entity.id.kind.ends.items() if end.relationship in declared)]


def for_archive(entity: Entity, document: Document, drawn: Collection[Relation]) -> Document:
    if not entity.id.is_ours:
        return document
    # A sync deletes an asset without first cleaning what an earlier release wrote to it.
    cleaned = document | {"attributes": document["attributes"] | without_secrets(entity)}
    return cleaned | {_DRAWN: sorted(f"{link.end} {link.target}" for link in drawn)} if drawn else cleaned


def from_archive(entities: Entities, history: Sequence[Document]) -> Entity:
    """The entity as its last copy shows it, but with the links of all. A sync unlinks before it deletes."""
    versions = [entities.decoder.document(document) for document in history]
    drawn = {link for document in history for link in document.get(_DRAWN, ())}
    marks: dict[Mark, MarkValue] = dict(versions[-1].marks)
    links: dict[str, tuple[str, ...]] = {}
    for version in versions:
        for end, guids in version.links.items():
            links[end] = tuple(dict.fromkeys((*guids, *links.get(end, ()))))
        for relation in version.relations:
            is_drawn = f"{relation.end} {relation.target}" in drawn
            marks[relation.mark] = replace(relation, is_declared=False) if is_drawn else relation
    return replace(versions[-1], links=links, marks=marks)
