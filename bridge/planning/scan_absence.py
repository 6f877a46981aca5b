"""Decides what it means that a scan did not show an asset.

| The missing asset          | is obsolete if                                  | is proven dropped if           |
|----------------------------|-------------------------------------------------|--------------------------------|
| a schema                   | always                                          | the account sees all schemas   |
| a table                    | always                                          | the account sees all its schema|
| a column                   | its table's columns were read                   | the same                       |
| an index or a foreign key  | it is proven dropped, or the request prunes     | the same                       |
| an excluded asset          | the request prunes                              | always                         |
"""

from bridge.mapping.scanned import ScannedAssets
from bridge.model.names import AssetId
from bridge.model.request import SyncRequest
from bridge.planning.absence import AbsenceRules
from metamodel import Kind


class ScanAbsence(AbsenceRules):
    def __init__(self, wanted: ScannedAssets, request: SyncRequest, *, sees_all_schemas: bool) -> None:
        self._wanted, self._prunes, self._sees_all_schemas = wanted, request.prune, sees_all_schemas
        self._schemas = {asset.id.folded for asset in wanted.assets if asset.id.kind is Kind.SCHEMA}

    def is_excluded(self, absent: AssetId) -> bool:
        return not self._wanted.excluded.isdisjoint(_schema_and_table(absent))

    def is_proven(self, absent: AssetId) -> bool:
        """Whether it counts as obsolete, which halts the scan. To delete it, the guards ask for more proof."""
        if self.is_excluded(absent):
            return self._prunes
        if (table := self._wanted.tables.get(_schema_and_table(absent)[1])) is None:
            return True
        if absent.kind is Kind.TABLE_COLUMN:
            return bool(table.columns)
        return table.keys is not None and (self._prunes or self.is_provably_dropped(absent))

    def is_provably_dropped(self, absent: AssetId) -> bool:
        schema, _ = _schema_and_table(absent)
        is_seen = schema in self._wanted.complete_schemas if schema in self._schemas else self._sees_all_schemas
        return is_seen or self.is_excluded(absent)


def _schema_and_table(asset_id: AssetId) -> tuple[AssetId, AssetId]:
    _, database, name, _ = asset_id.folded
    return AssetId(Kind.SCHEMA, database), AssetId(Kind.TABLE, database, name)
