"""Prints replies for people. Names and descriptions are never read as markup."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bridge.model.errors import SyncWarning
from bridge.model.outcome import Impact
from bridge.model.text import counted, one_line, where_they_differ
from bridge.outputs.advice import as_flags
from bridge.outputs.reply import Counts, Reply
from bridge.outputs.stakes import Stakes
from bridge.planning.aside import REPLACED

_STATUS_STYLES = {"synced": "green", "planned": "green", "halted": "yellow", "busy": "yellow"}
_MAX_LISTED = 30
_MAX_IMPACTS = 3
_FEW = 10
_PART = re.compile(r"(#[^/#]+)?(/lineage(/\d+)?|/consumers)?$")
"""Matches what follows a view's name in that of its column or its process."""


def say(text: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(one_line(text), style))


def field_lines(field: str, before: object, after: object, cause: str = "") -> list[str]:
    if isinstance(before, list) and isinstance(after, list):
        added = [item for item in after if item not in before]
        removed = [item for item in before if item not in after]
        return [f"{field}: + {item}" for item in added] + [f"{field}: - {item}" for item in removed]
    if isinstance(before, str) and isinstance(after, str):
        before, after = where_they_differ(before, after, 150)
    return [f"{field}: {_value(before)} -> {_value(after)}" + (f"  ({cause})" if cause else "")]


def _value(value: object) -> str:
    text = "(none)" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else text[:197] + "..."


def show_list(heading: str, lines: Sequence[str]) -> None:
    if lines:
        say(f"{heading}:", "bold")
    for line in lines[:_MAX_LISTED]:
        say(f"  {line}")
    if len(lines) > _MAX_LISTED:
        say(f"  and {len(lines) - _MAX_LISTED:,} more, which --json lists")


def show_warnings(warnings: Iterable[SyncWarning], most_per_code: int = 5) -> None:
    shown: Counter[str] = Counter()
    for warning in warnings:
        shown[warning.code] += 1
        if shown[warning.code] <= most_per_code:
            say(f"Warning: {warning.asset + ': ' if warning.asset else ''}{warning.message}", "yellow")
    for code, number in shown.items():
        if number > most_per_code:
            say(f"And {number - most_per_code:,} more {code} warnings, which --json lists.", "yellow")


def show_reply(reply: Reply, reword: Callable[[str], str] = as_flags) -> None:
    message = reply.message and reword(reply.message)
    if any(counts != Counts() for counts in reply.counts.values()) and reply.status != "halted":
        table = Table("", box=None, pad_edge=False)
        for heading in (
            ("create", "update", "delete", "unchanged") if reply.status == "planned" else Counts.model_fields
        ):
            table.add_column(heading, justify="right")
        for key, counts in reply.counts.items():
            if counts != Counts() or "tables" not in reply.counts:  # A scan has none of Denodo's kinds.
                table.add_row(key, *(f"{number:,}" for number in counts.model_dump().values()))
        Console().print(table)
    lists = {
        "Deleted": reply.deleted_assets,
        "Obsolete": reply.obsolete_assets,
        "Kept, though not synced": reply.retained_assets,
        "Not written": reply.failed_assets,
    }
    # The plan's own output has already listed these assets.
    for heading, names in lists.items() if reply.status != "planned" else ():
        show_list(heading, _without_parts(names))
    show_list("Databases that could not be read", reply.unread_databases)
    if reply.unlinked:
        reasons = ", ".join(f"{len(names):,} {reason}" for reason, names in reply.unlinked.items())
        say(f"Views and columns without lineage, by reason: {reasons}. --json lists them.")
    if reply.at_stake and reply.status in ("planned", "halted"):
        _show_stakes(reply.at_stake, reply.impact)
    for pair in reply.rename_suggestions[:_MAX_LISTED]:
        say(f"This looks like a rename. If it is, add: --rename {shlex.quote(pair['from'] + '=' + pair['to'])}", "cyan")
    show_warnings(replace(warning, message=reword(warning.message)) for warning in reply.warnings)
    if any(REPLACED not in name for name in reply.deleted_assets):
        say(f"To undo the deletions: denodo-purview-bridge restore {reply.run_id}")
    if (cost := reply.estimate) and cost.requests:
        say(
            f"The sync would take about {counted(cost.requests, 'write request')}, "
            f"for {counted(cost.entities, 'asset')} and "
            f"{counted(cost.links, 'link')}: at most {counted(cost.entities + cost.links, 'operation')}."
        )
    if reply.status == "planned" and reply.plan_id:
        say(f"To apply exactly this plan, add --plan-id {reply.plan_id} when you apply it.")
    if reply.status == "planned" and message:
        say(f"A sync would halt: {message}", "bold yellow")
    elif reply.status == "planned":
        say("This is a plan. Nothing was written.", "bold green")
    else:
        style = _STATUS_STYLES.get(reply.status, "red")
        say(f"{reply.status.capitalize()}: {message or reply.summary + '.'}", f"bold {style}")


def _without_parts(names: Sequence[str]) -> list[str]:
    """The columns and processes of a view that is itself listed are only counted, on its line."""
    listed = set(names)
    views = {name: view for name in names if (view := _PART.sub("", name)) != name and view in listed}
    columns = Counter(view for name, view in views.items() if "#" in name and not name.endswith("/lineage"))
    return [
        f"{name}  (with {counted(columns[name], 'column')})" if columns[name] else name
        for name in names
        if name not in views
    ]


def _show_stakes(stakes: Stakes, impacts: Sequence[Impact]) -> None:
    say("At stake", "bold")
    say(f"  Obsolete: {stakes.obsolete_in_words}")
    say(f"  Curated: {counted(stakes.curated, 'asset')}" + (f" ({stakes.curation_in_words})" if stakes.curated else ""))
    _show_few([f"{curated.asset}: {', '.join(curated.curation)}" for curated in stakes.curated_assets], stakes.curated)
    say(f"  Downstream: {counted(stakes.downstream, 'asset')}" + " or more" * stakes.truncated)
    _show_few([f"{outside.name} ({outside.type})" for outside in stakes.outside_assets], len(stakes.outside_assets))
    for impact in sorted(impacts, key=lambda impact: -len(impact.downstream))[:_MAX_IMPACTS]:
        say(f"  Downstream of {impact.asset}:")
        _show_few(impact.downstream, len(impact.downstream))
    if len(impacts) > _MAX_IMPACTS:
        say(f"  --json lists what lies downstream of {len(impacts) - _MAX_IMPACTS:,} more.")


def _show_few(lines: Sequence[str], total: int) -> None:
    for line in lines[:_FEW]:
        say(f"    {line}")
    if total > _FEW:
        say(f"    and {total - _FEW:,} more")
