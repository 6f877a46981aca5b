"""The parts of a write that Purview is not known to take. Each is sent until the catalog shows that it refuses it."""

from collections.abc import Iterable, Iterator, Set
from enum import Enum, auto
from itertools import combinations

from bridge.model.curation import MarkKind
from bridge.model.errors import SyncWarning
from bridge.planning.change import Change


class Part(Enum):
    CREATE_ONLY = auto()
    """The version "0", which keeps a creation from overwriting an entity that the plan has not seen."""
    PROPAGATE = auto()
    """A classification's `propagate`, which keeps it from spreading downstream."""
    INLINE_TERMS = auto()
    """The terms of a new entity. Without this part, they follow in calls of their own."""


_REFUSALS = {
    Part.CREATE_ONLY: (400, 404, 409, 412),
    Part.PROPAGATE: (400,),
    Part.INLINE_TERMS: (400, 403, 404, 405, 409),
}


class OptionalParts:
    """What one writer has learnt. Its sets are replaced and never changed, so threads can share it."""

    def __init__(self) -> None:
        self.refused: frozenset[Part] = frozenset()
        self._taken: frozenset[Part] = frozenset()

    def note_success(self, used: Set[Part], omitted: Set[Part]) -> None:
        self._taken |= used - omitted
        self.refused |= omitted

    def warnings(self) -> Iterator[SyncWarning]:
        """The other parts change only how the same result is written."""
        if Part.PROPAGATE in self.refused:
            problem = "The catalog refuses `propagate` on a classification, so the rules' classifications lack it"
            yield SyncWarning("catalog_lacks", None, f"{problem}. Check that they have not spread downstream.")

    def to_omit_after(self, status: int | None, used: Set[Part], omitted: Set[Part]) -> Iterator[frozenset[Part]]:
        """Yields the sets of parts to try a refused write without, the smallest first."""
        suspects = [part for part in Part if part in used - self._taken - omitted and status in _REFUSALS[part]]
        known = self.refused
        smaller_first = (combinations(suspects, size) for size in range(len(suspects) + 1))
        attempts = dict.fromkeys(known.union(parts) for of_size in smaller_first for parts in of_size)
        return (parts for parts in attempts if parts & used != omitted & used)


def parts_in(batch: Iterable[Change], *, has_versions: bool) -> set[Part]:
    creations = [change for change in batch if change.entity is None]
    kinds = {step.mark.kind for change in creations for step in change.inline}
    is_used = {
        Part.CREATE_ONLY: has_versions and bool(creations),
        Part.PROPAGATE: MarkKind.CLASSIFICATION in kinds,
        Part.INLINE_TERMS: MarkKind.TERM in kinds,
    }
    return {part for part in Part if is_used[part]}


def with_terms_apart(change: Change) -> Change:
    terms = tuple(step for step in change.inline if step.mark.kind is MarkKind.TERM)
    return change._replace(
        inline=tuple(step for step in change.inline if step not in terms), calls=change.calls + terms
    )
