"""The URNs of views, and those that DataHub's own sources give to tables and files under their default settings."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from datahub.emitter.mce_builder import ALL_ENV_TYPES, make_dataset_urn_with_platform_instance
from datahub.emitter.mcp_builder import DatabaseKey
from datahub.utilities.urn_encoder import UrnEncoder

from bridge.mapping.engines import fill
from bridge.mapping.files import s3_object
from bridge.mapping.openlineage_names import view_name
from bridge.mapping.tables import Table
from bridge.model.errors import Rejected
from bridge.model.estate import ViewRef, fold
from bridge.model.location import Location
from bridge.model.text import suggestion

PLATFORM = "denodo"

_TWO_PARTS, _THREE_PARTS = "{schema}.{table}", "{database}.{schema}.{table}"


def _lower_unless_mixed(name: str) -> str:
    """SQLAlchemy, on which these sources are built, takes a name in capitals for one that ignores case."""
    return name.lower() if name.isupper() else name


class _Platform(NamedTuple):
    name: str
    template: str
    spell: Callable[[str], str] = str
    """Gives each part of the name, and each column, the case that the source gives it."""


_PLATFORMS = {
    "sqlserver": _Platform("mssql", _THREE_PARTS),
    "postgresql": _Platform("postgres", _THREE_PARTS),
    "oracle": _Platform("oracle", _TWO_PARTS, _lower_unless_mixed),
    "mysql": _Platform("mysql", _TWO_PARTS),
    "mariadb": _Platform("mariadb", _TWO_PARTS),
    "snowflake": _Platform("snowflake", _THREE_PARTS, str.lower),
    "databricks": _Platform("databricks", _THREE_PARTS),
    "spark": _Platform("databricks", _THREE_PARTS),
    "hive2": _Platform("hive", _TWO_PARTS),
    "db2": _Platform("db2", _THREE_PARTS),
    "sap": _Platform("hana", _TWO_PARTS, _lower_unless_mixed),
    "bigquery": _Platform("bigquery", _THREE_PARTS),
    "redshift": _Platform("redshift", _THREE_PARTS),
    "teradata": _Platform("teradata", _TWO_PARTS),
    "trino": _Platform("trino", _THREE_PARTS),
    "presto": _Platform("presto", _THREE_PARTS),
    "awsathena": _Platform("athena", _TWO_PARTS),
    "athena": _Platform("athena", _TWO_PARTS),
}
"""By JDBC subprotocol."""


@dataclass(frozen=True)
class Urns:
    env: str
    instances: Mapping[str, str]
    """Platform instances, by the folded name of a data source or of a platform."""

    def __post_init__(self) -> None:
        if self.env not in ALL_ENV_TYPES:
            raise Rejected("invalid_request", f"--env must be one of {', '.join(sorted(ALL_ENV_TYPES))}.")

    @property
    def instance(self) -> str | None:
        return self.instances.get(PLATFORM)

    def check_instances(self, datasources: Iterable[str]) -> None:
        """A mistyped name would silently give wrong URNs."""
        known = {
            PLATFORM,
            "s3",
            "abs",
            "gcs",
            *(platform.name for platform in _PLATFORMS.values()),
            *map(fold, datasources),
        }
        for name in self.instances.keys() - known:
            problem = f'--instance names "{name[:200]}", which is neither a data source nor a platform'
            raise Rejected("invalid_request", f"{problem}.{suggestion(name, known)}")

    def database(self, name: str) -> str:
        return DatabaseKey(platform=PLATFORM, instance=self.instance, env=self.env, database=name).as_urn()

    def view(self, ref: ViewRef) -> str:
        return self._dataset(PLATFORM, view_name("", ref).name, PLATFORM)

    def table(self, table: Table, datasource: str) -> str | None:
        """None if DataHub has no source for the engine, or Denodo does not give all of the name."""
        if (platform := _PLATFORMS.get(table.location.scheme)) is None:
            return None
        parts = {key: part and platform.spell(part) for key, part in table.parts(table.location.host).items()}
        name = fill(platform.template, parts)
        return name and self._dataset(platform.name, name, datasource)

    def file(self, location: Location, datasource: str) -> str | None:
        """None for a web service, and for a file on the Denodo server's own disk."""
        if not location.path:
            return None
        if in_s3 := s3_object(location, location.host):
            return self._dataset("s3", "/".join(in_s3).strip("/"), datasource)
        if re.search(r"\.(blob|dfs)\.core\.", location.host):
            return self._dataset("abs", f"{location.database or ''}/{location.path}".strip("/"), datasource)
        if location.scheme == "gs":
            return self._dataset("gcs", f"{location.host}/{location.path}".strip("/"), datasource)
        return None

    def _dataset(self, platform: str, name: str, datasource: str) -> str:
        instance = self.instances.get(fold(datasource)) or self.instances.get(platform)
        return make_dataset_urn_with_platform_instance(platform, name, instance, self.env)


def column_name(table: Table, name: str) -> str:
    return _PLATFORMS[table.location.scheme].spell(name)


def named_urn(entity_type: str, name: str) -> str:
    """For a tag, term, glossary or user. The library's helpers would take a name that looks like a URN for one."""
    return f"urn:li:{entity_type}:{UrnEncoder.encode_string(name)}"
