"""Builds the one credential that the settings choose. None is ever tried as a fallback."""

import base64
import threading
import time
from typing import Any

from azure import identity
from azure.core.credentials import AccessToken, TokenCredential
from azure.core.pipeline import policies

from bridge.config.catalog import AtlasSignIn, AzureSignIn, CatalogSettings

_RENEWAL_SECONDS = 300


class _TokenPolicy(policies.SansIOHTTPPolicy[Any, Any]):
    """One thread fetches a token, and the others use it.

    Not azure-core's own policy: at a 401, that clears the token while another thread is reading it.
    """

    def __init__(self, credential: TokenCredential, scope: str) -> None:
        self._credential = credential
        self._scope = scope
        self._token: AccessToken | None = None
        self._fetching = threading.Lock()

    def on_request(self, request: Any) -> None:
        with self._fetching:
            if self._token is None or self._token.expires_on - time.time() < _RENEWAL_SECONDS:
                self._token = self._credential.get_token(self._scope)
            request.http_request.headers["Authorization"] = f"Bearer {self._token.token}"


def network_options(settings: CatalogSettings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "connection_timeout": min(30, settings.timeout),
        "read_timeout": settings.timeout,
    }
    if settings.ca_file or not settings.verifies_tls:
        options["connection_verify"] = str(settings.ca_file) if settings.ca_file else False
    if settings.proxy:
        options["proxies"] = {"https": settings.proxy, "http": settings.proxy}
    return options


def signing_policy(settings: CatalogSettings) -> Any:
    sign_in = settings.sign_in
    if isinstance(sign_in, AtlasSignIn):
        basic = base64.b64encode(f"{sign_in.username}:{sign_in.password}".encode()).decode()
        return policies.HeadersPolicy(
            {"Authorization": f"Bearer {sign_in.token}" if sign_in.token else f"Basic {basic}"}
        )
    return _TokenPolicy(make_credential(sign_in, network_options(settings)), sign_in.scope)


def make_credential(sign_in: AzureSignIn, network: dict[str, Any]) -> TokenCredential:
    if sign_in.method == "managed-identity":
        # Its endpoint is on the machine itself, so the proxy and the CA file do not apply.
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
