"""Prints a plan as a diff."""

from collections import Counter

from bridge.cli.show import field_lines, say
from bridge.model.names import AssetId
from bridge.model.text import counted
from bridge.planning.differences import differences, mark_differences
from bridge.planning.sync import SyncPlan
from metamodel import Kind

_SIGNS = {"+": "green", "~": "yellow", ">": "cyan", "-": "red", "=": "dim"}
_COLUMNS = (Kind.COLUMN, Kind.TABLE_COLUMN)


def show_plan(plan: SyncPlan, types: list[str]) -> None:
    """One line for each asset. Columns that only follow their view are counted on its line."""
    lines: list[tuple[AssetId, str, str, list[str]]] = []
    created = [change.asset.id for change in plan.changes if change.entity is None]
    marks = {
        change.asset.id: [
            line for difference in mark_differences(change, plan.differ) for line in field_lines(*difference)
        ]
        for change in plan.changes
        if change.entity is None and change.inline
    }
    groups = (
        ("+", created, ""),
        *(
            (">", [entity.id for wave in move.waves for entity in wave], f"moves to {move.collection}")
            for move in plan.moves
        ),
        ("-", [entity.id for entity in plan.deletions], ""),
        ("=", [entity.id for entity in plan.retained], "kept"),
    )
    for sign, ids, note in groups:
        members = set(ids)
        columns = Counter(
            asset_id.parent for asset_id in ids if asset_id.kind in _COLUMNS and asset_id.parent in members
        )
        for asset_id in ids:
            if asset_id.kind not in _COLUMNS or asset_id.parent not in members or asset_id in marks:
                notes = [counted(columns[asset_id], "column") if columns[asset_id] else "", note]
                lines.append((asset_id, sign, "; ".join(filter(None, notes)), marks.get(asset_id, [])))
    for change in plan.visible_changes:
        if change.entity:
            details = [line for difference in differences(change, plan.differ) for line in field_lines(*difference)]
            lines.append((change.asset.id, "~", "", details))

    if types:
        say(f"+ types        {', '.join(types)}", _SIGNS["+"])
    for asset_id, sign, note, details in sorted(lines, key=lambda line: _position(line[0])):
        say(f"{sign} {asset_id.kind.noun:<12} {_title(asset_id, plan)}" + (f"  ({note})" if note else ""), _SIGNS[sign])
        for detail in details:
            say(f"      {detail}")
    say("" if lines or types or plan.unread else f"The catalog already matches {plan.differ.origin}.")


def _position(asset_id: AssetId) -> tuple[object, ...]:
    return (
        asset_id.database,
        min(asset_id.kind.rank, Kind.VIEW.rank),
        asset_id.name,
        asset_id.kind.rank,
        asset_id.detail,
    )


def _title(asset_id: AssetId, plan: SyncPlan) -> str:
    if asset_id.kind in (Kind.DATASOURCE, Kind.PROCESS) and asset_id.detail:
        return f"{asset_id.database}.{asset_id.name} [{asset_id.detail}]"
    return ".".join(filter(None, asset_id[1:])) or plan.differ.prefix
