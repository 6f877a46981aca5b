"""The one answer to "did the bridge put this here?". Whatever it did not is curation.

| This                          | is the bridge's if                                                             |
|-------------------------------|--------------------------------------------------------------------------------|
| An entity                     | it has one of the bridge's types, and a name in its format under its prefix    |
| A field                       | the kind declares it                                                           |
| A column's `userDescription`  | it repeats the column's `description`                                          |
| A label, classification, term,| the entity's `appliedMarks` lists it                                           |
|   contact or managed attribute|   and, for a managed attribute, its value is still the one that was written    |
| A process's input or output   | the process's `linkedInputs` or `linkedOutputs` claims it                      |
| Any other link                | its relationship is the metamodel's                                            |
| An edge of a column mapping   | it leads into the process's own view, from an input that no steward drew       |
"""

import hashlib
import json
from collections.abc import Container, Iterable, Mapping
from functools import cache
from typing import Any

from bridge.model.adoption import OLD_TYPES
from bridge.model.curation import DESCRIPTION, Curation, Mark, MarkKind, MarkValue, Relation
from bridge.model.entity import Entity
from bridge.model.estate import fold
from bridge.model.names import CONSUMERS, AssetId, ForeignId, Target, parse
from bridge.planning.column_mapping import MAPPING, Edge, read_mapping
from metamodel import BOOKKEEPING, Kind, Metamodel

RECORD = "appliedMarks"
"""The attribute in which an entity lists the marks that the bridge applied."""

CLAIMS = {"inputs": "linkedInputs", "outputs": "linkedOutputs"}
"""The attributes in which a process lists the ends that the bridge linked."""

MarkRecord = dict[Mark, str]
"""Each recorded mark with its value's digest. While a value is being replaced, it has two with a space between them."""


def identify(metamodel: Metamodel, prefix: str, type_name: str, qualified_name: str) -> AssetId:
    kind = metamodel.kind_of(type_name)
    if kind and (asset_id := parse(prefix, kind, qualified_name)):
        return asset_id
    return ForeignId.named(kind or OLD_TYPES.get(type_name, Kind.VIEW), type_name, qualified_name)


def curation_of(entity: Entity) -> Curation:
    """All that the bridge did not put on one of its own assets."""
    own_fields, record = bridges_fields(entity.id.kind), read_record(entity)
    curation: dict[Mark, MarkValue] = {
        Mark(MarkKind.FIELD, name): value
        for name, value in entity.attributes.items()
        if value and name not in own_fields
    }
    if entity.id.kind is Kind.COLUMN and has_default_description(entity.attributes):
        curation.pop(DESCRIPTION, None)
    for mark, value in entity.marks.items():
        if isinstance(value, Relation) and mark.kind is MarkKind.LINK:
            is_bridges = is_bridges_link(entity, value)
        else:
            is_bridges = is_recorded(mark, value, record)
        if not is_bridges:
            curation[mark] = value
    return Curation(curation)


# Fields


@cache
def bridges_fields(kind: Kind) -> frozenset[str]:
    inherited = ("name", "qualifiedName", "description") if kind.declared.is_described else ("name", "qualifiedName")
    return frozenset((*inherited, *kind.declared.attributes, *BOOKKEEPING))


def has_default_description(column: Mapping[str, Any]) -> bool:
    """Purview's Schema tab shows `userDescription`, so the bridge fills it in until a steward edits it."""
    return column.get("userDescription") in (None, column.get("description"))


# Marks


def read_record(entity: Entity | None) -> MarkRecord:
    """A record that someone has spoiled claims nothing."""
    if entity is None or RECORD not in entity.attributes:
        return {}
    try:
        groups = json.loads(entity.attributes[RECORD])
        return {
            Mark(MarkKind(kind), key): str(digest)
            for kind, digests in groups.items()
            for key, digest in digests.items()
        }
    except (ValueError, TypeError, AttributeError, RecursionError):
        return {}


def write_record(record: MarkRecord) -> str | None:
    groups: dict[str, dict[str, str]] = {}
    for mark, digest in sorted(record.items()):
        groups.setdefault(mark.kind.value, {})[mark.key] = digest
    return json.dumps(groups, separators=(",", ":")) if groups else None


def digest_of(mark: Mark, value: MarkValue) -> str:
    """A digest of a value that a steward can change. Other marks need none."""
    return hashlib.sha256(str(value).encode(errors="replace")).hexdigest()[:12] if mark.has_value else ""


def is_recorded(mark: Mark, value: MarkValue, record: MarkRecord) -> bool:
    return mark in record and digest_of(mark, value) in record[mark].split(" ")


def record_without(entity: Entity, marks: Container[Mark]) -> str | None:
    """The record that makes these marks the stewards'."""
    return write_record({mark: digest for mark, digest in read_record(entity).items() if mark not in marks})


# Links


def write_claims(guids: Iterable[str]) -> str | None:
    return " ".join(map(_claim, guids)) or None


def has_claimed(process: Entity, end: str, target: Target) -> bool:
    return isinstance(target, str) and _claim(target) in process.attributes.get(CLAIMS[end], "")


def is_drawn_by_hand(process: Entity | None, end: str, target: Target) -> bool:
    """Whether the process has this input or output, and not from the bridge."""
    return process is not None and target in process.links.get(end, ()) and not has_claimed(process, end, target)


def is_bridges_link(entity: Entity, relation: Relation) -> bool:
    """A dataset's link to one of the bridge's processes counts as the bridge's. Only the process records more."""
    return has_claimed(entity, relation.end, relation.target) if relation.end in CLAIMS else relation.is_declared


def is_bridges_lineage(dataset: AssetId, end: str, process: AssetId, users: Container[AssetId | None]) -> bool:
    """Whether a sync linked the dataset to the process, for when the process's claims are no longer known.

    `end` is the dataset's. `users` are the views that Denodo said depend on it.
    """
    if process.makes_column or process.folded.parent == dataset.folded:
        return True
    return end == "inputToProcesses" and process.detail != CONSUMERS and process.parent in users


def _claim(guid: str) -> str:
    """The end of a guid is enough within one process, and lets 2,400 of them fit in one value."""
    return guid[-12:]


# Column mappings


def is_foreign_edge(edge: Edge, view_name: str) -> bool:
    """Whether the edge is of a form that the bridge never writes in this view's process."""
    return fold(edge.sink) != fold(view_name) or edge.source == "*"


def drawn_edges(process: Entity, end: str, guid: str, name: str) -> set[Edge] | None:
    """The edges of one input or output, if a steward drew it. None if the bridge linked it."""
    if not is_drawn_by_hand(process, end, guid):
        return None
    edges = read_mapping(process.attributes.get(MAPPING))
    return {edge for edge in edges if fold(edge.source if end == "inputs" else edge.sink) == fold(name)}
