"""Every setting, declared once with its key, type, limits, default and description.

To add a setting, add a field here, read it through `Values.section`, and run `python bin/settings_reference.py`.
A field of type `dict` declares a family of keys that end in a name of the user's choice, as `server.token.NAME` does.
If the name goes in the middle, the key says where: `source.NAME.url`.
"""

import re
import shlex
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

import webencodings
from pydantic import AfterValidator, BeforeValidator, PlainValidator

from bridge.config import jasypt
from bridge.config.fields import (
    CaFile,
    Flag,
    HttpsUrl,
    LocalPath,
    Number,
    ProxyUrl,
    ReadableFile,
    Secret,
    Section,
    Trait,
    Url,
    UrlWithQuery,
    check_url,
    matching,
    setting,
)
from bridge.mapping.rules.rules import LABEL
from bridge.model.policy import Limit
from bridge.model.text import suggestion


def _split_jvm_options(text: str) -> list[str]:
    words = shlex.shlex(text, posix=True)
    # A backslash may be part of a Windows path, and a # part of a password.
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        options = list(words)
    except ValueError:
        raise ValueError("has a quote that is never closed") from None
    if not all(option.startswith("-") for option in options):
        raise ValueError("must be options that start with -. Quote any that holds a space")
    return options


def check_encoding(label: str) -> str:
    if not (label.isascii() and webencodings.lookup(label)):
        raise ValueError("must be an encoding such as utf-8, windows-1252, shift_jis or utf-16le")
    return label


def _parse_time_zone(name: str) -> ZoneInfo:
    if name not in (zones := available_timezones()):
        raise ValueError(f"must be a zone such as Europe/Madrid.{suggestion(name, zones)}")
    return ZoneInfo(name)


def _parse_size(text: str) -> int:
    size = re.fullmatch(r"([1-9][0-9]{0,11}) ?(|B|KB|MB|GB)", text.upper())
    if not size:
        raise ValueError("must be a size such as 10MB")
    return int(size[1]) * {"KB": 2**10, "MB": 2**20, "GB": 2**30}.get(size[2], 1)


_BROKERS = r"[\w.:\[\]-]+:\d+(\s*,\s*[\w.:\[\]-]+:\d+)*"

JvmOptions = Annotated[list[str], BeforeValidator(_split_jvm_options), Trait.HOLDS_PATH]
Encoding = Annotated[str, AfterValidator(check_encoding)]
Token = Annotated[Secret, matching("[!-~]+", "must be the token alone: ASCII without spaces, as it goes in a header")]
TenantId = Annotated[str, matching("[A-Za-z0-9.-]+", "must be the tenant's id or domain name")]
BasicAuthUser = Annotated[str, matching("[^:]+", "cannot hold a colon")]
TypePrefix = Annotated[
    str, matching("[A-Za-z][A-Za-z0-9_]{0,49}", "must be a letter, then at most 49 letters, digits or _")
]
Label = Annotated[str, matching(LABEL, "must be at most 50 letters, digits, - or _, because it becomes a label")]
ListenAddress = Annotated[str, matching(r"\[?[A-Za-z0-9.:_-]{1,200}\]?", "must be an IP address or a host name")]
# A webhook's secret is often in its query, so the address is kept whole.
WebhookUrl = Annotated[Secret, AfterValidator(lambda text: check_url(text.strip()))]
SignInMethod = Literal["client-secret", "certificate", "workload-identity", "managed-identity"]
RoleName = Annotated[Literal["lineage", "read", "sync", "delete"], BeforeValidator(str.lower)]


CatalogLink = Annotated[str, matching(r"https?://[^\s@]*\{guid\}\S*", "must be a web address with {guid} in it")]


