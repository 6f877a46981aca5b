"""Who may call the API."""

import hmac
import socket
from urllib.parse import urlsplit

from flask import Request

from bridge.config.server import ServerSettings, is_loopback
from bridge.errors import Rejected


def admit(request: Request, server: ServerSettings) -> None:
    if server.api_token:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        matches = hmac.compare_digest(token.strip().encode(errors="replace"), server.api_token.encode())
        if scheme.lower() != "bearer" or not matches:
            raise Rejected("unauthorized", "Send the header `Authorization: Bearer TOKEN`, with server.api-token.")
    # Browsers add these headers and a page cannot remove them. `none` is an address typed by the user.
    if "Origin" in request.headers or request.headers.get("Sec-Fetch-Site", "none") != "none":
        raise Rejected("browser_refused", "A web page may not call the API. Call it from a script.")
    # A page can point its own host name at 127.0.0.1, but cannot hide that name.
    if not server.api_token and is_loopback(server.address) and not _is_this_machine(request.host):
        message = "Without server.api-token, the service must be called as localhost or by a loopback address."
        raise Rejected("host_refused", message)


def _is_this_machine(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return is_loopback(name) or name == socket.gethostname().lower()
