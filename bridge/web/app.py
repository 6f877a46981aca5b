"""The routes."""

import logging
import threading

from flask import Flask, Response, jsonify, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from bridge.config.server import ServerSettings
from bridge.config.settings import Settings
from bridge.errors import BridgeError, Rejected
from bridge.lineage import parse_query, trace
from bridge.report import Reply, report_error
from bridge.request import MAX_BYTES, parse_request, read_json, too_large
from bridge.sync import Run, sync
from bridge.web.access import admit

log = logging.getLogger(__name__)

_BY_STATUS = {
    "synced": 200,
    "planned": 200,
    "halted": 409,
    "busy": 409,
    "rejected": 400,
    "failed": 502,
    "partial": 502,
}
_BY_CODE = {
    "unauthorized": 401,
    "unknown_asset": 404,
    "too_large": 413,
    "not_json": 415,
    "unknown_database": 422,
    "unknown_collection": 422,
    "invalid_rename": 422,
    "ambiguous_collection": 422,
    "internal_error": 500,
    "stopped": 503,
}


def create_app(settings: Settings, server: ServerSettings, stop: threading.Event) -> Flask:
    app = Flask(__name__, static_folder=None)
    # One byte more, because a body of unstated length is cut at the limit, not refused.
    app.config["MAX_CONTENT_LENGTH"] = MAX_BYTES + 1

    @app.get("/health")
    def health() -> Response:
        return jsonify(status="ok")

    @app.post("/api/sync")
    def start_sync() -> Response:
        admit(request, server)
        if request.mimetype != "application/json":
            raise Rejected("not_json", "Send the header `Content-Type: application/json`.")
        try:
            body = request.get_data()
        except RequestEntityTooLarge:
            raise too_large() from None
        return _respond(sync(Run(settings, parse_request(read_json(body)), stop)))

    @app.get("/api/lineage")
    def lineage() -> Response:
        admit(request, server)
        found = trace(settings.catalog, settings.prefix, parse_query(request.args.to_dict()), stop)
        return Response(found.model_dump_json(by_alias=True), mimetype="application/json")

    @app.errorhandler(BridgeError)
    def refused(error: BridgeError) -> Response:
        log.warning("A request from %s was %s: %s", request.remote_addr, error.status, error.message)
        return _respond(report_error(error))

    @app.errorhandler(HTTPException)
    def not_routed(error: HTTPException) -> Response:
        advice = f"{error.name}. The service answers POST /api/sync, GET /api/lineage and GET /health."
        response = _respond(report_error(Rejected(error.name.lower().replace(" ", "_"), advice)))
        response.status_code = error.code or 500
        response.headers.extend((name, value) for name, value in error.get_headers() if name == "Allow")
        return response

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        return response

    return app


def _respond(reply: Reply) -> Response:
    status = _BY_CODE.get(reply.code or "", _BY_STATUS[reply.status])
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return Response(reply.to_json(), status, headers, mimetype="application/json")
