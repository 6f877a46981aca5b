"""A plan: all that an operation would write, as a value that can be shown, refused or applied."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from typing import NamedTuple

from bridge.model.asset import Asset
from bridge.model.entity import Entity
from bridge.model.snapshot import SavedDefinition, SavedGlossary, SavedTerm
from bridge.planning.change import Change, Differ
from bridge.planning.ownership import curation_of

Waves = tuple[tuple[Entity, ...], ...]
"""The writer finishes each wave before it starts the next."""


class Move(NamedTuple):
    collection: str
    waves: Waves


def _never(_: Entity) -> None:
    return None


def has_curation(entity: Entity) -> bool:
    return bool(curation_of(entity))


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The writer applies the parts in this order, so an operation that is cut off has deleted nothing too early."""

    differ: Differ
    additions: tuple[SavedDefinition | SavedGlossary | SavedTerm, ...] = ()
    """What stewards' marks need. Each comes after those that it needs itself."""
    opening: tuple[Change, ...] = ()
    """Notes that let the next run finish `changes`. `closing` clears them."""
    set_aside: tuple[Change, ...] = ()
    """They free the names that `changes` take."""
    changes: tuple[Change, ...] = ()
    closing: tuple[Change, ...] = ()
    moves: tuple[Move, ...] = ()
    deletion_waves: Waves = ()
    tied_databases: tuple[tuple[str, str], ...] = ()
    """Pairs of folded names. An asset that is refused in one of a pair holds the other back too."""
    reason_to_spare: Callable[[Entity], str | None] = _never
    """The writer asks this about each entity as it is just before its deletion."""
    is_curated: Callable[[Entity], bool] = has_curation
    """Whether a later sync should point to the archived entity, if the asset comes back."""

    @cached_property
    def visible_changes(self) -> tuple[Change, ...]:
        return tuple(change for change in self.changes if change.is_visible)

    @cached_property
    def moved(self) -> tuple[tuple[Entity, str], ...]:
        """Each entity with its new collection."""
        return tuple((entity, move.collection) for move in self.moves for wave in move.waves for entity in wave)

    @cached_property
    def deletions(self) -> tuple[Entity, ...]:
        return tuple(chain.from_iterable(self.deletion_waves))


def plan_changes(differ: Differ, pairs: Iterable[tuple[Asset, Entity | None]]) -> Plan:
    """The plan that makes each entity match its asset."""
    changes = (differ.change(asset, entity) for asset, entity in pairs)
    return Plan(differ=differ, changes=tuple(change for change in changes if change))


def children_first(entities: Iterable[Entity]) -> Waves:
    """One wave for each kind, so that no parent goes with or before its children."""
    ordered = sorted(entities, key=lambda entity: (-entity.id.kind.rank, entity.id))
    return tuple(tuple(wave) for _, wave in groupby(ordered, key=lambda entity: entity.id.kind))
