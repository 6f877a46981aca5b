"""Every setting's name and default."""

import difflib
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
    "denodo.ca-file": _PATH,
    "denodo.allow-insecure": Key("false"),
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
    "atlas.allow-insecure": Key("false"),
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
    "lineage.show-literals": Key("false"),
    "lineage.consumers": _PATH,
    "openlineage.file": _PATH,
    "openlineage.url": Key(),
    "openlineage.api-key": _SECRET,
    "openlineage.ca-file": _PATH,
    "openlineage.allow-insecure": Key("false"),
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
    "webhook.ca-file": _PATH,
    "webhook.allow-insecure": Key("false"),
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


_SPRINGS = re.compile(
    r"(spring|springdoc|management|info)\.|server\.(compression|error|forward|http2|jetty|max|netty|reactive|"
    r"server-header|servlet|shutdown|tomcat|undertow|use-forward)|server\.ssl\.(bundle|ciphers|client-auth|"
    r"enabled-protocols|key-store-provider|protocol|server-name|trust)|logging\.(charset|config|exception|file$|"
    r"file\.(clean|path|total)|group|include|level\.|log4j2|logback|path|pattern|register|structured|threshold)|"
    r"jasypt\.encryptor\.(bean|gcm|pool|private|property|provider|proxy|public|salt|skip|string)",
    re.IGNORECASE,
)
"""Denodo's own bridge is a Spring application, so a settings file that comes from it may hold these."""
_OUR_SECTIONS = re.compile(r"(archive|bridge|deletions?|history|lineage|openlineage|schedule|webhook)[._-]", re.I)
"""Neither Spring nor Denodo's bridge has a key that starts so."""
_ONE_SLIP, _SIMILAR = 0.92, 0.8


def nearly_ours(name: str, *, in_environment: bool) -> str | None:
    """The key that an unknown name was probably meant to be.

    The environment is full of other programs' variables, such as DENODO_HOME, so there it takes a closer match.
    """
    if _SPRINGS.match(name.replace("_", ".") if in_environment else name):
        return None
    least = _ONE_SLIP if in_environment else _SIMILAR
    if _OUR_SECTIONS.match(name) and not in_environment:
        least = 0.0
    words = re.split("[._-]", name[:200])
    # A further word, as in DENODO_PASSWORD_QA, makes it a variable of the user's own.
    if in_environment and any(known_key("".join(words[:at] + words[at + 1 :])) for at in range(len(words))):
        return None
    candidates = [(relax(name[:200]), spelling, key) for spelling, key in _BY_RELAXED.items()]
    for family in FAMILIES:
        head = "".join(words[: len(re.split("[.-]", family))])
        # A family's name is short, so only a very similar one counts.
        if _likeness(head.lower(), relax(family)) >= 0.88 and not (in_environment and head == "".join(words)):
            candidates.append((head.lower(), relax(family), f"{family}.NAME"))
    likeness, key = max((_likeness(given, spelling), key) for given, spelling, key in candidates)
    completions = [key for key in KEYS if relax(key).startswith(relax(name))]
    return None if likeness < least else completions[0] if len(completions) == 1 else key


def _likeness(first: str, second: str) -> float:
    # The first test is quick, which keeps a large environment from slowing every start.
    shares_an_end = first[:3] == second[:3] or first[-3:] == second[-3:]
    return difflib.SequenceMatcher(None, first, second).ratio() if shares_an_end else 0.0
