"""The physical tables behind a base view, and the names that Purview's scanners may have given them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bridge.mapping.engines import WITHOUT_VIEW_TYPE, TableName, engine_of, fill
from bridge.mapping.linking import Candidate, ExactCandidate, Linking
from bridge.model.estate import (
    UNKNOWN,
    BaseViewSource,
    QueriedTable,
    SourceQuery,
    Unknown,
    View,
    WrittenTable,
    fold,
    numbered,
)
from bridge.model.location import Location
from bridge.model.names import AssetId
from metamodel import Kind

_NO_SCHEMAS = ("mysql", "mariadb", "hive2", "teradata")
"""Engines with one level above a table, which their drivers call either a catalog or a schema."""
_SCHEMA_IS_USERS = ("oracle", "db2", "sap")
"""Engines that look for a table in the schema that is named after the user."""
_HIVE_CATALOGS = (None, "hive_metastore", "spark_catalog", "spark")

MAX_TWINS = 3
"""Of scanned tables whose names differ only in case, so many can be found by name."""

ColumnPairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Table:
    location: Location
    database: str | None
    schema: str | None
    name: str
    columns: ColumnPairs
    """Pairs of (the table's column, the view's column)."""
    possible: ColumnPairs = ()
    """More such pairs, which hold only if the table has that column."""

    def parts(self, host: str) -> dict[str, str | None]:
        """Returns the values for a name template's placeholders. `host` may end in a port."""
        host, _, port = host.partition(":") if host.count(":") == 1 else (host, "", "")
        return {
            "host": host,
            "port": port or str(self.location.port or engine_of(self.location.scheme).port or ""),
            "instance": self.location.instance or "MSSQLSERVER",
            "database": self.database,
            "schema": self.schema,
            "table": self.name,
        }


def read_source_query(sql: str, location: Location | None, outputs: Collection[str]) -> SourceQuery | Unknown:
    # Imported here because sqlglot is slow to load, and most base views are over a table.
    from bridge.mapping.sql.reader import read_query

    return (location and read_query(sql, engine_of(location.scheme), outputs)) or UNKNOWN


def tables_behind(view: View, source: BaseViewSource, location: Location) -> list[Table] | None:
    """Returns the tables that a base view reads, or None if its query cannot be understood."""
    view_columns = defaultdict(list)
    for column in view.columns:
        if isinstance(column.source_column, str):
            view_columns[column.source_column].append(column.name)
    if source.table:
        pairs = tuple((name, name) for name in view_columns)
        queried: Sequence[QueriedTable] = (QueriedTable(source.catalog, source.schema, source.table, pairs),)
    elif isinstance(source.queried, SourceQuery):
        queried = source.queried.tables
    else:
        return None

    def onto_view(pairs: ColumnPairs) -> ColumnPairs:
        return tuple(sorted({(column, name) for column, output in pairs for name in view_columns.get(output, ())}))

    tables = (
        Table(
            location,
            *database_and_schema(TableName(*table[:3]), location, source.endpoint.user),
            table.table,
            onto_view(table.columns),
            onto_view(table.possible),
        )
        for table in queried
    )
    return sorted(tables, key=lambda table: (table.schema or "", table.name))


def written_table(written: WrittenTable) -> Table | None:
    table, location = written.table, written.endpoint.location
    if location is None:
        return None
    database, schema = database_and_schema(TableName(*table[:3]), location, written.endpoint.user)
    return Table(location, database, schema, table.table, table.columns)


def database_and_schema(name: TableName, location: Location, user: str | None) -> tuple[str | None, str | None]:
    """Fills in what the table's name leaves out, from the URI and from the engine's defaults."""
    engine = engine_of(location.scheme)
    # Snowflake changes the case of the names in its URI, as it does in a query.
    as_stored = engine.unquoted if location.scheme == "snowflake" else str
    database = name.catalog or (location.database and as_stored(location.database))
    if location.scheme in _NO_SCHEMAS:
        return database, name.schema or database
    uri_schema = location.schema and as_stored(location.schema)
    user_schema = engine.unquoted(user) if user and location.scheme in _SCHEMA_IS_USERS else None
    return database, name.schema or uri_schema or engine.schema or user_schema


