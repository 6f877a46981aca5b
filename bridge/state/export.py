"""Exports the history as JSON lines or CSV."""

import csv
import io
import json
from collections.abc import Iterable, Iterator

from bridge.state.history import History
from bridge.state.records import FieldChange, RunRecord

_RUN_COLUMNS = ("id", "kind", "status", "started", "ended", "caller", "ticket")
_CHANGE_COLUMNS = ("asset", "action", "applied", "field", "before", "after", "cause")


def json_lines(history: History, runs: Iterable[RunRecord]) -> Iterator[str]:
    """Yields a line for each run with its reply, followed by a line for each of its changes."""
    for run in runs:
        yield (
            json.dumps({"run": run.model_dump(by_alias=True), "reply": json.loads(history.reply(run.id) or "null")})
            + "\n"
        )
        for change in history.all_changes(run.id):
            yield json.dumps({"runId": run.id, "change": change.model_dump(by_alias=True)}) + "\n"


def csv_lines(history: History, runs: Iterable[RunRecord]) -> Iterator[str]:
    """Yields a row for each run, and one for each field that it changed. The BOM makes Excel read UTF-8."""
    yield "\ufeff" + _row((*_RUN_COLUMNS, *_CHANGE_COLUMNS))
    for run in runs:
        run_cells = [getattr(run, name) for name in _RUN_COLUMNS]
        yield _row((*run_cells, *[None] * len(_CHANGE_COLUMNS)))
        for change in history.all_changes(run.id):
            for field in change.fields or [FieldChange(field="", before=None, after=None)]:
                yield _row((*run_cells, change.asset, change.action, change.applied, *field.model_dump().values()))


def _row(values: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, values))
    return line.getvalue()


def _cell(value: object) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # The quote stops a spreadsheet from running the cell as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text
