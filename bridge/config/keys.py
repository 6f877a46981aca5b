"""Every setting's name and default."""

import re
from enum import Enum, auto
from typing import NamedTuple


class Form(Enum):
    TEXT = auto()
    SECRET = auto()
    """Never shown, and taken to the letter, quotes included."""
    PATH = auto()
    """May hold Windows backslashes, which a properties file would otherwise read as escapes."""


class Key(NamedTuple):
    default: str | None = None
    form: Form = Form.TEXT


_SECRET = Key(form=Form.SECRET)
_PATH = Key(form=Form.PATH)

KEYS = {
    "denodo.url": _PATH,
    "denodo.host": Key(),
    "denodo.username": Key(),
    "denodo.password": _SECRET,
    "denodo.catalog.url": Key(),
    "denodo.driver-class-name": Key("com.denodo.vdp.jdbc.Driver"),
    "denodo.driver-path": Key("../lib", Form.PATH),
    "denodo.jvm-options": _PATH,
    "denodo.connect-timeout": Key("30"),
    "denodo.query-timeout": Key("900"),
    "denodo.connections": Key("8"),
    "denodo.tags": Key("true"),
    "denodo.export.database": Key(),
    "denodo.export.properties": _PATH,
    "prefix.qualified.name": Key(),
    "catalog.kind": Key("purview"),
    "atlas.url": Key(),
    "atlas.username": Key(),
    "atlas.password": _SECRET,
    "atlas.token": _SECRET,
    "purview.endpoint": Key(),
    "purview.sign-in": Key("client-secret"),
    "purview.tenant.id": Key(),
    "purview.client.id": Key(),
    "purview.client.secret": _SECRET,
    "purview.client.certificate": _PATH,
    "purview.client.certificate-password": _SECRET,
    "purview.federated-token-file": _PATH,
    "purview.authority": Key(),
    "purview.instance-discovery": Key("true"),
    "purview.scope": Key("https://purview.azure.net/.default"),
    "purview.ca-file": _PATH,
    "purview.proxy": Key(),
    "purview.sign-in-proxy": Key(),
    "purview.type-prefix": Key("denodo"),
    "purview.batch-size": Key("50"),
    "purview.concurrency": Key(),
    "purview.max-rate": Key(),
    "purview.timeout": Key("120"),
    "purview.max-attempts": Key("7"),
    "lineage.columns": Key("true"),
    "lineage.sources": Key("true"),
    "lineage.consumers": _PATH,
    "openlineage.file": _PATH,
    "openlineage.url": Key(),
    "openlineage.api-key": _SECRET,
    "server.address": Key("127.0.0.1"),
    "server.port": Key("8442"),
    "server.api-token": _SECRET,
    "server.allow-unauthenticated": Key("false"),
    "server.ssl.key-store": _PATH,
    "server.ssl.key-store-type": Key(),
    "server.ssl.key-store-password": _SECRET,
    "server.ssl.key-alias": Key(),
    "server.ssl.key-password": _SECRET,
    "server.ssl.certificate": _PATH,
    "server.ssl.certificate-private-key": _PATH,
    "server.ssl.client-ca": _PATH,
    "server.ssl.enabled": Key("true"),
    "bridge.state-dir": Key("../var", Form.PATH),
    "bridge.rules": _PATH,
    "bridge.environment": Key(),
    "schedule.time-zone": Key("UTC"),
    "schedule.paused": Key("false"),
    "webhook.url": _SECRET,
    "history.retention-days": Key("400"),
    "archive.retention-days": Key("0"),
    "deletion.allowed": Key("true"),
    "deletion.grace-days": Key("0"),
    "deletion.max-deletions": Key(),
    "logging.level": Key("info"),
    "logging.format": Key("text"),
    "logging.file.name": _PATH,
    "logging.file.max-size": Key("10MB"),
    "logging.file.max-history": Key("7"),
    "jasypt.encryptor.password": _SECRET,
    "jasypt.encryptor.algorithm": Key(),
    "jasypt.encryptor.iv-generator-classname": Key(),
    "jasypt.encryptor.key-obtention-iterations": Key("1000"),
}

_FOR_EITHER_CATALOG = (
    "ca-file",
    "proxy",
    "type-prefix",
    "batch-size",
    "concurrency",
    "max-rate",
    "timeout",
    "max-attempts",
)

_OTHER_SPELLINGS = {
    **{f"atlas.{name}": f"purview.{name}" for name in _FOR_EITHER_CATALOG},
    "prefix.qualilified.name": "prefix.qualified.name",  # As the manual prints it.
    "deletion.max": "deletion.max-deletions",
    "logging.level.root": "logging.level",
}

FAMILIES = (
    "denodo.driver-properties",
    "lineage.host-alias",
    "lineage.template",
    "lineage.file-pattern",
    "server.token",
    "server.role",
    "schedule.cron",
    "schedule.request",
)
"""Keys that end in a name of the user's own."""

_MEMBER = {family: re.compile(re.sub("[.-]", "[._-]?", family) + "[._](.+)", re.IGNORECASE) for family in FAMILIES}


def relax(name: str) -> str:
    """Like Spring, ignores case and punctuation: PURVIEW_CLIENT_SECRET is purview.client.secret."""
    return re.sub(r"[._-]", "", name).lower()


_BY_RELAXED = {relax(name): key for name, key in ({key: key for key in KEYS} | _OTHER_SPELLINGS).items()}


def known_key(name: str) -> str | None:
    return _BY_RELAXED.get(relax(name))


def family_member(name: str) -> tuple[str, str] | None:
    """The family, and the user's own name in its own case."""
    return next(((family, match[1]) for family, pattern in _MEMBER.items() if (match := pattern.fullmatch(name))), None)
