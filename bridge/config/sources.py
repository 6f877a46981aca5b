"""The settings for the databases that `scan` reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from bridge.config.declarations import DenodoKeys, SourceKeys
from bridge.config.fields import is_loopback, relax
from bridge.config.transport import tls_advice
from bridge.config.values import Values
from bridge.mapping.rules.match import compile_typed_pattern
from bridge.model.location import Location, locate
from bridge.model.names import JOBS
from bridge.model.request import SOURCE_NAME

T = TypeVar("T")

_VERIFIED_TLS = {
    "postgresql": {"sslmode": "verify-full"},
    # An older driver ignores sslMode, and would then sign in without TLS.
    "mariadb": {"sslMode": "verify-full", "useSsl": "true"},
    "mysql": {"sslMode": "VERIFY_IDENTITY", "useSSL": "true", "requireSSL": "true", "verifyServerCertificate": "true"},
    "sqlserver": {"encrypt": "true", "trustServerCertificate": "false"},
}
"""By subprotocol, the driver properties that make it check the server's certificate and name."""
_CA_PROPERTIES = {"postgresql": "sslrootcert", "mariadb": "serverSslCert"}
_ASKS_FOR_TLS = re.compile(
    r"^jdbc:(snowflake|bigquery|databricks|awsathena|athena):|\btcps\b|[?&;:,/](ssl|sslConnection|encrypt)=(true|1|authenticate)\b",
    re.IGNORECASE,
)
"""For the other drivers, whose own checks of the certificate are then relied on."""
_WEAKENS_TLS = re.compile(
    r"NonValidatingFactory|disableSslHostnameVerification"
    r"|[?&;:,/(]\s*((use)?ssl\s*=\s*(false|off|0)|trustServerCertificate\s*=\s*true)",
    re.IGNORECASE,
)
_SECRET_IN_URL = re.compile(r"(?:password|pwd|secret|token)\w*=([^&;]+)", re.IGNORECASE)
_PASSWORD_BEFORE_HOST = re.compile(r"(?://[^:/@?;]*:|:thin:[^/@]+/)([^?;]+)@")
_MORE_HOSTS = re.compile(r"//[^/?;]*,|failoverPartner|\(\s*host\s*=.*\(\s*host\s*=", re.IGNORECASE)


@dataclass(frozen=True)
class SourceSettings:
    name: str
    url: str = field(repr=False)
    location: Location
    properties: Mapping[str, str] = field(repr=False)
    """For the driver, with the user and the password."""
    driver_path: Path
    driver_class: str | None
    schemas: tuple[re.Pattern[str], ...]
    tables: tuple[re.Pattern[str], ...]
    only_used: bool

    @property
    def secrets(self) -> list[str | None]:
        return [
            self.properties.get("password"),
            *_SECRET_IN_URL.findall(self.url),
            *_PASSWORD_BEFORE_HOST.findall(self.url),
        ]


def read_source_names(values: Values) -> list[str]:
    """Another program's variable, such as SOURCE_REPO_URL, names no source."""

    def is_source(key: str) -> bool:
        return not values.is_from_environment(key) or (values.text(key) or "").lower().startswith("jdbc:")

    return [name.lower() for name in values.member_names("source.NAME.url") if is_source(f"source.{name}.url")]


def read_source_locations(values: Values) -> dict[str, Location]:
    locations = {}
    for name in read_source_names(values):
        key = f"source.{name}.url"
        url = (values.text(key) or "").strip()
        if not SOURCE_NAME.fullmatch(name):
            values.problem(key, "has a name that is not at most 50 letters, digits, - and _")
        elif f"@{name}" == JOBS:
            values.problem(key, "has a name that is kept for jobs' lineage. Choose another")
        elif url.lower().startswith("jdbc:") and (location := locate(url)):
            locations[name] = location
        elif values.is_set(key):
            values.problem(key, "must be a JDBC URL that names a host, such as jdbc:postgresql://HOST/DATABASE")
    return locations


def read_sources(values: Values) -> dict[str, SourceSettings]:
    return {name: _source(values, name, location) for name, location in read_source_locations(values).items()}


def _source(values: Values, name: str, location: Location) -> SourceSettings:
    keys = values.section(SourceKeys)

    def own(members: Mapping[str, T]) -> T | None:
        """An environment variable spells the name in another way."""
        return next((value for member, value in members.items() if relax(member) == relax(name)), None)

    def patterns(text: str | None) -> tuple[re.Pattern[str], ...]:
        return tuple(compile_typed_pattern(part.strip()) for part in (text or "").split(",") if part.strip())

    url, ca_file = (own(keys.urls) or "").strip(), own(keys.ca_files)
    properties = {"user": own(keys.usernames), "password": own(keys.passwords)}
    is_local = is_loopback(location.host.strip("[]")) and not _MORE_HOSTS.search(url)
    if ca_file or not (is_local or own(keys.allow_insecure)):
        # The subprotocol names the driver. In jdbc:jtds:sqlserver, the engine's own properties mean nothing.
        properties |= _verified_tls(values, name, url, url.split(":")[1].lower(), ca_file)
    return SourceSettings(
        name=name,
        url=url,
        location=location,
        properties={key: value for key, value in properties.items() if value},
        driver_path=own(keys.driver_paths) or values.section(DenodoKeys).driver_path,
        driver_class=own(keys.driver_classes),
        schemas=patterns(own(keys.schemas)),
        tables=patterns(own(keys.tables)),
        only_used=bool(own(keys.only_used)),
    )


def _verified_tls(values: Values, name: str, url: str, scheme: str, ca_file: Path | None) -> dict[str, str]:
    """A property in the URL overrides these, so one that differs is refused."""
    properties, advice = dict(_VERIFIED_TLS.get(scheme, {})), tls_advice(f"source.{name}")
    in_url = {key.lower(): value.lower() for key, value in re.findall(r"[?&;(]\s*(\w+)\s*=\s*([^&;)\s]*)", url)}
    is_overridden = any(
        in_url.get(key.lower(), value.lower()) not in (value.lower(), "strict") for key, value in properties.items()
    )
    if is_overridden or _WEAKENS_TLS.search(url):
        values.problem(f"source.{name}.url", f"has a property that weakens TLS. Remove it. {advice}")
    elif not (properties or _ASKS_FOR_TLS.search(url)):
        problem = "does not ask for TLS, so the password might travel unencrypted. Add the driver's property for it"
        values.problem(f"source.{name}.url", f"{problem}, or set source.{name}.allow-insecure=true")
    if ca_file and scheme not in _CA_PROPERTIES:
        values.problem(f"source.{name}.ca-file", "works only for PostgreSQL and MariaDB. Name a trust store in the URL")
    elif ca_file:
        properties[_CA_PROPERTIES[scheme]] = str(ca_file)
    elif scheme == "postgresql" and "sslrootcert" not in in_url:
        # Without this, the driver trusts only ~/.postgresql/root.crt.
        properties["sslfactory"] = "org.postgresql.ssl.DefaultJavaSSLFactory"
    return properties
