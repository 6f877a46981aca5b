"""The one answer to "did the bridge put this here?". Whatever it did not is curation.

| This                          | is the bridge's if                                                             |
|-------------------------------|--------------------------------------------------------------------------------|
| An entity                     | it has one of the bridge's types, and a name in its format under its prefix    |
| A field's value               | the entity's `writtenValues` claims it                                         |
| An edge of a column mapping   | the same                                                                       |
| A link of the metamodel       | the same, or it leads to a parent                                              |
| A process's input or output   | the process's `linkedInputs` or `linkedOutputs` claims it                      |
| A label, classification, term,| the entity's `appliedMarks` lists it                                           |
|   contact or managed attribute|   and, for a managed attribute, its value is still the one that was written    |

An entity of format 1 has no `writtenValues`. The first sync that reads its element gives it one, by this evidence:

| This                          | is the bridge's if                                                             |
|-------------------------------|--------------------------------------------------------------------------------|
| A description                 | Denodo has the same text, or the history shows that the bridge wrote it        |
| A column's `userDescription`  | it repeats such a description                                                  |
| Another field's value         | Denodo or the history has the same, or the history knows nothing of the field  |
| An edge of a column mapping   | it leads into the process's own view, from an input that the bridge linked     |
| A view's link to an input     | its process claims that input                                                  |
| Another link of the metamodel | always                                                                         |
"""

import hashlib
import json
from collections.abc import Callable, Collection, Container, Mapping
from functools import cache
from typing import NamedTuple

from bridge.model.adoption import OLD_TYPES
from bridge.model.asset import (
    FORMER_NAMES,
    LINEAGE_CACHE,
    PENDING_RENAMES,
    PROPAGATED_FROM,
    SOURCE_DIGEST,
    WRITTEN_VALUES,
    Value,
)
from bridge.model.curation import DESCRIPTION, Curation, Mark, MarkKind, MarkValue, Relation
from bridge.model.entity import Entity
from bridge.model.estate import fold
from bridge.model.names import CONSUMERS, AssetId, ForeignId, Target, parse
from bridge.model.redaction import clean_attribute
from bridge.planning.claims import claim_for, has_claim
from bridge.planning.column_mapping import MAPPING, MAPPING_MARK, Edge, read_mapping, write_mapping
from metamodel import BOOKKEEPING, Kind, Metamodel

RECORD = "appliedMarks"
"""The attribute in which an entity lists the marks that the bridge applied."""

CLAIMS = {"inputs": "linkedInputs", "outputs": "linkedOutputs"}
"""The attributes in which a process lists the ends that the bridge linked."""

NOTES = frozenset(
    (
        *BOOKKEEPING,
        *CLAIMS.values(),
        *(LINEAGE_CACHE, PENDING_RENAMES, FORMER_NAMES, SOURCE_DIGEST, PROPAGATED_FROM),
        *("formatVersion", "jdbcAddress", "postgresqlAddress"),
    )
)
"""The attributes in which the bridge keeps its own notes. No value in them is a steward's."""

MarkRecord = dict[Mark, str]
"""Each recorded mark with its value's digest. While a value is being replaced, it has two with a space between them.

A label has no digest. If a setting gave it, it has a space and the setting's name.
"""


class Past(NamedTuple):
    """What the history shows of one asset."""

    values: Mapping[str, Collection[Value]] = {}
    """By field, the values that the bridge wrote."""
    has_creation: bool = False
    """If so, the bridge has never written a field that is not listed."""
    suggested_name: str | None = None
    """The rename that a sync last suggested for it."""


def identify(metamodel: Metamodel, prefix: str, type_name: str, qualified_name: str) -> AssetId:
    kind = metamodel.kind_of(type_name)
    if kind and (asset_id := parse(prefix, kind, qualified_name)):
        return asset_id
    return ForeignId.named(kind or OLD_TYPES.get(type_name, Kind.VIEW), type_name, qualified_name)


def curation_of(entity: Entity) -> Curation:
    """All that the bridge did not put on one of its own assets."""
    stewards, record = stewards_fields(entity), read_record(entity)
    # Any other number or flag may read as 0 or false without having been written.
    curation: dict[Mark, MarkValue] = {
        Mark(MarkKind.FIELD, name): value
        for name, value in entity.attributes.items()
        if name in stewards or (value and name not in bridges_fields(entity.id.kind))
    }
    if mapping := write_mapping(stewards_edges(entity)):
        curation[MAPPING_MARK] = mapping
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
    """All the attributes that the bridge writes."""
    return frozenset(("qualifiedName", *synced_fields(kind), *kind.declared.attributes, *BOOKKEEPING))


@cache
def synced_fields(kind: Kind) -> tuple[str, ...]:
    """The fields that the bridge fills from Denodo, and that a steward can edit too."""
    described = ["description"] if kind.declared.is_described else []
    # Purview's Schema tab shows only `userDescription`, so a column's description is repeated there.
    repeated = [DESCRIPTION.key] if kind is Kind.COLUMN else []
    declared = (name for name in kind.declared.attributes if name not in NOTES and name != MAPPING)
    return ("name", *described, *repeated, *declared)


def has_claims(entity: Entity) -> bool:
    """False for an entity of format 1."""
    return WRITTEN_VALUES in entity.attributes


def stewards_fields(entity: Entity) -> set[str]:
    """Those of Denodo's fields that hold a steward's value. For format 1, only those that need no evidence."""
    stored = entity.attributes
    if not has_claims(entity):
        is_edited = stored.get(DESCRIPTION.key) not in (None, stored.get("description"))
        return {DESCRIPTION.key} if is_edited else set()
    names = (name for name in synced_fields(entity.id.kind) if name in stored)
    return {name for name in names if not has_claim(stored[WRITTEN_VALUES], claim_for(name, stored[name]))}


