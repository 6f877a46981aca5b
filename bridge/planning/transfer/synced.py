"""Works out the bridge's own part of a loaded asset, with the claims by which a sync knows it for its own."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from bridge.mapping.elements import server_name
from bridge.model.asset import (
    PROPAGATED_FROM,
    SOURCE_DIGEST,
    SUGGESTED_NAME,
    WRITTEN_NAME,
    WRITTEN_VALUES,
    Asset,
    Link,
)
from bridge.model.curation import Mark, MarkKind, MarkValue
from bridge.model.entity import Entity
from bridge.model.names import SERVER, AssetId, Target
from bridge.model.snapshot import OutsideAsset, SavedAsset, Synced
from bridge.planning.change import NO_CLAIMS
from bridge.planning.claims import claim_for, write_claims
from bridge.planning.column_mapping import MAPPING, NO_EDGES, Edge, read_mapping
from bridge.planning.column_uses import USES, StoredUse, write_uses
from bridge.planning.fields import merge_fields
from bridge.planning.ownership import CLAIMS, NOTES, RECORD, digest_of, stewards_edges, write_record
from bridge.planning.transfer.destination import Destination
from bridge.planning.transfer.marks import Translator
from metamodel import Kind


class BridgesPart(NamedTuple):
    attributes: dict[str, Any]
    """Without the column mapping, which has the stewards' edges too."""
    links: Mapping[str, Link]
    marks: dict[Mark, MarkValue]
    edges: set[Edge]

    def matches(self, entity: Entity) -> bool:
        """Whether the entity stands for the same state of Denodo. Its claims cover its values and its links."""
        claims = [set(str(values.get(WRITTEN_VALUES)).split()) for values in (self.attributes, entity.attributes)]
        edges = read_mapping(entity.attributes.get(MAPPING, NO_EDGES)) - stewards_edges(entity)
        return claims[0] == claims[1] and edges == self.edges


def bridges_part(record: SavedAsset, owner: AssetId, translator: Translator, destination: Destination) -> BridgesPart:
    saved, prefix = record.synced, destination.prefix
    all_marks = translator.marks(owner, saved, is_curation=False)
    marks = {mark: value for mark, value in all_marks.items() if mark.kind is not MarkKind.FIELD}
    attributes: dict[str, Any] = {mark.key: value for mark, value in all_marks.items() if mark not in marks}
    attributes |= {
        name: note for name, note in saved.notes.items() if name in NOTES and name in destination.fields[owner.kind]
    }
    links, linked_outside = _links(saved, owner, translator)
    # A sync draws no edge to a table that the catalog lacks.
    edges = {
        translator.edge(edge)
        for edge in saved.edges
        if all(isinstance(end, str) or end.name in linked_outside for end in (edge.source, edge.sink))
    }
    claims = [claim_for(*edge) for edge in sorted(edges)]
    if saved.uses:
        uses = (StoredUse(translator.name_of(use.dataset), use.column, use.role) for use in saved.uses.found)
        attributes[USES] = write_uses(uses, is_complete=saved.uses.are_complete)
        claims.append(claim_for(USES, attributes[USES]))
    if owner == SERVER and "name" in attributes:
        attributes["name"] = server_name(prefix)
        claims.append(claim_for("name", attributes["name"]))
    if owner.kind is Kind.PROCESS and not (
        linked_outside or any(str(link.target).startswith("@") for link in saved.links)
    ):
        attributes.pop(SOURCE_DIGEST, None)
    if SUGGESTED_NAME in attributes:
        attributes[SUGGESTED_NAME] = f"{prefix}{attributes[SUGGESTED_NAME]}"
    if WRITTEN_VALUES in attributes:  # An asset of format 1 stays one.
        attributes[WRITTEN_VALUES] = write_claims(claims, str(attributes[WRITTEN_VALUES])) or NO_CLAIMS
        attributes[WRITTEN_NAME] = owner.qualified(prefix)
    if marks:
        attributes |= _record_of(marks, saved, translator, destination)
    return BridgesPart(attributes, links, marks, edges)


def _links(saved: Synced, owner: AssetId, translator: Translator) -> tuple[dict[str, Link], set[str]]:
    """Also gives the names of the other tools' assets among the targets."""
    ends = CLAIMS if owner.kind.is_process else [link.end for link in owner.kind.declared.links]
    targets, outside = defaultdict[str, list[Target]](list), set()
    for link in saved.links:
        if link.end not in ends:
            translator.leave_out(owner, translator.describe(link), f"a {owner.kind.noun} has no such link")
        elif target := translator.target(owner, link):
            targets[link.end].append(target)
            outside |= {link.target.name} if isinstance(link.target, OutsideAsset) else set()
    return {end: Link(tuple(found), complete=False) for end, found in targets.items()}, outside


def _record_of(
    marks: Mapping[Mark, MarkValue], saved: Synced, translator: Translator, destination: Destination
) -> dict[str, str | None]:
    """A contact that is kept as a custom attribute is not recorded, or the next sync would take it off."""
    record = {mark: digest_of(mark, value) for mark, value in marks.items() if mark.kind is not MarkKind.CUSTOM}
    settings = {Mark(MarkKind.LABEL, label): f" {setting}" for label, setting in saved.label_settings.items()}
    origins = {}
    for origin in saved.origins:
        key = destination.terms.get(origin.name, "") if origin.kind is MarkKind.TERM else origin.name
        origins[Mark(origin.kind, key)] = translator.name_of(origin.column)
    notes = {RECORD: write_record({mark: settings.get(mark, digest) for mark, digest in record.items()})}
    if origins:
        notes[PROPAGATED_FROM] = write_record({mark: origin for mark, origin in origins.items() if mark in record})
    return notes


def with_claims(asset: Asset, prefix: str) -> Asset:
    """For a new asset whose attributes are all the bridge's."""
    claims = merge_fields(asset.id.kind, asset.attributes, {}, set()).claims
    notes = {WRITTEN_NAME: asset.id.qualified(prefix), WRITTEN_VALUES: write_claims(claims)}
    return asset._replace(attributes={**asset.attributes, **notes})
