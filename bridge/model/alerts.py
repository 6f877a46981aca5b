"""What a person is told about a sync, and what the bridge remembers so as not to tell it again."""

from typing import Literal, NamedTuple

import msgspec

Event = Literal["raised", "reminder", "ended", "test"]


class StandingProblem(msgspec.Struct, frozen=True):
    """A problem that a person has been told of."""

    code: str
    databases: tuple[str, ...]
    """As the request named them, but folded and sorted."""
    source: str | None
    subjects: frozenset[str]
    """Digests of the assets and databases that it concerns. A further one makes it news again."""
    at_stake: tuple[str, ...]
    since: str
    told_at: float
    quick_sync_can_end_it: bool
    caller: str | None
    """It is set if the cause is in this caller's request, so that another's success shows nothing."""


class Alert(NamedTuple):
    event: Event
    prefix: str
    run_id: str | None
    caller: str
    databases: tuple[str, ...]
    source: str | None
    status: str
    code: str
    message: str
    link: str | None
    since: str | None = None
    at_stake: tuple[str, ...] = ()
    obsolete: int = 0
    unread_databases: tuple[str, ...] = ()
    held_databases: tuple[str, ...] = ()