class DenodoKeys(Section, title="Denodo"):
    """Unless Denodo is on loopback, it must offer [verified TLS](security.md#connections)."""

    url: Annotated[str, Trait.HOLDS_PATH] | None = setting(
        "denodo.url",
        "Required. `jdbc:denodo://HOST:9999/admin` (or `jdbc:vdb:`) uses JDBC, and `postgresql://HOST:9996/admin` "
        "needs no Java. Name any database that the account may connect to. `file:PATH` reads [a VQL export](export.md)",
    )
    username: str | None = setting("denodo.username", "The account. Leave it out for a ticket cache or a token")
    password: Secret | None = setting("denodo.password", "The account's password")
    ca_file: CaFile | None = setting("denodo.ca-file", "A PEM file with the private CA of Denodo's certificate")
    allow_insecure: Flag = setting("denodo.allow-insecure", "Sign in without verified TLS", default=False)
    driver_path: LocalPath = setting(
        "denodo.driver-path",
        "The JDBC driver's jar, or a folder of jars. The driver must not be newer than the server",
        default="../lib",
    )
    driver_class: str = setting(
        "denodo.driver-class-name", "The JDBC driver's class", default="com.denodo.vdp.jdbc.Driver"
    )
    driver_properties: dict[str, Secret] = setting(
        "denodo.driver-properties",
        "A property for the JDBC driver or for libpq. Spell `NAME` as the driver does. "
        "In an environment variable, only well-known names work",
    )
    jvm_options: JvmOptions | None = setting(
        "denodo.jvm-options",
        "Options for Java, separated by spaces. `-Djava.*` and `-Djavax.*` arguments are passed on too. "
        "Any `-X` option replaces the bridge's own choice of a small heap and the serial collector",
    )
    connect_timeout: Number = setting(
        "denodo.connect-timeout", "Seconds to wait for a connection", default=30, between=(1, 3600)
    )
    query_timeout: Number = setting(
        "denodo.query-timeout", "Seconds to wait for a query", default=900, between=(1, 86400)
    )
    connections: Number = setting(
        "denodo.connections",
        "The most connections at once. They are opened as needed. Denodo Express serves 3",
        default=8,
        between=(1, 32),
    )
    tags: Flag = setting("denodo.tags", "Read tags. If `false`, the catalog keeps the tags that it has", default=True)
    catalog_url: Url | None = setting("denodo.catalog.url", "The Data Catalog's address, for each view's `catalogURL`")


class ExportKeys(Section, title="A VQL export"):
    """These settings apply when `denodo.url` names [an export](export.md)."""

    database: str | None = setting("denodo.export.database", "The export's database, if the export names none")
    properties: ReadableFile | None = setting(
        "denodo.export.properties", "The file with the values of the export's placeholders"
    )
    encoding: Encoding = setting(
        "denodo.export.encoding",
        "The encoding of the export's `.vql` and `.properties` files, such as `windows-1252`, `shift_jis` or "
        "`utf-16le`. A byte order mark in a file overrides it",
        default="utf-8",
    )


class NameKeys(Section, title="Asset names"):
    """Give each Denodo server its own prefix, and set it before the first sync."""

    prefix: str | None = setting(
        "prefix.qualified.name",
        "The start of every qualified name. The default is `denodo://` and `denodo.host`. "
        "With the default, a new host name halts the sync",
        also="prefix.qualilified.name",  # Denodo's manual prints it so.
    )
    host: str | None = setting("denodo.host", "The host for the default prefix. The default is that of `denodo.url`")


