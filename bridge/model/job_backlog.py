"""Says when each job's process should next be compared with the catalog. Times are seconds since the epoch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bridge.model.jobs import JobStep

RUN_INTERVAL = 60
"""The time, status and row count of a run with unchanged lineage are written at most this often."""
_RECHECK_SECONDS = (15, 3600)
"""Bounds the pause before another try, which is a tenth of the time for which the process has been incomplete."""


@dataclass(frozen=True)
class TrackedStep:
    step: JobStep
    due: float | None
    is_waiting: bool = True
    """Whether it has news that the catalog does not have yet."""
    written: float = 0
    """When the catalog last got its news."""
    unlinked: tuple[str, ...] = ()
    refusal: str | None = None
    """Why the catalog refused its process."""
    incomplete_since: float | None = None

    def with_news(self, news: JobStep, now: float) -> "TrackedStep":
        if (step := self.step.merged(news)) == self.step:
            return self
        due = now if step.lineage != self.step.lineage else max(now, self.written + RUN_INTERVAL)
        return replace(self, step=step, is_waiting=True, due=min(due, self.due or due) if self.is_waiting else due)

    def after_writing(self, unlinked: Sequence[str], refusal: str | None, now: float) -> "TrackedStep":
        since = (self.incomplete_since or now) if unlinked or refusal else None
        shortest, longest = _RECHECK_SECONDS
        due = since and now + min(max((now - since) / 10, shortest), longest)
        written = now if self.is_waiting else self.written
        return TrackedStep(self.step, due, bool(refusal), written, tuple(unlinked), refusal, since)
