"""Puts the API and the console together."""

import logging

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException

from bridge.model.errors import BridgeError, Rejected
from bridge.model.request import MAX_BYTES
from bridge.operations.service import Service
from bridge.outputs.reply import report_error
from bridge.web.access import Access
from bridge.web.api import add_api, respond
from bridge.web.console.pages import add_console, error_page

log = logging.getLogger(__name__)

_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
}


def create_app(service: Service, access: Access) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.url_map.merge_slashes = False
    # A body without a Content-Length is cut at this limit, not refused. The extra byte shows that it was too long.
    app.config["MAX_CONTENT_LENGTH"] = MAX_BYTES + 1
    add_api(app, service, access)
    add_console(app, service, access)

    def answer(error: BridgeError) -> Response:
        return error_page(error) if request.path.startswith("/console/") else respond(report_error(error))

    @app.errorhandler(BridgeError)
    def refused(error: BridgeError) -> Response:
        log.warning("A request from %s was %s: %s", request.remote_addr, error.status, error.message)
        return answer(error)

    @app.errorhandler(HTTPException)
    def not_routed(error: HTTPException) -> Response:
        if original := getattr(error, "original_exception", None):
            log.error("A request met a fault in the bridge", exc_info=original)
            return answer(
                BridgeError("internal_error", "The bridge met a fault of its own. Please report it, with the log.")
            )
        advice = f"{error.name}. The console is at /console/, and /openapi.json lists the API's routes."
        response = answer(Rejected(error.name.lower().replace(" ", "_"), advice))
        response.status_code = error.code or 500
        response.headers.extend((name, value) for name, value in error.get_headers() if name == "Allow")
        return response

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app