def unproven_fields(entity: Entity, denodo_values: Mapping[str, Value], past: Past) -> set[str]:
    """The fields of an entity of format 1 whose values the evidence does not give to the bridge."""
    if has_claims(entity):
        return set()
    stored, unproven = entity.attributes, set()
    from_name = {"vdbName": entity.id.database, "viewName": entity.id.name}  # The history leaves these out.
    for name in stored.keys() & set(synced_fields(entity.id.kind)) - {DESCRIPTION.key}:
        needs_proof = name == "description" or name in past.values or (past.has_creation and stored[name])
        if needs_proof and stored[name] != denodo_values.get(name):
            known = (denodo_values.get(name), from_name.get(name), *past.values.get(name, ()))
            if clean_attribute(name, stored[name]) not in [clean_attribute(name, value) for value in known]:
                unproven.add(name)
    return unproven | (stored.keys() & {DESCRIPTION.key} if "description" in unproven else set())


def curation_by_evidence(entity: Entity, denodo_values: Mapping[str, Value], past: Past) -> Curation:
    """As `curation_of`, with the values in an entity of format 1 that may be a steward's."""
    unproven = sorted(unproven_fields(entity, denodo_values, past))
    return curation_of(entity) | {Mark(MarkKind.FIELD, name): entity.attributes[name] for name in unproven}


# Marks


def read_record(entity: Entity | None) -> MarkRecord:
    """A record that someone has spoiled claims nothing."""
    return _read_by_mark(entity, RECORD)


def propagated_marks(entity: Entity | None) -> dict[Mark, str]:
    """The recorded marks that came down the lineage, each with its origin."""
    origins = _read_by_mark(entity, PROPAGATED_FROM)
    record = read_record(entity) if origins else {}
    return {mark: origin for mark, origin in origins.items() if mark in record}


def _read_by_mark(entity: Entity | None, attribute: str) -> dict[Mark, str]:
    if entity is None or attribute not in entity.attributes:
        return {}
    try:
        groups = json.loads(entity.attributes[attribute])
        return {Mark(MarkKind(kind), key): str(text) for kind, texts in groups.items() for key, text in texts.items()}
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


def setting_behind(mark: Mark, record: MarkRecord) -> str:
    """The setting that gave a recorded mark. It is empty for a label that a tag gave by itself."""
    return record[mark].strip() if mark.kind is MarkKind.LABEL else "rules"


def record_without(entity: Entity, marks: Container[Mark]) -> str | None:
    """The record that makes these marks the stewards'."""
    return write_record({mark: digest for mark, digest in read_record(entity).items() if mark not in marks})


# Links


def link_claim(end: str, target: AssetId) -> str:
    """It goes by name, because the target may be new, and get its guid only in the same write."""
    return claim_for(end, *target.folded)


def has_linked(entity: Entity, end: str, target: AssetId) -> bool:
    """Of a link of the metamodel."""
    return not has_claims(entity) or has_claim(entity.attributes[WRITTEN_VALUES], link_claim(end, target))


def has_made_link(entity: Entity, end: str, guid: str, target: AssetId, process: Entity | None) -> bool:
    """A claim goes by the target's name. If a view's input has been renamed since, its `process` still knows it."""
    is_claimed_by_name = has_linked(entity, end, target) and (has_claims(entity) or end != "dependencies")
    return is_claimed_by_name or bool(process and has_claimed(process, "inputs", guid))


def has_claimed(process: Entity, end: str, target: Target) -> bool:
    return isinstance(target, str) and has_claim(process.attributes.get(CLAIMS[end]), target)


def drawn_by_hand(process: Entity | None, end: str) -> set[str]:
    """The guids of the process's inputs or outputs that the bridge did not link."""
    return {guid for guid in process.links.get(end, ()) if not has_claimed(process, end, guid)} if process else set()


def is_bridges_link(entity: Entity, relation: Relation) -> bool:
    """A dataset's link to one of the bridge's processes counts as the bridge's. Only the process records more."""
    return has_claimed(entity, relation.end, relation.target) if relation.end in CLAIMS else relation.is_declared


def is_bridges_lineage(dataset: AssetId, end: str, process: AssetId, users: Container[AssetId | None]) -> bool:
    """Whether a sync linked the dataset to the process, for when the process's claims are no longer known.

    `end` is the dataset's. `users` are the views that Denodo said depend on it.
    """
    if (
        process.makes_column
        or process.kind is Kind.JOB
        or process.folded.parent == dataset.folded
        or dataset.kind in (Kind.WEBSERVICE, Kind.PROCEDURE, Kind.TABLE)
    ):
        return True
    return end == "inputToProcesses" and process.detail != CONSUMERS and process.parent in users


# Column mappings


def stewards_edges(process: Entity, is_linked: Callable[[str], bool] = bool) -> set[Edge]:
    """Only format 1 needs `is_linked`, which says whether the bridge linked the input with that qualified name."""
    if not process.id.kind.is_process or MAPPING not in process.attributes:
        return set()
    edges = read_mapping(process.attributes[MAPPING])
    if has_claims(process):
        return {edge for edge in edges if not has_claim(process.attributes[WRITTEN_VALUES], claim_for(*edge))}
    return {edge for edge in edges if edge.source == "*" or not is_linked(edge.source) or not _ends_in(process, edge)}


def _ends_in(process: Entity, edge: Edge) -> bool:
    view = process.id._replace(kind=Kind.VIEW, detail="")
    return fold(edge.sink).endswith(fold(view.qualified("")))