class PurviewKeys(Section, title="Purview"):
    """[Signing in to Purview](#signing-in-to-purview) says which settings each method needs."""

    endpoint: HttpsUrl | None = setting(
        "purview.endpoint",
        "Required. `https://ACCOUNT.purview.azure.com`. A trailing `/catalog`, `/datamap` or `/api` is dropped",
    )
    sign_in: SignInMethod = setting(
        "purview.sign-in", "How to sign in. The bridge never tries another method", default="client-secret"
    )
    tenant_id: TenantId | None = setting("purview.tenant.id", "The Entra tenant's id or domain name")
    client_id: str | None = setting("purview.client.id", "The application (client) id")
    client_secret: Secret | None = setting("purview.client.secret", "The application's client secret")
    certificate: ReadableFile | None = setting(
        "purview.client.certificate", "A PEM or PKCS#12 file with the application's certificate and its key"
    )
    certificate_password: Secret | None = setting("purview.client.certificate-password", "That file's password")
    federated_token_file: ReadableFile | None = setting(
        "purview.federated-token-file", "The file with a workload identity's token"
    )
    authority: HttpsUrl | None = setting(
        "purview.authority",
        "Where to sign in, such as `https://login.microsoftonline.us`. The default is Azure's public cloud",
    )
    instance_discovery: Flag = setting(
        "purview.instance-discovery", "Set it to `false` for an authority that Microsoft does not list", default=True
    )
    scope: str = setting("purview.scope", "The scope of the access token", default="https://purview.azure.net/.default")
    sign_in_proxy: ProxyUrl | None = setting(
        "purview.sign-in-proxy", "A proxy for the sign-in alone. The default is `purview.proxy`"
    )


class AtlasKeys(Section, title="Atlas"):
    """To use [Apache Atlas](atlas.md) in place of Purview, set `catalog.kind=atlas` and these."""

    url: Url | None = setting("atlas.url", "Required. `https://HOST:21443`. On loopback, `http://` works too")
    username: BasicAuthUser | None = setting("atlas.username", "The user, for basic authentication")
    password: Secret | None = setting("atlas.password", "That user's password")
    token: Token | None = setting("atlas.token", "A bearer token, in place of the user and the password")
    allow_insecure: Flag = setting(
        "atlas.allow-insecure", "Allow `http://` to any host, and an unverified certificate", default=False
    )


class CatalogKeys(Section, title="Either catalog"):
    """These settings apply to Purview and to Atlas."""

    kind: Literal["purview", "atlas"] = setting("catalog.kind", "The catalog to write to", default="purview")
    ca_file: CaFile | None = setting(
        "purview.ca-file",
        "A PEM bundle that replaces the usual root certificates, for the catalog and the sign-in",
        also="atlas.ca-file",
    )
    proxy: ProxyUrl | None = setting(
        "purview.proxy",
        "`http://[USER:PASSWORD@]HOST:PORT`, for the catalog and the sign-in. The default is `HTTPS_PROXY`",
        also="atlas.proxy",
    )
    type_prefix: TypePrefix = setting(
        "purview.type-prefix",
        "The start of every type and relationship name. Choose it before the first sync",
        default="denodo",
        also="atlas.type-prefix",
    )
    batch_size: Number = setting(
        "purview.batch-size",
        "Entities in one write. If the catalog refuses a batch, the bridge halves it, and later batches grow back",
        default=50,
        between=(1, 1000),
        also="atlas.batch-size",
    )
    concurrency: Number | None = setting(
        "purview.concurrency",
        "The most requests at once. The default is 8 for Purview and 1 for Atlas",
        between=(1, 64),
        also="atlas.concurrency",
    )
    max_rate: Number | None = setting(
        "purview.max-rate",
        "The most operations a second in one sync. Each entity written counts as one, and so does any other request. "
        "No batch is larger than this",
        between=(1, 100_000),
        also="atlas.max-rate",
    )
    timeout: Number = setting(
        "purview.timeout", "Seconds to wait for a reply", default=120, between=(1, 3600), also="atlas.timeout"
    )
    max_attempts: Number = setting(
        "purview.max-attempts", "How often to try one request", default=7, between=(1, 20), also="atlas.max-attempts"
    )


