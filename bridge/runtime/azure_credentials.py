"""Makes the one credential that the settings choose. No other is ever tried as a fallback."""

from typing import Any

from azure import identity

from bridge.config.azure import AzureSignIn
from bridge.runtime.azure_transport import Network, make_transport

Credential = (
    identity.CertificateCredential
    | identity.ClientSecretCredential
    | identity.ManagedIdentityCredential
    | identity.WorkloadIdentityCredential
)


def make_credential(sign_in: AzureSignIn, network: Network, **options: Any) -> Credential:
    if sign_in.method == "managed-identity":
        # The identity's endpoint is on the machine itself, so no proxy applies.
        transport = make_transport(network._replace(ca_file=None, proxy=None), "http://localhost", is_direct=True)
        return identity.ManagedIdentityCredential(client_id=sign_in.client_id, transport=transport, **options)
    authority = sign_in.authority or f"https://{identity.AzureAuthorityHosts.AZURE_PUBLIC_CLOUD}"
    options |= {
        "transport": make_transport(network._replace(proxy=sign_in.proxy or network.proxy), authority),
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
