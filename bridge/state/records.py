"""The records of the history and the schedule. The API returns them unchanged."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from bridge.model.errors import Status

Action = Literal["create", "update", "move", "delete", "keep"]
RunKind = Literal["sync", "plan", "restore", "load", "carry", "purge", "jobs"]


class Record(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class Progress(Record):
    step: str = "starting"
    done: int = 0
    planned: int = 0


class RunRecord(Record):
    id: str
    kind: RunKind
    status: Status | Literal["running", "interrupted", "restored", "applied"]
    code: str | None = None
    message: str | None = None
    obstacle: str | None = None
    """For a run that waits for approval: the next guard that would block the approved sync."""
    unread_databases: list[str] = []
    emptied_databases: list[str] = []
    """The databases that the plan would delete, or leave without a view."""
    repeats: str | None = None
    """For a quick sync that wrote nothing: the earlier run whose outcome it repeats. The next repeat replaces it."""
    work_digest: str | None = None
    """For a quick sync whose work came to nothing: a digest of that work."""
    plan_id: str | None = None
    """The id of the plan that it made."""
    caller: str
    cancelled_by: str | None = None
    """Who asked it to stop. An ended run has this only if it did stop."""
    approver_id: str | None = None
    """If a deletion needs two people: the identity provider's id of the caller, who approved it in this run."""
    first_approver: str | None = None
    """If a deletion needs two people: the caller who approved it earlier."""
    ticket: str | None = None
    request: dict[str, Any]
    started: str
    ended: str | None = None
    progress: Progress = Progress()
    seconds: dict[str, float] = {}
    """How long each step took."""
    counts: dict[str, int] = {}
    """The number of assets for each action, and the number of requests that were made and throttled."""

    @property
    def ending(self) -> str:
        """Its status, as people are told it."""
        return "cancelled" if self.cancelled_by and self.status != "running" else self.status

    @property
    def is_sync(self) -> bool:
        """Whether its stored reply is a sync's."""
        return self.kind in ("sync", "plan")


class FieldChange(Record):
    field: str
    before: Any
    after: Any
    cause: str = ""


class ChangeRecord(Record):
    asset: str
    kind: str
    action: Action
    """`keep` is for an obsolete asset that is not to be deleted yet."""
    applied: bool | None
    """None while the run is in progress. After an interrupted run, it is known only for deletions."""
    fields: list[FieldChange]
    curation: list[str]
    """What stewards have put on an obsolete asset."""
    modifier: str | None = None
    """Who had last modified the element in Denodo, if Denodo said so."""


class DatabaseState(Record):
    name: str
    last_run: str
    last_status: str
    """A run's status, or `unread`."""
    last_success: str | None
    views: int | None
    obsolete: int
    retained: int = 0
    retained_in: str | None = None
    """The run whose reply lists the retained assets."""
    unread: bool = False
    """True if the last sync that tried to read this database could not."""


class JobState(Record):
    name: str
    cron: str
    request: dict[str, Any]
    next_run: str


class ScheduleState(Record):
    paused: bool
    time_zone: str
    jobs: list[JobState]