class KafkaKeys(Section, title="Kafka"):
    """With `atlas.kafka.bootstrap.servers` set, [new assets go through Kafka](kafka.md), to Atlas or to Purview."""

    servers: Annotated[str, matching(_BROKERS, "must be HOST:PORT, or several with commas between them")] | None = (
        setting("atlas.kafka.bootstrap.servers", "`HOST:PORT` of a broker. Separate several by commas")
    )
    topic: Annotated[str, matching(r"[\w.-]{1,249}", "must be a topic's name")] = setting(
        "atlas.kafka.topic",
        "The topic that the catalog reads. On Event Hubs, it is the hub's name",
        default="ATLAS_HOOK",
    )
    protocol: Literal["SSL", "SASL_SSL", "PLAINTEXT", "SASL_PLAINTEXT"] | None = setting(
        "atlas.kafka.security.protocol",
        "The default has SASL if a user is set, and TLS unless every broker is on loopback",
    )
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = setting(
        "atlas.kafka.sasl.mechanism", "How SASL signs in", default="PLAIN"
    )
    username: str | None = setting("atlas.kafka.sasl.username", "The user. On Event Hubs, it is `$ConnectionString`")
    password: Secret | None = setting("atlas.kafka.sasl.password", "Its password, or Event Hubs' connection string")
    ca_file: CaFile | None = setting(
        "atlas.kafka.ca-file", "A PEM file with the private CA of the brokers' certificates"
    )
    allow_insecure: Flag = setting(
        "atlas.kafka.allow-insecure", "Allow a protocol without TLS to any host", default=False
    )
    timeout: Number = setting(
        "atlas.kafka.timeout",
        "Seconds to wait for the broker, and for the catalog to read one more message",
        default=120,
        between=(1, 3600),
    )


class SourceKeys(Section, title="Scanned databases"):
    """Each database that [`scan`](scan.md) reads has a `NAME` of letters, digits, `-` and `_`."""

    urls: dict[str, Secret] = setting(
        "source.NAME.url", "Required. The JDBC URL, with any driver properties, as `jdbc:postgresql://HOST/DATABASE`"
    )
    usernames: dict[str, str] = setting("source.NAME.username", "The account")
    passwords: dict[str, Secret] = setting("source.NAME.password", "The account's password")
    driver_paths: dict[str, LocalPath] = setting(
        "source.NAME.driver-path", "The driver's jar, or a folder of jars. The default is `denodo.driver-path`"
    )
    driver_classes: dict[str, str] = setting(
        "source.NAME.driver-class-name", "The driver's class. By default, the first driver that takes the URL is used"
    )
    schemas: dict[str, str] = setting(
        "source.NAME.schemas", "The schemas to scan, separated by commas. `*` matches any text. The default is all"
    )
    tables: dict[str, str] = setting("source.NAME.tables", "Likewise the tables, each as `TABLE` or `SCHEMA.TABLE`")
    only_used: dict[str, Flag] = setting("source.NAME.only-used", "`true` scans only the tables that base views read")
    ca_files: dict[str, CaFile] = setting(
        "source.NAME.ca-file", "For PostgreSQL and MariaDB: a PEM file with the private CA of the server's certificate"
    )
    allow_insecure: dict[str, Flag] = setting("source.NAME.allow-insecure", "`true` signs in without verified TLS")


class LineageKeys(Section, title="Lineage"):
    """[Lineage](lineage.md) has examples of these settings."""

    columns: Flag = setting(
        "lineage.columns", "Read column lineage. If `false`, the catalog keeps what it has", default=True
    )
    sources: Flag = setting(
        "lineage.sources",
        "Read data sources' addresses, and link to scanned assets. If `false`, the catalog keeps what it has",
        default=True,
    )
    show_literals: Flag = setting(
        "lineage.show-literals",
        "Show [text literals](security.md#literals) in expressions, except those that a function takes as a key",
        default=False,
    )
    host_aliases: dict[str, str] = setting(
        "lineage.host-alias", "Other names under which the host `NAME` was scanned, separated by commas"
    )
    templates: dict[str, str] = setting("lineage.template", "A type and a qualified name to try for a source's tables")
    file_patterns: dict[str, str] = setting(
        "lineage.file-pattern", "A pattern for the qualified name of a scanned set of files"
    )
    consumers: ReadableFile | None = setting("lineage.consumers", "A CSV file of views and the assets that use them")


