"""Records how each database's last sync ended, for the console and the metrics."""

from collections import Counter
from functools import cached_property

from bridge.model.errors import STOPPED
from bridge.model.estate import Database, fold
from bridge.operations.recording.entry import timestamp
from bridge.operations.run import Run
from bridge.outputs.reply import DATABASES_UNREAD, Reply
from bridge.planning.guards import PLAN_CHANGED
from bridge.planning.sync import SyncPlan
from bridge.state.history import History
from bridge.state.records import DatabaseState
from metamodel import Kind


class DatabaseStates:
    def __init__(self, history: History, run: Run) -> None:
        self._history, self._run = history, run

    @cached_property
    def _troubled(self) -> dict[str, DatabaseState]:
        """For a quick sync: the databases whose last sync was an ordinary one that did not succeed.

        A quick sync sees less, so its success must not hide that.
        """
        states = self._history.databases() if self._run.request.quick else ()
        last_runs = ((state, self._history.run(state.last_run)) for state in states if state.last_status != "synced")
        return {fold(state.name): state for state, run in last_runs if run and not run.request.get("quick")}

    def flag(self, plan: SyncPlan) -> None:
        """If the process dies from here on, these databases show as interrupted."""
        known = {fold(state.name): state for state in self._history.databases()}
        names = {change.asset.id.database for change in plan.changes}
        names |= {entity.id.database for entity in plan.deletions} | {entity.id.database for entity, _ in plan.moved}
        for name in (name for name in names - {""} if fold(name) not in self._troubled):
            state = known.get(fold(name)) or _new_state(name)
            state.last_run, state.last_status = self._run.id, "running"
            self._history.save_database(state)

    def note(self, reply: Reply, *, has_written: bool) -> None:
        run = self._run
        if run.unchanged_databases or run.is_replay:
            self._note_unchanged()
        elif not run.request.source and (has_written or not self._says_nothing_of_databases(reply)):
            self._note_outcome(reply)

    def _says_nothing_of_databases(self, reply: Reply) -> bool:
        is_cancelled = reply.code == STOPPED and self._run.cancelled_by
        return bool(reply.status in ("busy", "rejected") or reply.code == PLAN_CHANGED or is_cancelled)

    def _note_unchanged(self) -> None:
        unchanged = set(map(fold, self._run.unchanged_databases)) - self._troubled.keys()
        for state in self._history.databases():
            if fold(state.name) in unchanged:
                state.last_run, state.last_status, state.unread = self._run.id, "synced", False
                state.last_success = state.last_success and timestamp()
                self._history.save_database(state)

    def _note_outcome(self, reply: Reply) -> None:
        run = self._run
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
        retained = Counter(fold(entity.id.database) for entity in (run.plan.retained if run.plan else ()))
        for key, state in states.items():
            database = read.get(key)
            is_narrow = bool(database and database.skipped)
            is_involved = database or key in unread or obsolete[key] or state.last_run == run.id
            # A database that a finished run did not touch is filtered out, and its last success is ageing.
            if not (is_involved or (run.request.asks_for(key) and not has_finished)):
                continue
            stays_troubled = key in self._troubled and (is_narrow or obsolete[key] or not has_finished)
            if not stays_troubled:
                state.last_run = run.id
                state.last_status = reply.status if not has_finished else "unread" if key in unread else "synced"
            if run.plan or run.denodo_failed:
                state.unread = key in unread
            if run.plan and not is_narrow:
                state.obsolete, state.retained, state.retained_in = obsolete[key], retained[key], run.id
            if database and key not in unread:
                state.name, state.views = database.name, self._count_views(database, state)
                if has_finished and run.estate and not run.estate.is_closed(database):
                    state.last_success = state.last_success if stays_troubled else timestamp()
            self._history.save_database(state)
        for entity in run.outcome.deleted:
            if entity.id.kind is Kind.DATABASE:
                self._history.forget_database(entity.id.database)
        for old_name in run.plan.renamed_databases if run.plan and has_finished else ():
            self._history.forget_database(old_name)

    def _count_views(self, database: Database, state: DatabaseState) -> int:
        if not database.skipped:
            return len(database.views)
        created = (asset_id for asset_id in self._run.outcome.created if asset_id.kind is Kind.VIEW)
        return (state.views or 0) + sum(view.database == database.name for view in created)


def _new_state(name: str) -> DatabaseState:
    return DatabaseState(name=name, last_run="", last_status="", last_success=None, views=None, obsolete=0)
