"""The requests that `doctor` checks: the one that it is given, and each scheduled one."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from bridge.config.schedule import Job
from bridge.model.estate import fold
from bridge.model.findings import Finding
from bridge.model.request import SyncRequest
from bridge.model.text import suggestion


class Requests(NamedTuple):
    given: SyncRequest
    scheduled: Sequence[Job]

    def labelled(self) -> Iterator[tuple[str, SyncRequest]]:
        """Yields each request with a suffix for the names of its steps. The given request has no suffix."""
        yield "", self.given
        yield from ((f' in schedule "{job.name}"', job.request) for job in self.scheduled)

    def missing_databases(
        self, visible: Collection[str], message: str, more_advice: Callable[[str], str] = lambda name: ""
    ) -> Iterator[Finding]:
        known = set(map(fold, visible))
        for label, request in self.labelled():
            for name in request.named:
                if fold(name) not in known and not request.drops(name):
                    remedy = f"Check the spelling.{suggestion(name, visible)}{more_advice(name)}"
                    yield Finding(f'Database "{name}"{label}', "failed", message, remedy)