class OpenLineageKeys(Section, title="OpenLineage"):
    """If a file or a server is set, each successful sync also writes [OpenLineage events](lineage.md#openlineage)."""

    file: LocalPath | None = setting("openlineage.file", "The file to write the events to")
    url: UrlWithQuery | None = setting("openlineage.url", "The server to post the events to")
    api_key: Secret | None = setting("openlineage.api-key", "That server's API key")
    ca_file: CaFile | None = setting("openlineage.ca-file", "A PEM file with that server's private CA")
    allow_insecure: Flag = setting(
        "openlineage.allow-insecure", "Post without [verified TLS](security.md#connections)", default=False
    )


class JobKeys(Section, title="Jobs"):
    """[Lineage from jobs](jobs.md) explains these settings."""

    mounts: dict[str, str] = setting("jobs.mount", "A path that jobs use, a space, and the URI that it stands for")
    placeholders: Flag = setting(
        "jobs.placeholders", "Create an asset for a table or a file that no scan has found yet", default=False
    )
    collection: str | None = setting(
        "jobs.collection-id", "The collection for new processes and placeholders. The default is the server asset's"
    )
    max_queue: Number = setting(
        "jobs.max-queue", "The most events that may wait to be written", default=100_000, between=(1, 10_000_000)
    )


class PolicyKeys(Section, title="Rules and deletion"):
    """[Rules](rules.md) and [Deletion](deletion.md) explain these settings."""

    rules: ReadableFile | None = setting("bridge.rules", "The rules file")
    environment: Label | None = setting(
        "bridge.environment",
        "A label for every asset, such as `production`. It tells several servers apart in the catalog's search. "
        "`none` takes the label off",
    )
    deletion_allowed: Flag = setting(
        "deletion.allowed", "`false` forbids every deletion, whatever a request says", default=True
    )
    second_person: Flag = setting(
        "deletion.second-person",
        "A deletion needs [the approval of two people](sign-on.md#a-second-person) who have signed in",
        default=False,
    )
    grace_days: Number = setting(
        "deletion.grace-days",
        "Days to keep an obsolete asset, if the request has no `graceDays`",
        default=0,
        between=(0, 3650),
    )
    max_deletions: Annotated[Limit, PlainValidator(Limit.parse)] | None = setting(
        "deletion.max-deletions",
        "A count such as `50`, or a share such as `10%`, above which a deletion halts. "
        "It applies if the request has no `maxDeletions`",
    )


class ServerKeys(Section, title="The service"):
    """If no certificate is set, the first start makes a self-signed one: `tls/certificate.pem` in the state folder.
    Clients can trust that file. It lasts 825 days, and a start in its last 30 days replaces it.
    Delete it to get a new one.
    """

    address: ListenAddress = setting("server.address", "The address to listen on", default="127.0.0.1")
    port: Number = setting("server.port", "The port to listen on", default=8442, between=(1, 65535))
    public_url: Url | None = setting(
        "server.public-url", "The address at which people reach the service, for links in alerts and for single sign-on"
    )
    api_token: Token | None = setting(
        "server.api-token",
        "Callers send it as `Authorization: Bearer TOKEN`. "
        "If no token is set, [the first start makes one](security.md#who-may-call-the-service)",
    )
    tokens: dict[str, Token] = setting("server.token", "[A token for the caller](service.md#tokens-and-roles) `NAME`")
    roles: dict[str, RoleName] = setting("server.role", "That caller's role. The default is `read`")
    allow_unauthenticated: Flag = setting(
        "server.allow-unauthenticated",
        "If no token is set, let anyone who can reach the port sync and delete",
        default=False,
    )
    tls: Flag = setting(
        "server.ssl.enabled", "`false` serves plain HTTP, for use behind a proxy that ends TLS", default=True
    )
    key_store: ReadableFile | None = setting(
        "server.ssl.key-store", "A PKCS#12 file, or one PEM file with the chain and the key. Convert a JKS file first"
    )
    key_store_password: Secret | None = setting("server.ssl.key-store-password", "The key store's password")
    key_alias: str | None = setting(
        "server.ssl.key-alias", "The bridge reads only the store's first key, and checks that it has this alias"
    )
    certificate: ReadableFile | None = setting(
        "server.ssl.certificate", "A PEM file with the chain, in place of a key store"
    )
    private_key: ReadableFile | None = setting(
        "server.ssl.certificate-private-key", "A PEM file with that certificate's key"
    )
    key_password: Secret | None = setting("server.ssl.key-password", "That key's password")
    client_ca: CaFile | None = setting(
        "server.ssl.client-ca", "A PEM file with a CA. Every caller then needs a certificate from that CA"
    )


