"""Renames that the user has asked for. A move into another database is one too.

They are noted on the databases' assets before the first one is written, and the notes are cleared after the
last. So the sync after one that was cut off finishes them without being told.

A rename is *late* if a sync has already made an asset under the new name. `late_renames.py` deals with that twin.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from bridge.model.asset import OBSOLETE_SINCE, PENDING_RENAMES
from bridge.model.entity import Entity
from bridge.model.errors import Halted, Rejected
from bridge.model.estate import Rename, fold
from bridge.model.names import AssetId, parse
from bridge.model.request import SyncRequest
from bridge.planning.absence import AbsenceRules
from bridge.planning.aside import without_aside
from bridge.planning.rename_notes import read_note, write_note
from bridge.planning.stated_renames import StatedRenames
from bridge.planning.survivors import parent_guid
from metamodel import DENODO_KINDS, Kind

_RENAMABLE = tuple(kind for kind in DENODO_KINDS if kind not in (Kind.SERVER, Kind.PROCESS))
"""A parent comes before its children, whose old names depend on its new one."""

_HOW_TO_NAME = "Write names as the reply does, percent-encoded: DB, DB/views/VIEW or DB/views/VIEW#COLUMN"


class Renames:
    def __init__(
        self,
        prefix: str,
        wanted: Collection[AssetId],
        entities: Collection[Entity],
        absence: AbsenceRules,
        stated: Sequence[Rename] = (),
    ) -> None:
        self._prefix = prefix
        self._wanted_ids = wanted
        self._entities = entities
        self._absence = absence
        self._stated = StatedRenames(stated, self._wanted if stated else ())
        self._views = {entity.guid: entity.id for entity in entities if entity.id.kind is Kind.VIEW}
        self._new: dict[AssetId, AssetId] = {}
        """The new id by the folded old one. An old id has its parents' new names."""

    @cached_property
    def _wanted(self) -> dict[AssetId, AssetId]:
        return {asset_id.folded: asset_id for asset_id in self._wanted_ids}

    @cached_property
    def _taken(self) -> set[AssetId]:
        return {entity.id.folded for entity in self._entities}

    @cached_property
    def _obsolete(self) -> set[AssetId]:
        return {entity.id.folded for entity in self._entities if OBSOLETE_SINCE in entity.attributes}

    def add(self, request: SyncRequest) -> None:
        """Raises for a request that cannot be met. A noted rename is dropped if the old name is in use again."""
        pairs = [(self._id(old), self._id(new), True) for old, new in request.renames]
        noting = (entity for entity in self._entities if PENDING_RENAMES in entity.attributes)
        pairs += ((old, new, False) for entity in noting for old, new in read_note(entity))
        for kind in _RENAMABLE:
            pairs_of_kind = [pair for pair in pairs if pair[0].kind is kind]
            stored = {self.current_id(entity).folded for entity in self._entities} if pairs_of_kind else set()
            for given, new, is_asked in pairs_of_kind:
                old = self._under_new_parents(given)
                names = f"{old.qualified(self._prefix)} cannot become {new.qualified(self._prefix)}"
                if is_asked and kind is Kind.DATABASE and not (new.folded in self._wanted or new.folded in stored):
                    raise Rejected("invalid_rename", f"{names}: the sync reads no such database. {_HOW_TO_NAME}.")
                if problem := _scope_problem(old, new, request):
                    if not is_asked:
                        raise Halted("rename_unfinished", f"A rename was cut off, and {names} because {problem}.")
                    raise Rejected("invalid_rename", f"{names}: {problem}.")
                if is_asked and (problem := self._problem(old, new, stored)):
                    raise Rejected("invalid_rename", f"{names}: {problem}.")
                # A noted rename is finished even if Denodo does not show the new name just now.
                if old.folded not in self._wanted:
                    self._new.setdefault(old.folded, self._wanted.get(new.folded, new))
        self._add_associations_of_moved_views()

    def _id(self, name: str) -> AssetId:
        if found := _parse_given(self._prefix, name):
            return found
        problem = f'"{name[:200]}" is not the qualified name of an asset that can be renamed'
        raise Rejected("invalid_rename", f"{problem}. {_HOW_TO_NAME}.")

    def _problem(self, old: AssetId, new: AssetId, stored: Collection[AssetId]) -> str | None:
        if old.kind is not new.kind:
            return f"the first names a {old.kind.noun}, and the second a {new.kind.noun}"
        if old.kind is Kind.COLUMN and old.folded.parent != new.folded.parent:
            return "a column stays in its view"
        if self._new.get(old.folded, new).folded != new.folded:
            return "it is given two new names"
        is_in_denodo = old.folded in self._wanted or self._absence.is_excluded(old)
        if old.folded == new.folded or (old.folded not in stored and not (is_in_denodo and old.kind is Kind.DATABASE)):
            # Done already, or half done: the view has its new name, but not yet its columns.
            return None if new.folded in stored else "the catalog has neither in the requested databases"
        if is_in_denodo:
            return "Denodo still has the old name"
        if new.folded not in self._wanted:
            return "Denodo does not have the new name"
        rivals = {other for other, name in self._new.items() if name.folded == new.folded} - {old.folded}
        # Both are obsolete if an element was renamed twice, with a sync in between.
        if rivals and not self._obsolete.issuperset((*rivals, old.folded)):
            return "another asset is given that name too. If both are meant, send one rename at a time"
        return None if self._stated.successor(old) == new.folded else self._doubt(old, new)

    def _doubt(self, old: AssetId, new: AssetId) -> str | None:
        """Says why the old element may still exist."""
        if self._absence.partial:
            return 'the export may be partial, so Denodo may still have it. If not, send "exportComplete": true'
        has_columns = new.kind not in (Kind.VIEW, Kind.COLUMN) or self._absence.is_proven(
            new._replace(kind=Kind.COLUMN)
        )
        if self._absence.is_proven(old) and has_columns:
            return None
        advice = f'. If "{old.database}" is gone, name it in "dropDatabases"' if self._absence.is_unlisted(old) else ""
        return f"Denodo may be hiding it{advice}"

    def _add_associations_of_moved_views(self) -> None:
        """An association's asset is in the database of its left view, so it moves when that does."""
        moves = {old: new for old, new in self._new.items() if old.kind is Kind.VIEW}
        for entity in (entity for entity in self._entities if entity.id.kind is Kind.ASSOCIATION) if moves else ():
            old, views = self.current_id(entity), map(self._views.get, entity.links.get("views", ()))
            for view in (self._under_new_parents(view).folded for view in views if view):
                new = self._wanted.get(old._replace(database=moves[view].database).folded) if view in moves else None
                if new and old.folded not in self._wanted and self._absence.is_proven(old):
                    self._new.setdefault(old.folded, new)

    @property
    def has_any(self) -> bool:
        return bool(self._new)

    @property
    def databases(self) -> dict[str, str]:
        """The new name of each renamed database, by the folded old one."""
        return {old.database: new.database for old, new in self._new.items() if old.kind is Kind.DATABASE}

    @property
    def tied_databases(self) -> set[tuple[str, str]]:
        """The folded names of each two databases between which something is renamed."""
        pairs = ((old.database, fold(new.database)) for old, new in self._new.items())
        return {(first, second) for first, second in pairs if first != second}

    def stated_name(self, entity: Entity) -> AssetId | None:
        """The name to which the export says that the entity's element was renamed."""
        successor = self._stated.successor(self.current_id(entity))
        return successor and self._wanted[successor]

    def apply(self, old: AssetId) -> AssetId:
        if not self._new:
            return old
        if old.makes_column and old.parent:
            return self.apply(old.parent).process
        old = self._under_new_parents(old)
        return self._new.get(old.folded, old)

    def _under_new_parents(self, old: AssetId) -> AssetId:
        if old.kind in (Kind.SERVER, Kind.DATABASE):
            return old
        if database := self._new.get(AssetId(Kind.DATABASE, fold(old.database))):
            old = old._replace(database=database.database)
        if old.kind.parent is Kind.VIEW and (view := self._new.get(AssetId(Kind.VIEW, old.database, old.name).folded)):
            old = view._replace(kind=old.kind, detail=old.detail)
        return old

    def current_id(self, entity: Entity) -> AssetId:
        """What it stands for in Denodo now, and so in the catalog once the renames are made."""
        return self.apply(self.present_id(entity))

    def present_id(self, entity: Entity) -> AssetId:
        """Its id as yet. A column or process belongs to the view that it links to, whatever its name says."""
        asset_id = entity.id
        view = self._views.get(parent_guid(entity) or "")
        if view and (view.database, view.name) != (asset_id.database, asset_id.name):
            asset_id = view._replace(kind=asset_id.kind, detail=asset_id.detail)
        return without_aside(asset_id)

    def name_for(self, entity: Entity) -> AssetId:
        """The id for an orphan: its current id, unless something else has that name."""
        current = self.current_id(entity)
        return entity.id if current.folded in self._taken or current.folded in self._wanted else current

    def apply_to_name(self, name: str) -> str:
        old = parse_renamable(self._prefix, name) if self._new else None
        return self.apply(old).qualified(self._prefix) if old else name

    def notes(self) -> dict[str, str]:
        """The note for each database, by its folded new name. There is none once nothing has an old name."""
        renamed = (entity.id for entity in self._entities if self.apply(entity.id) != entity.id)
        unfinished = {fold(id_.database) for old in renamed for id_ in (old, self._under_new_parents(old))}
        by_database = defaultdict(list)
        for old, new in self._new.items():
            if old.database in unfinished:
                for database in {fold(new.database), fold(self.databases.get(old.database, old.database))}:
                    by_database[database].append((old, new))
        return {database: write_note(pairs) for database, pairs in by_database.items()}


