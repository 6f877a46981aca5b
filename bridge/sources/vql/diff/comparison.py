"""Two exports compared, and the verdict that a pull-request check needs."""

from dataclasses import dataclass
from typing import Any

from bridge.sources.vql.definitions import Problem
from bridge.sources.vql.diff.breaks import Break, find_breaks
from bridge.sources.vql.diff.changes import QUERY, ElementChange, find_changes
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

    @property
    def status(self) -> str:
        if self.breaks:
            return "breaks"
        if self.is_unsure:
            return "unsure"
        return "changed" if self.changes else "same"

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "changes": [
                {
                    "action": action,
                    "kind": element.kind,
                    "path": element.path,
                    "fields": {
                        name: {} if name == QUERY else {"before": before, "after": after}
                        for name, (before, after) in fields.items()
                    },
                }
                for action, element, fields in self.changes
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
            "unread": [
                {"export": side, **problem.place._asdict(), "message": str(problem)}
                for side, problems in self.problems.items()
                for problem in problems
            ],
        }


def compare(old: Export, new: Export) -> Comparison:
    changes = find_changes(old, new)
    may_be_removed = None in new.uncertain_databases and not old.details.keys() <= new.details.keys()
    is_unsure = may_be_removed or new.has_problems_beyond(old)
    return Comparison(changes, find_breaks(old, new, changes), {"old": old.problems, "new": new.problems}, is_unsure)