def table_candidates(table: Table, datasource: str, adapter: str | None, linking: Linking) -> tuple[Candidate, ...]:
    """Returns the names to look up for a table. Those from the user's templates come before the built-in ones."""
    keys = (datasource, adapter or "", table.location.scheme)
    user_templates = [template for key in keys for template in linking.templates.get(key.lower(), ())]
    candidates: list[Candidate] = []
    hosts = linking.hosts(table.location.host)
    # Purview keeps the case in which some sources were registered.
    for host in dict.fromkeys((*hosts, table.location.written_host or table.location.host)):
        for type_name, template in (*user_templates, *_built_in_templates(table, host.partition(":")[0])):
            if name := fill(template, table.parts(host)):
                candidates += (Candidate(type_name, spelling) for spelling in _spellings(name))
    return tuple(dict.fromkeys((*candidates, *_scanned_candidates(table, linking))))


def sources_with(table: Table, linking: Linking) -> Iterator[str]:
    """The names of the scanned sources that hold the table."""
    scheme = table.location.scheme
    for source, location in linking.scanned.items():
        scanned = Table(location, location.database, None, "", ()).parts(location.host)
        is_same_engine = engine_of(scheme).schemes == engine_of(location.scheme).schemes
        keys = ("host", "port", "instance") if scheme in _NO_SCHEMAS else ("host", "port", "instance", "database")
        for parts in map(table.parts, linking.hosts(table.location.host)) if is_same_engine and table.schema else ():
            parts["host"] = fold(parts["host"] or "")
            if all(parts[key] == scanned[key] for key in keys):
                yield source
                break


def _scanned_candidates(table: Table, linking: Linking) -> Iterator[Candidate]:
    """Only the catalog knows which of several names that differ in case has a number, so those are tried first."""
    for source in sources_with(table, linking):
        for schema_number, number in (*((1, number) for number in range(MAX_TWINS, 1, -1)), (2, 1), (1, 1)):
            schema = AssetId.scanned(source, numbered(table.schema or "", schema_number))
            table_id = AssetId(Kind.TABLE, schema.database, numbered(table.name, number))
            yield ExactCandidate(Kind.TABLE.value, table_id.qualified(linking.prefix))


def missing_parts(table: Table) -> list[str]:
    """The parts of the table's name that the scanners need, and that neither the URI nor the wrapper gives."""
    parts = table.parts(table.location.host)
    templates = (template for _, template in _built_in_templates(table, table.location.host))
    missing = ([name for name in re.findall(r"\{(\w+)\}", template) if not parts[name]] for template in templates)
    return min(missing, key=len, default=[])


def _built_in_templates(table: Table, host: str) -> Iterator[Candidate]:
    """Denodo does not say whether the source is a table or a view, so both are tried."""
    location = table.location
    is_in_hive = location.scheme == "hive2" or (table.database and table.database.lower()) in _HIVE_CATALOGS
    for pattern, stem, template in engine_of(location.scheme).scanned:
        # Databricks keeps its Hive tables apart from Unity Catalog's, and the two may have the same names.
        if stem in ("hive", "databricks") and is_in_hive != (stem == "hive"):
            continue
        # If SQL Server listens on another port and no instance is named, the name without a port belongs to a different
        # instance.
        other_instance = location.port not in (None, 1433) and not location.instance and host.lower() == location.host
        if re.search(pattern, host.lower()) and not (stem == "mssql" and other_instance and "{port}" not in template):
            yield Candidate(f"{stem}_table", template)
            if stem in WITHOUT_VIEW_TYPE:
                continue
            yield Candidate(f"{stem}_view", template.replace("/tables/", "/views/"))
            yield Candidate(f"{stem}_view", template)


def _spellings(name: str) -> tuple[str, ...]:
    """Purview encodes braces in every name, and spaces in some."""
    name = name.replace("{", "%7B").replace("}", "%7D")
    return name.replace(" ", "%20"), name
