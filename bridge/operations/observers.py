"""Observers hear of a sync's plan, progress and outcome. A new output is one more observer."""

import logging
from collections import Counter

from bridge.model.errors import BridgeError, SyncWarning
from bridge.model.estate import Estate
from bridge.operations.run import Run
from bridge.outputs.reply import Reply
from bridge.planning.sync import SyncPlan

log = logging.getLogger(__name__)

_MOST_LOGGED_PER_CODE = 3


class Observer:
    """The methods are called in this order. None may raise, because an output must not fail a sync."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def on_step(self, name: str) -> None:
        """The sync starts `reading`, or `planning`."""

    def on_plan(self, plan: SyncPlan, obstacle: str | None) -> None:
        """For a plan that needs approval, `obstacle` is the next guard that would block it."""

    def on_writing(self, plan: SyncPlan) -> None:
        """The guards have let the plan pass."""

    def on_progress(self, done: int, planned: int) -> None:
        """So many assets have been written."""

    def on_written(self, estate: Estate) -> None:
        """The whole plan has been applied."""

    def on_end(self, reply: Reply) -> None:
        """This is called however the sync has ended."""


class OpenLineageExport(Observer):
    def on_written(self, estate: Estate) -> None:
        settings = self.run.settings
        if estate.has_skipped_views or not (settings.openlineage.file or settings.openlineage.receiver):
            return
        # Imported here because it is slow to load, and most syncs do without it.
        from bridge.outputs.openlineage.delivery import deliver
        from bridge.outputs.openlineage.events import events_of
        from bridge.outputs.openlineage.merging import Reading

        reading = Reading(estate, settings.prefix, self.run.request, settings.rules.filters, settings.linking)
        try:
            deliver(events_of(estate, settings.prefix, settings.linking), settings.openlineage, reading, self.run.stop)
        except BridgeError as error:
            self.run.outcome.warnings.append(SyncWarning("openlineage_failed", None, error.message))


class OutcomeLog(Observer):
    def on_end(self, reply: Reply) -> None:
        counts: Counter[str] = Counter()
        for warning in reply.warnings if not self.run.is_replay else ():
            counts[warning.code] += 1
            if counts[warning.code] <= _MOST_LOGGED_PER_CODE:
                log.warning("%s%s", f"{warning.asset}: " if warning.asset else "", warning.message)
        for code, number in counts.items():
            if (rest := number - _MOST_LOGGED_PER_CODE) > 0:
                log.warning("And %d more %s warnings, which the reply and the history list", rest, code)
        for name in reply.deleted_assets:
            log.info("Deleted %s", name)
        level = logging.WARNING if reply.code else logging.INFO
        if reply.status in ("failed", "partial"):
            level = logging.ERROR
        log.log(level, "Sync %s: %s (run %s)", reply.status, reply.message or reply.summary, reply.run_id)
