"""Hides every part of a URI that is not known to be harmless.

| Part       | Is kept                                                                     |
|------------|-----------------------------------------------------------------------------|
| user info  | never, except the container in an Azure storage address                     |
| host, port | if they have the form of a host and a port                                  |
| path       | of a file or a database, always; of a web page, if it is made of words      |
| fragment   | of a web page, only if it is a path, as in `#/view/sales`                   |
| parameter  | if its name is listed below as harmless, and its value is a plain name      |

Hiding a text a second time changes nothing, so a stored text can be compared with a new one.
"""

import re
from collections.abc import Iterator

HIDDEN = "***"

_DRIVER_PARAMETERS = (
    # Where the database is.
    "accountname address addresslist catalog conncatalog connectdata connschema currentschema datasource database "
    "databasename db dbname dbsport defaultdataset description driver dsn endpointsuffix host informixserver "
    "initialcatalog instance instancename port portnumber projectid protocol provider region schema server servername "
    "servicename sid warehouse "
    # How to connect to it.
    "applicationintent applicationname characterencoding charset connecttimeout defaultendpointsprotocol encrypt "
    "integratedsecurity logintimeout servertimezone ssl sslmode timeout transportmode trustservercertificate usessl"
)
_WEB_PARAMETERS = "apiversion format lang language locale page pageid section spacekey tab title version view"
_HARMLESS_FOR_DRIVERS = frozenset(_DRIVER_PARAMETERS.split())
_HARMLESS_ON_THE_WEB = frozenset(_WEB_PARAMETERS.split())
"""The two lists are separate because `sid` is a database to Oracle's driver, but a session to a web server."""
_CREDENTIAL_NAME = re.compile(
    r"(?:password|passwd|pwd|secret|token|credentials?|signature|(?:api|access|account|private|pvt|subscription)key"
    r"(?:base64)?)$|^(?:sig|pass|key)$"
)

