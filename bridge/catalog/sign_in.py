"""Signs in to Azure with the one credential that the settings choose. No other is ever tried as a fallback."""

import threading
import time
from typing import Any, cast

from azure import identity
from azure.core.credentials import AccessToken
from azure.core.pipeline import policies

from bridge.catalog.network import network_options
from bridge.config.catalog import AzureSignIn, CatalogSettings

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
                self._token = self._credential.get_token(self._scope)
            request.http_request.headers["Authorization"] = f"Bearer {self._token.token}"


def signing_policy(settings: CatalogSettings) -> policies.SansIOHTTPPolicy[Any, Any]:
    sign_in = cast(AzureSignIn, settings.sign_in)
    return _TokenPolicy(make_credential(sign_in, network_options(settings)), sign_in.scope)


def describe(settings: CatalogSettings) -> str:
    return f"by {cast(AzureSignIn, settings.sign_in).method}"


def make_credential(sign_in: AzureSignIn, network: dict[str, Any]) -> _Credential:
    if sign_in.method == "managed-identity":
        # The identity's endpoint is on the machine itself, so the proxy and the CA file do not apply.
        return identity.ManagedIdentityCredential(client_id=sign_in.client_id)
    options: dict[str, Any] = network | {"disable_instance_discovery": not sign_in.instance_discovery}
    if sign_in.proxy:
        options["proxies"] = {"https": sign_in.proxy}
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
