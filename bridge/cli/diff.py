"""The `diff` command."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from bridge.cli.exports import read_export_argument
from bridge.cli.show import field_lines, say
from bridge.model.errors import BridgeError, Rejected
from bridge.model.quoting import markdown_code
from bridge.model.text import counted
from bridge.sources.vql.diff.breaks import Break
from bridge.sources.vql.diff.changes import QUERY, ElementChange
from bridge.sources.vql.diff.comparison import Comparison, compare

_SIGNS = {"added": ("+", "green"), "changed": ("~", "yellow"), "removed": ("-", "red")}
_MARKDOWN_BUDGET = 18_000
"""The most characters for each of the three tables. GitHub refuses a comment of over 65,536 characters."""


def run_diff(old: Path, new: Path, database: str | None, encoding: str | None, output_format: str, fail_on: str) -> int:
    try:
        comparison = compare(*(read_export_argument(path, encoding, database) for path in (old, new)))
    except BridgeError as error:
        if output_format == "json":
            print(json.dumps({"status": "rejected", "code": error.code, "message": error.message}))
        raise Rejected(error.code, error.message) from None
    if output_format == "text":
        _show(comparison)
    else:
        text = (
            json.dumps(comparison.to_json(), ensure_ascii=False, indent=2)
            if output_format == "json"
            else "\n".join(_markdown(comparison))
        )
        sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
    failing_actions = {"breaks": (), "removals": ("removed",), "changes": tuple(_SIGNS)}[fail_on]
    if comparison.breaks or any(change.action in failing_actions for change in comparison.changes):
        return 3
    return int(comparison.is_unsure)


def _title(change: ElementChange) -> str:
    kind, path = change.element
    return f"{path[0]}.{path[1]} [{path[2]}]" if kind == "data source" else ".".join(path)


def _details(change: ElementChange) -> Iterator[str]:
    for name, (before, after) in change.fields.items():
        if name == QUERY:
            yield f"{name}: rewritten"
        elif before == after:
            yield f"{name}: a hidden literal changed in {after}"
        else:
            yield from field_lines(name, before, after)


def _verdict(comparison: Comparison) -> str:
    changes = counted(len(comparison.changes), "change")
    if comparison.breaks:
        columns = counted(sum(len(broken.columns) for broken in comparison.breaks), "column")
        kinds = Counter(broken.kind for broken in comparison.breaks)
        return (
            f"{changes}, breaking {', '.join(counted(number, kind) for kind, number in kinds.items())} and {columns}."
        )
    if comparison.is_unsure:
        return f"{changes}, but part of the new export was not understood, so something may break."
    return f"{changes}. Nothing breaks." if comparison.changes else "No change to the catalog."


def _broken_name(broken: Break) -> str:
    return ".".join(broken.element) + ("" if broken.kind == "view" else f" ({broken.kind})")


def _show(comparison: Comparison) -> None:
    for change in comparison.changes:
        sign, style = _SIGNS[change.action]
        say(f"{sign} {change.element.kind:<12} {_title(change)}", style)
        for line in _details(change):
            say(f"      {line}")
    for broken in comparison.breaks:
        say(f"! breaks       {_broken_name(broken)}  ({broken.place})", "bold red")
        for line in (*broken.causes, *([f"columns: {', '.join(broken.columns)}"] if broken.columns else ())):
            say(f"      {line}")
    for side, problems in comparison.problems.items():
        for problem in problems:
            say(f"Warning: in the {side} export, {problem}", "yellow")
    say(_verdict(comparison), "bold " + {"breaks": "red", "unsure": "yellow"}.get(comparison.status, "green"))


def _markdown(comparison: Comparison) -> Iterator[str]:
    def cell(lines: Iterator[str] | tuple[str, ...], separator: str = "<br>") -> str:
        return separator.join(map(markdown_code, lines))

    yield f"**{_verdict(comparison)}**"
    breaks = [
        (
            markdown_code(_broken_name(broken)),
            cell(broken.causes),
            cell(broken.columns, ", "),
            markdown_code(str(broken.place)),
        )
        for broken in comparison.breaks
    ]
    changes = [
        (change.action, change.element.kind, markdown_code(_title(change)), cell(_details(change)))
        for change in comparison.changes
    ]
    problems = [
        (side, markdown_code(str(problem))) for side, unread in comparison.problems.items() for problem in unread
    ]
    yield from _table("What breaks", ("View", "Why", "Columns", "Where"), breaks)
    yield from _table("What changed", ("Change", "Kind", "Name", "Details"), changes)
    yield from _table("Not understood", ("Export", "Statement"), problems)


def _table(title: str, headings: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    if rows:
        yield from ("", f"### {title}", "", f"| {' | '.join(headings)} |", "|" + "---|" * len(headings))
    room = _MARKDOWN_BUDGET
    for number, row in enumerate(rows):
        line = f"| {' | '.join(row)} |"
        if (room := room - len(line)) < 0:
            yield from ("", f"And {len(rows) - number:,} more, which the other formats list.")
            return
        yield line
