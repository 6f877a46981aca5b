"""The `diff` command."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from bridge.cli.show import field_lines, say
from bridge.model.errors import BridgeError, Rejected
from bridge.model.text import counted, one_line
from bridge.sources.vql.changes import QUERY, ElementChange
from bridge.sources.vql.comparison import Comparison, compare
from bridge.sources.vql.export import read_export

_SIGNS = {"added": ("+", "green"), "changed": ("~", "yellow"), "removed": ("-", "red")}
_MARKDOWN_BUDGET = 18_000
"""Characters for each of three lists. GitHub refuses a comment of over 65,536."""


def run_diff(old: Path, new: Path, database: str | None, form: str, fail_on: str) -> int:
    try:
        found = compare(*(read_export(one, database=database) for one in (old, new)))
    except BridgeError as error:
        if form == "json":
            print(json.dumps({"status": "rejected", "code": error.code, "message": error.message}))
        raise Rejected(error.code, error.message) from None
    if form == "text":
        _show(found)
    else:
        text = (
            json.dumps(found.to_json(), ensure_ascii=False, indent=2) if form == "json" else "\n".join(_markdown(found))
        )
        sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
    failing = {"breaks": (), "removals": ("removed",), "changes": tuple(_SIGNS)}[fail_on]
    if found.breaks or any(change.action in failing for change in found.changes):
        return 3
    return int(found.is_unsure)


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


def _verdict(found: Comparison) -> str:
    changes = counted(len(found.changes), "change")
    if found.breaks:
        columns = counted(sum(len(one.columns) for one in found.breaks), "column")
        return f"{changes}, breaking {counted(len(found.breaks), 'view')} and {columns}."
    if found.is_unsure:
        return f"{changes}, but the newer export was not all understood, so something may break."
    return f"{changes}. Nothing breaks." if found.changes else "No change to the catalog."


def _show(found: Comparison) -> None:
    for change in found.changes:
        sign, style = _SIGNS[change.action]
        say(f"{sign} {change.element.kind:<12} {_title(change)}", style)
        for line in _details(change):
            say(f"      {line}")
    for one in found.breaks:
        say(f"! breaks       {'.'.join(one.view)}  ({one.place})", "bold red")
        for line in (*one.causes, *([f"columns: {', '.join(one.columns)}"] if one.columns else ())):
            say(f"      {line}")
    for side, problems in found.problems.items():
        for problem in problems:
            say(f"Warning: in the {side} export, {problem}", "yellow")
    say(_verdict(found), "bold " + {"breaks": "red", "unsure": "yellow"}.get(found.status, "green"))


def _markdown(found: Comparison) -> Iterator[str]:
    def cell(lines: Iterator[str] | tuple[str, ...], between: str = "<br>") -> str:
        return between.join(map(_code, lines))

    yield f"**{_verdict(found)}**"
    breaks = [
        (_code(".".join(one.view)), cell(one.causes), cell(one.columns, ", "), _code(str(one.place)))
        for one in found.breaks
    ]
    changes = [(one.action, one.element.kind, _code(_title(one)), cell(_details(one))) for one in found.changes]
    problems = [(side, _code(str(one))) for side, some in found.problems.items() for one in some]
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


def _code(text: str) -> str:
    """In a code span nothing is a link, a mention or a tag. Only a bar still ends a table's cell."""
    text = re.sub(r"(\\*)\|", lambda match: match[1] * 2 + r"\|", one_line(text))
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"
