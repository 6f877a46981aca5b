"""Finds the bridge's assets by following relationships down from the server asset."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from bridge.catalog.entities import Detail, Entities, ours
from bridge.catalog.types import TypePlan
from bridge.mapping.linking import Candidate
from bridge.model.entity import Entity
from bridge.model.names import SERVER, AssetId
from metamodel import LINEAGE_ENDS, PROCESS_ENDS, Kind


class Found(NamedTuple):
    entities: tuple[Entity, ...]
    """The server asset, and the assets of the databases in scope."""
    neighbours: tuple[Entity, ...]
    outside: dict[str, Candidate]
    """Other tools' assets that the entities link to, by guid."""


def _child_ends(kind: Kind) -> list[str]:
    ends = [child.parent_link.other_end for child in kind.children if child.parent_link]
    return [*ends, *LINEAGE_ENDS] if kind is Kind.VIEW else ends


def _outward_ends(kind: Kind) -> list[str]:
    """The ends that may lead to another database, or to another tool's assets."""
    return list(PROCESS_ENDS) if kind is Kind.PROCESS else [link.end for link in kind.declared.links]


def _inward_ends(kind: Kind) -> list[str]:
    return [link.other_end for holder in Kind for link in holder.declared.links if link.target == kind]


class Walk:
    """`descend` can be called again with more, and reads only what is new."""

    def __init__(self, entities: Entities, types: TypePlan) -> None:
        self._entities = entities
        self._installed = {kind for kind in Kind if entities.metamodel.type_name(kind) not in types.missing}
        self._in_scope: Callable[[str], bool] = lambda _: False
        self._mentioned: list[AssetId] = []
        self._asked: set[AssetId] = set()
        self._databases: list[Entity] | None = None
        self._inside: dict[str, Entity] = {}
        self._neighbours: dict[str, Entity] = {}
        self._outside: dict[str, Candidate] = {}
        self._alive: set[str] = set()

    def descend(self, in_scope: Callable[[str], bool], mentioned: Iterable[AssetId]) -> None:
        """`mentioned` are also looked up by name, in case they have lost the link to their parent."""
        self._in_scope = in_scope
        self._mentioned = [asset_id for asset_id in mentioned if asset_id.kind in self._installed]
        # An entity that was met as a neighbour may be in scope now.
        for guid in [guid for guid, entity in self._neighbours.items() if self._is_inside(entity.id)]:
            self._inside[guid] = self._neighbours.pop(guid)
        self._look_up([Kind.SERVER])
        if self._databases is None:
            # A database lists all of its views, so first see without them which databases matter.
            self._databases = ours(self._entities.by_guid(self._unread({Kind.SERVER: ["databases"]}), Detail.BARE))
        in_scope_guids = (database.guid for database in self._databases if in_scope(database.id.database))
        self._fetch(guid for guid in in_scope_guids if guid not in self._alive)
        self._look_up([Kind.DATABASE])
        self._fetch(self._unread({Kind.DATABASE: ["server"]}))  # Its qualified name may have been edited.
        parents = [Kind.DATABASE]
        while children := [child for parent in parents for child in parent.children]:
            self._fetch(self._unread({parent: _child_ends(parent) for parent in parents}))
            self._fetch(self._unread({Kind.COLUMN: ["outputFromProcesses"]}))
            # Columns are too many to look up by name.
            self._look_up([kind for kind in children if kind is not Kind.COLUMN])
            parents = children

    def of_kind(self, *kinds: Kind) -> list[Entity]:
        return [entity for entity in self._inside.values() if entity.id.kind in kinds]

    def finish(self) -> Found:
        outward = {kind: _outward_ends(kind) for kind in Kind}
        # Only the asset that holds a link knows whether a steward drew it, and that may be in another database.
        holders = self._unread({kind: _inward_ends(kind) for kind in Kind})
        self._keep(self._entities.by_guid(holders, Detail.LEAN, forbidden=self._alive), is_whole=False)
        # A link to an asset that the app may not read is still a link.
        self._keep(self._entities.by_guid(self._unread(outward), Detail.BARE, forbidden=self._alive), is_whole=False)
        linkable = {
            Kind.COLUMN,
            Kind.PROCEDURE,
            Kind.WEBSERVICE,
            *(Kind(link.target) for kind in Kind for link in kind.declared.links),
        }
        beyond = [asset_id for asset_id in self._unseen(linkable) if not self._is_inside(asset_id)]
        self._keep(self._entities.by_name(beyond, Detail.BARE), is_whole=False)
        views = {guid: view.guid for view in self._inside.values() for guid in view.links.get("columns", ())}
        entities = tuple(self._tidy(entity, views, outward[entity.id.kind]) for entity in self._inside.values())
        return Found(entities, tuple(self._neighbours.values()), self._outside)

    def _is_inside(self, asset_id: AssetId) -> bool:
        return asset_id == SERVER or self._in_scope(asset_id.database)

    def _keep(self, entities: Iterable[Entity], *, is_whole: bool = True) -> None:
        for entity in entities:
            self._alive.add(entity.guid)
            if not entity.id.is_ours:
                self._outside[entity.guid] = Candidate(entity.type_name, entity.qualified_name)
            elif is_whole and self._is_inside(entity.id):
                self._inside[entity.guid] = entity
            else:
                self._neighbours[entity.guid] = entity

    def _unread(self, ends: dict[Kind, list[str]]) -> list[str]:
        """The guids at these ends of the entities read so far, less those that have been read."""
        guids = (
            guid
            for entity in self._inside.values()
            for end in ends.get(entity.id.kind, ())
            for guid in entity.links.get(end, ())
        )
        return [guid for guid in dict.fromkeys(guids) if guid not in self._alive]

    def _fetch(self, guids: Iterable[str]) -> None:
        self._keep(self._entities.by_guid(guids, Detail.LEAN))

    def _unseen(self, kinds: Collection[Kind]) -> list[AssetId]:
        wanted = [asset_id for asset_id in self._mentioned if asset_id.kind in kinds and asset_id not in self._asked]
        known = (*self._inside.values(), *self._neighbours.values()) if wanted else ()
        seen = {entity.id.folded for entity in known if entity.id.kind in kinds}
        return [asset_id for asset_id in wanted if asset_id.folded not in seen]

    def _look_up(self, kinds: Collection[Kind]) -> None:
        wanted = list(filter(self._is_inside, self._unseen(kinds)))
        self._asked.update(wanted)
        self._keep(self._entities.by_name(wanted, Detail.LEAN))

    def _tidy(self, entity: Entity, views: dict[str, str], outward: list[str]) -> Entity:
        """Drops links to deleted entities, and gives a column its view in case it came without its links."""
        if entity.guid in views:
            links = {"view": (views[entity.guid],)}
            return entity if entity.links == links else replace(entity, links=links)
        alive = {end: tuple(guid for guid in entity.links.get(end, ()) if guid in self._alive) for end in outward}
        return replace(entity, links={**entity.links, **alive})
