"""Turns the bridge's entities into a snapshot's records, with the stewards' part apart from the bridge's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bridge.mapping.elements import server_name
from bridge.mapping.linking import Candidate
from bridge.model.asset import PROPAGATED_FROM, SUGGESTED_NAME, WRITTEN_NAME, WRITTEN_VALUES
from bridge.model.curation import Classification, Contact, Curation, Mark, MarkKind, MarkValue, Relation
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.names import AssetId, parse_any
from bridge.model.snapshot import (
    NO_MARKS,
    OutsideAsset,
    Reference,
    SavedAsset,
    SavedAssignment,
    SavedClassification,
    SavedContact,
    SavedEdge,
    SavedLink,
    SavedMarks,
    SavedOrigin,
    SavedUse,
    SavedUses,
    Synced,
    saved_name,
    saved_type,
)
from bridge.planning.at_risk import drawn_links
from bridge.planning.claims import claim_for
from bridge.planning.column_mapping import MAPPING, MAPPING_MARK, Edge, read_mapping
from bridge.planning.column_uses import USES, read_uses
from bridge.planning.fields import without_secrets
from bridge.planning.ownership import (
    CLAIMS,
    NOTES,
    RECORD,
    Past,
    curation_by_evidence,
    has_claimed,
    has_claims,
    propagated_marks,
    read_record,
    synced_fields,
    unproven_fields,
)
from bridge.planning.transfer.contacts import contact_in
from metamodel import Kind, Metamodel

_KEPT_NOTES = NOTES - {WRITTEN_NAME, RECORD, PROPAGATED_FROM, *CLAIMS.values()}
"""The others hold guids or the prefix, so a load works them out again."""


class Saver:
    def __init__(
        self,
        known: Sequence[Entity],
        others: Mapping[str, Candidate],
        pasts: Mapping[str, Past],
        prefix: str,
        metamodel: Metamodel,
        warnings: list[SyncWarning],
    ) -> None:
        """`others` names, by guid, the terms and the other tools' assets that the entities link to."""
        self._others, self._pasts, self._warnings = others, pasts, warnings
        self._prefix, self._metamodel = prefix, metamodel
        self._ids = {entity.guid: entity.id for entity in known}
        self._drawn = drawn_links(known)

    def records(self, entities: Iterable[Entity]) -> Iterator[SavedAsset]:
        """Each database's assets follow it, and each view's columns and processes follow the view."""
        previous: AssetId | None = None
        for entity in sorted(entities, key=_place_in_file):
            if entity.id == previous:
                self._warn(entity, f"It is a copy of {entity.id.qualified(self._prefix)}, so it is left out.")
            else:
                yield self._record(entity)
            previous = entity.id

    def _record(self, entity: Entity) -> SavedAsset:
        past = self._pasts.get(entity.qualified_name, Past())
        entity = self._without_denodos_secrets(entity, past)
        drawn = {link.mark: link for link in self._drawn.get(entity.guid, ())}
        curation = curation_by_evidence(entity, {}, past) | drawn
        stewards, own = dict(curation), _bridges_marks(entity, curation)
        for mark, value in curation.items():
            if kept := contact_in(mark, value):
                del stewards[mark]
                (own if kept.is_from_rules else stewards)[kept.mark] = kept.contact
        drawn_edges = read_mapping(stewards.pop(MAPPING_MARK)) if MAPPING_MARK in stewards else set()
        has_curation = bool(stewards or drawn_edges)
        return SavedAsset(
            record="asset",
            name=saved_name(entity.id),
            kind=entity.id.kind,
            collection=entity.collection,
            curation=SavedMarks(**self._parts(entity, stewards, drawn_edges)) if has_curation else NO_MARKS,
            synced=self._synced(entity, own, drawn_edges),
        )

    def _without_denodos_secrets(self, entity: Entity, past: Past) -> Entity:
        # A sync has cleaned an entity of format 2, and has left only the literals that the settings allow.
        if not (cleaned := without_secrets(entity, show_literals=has_claims(entity))):
            return entity
        unproven = unproven_fields(entity, {}, past) & cleaned.keys()
        if past.has_creation:  # The history shows that the bridge never wrote these.
            cleaned = {name: value for name, value in cleaned.items() if name not in unproven}
        elif unproven:
            message = f"Part of a URI in its {min(unproven)} is hidden, as Denodo may have given it with a secret."
            self._warnings.append(SyncWarning("credential_hidden", entity.qualified_name, message))
        values = {**entity.attributes, **cleaned}
        return replace(entity, attributes={name: value for name, value in values.items() if value is not None})

    def _synced(self, entity: Entity, marks: dict[Mark, MarkValue], drawn_edges: set[Edge]) -> Synced:
        stored = entity.attributes
        edges = read_mapping(stored[MAPPING]) - drawn_edges if MAPPING in stored else set()
        if MAPPING in stored and not (edges or drawn_edges):
            marks[MAPPING_MARK] = stored[MAPPING]
        uses = self._uses(stored[USES]) if marks.pop(Mark(MarkKind.FIELD, USES), None) else None
        origins = [
            SavedOrigin(kind=mark.kind, name=self._name_of(mark), column=self._named(origin))
            for mark, origin in propagated_marks(entity).items()
            if mark in marks
        ]
        labels = ((mark, text.strip()) for mark, text in sorted(read_record(entity).items()) if mark in marks)
        return Synced(
            **self._parts(entity, marks, edges),
            links=_in_order(self._own_links(entity)),
            uses=uses,
            origins=_in_order(origins),
            label_settings={mark.key: setting for mark, setting in labels if mark.kind is MarkKind.LABEL and setting},
            notes=self._notes(entity, edges),
        )

    def _notes(self, entity: Entity, edges: set[Edge]) -> dict[str, Any]:
        notes = {name: entity.attributes[name] for name in sorted(_KEPT_NOTES & entity.attributes.keys())}
        if SUGGESTED_NAME in notes:
            notes[SUGGESTED_NAME] = notes[SUGGESTED_NAME].removeprefix(self._prefix)
        if WRITTEN_VALUES in notes:
            # The claims to edges, to the uses and to the server's name depend on the prefix.
            bound = {claim_for(*edge) for edge in edges} | {claim_for(USES, entity.attributes.get(USES))}
            bound |= {claim_for("name", server_name(self._prefix))} if entity.id.kind is Kind.SERVER else set()
            notes[WRITTEN_VALUES] = " ".join([claim for claim in notes[WRITTEN_VALUES].split() if claim not in bound])
        return notes

    def _parts(self, entity: Entity, marks: Mapping[Mark, MarkValue], edges: Iterable[Edge]) -> dict[str, Any]:
        """The fields of `SavedMarks`."""
        parts: dict[str, Any] = {}
        for mark in sorted(marks):
            value = marks[mark]
            if mark.has_value:
                parts.setdefault(_GROUPS[mark.kind], {})[mark.key] = _with_sorted_keys(value)
            elif item := self._item(entity, mark, value):
                parts.setdefault(_GROUPS[mark.kind], []).append(item)
        for group in parts.keys() & {"links", "terms"}:  # Their marks have guids, so that order means nothing.
            parts[group] = _in_order(parts[group])
        return parts | {"edges": _in_order(map(self._edge, edges))}

    def _item(self, entity: Entity, mark: Mark, value: MarkValue) -> object:
        match value:
            case Classification(name, settings):
                return SavedClassification(
                    name=name,
                    attributes=_with_values(settings.get("attributes") or {}),
                    propagates=bool(settings.get("propagate")),
                    validity_periods=settings.get("validityPeriods") or (),
                )
            case Contact(id_, info):
                return SavedContact(role=mark.role, id=id_, info=info or None)
            case Relation():
                return self._link(entity, mark, value)
        return value

    def _link(self, entity: Entity, mark: Mark, relation: Relation) -> SavedAssignment | SavedLink | None:
        target, attributes = self._reference(str(relation.target)), _with_values(relation.attributes)
        if target is None:
            self._warn(entity, f"Its {mark.noun} to {relation} is left out, because the app may not read that.")
            return None
        if mark.kind is MarkKind.TERM:
            return SavedAssignment(term=self._name_of(mark), attributes=attributes)
        type_name = saved_type(relation.type_name, self._metamodel)
        return SavedLink(end=relation.end, target=target, type=type_name, attributes=attributes)

    def _own_links(self, entity: Entity) -> Iterator[SavedLink]:
        """The link to its parent follows from its name."""
        kind = entity.id.kind
        drawn = {(link.end, link.target) for link in self._drawn.get(entity.guid, ())}
        for end in CLAIMS if kind.is_process else (link.end for link in kind.declared.links):
            for guid in entity.links.get(end, ()):
                if not (has_claimed(entity, end, guid) if end in CLAIMS else (end, guid) not in drawn):
                    continue
                if (target := self._reference(guid)) is None:
                    self._warn(entity, f"One of its {end} is left out, because the app may not read it.")
                else:
                    yield SavedLink(end=end, target=target)

    def _uses(self, text: str) -> SavedUses:
        uses, are_complete = read_uses(text)
        found = (SavedUse(dataset=self._named(use.dataset), column=use.column, role=use.role) for use in uses)
        return SavedUses(found=_in_order(found), are_complete=are_complete)

    def _edge(self, edge: Edge) -> SavedEdge:
        source, sink = self._named(edge.source), self._named(edge.sink)
        return SavedEdge(source=source, source_column=edge.source_column, sink=sink, sink_column=edge.sink_column)

    def _name_of(self, mark: Mark) -> str:
        is_known_term = mark.kind is MarkKind.TERM and mark.key in self._others
        return self._others[mark.key].qualified_name if is_known_term else mark.key

    def _reference(self, guid: str) -> Reference | None:
        if guid in self._ids:
            return saved_name(self._ids[guid])
        other = self._others.get(guid)
        return other and OutsideAsset(name=other.qualified_name, type=saved_type(other.type_name, self._metamodel))

    def _named(self, qualified_name: str) -> Reference:
        asset_id = parse_any(self._prefix, qualified_name)
        return saved_name(asset_id) if asset_id else OutsideAsset(name=qualified_name)

    def _warn(self, entity: Entity, message: str) -> None:
        self._warnings.append(SyncWarning("not_saved", entity.qualified_name, message))


