"""The settings for reaching Purview or Atlas."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bridge.config.transport import refuse_plain_http
from bridge.config.values import Values

SIGN_INS = ("client-secret", "certificate", "workload-identity", "managed-identity")


@dataclass(frozen=True)
class AzureSignIn:
    method: str
    tenant_id: str | None
    client_id: str | None
    client_secret: str | None = field(repr=False)
    certificate: Path | None
    certificate_password: str | None = field(repr=False)
    federated_token_file: Path | None
    authority: str | None
    instance_discovery: bool
    scope: str
    proxy: str | None = field(repr=False)

    @property
    def secrets(self) -> list[str | None]:
        return [self.client_secret, self.certificate_password, _password_in(self.proxy)]


@dataclass(frozen=True)
class AtlasSignIn:
    username: str | None
    password: str | None = field(repr=False)
    token: str | None = field(repr=False)

    @property
    def secrets(self) -> list[str | None]:
        return [self.password, self.token]


@dataclass(frozen=True)
class CatalogSettings:
    kind: str
    endpoint: str
    sign_in: AzureSignIn | AtlasSignIn
    ca_file: Path | None
    verifies_tls: bool
    proxy: str | None = field(repr=False)
    type_prefix: str
    batch_size: int
    concurrency: int
    max_rate: int | None
    timeout: int
    max_attempts: int

    @property
    def endpoint_key(self) -> str:
        return "atlas.url" if self.kind == "atlas" else "purview.endpoint"

    @property
    def secrets(self) -> list[str | None]:
        return [*self.sign_in.secrets, _password_in(self.proxy)]


def _password_in(url: str | None) -> str:
    return unquote(urlsplit(url or "").password or "")


def read_catalog_kind(values: Values) -> str:
    return values.choice("catalog.kind", ("purview", "atlas")) or "purview"


def read_catalog_settings(values: Values) -> CatalogSettings:
    kind = read_catalog_kind(values)
    endpoint, sign_in = _atlas(values) if kind == "atlas" else _purview(values)
    max_rate = values.number("purview.max-rate", 1, 100_000) if values.text("purview.max-rate") else None
    ca_file = values.ca_file("purview.ca-file")
    proxy = values.url("purview.proxy", schemes=("http", "https"), credentials=True)
    if kind == "atlas":
        refuse_plain_http(values, "atlas.url", endpoint, proxy)
    return CatalogSettings(
        kind=kind,
        endpoint=endpoint,
        sign_in=sign_in,
        ca_file=ca_file,
        verifies_tls=bool(ca_file or kind != "atlas" or not values.flag("atlas.allow-insecure")),
        proxy=proxy,
        type_prefix=read_type_prefix(values),
        batch_size=min(values.number("purview.batch-size", 1, 1000), max_rate or 1000),
        concurrency=_concurrency(values, kind),
        max_rate=max_rate,
        timeout=values.number("purview.timeout", 1, 3600),
        max_attempts=values.number("purview.max-attempts", 1, 20),
    )


def _concurrency(values: Values, kind: str) -> int:
    if values.text("purview.concurrency"):
        return values.number("purview.concurrency", 1, 64)
    return 1 if kind == "atlas" else 8  # Atlas on BerkeleyDB deadlocks when writes run side by side.


def _purview(values: Values) -> tuple[str, AzureSignIn]:
    method = values.choice("purview.sign-in", SIGN_INS) or ""
    if values.text("atlas.url") and not values.text("purview.endpoint"):
        values.problem("catalog.kind", "must be atlas for atlas.url to count")
    values.required("purview.endpoint", "the account's address, such as https://ACCOUNT.purview.azure.com")
    if method in ("client-secret", "certificate"):
        values.required("purview.tenant.id", "the id of the Entra tenant")
        values.required("purview.client.id", "the application (client) id of the app registration")
    if method == "certificate":
        values.required("purview.client.certificate", "a PEM or PKCS#12 file with the certificate and its key")
    tenant_id = values.text("purview.tenant.id")
    if tenant_id and not re.fullmatch(r"[A-Za-z0-9.-]+", tenant_id):
        values.problem("purview.tenant.id", "must be the tenant's id or domain name")
    # The portal's "Atlas endpoint" ends in /catalog, and people paste it.
    endpoint = re.sub(r"(/catalog|/datamap)?(/api(/atlas/v2)?)?$", "", values.url("purview.endpoint") or "")
    return endpoint, AzureSignIn(
        method=method,
        tenant_id=tenant_id,
        client_id=values.text("purview.client.id"),
        client_secret=(
            values.required("purview.client.secret", "the app's client secret, or choose a purview.sign-in")
            if method == "client-secret"
            else None
        ),
        certificate=values.existing_file("purview.client.certificate"),
        certificate_password=values.text("purview.client.certificate-password"),
        federated_token_file=values.existing_file("purview.federated-token-file"),
        authority=values.url("purview.authority"),
        instance_discovery=values.flag("purview.instance-discovery"),
        scope=values.required("purview.scope", "the token's scope"),
        proxy=values.url("purview.sign-in-proxy", schemes=("http", "https"), credentials=True),
    )


def _atlas(values: Values) -> tuple[str, AtlasSignIn]:
    values.required("atlas.url", "the server's address, such as https://HOST:21443")
    # People paste the address of the web page or of the API.
    url = values.url("atlas.url", ("https", "http")) or ""
    endpoint = re.sub(r"(/api(/atlas(/v2)?)?|(/n)?/(index\.html|login\.jsp))$", "", url)
    token, username = values.text("atlas.token"), values.text("atlas.username")
    if token and username:
        values.problem("atlas.token", "is set, and so is atlas.username. Keep one")
    elif token and not re.fullmatch(r"[!-~]+", token):
        values.problem("atlas.token", "must be the token alone: ASCII without spaces")
    elif not token:
        if ":" in values.required("atlas.username", "a user's name, or set atlas.token"):
            values.problem("atlas.username", "cannot hold a colon")
        values.required("atlas.password", "that user's password")
    return endpoint, AtlasSignIn(username, values.text("atlas.password"), token)


def read_type_prefix(values: Values) -> str:
    prefix = values.text("purview.type-prefix") or ""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,49}", prefix):
        values.problem("purview.type-prefix", "must be a letter, then at most 49 letters, digits or _")
    return prefix.rstrip("_")