class ConsoleKeys(Section, title="The console"):
    """[The console](console.md) works without these."""

    people: ReadableFile | None = setting(
        "console.people",
        "A CSV file with the headings `id` and `displayName`, which gives owners and experts their names",
    )
    catalog_link: CatalogLink | None = setting(
        "console.catalog-link",
        "The address of an asset in the catalog's portal, with `{guid}` in it. "
        "The default suits Atlas, and Purview at `ACCOUNT.purview.azure.com`",
    )


class SsoKeys(Section, title="Single sign-on"):
    """With `sso.issuer` set, [people sign in by OpenID Connect](sign-on.md). It needs `server.public-url` too."""

    issuer: Url | None = setting("sso.issuer", "For Entra, `https://login.microsoftonline.com/TENANT_ID/v2.0`")
    client_id: str | None = setting("sso.client.id", "The application (client) id of the console's app registration")
    client_secret: Secret | None = setting("sso.client.secret", "Its client secret")
    roles: dict[str, str] = setting(
        "sso.role", "The app roles, group ids or object ids that get the bridge's role `NAME`, separated by commas"
    )
    audiences: str | None = setting(
        "sso.audience",
        "The audiences that the API takes in an access token, separated by commas. "
        "The default is the client id, with and without `api://`",
    )
    scope: str = setting("sso.scope", "The scopes that the console asks for", default="openid profile email")
    ca_file: CaFile | None = setting("sso.ca-file", "A PEM file with the provider's private CA")
    proxy: ProxyUrl | None = setting("sso.proxy", "A proxy for calls to the provider. The default is `HTTPS_PROXY`")


class ScheduleKeys(Section, title="The schedule"):
    """Each [scheduled sync](service.md#the-schedule) has a cron expression and a request under the same `NAME`."""

    crons: dict[str, str] = setting("schedule.cron", "When to sync. `0 2 * * *` is 02:00 each day")
    requests: dict[str, str] = setting("schedule.request", "The request, as a file's name or as JSON")
    time_zone: Annotated[ZoneInfo, PlainValidator(_parse_time_zone)] = setting(
        "schedule.time-zone", "The zone of the cron expressions, such as `Europe/Madrid`", default="UTC"
    )
    paused: Flag = setting("schedule.paused", "Start no scheduled sync", default=False)


class WebhookKeys(Section, title="The webhook"):
    """The bridge calls [the webhook](alerts.md) when a sync needs a person."""

    url: WebhookUrl | None = setting("webhook.url", "The address to post to")
    format: Literal["auto", "json", "teams"] = setting(
        "webhook.format", "`auto` sends a card to a Teams workflow's address, and JSON to any other", default="auto"
    )
    ca_file: CaFile | None = setting("webhook.ca-file", "A PEM file with that server's private CA")
    allow_insecure: Flag = setting(
        "webhook.allow-insecure", "Post without [verified TLS](security.md#connections)", default=False
    )


