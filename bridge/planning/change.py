"""Works out what must be written to make one entity match its asset."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bridge.model.asset import (
    KEPT_BY,
    LINEAGE_CACHE,
    OBSOLETE_SINCE,
    PARENT_LINK,
    RESTORED_AT,
    Asset,
    Link,
    Target,
    Value,
)
from bridge.model.estate import Rights, fold
from bridge.model.names import AssetId
from bridge.model.redaction import clean_stored_attributes
from bridge.planning.existing import Entity, Vocabulary
from bridge.planning.exported import reconciled, renewed_digests
from bridge.planning.marks import RECORD, Step, is_inline, mark_steps
from metamodel import Kind

CLAIMS = {"inputs": "linkedInputs", "outputs": "linkedOutputs"}
"""The attributes in which a process lists the ends that the bridge linked, as opposed to a steward."""

_NO_CLAIMS: Mapping[str, tuple[Target, ...]] = {}


def claim(guid: str) -> str:
    """The end of a guid is enough within one process, and lets 2,400 of them fit in one value."""
    return guid[-12:]


class Change(NamedTuple):
    asset: Asset
    entity: Entity | None
    """None for an asset to create."""
    collection: str | None
    attributes: Mapping[str, Value]
    """Those that differ."""
    parent: Target | None
    links: Mapping[str, tuple[Target, ...]]
    """Each link that differs, whole, because the catalog replaces a set that is sent."""
    claims: Mapping[str, tuple[Target, ...]]
    inline: tuple[Step, ...]
    """Steps on marks that the upsert carries."""
    calls: tuple[Step, ...]
    """Those that need calls of their own, after it."""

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
        found = {target for link in self.links.values() for target in link if isinstance(target, AssetId)}
        return found | {self.parent} if isinstance(self.parent, AssetId) else found


@dataclass(frozen=True)
class Differ:
    prefix: str
    rights: Rights
    targets: Mapping[AssetId, Target]
    """What a link to each asset points at, by id and by folded id."""
    ids: Mapping[str, AssetId]
    """The bridge's assets by guid."""
    names: Mapping[str, str]
    """The qualified name that each guid has once this sync is done, other tools' assets included."""
    homes: Mapping[str, str | None]
    """The collection for new assets, by folded database name."""
    vocabulary: Vocabulary
    renamed: Callable[[str], str]
    """The qualified name that a view has now, given one that it may have had."""
    infers_values: bool
    shows_literals: bool
    created: Mapping[AssetId, str] = field(default_factory=dict)

    def knowing(self, created: Mapping[AssetId, str]) -> "Differ":
        """A differ that sees each guid as soon as it is put into `created`."""
        return replace(self, created=created)

    def resolve(self, wanted: Target) -> Target | None:
        """The guid; the id itself for an asset that this sync has yet to create; None if there is neither."""
        if isinstance(wanted, str):
            return wanted
        target = self.targets.get(wanted) or self.targets.get(wanted.folded)
        return self.created.get(target, target) if isinstance(target, AssetId) else target

    def name_of(self, target: Target) -> str:
        return self.names.get(target, target) if isinstance(target, str) else target.qualified(self.prefix)

    def change(self, asset: Asset, entity: Entity | None) -> Change | None:
        """None when the entity needs no write."""
        attributes = self._attributes(asset, entity)
        kind, parent_id = asset.id.kind, asset.id.parent
        parent = self.resolve(parent_id) if parent_id else None
        if parent is None and kind is Kind.COLUMN:
            parent = next(iter(linked(entity, "view")), None)  # An obsolete column of a view that was renamed.
        links = {}
        for name, link in asset.links.items():
            after = self.after(name, link, entity)
            if set(after) != set(linked(entity, name)):
                links[name] = after
        if parent and (to_parent := PARENT_LINK.get(kind)) and parent not in linked(entity, to_parent):
            links[to_parent] = (parent,)
        steps: tuple[Step, ...] = ()
        if asset.marks and (asset.marks.given or (entity and RECORD in entity.attributes)):
            steps, record, _ = mark_steps(asset.marks, entity, self.vocabulary)
            if record != (entity.attributes.get(RECORD) if entity else None):
                attributes[RECORD] = record
        if not (attributes or links or steps):
            return None
        collection = entity.collection if entity else self.homes.get(fold(asset.id.database))
        claims = _claims(links, entity) if kind is Kind.PROCESS else _NO_CLAIMS
        if not steps:
            return Change(asset, entity, collection, attributes, parent, links, claims, (), ())
        inline = tuple(step for step in steps if is_inline(step, self.vocabulary.capabilities, creating=entity is None))
        calls = tuple(step for step in steps if step not in inline)
        return Change(asset, entity, collection, attributes, parent, links, claims, inline, calls)

    def _attributes(self, asset: Asset, entity: Entity | None) -> dict[str, Value]:
        stored = entity.attributes if entity else {}
        own = reconciled(asset, stored) if asset.inferred is not None or asset.unconfirmed else asset.attributes
        wanted = {"qualifiedName": asset.id.qualified(self.prefix), **own}
        if entity and (cleaned := self.cleaned(entity, overwritten=own)):
            wanted = cleaned | wanted | renewed_digests({**stored, **own}, cleaned)
        if asset.marks and entity:
            wanted = {OBSOLETE_SINCE: None, RESTORED_AT: None, KEPT_BY: None} | wanted
        # The Schema tab shows a column's userDescription. It is the bridge's only until a steward edits it.
        unedited = stored.get("userDescription") in (None, stored.get("description"))
        if asset.id.kind is Kind.COLUMN and "description" in wanted and unedited:
            wanted["userDescription"] = wanted["description"]
        return {name: value for name, value in wanted.items() if stored.get(name) != value}

    def cleaned(self, entity: Entity, overwritten: Container[str] = ()) -> dict[str, Value]:
        """Values in place of stored ones that hold a secret. They are cleaned even if Denodo does not show them now."""
        kept = {name: value for name, value in entity.attributes.items() if name not in overwritten}
        return {**clean_stored_attributes(entity.id.kind, kept, show_literals=self.shows_literals)}

    def after(self, name: str, link: Link, entity: Entity | None) -> tuple[Target, ...]:
        """The targets that the link should have: the wanted ones, and those that are not the bridge's to remove."""
        wanted = dict.fromkeys(target for target in map(self.resolve, link.targets) if target)
        if name == "datasource" and wanted:
            return tuple(wanted)
        kept = (g for g in linked(entity, name) if g not in wanted and not self._gone(name, g, link, entity))
        return (*wanted, *kept)

    def _gone(self, name: str, guid: str, link: Link, entity: Entity | None) -> bool:
        if name in CLAIMS and _stewards(entity, name, guid):
            return False
        if guid in self.ids:
            return link.complete and self.rights.sees_all_of(self.ids[guid].database)
        return link.complete_outside and guid in self.names


def _claims(links: Mapping[str, tuple[Target, ...]], entity: Entity | None) -> dict[str, tuple[Target, ...]]:
    return {
        name: tuple(target for target in targets if not _stewards(entity, name, target))
        for name, targets in links.items()
        if name in CLAIMS
    }


def linked(entity: Entity | None, name: str) -> tuple[str, ...]:
    return entity.links.get(name, ()) if entity else ()


def _stewards(process: Entity | None, end: str, target: Target) -> bool:
    """Whether the process already has this input or output, and not from the bridge."""
    return (
        process is not None
        and isinstance(target, str)
        and target in linked(process, end)
        and claim(target) not in process.attributes.get(CLAIMS[end], "")
    )
