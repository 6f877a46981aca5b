"""Remembers which marks the catalog has refused, so that a steward's mark that does not fit costs only itself."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from bridge.model.curation import Mark
from bridge.model.errors import SyncWarning
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.planning.change import UNSEEN, Change
from bridge.planning.marks import Step

_MAX_TERM_REFUSALS = 20
"""A term that is refused on so many assets of a database is not tried on the others."""


class Refusals:
    def __init__(self, outcome: Outcome, prefix: str) -> None:
        self._prefix = prefix
        self._outcome = outcome
        self._reasons: dict[tuple[AssetId, Mark], str] = {}
        self._refused_terms: dict[tuple[Mark, str], set[AssetId]] = defaultdict(set)
        """By term and database, the assets on which the catalog has refused a rule's term."""
        self._noting = threading.Lock()

    def note_term(self, asset_id: AssetId, term: Mark, reason: str) -> None:
        """All terms share one warning, because the usual cause is a glossary that has become read-only."""
        with self._noting:
            if not self._refused_terms:
                problem = f"The catalog refused to change its terms ({reason}), and perhaps those of other assets"
                advice = "If your classic terms have become read-only, remove `term` from the rules file"
                message = f"{problem}. They stay as they are. {advice}."
                self._outcome.warnings.append(SyncWarning("terms_refused", asset_id.qualified(self._prefix), message))
            self._refused_terms[term, asset_id.database].add(asset_id)

    def is_refused_term(self, asset_id: AssetId, step: Step) -> bool:
        refusing = self._refused_terms.get((step.mark, asset_id.database), ())
        return not step.for_stewards and (asset_id in refusing or len(refusing) >= _MAX_TERM_REFUSALS)

    def note(self, change: Change, steps: Iterable[Step], reason: str) -> None:
        """ "Already there", after a lost reply, is a refusal too. So it counts only if the next read lacks the mark."""
        self._reasons |= {(change.asset.id, step.mark): reason for step in steps if step.for_stewards}

    def report(self, asset_id: AssetId, mark: Mark, reason: str) -> None:
        reasons = self._outcome.refused.setdefault(asset_id, {})
        if mark not in reasons:
            reasons[mark] = reason
            message = f"Its {mark.title} could not be written: {reason.removesuffix('.')}."
            self._outcome.warnings.append(SyncWarning("curation_refused", asset_id.qualified(self._prefix), message))

    def without_refused(self, change: Change) -> Change | None:
        """Reports the refused steps that a freshly read change still has, and returns the rest of it."""
        refused = [step for step in change.steps if (change.asset.id, step.mark) in self._reasons]
        for step in refused:
            self.report(change.asset.id, step.mark, self._reasons[change.asset.id, step.mark])
        if not (refused := [*refused, *filter(partial(self.is_refused_term, change.asset.id), change.calls)]):
            return change
        rest = change._replace(
            inline=tuple(step for step in change.inline if step not in refused),
            calls=tuple(step for step in change.calls if step not in refused),
        )
        return rest if rest.needs_upsert or rest.calls else None


def is_only_curation(change: Change) -> bool:
    changes_more = change.links or change.attributes.keys() - UNSEEN
    return not changes_more and all(step.for_stewards for step in change.steps)


def with_marks_apart(creation: Change) -> Change | None:
    """The same creation with the stewards' marks left for later. None if it has no such marks."""
    apart = tuple(step for step in creation.inline if step.for_stewards)
    inline = tuple(step for step in creation.inline if step not in apart)
    return creation._replace(inline=inline, calls=creation.calls + apart) if apart else None
