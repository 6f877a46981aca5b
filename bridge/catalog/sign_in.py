"""Gives each request to Purview its token."""

import threading
import time
from typing import Any, cast

from azure.core.credentials import AccessToken
from azure.core.exceptions import AzureError, ClientAuthenticationError, ServiceRequestError, ServiceResponseError
from azure.core.pipeline import policies

from bridge.catalog.network import network_of
from bridge.config.azure import AzureSignIn
from bridge.config.catalog import CatalogSettings
from bridge.runtime.azure_credentials import Credential, make_credential
from bridge.runtime.retry import Transient, is_transient

_RENEWAL_SECONDS = 300
"""A token is replaced when it has less than this left."""


class _TokenPolicy(policies.SansIOHTTPPolicy[Any, Any]):
    """One thread fetches a token, and the others use it.

    azure-core's own policy cannot be used: at a 401 it clears the token while another thread is reading it.
    """

    def __init__(self, credential: Credential, scope: str) -> None:
        self._credential = credential
        self._scope = scope
        self._token: AccessToken | None = None
        self._fetching = threading.Lock()

    def close(self) -> None:
        """The credential keeps a connection to Entra open."""
        self._credential.close()

    def on_request(self, request: Any) -> None:
        with self._fetching:
            if self._token is None or self._token.expires_on - time.time() < _RENEWAL_SECONDS:
                self._token = self._fetch()
            request.http_request.headers["Authorization"] = f"Bearer {self._token.token}"

    def _fetch(self) -> AccessToken:
        """Raises Transient for what may pass, so that the caller's policy decides whether and how long to wait."""
        try:
            return self._credential.get_token(self._scope)
        except AzureError as error:
            cause: BaseException | None = error
            while cause and not isinstance(cause, Transient | ServiceRequestError | ServiceResponseError):
                cause = cause.__cause__
            if cause is None or "CERTIFICATE_VERIFY_FAILED" in str(cause):
                raise ClientAuthenticationError(error.message) from None
            raise cause if isinstance(cause, Transient) else Transient(str(cause)) from None


def _raise_if_busy(response: Any) -> None:
    """This comes before azure-core's own retries, which would sleep for as long as Retry-After says."""
    status, headers = response.http_response.status_code, response.http_response.headers
    if status >= 400 and is_transient(status):
        raise Transient(f"it answered {status}", headers.get("Retry-After"))


def signing_policy(settings: CatalogSettings) -> policies.SansIOHTTPPolicy[Any, Any]:
    sign_in = cast(AzureSignIn, settings.sign_in)
    credential = make_credential(sign_in, network_of(settings), raw_response_hook=_raise_if_busy)
    return _TokenPolicy(credential, sign_in.scope)


def describe(settings: CatalogSettings) -> str:
    return f"by {cast(AzureSignIn, settings.sign_in).method}"
