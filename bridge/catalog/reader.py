"""Finds the bridge's assets by following relationships down from the server asset."""

from collections.abc import Callable, Collection, Container, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from bridge.catalog.entities import Detail, Entities, ours
from bridge.catalog.known_views import KnownViews
from bridge.mapping.linking import Candidate
from bridge.model.entity import Entity
from bridge.model.estate import fold
from bridge.model.names import SERVER, AssetId
from bridge.planning.aside import without_aside
from metamodel import LINEAGE_ENDS, PROCESS_ENDS, Kind


class Found(NamedTuple):
    entities: tuple[Entity, ...]
    """The server asset, and the assets of the databases in scope."""
    neighbours: tuple[Entity, ...]
    outside: dict[str, Candidate]
    """Other tools' assets that the entities link to, by guid."""


Skipped = Mapping[str, Mapping[str, str | None]]
"""For a quick sync: by a database's folded name and a view's lower-case name, the guids of the views to leave out."""
_ONLY_IN_WHOLE_DATABASES = (Kind.ASSOCIATION, Kind.POLICY)


def _child_ends(kind: Kind) -> list[str]:
    ends = [child.parent_link.other_end for child in kind.children if child.parent_link]
    return [*ends, *LINEAGE_ENDS] if kind is Kind.VIEW else ends


def _outward_ends(kind: Kind) -> list[str]:
    """The ends that may lead to another database, or to another tool's assets."""
    return list(PROCESS_ENDS) if kind.is_process else [link.end for link in kind.declared.links]


def _inward_ends(kind: Kind) -> list[str]:
    return [link.other_end for holder in Kind for link in holder.declared.links if link.target == kind]


class Walk:
    """`descend` can be called again with more, and reads only what is new."""

    def __init__(
        self,
        entities: Entities,
        missing_types: Container[str],
        skipped: Skipped | None = None,
        known: KnownViews | None = None,
    ) -> None:
        self._entities = entities
        self._skipped = skipped or {}
        self._skipped_guids = {guid for views in self._skipped.values() for guid in views.values()}
        self.known = known
        self._known_views: set[tuple[str, ...]] = set()
        self._installed = {kind for kind in Kind if entities.metamodel.type_name(kind) not in missing_types}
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
        in_scope_guids = (database.guid for database in self._databases if self._is_inside(database.id))
        self._fetch(guid for guid in in_scope_guids if guid not in self._alive)
        self._look_up([Kind.DATABASE, Kind.JOB])
        self._fetch(self._unread({Kind.DATABASE: ["server"]}))  # Its qualified name may have been edited.
        parents = [Kind.DATABASE]
        while children := [child for parent in parents for child in parent.children]:
            unread = self._unread({parent: _child_ends(parent) for parent in parents}, self._is_followed)
            self._fetch(guid for guid in unread if guid not in self._skipped_guids)
            self._fetch(self._unread({Kind.COLUMN: ["outputFromProcesses"]}))
            # Columns are too many to look up by name.
            self._look_up([kind for kind in children if kind is not Kind.COLUMN])
            parents = children

    def include(self, guids: Iterable[str]) -> None:
        """Adds entities that no link or name may lead to. Call `descend` again for their children."""
        strangers = ours(self._entities.by_guid(set(guids) - self._alive, Detail.BARE, forbidden=set()))
        self._fetch(entity.guid for entity in strangers if self._is_inside(entity.id))

    def read_columns(self, views: Collection[Entity]) -> None:
        """Reads known views again, with their columns. Call `descend` again afterwards."""
        assert self.known
        self.known.index_digests = ()
        for view in views:
            self._known_views.discard(view.id.folded[1:3])
            self._alive.discard(view.guid)
            del self._inside[view.guid]
        self._fetch([view.guid for view in views])

    def of_kind(self, *kinds: Kind) -> list[Entity]:
        return [entity for entity in self._inside.values() if entity.id.kind in kinds]

    def finish(self) -> Found:
        outward = {kind: _outward_ends(kind) for kind in Kind}
        # Only the asset that holds a link knows whether a steward drew it, and that may be in another database.
        holders = self._unread({kind: _inward_ends(kind) for kind in Kind}, self._may_be_deleted)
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
        if left_out := {asset_id.parent or SERVER for asset_id in beyond if self._is_left_out_column(asset_id)}:
            # A view brings its columns along, in far fewer requests than their names would need.
            with_columns = self._entities.by_name(left_out, Detail.LEAN)
            self._keep((entity for entity in with_columns if entity.guid not in self._inside), is_whole=False)
            beyond = [asset_id for asset_id in self._unseen(linkable) if not self._is_inside(asset_id)]
        self._keep(self._entities.by_name(beyond, Detail.BARE), is_whole=False)
        views = {guid: view.guid for view in self._inside.values() for guid in view.links.get("columns", ())}
        entities = tuple(self._tidy(entity, views, outward[entity.id.kind]) for entity in self._inside.values())
        return Found(entities, tuple(self._neighbours.values()), self._outside)

    def _is_inside(self, asset_id: AssetId) -> bool:
        if asset_id == SERVER:
            return True
        return self._in_scope(without_aside(asset_id).database) and not self._is_left_out(asset_id)

    def _is_left_out(self, asset_id: AssetId) -> bool:
        if self._known_views and asset_id.kind is Kind.COLUMN and asset_id.folded[1:3] in self._known_views:
            return True
        if not (self._skipped and (views := self._skipped.get(fold(asset_id.database)))):
            return False
        is_of_a_view = Kind.VIEW in (asset_id.kind, asset_id.kind.parent)
        return asset_id.name.lower() in views if is_of_a_view else asset_id.kind in _ONLY_IN_WHOLE_DATABASES

    def _is_left_out_column(self, asset_id: AssetId) -> bool:
        return asset_id.kind is Kind.COLUMN and self._is_left_out(asset_id)

    def _is_followed(self, entity: Entity, end: str) -> bool:
        if entity.id.kind is not Kind.DATABASE or fold(entity.id.database) not in self._skipped:
            return True
        return all(kind.parent_link and kind.parent_link.other_end != end for kind in _ONLY_IN_WHOLE_DATABASES)

    def _may_be_deleted(self, entity: Entity, _end: str) -> bool:
        """Nothing is deleted in a database of which views are skipped."""
        return fold(entity.id.database) not in self._skipped

    def _keep(self, entities: Iterable[Entity], *, is_whole: bool = True) -> None:
        for entity in entities:
            self._alive.add(entity.guid)
            if not entity.id.is_ours:
                self._outside[entity.guid] = Candidate(entity.type_name, entity.qualified_name)
            elif is_whole and self._is_inside(entity.id):
                self._inside[entity.guid] = entity
                self._neighbours.pop(entity.guid, None)
                if self.known and entity.guid in self.known.guids:
                    self._known_views.add(entity.id.folded[1:3])
            else:
                self._neighbours[entity.guid] = entity

    def _unread(self, ends: dict[Kind, list[str]], is_wanted: Callable[[Entity, str], bool] | None = None) -> list[str]:
        """The guids at these ends of the entities read so far, less those that have been read."""
        guids = (
            guid
            for entity in self._inside.values()
            for end in ends.get(entity.id.kind, ())
            if is_wanted is None or is_wanted(entity, end)
            for guid in entity.links.get(end, ())
        )
        return [guid for guid in dict.fromkeys(guids) if guid not in self._alive]

    def _fetch(self, guids: Iterable[str]) -> None:
        entities = self._entities
        self._keep(
            entities.without_known_columns(guids, self.known) if self.known else entities.by_guid(guids, Detail.LEAN)
        )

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
