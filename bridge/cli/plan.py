"""Prints a plan as a diff."""

from collections import Counter

from bridge.cli.show import field_lines, say
from bridge.model.names import AssetId
from bridge.model.text import counted
from bridge.planning.change import Change
from bridge.planning.differences import differences, mark_differences
from bridge.planning.marks import Step
from bridge.planning.ownership import read_record, setting_behind
from bridge.planning.sync import SyncPlan
from metamodel import Kind

_SIGNS = {"+": "green", "~": "yellow", ">": "cyan", "-": "red", "=": "dim"}
_COLUMNS = (Kind.COLUMN, Kind.TABLE_COLUMN)


def show_plan(plan: SyncPlan, types: list[str]) -> None:
    """One line for each asset. Columns that only follow their view are counted on its line."""
    lines: list[tuple[AssetId, str, str, list[str]]] = []
    created = [change.asset.id for change in plan.changes if change.entity is None]
    environment_lines: Counter[str] = Counter()
    details_by_asset = {
        change.asset.id: _details(change, plan, environment_lines)
        for change in plan.visible_changes
        if change.entity or change.inline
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
            details = details_by_asset.get(asset_id, []) if sign == "+" else []
            if asset_id.kind not in _COLUMNS or asset_id.parent not in members or details:
                notes = [counted(columns[asset_id], "column") if columns[asset_id] else "", note]
                lines.append((asset_id, sign, "; ".join(filter(None, notes)), details))
    for change in plan.visible_changes:
        if change.entity and (details := details_by_asset[change.asset.id]):
            lines.append((change.asset.id, "~", "", details))

    if types:
        say(f"+ types        {', '.join(types)}", _SIGNS["+"])
    for asset_id, sign, note, details in sorted(lines, key=lambda line: _position(line[0])):
        say(f"{sign} {asset_id.kind.noun:<12} {_title(asset_id, plan)}" + (f"  ({note})" if note else ""), _SIGNS[sign])
        for detail in details:
            say(f"      {detail}")
    for line, number in environment_lines.items():
        say(f"~ {counted(number, 'asset')}: {line}", _SIGNS["~"])
    has_work = lines or types or plan.visible_changes
    say("" if has_work or plan.unread else f"The catalog already matches {plan.differ.origin}.")


def _details(change: Change, plan: SyncPlan, environment_lines: Counter[str]) -> list[str]:
    """The environment's label goes on every asset, so its lines are only counted."""
    of_environment = tuple(step for step in change.steps if _is_environments(step, change))
    shared = mark_differences(change._replace(inline=of_environment, calls=()), plan.differ)
    environment_lines.update(line for difference in shared for line in field_lines(*difference))
    own = change._replace(inline=tuple(step for step in change.steps if step not in of_environment), calls=())
    found = differences(own, plan.differ) if change.entity else mark_differences(own, plan.differ)
    return [line for difference in found for line in field_lines(*difference)]


def _is_environments(step: Step, change: Change) -> bool:
    if change.asset.marks and (given := change.asset.marks.given.get(step.mark)):
        return given.setting == "environment"
    record = read_record(change.entity)
    return step.mark in record and setting_behind(step.mark, record) == "environment"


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
