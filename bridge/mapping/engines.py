"""How Purview's scanners and OpenLineage name the tables of each database engine."""

import re
from collections.abc import Callable
from typing import NamedTuple


class TableName(NamedTuple):
    catalog: str | None
    schema: str | None
    table: str


class Engine(NamedTuple):
    schemes: tuple[str, ...]
    """The JDBC subprotocols that select this engine."""
    port: int
    scanned: tuple[tuple[str, str, str], ...]
    """How Purview's scanners name a table: (host pattern, type name without `_table` or `_view`, name template)."""
    namespace: str
    name: str
    """`namespace` and `name` are the templates of the table's OpenLineage dataset."""
    dialect: str | None = None
    unquoted: Callable[[str], str] = str
    """Converts an unquoted name to the case in which the engine stores it."""
    schema: str | None = None
    """The default schema, for a query that names none."""


_MSSQL = "mssql://{host}/{database}/{schema}/{table}"
_SQL_DOMAIN = r"database\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)$"
_SYNAPSE = r"\.sql\.azuresynapse\.(net|usgovcloudapi\.net|azure\.cn)$"
_MANAGED_INSTANCE = rf"^[^.]+\.[^.]+\..*{_SQL_DOMAIN}"
_AZURE_SQL = rf"^[^.]+\.{_SQL_DOMAIN}"
_NOT_AZURE = rf"^(?!.*({_SQL_DOMAIN}|{_SYNAPSE}|\.(fabric|pbidedicated)\.(microsoft\.com|windows\.net)$))"
_AZURE_DATABASE = r"\.database\.(azure\.com|usgovcloudapi\.net|chinacloudapi\.cn)$"
_RDS = r"\.rds\.amazonaws\.com(\.cn)?$"
_ON_SQL_SERVER = "mssql://{host}/{instance}/{database}/{schema}/{table}"
_MANAGED_POSTGRESQL = "postgresql://{host}/{database}/{schema}/{table}"
_THREE_PARTS = "{database}.{schema}.{table}"
_HIVE = ("", "hive", "{schema}.{table}@{host}")

WITHOUT_VIEW_TYPE = ("aws_rds_sql",)

