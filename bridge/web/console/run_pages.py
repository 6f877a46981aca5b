"""The overview, the list of runs, and each run's page."""

import json
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote

from flask import Blueprint, Response, render_template, request

from bridge.model.estate import fold
from bridge.model.names import parse_any, title_of
from bridge.model.request import MAX_RENAMES
from bridge.operations.service import Service
from bridge.outputs.reply import Reply
from bridge.state.archive import Archive, RunSummary
from bridge.state.export import csv_lines
from bridge.state.history import ChangeHeading, History
from bridge.state.records import RunRecord
from bridge.web.console.approval import approval_of, later_run
from bridge.web.console.downloads import download
from bridge.web.console.paging import PAGE_SIZE, page_of
from bridge.web.console.progress import Status, status_of


def sync_reply(history: History, run: RunRecord) -> Reply | None:
    text = history.reply(run.id) if run.is_sync else None
    return Reply.model_validate_json(text) if text else None


def add_run_pages(console: Blueprint, service: Service) -> None:
    history, prefix = service.history, service.settings.prefix
    archive = Archive(service.settings.state_dir, prefix)

    def status(run: RunRecord) -> Status:
        silence = service.catalog_silence(run.id)
        return status_of(run.progress, run.cancelled_by, silence, is_running=run.status == "running")

    @console.get("/")
    def overview() -> str:
        state = {"databases": history.databases(), "runs": history.runs(6), "schedule": service.schedule.state()}
        return render_template("overview.html", is_paused_in_settings=service.schedule.is_paused_in_settings, **state)

    @console.get("/runs")
    def runs() -> str:
        records = history.runs(PAGE_SIZE + 1, request.args.get("before"))
        return render_template("runs.html", runs=records[:PAGE_SIZE], more=len(records) > PAGE_SIZE)

    @console.get("/runs/<run>")
    def run(run: str) -> str:
        record = service.find(run)
        if record.status == "running":
            return render_template("running.html", run=record, status=status(record))
        deleting_runs = archive.runs() if record.kind in ("sync", "purge") else []
        archived = next((entry for entry in deleting_runs if entry.run == run), None)
        if record.is_sync:
            return sync_page(record, archived)
        reply = json.loads(history.reply(run) or "null")
        return render_template("operation.html", run=record, reply=reply, archived=archived)

    def sync_page(run: RunRecord, archived: RunSummary | None) -> str:
        reply, headings = sync_reply(history, run), history.change_headings(run.id)
        # No count in a reply includes the server's own asset, so the page lists that apart.
        of_server = [heading.number for heading in headings if heading.asset == prefix]
        of_assets = [heading for heading in headings if heading.asset != prefix]
        named, tab = _named(of_assets, request.args.get("q", ""), prefix), request.args.get("action", "")
        page = page_of([heading.number for heading in named if not tab or tab in _tabs(heading)])
        outside = reply.at_stake.outside_assets if reply and reply.at_stake else ()
        return render_template(
            "run.html",
            run=run,
            reply=reply,
            all_counts=Counter(tab for heading in of_assets for tab in _tabs(heading)),
            counts=Counter(tab for heading in named for tab in ("", *_tabs(heading))),
            page=page,
            changes=history.changes_at(run.id, page.items),
            server_changes=history.changes_at(run.id, of_server),
            impact={impact.asset: impact for impact in (reply.impact if reply else ())},
            outside={dataset.asset: dataset for dataset in outside},
            approval=approval_of(run, reply) if headings else None,
            later=later_run(history, run, reply),
            archived=archived,
            restored=archive.restored_names(run.id) if archived else (),
            max_renames=MAX_RENAMES,
        )

    @console.get("/runs/<run>/retained")
    def retained(run: str) -> str:
        record, database = service.find(run), fold(request.args.get("database", ""))
        names = reply.retained_assets if (reply := sync_reply(history, record)) else []
        if database:
            names = [name for name in names if (id_ := parse_any(prefix, name)) and fold(id_.database) == database]
        return render_template("retained.html", run=record, page=page_of(names))

    @console.get("/runs/<run>/progress")
    def progress(run: str) -> dict[str, object]:
        return status(service.find(run))._asdict()

    @console.get("/runs/<run>/changes.csv")
    def export(run: str) -> Response:
        record = service.find(run)
        return download(f"{record.id}.csv", csv_lines(history, [record]))


def _tabs(heading: ChangeHeading) -> tuple[str, ...]:
    return (heading.action, "curated") if heading.is_curated else (heading.action,)


def _named(headings: Sequence[ChangeHeading], text: str, prefix: str) -> Sequence[ChangeHeading]:
    """Those whose names hold the text, as the page shows them or as qualified names."""
    if not (text := text.strip().casefold()):
        return headings
    parts = text.split(".")

    def has_text(name: str) -> bool:
        if "/" in text and text in name.casefold():
            return True
        # Making the title is slow, so most names are ruled out without it.
        decoded = unquote(name).casefold()
        return all(part in decoded for part in parts) and text in title_of(prefix, name).casefold()

    return [heading for heading in headings if has_text(heading.asset)]
