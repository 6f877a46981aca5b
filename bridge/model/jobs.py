"""What jobs report of their runs, and how their events add up.

Every merge here gives the same result in any order, and with any part repeated. So a late event removes nothing.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from enum import IntEnum
from typing import Generic, NamedTuple, Self, TypeVar

T = TypeVar("T")

UNCONFIRMED = ""
"""The time of lineage that no successful run has reported. It sorts before every other."""
NO_COUNT = -1


def sortable_time(time: datetime) -> str:
    """Such texts sort by time. A time without a zone is taken for UTC."""
    return (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)).isoformat(timespec="milliseconds")


class Job(NamedTuple):
    namespace: str
    name: str


class Dataset(NamedTuple):
    """A table or a file, as OpenLineage names it. It holds no credential."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace} {self.name}"


class ColumnEdge(NamedTuple):
    source: Dataset
    source_column: str
    column: str


class RunStatus(IntEnum):
    """Of a run's statuses, the highest stands. Spark may send COMPLETE after FAIL."""

    RUNNING = 1
    COMPLETE = 2
    ABORTED = 3
    FAILED = 4


class Output(NamedTuple):
    dataset: Dataset
    edges: frozenset[ColumnEdge] = frozenset()
    rows: int = NO_COUNT


class JobRun(NamedTuple):
    """One event, or all of a run's events together. A producer need not repeat what an earlier event has said."""

    job: Job
    id: str
    time: str
    status: RunStatus
    confirmed_at: str
    """When the run succeeded, or UNCONFIRMED."""
    inputs: frozenset[Dataset]
    outputs: tuple[Output, ...]

    def merged(self, other: Self) -> "JobRun":
        outputs: dict[Dataset, Output] = {}
        for dataset, edges, rows in (*self.outputs, *other.outputs):
            known = outputs.get(dataset, Output(dataset))
            outputs[dataset] = Output(dataset, known.edges | edges, max(known.rows, rows))
        return self._replace(
            time=max(self.time, other.time),
            status=max(self.status, other.status),
            confirmed_at=max(self.confirmed_at, other.confirmed_at),
            inputs=self.inputs | other.inputs,
            outputs=tuple(outputs[dataset] for dataset in sorted(outputs)),
        )

    def steps(self) -> Iterator["JobStep"]:
        for dataset, edges, rows in self.outputs:
            inputs = self.inputs | {edge.source for edge in edges}
            last_run = LastRun(self.time, self.id, self.status, rows)
            yield JobStep(self.job, dataset, self._reported(inputs), self._reported(edges), last_run)

    def _reported(self, items: frozenset[T]) -> "Reported[T]":
        """An empty report may only mean that the producer could not tell, so it replaces nothing."""
        completed_after_failing = self.status > RunStatus.COMPLETE and self.confirmed_at == self.time
        return Reported(self.confirmed_at if items and not completed_after_failing else UNCONFIRMED, items)


class Reported(NamedTuple, Generic[T]):
    """The inputs or edges that the latest successful run reported. Until there is one, those of all runs together."""

    time: str
    items: frozenset[T]

    def merged(self, other: "Reported[T]") -> "Reported[T]":
        if self.time == other.time:
            return Reported(self.time, self.items | other.items)
        return self if self.time > other.time else other


class LastRun(NamedTuple):
    time: str
    id: str
    status: RunStatus
    rows: int


class JobStep(NamedTuple):
    """How one job makes one output. Each gets a process."""

    job: Job
    output: Dataset
    inputs: Reported[Dataset]
    edges: Reported[ColumnEdge]
    last_run: LastRun

    @property
    def lineage(self) -> tuple[frozenset[Dataset], frozenset[ColumnEdge]]:
        return self.inputs.items, self.edges.items

    @property
    def datasets(self) -> list[Dataset]:
        return sorted({self.output, *self.inputs.items})

    def merged(self, other: Self) -> "JobStep":
        return self._replace(
            output=max((self.last_run, self.output), (other.last_run, other.output))[1],  # Its path may hold a date.
            inputs=self.inputs.merged(other.inputs),
            edges=self.edges.merged(other.edges),
            last_run=max(self.last_run, other.last_run),
        )
