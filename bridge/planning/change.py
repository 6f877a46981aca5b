"""Works out what must be written to make one entity match its asset."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bridge.model.asset import KEPT_BY, LINEAGE_CACHE, OBSOLETE_SINCE, RESTORED_AT, Asset, Link, Value
from bridge.model.curation import Edits, Mark, MarkKind, MarkValue, Relation
from bridge.model.entity import Entity
from bridge.model.estate import Rights, fold
from bridge.model.names import AssetId, Target
from bridge.model.redaction import clean_stored_attributes
from bridge.planning.existing import Vocabulary
from bridge.planning.exported import reconciled, renewed_digests
from bridge.planning.marks import Step, edit_steps, is_inline, mark_steps
from bridge.planning.ownership import CLAIMS, RECORD, has_default_description, is_drawn_by_hand, record_without
from metamodel import Kind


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
        """False if it only renews the view's lineage cache. That counts as unchanged."""
        return bool(self.links or self.inline or self.calls) or self.attributes.keys() != {LINEAGE_CACHE}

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
    collections: Mapping[str, str | None] = field(default_factory=dict)
    """The collection for new assets, by folded database name."""
    renamed: Callable[[str], str] = str
    """Gives the qualified name that a view has now, for one that it may have had."""
    infers_values: bool = False
    shows_literals: bool = True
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
        attributes = self._attributes(asset, entity)
        parent = self._parent(asset, entity)
        links = self._links(asset, entity, parent)
        steps: tuple[Step, ...] = ()
        record = stored_record = entity.attributes.get(RECORD) if entity else None
        if asset.marks and (asset.marks.given or stored_record):
            steps, record, _ = mark_steps(asset.marks, entity, self.vocabulary)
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

        collection = entity.collection if entity else asset.collection or self.collections.get(fold(asset.id.database))
        if not steps:
            return Change(asset, entity, collection, attributes, parent, links)
        inline = tuple(step for step in steps if is_inline(step, self.vocabulary.capabilities, creating=entity is None))
        calls = tuple(
            step for step in steps if not is_inline(step, self.vocabulary.capabilities, creating=entity is None)
        )
        return Change(asset, entity, collection, attributes, parent, links, inline, calls)

    def _attributes(self, asset: Asset, entity: Entity | None) -> dict[str, Value]:
        stored = entity.attributes if entity else {}
        known = reconciled(asset, stored) if asset.inferred is not None or asset.unconfirmed else asset.attributes
        wanted = {"qualifiedName": asset.id.qualified(self.prefix), **known}
        if entity and (cleaned := self.cleaned(entity, overwritten=known)):
            wanted = cleaned | wanted | renewed_digests({**stored, **known}, cleaned)
        if asset.marks and entity:
            wanted = {OBSOLETE_SINCE: None, RESTORED_AT: None, KEPT_BY: None} | wanted
        if asset.marks and asset.id.kind is Kind.COLUMN and "description" in wanted and has_default_description(stored):
            wanted["userDescription"] = wanted["description"]
        return {name: value for name, value in wanted.items() if stored.get(name) != value}

    def cleaned(self, entity: Entity, overwritten: Container[str] = ()) -> dict[str, Value]:
        """Values in place of stored ones that hold a secret. They are cleaned even if Denodo does not show them now."""
        if not entity.id.is_ours:
            return {}
        kept = {name: value for name, value in entity.attributes.items() if name not in overwritten}
        return {**clean_stored_attributes(entity.id.kind, kept, show_literals=self.shows_literals)}

    def _parent(self, asset: Asset, entity: Entity | None) -> Target | None:
        """If the plan does not know the parent, as for an obsolete column of a renamed view, the entity keeps it."""
        if (parent_id := asset.id.parent) and (parent := self.resolve(parent_id)):
            return parent
        for link in asset.links.values():
            if link.composition:
                return self.resolve(link.targets[0])
        parent_link = asset.id.kind.parent_link
        return next(iter(linked(entity, parent_link.end)), None) if parent_link else None

    def _links(self, asset: Asset, entity: Entity | None, parent: Target | None) -> dict[str, tuple[Target, ...]]:
        links = {}
        for end, link in asset.links.items():
            targets = self.after(end, link, entity)
            # An entity in a composition cannot exist without that link.
            if set(targets) != set(linked(entity, end)) and not (entity and link.composition):
                links[end] = targets
        parent_link = asset.id.kind.parent_link
        if parent and parent_link and asset.id.is_ours and parent not in linked(entity, parent_link.end):
            links[parent_link.end] = (parent,)
        return links

    def after(self, end: str, link: Link, entity: Entity | None) -> tuple[Target, ...]:
        """The targets that the link should have: the wanted ones, and those that are not the bridge's to remove."""
        wanted = dict.fromkeys(target for target in map(self.resolve, link.targets) if target)
        if entity is None or (wanted and is_single(entity.id.kind, end)):
            return tuple(wanted)
        others = (guid for guid in linked(entity, end) if guid not in wanted)
        return (*wanted, *(guid for guid in others if not self._is_gone(end, guid, link, entity)))

    def _is_gone(self, end: str, guid: str, link: Link, entity: Entity) -> bool:
        if end in CLAIMS and is_drawn_by_hand(entity, end, guid):
            return False
        if guid in self.ids:
            return link.complete and self.rights.sees_all_of(self.ids[guid].database)
        return link.complete_outside and guid in self.names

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


def linked(entity: Entity | None, end: str) -> tuple[str, ...]:
    return entity.links.get(end, ()) if entity else ()


def is_single(kind: Kind, end: str) -> bool:
    return end in kind.ends and kind.ends[end].is_single
