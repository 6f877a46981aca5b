"""One run of `adopt`: what it is asked to do, and what it works with."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

from bridge.config.settings import Settings
from bridge.model.errors import BridgeError, Halted
from bridge.model.request import ALL, parse_request
from bridge.operations.adoption.report import Report
from bridge.operations.run import RunControl
from bridge.operations.workspace import Workspace, open_workspace
from bridge.state.journal import Journal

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
        self, settings: Settings, options: Options, workspace: Workspace, stop: threading.Event, report: Report
    ) -> None:
        self.settings, self.options, self.workspace, self.stop, self.report = settings, options, workspace, stop, report
        self.entities = workspace.entities
        self.request = parse_request({"databases": list(options.databases) or [ALL]})
        self.journal = Journal(settings.state_dir, settings.prefix)

    def require_deletion_allowed(self) -> None:
        if self.settings.deletion.needs_second_person:
            message = "This deletes assets, which needs two people. To go ahead, add -Ddeletion.second-person=false."
            raise Halted("deletion_forbidden", message)
        if not self.settings.deletion.allowed:
            message = "This deletes assets, which deletion.allowed=false forbids. Allow it first."
            raise Halted("deletion_forbidden", message)


def run_adoption(
    work: Callable[[Adoption], None], settings: Settings, options: Options, stop: threading.Event
) -> Report:
    """Whatever goes wrong is in the report."""
    run = RunControl(stop=stop)
    report = Report(run.id, options.apply)
    try:
        with (
            open_workspace(settings.catalog, settings.prefix, settings.state_dir, run) as workspace,
            workspace.lock(None, unless=not options.apply),  # Links reach into other databases.
        ):
            work(Adoption(settings, options, workspace, stop, report))
    except BridgeError as error:
        report.error = error
    if options.apply:
        for name in report.deleted:
            log.info("Deleted %s", name)
        log.info("Adoption %s (run %s)", report.status, report.run_id)
    return report
