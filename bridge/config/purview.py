"""The settings for reaching Purview."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bridge.config.values import Values

SIGN_INS = ("client-secret", "certificate", "workload-identity", "managed-identity")


@dataclass(frozen=True)
class PurviewSettings:
    endpoint: str
    sign_in: str
    tenant_id: str | None
    client_id: str | None
    client_secret: str | None = field(repr=False)
    certificate: Path | None
    certificate_password: str | None = field(repr=False)
    federated_token_file: Path | None
    authority: str | None
    instance_discovery: bool
    scope: str
    ca_file: Path | None
    proxy: str | None = field(repr=False)
    type_prefix: str
    batch_size: int
    timeout: int
    max_attempts: int

    @property
    def secrets(self) -> list[str | None]:
        proxy_password = unquote(urlsplit(self.proxy or "").password or "")
        return [self.client_secret, self.certificate_password, proxy_password]


def read_purview(values: Values) -> PurviewSettings:
    sign_in = values.choice("purview.sign-in", SIGN_INS) or ""
    values.required("purview.endpoint", "the account's address, such as https://ACCOUNT.purview.azure.com")
    if sign_in in ("client-secret", "certificate"):
        values.required("purview.tenant.id", "the id of the Entra tenant")
        values.required("purview.client.id", "the application (client) id of the app registration")
    if sign_in == "certificate":
        values.required("purview.client.certificate", "a PEM or PKCS#12 file with the certificate and its key")
    tenant_id = values.text("purview.tenant.id")
    if tenant_id and not re.fullmatch(r"[A-Za-z0-9.-]+", tenant_id):
        values.problem("purview.tenant.id", "must be the tenant's id or domain name")
    # The portal's "Atlas endpoint" ends in /catalog, and people paste it.
    endpoint = re.sub(r"(/catalog|/datamap)?(/api(/atlas/v2)?)?$", "", values.url("purview.endpoint") or "")
    return PurviewSettings(
        endpoint=endpoint,
        sign_in=sign_in,
        tenant_id=tenant_id,
        client_id=values.text("purview.client.id"),
        client_secret=(
            values.required("purview.client.secret", "the app's client secret, or choose a purview.sign-in")
            if sign_in == "client-secret"
            else None
        ),
        certificate=values.existing_file("purview.client.certificate"),
        certificate_password=values.text("purview.client.certificate-password"),
        federated_token_file=values.existing_file("purview.federated-token-file"),
        authority=values.url("purview.authority"),
        instance_discovery=values.flag("purview.instance-discovery"),
        scope=values.required("purview.scope", "the token's scope"),
        ca_file=_ca_file(values),
        proxy=values.url("purview.proxy", schemes=("http", "https"), credentials=True),
        type_prefix=read_type_prefix(values),
        batch_size=values.number("purview.batch-size", 1, 1000),
        timeout=values.number("purview.timeout", 1, 3600),
        max_attempts=values.number("purview.max-attempts", 1, 20),
    )


def _ca_file(values: Values) -> Path | None:
    path = values.existing_file("purview.ca-file")
    if path:
        try:
            ssl.create_default_context(cafile=path)
        except OSError:
            values.problem("purview.ca-file", f"names {path}, which holds no PEM certificate")
    return path


def read_type_prefix(values: Values) -> str:
    prefix = values.text("purview.type-prefix") or ""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,49}", prefix):
        values.problem("purview.type-prefix", "must be a letter, then at most 49 letters, digits or _")
    return prefix.rstrip("_")
