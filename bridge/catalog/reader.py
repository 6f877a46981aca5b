"""Finds the bridge's assets by following relationships down from the server asset."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from bridge.catalog.entities import Entities
from bridge.catalog.http import Json
from bridge.catalog.types import TypePlan
from bridge.mapping.linking import Candidate
from bridge.model.names import SERVER, AssetId
from bridge.planning.existing import Entity
from metamodel import Kind

_OUTWARD = ("datasource", "dependencies", "inputs", "outputs")


class Found(NamedTuple):
    entities: tuple[Entity, ...]
    """Of the databases in scope."""
    neighbours: tuple[Entity, ...]
    outside: dict[str, Candidate]
    """Other tools' assets that the entities link to, by guid."""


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
        self._in_scope = in_scope
        self._mentioned = [asset_id for asset_id in mentioned if asset_id.kind in self._installed]
        # One that was met as a neighbour may be in scope now.
        for guid in [guid for guid, entity in self._neighbours.items() if self._is_inside(entity.id)]:
            self._inside[guid] = self._neighbours.pop(guid)
        self.look_up(Kind.SERVER)
        if self._databases is None:
            # A database lists all of its views, so first see without them which ones matter.
            self._databases = list(self._entities.ours(self._entities.by_guid(self.linked("databases"), links=False)))
        self.fetch(one.guid for one in self._databases if in_scope(one.id.database) and one.guid not in self._alive)
        self.look_up(Kind.DATABASE)
        self.fetch(self.linked("datasources", "views", "associations", of=Kind.DATABASE))
        self.look_up(Kind.DATASOURCE, Kind.VIEW, Kind.ASSOCIATION)
        self.fetch(self.linked("columns", "outputFromProcesses", "inputToProcesses", of=Kind.VIEW))
        self.fetch(self.linked("outputFromProcesses", of=Kind.COLUMN))
        self.look_up(Kind.PROCESS)

    def views(self) -> list[Entity]:
        return [entity for entity in self._inside.values() if entity.id.kind is Kind.VIEW]

    def _is_inside(self, asset_id: AssetId) -> bool:
        return asset_id == SERVER or self._in_scope(asset_id.database)

    def _keep(self, found: Iterable[Json], *, whole: bool = True) -> None:
        for raw in found:
            self._alive.add(raw["guid"])
            entity = next(self._entities.ours([raw]), None)
            if entity is None:
                self._outside[raw["guid"]] = Candidate(raw["typeName"], raw["attributes"]["qualifiedName"])
            else:
                (self._inside if whole and self._is_inside(entity.id) else self._neighbours)[entity.guid] = entity

    def linked(self, *names: str, of: Kind | None = None) -> list[str]:
        """The guids, not yet read, that the entities read so far link to."""
        holders = (entity for entity in self._inside.values() if of in (None, entity.id.kind))
        guids = (guid for entity in holders for name in names for guid in entity.links.get(name, ()))
        return [guid for guid in dict.fromkeys(guids) if guid not in self._alive]

    def fetch(self, guids: Iterable[str]) -> None:
        self._keep(self._entities.by_guid(guids))

    def _unseen(self, kinds: Collection[Kind]) -> list[AssetId]:
        wanted = [one for one in self._mentioned if one.kind in kinds and one not in self._asked]
        known = (*self._inside.values(), *self._neighbours.values()) if wanted else ()
        seen = {entity.id.folded for entity in known if entity.id.kind in kinds}
        return [one for one in wanted if one.folded not in seen]

    def look_up(self, *kinds: Kind) -> None:
        """A second net, by name, for an asset that has lost the link to its parent."""
        wanted = list(filter(self._is_inside, self._unseen(kinds)))
        self._asked.update(wanted)
        self._keep(self._entities.by_name(wanted))

    def finish(self) -> Found:
        # A link to an asset that the app may not read is still a link.
        self._keep(
            self._entities.by_guid(
                [*self.linked(*_OUTWARD), *self.linked("views", of=Kind.ASSOCIATION)],
                links=False,
                forbidden=self._alive,
            ),
            whole=False,
        )
        beyond = [one for one in self._unseen((Kind.VIEW, Kind.DATASOURCE, Kind.COLUMN)) if not self._is_inside(one)]
        self._keep(self._entities.by_name(beyond, links=False), whole=False)
        views = {guid: view.guid for view in self._inside.values() for guid in view.links.get("columns", ())}
        entities = tuple(self._tidy(entity, views) for entity in self._inside.values())
        return Found(entities, tuple(self._neighbours.values()), self._outside)

    def _tidy(self, entity: Entity, views: dict[str, str]) -> Entity:
        """Drops links to deleted entities, and gives a column its view in case it came without its links."""
        if entity.guid in views:
            links = {"view": (views[entity.guid],)}
            return entity if entity.links == links else replace(entity, links=links)
        alive = {name: tuple(filter(self._alive.__contains__, entity.links.get(name, ()))) for name in _OUTWARD}
        return replace(entity, links={**entity.links, **alive})