def _scope_problem(old: AssetId, new: AssetId, request: SyncRequest) -> str | None:
    if fold(old.database) == fold(new.database) or (request.reads(old.database) and request.asks_for(new.database)):
        return None
    return f'the sync must cover both databases. Name "{old.database}" and "{new.database}" in "databases"'


def parse_renamable(prefix: str, name: str) -> AssetId | None:
    return next(filter(None, (parse(prefix, kind, name) for kind in _RENAMABLE)), None)


def _parse_given(prefix: str, name: str) -> AssetId | None:
    """A request may leave the prefix out."""
    return parse_renamable(prefix, name) or parse_renamable(prefix, f"{prefix}/{name}")


def with_old_databases(request: SyncRequest, prefix: str) -> SyncRequest:
    """A request that renames a database need name only the new one in "databases"."""
    pairs = ((_parse_given(prefix, old), _parse_given(prefix, new)) for old, new in request.renames)
    unnamed = [
        old.database
        for old, new in pairs
        if old and new and old.kind is new.kind is Kind.DATABASE
        if request.asks_for(new.database) and not request.reads(old.database)
    ]
    return request.model_copy(update={"databases": (*request.databases, *unnamed)}) if unnamed else request


def pair_by_name(wanted: Sequence[AssetId], entities: Iterable[Entity], renames: Renames) -> list[Entity | None]:
    """The entity for each wanted id. An exact name wins over a name in another case, and over a rename."""
    current, names = [(renames.current_id(entity), entity) for entity in entities], set(wanted)
    exact = {asset_id: entity for asset_id, entity in current if asset_id == entity.id}
    renamed = {
        asset_id.folded: entity for asset_id, entity in current if asset_id != entity.id or asset_id not in names
    }
    return [exact.get(asset_id) or (renamed.pop(asset_id.folded, None) if renamed else None) for asset_id in wanted]
