"""Reads a source's schemas, tables, columns and keys. It asks twice for each schema, and three times for each table."""

import logging
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from bridge.config.sources import SourceSettings
from bridge.model.errors import Stopped
from bridge.model.estate import Gap
from bridge.model.quoting import vql_text
from bridge.model.redaction import quote_cause
from bridge.model.request import SyncRequest
from bridge.model.scan import ForeignKey, Index, Keys, Scan, ScannedColumn, ScannedSchema, ScannedTable
from bridge.model.text import some_of
from bridge.sources.connection import DriverError, Row, TimedOut, as_number, is_true
from bridge.sources.jdbc.metadata import Metadata
from bridge.sources.jdbc.visibility import Visibility

log = logging.getLogger(__name__)

_SYSTEM_SCHEMAS = {
    "": "information_schema",
    "postgres|redshift": "pg_.*",
    "mysql|mariadb": "mysql|performance_schema|sys",
    "sql server": "sys|guest|db_.*",
    "oracle": "sys|system|audsys|xdb|outln|dbsnmp|appqossys|dbsfwuser|gsmadmin_internal|ojvmsys|orddata"
    "|(ctx|dv|lbac|md|olap|ord|wm)sys|apex_.*",
    "db2": "sys(cat|fun|ibm.*|proc|public|stat|tools)|nullid|sqlj",
    "hdb": "sys|_sys_.*",
    "teradata": "dbc|sys(lib|udtlib|spatial|bar|adm)|td_.*",
}
"""For each pattern of a product's name, a pattern of that product's system schemas."""
_QUOTES_DEFAULTS = ("PostgreSQL", "MariaDB", "Microsoft SQL Server", "Oracle")
"""These give a column's default as an expression. MySQL gives a text without quotes, and others may too."""
_HOLDS_NO_TEXT = re.compile(r"[-+]?[\d.]+|true|false|current_(date|time|timestamp|user)(\(\d?\))?", re.IGNORECASE)
_MAX_INT = 2**31 - 1

TableChoice = Callable[[str, Sequence[str]], Iterable[str]]
"""Given a schema and the tables that the settings allow in it, says which to scan."""


def read_scan(
    metadata: Metadata, source: SourceSettings, request: SyncRequest, choose: TableChoice, stop: threading.Event
) -> Scan:
    listed = metadata.schemas()
    visibility, reader = Visibility(metadata, listed), _Reader(metadata, source, choose, stop, [])
    allowed = allowed_schemas(metadata, source, listed)
    if not all(any(map(pattern.fullmatch, listed)) for pattern in source.schemas):
        message = f"An entry of source.{source.name}.schemas matches no schema that the account can see."
        reader.gaps.append(Gap(None, "filter_unmatched", message))
    schemas = tuple(reader.schema(name, visibility) for name in allowed if request.reads(name))
    excluded = frozenset(listed) - {schema.name for schema in schemas}
    return Scan(
        source.name,
        source.location,
        metadata.product,
        schemas,
        excluded,
        visibility.sees_all_schemas,
        tuple(reader.gaps),
    )


def allowed_schemas(metadata: Metadata, source: SourceSettings, listed: Iterable[str]) -> list[str]:
    """A URL that names a database of an engine without schemas stands for that one, unless the settings name others."""
    system = "|".join(
        names for product, names in _SYSTEM_SCHEMAS.items() if re.search(product, metadata.product.lower())
    )
    names = sorted(name for name in listed if not re.fullmatch(system, name, re.IGNORECASE))
    if source.schemas:
        return [name for name in names if any(pattern.fullmatch(name) for pattern in source.schemas)]
    return (
        names if metadata.has_schemas or not metadata.catalog else [name for name in names if name == metadata.catalog]
    )


def listed_tables(metadata: Metadata, schema: str) -> dict[str, Row]:
    """Tables and views, by name. A driver also lists sequences, indexes and more."""
    rows = (row for row in metadata.tables(schema) if _is_table(row["table_type"] or ""))
    return {str(row["table_name"]): row for row in rows}


def _is_table(table_type: str) -> bool:
    is_internal = table_type.startswith("SYSTEM") or "TEMPORARY" in table_type
    return table_type == "SYSTEM VERSIONED" or (table_type.endswith(("TABLE", "VIEW")) and not is_internal)