class StateKeys(Section, title="State and log"):
    """Processes that sync the same databases must share the state folder. Give each process its own log file."""

    state_dir: LocalPath = setting(
        "bridge.state-dir",
        "The folder for the deletion archive, the history, locks, the prefixes used, "
        "and the token and certificate that the service made",
        default="../var",
    )
    history_days: Number = setting(
        "history.retention-days", "Days to keep a run. 0 keeps it for ever", default=400, between=(0, 36500)
    )
    archive_days: Number = setting(
        "archive.retention-days", "Days to keep a deleted asset. 0 keeps it for ever", default=0, between=(0, 36500)
    )
    log_level: Literal["trace", "debug", "info", "warn", "warning", "error"] = setting(
        "logging.level",
        "The lowest level to log. `trace` logs the same as `debug`",
        default="info",
        also="logging.level.root",  # Spring spells it so.
    )
    log_format: Literal["text", "json"] = setting("logging.format", "The format of a log line", default="text")
    log_file: LocalPath | None = setting("logging.file.name", "A file to log to, in addition to standard error")
    log_max_bytes: Annotated[int, BeforeValidator(_parse_size)] = setting(
        "logging.file.max-size", "The size at which the log file rotates", default="10MB"
    )
    log_max_history: Number = setting(
        "logging.file.max-history", "How many rotated log files to keep", default=7, between=(1, 1000)
    )


class JasyptKeys(Section, title="Jasypt"):
    """These settings say how to decrypt [encrypted values](#encrypted-values). They cannot be encrypted themselves."""

    password: Secret | None = setting("jasypt.encryptor.password", f"The key, if `{jasypt.KEY_NAME}` is not set")
    algorithm: jasypt.Algorithm | None = setting(
        "jasypt.encryptor.algorithm", "The only algorithm to try. By default, the bridge tries each"
    )
    iterations: Number = setting(
        "jasypt.encryptor.key-obtention-iterations",
        "The number of iterations that the values were encrypted with",
        default=jasypt.ITERATIONS,
        between=(1, 10_000_000),
    )


class VaultKeys(Section, title="Key Vault"):
    """These settings say how to read [values from Key Vault](#values-from-key-vault). They cannot be in it."""

    url: HttpsUrl | None = setting("vault.url", "`https://NAME.vault.azure.net`")
    sign_in: SignInMethod | None = setting("vault.sign-in", "Required. How to sign in, as for Purview")
    tenant_id: TenantId | None = setting("vault.tenant.id", "The Entra tenant's id or domain name")
    client_id: str | None = setting("vault.client.id", "The application (client) id")
    client_secret: Secret | None = setting("vault.client.secret", "The application's client secret")
    certificate: ReadableFile | None = setting("vault.client.certificate", "A file with its certificate and key")
    certificate_password: Secret | None = setting("vault.client.certificate-password", "That file's password")
    federated_token_file: ReadableFile | None = setting(
        "vault.federated-token-file", "The file with a workload identity's token"
    )
    authority: HttpsUrl | None = setting("vault.authority", "Where to sign in. The default is Azure's public cloud")
    instance_discovery: Flag = setting(
        "vault.instance-discovery", "Set it to `false` for an authority that Microsoft does not list", default=True
    )
    ca_file: CaFile | None = setting("vault.ca-file", "A PEM bundle that replaces the usual root certificates")
    proxy: ProxyUrl | None = setting("vault.proxy", "A proxy for the vault and the sign-in")
    refresh_seconds: Number = setting(
        "vault.refresh-seconds", "How often the service reads the values again", default=300, between=(1, 86400)
    )


SECTIONS: list[type[Section]] = Section.__subclasses__()

REMOVED_KEYS = {"deletion.max": "deletion.max-deletions"}
"""Keys of earlier releases, each with its replacement. Such a key stops the start, so that no limit lapses unseen."""
