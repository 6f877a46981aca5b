"""The names under which the catalog may hold the datasets that jobs read and write."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bridge.mapping.engines import TableName, engine_of
from bridge.mapping.files import file_candidates
from bridge.mapping.linking import Candidate, ExternalLookup, Linking
from bridge.mapping.tables import Table, database_and_schema, table_candidates
from bridge.model.estate import Address, fold
from bridge.model.jobs import Dataset
from bridge.model.location import Location, locate
from bridge.model.names import AssetId
from bridge.model.redaction import HIDDEN
from metamodel import Kind

_SUBPROTOCOLS = {
    "postgres": "postgresql",
    "mssql": "sqlserver",
    "fabric-warehouse": "sqlserver",
    "hive": "hive2",
    "hana": "sap",
    "unitycatalog": "databricks",
}
"""By OpenLineage's name for an engine, where JDBC has another."""
_LOCAL = ("file", "dbfs")
_FILE_STORES = (*_LOCAL, "abfs", "wasb", "adl", "s3", "gs", "hdfs", "http")
_NAME_PART = re.compile(r'"(?:[^"]|"")*+"|`[^`]*+`|\[[^\]]*+\]|[^.]+')
_DENODO_PORTS = {"denodo": 9999, "vdb": 9999, "postgresql": 9996}


@dataclass(frozen=True)
class DatasetNames:
    linking: Linking
    denodo: Address
    view_type: str
    mounts: Mapping[str, str] = field(default_factory=dict)
    """The real URI of each path or URI that jobs use in its place."""

    def lookup(self, dataset: Dataset) -> ExternalLookup:
        """It has no candidate if the bridge does not know how a catalog names such a dataset."""
        if dataset.namespace.startswith(_FILE_STORES):
            location = self._file(dataset)
            return ExternalLookup(tuple(dict.fromkeys(self._file_candidates(location))) if location else ())
        location, parts = _server(dataset.namespace), _name_parts(dataset.name)
        if self._is_denodo(dataset, location):
            return ExternalLookup(self._view_candidates(location, parts))
        tables = list(_tables(location, parts)) if location else []
        candidates = (each for table in tables for each in table_candidates(table, "", None, self.linking))
        ignores_case = bool(tables) and tables[0].location.scheme == "sqlserver"
        return ExternalLookup(tuple(dict.fromkeys(candidates)), search_word=parts[-1] if ignores_case else None)

    def placeholders(self, dataset: Dataset) -> list[Candidate]:
        """The names that a scan may give the dataset, the likeliest first. Only a sync makes a view."""
        candidates = [each for each in self.lookup(dataset).candidates if each.type_name != self.view_type]
        if dataset.namespace.startswith(_FILE_STORES):
            sets = [each for each in candidates if each.type_name.endswith("_resource_set")]
            is_folder = "." not in dataset.name.rpartition("/")[2] or dataset.name.endswith((".parquet", ".delta"))
            likely = (each for each in sets if is_folder and each.qualified_name.endswith("{SparkPartitions}"))
            return [*(each for each in sets if each.qualified_name in self.linking.file_patterns), *likely, *candidates]
        # The bridge's own scan comes first. The names with a number are for case twins.
        own = [each for each in candidates if each.qualified_name.startswith(f"{self.linking.prefix}/@")]
        return [each for each in own if not re.search(r"@\d+(/|$)", each.qualified_name)] or candidates

    def _file_candidates(self, location: Location) -> Iterator[Candidate]:
        """A name with a dot may be a folder's too. The folder around a file is never taken for the file."""
        path = re.sub(r"[^/]*\*.*", "", location.path or "")  # A wildcard stands for the folder that it is in.
        hosts = [location.host.replace(".blob.", ".dfs.")] if location.scheme.startswith("abfs") else []
        for host in dict.fromkeys((*hosts, location.host)):
            around = file_candidates(replace(location, host=host, path=f"{path.rpartition('/')[0]}/"), self.linking)
            as_file = file_candidates(replace(location, host=host, path=path), self.linking)
            yield from (each for each in as_file if each.type_name.endswith("_resource_set") or each not in around)
            yield from file_candidates(replace(location, host=host, path=f"{path}/"), self.linking)

    def _file(self, dataset: Dataset) -> Location | None:
        is_local = dataset.namespace.partition(":")[0] in _LOCAL
        path = "/" + re.sub(r"^(file|dbfs):", "", dataset.name).lstrip("/")
        uri = re.sub("^/dbfs/", "/", path) if is_local else dataset.namespace.rstrip("/") + path
        if mount := max((each for each in self.mounts if f"{uri}/".startswith(f"{each}/")), key=len, default=None):
            uri = self.mounts[mount] + uri[len(mount) :]
        location = locate(uri)
        return location if location and location.path is not None else None

    def _is_denodo(self, dataset: Dataset, location: Location | None) -> bool:
        if fold(dataset.namespace) == fold(self.linking.prefix):
            return True
        if location is None or location.scheme not in _DENODO_PORTS:
            return False
        route = "postgresql" if location.scheme == "postgresql" else "jdbc"
        usual_port = _DENODO_PORTS[location.scheme]
        port = self.denodo.port if self.denodo.route == route else usual_port
        hosts = {self.denodo.host.lower(), fold(self.linking.prefix).removeprefix("denodo://")}
        is_same_host = not hosts.isdisjoint(map(str.lower, self.linking.hosts(location.host)))
        return is_same_host and (location.port or engine_of(location.scheme).port or usual_port) == port

    def _view_candidates(self, location: Location | None, parts: Sequence[str]) -> tuple[Candidate, ...]:
        """A producer puts the URL's database in front of a name, also of one that has its own."""
        names = [name for name in (location and location.database, *parts) if name]
        if len(names) > 2 and names[-2] == "public":  # A client of PostgreSQL's protocol may add its usual schema.
            del names[-2]
        if len(names) < 2 or not parts:
            return ()
        view = AssetId(Kind.VIEW, *names[-2:])
        spellings = dict.fromkeys(each.qualified(self.linking.prefix) for each in (view, view.folded))
        return tuple(Candidate(self.view_type, name) for name in spellings)


