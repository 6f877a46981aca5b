"""The settings for reaching Denodo."""

import os
import re
import shlex
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from bridge.config.denodo_tls import read_driver_security
from bridge.config.transport import is_loopback
from bridge.config.values import Values
from bridge.model.estate import Address

_URL = re.compile(r"(?:jdbc:([\w-]+)|postgres(?:ql)?):(//.*)", re.IGNORECASE)
_SECRET_NAME = re.compile("password|secret|token", re.IGNORECASE)
_FORMS = "jdbc:denodo://HOST:9999/admin, postgresql://HOST:9996/admin or file:EXPORT.vql"


@dataclass(frozen=True)
class ExportSettings:
    path: Path
    properties: Path | None
    database: str | None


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

    @property
    def secrets(self) -> list[str | None]:
        url = urlsplit("//" + self.url.partition("//")[2])
        options = [option.partition("=")[::2] for option in self.jvm_options]
        pairs = [*parse_qsl(url.query), *self.driver_properties.items(), *options]
        named = [value for name, value in pairs if _SECRET_NAME.search(name)]
        return [self.password, unquote(url.password or ""), *named]


def read_denodo(values: Values) -> DenodoSettings:
    address = read_address(values)
    url = values.text("denodo.url") or ""
    security = read_driver_security(values, address, url)
    return DenodoSettings(
        url=url,
        address=address,
        username=values.text("denodo.username"),
        password=values.text("denodo.password"),
        driver_properties=security.properties,
        ca_file=security.ca_file,
        verifies_tls=security.is_verified,
        driver_class=values.required("denodo.driver-class-name", "the JDBC driver's class"),
        jars=_jars(values) if address.route == "jdbc" else (),
        jvm_options=(*_jvm_options(values), *values.java_defines()),
        connect_timeout=values.number("denodo.connect-timeout", 1, 3600),
        query_timeout=values.number("denodo.query-timeout", 1, 86400),
        connections=values.number("denodo.connections", 1, 32),
        column_lineage=values.flag("lineage.columns"),
        show_literals=values.flag("lineage.show-literals"),
        tags=values.flag("denodo.tags"),
        sources=values.flag("lineage.sources"),
        export=_export(values, Path(address.path)) if address.path else None,
    )


def _export(values: Values, path: Path) -> ExportSettings:
    return ExportSettings(path, values.existing_file("denodo.export.properties"), values.text("denodo.export.database"))


def _export_path(values: Values) -> str:
    """The path as people write it, or else as a browser would. Whether it is there, each sync finds out anew."""
    text = re.sub(
        r"(?i)^file:(//(localhost)?(?=/)|//(?=[a-z]:|[.~]))?(/(?=[a-z]:))?", "", values.text("denodo.url") or ""
    )
    if not text:
        values.problem("denodo.url", "must name the export, as in file:EXPORT.vql")
    written, decoded = (values.file.parent / os.path.expanduser(one) for one in (text, unquote(text).replace("\0", "")))
    return os.path.normpath(written if os.path.exists(written) else decoded)


def read_address(values: Values) -> Address:
    url = values.required("denodo.url", _FORMS)
    if url.lower().startswith("file:"):
        return Address("file", "", 0, path=_export_path(values))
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
    values.problem("denodo.url", f"must look like {_FORMS}")
    return Address("", "", 0)


def _jars(values: Values) -> tuple[Path, ...]:
    path = values.path("denodo.driver-path") or Path()
    jars = [path] if os.path.isfile(path) else sorted(path.glob("*.jar")) if os.path.isdir(path) else []
    if not jars:
        values.problem(
            "denodo.driver-path",
            f"names {path}, which holds no jar. Put Denodo's JDBC driver there, "
            "or do without Java: denodo.url=postgresql://HOST:9996/admin",
        )
    return tuple(jars)


def _jvm_options(values: Values) -> list[str]:
    words = shlex.shlex(values.text("denodo.jvm-options") or "", posix=True)
    # Backslashes belong to Windows paths, and # to passwords.
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        options = list(words)
    except ValueError:
        values.problem("denodo.jvm-options", "has a quote that is never closed")
        return []
    if not all(option.startswith("-") for option in options):
        values.problem("denodo.jvm-options", "must be options that start with -. Quote any that holds a space")
    return options
