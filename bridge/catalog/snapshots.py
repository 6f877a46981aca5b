"""Makes snapshots for the archive, and turns archived snapshots back into entities.

A snapshot is the entity as the catalog gave it, with secrets from Denodo hidden. A view's may have one more key,
`drawnMappings`. It holds, by a process's guid, the column mapping from this view that a steward drew there.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bridge.catalog.entities import Entities
from bridge.model.curation import Mark, MarkValue
from bridge.model.entity import Document, Entity
from bridge.model.redaction import clean_stored_attributes
from bridge.planning.column_mapping import NO_EDGES, write_mapping
from bridge.planning.ownership import drawn_edges
from metamodel import Kind

_DRAWN = "drawnMappings"


def read_drawn_mappings(entities: Entities, going: Iterable[Entity]) -> dict[str, dict[str, str]]:
    """By a view's guid and a process's. These lie in other entities, which lose them when the view goes."""
    views = [entity for entity in going if entity.id.is_ours and entity.id.kind is Kind.VIEW]
    processes = entities.readable({guid for view in views for guid in view.links.get("inputToProcesses", ())})
    mappings: dict[str, dict[str, str]] = {}
    for view in views:
        for process in filter(None, map(processes.get, view.links.get("inputToProcesses", ()))):
            if (edges := drawn_edges(process, view.guid, view.qualified_name)) is not None:
                mappings.setdefault(view.guid, {})[process.guid] = write_mapping(edges) or NO_EDGES
    return mappings


def for_archive(entity: Entity, document: Document, drawn_mappings: Mapping[str, str]) -> Document:
    if not entity.id.is_ours:
        return document
    # A sync deletes an asset without first cleaning what an earlier release wrote to it.
    attributes = document["attributes"] | clean_stored_attributes(entity.id.kind, document["attributes"])
    return document | {"attributes": attributes} | ({_DRAWN: drawn_mappings} if drawn_mappings else {})


def from_archive(entities: Entities, history: Sequence[Document]) -> Entity:
    """The entity as its last snapshot shows it, but with the links of all. A sync unlinks before it deletes."""
    versions = [entities.decoder.document(document) for document in history]
    drawn = {guid: mapping for document in history for guid, mapping in document.get(_DRAWN, {}).items()}
    marks: dict[Mark, MarkValue] = dict(versions[-1].marks)
    links: dict[str, tuple[str, ...]] = {}
    for version in versions:
        for end, guids in version.links.items():
            links[end] = tuple(dict.fromkeys((*guids, *links.get(end, ()))))
        for relation in version.relations:
            mapping = drawn.get(relation.target)
            marks[relation.mark] = replace(relation, is_declared=False, drawn_mapping=mapping) if mapping else relation
    return replace(versions[-1], links=links, marks=marks)
