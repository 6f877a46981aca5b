"""The forms that start and stop runs."""

from typing import Any

from flask import Blueprint, g, render_template, request
from werkzeug import Response

from bridge.model.errors import Rejected
from bridge.model.request import parse_request
from bridge.operations.service import Service
from bridge.web.console.approval import approval_of, later_run, preview_again
from bridge.web.console.once import Once
from bridge.web.console.paging import redirect_to
from bridge.web.console.preview_form import request_from
from bridge.web.console.run_pages import sync_reply


def add_run_forms(console: Blueprint, service: Service) -> None:
    history = service.history
    once = Once(lambda run: record.status if (record := history.run(run)) else None)

    def start_sync(body: dict[str, Any]) -> str:
        return service.start(parse_request(body), g.session.caller).id

    @console.post("/schedule")
    def schedule() -> Response:
        service.set_paused(request.form.get("paused") == "true", g.session.caller)
        return redirect_to("overview")

    @console.route("/preview", methods=["GET", "POST"])
    def preview() -> Response | str:
        if request.method == "POST":
            return redirect_to("run", run=once.start(lambda: start_sync(request_from(request.form))))
        return render_template("preview.html", databases=history.databases())

    @console.post("/runs/<run>/preview")
    def preview_anew(run: str) -> Response:
        record = service.find(run)
        if (reply := sync_reply(history, record)) is None:
            raise Rejected("invalid_request", "That run has no plan to preview again. Preview a sync instead.")
        accepted = set(request.form.getlist("rename"))
        body = preview_again(record, [pair for pair in reply.rename_suggestions if pair["from"] in accepted])
        return redirect_to("run", run=once.start(lambda: start_sync(body)))

    @console.post("/runs/<run>/approve")
    def approve(run: str) -> Response:
        record = service.find(run)
        reply = sync_reply(history, record)
        if not (approval := approval_of(record, reply)):
            raise Rejected("invalid_request", "That run has no plan to approve. Preview a sync first.")
        ticket = request.form.get("ticket") or record.ticket
        body = approval.request | {"forceDeletion": approval.deletes and "delete" in request.form, "ticket": ticket}

        def apply_unless_done() -> str:
            if (later := later_run(history, record, reply)) is None:
                return start_sync(body)
            # The plan's own page explains why it is outdated.
            return record.id if later.relation == "overlaps" else later.run.id

        return redirect_to("run", run=once.start(apply_unless_done))

    @console.post("/runs/<run>/cancel")
    def cancel(run: str) -> Response:
        try:
            service.cancel(run, g.session.caller)
        except Rejected as error:
            if error.code != "not_running" or service.find(run).status == "running":
                raise
        return redirect_to("run", run=run)

    @console.post("/runs/<run>/restore")
    def restore(run: str) -> Response:
        names = request.form.getlist("asset")
        return redirect_to("run", run=once.start(lambda: service.start_restore(run, names, g.session.caller).id))
