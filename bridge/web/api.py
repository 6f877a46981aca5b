"""The API's routes. Each is declared once, for Flask and for the OpenAPI document."""

import json
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, request
from pydantic import BaseModel, create_model
from werkzeug.exceptions import RequestEntityTooLarge

from bridge.model.errors import BridgeError, Rejected
from bridge.model.request import MAX_BYTES, SyncRequest, parse_request, read_json, too_large
from bridge.operations.asset_history import AssetHistory, AssetQuery, asset_history
from bridge.operations.lineage import Lineage, LineageQuery, parse_query, trace
from bridge.operations.reports import REPORTS, ReportKind
from bridge.operations.service import Service
from bridge.outputs.reply import Reply, report_error
from bridge.outputs.report import MEDIA_TYPES, write_report
from bridge.state.records import RunRecord, ScheduleState
from bridge.web.access import Access
from bridge.web.jobs import add_job_routes
from bridge.web.metrics import metrics_page
from bridge.web.models import (
    Changes,
    ChangesQuery,
    FormatQuery,
    Health,
    ReportReply,
    RestoreQuery,
    RestoreReply,
    RunDetails,
    Runs,
    RunsQuery,
    read_query,
)
from bridge.web.openapi import Operation, openapi_document
from bridge.web.statuses import http_status

Handler = Callable[..., Response]


def respond(reply: Reply) -> Response:
    status = http_status(reply.status, reply.code)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}}.get(status, {})
    return Response(reply.to_json(), status, headers, mimetype="application/json")


def _json(model: BaseModel, status: int = 200) -> Response:
    return Response(json.dumps(model.model_dump(mode="json", by_alias=True)), status, mimetype="application/json")


def _sync_request() -> SyncRequest:
    if request.mimetype != "application/json":
        raise Rejected("not_json", "Send the header `Content-Type: application/json`.")
    try:
        body = request.get_data()
    except RequestEntityTooLarge:
        body = None
    if body is None or len(body) > MAX_BYTES:
        raise too_large()
    return parse_request(read_json(body))