def _server(namespace: str) -> Location | None:
    if namespace == "bigquery":
        return Location("bigquery")
    scheme, _, rest = namespace.partition("://")
    location = locate(f"jdbc:{_SUBPROTOCOLS.get(scheme, scheme)}://{rest}") if rest else None
    if location and location.scheme == "snowflake" and not location.host.endswith(".snowflakecomputing.com"):
        return replace(location, host=f"{location.host}.snowflakecomputing.com", written_host="")
    return location


def _name_parts(name: str) -> list[str]:
    parts = [part[1:-1].replace('""', '"') if part[0] in '"`[' else part for part in _NAME_PART.findall(name)]
    return parts if all(parts) and name != HIDDEN and len(parts) <= 4 else []


def _tables(location: Location, parts: Sequence[str]) -> Iterator[Table]:
    """The tables that the name may mean, the likeliest first. The engine may have changed the case of its letters."""
    for spelled in dict.fromkeys((tuple(parts), tuple(map(engine_of(location.scheme).unquoted, parts)))):
        for name in _readings(location, spelled):
            yield Table(location, *database_and_schema(name, location, None), name.table, ())


def _readings(location: Location, parts: Sequence[str]) -> list[TableName]:
    match parts:
        case [table]:
            return [TableName(None, None, table)]
        case [first, table]:
            # Spark leaves the schema out where the job did, as in `shop.orders` for a table of the database shop.
            in_database = [TableName(first, None, table)] if location.database in (None, first) else []
            return [TableName(None, first, table), *in_database]
        case [*_, database, schema, table]:
            return [TableName(database, schema, table)]
    return []
