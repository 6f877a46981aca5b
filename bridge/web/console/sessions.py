"""The console's sessions. They are kept in memory, so that signing out or a restart really ends them."""

import hmac
import secrets
import threading
import time
from typing import NamedTuple

from flask import Request, Response

from bridge.config.roles import Caller
from bridge.model.errors import Rejected

_COOKIE = "__Host-bridge"
_LIFETIME_SECONDS = 12 * 3600
_MAX_SESSIONS = 1000


class ConsoleSession(NamedTuple):
    id: str
    caller: Caller
    csrf: str
    expires: float
    token: str | None
    """The service's token with which it was opened. The session ends when that stops working."""


class Sessions:
    def __init__(self) -> None:
        self._open: dict[str, ConsoleSession] = {}
        self._lock = threading.Lock()

    def of(self, request: Request) -> ConsoleSession | None:
        session = self._open.get(request.cookies.get(_COOKIE, ""))
        return session if session and session.expires > time.monotonic() else None

    def open(self, caller: Caller, token: str | None = None) -> ConsoleSession:
        session = ConsoleSession(
            secrets.token_urlsafe(32), caller, secrets.token_urlsafe(32), time.monotonic() + _LIFETIME_SECONDS, token
        )
        with self._lock:
            if len(self._open) >= _MAX_SESSIONS:
                del self._open[next(iter(self._open))]
            self._open[session.id] = session
        return session

    def close(self, session: ConsoleSession) -> None:
        with self._lock:
            self._open.pop(session.id, None)


def set_cookie(response: Response, session: ConsoleSession | None) -> None:
    # SameSite is Lax, so that a link in a chat message opens the page. That is safe, because no GET changes anything.
    value, age = (session.id, None) if session else ("", 0)
    response.set_cookie(_COOKIE, value, max_age=age, secure=True, httponly=True, samesite="Lax")


def check_form(request: Request, session: ConsoleSession | None) -> None:
    """Refuses a forged form. On the sign-in page there is no session yet, so only Sec-Fetch-Site is checked."""
    sent = request.form.get("csrf", "").encode(errors="replace")
    from_here = request.headers.get("Sec-Fetch-Site", "same-origin") in ("same-origin", "none")
    if not from_here or (session and not hmac.compare_digest(sent, session.csrf.encode())):
        raise Rejected(
            "forbidden", "The form is outdated, or came from another site. Nothing was done. Load the page again."
        )
