"""The driver properties for Denodo, with those added that make the driver verify the server before it signs in."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl

from bridge.config.transport import is_loopback, tls_advice
from bridge.config.values import Values
from bridge.model.estate import Address

_FAMILY = "denodo.driver-properties"
_JDBC_NAMES = (
    "accessToken autoCommit chunkSize chunkTimeout connectTimeout identifiersUppercase password queryTimeout renewTGT "
    "ssl sslfactory sslmode sslrootcert sslTrustServerCertificate ticketCache useKerberos useOAuth2 user userAgent "
    "useTicketCache"
)
_JDBC_SPELLINGS = {name.lower(): name for name in _JDBC_NAMES.split()}
_JAVAS_TRUST = "org.postgresql.ssl.DefaultJavaSSLFactory"
"""Makes PostgreSQL's driver trust what Java does, as Denodo's driver does by itself."""
_VERIFYING_VALUES = {
    "ssl": ("true",),
    "sslmode": ("verify-full",),
    "ssltrustservercertificate": ("false",),
    "sslfactory": (_JAVAS_TRUST.lower(), "org.postgresql.ssl.libpqfactory"),
    "sslhostnameverifier": (),
}
"""By lower-case name. Any other value of one of these weakens TLS."""


class DriverSecurity(NamedTuple):
    properties: dict[str, str]
    ca_file: Path | None
    is_verified: bool


def read_driver_security(values: Values, address: Address, url: str) -> DriverSecurity:
    given = [(key, _spelled(values, key, name, address), value) for key, name, value in values.members(_FAMILY)]
    properties = {name: value for _, name, value in given}
    given += [("denodo.url", name, value) for name, value in parse_qsl(url.partition("?")[2], keep_blank_values=True)]
    ca_file = values.ca_file("denodo.ca-file")
    if address.is_export:
        return DriverSecurity(properties, ca_file, is_verified=False)

    # A driver takes these in place of the URL's host.
    hosts = [address.host, *(value for _, name, value in given if name.lower() in ("host", "hostaddr", "pghost"))]
    is_required = not (values.flag("denodo.allow-insecure") or all(map(is_loopback, hosts)))
    is_asked_for = any((name.lower(), value.lower()) == ("sslmode", "verify-full") for _, name, value in given)
    if not (is_required or is_asked_for or ca_file):
        return DriverSecurity(properties, ca_file, is_verified=False)

    for key, name, value in given:
        if value.lower() not in _VERIFYING_VALUES.get(name.lower(), (value.lower(),)):
            problem = f"sets {name} so that Denodo's certificate would not be verified. Remove that"
            values.problem(key, f"{problem}. {tls_advice('denodo')}")
    verifying = _verifying_properties(url, address, (name for _, name, _ in given))
    if verifying is None:
        problem = "names a JDBC driver of which the bridge does not know how it verifies TLS"
        values.problem("denodo.url", f"{problem}. Set TLS up in {_FAMILY}.*, and then set denodo.allow-insecure=true")
    return DriverSecurity(properties | (verifying or {}), ca_file, is_verified=True)


def _spelled(values: Values, key: str, name: str, address: Address) -> str:
    """A driver ignores a property in the wrong case without a word, and an environment variable is in capitals."""
    if address.route != "jdbc":
        return name.lower()  # As all of libpq's are.
    if name.lower() not in _JDBC_SPELLINGS and name.isupper() and values.is_from_environment(key):
        advice = f"Write it in the settings file as the driver spells it: {_FAMILY}.NAME=${{VARIABLE}}"
        values.problem(key, f"is in capitals, and the driver may not know it so. {advice}")
    return _JDBC_SPELLINGS.get(name.lower(), name)


def _verifying_properties(url: str, address: Address, given_names: Iterable[str]) -> dict[str, str] | None:
    if address.route != "jdbc":
        return {"sslmode": "verify-full"}
    if re.match("jdbc:(denodo|vdb):", url, re.IGNORECASE):
        return {"ssl": "true"}  # Without it, the driver tries plain text first.
    if re.match("jdbc:postgresql:", url, re.IGNORECASE):
        has_own_trust = not {"sslrootcert", "sslfactory"}.isdisjoint(given_names)
        return {"sslmode": "verify-full"} | ({} if has_own_trust else {"sslfactory": _JAVAS_TRUST})
    return None