_QUOTED = r"""\{[^}\n]{0,300}+(?:\}\}[^}\n]{0,300}+){0,9}+\}|"[^"]*+(?:""[^"]*+)*+"|'[^']*+(?:''[^']*+)*+'"""
_OPENS_CONNECTION_STRING = (
    r"accountname|data\ source|database|defaultendpointsprotocol|driver|dsn|endpoint|host|provider|server|uid|user\ id"
)
_SECRET_NAME = r"\w{0,20}(?:pwd|password|secret|token|key|signature)"
_URI_IN_TEXT = re.compile(
    rf"""(?P<quote>['"])?(?P<uri>
    (?: jdbc:
      # A URI, whose password may have spaces.
      | [a-z0-9]{{0,20}}://(?:[\w.%+-]{{1,100}}:(?!\d+\b)[^\s/@][^\n/@]{{0,100}}@)?
      # A link with no scheme.
      | (?<![\w./@-])(?=(?:localhost|[\w-]+(?:\.[\w-]+)++)(?::\d+)?(?:/[^\s?]{{0,200}})?\?\w+=)
      # A connection string, from its first name or else from its secret.
      | \b(?:{_OPENS_CONNECTION_STRING}|{_SECRET_NAME})\ *=\ *(?:{_QUOTED}|[^;\n]{{1,200}}+)(?=;\ ?\w[\w ]{{0,30}}=)
      | (?:(?<=;)|(?<=;\ )){_SECRET_NAME}\ *=\ *(?:{_QUOTED})?
    )
    (?: [=/](?:{_QUOTED})(?!\w)
      | ;\ *+[\w.-]{{1,60}}+(?:\ [\w.-]{{1,60}}+){{0,3}}\ *+=\ *+                            # Spaces in a name,
        (?:(?:{_QUOTED})(?!\w)|[^;\n=]{{1,200}}+(?=;))?                                      # and in a value.
      | (?!(?P=quote)(?!\w)|</|<br|\]\(|,[a-z]{{2,20}}://)\S
    )*+)""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_SCHEME = re.compile(r"jdbc:(?:[\w-]+:){0,3}(?://(?:https?://)?)?|[a-z0-9+.-]{0,30}://|", re.IGNORECASE)
_FILE_SCHEME = re.compile(r"(?:abfss?|wasbs?|adl|s3[an]?|gs|hdfs|webhdfs|dbfs|s?ftps?|smb|file)://", re.IGNORECASE)
_WEB_SCHEME = re.compile(r"(?:(?:http|ws)s?://)?", re.IGNORECASE)
AZURE_STORAGE = (".core.windows.net", ".core.usgovcloudapi.net", ".core.chinacloudapi.cn", ".azuredatalakestore.net")
_S3_HOST = re.compile(r"(?:^|\.)s3[\w.-]*\.amazonaws\.com$")
_CONTAINER = re.compile(r"[\w${}-]+@(?=[^/?#;@]*(?:[/?#;]|$))")
_HOST = r"(?:\[[0-9a-f:.]+\]|[\w.%${}<>-]*+)(?:\\[\w$-]+)?(?::(?:\d+|PORT|\$?\{[\w.]+\}))?"
_SERVER = re.compile(rf"{_HOST}(?:,{_HOST}(?![\w=]))*+(?=[/?#;,]|(?<=\d):|$)", re.IGNORECASE)
_BEFORE_HOST = re.compile(r"@(?!\{)")
"""Denodo writes a variable in a path as @{name}."""
_PLAIN_VALUE = re.compile(r"\{?[\w$.,%&+/\\ -]*\}?|(?:tcp:)?[\w.-]+(?::\d+)?")
_PLAIN_NAME = re.compile(r" *[A-Za-z][A-Za-z_. -]{0,40}\d{0,3} *")


def redact_uris(text: str) -> str:
    """Redacts each URI in a text, and leaves the words around them as they are."""
    return _URI_IN_TEXT.sub(_redact_match, text) if ":" in text or "=" in text else text


def _redact_match(match: re.Match[str]) -> str:
    uri = match["uri"].rstrip(".,;:!?)]>")
    return (match["quote"] or "") + redact_uri(uri) + match["uri"][len(uri) :]


def redact_uri(uri: str) -> str:
    scheme, user_info, server, path, parameters = _split(uri)
    is_web = _WEB_SCHEME.fullmatch(scheme) and server
    if is_web and not _is_storage(server):
        path = _redact_web_path(server, path)
    if user_info and not (server or path or parameters):
        return scheme + HIDDEN
    parameters = _redact_parameters(parameters, _HARMLESS_ON_THE_WEB if is_web else _HARMLESS_FOR_DRIVERS)
    return scheme + (user_info and f"{HIDDEN}@") + server + path + parameters


def holds_credential(text: str) -> bool:
    """Whether a link evidently holds a credential.

    This test is more lenient than `redact_uri`, because it is for links that the operator wrote in order to publish
    them.
    """
    for match in _URI_IN_TEXT.finditer(text):
        _, user_info, _, _, parameters = _split(match["uri"])
        if ":" in user_info or "/" in user_info or _is_random(user_info):
            return True
        for _, parameter in _each_parameter(parameters):
            name, _, value = parameter.partition("=")
            if value and (
                _CREDENTIAL_NAME.search(_normalized_name(name))
                or (name == "code" and re.fullmatch(r"[^{]{12,}", value))
            ):
                return True
    return False


def _split(uri: str) -> tuple[str, str, str, str, str]:
    """Splits a URI into the scheme, the user info with its @, the server, the path and the parameters."""
    scheme = match[0] if (match := _SCHEME.match(uri)) else ""
    rest = uri[len(scheme) :]
    if scheme.lower().startswith(("abfs", "wasb")) and (container := _CONTAINER.match(rest)):
        scheme, user_info, rest = scheme + container[0], "", rest[container.end() :]
    else:
        user_info = _user_info(scheme, rest)
        rest = rest[len(user_info) :]
    # Oracle names its protocol after the user, as in jdbc:oracle:thin:@tcps://host.
    protocol = re.match(r"\w+://", rest) if user_info else None
    match = _SERVER.match(rest, protocol.end() if protocol else 0)
    server = rest[: match.end()] if match else ""
    rest = rest[len(server) :]
    path = _path(rest, is_file=bool(_FILE_SCHEME.match(scheme) or _is_storage(server))) if match else ""
    return scheme, user_info, server, path, rest[len(path) :]


def _user_info(scheme: str, rest: str) -> str:
    """Returns the start of `rest` that may be a user and a password. If in doubt, it returns all of `rest`.

    People do not escape their passwords, so a password can hold any character, and can look like a port and a path.
    """
    # Oracle's descriptor may hold an @ of its own, as in a certificate's name.
    if scheme.lower().startswith("jdbc:oracle") and (user := re.match(r"[^@]*@(?=\s*\(\s*DESCRIPTION)", rest, re.I)):
        return user[0]
    at_sign_ends = [sign.end() for sign in _BEFORE_HOST.finditer(rest)]
    authority = re.split(r"[/?#;]", rest, maxsplit=1)[0]
    if not at_sign_ends or "=" in re.split("[:@]", authority, maxsplit=1)[0]:
        return ""
    if "@" not in authority and _SERVER.fullmatch(authority):
        is_surely_host = scheme.endswith("//") and (":" not in authority or _is_storage(authority.partition(":")[0]))
        parameters = (
            rest[: at_sign_ends[0]]
            if scheme.lower().startswith("jdbc")
            else re.sub("^[^?;#]*", "", rest[: at_sign_ends[0]])
        )
        if is_surely_host or "=" in parameters:
            return ""
        if ":" in authority:
            return rest  # `a:1/b@c` may be a host with a path, or a user with a password.
    elif "@" in authority and at_sign_ends[-1] > len(authority):
        credentials, _, server = authority.rpartition("@")
        next_end = next(end for end in at_sign_ends if end > len(authority))
        is_in_parameter = "=" in rest[len(authority) : next_end] and re.search("[.:]", server)
        # Otherwise either @ may be the one before the host.
        return f"{credentials}@" if is_in_parameter else rest
    # If a later @ stands in a parameter, what follows it may be the end of that parameter's secret.
    return rest if "=" in rest[at_sign_ends[0] : at_sign_ends[-1]] else rest[: at_sign_ends[-1]]


def _is_storage(server: str) -> bool:
    host = server[-255:].lower()
    return host.endswith(AZURE_STORAGE) or bool(_S3_HOST.search(host))


def _path(rest: str, *, is_file: bool) -> str:
    """Returns the path at the start of `rest`, including a fragment that has no parameters.

    Only a file's path may have `key=value` folders. In any other path, they count as parameters.
    """
    path = re.split(r"[?;]|#(?=[^#?;=]*+=)", rest, maxsplit=1)[0]
    if (nested := re.search(r"://|:[^/:@]*@(?!\{)", path)) and not is_file:
        path = path[: path.rfind("/", 0, nested.start()) + 1]
    if "=" in path and not is_file:
        before_value = path.partition("=")[0]
        path = path[: max(0, *map(before_value.rfind, "/:,&"))]
    return path


def _redact_web_path(server: str, path: str) -> str:
    """Hides a webhook's whole path, which is its password. In any other path, hides the segments that look random."""
    if "hook" in server.lower() or re.search(r"/[\w-]{0,20}hook\w{0,3}/", path, re.IGNORECASE):
        return f"/{HIDDEN}" if path.strip("/") else path
    path = re.sub(r"#(?!/).+", f"#{HIDDEN}", path)  # Some applications put the page's own path after "#/".
    return re.sub(r"[^/#]+", lambda segment: HIDDEN if _is_random(segment[0]) else segment[0], path)


def _is_random(text: str) -> bool:
    """Whether the text looks generated. A key changes between upper case, lower case and digits more often than words
    do.
    """
    for run in re.findall(r"[A-Za-z0-9]{16,}", text):
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", run)
        if len(run) < 3.5 * len(words) or max(map(len, words)) > 32:
            return True
    return False


def _each_parameter(text: str) -> Iterator[tuple[str, str]]:
    """Yields (separators, parameter) pairs. Drivers differ in which characters separate parameters."""
    separators = "?#&;" if text.startswith(("?", "#", "&")) else "?#;,()"
    pattern = rf"((?:^[/:])?[{separators}]*+)((?:= *+(?:{_QUOTED})|[^{separators}])*+)"
    return ((match[1], match[2]) for match in re.finditer(pattern, text) if match[0])


def _redact_parameters(text: str, harmless: frozenset[str]) -> str:
    parts: list[str] = []
    has_hidden = False
    for separator, parameter in _each_parameter(text):
        name, equals, value = parameter.partition("=")
        # A random-looking value is hidden only on the web, because a database's name may well be generated.
        is_plain = _PLAIN_VALUE.fullmatch(value) and not (harmless is _HARMLESS_ON_THE_WEB and _is_random(value))
        # MySQL's database follows the brackets around its host.
        is_database = separator == ")" and not has_hidden and re.fullmatch(r"/[\w$-]+", parameter)
        if not parameter or is_database or (equals and is_plain and _normalized_name(name) in harmless):
            parts.append(separator + parameter)
        elif not has_hidden and value[:1] not in "=@" and _PLAIN_NAME.fullmatch(name) and not _is_random(name):
            parts.append(f"{separator}{name}={HIDDEN}")
            has_hidden = True
        # After a hidden value, what looks like a name may be the rest of that value.
        elif not (parts and parts[-1].endswith(HIDDEN)):
            parts.append(separator + HIDDEN)
            has_hidden = True
    return "".join(parts)


def _normalized_name(name: str) -> str:
    return re.sub(r"[\s._-]", "", name).lower()


def hide_credentials(text: str) -> str:
    """For what others typed into the catalog. Unlike `redact_uris`, it leaves an ordinary link alone."""
    return redact_uris(text) if (":" in text or "=" in text) and holds_credential(text) else text
