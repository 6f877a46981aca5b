"""The physical tables behind a base view, and the names that Purview's scanners may have given them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bridge.mapping.engines import TableName, engine_of, fill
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
    """Pairs of its column and the view's."""

    def parts(self, host: str) -> dict[str, str | None]:
        """What a name's placeholders stand for. `host` may end in a port."""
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

    found = read_query(sql, engine_of(location.scheme), outputs) if location else None
    return (
        UNKNOWN if found is None else tuple(QueriedTable(*name, tuple(sorted(pairs))) for name, pairs in found.items())
    )


def tables_behind(view: View, source: BaseViewSource, location: Location) -> list[Table] | None:
    """None if the view is over a query that cannot be understood."""
    engine = engine_of(location.scheme)
    pairs = [(column.source_column, column.name) for column in view.columns if isinstance(column.source_column, str)]
    if source.table:
        found = {TableName(source.catalog, source.schema, source.table): set(pairs)}
    elif isinstance(source.queried, tuple):
        found = {
            TableName(*one[:3]): {
                (column, own) for column, output in one.columns for its, own in pairs if its == output
            }
            for one in source.queried
        }
    else:
        return None

    tables = []
    for name, columns in found.items():
        # Snowflake reads the names in its URI as it does those in a query.
        in_uri = engine.unquoted if location.scheme == "snowflake" else str
        database = name.catalog or (location.database and in_uri(location.database))
        if location.scheme in _NO_SCHEMAS:
            schema = name.schema or database
        else:
            # Oracle, Db2 and HANA look in the schema that is named after the user.
            user = source.endpoint.user
            schema = (
                name.schema
                or (location.schema and in_uri(location.schema))
                or engine.schema
                or (user and engine.unquoted(user))
            )
        tables.append(Table(location, database, schema, name.table, tuple(sorted(columns))))
    return sorted(tables, key=lambda table: (table.schema or "", table.name))


def table_candidates(table: Table, datasource: str, adapter: str | None, linking: Linking) -> tuple[Candidate, ...]:
    keys = (datasource, adapter or "", table.location.scheme)
    own = [template for key in keys for template in linking.templates.get(key.lower(), ())]
    found = (
        Candidate(type_name, spelling)
        for host in linking.hosts(table.location.host)
        for type_name, template in (*own, *_built_in(table.location, host.partition(":")[0]))
        if (name := fill(template, table.parts(host)))
        for spelling in _spellings(name)
    )
    return tuple(dict.fromkeys(found))


def _built_in(location: Location, host: str) -> Iterator[Candidate]:
    """Denodo does not say whether the source is a table or a view, so both are tried."""
    for pattern, stem, template in engine_of(location.scheme).scanned:
        # On another port and with no instance's name, the name without a port is another instance's.
        other_instance = location.port not in (None, 1433) and not location.instance and host == location.host
        if re.search(pattern, host) and not (stem == "mssql" and other_instance and "{port}" not in template):
            yield Candidate(f"{stem}_table", template)
            yield Candidate(f"{stem}_view", template.replace("/tables/", "/views/"))
            yield Candidate(f"{stem}_view", template)


def _spellings(name: str) -> tuple[str, ...]:
    """Purview encodes braces in every name, and spaces in some."""
    name = name.replace("{", "%7B").replace("}", "%7D")
    return name.replace(" ", "%20"), name
