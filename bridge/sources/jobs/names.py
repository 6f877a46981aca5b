"""Gives jobs and datasets names that are safe to store."""

import re
from functools import lru_cache
from urllib.parse import unquote

from bridge.mapping.openlineage_names import file_name
from bridge.model.jobs import Dataset, Job
from bridge.model.location import Location, locate
from bridge.model.redaction import HIDDEN, redact_uri, redact_uris
from bridge.model.text import one_line

_PLAIN_NAMESPACE = re.compile(
    r"arn:[\w:-]+|(?!http)[\w+.-]+(://[\w.-]*(:\d+)?(/[\w.-]*)*)?|(abfss?|wasbs?)://[\w$-]+@[\w.-]+/?"
)
_HOLDS_QUERY = re.compile(r"^[^/]*(\bselect[\s*(]|'.*')", re.IGNORECASE | re.DOTALL)
"""A path is no query, whatever its folders are called."""


def job_named(namespace: str, name: str) -> Job:
    return Job(one_line(redact_uris(namespace)), one_line(redact_uris(name)))


@lru_cache(maxsize=4096)
def dataset_named(namespace: str, name: str) -> Dataset:
    """Some producers give a whole connection URL as the namespace, a signed URL as the name, or a query."""
    if not _PLAIN_NAMESPACE.fullmatch(namespace):
        location = locate(f"jdbc:{namespace.removeprefix('jdbc:')}")
        is_store = namespace.startswith(("abfs", "wasb", "http"))
        namespace = jdbc_namespace(location) if location and not is_store else redact_uri(namespace.partition("?")[0])
    name = HIDDEN if _HOLDS_QUERY.match(name) else redact_uris(re.split(r"\?(?=[\w-]+=)", name)[0])
    return Dataset(one_line(namespace), one_line(name))


def jdbc_namespace(location: Location) -> str:
    """It keeps those parts of a connection URL that say which table a name means."""
    port = f":{location.port}" if location.port else ""
    parts = {"instanceName": location.instance, "databaseName": location.database, "currentSchema": location.schema}
    return f"{location.scheme}://{location.host}{port}" + "".join(
        f";{key}={value}" for key, value in parts.items() if value
    )


def file_dataset(uri: str) -> Dataset:
    location = locate(re.sub(r"^(file|dbfs):/+", "/", uri))
    if location and (name := file_name(location)):
        return dataset_named(name.namespace, unquote(name.name))
    if plain := re.fullmatch(r"(?!http)(\w+):([\w./:-]+)", uri):  # Such as kafka:orders.
        return dataset_named(*plain.groups())
    scheme, has_scheme, rest = redact_uri(uri).partition(":")
    return dataset_named(scheme, rest) if has_scheme else dataset_named("file", scheme)
