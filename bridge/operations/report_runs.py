"""Reports that are made in the background, so that a page can follow or cancel them. They are kept in memory."""

import threading
from dataclasses import dataclass

from bridge.analysis.report import Report, ReportQuery
from bridge.model.errors import BridgeError, Rejected
from bridge.operations.failures import explain
from bridge.operations.run import RunControl
from bridge.operations.service import Service

_MOST_KEPT = 8


@dataclass
class ReportRun(RunControl):
    name: str
    query: ReportQuery
    report: Report | None = None
    error: BridgeError | None = None

    @property
    def is_running(self) -> bool:
        return not (self.report or self.error)

    @property
    def status(self) -> str:
        return self.error.status if self.error else "reported" if self.report else "running"


class ReportRuns:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._runs: dict[str, ReportRun] = {}
        self._lock = threading.Lock()

    def start(self, name: str, query: ReportQuery, caller: str) -> ReportRun:
        run = ReportRun(name, query, caller=caller)
        with self._lock:
            for ended in [other for other in self._runs.values() if not other.is_running][: -_MOST_KEPT + 1]:
                del self._runs[ended.id]
            self._runs[run.id] = run
        threading.Thread(target=self._make, args=(run,), daemon=True).start()
        return run

    def latest(self) -> list[ReportRun]:
        with self._lock:
            return list(reversed(self._runs.values()))

    def find(self, run: str) -> ReportRun:
        if found := self._runs.get(run):
            return found
        raise Rejected("unknown_run", f"The service keeps only its last {_MOST_KEPT} reports. Make this one again.")

    def _make(self, run: ReportRun) -> None:
        try:
            run.report = self._service.report(run.name, run.query, run)
        except Exception as error:
            run.error = explain(error, run.stop)
