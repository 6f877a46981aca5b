"""The settings for reaching Purview or Atlas."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from bridge.config.azure import AzureSignIn, password_in
from bridge.config.declarations import AtlasKeys, CatalogKeys, PurviewKeys
from bridge.config.kafka import KafkaSettings, read_kafka
from bridge.config.transport import refuse_plain_http
from bridge.config.values import Values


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
    kafka: KafkaSettings | None = None

    @property
    def endpoint_key(self) -> str:
        return "atlas.url" if self.kind == "atlas" else "purview.endpoint"

    @property
    def secrets(self) -> list[str | None]:
        return [*self.sign_in.secrets, password_in(self.proxy)]


def read_catalog_kind(values: Values) -> str:
    return values.section(CatalogKeys).kind


def read_type_prefix(values: Values) -> str:
    return values.section(CatalogKeys).type_prefix.rstrip("_")


def read_catalog_settings(values: Values) -> CatalogSettings:
    keys = values.section(CatalogKeys)
    is_atlas = keys.kind == "atlas"
    endpoint, sign_in = _atlas(values, keys.proxy) if is_atlas else _purview(values)
    allows_insecure = is_atlas and values.section(AtlasKeys).allow_insecure
    return CatalogSettings(
        kind=keys.kind,
        endpoint=endpoint,
        sign_in=sign_in,
        ca_file=keys.ca_file,
        verifies_tls=bool(keys.ca_file) or not allows_insecure,
        proxy=keys.proxy,
        type_prefix=read_type_prefix(values),
        batch_size=min(keys.batch_size, keys.max_rate or keys.batch_size),
        # Atlas on BerkeleyDB deadlocks when writes run side by side.
        concurrency=keys.concurrency or (1 if is_atlas else 8),
        max_rate=keys.max_rate,
        timeout=keys.timeout,
        max_attempts=keys.max_attempts,
        kafka=read_kafka(values),
    )


def _purview(values: Values) -> tuple[str, AzureSignIn]:
    keys = values.section(PurviewKeys)
    method = keys.sign_in
    if values.is_set("atlas.url") and not values.is_set("purview.endpoint"):
        values.problem("catalog.kind", "must be atlas for atlas.url to count")
    values.require("purview.endpoint", "the account's address, such as https://ACCOUNT.purview.azure.com")
    if not values.has_problem("purview.sign-in"):
        _require_credentials(values, method)
    # People paste the portal's "Atlas endpoint", which ends in /catalog.
    endpoint = re.sub(r"(/catalog|/datamap)?(/api(/atlas/v2)?)?$", "", keys.endpoint or "")
    return endpoint, AzureSignIn(
        method=method,
        tenant_id=keys.tenant_id,
        client_id=keys.client_id,
        client_secret=keys.client_secret if method == "client-secret" else None,
        certificate=keys.certificate,
        certificate_password=keys.certificate_password,
        federated_token_file=keys.federated_token_file,
        authority=keys.authority,
        instance_discovery=keys.instance_discovery,
        scope=keys.scope,
        proxy=keys.sign_in_proxy,
    )


def _require_credentials(values: Values, method: str) -> None:
    if method in ("client-secret", "certificate"):
        values.require("purview.tenant.id", "the id of the Entra tenant")
        values.require("purview.client.id", "the application (client) id of the app registration")
    if method == "client-secret":
        values.require("purview.client.secret", "the app's client secret, or choose a purview.sign-in")
    if method == "certificate":
        values.require("purview.client.certificate", "a PEM or PKCS#12 file with the certificate and its key")


def _atlas(values: Values, proxy: str | None) -> tuple[str, AtlasSignIn]:
    keys = values.section(AtlasKeys)
    values.require("atlas.url", "the server's address, such as https://HOST:21443")
    # People paste the address of the web page or of the API.
    endpoint = re.sub(r"(/api(/atlas(/v2)?)?|(/n)?/(index\.html|login\.jsp))$", "", keys.url or "")
    if not keys.allow_insecure:
        refuse_plain_http(values, "atlas.url", endpoint, proxy)
    if not values.is_set("atlas.token"):
        values.require("atlas.username", "a user's name, or set atlas.token")
        values.require("atlas.password", "that user's password")
    elif values.is_set("atlas.username"):
        values.problem("atlas.token", "is set, and so is atlas.username. Keep one")
    return endpoint, AtlasSignIn(keys.username, keys.password, keys.token)
