"""Finds out whether the account provably sees all that a schema holds. JDBC cannot tell, so each engine is asked."""

import re
from collections.abc import Collection
from contextlib import suppress

from bridge.sources.connection import DriverError
from bridge.sources.jdbc.metadata import Metadata

_POSTGRESQL_TABLES = (
    "SELECT count(*) || ' ' || n.nspname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n "
    "ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') GROUP BY n.nspname"
)
_POSTGRESQL_SCHEMAS = "SELECT nspname FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_'"
_MYSQL_GRANT = re.compile(r"GRANT ([A-Z_ ,]+) ON (?:\*|`((?:[^`]|``)+)`)\.\* TO ")
_SHOWS_EVERY_COLUMN = {"ALL PRIVILEGES", "SELECT", "REFERENCES"}


class Visibility:
    """For an engine that is not known here, nothing is proven."""

    def __init__(self, metadata: Metadata, listed_schemas: Collection[str]) -> None:
        self.sees_all_schemas = self._sees_everything = False
        self._granted: set[str] = set()
        self._table_counts: dict[str, int] | None = None
        with suppress(DriverError):
            if metadata.product == "PostgreSQL":
                self._ask_postgresql(metadata, listed_schemas)
            elif metadata.product in ("MariaDB", "MySQL"):
                self._ask_mysql(metadata)

    def sees_all_of(self, schema: str, tables_listed: int) -> bool:
        if self._table_counts is not None:
            return self._table_counts.get(schema, 0) == tables_listed
        return self._sees_everything or schema in self._granted

    def _ask_postgresql(self, metadata: Metadata, listed_schemas: Collection[str]) -> None:
        """Its own catalog shows everything to everyone, but its driver can be told to hide what is not granted."""
        counts = (line.split(" ", 1) for line in metadata.query(_POSTGRESQL_TABLES))
        self._table_counts = {schema: int(count) for count, schema in counts}
        self.sees_all_schemas = set(metadata.query(_POSTGRESQL_SCHEMAS)) <= set(listed_schemas)

    def _ask_mysql(self, metadata: Metadata) -> None:
        """It shows only the tables and columns on which the account has a privilege."""
        grants = metadata.query("SHOW GRANTS")
        if any(grant.startswith(("REVOKE", "DENY")) for grant in grants):
            return
        for grant in filter(None, map(_MYSQL_GRANT.match, grants)):
            if _SHOWS_EVERY_COLUMN.isdisjoint(map(str.strip, grant[1].split(","))):
                continue
            if grant[2] is None:
                self.sees_all_schemas = self._sees_everything = True
            else:
                self._granted.add(re.sub(r"\\([_%])", r"\1", grant[2].replace("``", "`")))