ENGINES = (
    Engine(
        ("sqlserver",),
        1433,
        (
            (_AZURE_SQL, "azure_sql", _MSSQL),
            (_AZURE_SQL, "azure_sql_dw", _MSSQL),
            (_MANAGED_INSTANCE, "azure_sql_mi", "mssql://{host}:3342/{database}/{schema}/{table}"),
            (_MANAGED_INSTANCE, "azure_sql_mi", _MSSQL),
            (f"(?<!-ondemand){_SYNAPSE}", "azure_synapse_dedicated_sql", _MSSQL),
            (f"-ondemand{_SYNAPSE}", "azure_synapse_serverless_sql", _MSSQL),
            # No sample of these names is known, so the forms of the two related scanners are tried.
            (_RDS, "aws_rds_sql", _MSSQL),
            (_RDS, "aws_rds_sql", _ON_SQL_SERVER),
            (_NOT_AZURE, "mssql", _ON_SQL_SERVER),
            (_NOT_AZURE, "mssql", "mssql://{host}:{port}/{instance}/{database}/{schema}/{table}"),
        ),
        "mssql://{host}:{port}",
        _THREE_PARTS,
        "tsql",
        schema="dbo",
    ),
    Engine(
        ("oracle",),
        1521,
        (("", "oracle", "oracle://{host}/{schema}/{table}"),),
        "oracle://{host}:{port}",
        _THREE_PARTS,
        "oracle",
        str.upper,
    ),
    Engine(
        ("postgresql",),
        5432,
        (
            (_AZURE_DATABASE, "azure_postgresql", _MANAGED_POSTGRESQL),
            (_RDS, "aws_rds_postgresql", _MANAGED_POSTGRESQL),
            ("", "postgresql", "postgresql://servers/{host}:{port}/dbs/{database}/schemas/{schema}/tables/{table}"),
        ),
        "postgres://{host}:{port}",
        _THREE_PARTS,
        "postgres",
        str.lower,
        "public",
    ),
    Engine(
        ("mysql", "mariadb"),
        3306,
        (
            # No sample of MariaDB's names is known either.
            (r"\.mariadb\.database\.azure\.com$", "azure_mariadb", "mariadb://{host}/{schema}/{table}"),
            (r"\.mariadb\.database\.azure\.com$", "azure_mariadb", "mysql://{host}/{schema}/{table}"),
            (_AZURE_DATABASE, "azure_mysql", "mysql://{host}/{schema}/{table}"),
            ("", "mysql", "mysql://servers/{host}:{port}/dbs/{schema}/tables/{table}"),
        ),
        "mysql://{host}:{port}",
        "{schema}.{table}",
        "mysql",
    ),
    Engine(
        ("snowflake",),
        443,
        (("", "snowflake", "snowflake://{host}/databases/{database}/schemas/{schema}/tables/{table}"),),
        "snowflake://{account}",
        _THREE_PARTS,
        "snowflake",
        str.upper,
        "PUBLIC",
    ),
    Engine(
        ("databricks", "spark"),
        443,
        # Unity Catalog's names start with the metastore's id, which the user gives as an alias of the host.
        (
            ("", "databricks", "databricks://{host}/catalogs/{database}/schemas/{schema}/tables/{table}"),
            _HIVE,
        ),
        "databricks://{host}",
        _THREE_PARTS,
        "databricks",
        str.lower,
        "default",
    ),
    Engine(("hive2",), 10000, (_HIVE,), "hive://{host}:{port}", "{schema}.{table}", "hive", str.lower),
    Engine(
        ("db2",),
        50000,
        (("", "db2", "db2://servers/{host}:{port}/databases/{database}/schemas/{schema}/tables/{table}"),),
        "db2://{host}:{port}",
        _THREE_PARTS,
        unquoted=str.upper,
    ),
    Engine(
        ("sap",),
        30015,
        (("", "sap_hana", "sap_hana://{host}/databases/{database}/schemas/{schema}/tables/{table}"),),
        "hana://{host}:{port}",
        _THREE_PARTS,
        unquoted=str.upper,
    ),
    Engine(
        ("bigquery",),
        443,
        (("", "bigquery", "bigquery://{database}/{schema}/{table}"),),
        "bigquery",
        _THREE_PARTS,
        "bigquery",
    ),
    # Purview's names for these two are not known, so they need a template.
    Engine(("teradata",), 1025, (), "teradata://{host}:{port}", "{schema}.{table}", "teradata"),
    Engine(("redshift",), 5439, (), "redshift://{cluster}:{port}", _THREE_PARTS, "redshift", str.lower, "public"),
)


_OTHER_DIALECTS = {
    **{name: name for name in ("athena", "clickhouse", "duckdb", "exasol", "presto", "sqlite", "trino")},
    "awsathena": "athena",
    "impala": "hive",
    "sybase": "tsql",
}
"""By JDBC subprotocol, the dialects of the engines whose names in the catalog are not known."""


def engine_of(scheme: str) -> Engine:
    generic = Engine((scheme,), 0, (), scheme + "://{host}:{port}", _THREE_PARTS, _OTHER_DIALECTS.get(scheme))
    return next((engine for engine in ENGINES if scheme in engine.schemes), generic)


def fill(template: str, parts: dict[str, str | None]) -> str | None:
    """Fills in the template's placeholders. Returns None if a part that it needs is not known.

    str.format is avoided because users write some of the templates.
    """
    if not all(parts.get(name) for name in re.findall(r"\{(\w+)\}", template)):
        return None
    return re.sub(r"\{(\w+)\}", lambda match: parts[match[1]] or "", template)
