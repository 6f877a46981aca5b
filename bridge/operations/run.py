"""One run of an operation, and how far it has got."""

import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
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
    denodo_failed: bool = False
    """Whether reading Denodo failed as a whole, which leaves every requested database unread."""
    types: TypePlan | None = None
    plan: SyncPlan | None = None
    outcome: Outcome = field(default_factory=Outcome)
