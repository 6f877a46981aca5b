"""Prints a plan as a diff."""

from collections import Counter

from bridge.cli.show import field_lines, say
from bridge.model.names import AssetId
from bridge.model.text import counted
from bridge.planning.differences import differences, mark_differences
from bridge.planning.sync import Plan
from metamodel import Kind

_SIGNS = {"+": "green", "~": "yellow", ">": "cyan", "-": "red", "=": "dim"}


def show_plan(plan: Plan, types: list[str]) -> None:
    """One line for each asset. Columns that only follow their view are counted on its line."""
    lines: list[tuple[AssetId, str, str, list[str]]] = []
    created = [change.asset.id for change in plan.changes if change.entity is None]
    marks = {
        change.asset.id: [line for one in mark_differences(change, plan.differ) for line in field_lines(*one)]
        for change in plan.changes
        if change.entity is None and change.inline
    }
    groups = (
        ("+", created, ""),
        (">", [entity.id for entity in plan.moves], f"moves to {plan.collection}"),
        ("-", [entity.id for entity in plan.deletions], ""),
        ("=", [entity.id for entity in plan.retained], "kept"),
    )
    for sign, ids, note in groups:
        members = set(ids)
        columns = Counter(one.parent for one in ids if one.kind is Kind.COLUMN and one.parent in members)
        for one in ids:
            if one.kind is not Kind.COLUMN or one.parent not in members or one in marks:
                notes = [counted(columns[one], "column") if columns[one] else "", note]
                lines.append((one, sign, "; ".join(filter(None, notes)), marks.get(one, [])))
    for change in plan.visible_changes:
        if change.entity:
            details = [line for difference in differences(change, plan.differ) for line in field_lines(*difference)]
            lines.append((change.asset.id, "~", "", details))

    if types:
        say(f"+ types        {', '.join(types)}", _SIGNS["+"])
    for one, sign, note, details in sorted(lines, key=lambda line: _position(line[0])):
        say(f"{sign} {one.kind.noun:<12} {_title(one, plan)}" + (f"  ({note})" if note else ""), _SIGNS[sign])
        for detail in details:
            say(f"      {detail}")
    say("" if lines or types or plan.unread else "The catalog already matches Denodo.")


def _position(one: AssetId) -> tuple[object, ...]:
    return one.database, min(one.kind.rank, Kind.VIEW.rank), one.name, one.kind.rank, one.detail


def _title(one: AssetId, plan: Plan) -> str:
    if one.kind in (Kind.DATASOURCE, Kind.PROCESS) and one.detail:
        return f"{one.database}.{one.name} [{one.detail}]"
    return ".".join(filter(None, one[1:])) or plan.differ.prefix