def add_api(app: Flask, service: Service, access: Access) -> None:
    operations: list[Operation] = []
    history, prefix = service.history, service.settings.prefix

    def route(
        method: str, path: str, answers: dict[int, type[BaseModel] | None], **details: Any
    ) -> Callable[[Handler], None]:
        def register(handler: Handler) -> None:
            operations.append(Operation(method, path, handler.__name__, handler.__doc__ or "", answers, **details))
            app.add_url_rule(path.replace("{", "<").replace("}", ">"), view_func=handler, methods=[method])

        return register

    @route("POST", "/api/sync", {200: Reply, 202: RunRecord}, body=SyncRequest)
    def start_sync() -> Response:
        """Runs one sync. With `Prefer: respond-async`, it answers at once with the run's address."""
        caller, sync_request = access.admit(request), _sync_request()
        preferences = (item.partition(";")[0].strip().lower() for item in request.headers.get("Prefer", "").split(","))
        if "respond-async" not in preferences:
            return respond(service.sync(sync_request, caller))
        response = _json(record := service.start(sync_request, caller), 202)
        response.headers.update({"Location": f"/api/runs/{record.id}", "Preference-Applied": "respond-async"})
        return response

    @route("GET", "/api/runs", {200: Runs}, query=RunsQuery)
    def list_runs() -> Response:
        """Lists the runs, newest first."""
        access.admit(request)
        query = read_query(RunsQuery, request.args)
        return _json(Runs(runs=history.runs(query.limit, query.before)))

    @route("GET", "/api/runs/{run}", {200: RunDetails})
    def get_run(run: str) -> Response:
        """Returns one run with its progress, and with its reply once it has ended."""
        access.admit(request)
        record = service.find(run)
        reply = json.loads(history.reply(run) or "null") if record.ended else None
        return _json(RunDetails.model_validate(record.model_dump() | {"reply": reply}))

    @route("GET", "/api/runs/{run}/changes", {200: Changes}, query=ChangesQuery)
    def list_changes(run: str) -> Response:
        """Lists a run's changes, field by field."""
        access.admit(request)
        query, counts = read_query(ChangesQuery, request.args), history.count_changes(service.find(run).id)
        total = counts.get(query.action, 0) if query.action else sum(counts.values())
        return _json(Changes(changes=history.changes(run, query.limit, query.offset, query.action or ""), total=total))

    @route("POST", "/api/runs/{run}/cancel", {202: RunRecord})
    def cancel_run(run: str) -> Response:
        """Stops a run once its requests in flight have finished."""
        return _json(service.cancel(run, access.admit(request)), 202)

    @route("POST", "/api/runs/{run}/restore", {200: RestoreReply}, query=RestoreQuery)
    def restore_run(run: str) -> Response:
        """Brings back all that a run deleted."""
        caller = access.admit(request)
        report = service.restore(run, caller, dry_run=read_query(RestoreQuery, request.args).dry_run)
        if report.error is None:
            return _json(RestoreReply.model_validate(report.to_json()))
        # Every error has the keys of a sync's reply. This one also says what was restored.
        body = json.loads(report_error(report.error).to_json()) | report.to_json()
        return Response(json.dumps(body), http_status(report.status, report.error.code), mimetype="application/json")

    @route("GET", "/api/history", {200: AssetHistory}, query=AssetQuery)
    def get_asset_history() -> Response:
        """Lists what changed in one asset, or shows it as the bridge had written it by some time."""
        access.admit(request)
        return _json(asset_history(history, prefix, read_query(AssetQuery, request.args)))

    @route("GET", "/api/schedule", {200: ScheduleState})
    def get_schedule() -> Response:
        """Lists the scheduled syncs, and when each is next due."""
        access.admit(request)
        return _json(service.schedule.state())

    @route("POST", "/api/schedule/pause", {200: ScheduleState})
    def pause_schedule() -> Response:
        """Pauses the schedule until it is resumed. The pause survives a restart."""
        service.set_paused(True, access.admit(request))
        return _json(service.schedule.state())

    @route("POST", "/api/schedule/resume", {200: ScheduleState})
    def resume_schedule() -> Response:
        """Resumes the schedule."""
        service.set_paused(False, access.admit(request))
        return _json(service.schedule.state())

    @route("GET", "/api/lineage", {200: Lineage}, query=LineageQuery)
    def lineage() -> Response:
        """Follows a view or a column through the catalog."""
        access.admit(request)
        return _json(trace(service.settings.catalog, prefix, parse_query(request.args.to_dict()), service.stopping))

    def add_report(name: str, kind: ReportKind) -> None:
        def report() -> Response:
            access.admit(request)
            output_format = read_query(FormatQuery, request.args).format
            arguments = {key: text for key, text in request.args.items() if key != "format"}
            query = kind.query.parse(arguments | {"database": request.args.getlist("database")})
            found = service.report(name, query)
            # A CSV has no place to say that it may lack rows.
            headers = {"Report-Complete": json.dumps(not found.gaps)}
            body = write_report(found, output_format, prefix)
            return Response(body, headers=headers, mimetype=MEDIA_TYPES[output_format])

        report.__name__, report.__doc__ = f"report_{name}", kind.summary
        documented = create_model(kind.query.__name__, __base__=(kind.query, FormatQuery))
        text_types = tuple(media_type for media_type in MEDIA_TYPES.values() if media_type.startswith("text/"))
        route("GET", f"/api/reports/{name}", {200: ReportReply}, query=documented, text_types=text_types)(report)

    for name, kind in REPORTS.items():
        add_report(name, kind)

    add_job_routes(route, service, access)

    @route("GET", "/metrics", {200: None})
    def metrics() -> Response:
        """Returns the metrics in Prometheus's format."""
        access.admit(request)
        return metrics_page(service)

    @route("GET", "/health", {200: Health}, public=True)
    def health() -> Response:
        """Liveness check: answers 200 as long as the process runs."""
        return _json(Health())

    @route("GET", "/ready", {200: Health}, public=True)
    def ready() -> Response:
        """Readiness check: answers 503 if the service is stopping or cannot use its state folder."""
        try:
            service.check_ready()
        except BridgeError as error:
            # The cause is left out, because it names paths and this route needs no token.
            return _json(report_error(BridgeError(error.code, "The service is not ready.")), 503)
        return _json(Health())

    @app.get("/openapi.json")
    def openapi() -> Response:
        return Response(json.dumps(openapi_document(operations)), mimetype="application/json")
