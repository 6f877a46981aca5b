"""Identifies the caller of a request."""

import hmac
import socket
from urllib.parse import urlsplit

from flask import Request

from bridge.config.fields import is_loopback
from bridge.config.roles import Caller, Role
from bridge.config.server import ServerSettings
from bridge.model.errors import Rejected
from bridge.operations.service import require
from bridge.web.sso.tokens import Tokens, caller_of_access_token

ANYONE = Caller("anonymous", Role.DELETE)
"""The caller of every request if the settings say server.allow-unauthenticated=true."""
_HOW_TO_SIGN_IN = (
    "Send the header `Authorization: Bearer TOKEN`. Use a token from the settings, such as server.api-token. If the "
    "settings have none, use the one in the file api-token in the state folder. To serve without a token, remove all "
    "tokens from the settings and set server.allow-unauthenticated=true."
)


class Access:
    def __init__(self, server: ServerSettings) -> None:
        self.server = server
        """It is replaced when a secret in the vault has changed."""
        self.tokens = Tokens(server.sso) if server.sso else None

    def admit(self, request: Request, role: Role = Role.READ) -> Caller:
        """Returns the caller of an API request, or refuses the request."""
        caller = ANYONE if self.server.is_open else self._bearer(request.headers.get("Authorization", ""))
        # Browsers add these headers and a page cannot remove them. `none` is an address typed by the user.
        if "Origin" in request.headers or request.headers.get("Sec-Fetch-Site", "none") != "none":
            raise Rejected("browser_refused", "A web page may not call the API. Call it from a script.")
        self.check_host(request)
        require(caller, role)
        return caller

    def knows(self, authorization: str) -> bool:
        """It never waits for the identity provider."""
        try:
            return self.server.is_open or bool(self._bearer(authorization, may_wait=False))
        except Rejected:
            return False

    def _bearer(self, authorization: str, *, may_wait: bool = True) -> Caller:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() == "bearer":
            if caller := self.caller_with(token):
                return caller
            if self.tokens and (sso := self.server.sso) and token.count(".") == 2:
                return caller_of_access_token(self.tokens.claims(token.strip(), sso.audiences, may_wait=may_wait), sso)
        raise Rejected("unauthorized", _HOW_TO_SIGN_IN)

    def caller_with(self, token: str) -> Caller | None:
        """For one of the service's own tokens."""
        given, callers = token.strip().encode(errors="replace"), self.server.callers
        matches = [caller for known, caller in callers.items() if hmac.compare_digest(given, known.encode())]
        return matches[0] if matches else None

    def check_host(self, request: Request) -> None:
        """Stops DNS rebinding: a web page can point its own host name at 127.0.0.1, but cannot hide that name."""
        if self.server.is_open and is_loopback(self.server.address) and not _is_this_machine(request.host):
            message = "Without a token, the service must be called as localhost or by a loopback address."
            raise Rejected("host_refused", message)


def _is_this_machine(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return is_loopback(name) or name == socket.gethostname().lower()
