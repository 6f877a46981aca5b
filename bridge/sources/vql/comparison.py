"""Two exports compared, and the verdict that a pull-request check needs."""

from dataclasses import dataclass
from typing import Any

from bridge.sources.vql.breaks import Break, find_breaks
from bridge.sources.vql.changes import QUERY, Change, find_changes
from bridge.sources.vql.definitions import Problem
from bridge.sources.vql.export import Export


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    breaks: list[Break]
    problems: dict[str, tuple[Problem, ...]]
    """Of the `old` and the `new` export."""
    is_unsure: bool
    """Whether the newer one has a new problem, or lacks a view and cannot tell why. No other fails a check."""

    @property
    def status(self) -> str:
        return "breaks" if self.breaks else "unsure" if self.is_unsure else "changed" if self.changes else "same"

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
                {"path": one.view, **one.place._asdict(), "causes": one.causes, "columns": one.columns}
                for one in self.breaks
            ],
            "unread": [
                {"export": side, **one.place._asdict(), "message": str(one)}
                for side, problems in self.problems.items()
                for one in problems
            ],
        }


def compare(old: Export, new: Export) -> Comparison:
    changes = find_changes(old, new)
    may_be_removed = None in new.doubted and not old.details.keys() <= new.details.keys()
    is_unsure = may_be_removed or new.has_problems_beyond(old)
    return Comparison(changes, find_breaks(old, new, changes), {"old": old.problems, "new": new.problems}, is_unsure)
