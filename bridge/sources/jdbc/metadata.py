"""One connection, and the calls of JDBC's `DatabaseMetaData` that a scan makes."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from bridge.config.denodo import DenodoSettings
from bridge.config.sources import SourceSettings
from bridge.model.errors import BridgeError
from bridge.model.redaction import quote_cause
from bridge.sources.connection import DriverError, Row
from bridge.sources.java import find_java, in_java, start_java

_TABLE = ("table_cat", "table_schem", "table_name")
_LABELS = {
    "getTables": (*_TABLE, "table_type", "remarks"),
    "getColumns": (*_TABLE, "column_name", "type_name", "column_size", "nullable", "remarks", "column_def"),
    "getPrimaryKeys": (*_TABLE, "column_name", "key_seq"),
    "getIndexInfo": (
        *_TABLE,
        "non_unique",
        "index_name",
        "ordinal_position",
        "column_name",
        "filter_condition",
    ),
    "getImportedKeys": (
        *("pktable_cat", "pktable_schem", "pktable_name", "pkcolumn_name"),
        *("fktable_name", "fkcolumn_name", "key_seq", "fk_name"),
    ),
}
"""The columns to read from each call's result."""


class Metadata:
    """A *schema* here is the level above a table. In an engine without schemas, JDBC calls that a catalog."""

    def __init__(self, connection: Any, timeout: int) -> None:
        self._connection, self._timeout = connection, timeout
        self._meta = self._call(connection.getMetaData)
        self.product = str(self._call(self._meta.getDatabaseProductName))
        self.has_schemas = bool(self._call(self._meta.supportsSchemasInTableDefinitions))
        self.catalog: str | None = self._call(connection.getCatalog) or None
        self._escape = str(self._call(self._meta.getSearchStringEscape) or "")

    def schemas(self) -> list[str]:
        if not self.has_schemas:
            return [str(row["table_cat"]) for row in self._rows(self._meta.getCatalogs, ["table_cat"])]
        rows = self._rows(self._meta.getSchemas, ["table_schem", "table_catalog"])
        own = (row for row in rows if not self.catalog or row.get("table_catalog") in (None, self.catalog))
        return list(dict.fromkeys(str(row["table_schem"]) for row in own))

    def tables(self, schema: str) -> list[Row]:
        return self._in_schema("getTables", schema, "%", None)

    def columns(self, schema: str) -> list[Row]:
        """The columns of all the schema's tables. Each table's are in their order."""
        return self._in_schema("getColumns", schema, "%", "%")

    def of_table(self, method: str, schema: str, table: str, *more: object) -> list[Row]:
        place = (self.catalog, schema) if self.has_schemas else (schema, None)
        rows = self._rows(lambda: getattr(self._meta, method)(*place, table, *more), _LABELS[method])
        # An engine that compares names without case also answers for a table whose name differs only in that.
        return [row for row in rows if (row.get("table_name") or row.get("fktable_name")) in (table, None)]

    def query(self, text: str) -> list[str]:
        """For the engine's own catalog. It gives the first column."""

        def run() -> list[str]:
            with self._connection.createStatement() as statement, statement.executeQuery(text) as result:
                return [str(result.getString(1)) for _ in iter(result.next, False)]

        return list(self._call(run))

    def is_alive(self) -> bool:
        with contextlib.suppress(DriverError):
            return bool(in_java(lambda: self._connection.isValid(10), 15))
        return False

    def _in_schema(self, method: str, schema: str, *more: object) -> list[Row]:
        pattern = re.sub(f"[_%{re.escape(self._escape)}]", lambda match: self._escape + match[0], schema)
        place, label = ((self.catalog, pattern), "table_schem") if self.has_schemas else ((schema, None), "table_cat")
        rows = self._rows(lambda: getattr(self._meta, method)(*place, *more), _LABELS[method])
        return [row for row in rows if row.get(label) in (schema, None)]

    def _rows(self, call: Callable[[], Any], labels: Sequence[str]) -> list[Row]:
        from bridge.sources.jdbc_rows import read_rows

        def read() -> list[Row]:
            with call() as result:
                columns = result.getMetaData()
                found = (
                    (index, columns.getColumnLabel(index).lower()) for index in range(1, columns.getColumnCount() + 1)
                )
                return read_rows(result, [(index, label) for index, label in found if label in labels])

        return in_java(read, self._timeout)

    def _call(self, work: Callable[[], Any]) -> Any:
        return in_java(work, self._timeout)


