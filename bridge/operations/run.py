"""One run of an operation, and how far it has got."""

import secrets
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from bridge.catalog.entities import Entities
from bridge.catalog.types import TypePlan
from bridge.config.settings import Settings
from bridge.model.estate import Estate
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.model.request import SyncRequest
from bridge.planning.sync import SyncPlan
from bridge.runtime.log import RUN_ID

SCHEDULE = "schedule:"
"""The caller of a scheduled run starts with this."""


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


@dataclass(kw_only=True)
class RunControl:
    """What a front needs to follow any run, and to stop it."""

    caller: str = "unknown"
    stop: threading.Event = field(default_factory=threading.Event)
    progress: Callable[[int, int], None] | None = None
    """Is told the number of assets written so far, and the number planned."""
    id: str = field(default_factory=new_run_id)
    started: datetime = field(default_factory=partial(datetime.now, UTC))
    cancelled_by: str | None = None
    catalog_silence: Callable[[], float] = lambda: 0.0
    """Gives the seconds for which the run has been waiting for a usable answer from the catalog."""
    recorded: threading.Event = field(default_factory=threading.Event)
    """Is set once the history has the run, or has failed to take it."""

    @contextmanager
    def in_log(self) -> Iterator[None]:
        """Each log line has the run's id meanwhile."""
        context = RUN_ID.set(self.id)
        try:
            yield
        finally:
            RUN_ID.reset(context)


@dataclass
class Run(RunControl):
    """A sync."""

    settings: Settings
    request: SyncRequest
    entities: Entities | None = None
    """A caller that holds the databases already gives its own connection to the catalog."""
    estate: Estate | None = None
    """If the caller gives an estate, Denodo is not read."""
    placements: Mapping[AssetId, str] = field(default_factory=dict)
    """By folded id, the collections that the caller wants for new assets."""
    person_id: str | None = None
    """The caller's lasting id, if that is a person who has signed in."""
    approver_id: str | None = None
    first_approver: str | None = None
    """These two are set if a deletion needs two people. The history's record has them too."""
    denodo_failed: bool = False
    """Whether reading Denodo failed as a whole, which leaves every requested database unread."""
    unchanged_databases: Sequence[str] = ()
    """If a quick sync found nothing new: the databases that it compared."""
    work_digest: str | None = None
    """Of what a quick sync found to be new."""
    is_replay: bool = False
    """Whether a quick sync gave its last reply again, because the same work had just come to nothing."""
    repeats: str | None = None
    """The earlier run whose outcome this quick sync only repeats."""
    types: TypePlan | None = None
    plan: SyncPlan | None = None
    outcome: Outcome = field(default_factory=Outcome)
