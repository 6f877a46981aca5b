"""One run of `adopt`: what it is asked, and what it works with."""

import logging
import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

from bridge.catalog.entities import Entities
from bridge.catalog.http import Http
from bridge.catalog.relationships import Relationships
from bridge.config.settings import Settings
from bridge.model.errors import BridgeError, Halted
from bridge.model.request import ALL, SyncRequest, parse_request
from bridge.operations.adoption.report import Report
from bridge.operations.run import new_run_id
from bridge.state.archive import Archive
from bridge.state.journal import Journal
from bridge.state.locks import hold_databases
from metamodel import Metamodel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    apply: bool = False
    retire: bool = False
    force_deletion: bool = False
    databases: tuple[str, ...] = ()
    prefix: str | None = None
    """That of the old assets, as is `collection`."""
    collection: str | None = None
    caller: str = "unknown"


class Job:
    def __init__(self, settings: Settings, options: Options, http: Http, stop: threading.Event, report: Report) -> None:
        self.settings, self.options, self.stop, self.report = settings, options, stop, report
        self.request: SyncRequest = parse_request({"databases": list(options.databases) or [ALL]})
        self.entities = Entities(http, Metamodel(settings.catalog.type_prefix), settings.prefix)
        self.relationships = Relationships(http)
        self.journal = Journal(settings.state_dir, settings.prefix)
        self.archive = Archive(settings.state_dir, settings.prefix)

    def require_deletion_allowed(self) -> None:
        if not self.settings.deletion.allowed:
            raise Halted(
                "deletion_forbidden", "This deletes assets, which deletion.allowed=false forbids. Allow it first."
            )


def run_job(work: Callable[[Job], None], settings: Settings, options: Options, stop: threading.Event) -> Report:
    """Whatever goes wrong is in the report."""
    report = Report(new_run_id(), options.apply)
    # Links reach into other databases, so it holds them all.
    lock = hold_databases(settings.state_dir, settings.prefix, parse_request({"databases": [ALL]}))
    try:
        with lock if options.apply else nullcontext(), Http(settings.catalog, stop) as http:
            work(Job(settings, options, http, stop, report))
    except BridgeError as error:
        report.error = error
    if options.apply:
        for name in report.deleted:
            log.info("Deleted %s", name)
        log.info("Adoption %s (run %s)", report.status, report.run_id)
    return report
