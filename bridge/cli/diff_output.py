"""Prints a comparison of two exports, as text or as Markdown."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bridge.cli.show import field_lines, say
from bridge.model.quoting import markdown_code
from bridge.model.text import counted, some_of
from bridge.sources.vql.diff.breaks import Break
from bridge.sources.vql.diff.changes import HIDDEN_FIELDS, ElementChange
from bridge.sources.vql.diff.comparison import Comparison

_SIGNS = {"added": ("+", "green"), "changed": ("~", "yellow"), "removed": ("-", "red")}
_MARKDOWN_BUDGET = 12_000
"""The most characters for each of the five tables. GitHub refuses a comment of over 65,536 characters."""
_MAX_COLUMNS = 12


def _title(change: ElementChange) -> str:
    kind, path = change.element
    if kind == "data source":
        title = f"{path[0]}.{path[1]} [{path[2]}]"
    elif kind == "grant":
        title = f"to the {path[0]} {path[1]} on {'.'.join(filter(None, path[2:])) or 'the server'}"
    else:
        title = (" " if kind == "folder" else ".").join(path)
    return title + (f", in the environment {change.environment}" if change.environment else "")


def _details(change: ElementChange) -> Iterator[str]:
    for name, (before, after) in change.fields.items():
        if name in HIDDEN_FIELDS:
            yield f"{name}: rewritten"
        elif before == after:
            yield f"{name}: a hidden literal changed in {after}"
        else:
            yield from field_lines(name, before, after)
    if change.tagged_columns:
        yield f"tagged data in: {some_of(change.tagged_columns, _MAX_COLUMNS)}"


def _verdict(comparison: Comparison) -> str:
    changes = counted(len(comparison.changes), "change")
    if comparison.breaks:
        counts = Counter(broken.kind for broken in comparison.breaks)
        counts += Counter(column=sum(len(broken.columns) for broken in comparison.breaks))
        verdict = f"{changes}, breaking {' and '.join(counted(count, kind) for kind, count in counts.items())}."
    elif comparison.is_unsure:
        verdict = f"{changes}, but part of the new export was not understood, so something may break."
    elif comparison.not_compared:
        verdict = (
            f"{changes} found, and no break. {counted(len(comparison.not_compared), 'thing')} could not be compared."
        )
    else:
        verdict = f"{changes}. Nothing breaks." if comparison.changes else "No change to the catalog."
    exposures = counted(len(comparison.exposures), "new exposure")
    return verdict + (f" {exposures} of tagged data." if comparison.exposures else "")


def _broken_name(broken: Break) -> str:
    name = (" " if broken.kind == "folder" else ".").join(broken.element)
    return name + ("" if broken.kind == "view" else f" ({broken.kind})")


def show_comparison(comparison: Comparison) -> None:
    for change in comparison.changes:
        sign, style = _SIGNS[change.action]
        say(f"{sign} {change.element.kind:<12} {_title(change)}", style)
        for line in _details(change):
            say(f"      {line}")
    for broken in comparison.breaks:
        say(f"! breaks       {_broken_name(broken)}  ({broken.place})", "bold red")
        for line in (*broken.causes, *([f"columns: {', '.join(broken.columns)}"] if broken.columns else ())):
            say(f"      {line}")
    for tag, kind, name, cause, columns in comparison.exposures:
        say(f"! exposes      {tag}: the {kind} {name} {cause}", "bold magenta")
        if columns:
            say(f"      {'from' if kind == 'column' else 'in'}: {some_of(columns, _MAX_COLUMNS)}")
    for unknown in comparison.not_compared:
        say(f"? not compared {unknown}", "yellow")
    for side, problems in comparison.problems.items():
        for problem in problems:
            say(f"Warning: in the {side} export, {problem}", "yellow")
    has_doubt = comparison.is_unsure or comparison.exposures or comparison.not_compared
    say(_verdict(comparison), "bold " + ("red" if comparison.breaks else "yellow" if has_doubt else "green"))


def markdown_lines(comparison: Comparison) -> Iterator[str]:
    code = markdown_code

    def cell(lines: Iterable[str], separator: str = "<br>") -> str:
        return separator.join(map(code, lines))

    yield f"**{_verdict(comparison)}**"
    breaks = [
        (code(_broken_name(broken)), cell(broken.causes), cell(broken.columns, ", "), code(str(broken.place)))
        for broken in comparison.breaks
    ]
    exposures = [
        (code(tag), f"{kind} {code(name)}", code(cause), code(some_of(columns, _MAX_COLUMNS)) if columns else "")
        for tag, kind, name, cause, columns in comparison.exposures
    ]
    changes = [
        (change.action, change.element.kind, code(_title(change)), cell(_details(change)))
        for change in comparison.changes
    ]
    problems = [(side, code(str(problem))) for side, unread in comparison.problems.items() for problem in unread]
    yield from _table("What breaks", ("View", "Why", "Columns", "Where"), breaks)
    yield from _table("What is exposed", ("Tag", "To", "How", "Columns"), exposures)
    yield from _table("What changed", ("Change", "Kind", "Name", "Details"), changes)
    yield from _table("Not compared", ("What",), [(code(str(unknown)),) for unknown in comparison.not_compared])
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
