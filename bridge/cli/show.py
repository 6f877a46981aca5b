"""Prints plans and replies for people. Names and descriptions are never read as markup."""

import json
from collections import Counter

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bridge.assets.names import AssetId
from bridge.plan.change import Difference
from bridge.plan.plan import Plan
from bridge.report import Counts, Reply
from bridge.text import counted, one_line
from metamodel import Kind

_MARKS = {"+": "green", "~": "yellow", ">": "cyan", "-": "red", "=": "dim"}
_STATUS_STYLES = {"synced": "green", "planned": "green", "halted": "yellow", "busy": "yellow"}
_LISTED = 30


def say(text: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(one_line(text), style))


def show_plan(plan: Plan, types: list[str]) -> None:
    """One line for each asset. Columns that only follow their view are counted on its line."""
    lines: list[tuple[AssetId, str, str, list[str]]] = []
    created = [change.asset.id for change in plan.changes if change.entity is None]
    groups = (
        ("+", created, ""),
        (">", [entity.id for entity in plan.moves], f"moves to {plan.collection}"),
        ("-", [entity.id for entity in plan.deletions], ""),
        ("=", [entity.id for entity in plan.retained], "kept: not seen in Denodo, but not proven gone"),
    )
    for mark, ids, note in groups:
        members = set(ids)
        columns = Counter(one.parent for one in ids if one.kind is Kind.COLUMN and one.parent in members)
        for one in ids:
            if one.kind is not Kind.COLUMN or one.parent not in members:
                notes = [counted(columns[one], "column") if columns[one] else "", note]
                lines.append((one, mark, "; ".join(filter(None, notes)), []))
    for change in plan.changes:
        if change.entity:
            details = [line for difference in plan.differ.differences(change) for line in _details(difference)]
            lines.append((change.asset.id, "~", "", details))

    if types:
        say(f"+ types        {', '.join(types)}", _MARKS["+"])
    for one, mark, note, details in sorted(lines, key=lambda line: _position(line[0])):
        say(f"{mark} {one.kind.noun:<12} {_title(one, plan)}" + (f"  ({note})" if note else ""), _MARKS[mark])
        for detail in details:
            say(f"      {detail}")
    say("" if lines or types else "The catalog already matches Denodo.")


def _position(one: AssetId) -> tuple[object, ...]:
    return one.database, min(one.kind.rank, Kind.VIEW.rank), one.name, one.kind.rank, one.detail


def _title(one: AssetId, plan: Plan) -> str:
    if one.kind in (Kind.DATASOURCE, Kind.PROCESS) and one.detail:
        return f"{one.database}.{one.name} [{one.detail}]"
    return ".".join(filter(None, one[1:])) or plan.differ.prefix


def _details(difference: Difference) -> list[str]:
    field, before, after = difference
    if isinstance(before, list) and isinstance(after, list):
        added, removed = (
            [one for one in after if one not in before],
            [one for one in before if one not in after],
        )
        return [f"{field}: + {one}" for one in added] + [f"{field}: - {one}" for one in removed]
    return [f"{field}: {_value(before)} -> {_value(after)}"]


def _value(value: object) -> str:
    text = "(none)" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else text[:197] + "..."


def show_reply(reply: Reply) -> None:
    if any(counts != Counts() for counts in reply.counts.values()) and reply.status != "halted":
        table = Table("", box=None, pad_edge=False)
        for heading in (
            ("create", "update", "delete", "unchanged") if reply.status == "planned" else Counts.model_fields
        ):
            table.add_column(heading, justify="right")
        for key, counts in reply.counts.items():
            table.add_row(key, *(f"{number:,}" for number in counts.model_dump().values()))
        Console().print(table)
    lists = {
        "Deleted": reply.deleted_assets,
        "Obsolete": reply.obsolete_assets,
        "Kept, because not proven gone": reply.retained_assets,
        "Not written": reply.failed_assets,
    }
    # A plan has already listed them.
    for heading, names in lists.items() if reply.status != "planned" else ():
        if names:
            say(f"{heading}:", "bold")
            for name in names[:_LISTED]:
                say(f"  {name}")
            if len(names) > _LISTED:
                say(f"  and {len(names) - _LISTED:,} more, which --json lists")
    for impact in reply.impact[:_LISTED]:
        say(f"Downstream of {impact.asset}:", "bold")
        for name in impact.downstream[:_LISTED]:
            say(f"  {name}")
        if impact.truncated or len(impact.downstream) > _LISTED:
            say("  and more")
    for warning in reply.warnings[:_LISTED]:
        say(f"Warning: {warning.asset + ': ' if warning.asset else ''}{warning.message}", "yellow")
    if len(reply.warnings) > _LISTED:
        say(f"And {len(reply.warnings) - _LISTED:,} more warnings, which --json lists.", "yellow")
    if reply.status == "planned" and reply.message:
        say(f"A sync would halt: {reply.message}", "bold yellow")
    elif reply.status == "planned":
        say("This is a plan. Nothing was written.", "bold green")
    else:
        style = _STATUS_STYLES.get(reply.status, "red")
        say(f"{reply.status.capitalize()}: {reply.message or reply.summary + '.'}", f"bold {style}")
