"""The settings for reaching Denodo."""

import os
import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from bridge.config.declarations import DenodoKeys, ExportKeys, LineageKeys, StateKeys
from bridge.config.denodo_tls import read_driver_security
from bridge.config.fields import is_loopback
from bridge.config.values import Values
from bridge.model.estate import Address

_URL = re.compile(r"(?:jdbc:([\w-]+)|postgres(?:ql)?):(//.*)", re.IGNORECASE)
_SECRET_NAME = re.compile("password|secret|token", re.IGNORECASE)
_URL_FORMS = "jdbc:denodo://HOST:9999/admin, postgresql://HOST:9996/admin or file:EXPORT.vql"


@dataclass(frozen=True)
class ExportSettings:
    path: Path
    properties: Path | None
    database: str | None
    encoding: str


@dataclass(frozen=True)
class DenodoSettings:
    url: str = field(repr=False)
    address: Address
    username: str | None
    password: str | None = field(repr=False)
    driver_properties: Mapping[str, str] = field(repr=False)
    ca_file: Path | None
    verifies_tls: bool
    driver_class: str
    jars: tuple[Path, ...]
    jvm_options: tuple[str, ...] = field(repr=False)
    connect_timeout: int
    query_timeout: int
    connections: int
    column_lineage: bool
    show_literals: bool
    sources: bool
    tags: bool
    export: ExportSettings | None
    state_dir: Path

    @property
    def database(self) -> str:
        """The database in the URL, to which the account signs in."""
        return unquote(urlsplit("//" + self.url.partition("//")[2]).path.strip("/")) or "admin"

    @property
    def uses_denodos_driver(self) -> bool:
        return self.url.lower().startswith(("jdbc:denodo:", "jdbc:vdb:"))

    @property
    def secrets(self) -> list[str | None]:
        url = urlsplit("//" + self.url.partition("//")[2])
        options = [option.partition("=")[::2] for option in self.jvm_options]
        pairs = [*parse_qsl(url.query), *self.driver_properties.items(), *options]
        named = [value for name, value in pairs if _SECRET_NAME.search(name)]
        return [self.password, unquote(url.password or ""), *named]


def read_denodo(values: Values) -> DenodoSettings:
    keys, lineage = values.section(DenodoKeys), values.section(LineageKeys)
    address = read_address(values)
    security = read_driver_security(values, address)
    return DenodoSettings(
        url=keys.url or "",
        address=address,
        username=keys.username,
        password=keys.password,
        driver_properties=security.properties,
        ca_file=keys.ca_file,
        verifies_tls=security.is_verified,
        driver_class=keys.driver_class,
        jars=_jars(values, keys.driver_path) if address.route == "jdbc" else (),
        jvm_options=(*(keys.jvm_options or ()), *values.java_defines()),
        connect_timeout=keys.connect_timeout,
        query_timeout=keys.query_timeout,
        connections=keys.connections,
        column_lineage=lineage.columns,
        show_literals=lineage.show_literals,
        tags=keys.tags,
        sources=lineage.sources,
        export=_export(values, Path(address.path)) if address.path else None,
        state_dir=values.section(StateKeys).state_dir,
    )


def _export(values: Values, path: Path) -> ExportSettings:
    keys = values.section(ExportKeys)
    return ExportSettings(path, keys.properties, keys.database, keys.encoding)


def _export_path(values: Values, url: str) -> str:
    """Takes the path as it is written if that file exists, and else decodes escapes such as %20.

    A missing export is not an error here, because each sync looks for it again.
    """
    text = re.sub(r"(?i)^file:(//(localhost)?(?=/)|//(?=[a-z]:|[.~]))?(/(?=[a-z]:))?", "", url)
    if not text:
        values.problem("denodo.url", "must name the export, as in file:EXPORT.vql")
    written = values.file.parent / os.path.expanduser(text)
    decoded = values.file.parent / os.path.expanduser(unquote(text).replace("\0", ""))
    return os.path.normpath(written if os.path.exists(written) else decoded)


def read_address(values: Values) -> Address:
    values.require("denodo.url", _URL_FORMS)
    url = values.section(DenodoKeys).url or ""
    if url.lower().startswith("file:"):
        return Address("file", "", 0, path=_export_path(values, url))
    match = _URL.fullmatch(url)
    try:
        parts = urlsplit(match[2] if match else "")
        if match and parts.hostname:
            driver = (match[1] or "postgresql").lower()
            port = parts.port or (9996 if driver == "postgresql" else 9999)
            return Address(
                "jdbc" if match[1] else "postgresql",
                parts.hostname,
                port,
                socket.gethostname().lower() if is_loopback(parts.hostname) else None,
            )
    except ValueError:
        pass
    values.problem("denodo.url", f"must look like {_URL_FORMS}")
    return Address("", "", 0)


def _jars(values: Values, path: Path) -> tuple[Path, ...]:
    jars = [path] if os.path.isfile(path) else sorted(path.glob("*.jar")) if os.path.isdir(path) else []
    if not jars:
        values.problem(
            "denodo.driver-path",
            f"names {path}, which holds no jar. Put Denodo's JDBC driver there, "
            "or do without Java: denodo.url=postgresql://HOST:9996/admin",
        )
    return tuple(jars)
