"""Reads what a catalog has of all that a snapshot's records refer to."""

from collections.abc import Collection

from bridge.catalog.definitions import attribute_names, has_type
from bridge.catalog.entities import Entities
from bridge.catalog.glossary import find_terms
from bridge.catalog.outside import find_outside
from bridge.catalog.reader import Found
from bridge.catalog.schemas import with_schemas
from bridge.catalog.types import undefined_marks
from bridge.mapping.linking import Candidate, ExternalLookup
from bridge.model.curation import MarkKind
from bridge.model.snapshot import is_own_type, loaded_type
from bridge.planning.ownership import bridges_fields
from bridge.planning.transfer.destination import Destination
from bridge.planning.transfer.outline import Outline
from metamodel import USER_DESCRIPTION, Kind


def read_destination(entities: Entities, found: Found, outline: Outline, planned: Collection[str] = ()) -> Destination:
    """`planned` names the definitions and terms that a dry run has not made, but counts on."""
    http, metamodel = entities.http, entities.metamodel
    others = (Candidate(loaded_type(other.type, metamodel), other.name) for other in outline.outside if other.type)
    outside = find_outside(entities, (ExternalLookup((other,)) for other in sorted(others)), found.outside)
    if not http.capabilities.shows_column_mapping:
        outside = with_schemas(entities, outside, outside.names.keys(), with_marks=False)
    term_names = {mark.key for mark in outline.marks if mark.kind is MarkKind.TERM}
    to_check = (
        mark
        for mark in outline.marks
        if (mark.key.partition(".")[0] if mark.kind is MarkKind.ATTRIBUTE else mark.key) not in planned
    )

    def fields_of(kind: Kind) -> set[str]:
        inherited = attribute_names(http, (metamodel.type_name(kind), *kind.declared.supertypes, "Asset"))
        return {*bridges_fields(kind), USER_DESCRIPTION, *inherited}

    return Destination(
        prefix=entities.prefix,
        metamodel=metamodel,
        capabilities=http.capabilities,
        entities={entity.id.folded: entity for entity in (*found.neighbours, *found.entities)},
        outside=outside,
        terms={name: name for name in term_names if name in planned} | find_terms(entities, term_names, outline.terms),
        undefined=undefined_marks(http, to_check),
        link_types={
            name for name in outline.link_types if is_own_type(name) or name in planned or has_type(http, name)
        },
        fields={kind: fields_of(kind) for kind in {asset_id.kind for asset_id in outline.assets}},
    )
