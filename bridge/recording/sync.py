"""Records a sync: its plan while it is written, and at its end what came of it."""

import threading
from collections import Counter
from datetime import timedelta

from bridge.estate import fold
from bridge.plan.plan import Plan
from bridge.recording.changes import applied, new_changes
from bridge.recording.entry import Entry, timestamp
from bridge.redaction import redact_uris
from bridge.report import Reply
from bridge.run import Run
from bridge.runs.archive import Archive
from bridge.runs.history import History
from bridge.runs.records import DatabaseState, RunRecord, ViewRecord
from metamodel import Kind, Metamodel


class Recording(Entry):
    def __init__(self, run: Run) -> None:
        record = RunRecord(
            id=run.id,
            kind="plan" if run.request.dry_run else "sync",
            status="running",
            caller=run.caller,
            ticket=run.request.ticket,
            request=run.request.as_sent(),
            started=timestamp(run.started),
        )
        super().__init__(History(run.settings.state_dir, run.settings.prefix), record)
        self._run = run
        self._adding: threading.Thread | None = None
        run.recorded.set()

    def add_plan(self, plan: Plan) -> None:
        """Beside the writes, which mostly wait."""

        def add() -> None:
            changes = new_changes(plan, Metamodel(self._run.settings.catalog.type_prefix))
            self.attempt(lambda: self.history.add_changes(self._run.id, changes))
            _ = plan.id  # The reply needs it too.

        self._adding = threading.Thread(target=add)
        self._adding.start()

    def finish(self, reply: Reply) -> None:
        run, record = self._run, self.record
        if self._adding and run.plan:
            self._adding.join()
            flags = list(applied(run.plan, run.outcome))
            usual = 2 * sum(flags) > len(flags)
            exceptions = (number for number, flag in enumerate(flags) if flag != usual)
            self.attempt(lambda: self.history.mark_applied(run.id, usual, exceptions))
        record.status, record.code, record.message = reply.status, reply.code, reply.message
        costs = {"requests": run.outcome.requests, "throttled": run.outcome.throttled}
        record.counts = reply.totals | {"obsolete": len(reply.obsolete_assets), "warnings": len(reply.warnings)} | costs
        totals = dict(costs)
        if record.kind == "sync":
            totals[f"runs/{reply.status}"] = 1
            totals |= {f"changes/{action}": reply.totals[action] for action in ("created", "updated", "deleted")}
            self.attempt(lambda: self._note_databases(reply))
            self.attempt(self._forget_the_old)
        reply.warnings += self.warnings
        self.end(reply.to_json(), totals)
        reply.warnings += [one for one in self.warnings if one not in reply.warnings]

    def _note_databases(self, reply: Reply) -> None:
        if reply.status in ("busy", "rejected"):
            return
        run, synced = self._run, reply.status == "synced"
        known = {fold(one.name): one for one in self.history.databases()}
        read = {fold(one.name): one for one in (run.estate.databases if run.estate else ())}
        deleted = {entity.guid for entity in run.outcome.deleted}
        obsolete = Counter(
            fold(one.id.database) for one in (run.plan.obsolete if run.plan else ()) if one.guid not in deleted
        )
        for key, database in (known | read).items():
            old, found = known.get(key), read.get(key)
            # One that a good run did not read is hidden or filtered out, and its last success is ageing.
            if found or obsolete[key] or (run.request.asks_for(key) and not synced):
                state = DatabaseState(
                    name=database.name,
                    last_run=run.id,
                    last_status=reply.status,
                    last_success=timestamp() if synced and found else old.last_success if old else None,
                    views=len(found.views) if found else old.views if old else None,
                    obsolete=obsolete[key] if run.plan else old.obsolete if old else 0,
                )
                views = (
                    ViewRecord(
                        database=state.name,
                        name=one.name,
                        kind=one.kind,
                        folder=one.folder,
                        description=one.description and redact_uris(one.description)[:500],
                    )
                    for one in (found.views if found else ())
                )
                self.history.save_database(state, views if synced and found else None)
        for entity in run.outcome.deleted:
            if entity.id.kind is Kind.DATABASE:
                self.history.forget_database(entity.id.database)

    def _forget_the_old(self) -> None:
        settings, now = self._run.settings, self._run.started
        if settings.history_days:
            self.history.forget_before(timestamp(now - timedelta(days=settings.history_days)))
        if settings.archive_days:
            Archive(settings.state_dir, settings.prefix).forget_before(
                (now - timedelta(days=settings.archive_days)).date()
            )
