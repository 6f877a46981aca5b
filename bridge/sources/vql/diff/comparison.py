"""Two exports compared, and the verdict that a pull-request check needs."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from bridge.mapping.rules.propagation import Propagation
from bridge.model.estate import ViewRef
from bridge.sources.vql.definitions import Problem
from bridge.sources.vql.diff.breaks import Break, find_breaks
from bridge.sources.vql.diff.changes import HIDDEN_FIELDS, ElementChange, find_changes
from bridge.sources.vql.diff.contracts import broken_contracts, published_views, unknown_types
from bridge.sources.vql.diff.exposure import Exposure, Exposures
from bridge.sources.vql.diff.folders import missing_folders
from bridge.sources.vql.diff.statements import NotCompared, unexplained_statements, unknown_addresses
from bridge.sources.vql.export import Export


@dataclass(frozen=True)
class Comparison:
    changes: list[ElementChange]
    breaks: list[Break]
    problems: dict[str, tuple[Problem, ...]]
    """The unreadable statements of each export, keyed by "old" and "new"."""
    is_unsure: bool
    """Whether the newer export has a new unreadable statement, or lacks a view that such a statement may hide.

    Other unreadable statements do not fail a check.
    """
    exposures: list[Exposure]
    not_compared: list[NotCompared]

    @property
    def status(self) -> str:
        if self.breaks:
            return "breaks"
        if self.is_unsure:
            return "unsure"
        return "changed" if self.changes else "incomplete" if self.not_compared else "same"

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "changes": [
                {
                    "action": action,
                    "kind": element.kind,
                    "path": element.path,
                    "fields": {
                        name: {} if name in HIDDEN_FIELDS else {"before": before, "after": after}
                        for name, (before, after) in fields.items()
                    },
                    **({"taggedColumns": tagged_columns} if tagged_columns else {}),
                    **({"environment": environment} if environment else {}),
                }
                for action, element, fields, tagged_columns, environment in self.changes
            ],
            "breaks": [
                {
                    "kind": broken.kind,
                    "path": broken.element,
                    **broken.place._asdict(),
                    "causes": broken.causes,
                    "columns": broken.columns,
                }
                for broken in self.breaks
            ],
            "exposures": [exposure._asdict() for exposure in self.exposures],
            "notCompared": [
                {"message": message, **(place._asdict() if place else {})} for message, place, _ in self.not_compared
            ],
            "unread": [
                {"export": side, **problem.place._asdict(), "message": str(problem)}
                for side, problems in self.problems.items()
                for problem in problems
            ],
        }


def compare(
    old: Export, new: Export, consumed: Collection[ViewRef] = (), rules: Propagation | None = None
) -> Comparison:
    """`consumed` are the views in the consumers file. `rules` say which tags to follow, and where they stop."""
    exposures, published = Exposures(old, new, rules or Propagation()), published_views(old, consumed)
    changes = list(map(exposures.with_tagged_columns, find_changes(old, new)))
    breaks = (*find_breaks(old, new, changes), *broken_contracts(old, new, changes, published))
    may_be_removed = None in new.uncertain_databases and not old.details.keys() <= new.details.keys()
    return Comparison(
        changes,
        _merged((*breaks, *missing_folders(old, new))),
        {"old": old.problems, "new": new.problems},
        is_unsure=may_be_removed or new.has_problems_beyond(old),
        exposures=exposures.find(),
        not_compared=[
            *exposures.untraced(changes),
            *unknown_types(old, new, changes, published),
            *unknown_addresses(old, new),
            *unexplained_statements(old, new, changes),
        ],
    )


def merge_environments(comparisons: Mapping[str, Comparison]) -> Comparison:
    """Takes the comparison in each environment. A change that not all of them show gets its environment's name."""
    counts = Counter(repr(change) for each in comparisons.values() for change in each.changes)
    changes = (
        change if counts[repr(change)] == len(comparisons) else change._replace(environment=name)
        for name, each in comparisons.items()
        for change in each.changes
    )
    return replace(
        next(iter(comparisons.values())),
        changes=list({repr(change): change for change in changes}.values()),
        breaks=_merged(broken for each in comparisons.values() for broken in each.breaks),
        not_compared=list(dict.fromkeys(unknown for each in comparisons.values() for unknown in each.not_compared)),
    )


def _merged(breaks: Iterable[Break]) -> list[Break]:
    by_element: dict[tuple[str, ViewRef], Break] = {}
    for broken in breaks:
        first = by_element.setdefault((broken.kind, broken.element.folded), broken)
        causes, columns = (*first.causes, *broken.causes), (*first.columns, *broken.columns)
        merged = first._replace(causes=tuple(dict.fromkeys(causes)), columns=tuple(dict.fromkeys(columns)))
        by_element[broken.kind, broken.element.folded] = merged
    return list(by_element.values())
