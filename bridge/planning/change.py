"""Works out what must be written to make one entity match its asset."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bridge.model.asset import (
    FORMER_COLLECTIONS,
    FORMER_NAMES,
    KEPT_BY,
    LINEAGE_CACHE,
    OBSOLETE_SINCE,
    PROPAGATED_FROM,
    RESTORED_AT,
    SOURCE_DIGEST,
    SUGGESTED_NAME,
    WRITTEN_NAME,
    WRITTEN_VALUES,
    Asset,
    Link,
    Value,
)
from bridge.model.curation import DESCRIPTION, Curation, Edits, Mark, MarkKind, MarkValue, Relation
from bridge.model.entity import Entity
from bridge.model.estate import Rights, fold
from bridge.model.names import AssetId, Target
from bridge.model.redaction import clean_stored_attributes
from bridge.planning.aside import is_aside, without_aside
from bridge.planning.claims import has_claim, write_claims
from bridge.planning.column_mapping import Edge, renamed_edge
from bridge.planning.existing import Vocabulary
from bridge.planning.exported import reconciled, renewed_digests
from bridge.planning.fields import is_clearing, merge_fields, merge_mapping
from bridge.planning.marks import Step, edit_steps, is_inline, mark_steps
from bridge.planning.ownership import (
    CLAIMS,
    RECORD,
    Past,
    curation_by_evidence,
    has_claimed,
    has_claims,
    has_linked,
    has_made_link,
    link_claim,
    record_without,
    stewards_edges,
    stewards_fields,
    unproven_fields,
)
from metamodel import Kind

UNSEEN = frozenset(
    (
        LINEAGE_CACHE,
        RECORD,
        WRITTEN_NAME,
        WRITTEN_VALUES,
        SOURCE_DIGEST,
        FORMER_COLLECTIONS,
        FORMER_NAMES,
        PROPAGATED_FROM,
    )
)
"""The notes that mean nothing to a reader. An asset in which only these change counts as unchanged."""

NO_CLAIMS = "none"
"""An empty list would be stored as no list, and the entity would then pass for one of format 1."""

_WANTED_AGAIN: dict[str, Value] = dict.fromkeys((OBSOLETE_SINCE, RESTORED_AT, KEPT_BY, SUGGESTED_NAME))


class Change(NamedTuple):
    asset: Asset
    entity: Entity | None
    """None for an asset to create."""
    collection: str | None
    attributes: Mapping[str, Value]
    """Those that differ."""
    parent: Target | None
    links: Mapping[str, tuple[Target, ...]]
    """Each link that differs, with all its targets, because the catalog replaces a set that is sent."""
    inline: tuple[Step, ...] = ()
    """The steps on marks that the upsert carries."""
    calls: tuple[Step, ...] = ()
    """The steps that need calls of their own, after the upsert."""

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.inline + self.calls

    @property
    def needs_upsert(self) -> bool:
        return bool(self.attributes or self.links or self.inline)

    @property
    def is_visible(self) -> bool:
        return bool(self.links or self.inline or self.calls) or not self.attributes.keys() <= UNSEEN

    @property
    def awaits(self) -> set[AssetId]:
        """The assets that must be created before this can be written."""
        targets = {target for link in self.links.values() for target in link if isinstance(target, AssetId)}
        return targets | {self.parent} if isinstance(self.parent, AssetId) else targets


@dataclass(frozen=True)
class Differ:
    """Compares assets with entities. A plan keeps it, so that the writer can compare again after a conflict.

    The defaults suit a plan that does not come from Denodo: no link is removed, and no name changes.
    """

    prefix: str
    vocabulary: Vocabulary
    targets: Mapping[AssetId, Target] = field(default_factory=dict)
    """What a link to each asset points at, by id and by folded id."""
    rights: Rights = field(default_factory=Rights)
    ids: Mapping[str, AssetId] = field(default_factory=dict)
    """The bridge's assets by guid."""
    names: Mapping[str, str] = field(default_factory=dict)
    """The qualified name that each guid has once the plan is applied, other tools' assets included."""
    placements: Mapping[AssetId, str | None] = field(default_factory=dict)
    """By folded id, the collections of some assets. A new asset that is not listed joins its nearest ancestor."""
    renamed: Callable[[str], str] = str
    """Gives the qualified name that a view or a column has now, for one that it may have had."""
    follows_source: bool = False
    """Whether the assets' attributes are a source's values. The bridge claims those, and they replace no steward's."""
    origin: str = "Denodo"
    """Names the source in messages."""
    pasts: Mapping[str, Past] = field(default_factory=dict)
    """By qualified name, for the entities of format 1."""
    processes: Mapping[AssetId, Entity] = field(default_factory=dict)
    """Each view's main process, by its id."""
    infers_values: bool = False
    shows_literals: bool = True
    hides_secrets: bool = True
    """Whether a change also cleans stored values. Only Denodo can say whether an old text is a steward's."""
    created: Mapping[AssetId, str] = field(default_factory=dict)

    def knowing(self, created: Mapping[AssetId, str]) -> "Differ":
        """A differ that sees each guid as soon as it is put into `created`."""
        return replace(self, created=created)

    def resolve(self, wanted: Target) -> Target | None:
        """The guid; the id itself for an asset that the plan has yet to create; None if there is neither."""
        if isinstance(wanted, str):
            return wanted
        target = self.targets.get(wanted) or self.targets.get(wanted.folded)
        return self.created.get(target, target) if isinstance(target, AssetId) else target

    def name_of(self, target: Target) -> str:
        return self.names.get(target, target) if isinstance(target, str) else target.qualified(self.prefix)

    def change(self, asset: Asset, entity: Entity | None) -> Change | None:
        """None when the entity needs no write."""
        parent = self._parent(asset, entity)
        links = self._links(asset, entity, parent)
        attributes = self._attributes(asset, entity, links)
        steps: tuple[Step, ...] = ()
        record = stored_record = entity.attributes.get(RECORD) if entity else None
        stored_origins = entity.attributes.get(PROPAGATED_FROM) if entity else None
        if asset.marks and (asset.marks.given or stored_record or stored_origins):
            steps, record, origins, _ = mark_steps(asset.marks, entity, self.vocabulary)
            if origins != stored_origins:
                attributes[PROPAGATED_FROM] = origins
        if asset.curator:
            edits = self._resolved(asset.curator(entity))
            steps += edit_steps(edits, entity)
            attributes = {name: value for name, value in attributes.items() if (MarkKind.FIELD, name) not in edits}
            if entity and stored_record and not asset.marks:
                record = record_without(entity, edits)
        if record != stored_record and RECORD not in asset.attributes:
            attributes[RECORD] = record
        if not (attributes or links or steps):
            return None

        collection = entity.collection if entity else asset.collection or self.collection_for(asset.id)
        if not steps:
            return Change(asset, entity, collection, attributes, parent, links)
        inline = tuple(step for step in steps if is_inline(step, self.vocabulary.capabilities, creating=entity is None))
        calls = tuple(
            step for step in steps if not is_inline(step, self.vocabulary.capabilities, creating=entity is None)
        )
        return Change(asset, entity, collection, attributes, parent, links, inline, calls)

    def collection_for(self, new: AssetId) -> str | None:
        ancestor: AssetId | None = new.folded
        while ancestor and ancestor not in self.placements:
            ancestor = ancestor.parent
        return self.placements[ancestor] if ancestor else None

    def _attributes(
        self, asset: Asset, entity: Entity | None, links: Mapping[str, tuple[Target, ...]]
    ) -> dict[str, Value]:
        stored = entity.attributes if entity else {}
        known = reconciled(asset, stored) if asset.inferred is not None or asset.unconfirmed else asset.attributes
        wanted = {"qualifiedName": asset.id.qualified(self.prefix), **known}
        if entity and (cleaned := self.cleaned(entity, overwritten=known)):
            wanted = cleaned | wanted | renewed_digests({**stored, **known}, cleaned)
        if asset.marks and entity:
            wanted = _WANTED_AGAIN | wanted
        if self.follows_source:
            wanted[WRITTEN_NAME] = wanted["qualifiedName"]
            if asset.id.kind is Kind.COLUMN and "description" in known:
                wanted[DESCRIPTION.key] = known["description"]
        differing = {name: value for name, value in wanted.items() if stored.get(name) != value}
        # Most entities are in step, and then need no digest to be worked out.
        if self.follows_source and (differing or links or not (entity and _has_the_right_claims(asset, entity))):
            wanted = self._beside_stewards_values(asset, entity, wanted, links)
            differing = {name: value for name, value in wanted.items() if stored.get(name) != value}
        # A claim to a value that a steward has replaced does no harm, so it waits for the next write.
        if entity and differing.keys() == {WRITTEN_VALUES} and not (links or is_clearing(entity)):
            claims = str(differing[WRITTEN_VALUES]).split()
            return {} if all(has_claim(stored.get(WRITTEN_VALUES), claim) for claim in claims) else differing
        return differing

    def _beside_stewards_values(
        self, asset: Asset, entity: Entity | None, wanted: dict[str, Value], links: Mapping[str, tuple[Target, ...]]
    ) -> dict[str, Value]:
        """The wanted attributes, less those that would replace a steward's value, and with the bridge's claims."""
        stored, stewards = entity.attributes if entity else {}, set[str]()
        if entity:
            unproven = self.unproven_fields(entity, wanted)
            if "description" in unproven and "description" not in asset.attributes:
                return wanted  # The entity stays in format 1, until Denodo can say whose the text is.
            stewards = stewards_fields(entity) | unproven
            # Unless the history rules it out, an earlier release may have copied such a text with its secrets.
            if unproven and not self._past(entity).has_creation:
                stored = {**stored, **self.cleaned(entity)}
        values, claims = merge_fields(asset.id.kind, wanted, stored, stewards)
        if asset.id.kind.is_process:
            drawn = self.stewards_edges(entity)
            if is_aside(asset.id):  # If a twin's edges changed, it would seem that a steward had just curated it.
                drawn = {edge: edge for edge in drawn}
            mapping = merge_mapping(wanted, stored, drawn)
            values, claims = values | mapping.values, claims + mapping.claims
        for end in (link.end for link in asset.id.kind.declared.links):
            kept = (target for target in links.get(end, linked_to(entity, end)) if isinstance(target, str))
            targets = {self.ids[guid] for guid in kept if entity and self.is_bridges_link(entity, end, guid)}
            claims += sorted({link_claim(end, target) for target in (*targets, *_wanted_targets(asset, end))})
        return values | {WRITTEN_VALUES: write_claims(claims) or NO_CLAIMS}

    def unproven_fields(self, entity: Entity, denodo_values: Mapping[str, Value]) -> set[str]:
        return unproven_fields(entity, denodo_values, self._past(entity))

    def curation_by_evidence(self, entity: Entity) -> Curation:
        return curation_by_evidence(entity, {}, self._past(entity))

    def _past(self, entity: Entity) -> Past:
        return self.pasts.get(entity.qualified_name, Past())

    def stewards_edges(self, process: Entity | None) -> dict[Edge, Edge]:
        """The edges that stewards drew in a column mapping, each with its names after the plan's renames."""
        if process is None:
            return {}
        inputs = () if has_claims(process) else linked_to(process, "inputs")
        claimed = {fold(self.name_of(guid)) for guid in inputs if has_claimed(process, "inputs", guid)}
        edges = stewards_edges(process, lambda source: fold(self.renamed(source)) in claimed)
        return {edge: renamed_edge(edge, self.renamed) for edge in edges}

    def cleaned(self, entity: Entity, overwritten: Container[str] = ()) -> dict[str, Value]:
        """Values in place of stored ones that hold a secret. They are cleaned even if Denodo does not show them now."""
        if not (entity.id.is_ours and self.hides_secrets):
            return {}
        kept = {name: value for name, value in entity.attributes.items() if name not in overwritten}
        cleaned = clean_stored_attributes(entity.id.kind, kept, show_literals=self.shows_literals)
        stewards = stewards_fields(entity) if cleaned else ()
        return {name: value for name, value in cleaned.items() if name not in stewards}

    def _parent(self, asset: Asset, entity: Entity | None) -> Target | None:
        """If the plan does not know the parent, as for an obsolete column of a renamed view, the entity keeps it."""
        if (parent_id := asset.id.parent) and (parent := self.resolve(parent_id)):
            return parent
        for link in asset.links.values():
            if link.composition:
                return self.resolve(link.targets[0])
        parent_link = asset.id.kind.parent_link
        return next(iter(linked_to(entity, parent_link.end)), None) if parent_link else None

    def _links(self, asset: Asset, entity: Entity | None, parent: Target | None) -> dict[str, tuple[Target, ...]]:
        links = {}
        for end, link in asset.links.items():
            targets = self.after(end, link, entity)
            # An entity in a composition cannot exist without that link.
            if set(targets) != set(linked_to(entity, end)) and not (entity and link.composition):
                links[end] = targets
        parent_link = asset.id.kind.parent_link
        if parent and parent_link and asset.id.is_ours and parent not in linked_to(entity, parent_link.end):
            links[parent_link.end] = (parent,)
        return links

    def after(self, end: str, link: Link, entity: Entity | None) -> tuple[Target, ...]:
        """The targets that the link should have: the wanted ones, and those that are not the bridge's to remove."""
        wanted = dict.fromkeys(target for target in map(self.resolve, link.targets) if target)
        if entity is None:
            return tuple(wanted)
        if wanted and is_single(entity.id.kind, end):
            known = (guid for guid in linked_to(entity, end) if guid in self.ids)
            return tuple(guid for guid in known if not self.is_bridges_link(entity, end, guid)) or tuple(wanted)
        others = (guid for guid in linked_to(entity, end) if guid not in wanted)
        return (*wanted, *(guid for guid in others if not self._is_gone(end, guid, link, entity)))

    def _is_gone(self, end: str, guid: str, link: Link, entity: Entity) -> bool:
        if end in CLAIMS and not has_claimed(entity, end, guid):
            return False
        if guid in self.ids:
            is_bridges = end in CLAIMS or self.is_bridges_link(entity, end, guid)
            return is_bridges and link.complete and self.rights.sees_all_of(self.ids[guid].database)
        return link.complete_outside and guid in self.names

    def is_bridges_link(self, entity: Entity, end: str, guid: str) -> bool:
        if guid not in self.ids:
            return False
        process = self.processes.get(entity.id.process) if entity.id.kind is Kind.VIEW else None
        return has_made_link(entity, end, guid, without_aside(self.ids[guid]), process)

    def _resolved(self, edits: Edits) -> dict[Mark, MarkValue | None]:
        """A link to a new asset gets that asset's guid as soon as it has one."""
        resolved: dict[Mark, MarkValue | None] = {}
        for mark, value in edits.items():
            if isinstance(value, Relation) and isinstance(value.target, AssetId):
                relation = replace(value, target=self.resolve(value.target) or value.target)
                resolved[relation.mark] = relation
            else:
                resolved[mark] = value
        return resolved


def _wanted_targets(asset: Asset, end: str) -> list[AssetId]:
    return [target for target in asset.links[end].targets if isinstance(target, AssetId)] if end in asset.links else []


def _has_the_right_claims(asset: Asset, entity: Entity) -> bool:
    ends = (end for end in asset.links if end not in CLAIMS)
    if is_clearing(entity) or not has_claims(entity):
        return False
    return all(has_linked(entity, end, target) for end in ends for target in _wanted_targets(asset, end))


def linked_to(entity: Entity | None, end: str) -> tuple[str, ...]:
    return entity.links.get(end, ()) if entity else ()


def is_single(kind: Kind, end: str) -> bool:
    return end in kind.ends and kind.ends[end].is_single
