"""Who is signed in. Sessions are in memory, so signing out or a restart really ends one."""

import hmac
import secrets
import threading
import time
from typing import NamedTuple

from flask import Request, Response

from bridge.config.server import Caller
from bridge.model.errors import Rejected

_COOKIE = "__Host-bridge"
_SECONDS = 12 * 3600
_MOST = 1000


class Session(NamedTuple):
    id: str
    caller: Caller
    csrf: str
    ends: float


class Sessions:
    def __init__(self) -> None:
        self._open: dict[str, Session] = {}
        self._lock = threading.Lock()

    def of(self, request: Request) -> Session | None:
        session = self._open.get(request.cookies.get(_COOKIE, ""))
        return session if session and session.ends > time.monotonic() else None

    def open(self, caller: Caller) -> Session:
        session = Session(secrets.token_urlsafe(32), caller, secrets.token_urlsafe(32), time.monotonic() + _SECONDS)
        with self._lock:
            if len(self._open) >= _MOST:
                del self._open[next(iter(self._open))]
            self._open[session.id] = session
        return session

    def close(self, session: Session) -> None:
        with self._lock:
            self._open.pop(session.id, None)


def set_cookie(response: Response, session: Session | None) -> None:
    # Lax, so that a link in a chat message opens the page. No GET changes anything.
    value, age = (session.id, None) if session else ("", 0)
    response.set_cookie(_COOKIE, value, max_age=age, secure=True, httponly=True, samesite="Lax")


def check_form(request: Request, session: Session | None) -> None:
    """Without a session, as when signing in, only the browser's word can be checked."""
    sent = request.form.get("csrf", "").encode(errors="replace")
    from_here = request.headers.get("Sec-Fetch-Site", "same-origin") in ("same-origin", "none")
    if not from_here or (session and not hmac.compare_digest(sent, session.csrf.encode())):
        raise Rejected(
            "forbidden", "The form is outdated, or came from another site. Nothing was done. Load the page again."
        )