@contextlib.contextmanager
def connected(source: SourceSettings, denodo: DenodoSettings) -> Iterator[Metadata]:
    """A process has one Java, which is started as Denodo needs it. Each source's driver is loaded apart from that."""
    key = f"source.{source.name}"
    if find_java() is None:
        advice = "Install Java 17 and set JAVA_HOME, or add the extra `denodo-purview-bridge[java]`"
        raise BridgeError("source_driver_missing", f"A scan needs Java, and none was found. {advice}.")
    try:
        start_java(denodo.jars, denodo.jvm_options, denodo.ca_file if denodo.jars else None)
        driver = in_java(lambda: _driver(source), 60)
    except DriverError as error:
        advice = f"Put its jar in {source.driver_path}, or check {key}.driver-path and {key}.driver-class-name"
        problem = f'No JDBC driver for the source "{source.name}" can be loaded: {quote_cause(error, source.secrets)}'
        raise BridgeError("source_driver_missing", f"{problem}. {advice}.") from None
    try:
        connection = in_java(lambda: _connect(driver, source), denodo.connect_timeout)
    except DriverError as error:
        problem = (
            f'Cannot sign in to the source "{source.name}" at {source.location}: {quote_cause(error, source.secrets)}'
        )
        advice = f"Check {key}.url, {key}.username, {key}.password and the network"
        raise BridgeError("source_unreachable", f"{problem}. {advice}.") from None
    try:
        yield Metadata(connection, denodo.query_timeout)
    except DriverError as error:
        problem = f'The source "{source.name}" could not be read: {quote_cause(error, source.secrets)}'
        raise BridgeError("source_failed", f"{problem}. Check the database, and scan again.") from None
    finally:
        with contextlib.suppress(DriverError):
            in_java(connection.close, 5)


def _driver(source: SourceSettings) -> Any:
    import jpype

    path, java = source.driver_path, jpype.JPackage("java")
    if not (jars := tuple([path] if path.is_file() else sorted(path.glob("*.jar")))):
        raise DriverError("there is no jar")
    # MariaDB's driver would print each error on standard error, with any secret in it.
    java.lang.System.setProperty("mariadb.logging.disable", "true")
    loader = _class_loader(jars)
    if source.driver_class:
        try:
            drivers = [loader.loadClass(source.driver_class).getConstructor().newInstance()]
        except java.lang.ClassNotFoundException:
            raise DriverError(f"no jar has the class {source.driver_class}") from None
    else:
        drivers = list(java.util.ServiceLoader.load(java.sql.Driver.class_, loader))
    for driver in (driver for driver in drivers if isinstance(driver, java.sql.Driver)):
        if driver.acceptsURL(source.url):
            return driver
    raise DriverError(f"no driver there takes this jdbc:{source.location.scheme} URL")


@cache
def _class_loader(jars: tuple[Path, ...]) -> Any:
    """It is kept, because a service would otherwise load the driver's classes again for each scan."""
    import jpype

    java = jpype.JPackage("java")
    addresses = java.net.URL[:]([java.io.File(str(jar)).toURI().toURL() for jar in jars])
    return java.net.URLClassLoader(addresses, java.lang.ClassLoader.getPlatformClassLoader())


def _connect(driver: Any, source: SourceSettings) -> Any:
    import jpype

    java = jpype.JPackage("java")
    # A driver may look for its plug-ins through the thread's class loader.
    java.lang.Thread.currentThread().setContextClassLoader(driver.getClass().getClassLoader())
    properties = java.util.Properties()
    for name, value in source.properties.items():
        properties.setProperty(name, value)
    return driver.connect(source.url, properties)
