"""One run of `adopt`: what it is asked to do, and what it works with."""

import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass

from bridge.catalog.entities import Entities, open_catalog
from bridge.catalog.writer.writer import Writer
from bridge.config.settings import Settings
from bridge.model.asset import Asset
from bridge.model.entity import Entity
from bridge.model.errors import BridgeError, Halted
from bridge.model.outcome import Outcome
from bridge.model.request import ALL, parse_request
from bridge.operations.adoption.report import Report
from bridge.operations.run import new_run_id
from bridge.planning.change import Differ
from bridge.planning.existing import Vocabulary
from bridge.planning.plan import plan_changes
from bridge.state.archive import Archive, RunArchive
from bridge.state.journal import Journal
from bridge.state.locks import hold_databases

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    apply: bool = False
    retire: bool = False
    force_deletion: bool = False
    databases: tuple[str, ...] = ()
    prefix: str | None = None
    """This and `collection` choose among the old assets."""
    collection: str | None = None
    caller: str = "unknown"


class Adoption:
    def __init__(
        self, settings: Settings, options: Options, entities: Entities, stop: threading.Event, report: Report
    ) -> None:
        self.settings, self.options, self.entities, self.stop, self.report = settings, options, entities, stop, report
        self.request = parse_request({"databases": list(options.databases) or [ALL]})
        self.journal = Journal(settings.state_dir, settings.prefix)
        self.archive = Archive(settings.state_dir, settings.prefix)
        self.differ = Differ(settings.prefix, Vocabulary(entities.http.capabilities))
        self.writer = Writer(entities, settings.catalog.batch_size, RunArchive(self.archive, report.run_id))

    def write(self, pairs: Iterable[tuple[Asset, Entity]]) -> Outcome:
        """Plans and applies what makes each entity match its asset."""
        self.writer.apply(plan_changes(self.differ, pairs), outcome := Outcome())
        return outcome

    def require_deletion_allowed(self) -> None:
        if not self.settings.deletion.allowed:
            message = "This deletes assets, which deletion.allowed=false forbids. Allow it first."
            raise Halted("deletion_forbidden", message)


def run_adoption(
    work: Callable[[Adoption], None], settings: Settings, options: Options, stop: threading.Event
) -> Report:
    """Whatever goes wrong is in the report."""
    report = Report(new_run_id(), options.apply)
    # Links reach into other databases, so an adoption locks them all.
    lock = hold_databases(settings.state_dir, settings.prefix, None) if options.apply else nullcontext()
    try:
        with lock, open_catalog(settings.catalog, settings.prefix, stop) as entities:
            work(Adoption(settings, options, entities, stop, report))
    except BridgeError as error:
        report.error = error
    if options.apply:
        for name in report.deleted:
            log.info("Deleted %s", name)
        log.info("Adoption %s (run %s)", report.status, report.run_id)
    return report
