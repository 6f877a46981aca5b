"""Builds the one credential that the settings choose. None is ever tried as a fallback."""

from typing import Any

from azure import identity
from azure.core.credentials import TokenCredential

from bridge.config.purview import PurviewSettings


def network_options(settings: PurviewSettings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "connection_timeout": min(30, settings.timeout),
        "read_timeout": settings.timeout,
    }
    if settings.ca_file:
        options["connection_verify"] = str(settings.ca_file)
    if settings.proxy:
        options["proxies"] = {"https": settings.proxy}
    return options


def make_credential(settings: PurviewSettings) -> TokenCredential:
    if settings.sign_in == "managed-identity":
        # Its endpoint is on the machine itself, so the proxy and the CA file do not apply.
        return identity.ManagedIdentityCredential(client_id=settings.client_id)
    options = network_options(settings)
    options["disable_instance_discovery"] = not settings.instance_discovery
    if settings.authority:
        options["authority"] = settings.authority
    if settings.sign_in == "workload-identity":
        token_file = str(settings.federated_token_file) if settings.federated_token_file else None
        return identity.WorkloadIdentityCredential(
            tenant_id=settings.tenant_id, client_id=settings.client_id, token_file_path=token_file, **options
        )
    app = (settings.tenant_id or "", settings.client_id or "")
    if settings.sign_in == "certificate":
        password = settings.certificate_password
        return identity.CertificateCredential(*app, str(settings.certificate), password=password, **options)
    return identity.ClientSecretCredential(*app, settings.client_secret or "", **options)
