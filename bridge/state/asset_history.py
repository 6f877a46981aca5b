"""Looks one asset up in the history, across all runs."""

import json
from typing import NamedTuple

from bridge.state.history import History, decode_change
from bridge.state.migrations import IS_RENAME
from bridge.state.records import ChangeRecord, RunRecord

_WRITTEN = (
    "runs.prefix = ? AND applied IS NOT 0 AND action != 'keep' AND json_extract(record, '$.kind') = 'sync' "
    "AND json_extract(record, '$.progress.step') NOT IN ('reading', 'planning')"
)
"""A run that was cut off may have written its changes, unless it did not get that far."""
_LISTS = {
    "createdAssets": "create",
    "restoredAssets": "restore",
    "updatedAssets": "update",
    "mergedAssets": "update",
    "deletedAssets": "delete",
}
"""The keys under which the replies of operations other than a sync list what they wrote."""


class Written(NamedTuple):
    number: int
    """The run's place in the history."""
    run: RunRecord
    asset: str
    action: str
    change: ChangeRecord | None
    """Only a sync records the values."""


class Renaming(NamedTuple):
    number: int
    old: str
    new: str


class AssetLookup:
    def __init__(self, history: History, prefix: str) -> None:
        self._database, self._prefix = history.database, prefix

    def oldest_run(self) -> str | None:
        """When it started."""
        rows = self._database.select("SELECT min(started) FROM runs WHERE prefix = ?", self._prefix)
        return rows[0][0] if rows else None

    def renamings(self) -> list[Renaming]:
        """A rename that was cut off counts only if no later run has made it again."""
        rows = self._database.select(
            "SELECT runs.number, applied, details FROM changes JOIN runs ON runs.id = run "
            f"WHERE {IS_RENAME} AND {_WRITTEN} ORDER BY 1",
            self._prefix,
        )
        found: list[Renaming] = []
        unconfirmed: dict[tuple[str, str], Renaming] = {}
        with self._database.explaining():
            for number, applied, text in rows:
                for _, old, new, _ in (
                    each for each in json.loads(text).get("fields", ()) if each[0] == "qualifiedName"
                ):
                    unconfirmed.pop((old, new), None)
                    if applied:
                        found.append(Renaming(number, old, new))
                    else:
                        unconfirmed[old, new] = Renaming(number, old, new)
        return sorted((*found, *unconfirmed.values()))

    def writes(self, name: str, *, with_columns: bool = False) -> list[Written]:
        """All that was written under this qualified name, in any letter case, oldest first."""
        # The range lets SQLite use its index. In a name, nothing that sorts before a $ can follow, except a #.
        matches = "(lower({0}) >= lower(?2) AND lower({0}) < lower(?2) || '$' AND (?3 OR lower({0}) = lower(?2)))"
        parameters = (self._prefix, name, with_columns)
        synced = self._database.select(
            "SELECT runs.number, record, asset, kind, action, applied, details FROM changes JOIN runs ON runs.id = run "
            f"WHERE {_WRITTEN.replace('?', '?1')} AND {matches.format('asset')} ORDER BY 1, changes.number",
            *parameters,
        )
        listed = self._database.select(
            "SELECT number, record, item.value, list.key "
            "FROM (SELECT number, record, reply FROM runs WHERE prefix = ?1 "
            "AND json_extract(record, '$.kind') NOT IN ('sync', 'plan') "
            "AND NOT ifnull(json_extract(record, '$.request.dryRun'), 0)), "
            "json_each(reply) list, json_each(CASE list.type WHEN 'array' THEN list.value ELSE '[]' END) item "
            f"WHERE {matches.format('item.value')}",
            *parameters,
        )
        with self._database.explaining():
            written = [
                Written(number, RunRecord.model_validate(json.loads(record)), row[0], row[2], decode_change(*row))
                for number, record, *row in synced
            ]
            written += (
                Written(number, RunRecord.model_validate(json.loads(record)), asset, _LISTS[key], None)
                for number, record, asset, key in listed
                if key in _LISTS
            )
        return sorted(written, key=lambda each: each.number)
