"""What all the connections of one read have learnt about the server."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from bridge.model.estate import Gap
from bridge.runtime.calls import CallLog

MAX_TIME_OUTS = 10
"""After so many in a row, a call is not made again in that database. Otherwise a read could take days."""


@dataclass
class Observations:
    call_log: CallLog | None = None
    missing_columns: set[tuple[str, str]] = field(default_factory=set)
    """Each procedure with a column that its result should have, but lacks."""
    time_outs: Counter[tuple[str, ...]] = field(default_factory=Counter)
    """The time-outs since the last answer, by statement and database."""

    def gaps(self) -> Iterator[Gap]:
        if self.missing_columns:
            columns = ", ".join(f"{label} in {call}" for call, label in sorted(self.missing_columns))
            problem = f"This Denodo's results lack {columns}, so the catalog keeps what it has for those fields"
            yield Gap(None, "field_unread", f"{problem}. Report this, with the file that `doctor --report` writes.")
