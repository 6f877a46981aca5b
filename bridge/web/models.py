"""The API's query parameters and replies, other than the sync's request and reply."""

from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, RootModel, ValidationError
from werkzeug.datastructures import MultiDict

from bridge.analysis.report import Format
from bridge.model.errors import Status, SyncWarning
from bridge.model.request import invalid_query
from bridge.outputs.reply import Reply
from bridge.state.records import Action, ChangeRecord, Record, RunRecord

Q = TypeVar("Q", bound=BaseModel)


class RunsQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=50, ge=1, le=1000)
    before: str | None = Field(default=None, description="Lists only runs older than the run with this id.")


class ChangesQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=1000, ge=1, le=10_000)
    offset: int = Field(default=0, ge=0, le=10**9)
    action: Action | None = None


class Runs(Record):
    runs: list[RunRecord]


class RestoreQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dry_run: bool = Field(default=False, alias="dryRun", description="Lists what would come back, and writes nothing.")


class RestoreReply(Record):
    status: Status | Literal["restored"] = "restored"
    restored_assets: list[str]
    merged_assets: list[str]
    failed_assets: list[str] = Field(default_factory=list)
    warnings: list[SyncWarning]
    run_id: str


class PlanReply(Record):
    """Of a load, a carry or a purge."""

    status: Status | Literal["applied"]
    code: str | None = None
    message: str | None = None
    created_assets: list[str]
    updated_assets: list[str]
    deleted_assets: list[str]
    definitions: list[str]
    failed_assets: list[str]
    warnings: list[SyncWarning]
    run_id: str


class RunDetails(RunRecord):
    reply: Reply | RestoreReply | PlanReply | None = None


class Changes(Record):
    changes: list[ChangeRecord]
    total: int


class FormatQuery(BaseModel):
    format: Format = "json"


class ReportReply(Record):
    """A report may have more tables, such as `missesByHost`."""

    status: Literal["reported", "partial"]
    summary: str
    complete: bool
    rows: list[dict[str, Any]]
    gaps: list[dict[str, str | None]]
    notes: list[str]
    unread_databases: list[str]


class Health(Record):
    status: Literal["ok"] = "ok"


def read_query(model: type[Q], arguments: "MultiDict[str, str]") -> Q:
    try:
        return model.model_validate(arguments.to_dict())
    except ValidationError as error:
        raise invalid_query(error) from None


class AnyJson(RootModel[Any]):
    """In the format of OpenLineage's or Spline's own specification."""


class SplinePlanId(RootModel[str]):
    pass


class Accepted(BaseModel):
    accepted: int
    """The number of events."""


class JobProblem(BaseModel):
    asset: str
    unlinked: list[str]
    """The datasets and columns that the catalog lacks."""
    refusal: str | None
    """Why the catalog refused the process."""


class Jobs(BaseModel):
    waiting: int
    """The events and the processes that the catalog does not have yet."""
    processes: int
    message: str | None
    """Why the last attempt to write failed."""
    problems: list[JobProblem]
