"""Puts the console together."""

import secrets
from functools import partial

from flask import Blueprint, Flask, Response, make_response, redirect, render_template, url_for

from bridge.catalog.adapters import adapter_for
from bridge.config.roles import Role
from bridge.model.errors import BridgeError
from bridge.operations.service import Service
from bridge.sources.registry import source_for
from bridge.web.access import Access
from bridge.web.console.asset_pages import add_asset_pages
from bridge.web.console.formats import encodable, filters
from bridge.web.console.paging import here
from bridge.web.console.preview_form import LABELS
from bridge.web.console.report_pages import add_report_pages
from bridge.web.console.run_forms import add_run_forms
from bridge.web.console.run_pages import add_run_pages
from bridge.web.console.search_page import add_search_page
from bridge.web.console.sign_in import add_sign_in, page_to_return_to
from bridge.web.statuses import http_status


def error_page(error: BridgeError) -> Response:
    return make_response(render_template("error.html", error=error), http_status(error.status, error.code))


def add_console(app: Flask, service: Service, access: Access) -> None:
    settings, server = service.settings, access.server
    adapter = adapter_for(settings.catalog.kind)
    console = Blueprint("console", __name__, "static", template_folder="templates", url_prefix="/console")
    add_sign_in(console, access)
    add_run_pages(console, service)
    add_run_forms(console, service)
    add_search_page(console, service, server.console.people)
    add_asset_pages(console, service)
    add_report_pages(console, service)
    catalog_link = server.console.catalog_link or adapter.asset_link(settings.catalog.endpoint)
    app.jinja_env.finalize = encodable
    app.jinja_env.filters |= filters(settings.prefix, server.console, catalog_link)
    app.jinja_env.globals |= {
        "Role": Role,
        "settings": settings,
        "catalog": adapter.capabilities,
        "source": source_for(settings.denodo).capabilities,
        "has_tokens": not server.is_open,
        "has_sso": bool(server.sso),
        "form_labels": LABELS,
        "here": here,
        "new_once": partial(secrets.token_hex, 8),
        "page_to_return_to": page_to_return_to,
    }
    app.register_blueprint(console)
    app.add_url_rule("/", "home", lambda: redirect(url_for("console.overview")))
