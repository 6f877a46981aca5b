"""The service's thread that writes jobs' lineage, and keeps trying while the catalog is down."""

import logging
import threading
import time

from bridge.config.settings import Settings
from bridge.model.errors import Busy
from bridge.operations.catalog_run import CatalogRun, record_afterwards
from bridge.operations.failures import explain
from bridge.operations.jobs.intake import Intake
from bridge.operations.jobs.merging import merge_queue
from bridge.operations.jobs.writing import write_steps
from bridge.outputs.plan_report import PlanReport
from bridge.state.history import History
from bridge.state.jobs import JobStore

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 2
"""Events gather for so long, so that a short run's start and end are written together."""
_MAX_RETRY_SECONDS = 60
_STEPS_AT_ONCE = 1000


class JobWorker:
    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        self.settings, self._stop = settings, stop
        self.store = JobStore(settings.state_dir, settings.prefix)
        self.intake = Intake(self.store, settings.jobs.max_queue)
        self.problem: str | None = None
        """Why the last attempt to write failed."""
        self._failures, self._next_attempt = 0, 0.0
        self._assets_created: int | None = None

    def start(self) -> None:
        # It is no daemon, so that the process waits for the requests in hand.
        threading.Thread(target=self._work, name="jobs", daemon=False).start()

    def _work(self) -> None:
        while not self._stop.wait(_PAUSE_SECONDS):
            self.turn()

    def turn(self) -> None:
        """Never raises. Events are merged even while the catalog is down, so that the queue stays short."""
        if not self.store.file.exists():
            return
        try:
            with self.store.lock(0):
                merge_queue(self.store, time.time())
                self.intake.count_backlog()
                if time.monotonic() >= self._next_attempt:
                    self._notice_new_assets()
                    self._write_due()
                    self.intake.count_backlog()
                    self.problem, self._failures = None, 0
        except Busy:
            return  # A command is at work on the same store.
        except Exception as error:
            self._failures += 1
            self._next_attempt = time.monotonic() + min(2**self._failures, _MAX_RETRY_SECONDS)
            earlier, self.problem = self.problem, explain(error, self._stop).message
            if self.problem != earlier and not self._stop.is_set():
                log.warning("Jobs' lineage is kept until it can be written: %s", self.problem)

    def _notice_new_assets(self) -> None:
        """After a start, or after a sync or a scan in any process has created assets, every process is compared."""
        created = History(self.settings.state_dir, self.settings.prefix).totals().get("changes/created", 0)
        if created != self._assets_created:
            self.store.make_all_due(time.time())
            self._assets_created = created

    def _write_due(self) -> None:
        if not (steps := self.store.due_steps(time.time(), _STEPS_AT_ONCE)):
            return
        run = CatalogRun.of(self.settings, dry_run=False, caller="jobs", stop=self._stop)
        report = PlanReport(run.id)
        changes_lineage = write_steps(run, self.settings, self.store, steps, report)
        # The history would be flooded if it had every run of every job.
        if changes_lineage and (report.created or report.updated or any(not each.refusal for each in steps)):
            record_afterwards(run, "jobs", report)
            for warning in report.warnings[:20]:
                log.warning("%s: %s", warning.asset or "Jobs", warning.message)
