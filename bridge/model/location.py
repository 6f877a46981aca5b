"""Where a data source points. The location is parsed from the redacted URI, so it never holds a credential."""

import re
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from bridge.model.redaction import HIDDEN, redact_uri
from bridge.model.redaction.uris import AZURE_STORAGE

_HOST = r"(?P<host>[\w.-]+|\[[0-9a-f:]+\])"
_USER_INFO = f"{HIDDEN}@"
_CONTAINER = re.compile(r"([^/@]+)@")
_SERVER = re.compile(_HOST + r"(?:\\(?P<instance>[\w$-]+))?(?::(?P<port>\d+))?(?:,[^/;?]*)?", re.IGNORECASE)
_PATH = re.compile(r"[/:]([\w$.% -]+)(?:/([\w$.% -]+))?(?:$|[;?:,/])")
_LITERAL = r"'((?:[^']|'')*)'"
# In a route clause, the address follows the connection's class. Any later literal could be a password.
_CLAUSE = re.compile(rf"(?:ROUTE\s+)?\w+\s+'[^']*'\s+(?:[A-Z]+\s+)?{_LITERAL}", re.IGNORECASE)
_FILE_PATTERN = re.compile(rf"FILENAMEPATTERN\s*=?\s*{_LITERAL}", re.IGNORECASE)
_ROUTE = re.compile(r"[a-z][a-z0-9]*://|/|[a-z]:\\", re.IGNORECASE)
_ESCAPE = re.compile(r"\\([@^{}])")
"""Denodo reads @ and ^ in a route as the start of a variable or a function, unless a backslash comes first."""
_BUCKET_AND_VARIABLE = re.compile(r"(s3[an]?)://([a-z0-9.-]+)@\w+")
_PLAINER_FORMS = (
    (r"^(jdbc:sap://[\w.-]+:\d+)(?:;[\w.-]+:\d+)+(?=/|$)", r"\1"),  # HANA's standby servers
    (r'([?&](?:db|database|schema|currentSchema)=)(?:"|%22)([\w$-]+)(?:"|%22)', r"\1\2"),
    (r"([?&])options=-c(?:%20|[ +])?search_path(?:=|%3D)([\w$-]+)[^&]*", r"\1currentSchema=\2"),
)
"""Redaction would hide these harmless forms, and the schema or the database with them."""
_PATH_IS_SCHEMA = ("databricks", "spark")
_PATH_HAS_SCHEMA = ("trino", "presto")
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
        for form, plain in _PLAINER_FORMS:
            text = re.sub(form, plain, text, flags=re.IGNORECASE)
        return _parse_jdbc(re.sub(r"(?i)^jdbc:(jtds:|datadirect:|aws-wrapper:)?", "", redact_uri(text)))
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

    rest = _from_server_on(uri, scheme)
    if rest is None:
        return None
    if not (server := _server_at_start(rest)):
        rest = parameter("serverName", "host") or ""
        server = _server_at_start(rest)
    if server is None:
        return None
    port = server["port"] or parameter("portNumber", "port", "dbs_port") or ""
    path = _path_after(uri, server)
    database = parameter("databaseName", "database", "db", "service_?name", "sid", "ProjectId", "(?:Conn)?Catalog")
    schema = parameter("currentSchema", "schema", "ConnSchema", "DefaultDataset")
    if scheme in _PATH_IS_SCHEMA:
        schema, path = schema or next(iter(path), None), []
    elif scheme in _PATH_HAS_SCHEMA:
        schema = schema or next(iter(path[1:]), None)
    elif scheme == "bigquery":
        # The path is that of Google's API, and a dataset of another project has that project before it.
        path, schema = [], None if schema and "." in schema else schema
    return Location(
        scheme=scheme,
        host=server["host"].lower(),
        port=int(port[:20]) if port.isdecimal() else None,
        database=database or next(iter(path), None),
        instance=server["instance"] or parameter("instanceName", "instance"),
        schema=schema,
        written_host=server["host"],
    )


def _from_server_on(uri: str, scheme: str) -> str | None:
    """Returns the part that may start with the server. It is None if only a directory knows the server."""
    if scheme == "oracle" and not uri.lower().startswith("oracle://"):
        address = uri.partition("@")[2]
        is_alias = re.match(r"\w+(\.world)?(\?|$)", address, re.IGNORECASE)
        return None if is_alias or address.lower().startswith("ldap") else re.sub(r"^(\w+:)?//", "", address)
    rest = re.sub(r"^https?://", "", uri.partition("//")[2] or uri.partition(":Tds:")[2])
    return rest.removeprefix(_USER_INFO)


def _server_at_start(text: str) -> re.Match[str] | None:
    """Neither a parameter, as in `AwsRegion=eu-west-1`, nor Redshift's `cluster:us-west-2` is a server."""
    server = _SERVER.match(text)
    is_other_name = server and re.match("=" if server["port"] else "=|:[a-z-]+\\d/", text[server.end() :])
    return None if is_other_name else server


def _path_after(uri: str, server: re.Match[str]) -> list[str]:
    """MySQL also has the path after a list of parameters, as in `(host=db)(port=3306)/shop`."""
    path = _PATH.match(server.string, server.end()) or re.search(rf"(?<=\)){_PATH.pattern}", uri)
    return [unquote(part) for part in path.groups() if part] if path else []


def _parse_route(uri: str) -> Location | None:
    scheme, has_scheme, rest = uri.partition("://")
    if not has_scheme or scheme.lower() == "file":
        return Location("file", path=(rest or uri).replace("\\", "/").lstrip("/"))
    if bucket := _BUCKET_AND_VARIABLE.fullmatch(uri):
        return Location(bucket[1], bucket[2], path="")
    scheme, container, uri = scheme.lower(), None, _ESCAPE.sub(r"\1", uri)
    rest = redact_uri(uri).partition("://")[2].removeprefix(_USER_INFO)
    if scheme.startswith(("abfs", "wasb")) and (before_host := _CONTAINER.match(rest)):
        container, rest = before_host[1], rest[before_host.end() :]
    server = _SERVER.match(rest)
    if server is None or rest[server.end() :][:1] not in "/?;#":
        return None
    host = server["host"].lower()
    port = int((server["port"] or "0")[:20]) or None
    path = re.split(rf"[?;]|#(?=[^#]*=|{re.escape(HIDDEN)})", rest[server.end() :])[0].lstrip("/")
    if scheme.startswith("http"):
        # The path of a web service can itself be a secret.
        if not (host.endswith(AZURE_STORAGE) or S3_HOST.fullmatch(host)):
            return Location(scheme, host, port)
        path = unquote(path)
    return Location(scheme, host, port, container, path=path)
