"""Writes a report as a table for a terminal, or as CSV, JSON or Markdown."""

import json
from collections.abc import Callable, Iterator
from functools import lru_cache
from urllib.parse import unquote

from rich.cells import cell_len

from bridge.analysis.report import Format, Gap, Report, Table, table_of
from bridge.model.quoting import BYTE_ORDER_MARK, csv_line, markdown_code
from bridge.model.text import one_line

MEDIA_TYPES = {"table": "text/plain", "csv": "text/csv", "json": "application/json", "markdown": "text/markdown"}
_MAX_PADDING = 70
"""A longer cell pushes the rest of its own row to the right, and not that of all rows."""
_TITLES = {"missesByHost": "Misses by host"}
_GAPS = "Where there may be more"


def write_report(report: Report, output_format: Format, prefix: str) -> bytes:
    """CSV holds only the rows. `prefix` is left out of the names in a table, which people read."""
    if output_format == "json":
        text = json.dumps(report.to_json(), ensure_ascii=False) + "\n"
    elif output_format == "csv":
        rows = (map(_for_csv, report.rows.headings, row) for row in report.rows.rows)
        text = BYTE_ORDER_MARK + "".join(map(csv_line, (report.rows.headings, *rows)))
    else:
        lines = _markdown(report) if output_format == "markdown" else _plain(report, prefix)
        text = "".join(f"{line}\n" for line in lines)
    return text.encode(errors="backslashreplace")


def remarks(report: Report) -> list[str]:
    """What a reader of the rows alone would miss."""
    gaps = (f"{_GAPS}: {gap.asset + ': ' if gap.asset else ''}{gap.message}" for gap in report.gaps)
    return [one_line(line) for line in (*gaps, *report.notes, report.summary)]


def _for_csv(heading: str, value: object) -> object:
    return _separator(heading).join(value) if isinstance(value, list) else value


def _separator(heading: str) -> str:
    return " > " if heading in ("path", "through") else "; "


def _for_people(heading: str, value: object, show: Callable[[str], str]) -> str:
    if isinstance(value, list):
        return _separator(heading).join(map(show, value))
    if isinstance(value, str):
        return show(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:.1%}" if isinstance(value, float) else f"{value:,}"


def _sections(report: Report) -> Iterator[tuple[str, Table]]:
    tables = {"": report.rows, **{_TITLES[name]: table for name, table in report.groups.items()}}
    tables[_GAPS] = table_of(Gap, report.gaps)
    return ((title, table) for title, table in tables.items() if table.rows)


def _plain(report: Report, prefix: str) -> Iterator[str]:
    @lru_cache(maxsize=2**16)
    def short(text: str) -> str:
        if text.startswith(f"{prefix}/"):
            text = unquote(text.removeprefix(f"{prefix}/").replace("/views/", ".", 1).replace("#", ".", 1))
        return one_line(text)

    for title, (headings, rows) in _sections(report):
        cells = [[_for_people(*cell, short) for cell in zip(headings, row, strict=True)] for row in rows]
        lines = [[_spaced(heading) for heading in headings], *cells]
        widths = [min(max(map(cell_len, column)), _MAX_PADDING) for column in zip(*lines, strict=True)]
        yield from [f"{title}:"] if title else ()
        for line in lines:
            padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
            yield "  ".join(padded).rstrip()
        yield ""
    yield from map(one_line, (*report.notes, report.summary))


def _spaced(heading: str) -> str:
    return "".join(f" {letter}" if letter.isupper() else letter for letter in heading).upper()


def _markdown(report: Report) -> Iterator[str]:
    code = lru_cache(maxsize=2**16)(markdown_code)
    yield f"**{report.summary}**"
    for title, (headings, rows) in _sections(report):
        yield from ("", f"### {title}", "") if title else [""]
        yield f"| {' | '.join(_spaced(heading).capitalize() for heading in headings)} |"
        yield "|" + "---|" * len(headings)
        for row in rows:
            yield f"| {' | '.join(_for_people(*cell, code) for cell in zip(headings, row, strict=True))} |"
    if report.notes:
        # A note may hold a user's names, which an indented block keeps as text.
        yield from ("", "### Notes", "", *(f"    {one_line(note)}" for note in report.notes))
