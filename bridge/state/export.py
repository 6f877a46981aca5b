"""Exports the history as JSON lines or CSV."""

import json
from collections.abc import Iterable, Iterator

from bridge.model.quoting import BYTE_ORDER_MARK, csv_line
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
    """Yields a row for each run, and one for each field that it changed."""
    yield BYTE_ORDER_MARK + csv_line((*_RUN_COLUMNS, *_CHANGE_COLUMNS))
    for run in runs:
        run_cells = [getattr(run, name) for name in _RUN_COLUMNS]
        yield csv_line((*run_cells, *[None] * len(_CHANGE_COLUMNS)))
        for change in history.all_changes(run.id):
            for field in change.fields or [FieldChange(field="", before=None, after=None)]:
                yield csv_line((*run_cells, change.asset, change.action, change.applied, *field.model_dump().values()))
