"""The rule for every outgoing connection: beyond loopback, a password or token travels only over verified TLS."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from bridge.config.declarations import OpenLineageKeys, WebhookKeys
from bridge.config.fields import is_loopback
from bridge.config.values import Values


def tls_advice(section: str) -> str:
    """`section` is the first word of the connection's settings."""
    return (
        f"For a certificate from a private CA, name that CA in {section}.ca-file; "
        f"to do without verified TLS, set {section}.allow-insecure=true"
    )


def refuse_plain_http(values: Values, key: str, url: str, proxy: str | None = None) -> None:
    """Notes a problem if a secret sent to this address would leave the machine unencrypted."""
    section = key.partition(".")[0]
    hosts = [urlsplit(hop).hostname or "" for hop in (url, proxy) if hop]
    if url.lower().startswith("http:") and not all(map(is_loopback, hosts)):
        values.problem(
            key, f"starts with http://, so a secret would travel unencrypted. Use https://. {tls_advice(section)}"
        )


def is_plain_loopback(url: str) -> bool:
    """A call to such an address must bypass any proxy, which would carry it off the machine unencrypted."""
    return url.lower().startswith("http:") and is_loopback(urlsplit(url).hostname or "")


@dataclass(frozen=True)
class Receiver:
    """A server that the bridge posts to: the webhook, or the OpenLineage server."""

    url: str = field(repr=False)
    ca_file: Path | None
    verifies_tls: bool


def read_receiver(
    values: Values, keys: WebhookKeys | OpenLineageKeys, url_key: str, url: str, *, gets_secret: bool
) -> Receiver:
    allows_insecure = keys.allow_insecure
    if gets_secret and not allows_insecure:
        refuse_plain_http(values, url_key, url)
    return Receiver(url, keys.ca_file, verifies_tls=bool(keys.ca_file) or not allows_insecure)
