"""Makes snapshots for the archive, and turns archived snapshots back into entities.

A snapshot is the entity as the catalog gave it, with secrets from Denodo hidden. A view's may have one more key,
`drawnMappings`, for the processes that stewards have made it an input or output of. That maps "END GUID" to the view's
part of the process's column mapping. An empty sink stands for the process's own view.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bridge.catalog.entities import Entities
from bridge.model.curation import Mark, MarkValue
from bridge.model.entity import Document, Entity
from bridge.model.redaction import clean_stored_attributes
from bridge.planning.column_mapping import NO_EDGES, write_mapping
from bridge.planning.ownership import drawn_edges
from metamodel import LINEAGE_ENDS, Kind

_DRAWN = "drawnMappings"


def read_drawn_mappings(entities: Entities, going: Iterable[Entity]) -> dict[str, dict[str, str]]:
    """By a view's guid. The mappings lie in other entities, which lose them when the view goes."""
    views = [entity for entity in going if entity.id.is_ours and entity.id.kind is Kind.VIEW]
    ends = [(view, end, guid) for view in views for end in LINEAGE_ENDS for guid in view.links.get(end, ())]
    processes = entities.readable({guid for _, _, guid in ends})
    mappings: dict[str, dict[str, str]] = {}
    for view, end, guid in ends:
        process = processes.get(guid)
        edges = drawn_edges(process, LINEAGE_ENDS[end], view.guid, view.qualified_name) if process else None
        if process and edges is not None and (own_view := process.id.parent):
            own_name = own_view.qualified(entities.prefix)
            edges = {edge._replace(sink="") if edge.sink == own_name else edge for edge in edges}
            mappings.setdefault(view.guid, {})[f"{end} {guid}"] = write_mapping(edges) or NO_EDGES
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
    # A sync that failed to delete may have removed the edges already, so an empty mapping must not replace them.
    mappings = (pair for document in history for pair in document.get(_DRAWN, {}).items())
    drawn = dict(sorted(mappings, key=lambda pair: pair[1] != NO_EDGES))
    marks: dict[Mark, MarkValue] = dict(versions[-1].marks)
    links: dict[str, tuple[str, ...]] = {}
    for version in versions:
        for end, guids in version.links.items():
            links[end] = tuple(dict.fromkeys((*guids, *links.get(end, ()))))
        for relation in version.relations:
            mapping = drawn.get(f"{relation.end} {relation.target}")
            marks[relation.mark] = replace(relation, is_declared=False, drawn_mapping=mapping) if mapping else relation
    return replace(versions[-1], links=links, marks=marks)