_GROUPS = {
    MarkKind.FIELD: "fields",
    MarkKind.LABEL: "labels",
    MarkKind.CLASSIFICATION: "classifications",
    MarkKind.TERM: "terms",
    MarkKind.CONTACT: "contacts",
    MarkKind.ATTRIBUTE: "managed_attributes",
    MarkKind.CUSTOM: "custom_attributes",
    MarkKind.LINK: "links",
}


def _bridges_marks(entity: Entity, curation: Curation) -> dict[Mark, MarkValue]:
    stored = entity.attributes
    fields = {Mark(MarkKind.FIELD, name): stored[name] for name in synced_fields(entity.id.kind) if name in stored}
    marks = {**fields, **entity.marks}
    return {mark: value for mark, value in marks.items() if mark.kind is not MarkKind.LINK and mark not in curation}


def _place_in_file(entity: Entity) -> tuple[str, int, str, int, str, bool]:
    """Of two entities with one id, the one whose qualified name was not edited comes first."""
    kind, database, name, detail = entity.id
    group = kind.parent if kind.parent and kind.parent in (Kind.VIEW, Kind.TABLE) else kind
    is_edited = entity.attributes.get(WRITTEN_NAME) not in (None, entity.qualified_name)
    return database, group.rank, name, kind.rank, detail, is_edited


def _in_order(parts: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(sorted(parts, key=lambda part: [str(value) for value in vars(part).values()]))


def _with_values(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _with_sorted_keys(value) for name, value in sorted(attributes.items()) if value is not None}


def _with_sorted_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_sorted_keys(value[key]) for key in sorted(value)}
    return list(map(_with_sorted_keys, value)) if isinstance(value, list) else value