@dataclass
class _Reader:
    metadata: Metadata
    source: SourceSettings
    choose: TableChoice
    stop: threading.Event
    gaps: list[Gap]

    def schema(self, name: str, visibility: Visibility) -> ScannedSchema:
        log.info("Reading the schema %s", name)
        listed = listed_tables(self.metadata, name)
        chosen = sorted(self.choose(name, [table for table in listed if self._is_allowed(name, table)]))
        columns = _grouped(self.metadata.columns(name) if chosen else (), "table_name")
        failures: dict[str, str] = {}
        tables = tuple(self._table(name, listed[table], columns.get(table, ()), failures) for table in chosen)
        if failures:
            problem = f"The keys of {some_of(list(failures))} could not be read ({next(iter(failures.values()))})"
            self.gaps.append(Gap(name, "keys_unread", f"{problem}. The catalog keeps those that it has."))
        if empty := [table.name for table in tables if not table.columns]:
            message = f"The database shows no column of {some_of(empty)}. The catalog keeps those that it has."
            self.gaps.append(Gap(name, "columns_unread", message))
        return ScannedSchema(name, tables, frozenset(listed) - set(chosen), visibility.sees_all_of(name, len(listed)))

    def _is_allowed(self, schema: str, table: str) -> bool:
        patterns = self.source.tables
        return not patterns or any(
            pattern.fullmatch(name) for pattern in patterns for name in (table, f"{schema}.{table}")
        )

    def _table(self, schema: str, row: Row, columns: Iterable[Row], failures: dict[str, str]) -> ScannedTable:
        if self.stop.is_set():
            raise Stopped
        name, table_type, keys = str(row["table_name"]), str(row["table_type"]), None
        try:
            keys = Keys() if table_type == "VIEW" else self._keys(schema, name)
        except DriverError as error:
            if isinstance(error, TimedOut) or not self.metadata.is_alive():
                raise
            failures[name] = quote_cause(error, self.source.secrets)
        # MySQL and MariaDB give each view the comment VIEW.
        comment = None if row["remarks"] == table_type == "VIEW" else row["remarks"]
        quotes_defaults = self.metadata.product in _QUOTES_DEFAULTS
        return ScannedTable(name, table_type, comment, tuple(_column(each, quotes_defaults) for each in columns), keys)

    def _keys(self, schema: str, table: str) -> Keys:
        primary = _in_order(self.metadata.of_table("getPrimaryKeys", schema, table), "key_seq")
        # The last argument allows old statistics. Without it, Oracle's driver analyses the table.
        indexes = _in_order(self.metadata.of_table("getIndexInfo", schema, table, False, True), "ordinal_position")
        foreign = _in_order(self.metadata.of_table("getImportedKeys", schema, table), "key_seq")
        return Keys(
            tuple(str(row["column_name"]) for row in primary),
            tuple(_index(name, rows) for name, rows in sorted(_grouped(indexes, "index_name").items())),
            tuple(_foreign_keys(foreign, schema, self.metadata.has_schemas)),
        )


def _index(name: str, rows: Sequence[Row]) -> Index:
    """An index with a condition is unique only among some rows. PostgreSQL's driver leaves a name's quotes doubled."""
    is_unique = not (is_true(rows[0]["non_unique"]) or rows[0].get("filter_condition"))
    return Index(name, is_unique, tuple((row["column_name"] or "").replace('""', '"') for row in rows))


def _column(row: Row, quotes_defaults: bool) -> ScannedColumn:
    default = None if row.get("column_def") == "NULL" else row.get("column_def")
    if default and not (quotes_defaults or _HOLDS_NO_TEXT.fullmatch(default)):
        default = vql_text(default)  # As a literal, it is hidden later.
    return ScannedColumn(
        name=str(row["column_name"]),
        type=row["type_name"],
        length=min(as_number(row["column_size"]) or 0, _MAX_INT),
        is_nullable=row["nullable"] != "0",
        default=default,
        comment=row["remarks"],
    )


def _foreign_keys(rows: Iterable[Row], schema: str, has_schemas: bool) -> Iterator[ForeignKey]:
    named = (row | {"fk_name": row["fk_name"] or row["pktable_name"]} for row in rows)
    for name, pairs in sorted(_grouped(named, "fk_name").items()):
        other_schema = pairs[0]["pktable_schem" if has_schemas else "pktable_cat"] or schema
        columns = tuple((str(pair["fkcolumn_name"]), str(pair["pkcolumn_name"])) for pair in pairs)
        yield ForeignKey(name, other_schema, str(pairs[0]["pktable_name"]), columns)


def _in_order(rows: Iterable[Row], label: str) -> list[Row]:
    return sorted(rows, key=lambda row: as_number(row[label]) or 0)


def _grouped(rows: Iterable[Row], label: str) -> dict[str, list[Row]]:
    """A row without that cell is left out. `getIndexInfo` gives one for a table's statistics."""
    groups = defaultdict(list)
    for row in rows:
        if key := row[label]:
            groups[key].append(row)
    return groups
