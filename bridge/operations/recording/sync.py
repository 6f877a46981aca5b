"""Records a sync: its plan while it is written, and at its end what came of it."""

import threading
from collections import Counter
from datetime import timedelta

from bridge.model.estate import Database, fold, or_none
from bridge.model.names import SERVER
from bridge.model.redaction import redact_uris
from bridge.model.request import ALL
from bridge.operations.observers import Observer
from bridge.operations.recording.changes import applied, new_changes
from bridge.operations.recording.entry import Entry, timestamp
from bridge.operations.run import Run
from bridge.outputs.reply import DATABASES_UNREAD, Reply
from bridge.planning.sync import SyncPlan
from bridge.state.archive import Archive
from bridge.state.history import History
from bridge.state.records import DatabaseState, ViewRecord
from metamodel import Kind


class Recording(Observer):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._history = History(run.settings.state_dir, run.settings.prefix)
        self._entry = Entry(self._history, run, "plan" if run.request.dry_run else "sync", run.request.as_sent())
        self._adding: threading.Thread | None = None

    def on_step(self, name: str) -> None:
        self._entry.step(name)

    def on_plan(self, plan: SyncPlan, obstacle: str | None) -> None:
        """A thread stores the plan while the writes go on, as those mostly wait."""
        self._entry.record.emptied_databases = list(plan.emptied)
        self._entry.record.obstacle = obstacle

        def add() -> None:
            changes = new_changes(plan)
            self._entry.attempt(lambda: self._history.add_changes(self.run.id, changes))
            _ = plan.id  # The reply needs it too.

        self._adding = threading.Thread(target=add)
        self._adding.start()

    def on_writing(self, plan: SyncPlan) -> None:
        """If the process dies from here on, its databases show as interrupted, with the plan on record."""
        self._entry.step("writing")
        if plan.deletions and self._adding:
            self._adding.join()
        self._entry.attempt(lambda: self._flag_databases(plan))

    def on_progress(self, done: int, planned: int) -> None:
        """Keeps the counts on record as they grow, for a run that dies. The archive has its deletions."""
        outcome = self.run.outcome
        self._entry.record.counts = {
            "created": len(outcome.created) - (SERVER in outcome.created),
            "updated": len(outcome.updated) - (SERVER in outcome.updated),
        }
        self._entry.advance(done, planned)

    def _flag_databases(self, plan: SyncPlan) -> None:
        known = {fold(state.name): state for state in self._history.databases()}
        names = {change.asset.id.database for change in plan.changes}
        names |= {entity.id.database for entity in plan.deletions} | {entity.id.database for entity, _ in plan.moved}
        for name in names - {""}:
            state = known.get(fold(name)) or _new_state(name)
            state.last_run, state.last_status = self.run.id, "running"
            self._history.save_database(state, None)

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
        record.status, record.code, record.message = reply.status, reply.code, reply.message
        costs = {"requests": run.outcome.requests, "throttled": run.outcome.throttled}
        record.counts = reply.totals | {"obsolete": len(reply.obsolete_assets), "warnings": len(reply.warnings)} | costs
        totals = dict(costs)
        if record.kind == "sync":
            totals[f"runs/{reply.status}"] = 1
            totals |= {f"changes/{action}": reply.totals[action] for action in ("created", "updated", "deleted")}
            self._entry.attempt(lambda: self._note_databases(reply))
            self._entry.attempt(self._forget_the_old)
        reply.warnings += self._entry.warnings
        self._entry.end(reply.to_json(), totals)
        reply.warnings += [warning for warning in self._entry.warnings if warning not in reply.warnings]

    def _requested_databases(self) -> list[str]:
        """As far as they can be told without Denodo."""
        request = self.run.request
        names = {fold(name): name for name in request.databases if name != ALL}
        self._entry.attempt(lambda: names.update({fold(state.name): state.name for state in self._history.databases()}))
        return sorted(filter(request.asks_for, names.values()))

    def _note_databases(self, reply: Reply) -> None:
        run = self.run
        if reply.status in ("busy", "rejected") and self._entry.record.progress.step != "writing":
            return
        has_finished = reply.status == "synced" or reply.code == DATABASES_UNREAD
        read = {fold(database.name): database for database in (run.estate.databases if run.estate else ())}
        for name in reply.held_databases:
            read.pop(fold(name), None)
        unread = {fold(name): name for name in reply.unread_databases}
        # A name that only the request gave may be a slip, and gets no entry.
        new = {key: database.name for key, database in read.items()} | (unread if run.plan else {})
        states = {key: _new_state(name) for key, name in new.items()}
        states |= {fold(state.name): state for state in self._history.databases()}
        deleted = {entity.guid for entity in run.outcome.deleted}
        obsolete = Counter(
            fold(entity.id.database) for entity in (run.plan.obsolete if run.plan else ()) if entity.guid not in deleted
        )
        for key, state in states.items():
            database = read.get(key)
            is_involved = database or key in unread or obsolete[key] or state.last_run == run.id
            # A database that a finished run did not touch is filtered out, and its last success is ageing.
            if not (is_involved or (run.request.asks_for(key) and not has_finished)):
                continue
            state.last_run, state.last_status = run.id, reply.status
            if has_finished:
                state.last_status = "unread" if key in unread else "synced"
            if run.plan or run.denodo_failed:
                state.unread = key in unread
            if run.plan:
                state.obsolete = obsolete[key]
            views = None
            if database and key not in unread:
                state.name, state.views = database.name, len(database.views)
                if has_finished and run.estate and not run.estate.is_closed(database):
                    state.last_success, views = timestamp(), _view_records(database)
            self._history.save_database(state, views)
        for entity in run.outcome.deleted:
            if entity.id.kind is Kind.DATABASE:
                self._history.forget_database(entity.id.database)

    def _forget_the_old(self) -> None:
        settings, now = self.run.settings, self.run.started
        if settings.history_days:
            self._history.forget_before(timestamp(now - timedelta(days=settings.history_days)))
        if settings.archive_days:
            Archive(settings.state_dir, settings.prefix).forget_before(
                (now - timedelta(days=settings.archive_days)).date()
            )


def _new_state(name: str) -> DatabaseState:
    return DatabaseState(name=name, last_run="", last_status="", last_success=None, views=None, obsolete=0)


def _view_records(database: Database) -> list[ViewRecord]:
    return [
        ViewRecord(
            database=database.name,
            name=view.name,
            kind=view.kind,
            folder=or_none(view.folder),
            description=(text := or_none(view.description)) and redact_uris(text)[:500],
        )
        for view in database.views
    ]
