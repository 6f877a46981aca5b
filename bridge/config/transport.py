"""The rule for every outgoing connection: beyond loopback, a password or token travels only over verified TLS."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from bridge.config.values import Values


def is_loopback(host: str) -> bool:
    """Judged by the host as it is written, since what a name resolves to can change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def tls_advice(section: str) -> str:
    """`section` is the first word of the connection's settings."""
    return (
        f"For a certificate from a private CA, name that CA in {section}.ca-file; "
        f"to do without verified TLS, set {section}.allow-insecure=true"
    )


def refuse_plain_http(values: Values, key: str, url: str, proxy: str | None = None) -> None:
    """For an address that a secret is sent to."""
    section = key.partition(".")[0]
    hosts = [urlsplit(hop).hostname or "" for hop in (url, proxy) if hop]
    is_allowed = values.flag(f"{section}.allow-insecure")
    if url.lower().startswith("http:") and not (is_allowed or all(map(is_loopback, hosts))):
        values.problem(
            key, f"starts with http://, so a secret would travel unencrypted. Use https://. {tls_advice(section)}"
        )


def is_plain_loopback(url: str) -> bool:
    """Such a call must not take the environment's proxy, which would carry it off the machine unencrypted."""
    return url.lower().startswith("http:") and is_loopback(urlsplit(url).hostname or "")


@dataclass(frozen=True)
class Receiver:
    """A server that the bridge posts to: the webhook, or OpenLineage's."""

    url: str = field(repr=False)
    ca_file: Path | None
    verifies_tls: bool


def read_receiver(values: Values, section: str, url: str, *, gets_secret: bool) -> Receiver:
    if gets_secret:
        refuse_plain_http(values, f"{section}.url", url)
    ca_file = values.ca_file(f"{section}.ca-file")
    return Receiver(url, ca_file, verifies_tls=bool(ca_file) or not values.flag(f"{section}.allow-insecure"))
