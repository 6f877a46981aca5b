"""Renames that the user has asked for.

They are noted on the database's asset before the first one is written, and the note is cleared after the
last. So the sync after one that was cut off finishes them without being told.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from bridge.model.asset import MAX_VALUE_BYTES
from bridge.model.errors import Rejected
from bridge.model.names import CONSUMERS, AssetId, parse
from bridge.planning.absence import Absence
from bridge.planning.change import CLAIMS, claim
from bridge.planning.existing import Entity
from metamodel import Kind

PENDING = "pendingRenames"


class Renames:
    def __init__(
        self, prefix: str, wanted: Collection[AssetId], entities: Collection[Entity], absence: Absence
    ) -> None:
        self._prefix = prefix
        self._wanted_ids = wanted
        self._entities = entities
        self._absence = absence
        self._views = {entity.guid: entity.id for entity in entities if entity.id.kind is Kind.VIEW}
        self._new: dict[AssetId, AssetId] = {}
        """By folded old id. A column's is under its view's new name."""

    @cached_property
    def _wanted(self) -> dict[AssetId, AssetId]:
        return {one.folded: one for one in self._wanted_ids}

    @cached_property
    def _taken(self) -> set[AssetId]:
        return {entity.id.folded for entity in self._entities}

    def add(self, asked: Iterable[tuple[str, str]]) -> None:
        """Raises for a request that cannot be met. A noted one is dropped if the old name is in use again."""
        pairs = [(self._id(old), self._id(new), True) for old, new in asked]
        pairs += ((old, new, False) for entity in self._entities for old, new in _noted(entity))
        for kind in (Kind.VIEW, Kind.COLUMN):
            some = [pair for pair in pairs if pair[0].kind is kind]
            stored = {self.home(entity).folded for entity in self._entities} if some else set()
            for old, new, strict in some:
                old = (
                    self.apply(old._replace(kind=Kind.VIEW, detail=""))._replace(kind=kind, detail=old.detail)
                    if old.detail
                    else old
                )
                if strict and (problem := self._problem(old, new, stored)):
                    names = f"{old.qualified(self._prefix)} cannot become {new.qualified(self._prefix)}"
                    raise Rejected("invalid_rename", f"{names}: {problem}.")
                # A noted one is finished even if Denodo does not show the new name just now.
                if old.folded not in self._wanted and not {old.folded, new.folded} <= stored:
                    self._new.setdefault(old.folded, self._wanted.get(new.folded, new))

    def _id(self, name: str) -> AssetId:
        for text in (name, f"{self._prefix}/{name}"):
            if found := parse(self._prefix, Kind.VIEW, text) or parse(self._prefix, Kind.COLUMN, text):
                return found
        advice = "Write it as the reply does, percent-encoded: DATABASE/views/VIEW, or that and #COLUMN"
        raise Rejected("invalid_rename", f'"{name[:200]}" is not the qualified name of a view or column. {advice}.')

    def _problem(self, old: AssetId, new: AssetId, stored: Collection[AssetId]) -> str | None:
        if old.kind is not new.kind or old.folded.parent != new.folded.parent:
            return "a view stays in its database, and a column in its view"
        if self._new.get(old.folded, new).folded != new.folded:
            return "it is given two new names"
        if old.folded not in stored or old.folded == new.folded:
            # Done already, or half done: the view has its new name, but not yet its columns.
            return None if new.folded in stored else "the catalog has neither in the requested databases"
        if old.folded in self._wanted:
            return "Denodo still has the old name"
        if new.folded not in self._wanted:
            return "Denodo does not have the new name"
        if new.folded in stored:
            return "the catalog has both. If the new asset has no curation, delete it there and send this again"
        if any(one.folded == new.folded and key != old.folded for key, one in self._new.items()):
            return "another asset is given that name too"
        a_column = new._replace(kind=Kind.COLUMN)
        return None if self._absence.is_proven(old) and self._absence.is_proven(a_column) else "Denodo may be hiding it"

    def apply(self, old: AssetId) -> AssetId:
        if not self._new or old.kind not in (Kind.VIEW, Kind.COLUMN, Kind.PROCESS):
            return old
        if old.makes_column and old.parent:
            return self.apply(old.parent).process
        if view := self._new.get(AssetId(Kind.VIEW, old.database, old.name).folded):
            old = view._replace(kind=old.kind, detail=old.detail)
        return self._new.get(old.folded, old)

    def home(self, entity: Entity) -> AssetId:
        """What it stands for now. A column or process belongs to the view that it links to, whatever its name says."""
        own, views = entity.id, entity.links.get("view", ())
        if own.kind is Kind.PROCESS:
            end = "inputs" if own.detail == CONSUMERS else "outputs"
            views = tuple(
                one for one in entity.links.get(end, ()) if claim(one) in entity.attributes.get(CLAIMS[end], "")
            )
        if len(views) == 1 and (view := self._views.get(views[0])) and view[1:3] != own[1:3]:
            own = view._replace(kind=own.kind, detail=own.detail)
        return self.apply(own)

    def name_for(self, entity: Entity) -> AssetId:
        """For one that no asset is paired with: its home, unless something else has that name."""
        home = self.home(entity)
        return entity.id if home == entity.id or home.folded in self._taken or home.folded in self._wanted else home

    def apply_to_name(self, name: str) -> str:
        view = parse(self._prefix, Kind.VIEW, name) if self._new else None
        return self.apply(view).qualified(self._prefix) if view else name

    def notes(self) -> dict[str, str]:
        """By folded database. Empty once nothing in the catalog has an old name."""
        unfinished = {one.id.folded.database for one in self._entities if self.apply(one.id) != one.id}
        pairs = defaultdict(list)
        for old, new in sorted(self._new.items()):
            if old.database in unfinished:
                pairs[old.database].append([*old[2:], *new[2:]])
        notes = {database: json.dumps(some, ensure_ascii=False) for database, some in pairs.items()}
        if any(len(note.encode()) > MAX_VALUE_BYTES for note in notes.values()):
            raise Rejected("invalid_rename", "These renames are too long to note in the catalog. Send half at a time.")
        return notes


def pair_by_name(wanted: Sequence[AssetId], entities: Iterable[Entity], renames: Renames) -> list[Entity | None]:
    """The entity for each. An exact name wins over one in another case, or one that is renamed."""
    homes, names = [(renames.home(entity), entity) for entity in entities], set(wanted)
    exact = {home: entity for home, entity in homes if home == entity.id}
    renamed = {home.folded: entity for home, entity in homes if home != entity.id or home not in names}
    return [exact.get(one) or (renamed.pop(one.folded, None) if renamed else None) for one in wanted]


def _noted(entity: Entity) -> Iterator[tuple[AssetId, AssetId]]:
    try:
        for old_view, old_column, new_view, new_column in json.loads(entity.attributes.get(PENDING, "[]")):
            kind, database = Kind.COLUMN if old_column else Kind.VIEW, entity.id.database
            yield (
                AssetId(kind, database, str(old_view), str(old_column)),
                AssetId(kind, database, str(new_view), str(new_column)),
            )
    except (ValueError, TypeError):
        return
