"""Identifies the caller of a request."""

import hmac
import socket
from urllib.parse import urlsplit

from flask import Request

from bridge.config.server import Caller, Role, ServerSettings
from bridge.config.transport import is_loopback
from bridge.model.errors import Rejected

ANYONE = Caller("anonymous", Role.DELETE)
"""The caller of every request if the settings say server.allow-unauthenticated=true."""
_HOW_TO_SIGN_IN = (
    "Send the header `Authorization: Bearer TOKEN`. Use a token from the settings, such as server.api-token. If the "
    "settings have none, use the one in the file api-token in the state folder. To serve without a token, remove all "
    "tokens from the settings and set server.allow-unauthenticated=true."
)


def admit(request: Request, server: ServerSettings) -> Caller:
    """Returns the caller of an API request, or refuses the request."""
    caller = ANYONE
    if not server.is_open:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (known := caller_with(token, server)):
            raise Rejected("unauthorized", _HOW_TO_SIGN_IN)
        caller = known
    # Browsers add these headers and a page cannot remove them. `none` is an address typed by the user.
    if "Origin" in request.headers or request.headers.get("Sec-Fetch-Site", "none") != "none":
        raise Rejected("browser_refused", "A web page may not call the API. Call it from a script.")
    check_host(request, server)
    return caller


def caller_with(token: str, server: ServerSettings) -> Caller | None:
    given = token.strip().encode(errors="replace")
    matches = [caller for known, caller in server.callers.items() if hmac.compare_digest(given, known.encode())]
    return matches[0] if matches else None


def check_host(request: Request, server: ServerSettings) -> None:
    """Stops DNS rebinding: a web page can point its own host name at 127.0.0.1, but cannot hide that name."""
    if server.is_open and is_loopback(server.address) and not _is_this_machine(request.host):
        message = "Without a token, the service must be called as localhost or by a loopback address."
        raise Rejected("host_refused", message)


def _is_this_machine(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return is_loopback(name) or name == socket.gethostname().lower()
