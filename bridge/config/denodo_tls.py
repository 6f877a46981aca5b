"""Builds the driver properties, and adds those that make the driver verify Denodo before it signs in."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import parse_qsl

from bridge.config.declarations import DenodoKeys
from bridge.config.fields import is_loopback
from bridge.config.transport import tls_advice
from bridge.config.values import Values
from bridge.model.estate import Address

_FAMILY = "denodo.driver-properties"
_JDBC_NAMES = (
    "accessToken autoCommit chunkSize chunkTimeout connectTimeout identifiersUppercase password queryTimeout renewTGT "
    "ssl sslfactory sslmode sslrootcert sslTrustServerCertificate ticketCache useKerberos useOAuth2 user userAgent "
    "useTicketCache"
)
_JDBC_SPELLINGS = {name.lower(): name for name in _JDBC_NAMES.split()}
_JAVA_TRUST_FACTORY = "org.postgresql.ssl.DefaultJavaSSLFactory"
"""This factory makes PostgreSQL's driver use Java's trust store, which Denodo's driver uses anyway."""
_VERIFYING_VALUES = {
    "ssl": ("true",),
    "sslmode": ("verify-full",),
    "ssltrustservercertificate": ("false",),
    "sslfactory": (_JAVA_TRUST_FACTORY.lower(), "org.postgresql.ssl.libpqfactory"),
    "sslhostnameverifier": (),
}
"""The safe values of each property, by its lower-case name. Any other value weakens TLS."""


class DriverSecurity(NamedTuple):
    properties: dict[str, str]
    is_verified: bool


def read_driver_security(values: Values, address: Address) -> DriverSecurity:
    keys = values.section(DenodoKeys)
    url = keys.url or ""
    given = [
        (f"{_FAMILY}.{name}", _driver_spelling(values, name, address), value)
        for name, value in keys.driver_properties.items()
    ]
    properties = {name: value for _, name, value in given}
    given += [("denodo.url", name, value) for name, value in parse_qsl(url.partition("?")[2], keep_blank_values=True)]
    if address.is_export:
        return DriverSecurity(properties, is_verified=False)

    # These properties make a driver connect to another host than the URL's.
    hosts = [address.host, *(value for _, name, value in given if name.lower() in ("host", "hostaddr", "pghost"))]
    is_required = not (keys.allow_insecure or all(map(is_loopback, hosts)))
    is_asked_for = any((name.lower(), value.lower()) == ("sslmode", "verify-full") for _, name, value in given)
    if not (is_required or is_asked_for or keys.ca_file):
        return DriverSecurity(properties, is_verified=False)

    for key, name, value in given:
        if value.lower() not in _VERIFYING_VALUES.get(name.lower(), (value.lower(),)):
            problem = f"sets {name} so that Denodo's certificate would not be verified. Remove that"
            values.problem(key, f"{problem}. {tls_advice('denodo')}")
    verifying = _verifying_properties(url, address, (name for _, name, _ in given))
    if verifying is None:
        problem = "names a JDBC driver whose TLS options the bridge does not know"
        values.problem("denodo.url", f"{problem}. Set TLS up in {_FAMILY}.*, and then set denodo.allow-insecure=true")
    return DriverSecurity(properties | (verifying or {}), is_verified=True)


def _driver_spelling(values: Values, name: str, address: Address) -> str:
    """A driver silently ignores a property in the wrong case, and environment variables are in capitals."""
    if address.route != "jdbc":
        return name.lower()  # libpq spells every property in lower case.
    key = f"{_FAMILY}.{name}"
    if name.lower() not in _JDBC_SPELLINGS and name.isupper() and values.is_from_environment(key):
        advice = f"Write it in the settings file as the driver spells it: {_FAMILY}.NAME=${{VARIABLE}}"
        values.problem(key, f"is in capitals, and the driver may ignore it in that spelling. {advice}")
    return _JDBC_SPELLINGS.get(name.lower(), name)


def _verifying_properties(url: str, address: Address, given_names: Iterable[str]) -> dict[str, str] | None:
    if address.route != "jdbc":
        return {"sslmode": "verify-full"}
    if re.match("jdbc:(denodo|vdb):", url, re.IGNORECASE):
        return {"ssl": "true"}  # Without it, the driver tries plain text first.
    if re.match("jdbc:postgresql:", url, re.IGNORECASE):
        has_own_trust = not {"sslrootcert", "sslfactory"}.isdisjoint(given_names)
        return {"sslmode": "verify-full"} | ({} if has_own_trust else {"sslfactory": _JAVA_TRUST_FACTORY})
    return None
