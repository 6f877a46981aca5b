"""The physical tables behind a base view, and the names that Purview's scanners may have given them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bridge.mapping.engines import WITHOUT_VIEW_TYPE, TableName, engine_of, fill
from bridge.mapping.linking import Candidate, Linking
from bridge.model.estate import UNKNOWN, BaseViewSource, QueriedTable, Unknown, View
from bridge.model.location import Location

_NO_SCHEMAS = ("mysql", "mariadb", "hive2", "teradata")
"""Engines with one level above a table, which their drivers call either a catalog or a schema."""


@dataclass(frozen=True)
class Table:
    location: Location
    database: str | None
    schema: str | None
    name: str
    columns: tuple[tuple[str, str], ...]
    """Pairs of (the table's column, the view's column)."""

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


def queried_tables(sql: str, location: Location | None, outputs: Collection[str]) -> tuple[QueriedTable, ...] | Unknown:
    # Imported here because sqlglot is slow to load, and most base views are over a table.
    from bridge.mapping.sql import read_query

    pairs_by_table = read_query(sql, engine_of(location.scheme), outputs) if location else None
    if pairs_by_table is None:
        return UNKNOWN
    return tuple(QueriedTable(*name, tuple(sorted(pairs))) for name, pairs in pairs_by_table.items())


def tables_behind(view: View, source: BaseViewSource, location: Location) -> list[Table] | None:
    """Returns the tables that a base view reads, or None if its query cannot be understood."""
    pairs = [(column.source_column, column.name) for column in view.columns if isinstance(column.source_column, str)]
    if source.table:
        pairs_by_table = {TableName(source.catalog, source.schema, source.table): set(pairs)}
    elif isinstance(source.queried, tuple):
        pairs_by_table = {
            TableName(table.catalog, table.schema, table.table): _through_query(table, pairs)
            for table in source.queried
        }
    else:
        return None

    tables = []
    for name, columns in pairs_by_table.items():
        database, schema = _database_and_schema(name, location, source.endpoint.user)
        tables.append(Table(location, database, schema, name.table, tuple(sorted(columns))))
    return sorted(tables, key=lambda table: (table.schema or "", table.name))


def _through_query(table: QueriedTable, view_pairs: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
    """Joins the pairs (table column, query output) with the pairs (query output, view column)."""
    return {
        (table_column, view_column)
        for table_column, output in table.columns
        for source_column, view_column in view_pairs
        if source_column == output
    }


def _database_and_schema(name: TableName, location: Location, user: str | None) -> tuple[str | None, str | None]:
    """Fills in what the table's name leaves out, from the URI and from the engine's defaults."""
    engine = engine_of(location.scheme)
    # Snowflake changes the case of the names in its URI, as it does in a query.
    as_stored = engine.unquoted if location.scheme == "snowflake" else str
    database = name.catalog or (location.database and as_stored(location.database))
    if location.scheme in _NO_SCHEMAS:
        return database, name.schema or database
    uri_schema = location.schema and as_stored(location.schema)
    # Oracle, Db2 and HANA look in the schema that is named after the user.
    user_schema = user and engine.unquoted(user)
    return database, name.schema or uri_schema or engine.schema or user_schema


def table_candidates(table: Table, datasource: str, adapter: str | None, linking: Linking) -> tuple[Candidate, ...]:
    """Returns the names to look up for a table. Those from the user's templates come before the built-in ones."""
    keys = (datasource, adapter or "", table.location.scheme)
    user_templates = [template for key in keys for template in linking.templates.get(key.lower(), ())]
    candidates: list[Candidate] = []
    hosts = linking.hosts(table.location.host)
    # Purview keeps the case in which some sources were registered.
    for host in dict.fromkeys((*hosts, table.location.written_host or table.location.host)):
        for type_name, template in (*user_templates, *_built_in_templates(table.location, host.partition(":")[0])):
            if name := fill(template, table.parts(host)):
                candidates += (Candidate(type_name, spelling) for spelling in _spellings(name))
    return tuple(dict.fromkeys(candidates))


def _built_in_templates(location: Location, host: str) -> Iterator[Candidate]:
    """Denodo does not say whether the source is a table or a view, so both are tried."""
    for pattern, stem, template in engine_of(location.scheme).scanned:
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
