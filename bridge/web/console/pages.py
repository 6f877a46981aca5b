"""The console's routes."""

import json
import math
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, Flask, Response, g, make_response, redirect, render_template, request, url_for
from werkzeug import Response as BaseResponse

from bridge.catalog.adapters import adapter_for
from bridge.config.roles import Role
from bridge.model.errors import BridgeError, Rejected
from bridge.model.names import encode
from bridge.model.request import ALL, parse_request
from bridge.operations.lineage import find_view, parse_query, trace
from bridge.operations.service import Service
from bridge.outputs.reply import Reply
from bridge.sources.registry import source_for
from bridge.state.archive import Archive
from bridge.state.export import csv_lines
from bridge.web.access import Access
from bridge.web.console import drawing
from bridge.web.console.approval import approval_of
from bridge.web.console.formats import filters
from bridge.web.console.sign_in import add_sign_in
from bridge.web.statuses import http_status

_PAGE_SIZE = 50


def error_page(error: BridgeError) -> Response:
    return make_response(render_template("error.html", error=error), http_status(error.status, error.code))


def add_console(app: Flask, service: Service, access: Access) -> None:
    console = Blueprint("console", __name__, "static", template_folder="templates", url_prefix="/console")
    add_sign_in(console, access)
    _add_runs(console, service)
    _add_views(console, service)
    app.jinja_env.filters |= filters(service.settings.prefix)
    app.jinja_env.globals |= {
        "Role": Role,
        "settings": service.settings,
        "catalog": adapter_for(service.settings.catalog.kind).capabilities,
        "source": source_for(service.settings.denodo).capabilities,
        "has_tokens": not access.server.is_open,
        "has_sso": bool(access.server.sso),
        "here": _here,
    }
    app.register_blueprint(console)
    app.add_url_rule("/", "home", lambda: redirect(url_for("console.overview")))


def _here(**changes: object) -> str:
    """Returns this page's address, with some of its parameters changed."""
    pairs = {**request.args.to_dict(), **changes}
    return f"{request.path}?{urlencode({name: value for name, value in pairs.items() if value})}"


def _page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), 10**6)


def _page_count(rows: int) -> int:
    return math.ceil(rows / _PAGE_SIZE)


def _redirect_to(endpoint: str, **values: Any) -> BaseResponse:
    return redirect(url_for(f"console.{endpoint}", **values), 303)


def _add_runs(console: Blueprint, service: Service) -> None:
    history, settings = service.history, service.settings

    @console.get("/")
    def overview() -> str:
        state = {"databases": history.databases(), "runs": history.runs(6), "schedule": service.schedule.state()}
        return render_template("overview.html", **state)

    @console.post("/schedule")
    def schedule() -> BaseResponse:
        service.set_paused(request.form.get("paused") == "true", g.session.caller)
        return _redirect_to("overview")

    @console.route("/preview", methods=["GET", "POST"])
    def preview() -> BaseResponse | str:
        form = request.form
        if request.method == "GET":
            return render_template("preview.html", databases=history.databases())
        names = [*form.getlist("database"), *filter(None, map(str.strip, form.get("others", "").split(",")))]
        body = {
            "databases": names or [ALL],
            "dryRun": True,
            "collectionId": form.get("collection"),
            "full": "full" in form,
            "exportComplete": "complete" in form,
        }
        body["onObsolete"] = "keep" if "keep" in form else "halt"
        return _redirect_to("run", run=service.start(parse_request(body), g.session.caller).id)

    @console.get("/runs")
    def runs() -> str:
        records = history.runs(_PAGE_SIZE + 1, request.args.get("before"))
        return render_template("runs.html", runs=records[:_PAGE_SIZE], more=len(records) > _PAGE_SIZE)

    @console.get("/runs/<run>")
    def run(run: str) -> str:
        record, page = service.find(run), _page_number()
        stored_reply = json.loads(history.reply(run) or "null")
        if record.status == "running":
            return render_template("running.html", run=record, reply=stored_reply)
        deleting_runs = Archive(settings.state_dir, settings.prefix).runs() if record.kind in ("sync", "purge") else []
        archived = next((entry for entry in deleting_runs if entry.run == run), None)
        if not record.is_sync:
            template = "restore.html" if record.kind == "restore" else "operation.html"
            return render_template(template, run=record, reply=stored_reply, archived=archived)
        reply = stored_reply and Reply.model_validate(stored_reply)
        # The page shows database.view.column, but the history stores qualified names. So each part is matched alone.
        action, parts = request.args.get("action", ""), list(map(encode, request.args.get("q", "").split(".")[:10]))
        counts = history.count_changes(run, parts)
        return render_template(
            "run.html",
            run=record,
            reply=reply,
            all_counts=history.count_changes(run),
            counts=counts,
            changes=history.changes(run, _PAGE_SIZE, (page - 1) * _PAGE_SIZE, action, parts),
            page=page,
            pages=_page_count(counts.get(action, 0) if action else sum(counts.values())),
            impact={impact.asset: impact for impact in (reply.impact if reply else ())},
            approval=approval_of(record, reply),
            archived=archived,
        )

    @console.get("/runs/<run>/progress")
    def progress(run: str) -> dict[str, object]:
        record = service.find(run)
        return {"status": record.status, **record.progress.model_dump()}

    @console.get("/runs/<run>/changes.csv")
    def export(run: str) -> Response:
        record = service.find(run)
        lines = (line.encode(errors="replace") for line in csv_lines(history, [record]))
        return Response(
            lines, mimetype="text/csv", headers={"Content-Disposition": f"attachment; filename={record.id}.csv"}
        )

    @console.post("/runs/<run>/approve")
    def approve(run: str) -> BaseResponse:
        record, stored_reply = service.find(run), history.reply(run)
        approval = approval_of(
            record, Reply.model_validate_json(stored_reply) if stored_reply and record.is_sync else None
        )
        if not approval:
            raise Rejected("invalid_request", "That run has no plan to approve. Preview a sync first.")
        ticket = request.form.get("ticket") or record.ticket
        body = approval.request | {"forceDeletion": approval.deletes and "delete" in request.form, "ticket": ticket}
        return _redirect_to("run", run=service.start(parse_request(body), g.session.caller).id)

    @console.post("/runs/<run>/cancel")
    def cancel(run: str) -> BaseResponse:
        if service.find(run).status == "running":
            service.cancel(run, g.session.caller)
        return _redirect_to("run", run=run)

    @console.post("/runs/<run>/restore")
    def restore(run: str) -> BaseResponse:
        return _redirect_to("run", run=service.start_restore(run, request.form.getlist("asset"), g.session.caller).id)


def _add_views(console: Blueprint, service: Service) -> None:
    @console.get("/views")
    def views() -> str:
        text, database, page = request.args.get("q", ""), request.args.get("database", ""), _page_number()
        matches, total = service.history.find_views(text, database, _PAGE_SIZE, (page - 1) * _PAGE_SIZE)
        state = {"views": matches, "total": total, "page": page, "pages": _page_count(total)}
        return render_template("views.html", databases=service.history.databases(), **state)

    @console.get("/view")
    def view() -> str:
        settings = service.settings
        query = parse_query({"direction": "both", "depth": 4} | request.args.to_dict())
        entity, columns = find_view(settings.catalog, settings.prefix, query, service.stopping)
        lineage = trace(settings.catalog, settings.prefix, query, service.stopping)
        state = {"view": entity, "columns": columns, "query": query, "lineage": lineage}
        return render_template("view.html", drawing=drawing.draw(lineage), box=(drawing.WIDTH, drawing.HEIGHT), **state)
