"""Where a data source points. The location is parsed from the redacted URI, so it never holds a credential."""

import re
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from bridge.model.redaction import HIDDEN, redact_uri

_HOST = r"(?P<host>[\w.-]+|\[[0-9a-f:]+\])"
_USER_INFO = f"{HIDDEN}@"
_CONTAINER = re.compile(r"([^/@]+)@")
_SERVER = re.compile(_HOST + r"(?:\\(?P<instance>[\w$-]+))?(?::(?P<port>\d+))?(?:,[^/;?]*)?", re.IGNORECASE)
_DATABASE = re.compile(r"[/:]([\w$.% -]+)(?:$|[;?:,/])")
_LITERAL = r"'((?:[^']|'')*)'"
# In a route clause, the address follows the connection's class. Any later literal could be a password.
_CLAUSE = re.compile(rf"(?:ROUTE\s+)?\w+\s+'[^']*'\s+(?:[A-Z]+\s+)?{_LITERAL}", re.IGNORECASE)
_FILE_PATTERN = re.compile(rf"FILENAMEPATTERN\s*=?\s*{_LITERAL}", re.IGNORECASE)
_ROUTE = re.compile(r"[a-z][a-z0-9]*://|/|[a-z]:\\", re.IGNORECASE)
_AZURE_STORAGE = (".core.windows.net", ".azuredatalakestore.net")
S3_HOST = re.compile(r"(?:(.+)\.)?s3(?:[.-][\w-]+)*\.amazonaws\.com")


@dataclass(frozen=True, slots=True)
class Location:
    scheme: str
    """A JDBC subprotocol such as `sqlserver`, or a route's scheme such as `abfss`."""
    host: str = ""
    port: int | None = None
    database: str | None = None
    """The database, Oracle's service, BigQuery's project, or an Azure container."""
    instance: str | None = None
    schema: str | None = None
    path: str | None = None
    """The path of a file. It is None for any other location."""
    written_host: str = field(default="", compare=False)
    """The host in the URI's own case. `host` is in lower case."""

    def __str__(self) -> str:
        server = self.host + (f"\\{self.instance}" if self.instance else "") + (f":{self.port}" if self.port else "")
        if self.path is None:
            return f"{self.scheme}://{server}" + (f"/{self.database}" if self.database else "")
        return f"{self.scheme}://{self.database + '@' if self.database else ''}{server}/{self.path}"


def locate(text: str) -> Location | None:
    """Parses a JDBC URI, a file's URI or path, or a VQL route clause. Returns None for any other text."""
    text = text.strip()
    if text.lower().startswith("jdbc:"):
        return _parse_jdbc(re.sub(r"(?i)^jdbc:(jtds:|datadirect:)?", "", redact_uri(text)))
    if _ROUTE.match(text):
        return _parse_route(text)
    clause = _CLAUSE.match(text)
    route = clause[1].replace("''", "'") if clause else ""
    location = _parse_route(route) if _ROUTE.match(route) else None
    if location and location.path is not None and (pattern := _FILE_PATTERN.search(text)) and pattern[1]:
        # The route is then a folder. A pattern without wildcards names one file in it.
        file_name = pattern[1].replace("\\.", ".") if re.fullmatch(r"(?:[\w .-]|\\\.)+", pattern[1]) else ""
        return replace(location, path=f"{location.path.rstrip('/')}/{file_name}".lstrip("/"))
    return location


def _parse_jdbc(uri: str) -> Location | None:
    scheme = re.split(r"\W", uri, maxsplit=1)[0].lower()

    def parameter(*names: str) -> str | None:
        value_character = r"[\w$.% \\-]" if "?" in uri else r"[\w$.% \\&-]"
        match = re.search(rf"[;?&/,:(]\s*(?:{'|'.join(names)})\s*=\s*\{{?({value_character}+)", uri, re.IGNORECASE)
        return unquote(match[1]).strip() if match else None

    if scheme == "oracle" and not uri.lower().startswith("oracle://"):
        rest = re.sub(r"^(\w+:)?//", "", uri.rpartition("@")[2]) if "@" in uri else ""
    else:
        rest = re.sub(r"^https?://", "", uri.partition("//")[2] or uri.partition(":Tds:")[2])
        rest = rest.removeprefix(_USER_INFO)
    if not _SERVER.match(rest):
        rest = parameter("serverName", "host") or ""
    server = _SERVER.match(rest)
    if server is None:
        return None
    port = server["port"] or parameter("portNumber", "port", "dbs_port") or ""
    in_path = _DATABASE.match(rest, server.end())
    database = parameter("databaseName", "database", "db", "service_?name", "sid", "ProjectId", "ConnCatalog")
    return Location(
        scheme=scheme,
        host=server["host"].lower(),
        port=int(port) if port.isdecimal() else None,
        database=database or (unquote(in_path[1]) if in_path else None),
        instance=server["instance"] or parameter("instanceName", "instance"),
        schema=parameter("currentSchema", "schema"),
        written_host=server["host"],
    )


def _parse_route(uri: str) -> Location | None:
    scheme, has_scheme, rest = uri.partition("://")
    if not has_scheme or scheme.lower() == "file":
        return Location("file", path=(rest or uri).replace("\\", "/").lstrip("/"))
    scheme, container = scheme.lower(), None
    rest = redact_uri(uri).partition("://")[2].removeprefix(_USER_INFO)
    if scheme.startswith(("abfs", "wasb")) and (before_host := _CONTAINER.match(rest)):
        container, rest = before_host[1], rest[before_host.end() :]
    server = _SERVER.match(rest)
    if server is None or rest[server.end() :][:1] not in "/?;#":
        return None
    host = server["host"].lower()
    port = int(server["port"] or 0) or None
    path = re.split(rf"[?;]|#(?=[^#]*=|{re.escape(HIDDEN)})", rest[server.end() :])[0].lstrip("/")
    if scheme.startswith("http"):
        # The path of a web service can itself be a secret.
        if not (host.endswith(_AZURE_STORAGE) or S3_HOST.fullmatch(host)):
            return Location(scheme, host, port)
        path = unquote(path)
    return Location(scheme, host, port, container, path=path)
