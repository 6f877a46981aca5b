"""Turns a change into the JSON that an upsert takes."""

from collections.abc import Iterable, Mapping, Sequence

from bridge.catalog.http import Json
from bridge.model.capabilities import Capabilities
from bridge.model.curation import TERM_END, Classification, Contact, MarkKind, Relation
from bridge.model.entity import Entity
from bridge.model.names import AssetId, Target, type_name_of
from bridge.planning.change import Change
from bridge.planning.claims import write_claims
from bridge.planning.marks import Step
from bridge.planning.ownership import CLAIMS, drawn_by_hand
from metamodel import Metamodel

_MANDATORY = ("name", "qualifiedName")


def entity_json(
    change: Change,
    guid: str,
    guids: Mapping[AssetId, str],
    metamodel: Metamodel,
    capabilities: Capabilities,
    blank: str | None,
) -> Json:
    """`guids` resolves the assets that the change awaits; a link to any other is left out. `blank` clears a value."""

    def resolved(targets: Iterable[Target]) -> list[str]:
        found = (target if isinstance(target, str) else guids.get(target) for target in targets)
        return [guid for guid in found if guid]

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
            changed[end] = [{"guid": target} for target in resolved(targets)]
            drawn = drawn_by_hand(entity, end)
            claimed = (target for target in targets if target not in drawn)
            changed[CLAIMS[end]] = write_claims(resolved(claimed))
            continue
        declared = kind.ends.get(end) if kind else None
        relationship = (
            metamodel.relationship_name(declared.relationship) if declared else change.asset.links[end].composition
        )
        references = [{"guid": target, "relationshipType": relationship} for target in resolved(targets)]
        relationships[end] = references if declared and not declared.is_single else next(iter(references), None)
    if terms := [_term_json(step.after) for step in change.inline if isinstance(step.after, Relation)]:
        relationships[TERM_END] = terms

    attributes = _resent_attributes(entity, capabilities) if entity else {}
    attributes |= {name: blank if value is None else value for name, value in changed.items()}
    body = {"typeName": type_name, "guid": guid, "attributes": attributes, **_marks_json(change.inline, entity)}
    if relationships:
        body["relationshipAttributes"] = relationships
    # Version "0" only creates, so an entity that the plan has not seen is not overwritten.
    if capabilities.has_versions and (version := entity.version if entity else "0"):
        body["lastModifiedTS"] = version
    return body


def classifications_json(steps: Iterable[Step]) -> list[Json]:
    values = (step.after for step in steps)
    return [{"typeName": value.name, **value.settings} for value in values if isinstance(value, Classification)]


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


def _term_json(assignment: Relation) -> Json:
    has_details = any(value is not None for value in assignment.attributes.values())
    details = {"relationshipAttributes": {"attributes": assignment.attributes}} if has_details else {}
    return {"guid": assignment.target, **details}


def _marks_json(steps: Sequence[Step], entity: Entity | None) -> Json:
    """The catalog replaces contacts and custom attributes as a whole. It may also forget contacts that are left out."""
    if not (steps or (entity and entity.marks)):
        return {}
    after = {**(entity.marks if entity else {}), **{step.mark: step.after for step in steps}}
    contacts: dict[str, list[Json]] = {mark.role: [] for mark in after if mark.kind is MarkKind.CONTACT}
    for mark, person in after.items():
        if isinstance(person, Contact):
            contacts[mark.role].append({"id": person.id} | ({} if person.info is None else {"info": person.info}))
    parts = {
        "contacts": contacts,
        "labels": [step.after for step in steps if step.mark.kind is MarkKind.LABEL],
        "classifications": classifications_json(steps),
        "businessAttributes": managed_attributes_json(steps),
    }
    body: Json = {key: part for key, part in parts.items() if part}
    if any(step.mark.kind is MarkKind.CUSTOM for step in steps):
        custom = ((mark.key, value) for mark, value in after.items() if mark.kind is MarkKind.CUSTOM)
        body["customAttributes"] = {name: value for name, value in custom if value is not None}
    return body
