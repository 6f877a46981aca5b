"""Records a sync: its plan while it is written, and at its end what came of it."""

import threading
from datetime import timedelta

from bridge.catalog.writer.held_back import ASSETS_REJECTED
from bridge.model.estate import fold
from bridge.model.names import SERVER
from bridge.model.request import ALL
from bridge.operations.observers import Observer
from bridge.operations.recording.approved import what_changed
from bridge.operations.recording.changes import applied, new_changes
from bridge.operations.recording.databases import DatabaseStates
from bridge.operations.recording.entry import Entry, timestamp
from bridge.operations.run import Run
from bridge.outputs.reply import DATABASES_UNREAD, Reply
from bridge.planning.guards import PLAN_CHANGED
from bridge.planning.sync import SyncPlan
from bridge.state.archive import Archive
from bridge.state.history import History


class Recording(Observer):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._history = History(run.settings.state_dir, run.settings.prefix)
        self._entry = Entry(self._history, run, "plan" if run.request.dry_run else "sync", run.request.as_sent())
        self._states = DatabaseStates(self._history, run)
        self._adding: threading.Thread | None = None

    def on_step(self, name: str) -> None:
        self._entry.step(name)

    def on_plan(self, plan: SyncPlan, obstacle: str | None) -> None:
        """A thread stores the plan while the writes go on, as those mostly wait."""
        self._entry.record.emptied_databases = list(plan.emptied)
        self._entry.record.obstacle = obstacle
        self._entry.record.approver_id = self.run.approver_id
        self._entry.record.first_approver = self.run.first_approver

        def add() -> None:
            changes = new_changes(plan, self.run.estate)
            self._entry.attempt(lambda: self._history.add_changes(self.run.id, changes))
            _ = plan.id  # The reply needs it too.

        self._adding = threading.Thread(target=add)
        self._adding.start()

    def on_writing(self, plan: SyncPlan) -> None:
        """If the process dies from here on, its databases show as interrupted, with the plan on record."""
        self._entry.step("writing")
        if plan.deletions and self._adding:
            self._adding.join()
        if not self.run.request.source:
            self._entry.attempt(lambda: self._states.flag(plan))

    def on_progress(self, done: int, planned: int) -> None:
        """Keeps the counts on record as they grow, for a run that dies. The archive has its deletions."""
        outcome = self.run.outcome
        self._entry.record.counts = {
            "created": len(outcome.created) - (SERVER in outcome.created),
            "updated": len(outcome.updated) - (SERVER in outcome.updated),
        }
        self._entry.advance(done, planned)

    def on_end(self, reply: Reply) -> None:
        run, record = self.run, self._entry.record
        if run.denodo_failed:
            reply.unread_databases = self._requested_databases()
        record.unread_databases = reply.unread_databases
        if self._adding and run.plan:
            self._adding.join()
            flags = list(applied(run.plan, run.outcome))
            usual = 2 * sum(flags) > len(flags)
            exceptions = (number for number, flag in enumerate(flags) if flag != usual)
            self._entry.attempt(lambda: self._history.mark_applied(run.id, usual, exceptions))
        if reply.code == PLAN_CHANGED:
            self._entry.attempt(lambda: self._say_what_changed(reply))
        record.status, record.code, record.message = reply.status, reply.code, reply.message
        record.plan_id = reply.plan_id
        costs = {"requests": run.outcome.requests, "throttled": run.outcome.throttled}
        record.counts = reply.totals | {"obsolete": len(reply.obsolete_assets), "warnings": len(reply.warnings)} | costs
        totals = dict(costs)
        if record.kind == "sync":
            totals[f"runs/{reply.status}"] = 1
            totals |= {f"changes/{action}": reply.totals[action] for action in ("created", "updated", "deleted")}
            self._entry.attempt(lambda: self._states.note(reply, has_written=record.progress.step == "writing"))
            self._entry.attempt(lambda: self._note_repeat(reply))
            self._entry.attempt(self._forget_the_old)
        reply.warnings += self._entry.warnings
        self._entry.end(reply.to_json(), totals)
        reply.warnings += [warning for warning in self._entry.warnings if warning not in reply.warnings]

    def _say_what_changed(self, reply: Reply) -> None:
        run = self.run
        refusal, _, advice = (reply.message or "").partition(". ")
        sentences = what_changed(self._history, run.id, run.request.plan_id or "", run.settings.prefix)
        reply.message = " ".join((f"{refusal}.", *sentences, advice))

    def _requested_databases(self) -> list[str]:
        """As far as they can be told without Denodo."""
        request = self.run.request
        names = {fold(name): name for name in request.databases if name != ALL}
        self._entry.attempt(lambda: names.update({fold(state.name): state.name for state in self._history.databases()}))
        return sorted(filter(request.asks_for, names.values()))

    def _note_repeat(self, reply: Reply) -> None:
        """Of a row of quick syncs with one outcome and no write, the history keeps the first and the last."""
        run, record, outcome = self.run, self._entry.record, self.run.outcome
        if not run.request.quick or outcome.total or outcome.caches_written or outcome.in_doubt:
            return
        # Any other failure may well be over by the next run.
        if reply.status in ("synced", "halted") or reply.code in (DATABASES_UNREAD, ASSETS_REJECTED):
            record.work_digest = run.work_digest
        last = self._history.last_like(run.id, run.caller, record.request, is_busy=reply.status == "busy")
        if last is None or run.approver_id or (last.status, last.code) != (reply.status, reply.code):
            return
        earlier = self._history.reply(last.id)
        if earlier and _outcome(Reply.model_validate_json(earlier)) == _outcome(reply):
            record.repeats = run.repeats = last.repeats or last.id
            if last.repeats:
                self._history.forget_repeat(last)

    def _forget_the_old(self) -> None:
        settings, now = self.run.settings, self.run.started
        if settings.history_days:
            self._history.forget_before(timestamp(now - timedelta(days=settings.history_days)))
        if settings.archive_days:
            Archive(settings.state_dir, settings.prefix).forget_before(
                (now - timedelta(days=settings.archive_days)).date()
            )


def _outcome(reply: Reply) -> tuple[object, ...]:
    plan_id = reply.plan_id if reply.status == "halted" else None
    return plan_id, reply.unread_databases, reply.held_databases, reply.failed_assets
