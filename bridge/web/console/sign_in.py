"""The console's ways in: a token, or the identity provider."""

import re
from string import punctuation
from urllib.parse import quote, unquote

from flask import Blueprint, Response, g, make_response, redirect, render_template, request, url_for
from werkzeug import Response as BaseResponse

from bridge.config.roles import Caller, Role
from bridge.config.sso import SsoSettings
from bridge.model.errors import Rejected
from bridge.operations.service import require
from bridge.web.access import ANYONE, Access
from bridge.web.console.sessions import Sessions, check_form, set_cookie
from bridge.web.sso.tokens import Tokens

_WITHOUT_SESSION = ("console.sign_in", "console.sso", "console.sso_callback")
_ATTEMPT_COOKIE = "__Host-bridge-sign-in"
_ATTEMPT_SECONDS = 600
_CONSOLE_PAGE = re.compile(r"/console/[!-~]*")


def add_sign_in(console: Blueprint, access: Access) -> None:
    sessions = Sessions()

    @console.before_request
    def admit() -> BaseResponse | None:
        access.check_host(request)
        if request.endpoint == "console.static":
            return None
        g.session = sessions.of(request)
        if g.session and g.session.token and not access.caller_with(g.session.token):
            g.session = None
        signing_in = request.endpoint in _WITHOUT_SESSION
        if access.server.is_open and not g.session:
            g.session = g.new_session = sessions.open(ANYONE)
        if not (g.session or signing_in):
            return redirect(url_for("console.sign_in", next=page_to_return_to()), 303)
        if request.method == "POST":
            check_form(request, None if signing_in else g.session)
        return None

    @console.after_request
    def keep_session(response: Response) -> Response:
        if "new_session" in g:
            set_cookie(response, g.new_session)
        return response

    def let_in(caller: Caller, next_page: str, token: str | None = None) -> BaseResponse:
        require(caller, Role.READ)
        g.new_session = sessions.open(caller, token)
        return _go_on(next_page)

    @console.route("/sign-in", methods=["GET", "POST"])
    def sign_in() -> BaseResponse:
        next_page, is_posted = request.args.get("next", ""), request.method == "POST"
        if is_posted and (caller := access.caller_with(request.form.get("token", ""))):
            return let_in(caller, next_page, request.form["token"])
        if access.server.is_open:
            return _go_on(next_page)
        return make_response(render_template("sign_in.html", refused=is_posted), 403 if is_posted else 200)

    @console.get("/sso")
    def sso() -> BaseResponse:
        from bridge.web.sso import flow  # Authlib is slow to load, and most services do without it.

        url, attempt = flow.begin(*_single_sign_on(access))
        response = redirect(url, 303)
        _set_attempt(response, "|".join([*attempt, quote(request.args.get("next", "")[:1000])]), _ATTEMPT_SECONDS)
        return response

    @console.get("/sso/callback")
    def sso_callback() -> BaseResponse:
        from bridge.web.sso import flow

        *parts, next_page = request.cookies.get(_ATTEMPT_COOKIE, "").split("|")
        attempt = flow.Attempt(*parts) if len(parts) == len(flow.Attempt._fields) else None
        response = let_in(flow.finish(*_single_sign_on(access), attempt, request.args.to_dict()), unquote(next_page))
        _set_attempt(response, "", 0)
        return response

    @console.post("/sign-out")
    def sign_out() -> BaseResponse:
        sessions.close(g.session)
        g.new_session = None
        return redirect(url_for("console.sign_in", next=page_to_return_to()), 303)


def page_to_return_to() -> str | None:
    """This page, or the one whose form was sent."""
    if request.method == "GET":
        return quote(request.full_path.rstrip("?"), safe=punctuation)
    referrer = re.sub(r"^https?://[^/]*", "", request.referrer or "")
    return referrer if _CONSOLE_PAGE.fullmatch(referrer) else None


def _single_sign_on(access: Access) -> tuple[SsoSettings, Tokens]:
    if not (access.server.sso and access.tokens):
        raise Rejected("invalid_request", "Single sign-on is not set up. Sign in with a token.")
    return access.server.sso, access.tokens


def _set_attempt(response: BaseResponse, value: str, seconds: int) -> None:
    response.set_cookie(_ATTEMPT_COOKIE, value, max_age=seconds, secure=True, httponly=True, samesite="Lax")


def _go_on(next_page: str) -> BaseResponse:
    return redirect(next_page if _CONSOLE_PAGE.fullmatch(next_page) else url_for("console.overview"), 303)
