"""Turns a change into the JSON that an upsert takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set

from bridge.catalog.custom_notes import as_custom_attributes
from bridge.catalog.http import Json
from bridge.catalog.writer.optional_parts import Part
from bridge.model.capabilities import Capabilities
from bridge.model.curation import TERM_END, TERM_TYPE, Classification, Contact, Edits, MarkKind, Relation
from bridge.model.entity import Entity
from bridge.model.names import AssetId, Target, type_name_of
from bridge.planning.change import Change
from bridge.planning.claims import write_claims
from bridge.planning.marks import Step
from bridge.planning.ownership import CLAIMS, NOTES, drawn_by_hand
from metamodel import Kind, Metamodel

_MANDATORY = ("name", "qualifiedName", "rdbms_type")


def entity_json(
    change: Change,
    guid: str,
    guids: Mapping[AssetId, str],
    metamodel: Metamodel,
    capabilities: Capabilities,
    blank: str | None,
    type_of: Callable[[str], str | None] = lambda guid: None,
    omitted: Set[Part] = frozenset(),
) -> Json:
    """`guids` resolves the assets that the change awaits; a link to any other is left out. `blank` clears a value.

    `type_of` gives the type of the entity that has a guid, if that is known.
    """

    def references(targets: Iterable[Target], usual_type: str) -> list[Json]:
        return [
            {"guid": target, "typeName": type_of(target) or usual_type}
            if isinstance(target, str)
            else {"guid": guids[target], "typeName": type_name_of(target, metamodel)}
            for target in targets
            if isinstance(target, str) or target in guids
        ]

    entity, type_name = change.entity, type_name_of(change.asset.id, metamodel)
    kind = metamodel.kind_of(type_name)
    changed: Json = {**change.attributes}
    changed |= {step.mark.key: step.after for step in change.inline if step.mark.kind is MarkKind.FIELD}

    links = dict(change.links)
    if change.parent and kind and kind.parent_link:
        links[kind.parent_link.end] = (change.parent,)  # A column must name its view, in an update too.
    relationships: Json = {}
    for end, targets in links.items():
        if end in CLAIMS:
            changed[end] = references(targets, "DataSet")
            drawn = drawn_by_hand(entity, end)
            claimed = (target for target in targets if target not in drawn)
            changed[CLAIMS[end]] = write_claims(reference["guid"] for reference in references(claimed, ""))
            continue
        declared = kind.ends.get(end) if kind else None
        relationship = (
            metamodel.relationship_name(declared.relationship) if declared else change.asset.links[end].composition
        )
        usual_type = metamodel.type_name(Kind(declared.relationship.target)) if declared else "Asset"
        linked = [each | {"relationshipType": relationship} for each in references(targets, usual_type)]
        relationships[end] = linked if declared and not declared.is_single else next(iter(linked), None)
    if terms := [step.after.target for step in change.inline if isinstance(step.after, Relation)]:
        relationships[TERM_END] = [{"guid": term, "typeName": TERM_TYPE} for term in terms]

    attributes = _resent_attributes(entity, capabilities) if entity else {}
    attributes |= {name: blank if value is None else value for name, value in changed.items()}
    body = {
        "typeName": type_name,
        "guid": guid,
        "attributes": attributes,
        **_marks_json(change.inline, entity, omitted),
    }
    if kind and kind.is_scanned and change.asset.id.is_ours:
        body |= _with_notes_apart(attributes, change)
    if relationships:
        body["relationshipAttributes"] = relationships
    version = entity.version if entity else None if Part.CREATE_ONLY in omitted else "0"
    if capabilities.has_versions and version:
        body["lastModifiedTS"] = version
    return body


def _with_notes_apart(attributes: Json, change: Change) -> Json:
    """The catalog replaces the custom attributes as a whole, so the stewards' go with the notes."""
    values = {**(change.entity.attributes if change.entity else {}), **change.attributes}
    notes = as_custom_attributes({name: value for name, value in values.items() if name in NOTES})
    return {
        "attributes": {name: value for name, value in attributes.items() if name not in NOTES},
        "customAttributes": _custom_attributes(_marks_after(change.inline, change.entity)) | notes,
    }


def classifications_json(steps: Iterable[Step], omitted: Set[Part]) -> list[Json]:
    values = (step.after for step in steps)
    bodies = ({"typeName": value.name, **value.settings} for value in values if isinstance(value, Classification))
    left_out = "propagate" if Part.PROPAGATE in omitted else None
    return [{key: value for key, value in body.items() if key != left_out} for body in bodies]


def managed_attributes_json(steps: Iterable[Step]) -> Json:
    groups: Json = {}
    for step in steps:
        if step.mark.kind is MarkKind.ATTRIBUTE:
            group, _, name = step.mark.key.partition(".")
            groups.setdefault(group, {})[name] = "" if step.after is None else step.after
    return groups


def _resent_attributes(entity: Entity, capabilities: Capabilities) -> Json:
    """Whether Purview keeps what an upsert leaves out is unverified, so all that was read is sent back.

    The version makes that safe. Without one it could undo a steward's edit, so only the mandatory attributes go.
    """
    return {name: value for name, value in entity.attributes.items() if capabilities.has_versions or name in _MANDATORY}


def _marks_json(steps: Sequence[Step], entity: Entity | None, omitted: Set[Part]) -> Json:
    """The catalog replaces contacts and custom attributes as a whole. It may also forget contacts that are left out."""
    if not (steps or (entity and entity.marks)):
        return {}
    after = _marks_after(steps, entity)
    contacts: dict[str, list[Json]] = {mark.role: [] for mark in after if mark.kind is MarkKind.CONTACT}
    for mark, person in after.items():
        if isinstance(person, Contact):
            contacts[mark.role].append({"id": person.id} | ({} if person.info is None else {"info": person.info}))
    parts = {
        "contacts": contacts,
        "labels": [step.after for step in steps if step.mark.kind is MarkKind.LABEL],
        "classifications": classifications_json(steps, omitted),
        "businessAttributes": managed_attributes_json(steps),
    }
    body: Json = {key: part for key, part in parts.items() if part}
    if any(step.mark.kind is MarkKind.CUSTOM for step in steps):
        body["customAttributes"] = _custom_attributes(after)
    return body


def _marks_after(steps: Sequence[Step], entity: Entity | None) -> Edits:
    return {**(entity.marks if entity else {}), **{step.mark: step.after for step in steps}}


def _custom_attributes(marks: Edits) -> Json:
    return {mark.key: value for mark, value in marks.items() if mark.kind is MarkKind.CUSTOM and value is not None}
