"""Works out what must be written to make one entity match its asset."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bridge.assets.asset import PARENT_LINK, Asset, Link, Target, Value
from bridge.assets.names import AssetId
from bridge.errors import SyncWarning
from bridge.estate import Rights, fold
from bridge.plan.existing import Entity
from bridge.plan.mapping import MAPPING, read_mapping
from metamodel import Kind

CLAIMS = {"inputs": "linkedInputs", "outputs": "linkedOutputs"}
"""The attributes in which a process lists the ends that the bridge linked, as opposed to a steward."""


def claim(guid: str) -> str:
    """The end of a guid is enough within one process, and lets 2,400 of them fit in one value."""
    return guid[-12:]


class Difference(NamedTuple):
    field: str
    before: object
    after: object


@dataclass(frozen=True, slots=True)
class Change:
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

    @property
    def awaits(self) -> set[AssetId]:
        """The assets that must be created before this can be written."""
        targets = (self.parent, *(target for link in self.links.values() for target in link))
        return {target for target in targets if isinstance(target, AssetId)}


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
        parent = self.resolve(asset.id.parent) if asset.id.parent else None
        links = {}
        for name, link in asset.links.items():
            after = self.after(name, link, entity)
            if set(after) != set(_linked(entity, name)):
                links[name] = after
        if parent and asset.id.kind in PARENT_LINK and parent not in _linked(entity, PARENT_LINK[asset.id.kind]):
            links[PARENT_LINK[asset.id.kind]] = (parent,)
        if not (attributes or links):
            return None
        claims = {
            name: tuple(target for target in targets if not _stewards(entity, name, target))
            for name, targets in links.items()
            if name in CLAIMS
        }
        collection = entity.collection if entity else self.homes.get(fold(asset.id.database))
        return Change(asset, entity, collection, attributes, parent, links, claims)

    def _attributes(self, asset: Asset, entity: Entity | None) -> dict[str, Value]:
        stored = entity.attributes if entity else {}
        wanted = {"qualifiedName": asset.id.qualified(self.prefix), **asset.attributes}
        # The Schema tab shows a column's userDescription. It is the bridge's only until a steward edits it.
        if asset.id.kind is Kind.COLUMN and stored.get("userDescription") in (
            None,
            stored.get("description"),
        ):
            wanted["userDescription"] = wanted.get("description")
        return {name: value for name, value in wanted.items() if stored.get(name) != value}

    def after(self, name: str, link: Link, entity: Entity | None) -> tuple[Target, ...]:
        """The targets that the link should have: the wanted ones, and those that are not the bridge's to remove."""
        wanted = dict.fromkeys(target for target in map(self.resolve, link.targets) if target)
        if name == "datasource" and wanted:
            return tuple(wanted)
        kept = (g for g in _linked(entity, name) if g not in wanted and not self._gone(name, g, link, entity))
        return (*wanted, *kept)

    def _gone(self, name: str, guid: str, link: Link, entity: Entity | None) -> bool:
        if name in CLAIMS and _stewards(entity, name, guid):
            return False
        if guid in self.ids:
            return link.complete and self.rights.sees_all_of(self.ids[guid].database)
        return link.complete_outside and guid in self.names

    def warnings(self, asset: Asset, entity: Entity | None) -> Iterator[SyncWarning]:
        """The links of a view that cannot be made, and those that are kept unconfirmed."""
        if asset.id.kind is not Kind.VIEW:
            return
        for name, link in asset.links.items():
            wanted = {target: self.resolve(target) for target in link.targets if isinstance(target, AssetId)}
            for missing in (target for target, found in wanted.items() if not found):
                yield SyncWarning(
                    "link_target_missing",
                    asset.id.qualified(self.prefix),
                    f"It uses {missing.qualified(self.prefix)}, which is not in the catalog. "
                    f'Sync "{missing.database}" together with this database or before it, and the link is made.',
                )
            # Hidden data sources are reported once for the database, not for each view.
            for kept in self.after(name, link, entity) if name == "dependencies" else ():
                if isinstance(kept, str) and kept not in wanted.values() and kept in self.ids:
                    yield SyncWarning(
                        "link_kept",
                        asset.id.qualified(self.prefix),
                        f"Denodo did not confirm its input {self.ids[kept].qualified(self.prefix)}, "
                        "but may be hiding it. The link is kept.",
                    )

    def differences(self, change: Change) -> Iterator[Difference]:
        """The change for people to read, with links as qualified names."""
        stored = change.entity.attributes if change.entity else {}
        for name, value in change.attributes.items():
            if name == MAPPING:
                yield Difference("column lineage", *(_edge_lines(text) for text in (stored.get(name), value)))
            else:
                yield Difference(name, stored.get(name), value)
        for name, targets in change.links.items():
            yield Difference(name, *(sorted(map(self.name_of, one)) for one in (_linked(change.entity, name), targets)))


def _edge_lines(mapping: object) -> list[str]:
    return [f"{edge.sink_column} <- {edge.source}#{edge.source_column}" for edge in sorted(read_mapping(mapping))]


def _linked(entity: Entity | None, name: str) -> tuple[str, ...]:
    return entity.links.get(name, ()) if entity else ()


def _stewards(process: Entity | None, end: str, target: Target) -> bool:
    """Whether the process already has this input or output, and not from the bridge."""
    return (
        process is not None
        and isinstance(target, str)
        and target in _linked(process, end)
        and claim(target) not in process.attributes.get(CLAIMS[end], "")
    )
