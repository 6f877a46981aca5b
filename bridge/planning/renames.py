"""Renames that the user has asked for.

They are noted on the database's asset before the first one is written, and the note is cleared after the
last. So the sync after one that was cut off finishes them without being told.

A rename is *late* if a sync has already made an asset under the new name. `late_renames.py` deals with that twin.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from bridge.model.asset import FORMER_NAMES, MAX_VALUE_BYTES, OBSOLETE_SINCE, PENDING_RENAMES, Asset
from bridge.model.entity import Entity
from bridge.model.errors import Rejected
from bridge.model.estate import number_of, numbered
from bridge.model.names import AssetId, encode, parse
from bridge.planning.absence import Absence
from bridge.planning.claims import claim_for
from bridge.planning.survivors import parent_guid
from metamodel import Kind

_RENAMABLE = (Kind.VIEW, Kind.COLUMN, Kind.ASSOCIATION)
"""A view comes before its columns, whose old names depend on its new one."""

REPLACED = "~replaced~"
_ASIDE = re.compile(REPLACED + "[0-9a-f]{8}$")
_MAX_FORMER_NAMES = 5


def aside_id(twin: Entity) -> AssetId:
    """The name that a twin gets to free its own, until it is deleted."""
    name = numbered(f"{twin.id.name}{REPLACED}{claim_for(twin.guid)}", number_of(twin.id.name))
    return twin.id if is_aside(twin.id) else twin.id._replace(name=name)


def is_aside(asset_id: AssetId) -> bool:
    return "~" in asset_id.name and bool(_ASIDE.search(asset_id.name))


def without_aside(asset_id: AssetId) -> AssetId:
    if not is_aside(asset_id):
        return asset_id
    return asset_id._replace(name=numbered(_ASIDE.sub("", asset_id.name), number_of(asset_id.name)))


def with_former_name(asset: Asset, entity: Entity | None) -> Asset:
    """A renamed view notes its old name, so that stewards' edges follow it when another database is synced."""
    if entity is None or asset.id.kind is not Kind.VIEW or asset.id.folded == entity.id.folded:
        return asset
    names = [*entity.attributes.get(FORMER_NAMES, "").split(), encode(entity.id.name)]
    text = " ".join(name for name in names[-_MAX_FORMER_NAMES:] if len(name) < MAX_VALUE_BYTES // _MAX_FORMER_NAMES)
    return asset._replace(attributes={**asset.attributes, FORMER_NAMES: text or None})


def renamed_earlier(entities: Collection[Entity], prefix: str) -> dict[str, str]:
    """The qualified name that a view has now, by each one that it had and that no other view has taken."""
    views = [entity for entity in entities if entity.id.kind is Kind.VIEW]
    former = {
        view.id._replace(name="").qualified(prefix) + name: view.id.qualified(prefix)
        for view in views
        for name in view.attributes.get(FORMER_NAMES, "").split()
    }
    taken = {view.qualified_name for view in views} if former else ()
    return {old: new for old, new in former.items() if old not in taken}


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
        """The new id by the folded old one. A column's old id has its view's new name."""

    @cached_property
    def _wanted(self) -> dict[AssetId, AssetId]:
        return {asset_id.folded: asset_id for asset_id in self._wanted_ids}

    @cached_property
    def _taken(self) -> set[AssetId]:
        return {entity.id.folded for entity in self._entities}

    @cached_property
    def _obsolete(self) -> set[AssetId]:
        return {entity.id.folded for entity in self._entities if OBSOLETE_SINCE in entity.attributes}

    def add(self, asked: Iterable[tuple[str, str]]) -> None:
        """Raises for a request that cannot be met. A noted rename is dropped if the old name is in use again."""
        pairs = [(self._id(old), self._id(new), True) for old, new in asked]
        pairs += ((old, new, False) for entity in self._entities for old, new in _noted(entity))
        for kind in _RENAMABLE:
            pairs_of_kind = [pair for pair in pairs if pair[0].kind is kind]
            stored = {self.current_id(entity).folded for entity in self._entities} if pairs_of_kind else set()
            for old, new, is_asked in pairs_of_kind:
                if kind is Kind.COLUMN:
                    view = self.apply(old._replace(kind=Kind.VIEW, detail=""))
                    old = view._replace(kind=kind, detail=old.detail)
                if is_asked and (problem := self._problem(old, new, stored)):
                    names = f"{old.qualified(self._prefix)} cannot become {new.qualified(self._prefix)}"
                    raise Rejected("invalid_rename", f"{names}: {problem}.")
                # A noted rename is finished even if Denodo does not show the new name just now.
                if old.folded not in self._wanted:
                    self._new.setdefault(old.folded, self._wanted.get(new.folded, new))

    def _id(self, name: str) -> AssetId:
        for text in (name, f"{self._prefix}/{name}"):
            if found := parse_renamable(self._prefix, text):
                return found
        problem = f'"{name[:200]}" is not the qualified name of a view, column or association'
        advice = "Write it as the reply does, percent-encoded: DATABASE/views/VIEW, or that and #COLUMN"
        raise Rejected("invalid_rename", f"{problem}. {advice}.")

    def _problem(self, old: AssetId, new: AssetId, stored: Collection[AssetId]) -> str | None:
        if old.kind is not new.kind or old.folded.parent != new.folded.parent:
            return "a view or association stays in its database, and a column in its view"
        if self._new.get(old.folded, new).folded != new.folded:
            return "it is given two new names"
        if old.folded not in stored or old.folded == new.folded:
            # Done already, or half done: the view has its new name, but not yet its columns.
            return None if new.folded in stored else "the catalog has neither in the requested databases"
        if old.folded in self._wanted:
            return "Denodo still has the old name"
        if new.folded not in self._wanted:
            return "Denodo does not have the new name"
        rivals = {other for other, name in self._new.items() if name.folded == new.folded} - {old.folded}
        # Both are obsolete if an element was renamed twice, with a sync in between.
        if rivals and not self._obsolete.issuperset((*rivals, old.folded)):
            return "another asset is given that name too. If both are meant, send one rename at a time"
        has_columns = new.kind is Kind.ASSOCIATION or self._absence.is_proven(new._replace(kind=Kind.COLUMN))
        return None if self._absence.is_proven(old) and has_columns else "Denodo may be hiding it"

    @property
    def has_any(self) -> bool:
        return bool(self._new)

    def apply(self, old: AssetId) -> AssetId:
        if not self._new:
            return old
        if Kind.VIEW not in (old.kind, old.kind.parent):
            return self._new.get(old.folded, old)
        if old.makes_column and old.parent:
            return self.apply(old.parent).process
        if view := self._new.get(AssetId(Kind.VIEW, old.database, old.name).folded):
            old = view._replace(kind=old.kind, detail=old.detail)
        return self._new.get(old.folded, old)

    def current_id(self, entity: Entity) -> AssetId:
        """What it stands for once the renames are made."""
        return self.apply(self.present_id(entity))

    def present_id(self, entity: Entity) -> AssetId:
        """What it stands for now. A column or process belongs to the view that it links to, whatever its name says."""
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
        """The note for each folded database name. There is none once nothing in the catalog has an old name."""
        unfinished = {entity.id.folded.database for entity in self._entities if self.apply(entity.id) != entity.id}
        pairs = defaultdict(list)
        for old, new in sorted(self._new.items()):
            if old.database in unfinished:
                pairs[old.database].append([*old[2:], *new[2:], *([old.kind] if old.kind is Kind.ASSOCIATION else [])])
        notes = {database: json.dumps(names, ensure_ascii=False) for database, names in pairs.items()}
        if any(len(note.encode()) > MAX_VALUE_BYTES for note in notes.values()):
            raise Rejected("invalid_rename", "These renames are too long to note in the catalog. Send half at a time.")
        return notes


def parse_renamable(prefix: str, name: str) -> AssetId | None:
    return next(filter(None, (parse(prefix, kind, name) for kind in _RENAMABLE)), None)


def pair_by_name(wanted: Sequence[AssetId], entities: Iterable[Entity], renames: Renames) -> list[Entity | None]:
    """The entity for each wanted id. An exact name wins over a name in another case, and over a rename."""
    current, names = [(renames.current_id(entity), entity) for entity in entities], set(wanted)
    exact = {asset_id: entity for asset_id, entity in current if asset_id == entity.id}
    renamed = {
        asset_id.folded: entity for asset_id, entity in current if asset_id != entity.id or asset_id not in names
    }
    return [exact.get(asset_id) or (renamed.pop(asset_id.folded, None) if renamed else None) for asset_id in wanted]


def _noted(entity: Entity) -> Iterator[tuple[AssetId, AssetId]]:
    try:
        for old_name, old_column, new_name, new_column, *other_kind in json.loads(
            entity.attributes.get(PENDING_RENAMES, "[]")
        ):
            kind = Kind(other_kind[0]) if other_kind else Kind.COLUMN if old_column else Kind.VIEW
            yield (
                AssetId(kind, entity.id.database, str(old_name), str(old_column)),
                AssetId(kind, entity.id.database, str(new_name), str(new_column)),
            )
    except (ValueError, TypeError, RecursionError):
        return
