"""Turns a change into the JSON that an upsert takes."""

from collections.abc import Iterable, Mapping

from bridge.catalog.http import Json
from bridge.catalog.writer.marks import inline_json
from bridge.model.asset import PARENT_LINK, Target
from bridge.model.capabilities import Capabilities
from bridge.model.names import AssetId
from bridge.planning.change import CLAIMS, Change, claim
from bridge.planning.existing import Entity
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
    """The entity to upsert. `guids` resolves the assets that the change awaits; a link to any other is left out."""

    def resolved(targets: Iterable[Target]) -> list[str]:
        return [found for one in targets if (found := one if isinstance(one, str) else guids.get(one))]

    kind, entity = change.asset.id.kind, change.entity
    attributes = resent_attributes(entity, capabilities) if entity else {}
    attributes |= {name: blank if value is None else value for name, value in change.attributes.items()}
    for end_name, claimed in change.claims.items():
        attributes[CLAIMS[end_name]] = " ".join(map(claim, resolved(claimed))) or blank

    links = dict(change.links)
    if change.parent and kind in PARENT_LINK:
        links[PARENT_LINK[kind]] = (change.parent,)  # Mandatory on a column, in an update too.
    relationships: Json = {}
    for name, targets in links.items():
        end = metamodel.end(kind, name)
        if end is None:
            attributes[name] = [{"guid": one} for one in resolved(targets)]
        else:
            references = [{"guid": one, "relationshipType": end.relationship} for one in resolved(targets)]
            relationships[name] = next(iter(references), None) if end.single else references

    marks = inline_json(change.inline, entity)
    if terms := marks.pop("meanings"):
        relationships["meanings"] = terms
    body = {"typeName": metamodel.type_name(kind), "guid": guid, "attributes": attributes}
    version = entity.version if entity else "0"  # "0" only creates, so an unseen entity is not overwritten.
    extras = {"relationshipAttributes": relationships, "lastModifiedTS": capabilities.has_versions and version, **marks}
    return body | {key: value for key, value in extras.items() if value}


def resent_attributes(entity: Entity, capabilities: Capabilities) -> Json:
    """Whether Purview keeps what an upsert leaves out is unverified, so all that was read is sent back.

    The version makes that safe. Without one it could undo a steward's edit, so only the mandatory ones go.
    """
    return {name: value for name, value in entity.attributes.items() if capabilities.has_versions or name in _MANDATORY}
