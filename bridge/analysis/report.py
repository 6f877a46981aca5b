"""What a report is asked, and what it answers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bridge.model.errors import Rejected
from bridge.model.estate import fold
from bridge.model.request import invalid_query

Format = Literal["table", "csv", "json", "markdown"]


class ReportQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    databases: tuple[str, ...] = Field(
        default=(), alias="database", description="Lists only this database's rows. Repeat it for more."
    )

    @classmethod
    def parse(cls, arguments: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(arguments)
        except ValidationError as error:
            raise invalid_query(error) from None

    def shows(self, database: str) -> bool:
        return not self.databases or "*" in self.databases or fold(database) in map(fold, self.databases)


class TagQuery(ReportQuery):
    tag: str | None = Field(default=None, min_length=1, max_length=300, description="A Denodo tag.")
    classification: str | None = Field(
        default=None, min_length=1, max_length=300, description="A classification, or a pattern with *."
    )


class ExposureQuery(TagQuery):
    @model_validator(mode="after")
    def _check_subject(self) -> Self:
        if bool(self.tag) == bool(self.classification):
            raise Rejected("invalid_request", "Name either a tag or a classification to follow.")
        return self


class AccessQuery(TagQuery):
    view: str | None = Field(default=None, min_length=1, max_length=4000, description="Such as sales.customer.")
    column: str | None = Field(default=None, min_length=1, max_length=4000, description="Such as sales.customer.email.")

    @model_validator(mode="after")
    def _check_subject(self) -> Self:
        if sum(map(bool, (self.view or self.column, self.tag, self.classification))) != 1:
            raise Rejected(
                "invalid_request", "Name one thing to report on: a view or column, a tag or a classification."
            )
        return self


class Gap(NamedTuple):
    """A place where something unknown may hide more rows. `asset` is None if that could be anywhere."""

    asset: str | None
    reason: str
    message: str


class Table(NamedTuple):
    headings: tuple[str, ...]
    rows: Sequence[tuple[Any, ...]]

    def to_json(self) -> list[dict[str, Any]]:
        return [dict(zip(self.headings, row, strict=True)) for row in self.rows]


def table_of(row_type: type[Any], rows: Iterable[tuple[Any, ...]]) -> Table:
    """The headings are the named tuple's fields, in camel case."""
    words = (name.split("_") for name in row_type._fields)
    return Table(tuple(first + "".join(map(str.title, rest)) for first, *rest in words), list(rows))


@dataclass(frozen=True)
class Report:
    summary: str
    rows: Table
    gaps: Sequence[Gap] = ()
    notes: Sequence[str] = ()
    """What a reader must know to draw the right conclusion."""
    groups: Mapping[str, Table] = field(default_factory=dict)
    """Tables that sum the rows up, by name."""
    unread_databases: Sequence[str] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "status": "partial" if self.unread_databases else "reported",
            "summary": self.summary,
            "complete": not self.gaps,
            "rows": self.rows.to_json(),
            **{name: table.to_json() for name, table in self.groups.items()},
            "gaps": [gap._asdict() for gap in self.gaps],
            "notes": self.notes,
            "unreadDatabases": self.unread_databases,
        }
