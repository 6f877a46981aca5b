"""Signs in to Azure with the one credential that the settings choose. No other is ever tried as a fallback."""

import threading
import time
from dataclasses import replace
from typing import Any, cast

from azure import identity
from azure.core.credentials import AccessToken
from azure.core.exceptions import AzureError, ClientAuthenticationError, ServiceRequestError, ServiceResponseError
from azure.core.pipeline import policies

from bridge.catalog.network import make_transport
from bridge.config.catalog import AzureSignIn, CatalogSettings
from bridge.runtime.retry import Transient, is_transient

_RENEWAL_SECONDS = 300
"""A token is replaced when it has less than this left."""

_Credential = (
    identity.CertificateCredential
    | identity.ClientSecretCredential
    | identity.ManagedIdentityCredential
    | identity.WorkloadIdentityCredential
)


class _TokenPolicy(policies.SansIOHTTPPolicy[Any, Any]):
    """One thread fetches a token, and the others use it.

    azure-core's own policy cannot be used: at a 401 it clears the token while another thread is reading it.
    """

    def __init__(self, credential: _Credential, scope: str) -> None:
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
    return _TokenPolicy(make_credential(settings), sign_in.scope)


def describe(settings: CatalogSettings) -> str:
    return f"by {cast(AzureSignIn, settings.sign_in).method}"


def make_credential(settings: CatalogSettings) -> _Credential:
    sign_in = cast(AzureSignIn, settings.sign_in)
    options: dict[str, Any] = {"raw_response_hook": _raise_if_busy}
    if sign_in.method == "managed-identity":
        # The identity's endpoint is on the machine itself, so no proxy applies.
        transport = make_transport(replace(settings, ca_file=None), "http://localhost", None, is_direct=True)
        return identity.ManagedIdentityCredential(client_id=sign_in.client_id, transport=transport, **options)
    authority = sign_in.authority or f"https://{identity.AzureAuthorityHosts.AZURE_PUBLIC_CLOUD}"
    options |= {
        "transport": make_transport(settings, authority, sign_in.proxy or settings.proxy),
        "retry_total": 0,
        "disable_instance_discovery": not sign_in.instance_discovery,
    }
    if sign_in.authority:
        options["authority"] = sign_in.authority
    if sign_in.method == "workload-identity":
        token_file = str(sign_in.federated_token_file) if sign_in.federated_token_file else None
        return identity.WorkloadIdentityCredential(
            tenant_id=sign_in.tenant_id, client_id=sign_in.client_id, token_file_path=token_file, **options
        )
    app = (sign_in.tenant_id or "", sign_in.client_id or "")
    if sign_in.method == "certificate":
        password = sign_in.certificate_password
        return identity.CertificateCredential(*app, str(sign_in.certificate), password=password, **options)
    return identity.ClientSecretCredential(*app, sign_in.client_secret or "", **options)
