"""Tells people of a problem once, reminds them daily while it stands, and tells them of its end."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator

from bridge.config.settings import Settings
from bridge.model.alerts import Alert, Event, StandingProblem
from bridge.model.digests import digest_of
from bridge.model.estate import fold
from bridge.model.text import counted, some_of
from bridge.operations.observers import Observer
from bridge.operations.recording.entry import timestamp
from bridge.operations.run import SCHEDULE
from bridge.outputs.posting import NotDelivered
from bridge.outputs.reply import DATABASES_UNREAD, Reply
from bridge.outputs.webhook import send_alert
from bridge.planning.collections import HELD_BACK
from bridge.planning.sync import SyncPlan
from bridge.planning.warnings import OVERDUE
from bridge.state.alerts import standing_problems

log = logging.getLogger(__name__)

_REMINDER_SECONDS = 24 * 3600
_EARLY_SECONDS = 600
"""A nightly run may start a little sooner than the last one did, and should remind all the same."""
_CAUSED_BY_A_REQUEST = ("collection_differs",)


def console_link(settings: Settings, run_id: str | None = None) -> str | None:
    return settings.public_url and f"{settings.public_url}/console/" + (f"runs/{run_id}" if run_id else "")


class Alerting(Observer):
    def on_end(self, reply: Reply) -> None:
        run = self.run
        if run.settings.webhook and not run.request.dry_run and reply.status != "busy":
            with standing_problems(run.settings.state_dir, run.settings.prefix) as problems:
                code, message = self._problem_in(reply)
                if code:
                    self._tell_of(code, message, reply, problems)
                if reply.status == "synced" or reply.code == DATABASES_UNREAD:
                    self._tell_of_ends(reply, problems)

    def _problem_in(self, reply: Reply) -> tuple[str | None, str]:
        # Nobody would see that a scheduled request is rejected, as when its database was renamed.
        is_unseen_rejection = reply.status == "rejected" and self.run.caller.startswith(SCHEDULE)
        if reply.status in ("halted", "partial", "failed") or is_unseen_rejection:
            return reply.code, reply.message or ""
        if not (waiting := [warning for warning in reply.warnings if warning.code in (OVERDUE, HELD_BACK)]):
            return None, ""
        assets = [str(warning.asset) for warning in waiting if warning.code == waiting[0].code]
        return waiting[0].code, f"{some_of(assets)}: {waiting[0].message}"

    def _tell_of(self, code: str, message: str, reply: Reply, problems: list[StandingProblem]) -> None:
        run, request, now = self.run, self.run.request, self.run.started.timestamp()
        databases = tuple(sorted(map(fold, request.databases)))
        same = (code, databases, request.source)
        known = next((each for each in problems if (each.code, each.databases, each.source) == same), None)
        overdue = (str(warning.asset) for warning in reply.warnings if warning.code == OVERDUE)
        names = (
            *reply.unread_databases,
            *reply.held_databases,
            *reply.failed_assets,
            *overdue,
            run.approver_id,
            reply.status,
        )
        obsolete = reply.obsolete_assets if reply.status == "halted" else ()
        subjects = _digests(name for name in (*names, *obsolete) if name)
        is_new = known is None or not subjects <= known.subjects
        if known and not is_new and 0 <= now - known.told_at < _REMINDER_SECONDS - _EARLY_SECONDS:
            return
        problem = StandingProblem(
            code=code,
            databases=databases,
            source=request.source,
            subjects=subjects | (known.subjects if known else frozenset()),
            at_stake=known.at_stake if known and run.is_replay else tuple(_at_stake(run.plan, reply)),
            since=known.since if known else timestamp(run.started),
            told_at=now,
            quick_sync_can_end_it=request.quick and reply.status != "synced",
            caller=run.caller if reply.status == "rejected" or code in _CAUSED_BY_A_REQUEST else None,
        )
        if self._send("raised" if is_new else "reminder", problem, message, reply):
            problems[:] = [*(each for each in problems if each is not known), problem]

    def _tell_of_ends(self, reply: Reply, problems: list[StandingProblem]) -> None:
        """One alert ends all the problems that this sync shows to be over."""
        if over := [problem for problem in problems if self._is_over(problem, reply)]:
            message = f"This run no longer met {', '.join(sorted({each.code for each in over}))}: {reply.summary}."
            if self._send("ended", over[0], message, reply):
                problems[:] = [problem for problem in problems if problem not in over]

    def _is_over(self, problem: StandingProblem, reply: Reply) -> bool:
        """A quick sync does not see all that an ordinary one does, and keeping obsolete assets settles nothing."""
        request = self.run.request
        is_covered = problem.source == request.source and all(map(request.asks_for, problem.databases))
        is_left = (
            problem.code in (reply.code, *(warning.code for warning in reply.warnings))
            or not problem.subjects.isdisjoint(_digests((*reply.obsolete_assets, *reply.retained_assets)))
            or (problem.caller not in (None, self.run.caller) and not request.move_assets)
        )
        return is_covered and not is_left and (problem.quick_sync_can_end_it or not request.quick)

    def _send(self, event: Event, problem: StandingProblem, message: str, reply: Reply) -> bool:
        run, settings = self.run, self.run.settings
        run_id = run.repeats if run.repeats and event != "ended" else run.id
        alert = Alert(
            event=event,
            prefix=settings.prefix,
            run_id=run_id,
            caller=run.caller,
            databases=run.request.databases,
            source=run.request.source,
            status=reply.status,
            code=problem.code,
            message=message,
            link=console_link(settings, run_id),
            since=problem.since,
            at_stake=() if event == "ended" else problem.at_stake,
            obsolete=len(reply.obsolete_assets),
            unread_databases=tuple(reply.unread_databases),
            held_databases=tuple(reply.held_databases),
        )
        try:
            if settings.webhook:
                send_alert(settings.webhook, alert)
        except NotDelivered as error:
            log.warning("The webhook %s. Check webhook.url, webhook.ca-file and the network", error)
            return False
        return True


def _digests(names: Iterable[str]) -> frozenset[str]:
    return frozenset(digest_of(name)[:10] for name in names)


def _at_stake(plan: SyncPlan | None, reply: Reply) -> Iterator[str]:
    remaining = set(reply.obsolete_assets)
    obsolete = [entity for entity in plan.obsolete if entity.qualified_name in remaining] if plan else []
    if plan and obsolete:
        kinds = Counter(entity.id.kind for entity in obsolete)
        yield f"Gone from {plan.differ.origin}: " + ", ".join(counted(n, kind.noun) for kind, n in kinds.items())
        curated = [entity.id.dotted for entity in obsolete if plan.curation_at_risk(entity)]
        yield f"Stewards' work is on {len(curated):,} of them" + (f": {some_of(curated)}" if curated else "")
    if downstream := {name for impact in reply.impact for name in impact.downstream}:
        more = " or more" if any(impact.truncated for impact in reply.impact) else ""
        yield f"Downstream of them: {counted(len(downstream), 'asset')}{more}"
    if reply.rename_suggestions:
        yield f"{counted(len(reply.rename_suggestions), 'asset')} may only have been renamed"
    if reply.unread_databases:
        yield f"The catalog may be out of date for {some_of(reply.unread_databases)}"
    if reply.held_databases:
        yield f"Not in the catalog yet: {some_of(reply.held_databases)}"
    if reply.failed_assets:
        yield f"The catalog refused {counted(len(reply.failed_assets), 'asset')}"
    if reply.status != "synced" and not reply.unread_databases:
        yield "Until this is settled, changes may not reach the catalog"
