"""Namespaces and names of datasets, following OpenLineage's naming conventions."""

import csv
import re
from typing import NamedTuple

from bridge.mapping.engines import engine_of, fill
from bridge.mapping.files import s3_object
from bridge.mapping.tables import Table
from bridge.model.estate import ViewRef
from bridge.model.location import Location

_BY_HOST = {
    ".sql.azuresynapse.net": ("sqlserver://{host}:{port}", "{schema}.{table}"),
    ".datawarehouse.fabric.microsoft.com": ("fabric-warehouse://{host}", "{database}.{schema}.{table}"),
}
"""The namespace and the name for the services that share SQL Server's driver."""


class Name(NamedTuple):
    namespace: str
    name: str


def view_name(prefix: str, view: ViewRef) -> Name:
    # A part with a dot in it is quoted, or two views could get the same name.
    return Name(
        prefix, ".".join('"' + part.replace('"', '""') + '"' if re.search('[."]', part) else part for part in view)
    )


def parse_view_name(name: str) -> ViewRef | None:
    """The reverse of `view_name`, whose quoting is that of CSV."""
    try:
        database, view = next(csv.reader([name], delimiter="."))
    except (csv.Error, ValueError):
        return None
    return ViewRef(database, view)


def table_name(table: Table) -> Name:
    host, engine = table.location.host, engine_of(table.location.scheme)
    labels = host.split(".")
    parts = table.parts(host) | {
        "account": host.removesuffix(".snowflakecomputing.com"),
        "cluster": f"{labels[0]}.{labels[2]}" if host.endswith(".amazonaws.com") and len(labels) > 4 else host,
    }
    special = (templates for ending, templates in _BY_HOST.items() if host.endswith(ending))
    namespace, name = next(special, (engine.namespace, engine.name))
    name = ".".join(filter(None, (parts[part] for part in re.findall(r"\{(\w+)\}", name))))
    return Name(fill(namespace, parts) or f"{table.location.scheme}://{host}", name)


def file_name(location: Location) -> Name | None:
    """Returns None for a web service, because only its host is known."""
    if location.path is None:
        return None
    if in_s3 := s3_object(location, location.host):
        return Name(f"s3://{in_s3[0]}", in_s3[1] or "/")
    if store := re.search(r"\.(blob|dfs)\.core\.", location.host):
        container, _, path = f"{location.database or ''}/{location.path}".lstrip("/").partition("/")
        return Name(f"{'abfss' if store[1] == 'dfs' else 'wasbs'}://{container}@{location.host}", path or "/")
    server = location.host + (f":{location.port}" if location.port else "")
    return Name(f"{location.scheme}://{server}" if server else "file", f"/{location.path}")
